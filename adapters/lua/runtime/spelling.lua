-- Finds a script's handlers, and the functions that are named so that nothing will ever call them.
local runtime = require("runtime")
local tables = require("tables")

local spelling = {}

local HOOKS = { "login", "leave", "ping", "on_message", "on_text", "on_state", "on_close", "on_tick" }
local CATCH_ALLS = { "on_message", "on_text", "on_state" }

-- Other libraries' names for the same events.
local SYNONYMS = {
  ondisconnect = "on_close", ondisconnected = "on_close", onclosed = "on_close",
  onconnect = "login", onconnected = "login", onopen = "login",
}

local function plain(name)
  return (name:lower():gsub("_", ""))
end

local function hook_like(name)
  for _, hook in ipairs(HOOKS) do
    if plain(hook) == plain(name) or "on" .. plain(hook) == plain(name) then
      return hook
    end
  end
  return SYNONYMS[plain(name)]
end

-- How often the script uses a name, comments aside.
function spelling.mentions(name)
  runtime.code = runtime.code or runtime.text:gsub("%-%-%[(=*)%[.-%]%1%]", ""):gsub("%-%-[^\n\"']*\n", "\n")
    :gsub("%f[^\n%z]%s*%-%-[^\n]*", "")
  return select(2, runtime.code:gsub("%f[%w_]" .. name:gsub("%p", "%%%0") .. "%f[^%w_]", ""))
end

-- Returns the global functions that look like hooks, and that neither the runtime nor the script calls.
local function strays_in(globals)
  local strays = {}
  for _, name in ipairs(tables.sorted_keys(globals)) do
    local hook = type(name) == "string" and type(globals[name]) == "function" and hook_like(name)
    local rest = type(name) == "string" and (name:match("^on_(.+)") or name:match("^on(%u.*)"))
    if (hook or rest and type(globals[name]) == "function") and hook ~= name and spelling.mentions(name) == 1 then
      strays[#strays + 1] = { name = name, advice = ("did you mean %s?"):format(hook or "on." .. rest) }
    end
  end
  return strays
end

-- Returns an adapter's handlers, in the form of the host's st_handler.
function spelling.handlers(self)
  local globals = self.globals
  local handlers = strays_in(globals)
  for _, kind in ipairs(tables.sorted_keys(globals.on)) do
    local text = tostring(kind)
    local hook = hook_like("on_" .. text)
    handlers[#handlers + 1] = {
      name = (text:find("^[%a_][%w_]*$") and "on.%s" or type(kind) == "string" and 'on["%s"]' or "on[%s]"):format(text),
      type = text,
      advice = hook and not globals[hook] and hook:find("^on_")
        and ('it is for messages of the type "%s"; did you mean %s?'):format(text, hook) or nil,
    }
  end
  for _, name in ipairs(CATCH_ALLS) do
    handlers[#handlers + 1] = globals[name] and { name = name, type = "" } or nil
  end
  handlers[#handlers + 1] = self.tracked and { name = "track()", type = "" } or nil
  return handlers
end

return spelling
