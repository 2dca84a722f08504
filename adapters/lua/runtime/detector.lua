-- Runs a script as a detector. Each agent has an instance, and the swarm's hooks share one more.
local runtime = require("runtime")

local SEVERITIES = { warning = 1, jank = 2, bug = 3, crash = 4 }
local ERROR_KINDS = { [0] = "reply", "rejected", "malformed", "connection" }
local BINARY, HEARTBEAT, REPLY = 1, 2, 4

local api = {
  analysis = host.analysis,
  checked = host.checked,
  confirm = host.confirm,
  fact = host.fact,
  game_state = host.game_state,
  not_checked = host.not_checked,
  view = host.view,
}

function api.rule(name, severity, title)
  runtime.check(type(name) == "string" and SEVERITIES[severity] and type(title) == "string",
    'rule() takes a name; "warning", "jank", "bug" or "crash"; and a title')
  local rules = runtime.self.rules
  rules[name] = true
  table.insert(rules, { name = name, severity = SEVERITIES[severity], title = title })
end

local FINDING = {
  description = "string", metadata = "table", kind = "string or number", key = "string or number",
  cooldown = "number", once = "boolean", agent = "number or string",
}

function api.report(rule, finding)
  finding = type(finding) == "string" and { description = finding } or finding or {}
  runtime.check(runtime.self.rules[rule], 'no rule() declares "%s"', rule)
  runtime.check_fields("report()", finding, FINDING)
  host.report(rule, finding)
end

local function nothing() end

local function message(value, _, flags)
  local frame = { data = host.frame(), binary = flags & BINARY ~= 0 }
  frame.heartbeat, frame.reply = flags & HEARTBEAT ~= 0, flags & REPLY ~= 0
  return host.to_lua(value), frame
end

-- For each hook, the function that converts the host's arguments to the script's.
local ARGUMENTS = {
  on_start = nothing,
  on_end = nothing,
  on_connect = nothing,
  on_tick = nothing,
  on_sample = nothing,
  on_check = host.sampled_views,
  on_signal = host.to_lua,
  on_call = host.to_lua,
  on_received = message,
  on_sent = message,
  on_analysis = function(_, _, last)
    return last ~= 0
  end,
  on_experiment = function(value)
    local experiment = host.to_lua(value)
    experiment.learn, experiment.believes = host.learn, host.believes
    return experiment
  end,
  on_action = function(params, name)
    return name, host.to_lua(params)
  end,
  on_round_trip = function(_, _, microseconds)
    return microseconds / 1e6
  end,
  on_error = function(code, text, kind)
    return host.to_lua(code), text, ERROR_KINDS[kind]
  end,
  on_close = function(ours, reason, code)
    return code, reason, host.to_lua(ours)
  end,
}

local hooks = {}

for name, arguments in pairs(ARGUMENTS) do
  hooks[name] = function(...)
    local result = runtime.self.globals[name](arguments(...))
    if name == "on_sample" and result ~= nil then
      host.share(result)
    end
  end
end

function hooks.describe()
  local self, wanted = runtime.self, {}
  for name in pairs(ARGUMENTS) do
    wanted[name] = self.globals[name]
  end
  runtime.check(#self.rules > 0 and next(wanted), "a detector needs a rule() and a hook, such as on_received()")
  return { options = self.options, rules = self.rules, hooks = wanted }
end

local function prepare(self)
  self.rules = {}
end

return { globals = api, hooks = hooks, prepare = prepare }
