-- Paths into messages, such as "players.*.id". docs/lua.md lists the steps.
local tables = require("tables")

local paths = {}

local MOST_CACHED = 4096
local cache, cached = {}, 0

local function steps_of(path)
  if not cache[path] then
    if cached == MOST_CACHED then
      cache, cached = {}, 0
    end
    local steps = {}
    for step in path:gsub("\\%.", "\0"):gmatch("[^.]+") do
      steps[#steps + 1] = step:gsub("\0", ".")
    end
    cache[path], cached = steps, cached + 1
  end
  return cache[path]
end

local function split(text, separator)
  local parts, at = tables.array(), 1
  while at <= #text + 1 and text ~= "" do
    local stop = text:find(separator, at, true) or #text + 1
    parts[#parts + 1], at = text:sub(at, stop - 1), stop + #separator
  end
  return parts
end

-- Decodes or splits a text, for the step "(json)", "(base64)" or a separator such as "(,)".
local function decode_text(text, step)
  local how = step:match("^%((.+)%)$")
  if how == "json" then
    return host.to_lua(host.from_json(text))
  elseif how == "base64" then
    return (host.from_base64(text))
  end
  return how and split(text, how)
end

local function gather(value, steps, depth, found)
  local step = steps[depth]
  if not step then
    found[#found + 1] = value
  elseif type(value) == "string" then
    gather(decode_text(value, step), steps, depth + 1, found)
  elseif type(value) ~= "table" then
    return found
  elseif step == "*" or step == "@" then
    found.has_list = true
    for key, item in tables.pairs(value) do
      gather(step == "@" and key or item, steps, depth + 1, found)
    end
  elseif value[step] ~= nil then
    gather(value[step], steps, depth + 1, found)
  elseif step == "#" or step == "{}" then
    found.has_list = true
    for key, item in tables.pairs(value) do
      if step == "{}" and type(item) == "table" or step == "#" and math.type(key) and item ~= host.null then
        gather(step == "#" and key - 1 or key, steps, depth + 1, found)
      end
    end
  elseif step:find("^%d%d?%+$") then
    found.has_list = true
    for index = tonumber(step:sub(1, -2)), #value do
      gather(value[index], steps, depth + 1, found)
    end
  else
    gather(value[math.tointeger(step)], steps, depth + 1, found)
  end
  return found
end

-- Returns the values, and whether the path led through a list, even an empty one.
function paths.find(value, path)
  local found = gather(value, steps_of(path), 1, tables.array())
  local has_list = found.has_list
  found.has_list = nil
  return found, has_list
end

function paths.pluck(value, path)
  return (paths.find(value, path))
end

function paths.first(value, path)
  return paths.find(value, tostring(path))[1]
end

return paths
