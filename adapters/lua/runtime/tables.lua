-- Iterates over tables in a fixed order, so that a seed always gives the same run. Also has helpers for messages.
local tables = {}

local RANKS = { number = 1, string = 2, boolean = 3, table = 4 }

local function is_big(value)
  return getmetatable(value) == host.big_tag
end

local function comes_before(a, b)
  local kind = type(a)
  if kind ~= type(b) then
    return (RANKS[kind] or 5) < (RANKS[type(b)] or 5)
  elseif kind == "number" or kind == "string" then
    return a < b
  end
  return (kind == "boolean" or is_big(a) and is_big(b)) and tostring(a) < tostring(b)
end

function tables.array(items)
  return setmetatable(items or {}, host.array_tag)
end

function tables.sorted_keys(map)
  local keys = tables.array()
  for key in next, map do
    keys[#keys + 1] = key
  end
  table.sort(keys, comes_before)
  return keys
end

function tables.pairs(map)
  if type(map) ~= "table" then
    error("pairs() needs a table, not " .. (map == host.null and "null" or type(map)), 0)
  end
  local keys, index = tables.sorted_keys(map), 0
  return function()
    repeat
      index = index + 1
    until keys[index] == nil or map[keys[index]] ~= nil
    local key = keys[index]
    return key, map[key]
  end
end

function tables.next(map, after)
  local found
  for key in next, map do
    if (after == nil or comes_before(after, key)) and (found == nil or comes_before(key, found)) then
      found = key
    end
  end
  return found, map[found]
end

local function digits(value)
  return is_big(value) and value[1] or value
end

host.big_tag.__tostring = digits
host.big_tag.__concat = function(a, b)
  return digits(a) .. digits(b)
end
setmetatable(host.big_cache, { __mode = "v" })

return tables
