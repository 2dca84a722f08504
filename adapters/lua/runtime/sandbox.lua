-- The globals that every script gets. They expose no files, processes, wall clock or memory addresses.
local runtime = require("runtime")
local tables = require("tables")

local sandbox = {
  array = tables.array,
  next = tables.next,
  now = host.now,
  null = host.null,
  pairs = tables.pairs,
  pluck = require("paths").pluck,
  _VERSION = _VERSION,
}

for name in ("assert error ipairs rawequal rawget rawlen rawset select tonumber type"):gmatch("%S+") do
  sandbox[name] = _G[name]
end

for name in ("math string table utf8"):gmatch("%S+") do
  sandbox[name] = {}
  for key, value in pairs(_G[name]) do
    sandbox[name][key] = value
  end
end
sandbox.math.randomseed = function() end
sandbox.string.dump = nil
getmetatable("").__metatable = false

function sandbox.keys(map)
  return type(map) == "table" and tables.sorted_keys(map) or tables.array()
end

function sandbox.math.random(low, high)
  if not low then
    return host.random_below(1 << 53) / (1 << 53)
  elseif not high then
    low, high = 1, low
  end
  local first, last = math.tointeger(low), math.tointeger(high)
  runtime.check(first and last and first <= last, "math.random(%s, %s) has no whole numbers", low, high)
  return first + host.random_below(last - first + 1)
end

function sandbox.tostring(value)
  local kind, tag = type(value), getmetatable(value)
  if value == host.null then
    return "null"
  elseif kind == "function" or kind == "table" and not (tag and tag.__tostring) then
    return kind
  end
  return tostring(value)
end

local format = string.format

function sandbox.string.format(pattern, ...)
  local values = table.pack(...)
  for i = 1, values.n do
    local kind = type(values[i])
    if kind == "table" or kind == "function" or kind == "userdata" then
      values[i] = sandbox.tostring(values[i])
    end
  end
  return format(pattern, table.unpack(values, 1, values.n))
end
string.format = sandbox.string.format -- luacheck: ignore 122

-- Lua's own sort takes pivots from the clock, so ties would fall differently on each run.
function sandbox.table.sort(list, before)
  before = before or function(a, b) return a < b end
  local items, places = table.move(list, 1, #list, 1, {}), {}
  for i = 1, #items do
    places[i] = i
  end
  table.sort(places, function(a, b)
    return before(items[a], items[b]) or not before(items[b], items[a]) and a < b
  end)
  for i, place in ipairs(places) do
    list[i] = items[place]
  end
end

function sandbox.print(...)
  local words = table.pack(...)
  for i = 1, words.n do
    local shown_as_json = type(words[i]) == "table" and host.is_running()
    words[i] = shown_as_json and host.to_json(words[i], true) or sandbox.tostring(words[i])
  end
  host.log(table.concat(words, " "))
end

-- A finalizer would run outside the step limit, and a weak table would depend on garbage collection timing.
function sandbox.setmetatable(object, tag)
  runtime.check(not tag or not (rawget(tag, "__gc") or rawget(tag, "__mode")), "__gc and __mode are not available")
  return setmetatable(object, tag)
end

local function unless_stopped(ok, ...)
  if not ok and (host.is_out_of_steps() or ... == "not enough memory") then
    error(..., 0)
  end
  return ok, ...
end

function sandbox.pcall(...)
  return unless_stopped(pcall(...))
end

sandbox.json = {}

function sandbox.json.encode(value)
  return host.to_json(value)
end

function sandbox.json.decode(text)
  return host.to_lua(host.from_json(text))
end

local OPTION_TYPES = { number = 2, boolean = 3, string = 5, ["nil"] = 5 }

function sandbox.option(name, default, help)
  local declared = runtime.self.options
  if not declared then
    local value = host.option(name)
    return type(value) == "number" and math.tointeger(value) or value
  end
  runtime.check(type(name) == "string" and OPTION_TYPES[type(default)], "option() takes a name and a plain default")
  local text = default ~= nil and tostring(default) or nil
  table.insert(declared, { name = name, type = OPTION_TYPES[type(default)], default = text, help = help })
  return default
end

return sandbox
