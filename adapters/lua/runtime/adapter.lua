-- Runs a script as an adapter: describes it to the host, and passes the host's events to it.
local beliefs_json = require("beliefs")
local api = require("adapter_api")
local connection = require("connection")
local entering = require("entering")
local messages = require("messages")
local offers = require("offers")
local refusals = require("refusals")
local runtime = require("runtime")
local spelling = require("spelling")
local tables = require("tables")
local tasks = require("tasks")

local hooks = {}

local LISTS_PLAYERS, PARTIAL_VISIBILITY, MAY_BE_QUIET = 1, 2, 4
local RESUMES, IDS_PER_ROOM, GUESSES = 16, 32, 64
local HEARTBEAT = 2
local REJECTED = 1
local MOST_UNANSWERED = 4096
local GETS_REPLY, ON_REQUEST, TIMELY, SELDOM, IN_LOBBY = 1, 2, 4, 8, 16
local SELDOM_SECONDS = 10
-- Each episode of a hunt has groups of its own. A multiple of 12 keeps chosen_by_group() the same for short lists.
local GROUPS_PER_EPISODE = 12

-- A column is kept under its plain name, such as user_name, and is also found as the file spells it.
local ANY_SPELLING = {
  __index = function(row, name)
    return type(name) == "string" and rawget(row, (name:lower():match("^%s*(.-)%s*$"):gsub("[ -]", "_"))) or nil
  end,
}

local function prepare(self)
  local id, size, _, _, _, episode = host.whereabouts()
  id, size, episode = id or 0, size or 1, episode or 0
  self.in_hunt = episode > 0
  local globals = self.globals
  globals.agent = { id = id, name = "agent-" .. id, match = 1, resuming = false }
  local group_id = id // size + math.max(0, episode - 1) * GROUPS_PER_EPISODE
  globals.group = { id = group_id, size = size, index = id % size + 1, is_host = id % size == 0 }
  globals.credentials = setmetatable(host.credentials() or {}, ANY_SPELLING)
  globals.state, globals.on, globals.facts, globals.on_message = {}, {}, {}, false
  self.actions, self.invariants = {}, {}
  api.game({})
  self.replies_due, self.sent_at = 0, 0
end

local function joined(...)
  local texts = {}
  for _, list in pairs({ ... }) do
    for _, item in ipairs(list) do
      texts[#texts + 1] = tostring(item)
    end
  end
  return table.concat(texts, ",")
end

-- Converts a Lua path for the host, which counts array items from 0.
local function sent_type_path(place)
  place = type(place) == "table" and place[1] or place
  return place and tostring(place):gsub("%f[^.\0]%d+%f[.\0]", function(position)
    return tostring(tonumber(position) - 1)
  end)
end

local function lists_players()
  for name in ("enter_room set_players add_player compare_players"):gmatch("%S+") do
    if spelling.mentions(name) > 0 then
      return true
    end
  end
end

function hooks.describe()
  local self = runtime.self
  local game, globals = self.game, self.globals
  local declares = globals.login or next(game) or #self.actions > 0 or next(globals.on)
    or globals.on_message or globals.on_text
  local handlers = spelling.handlers(self)
  local stray = handlers[1]
  runtime.check(declares, "it has no login(), game(), action() or handler%s",
    stray and ("; for %s, %s"):format(stray.name, stray.advice) or "")
  for _, action in ipairs(self.actions) do
    action.guarded = (action.when or action.where or offers.is_timely(action)) and 1 or 0
    action.flags = (action.weight == 0 and ON_REQUEST or 0) | (action.reply and GETS_REPLY or 0)
      | (offers.is_timely(action) and TIMELY or 0) | ((action.every or 0) >= SELDOM_SECONDS and SELDOM or 0)
      | (action.where == "lobby" and IN_LOBBY or 0)
  end
  local is_json = self.codec_name == "json"
  local is_plain = is_json and not game.batch and not game.request_id and not tostring(game.type):find("[.:@{%d]")
  local wanted = { ping = globals.ping, on_tick = globals.on_tick }
  wanted.encode = not is_json or game.ending or game.separator
  wanted.on_error = self.refusals
  wanted.check_invariants = #self.invariants > 0
  for name in ("decode leave state fact waiting_for on_prepare on_connect on_received"):gmatch("%S+") do
    wanted[name] = true
  end
  wanted.on_close, wanted.on_response, wanted.on_timer, wanted.on_group = true, true, true, true
  return {
    help = game.help, options = self.options, rules = self.invariants, actions = self.actions, hooks = wanted,
    handlers = handlers,
    flags = (lists_players() and LISTS_PLAYERS or 0) | (game.partial_visibility and PARTIAL_VISIBILITY or 0)
      | (globals.ping and 0 or MAY_BE_QUIET) | (game.ids_per_room and IDS_PER_ROOM or 0)
      | ((game.resumes or self.session.resumes) and RESUMES or 0) | (self.refusals and GUESSES or 0),
    beliefs = game.beliefs and beliefs_json(game.beliefs),
    reconnect_window = game.reconnect_window or self.session.reconnect_window,
    probe_path = self.session.probe_path and self.session.probe_path(game),
    codec_name = self.codec_name, sent_type_path = sent_type_path(game.sent_type or self.session.sent_type),
    schema_path = game.proto, schema_settings = self.codec_settings,
    type_key = is_plain and (game.type or "type") or nil,
    group_size = math.max(1, game.group_size or 1),
    expected_errors = joined(game.expected_errors, self.refusals and { "refused" }),
    expected_closes = joined(game.expected_closes, self.session.expected_closes, self.refusals and refusals.closes()),
  }
end

local function log_in(self)
  self.login_thread = coroutine.running()
  if self.globals.login then
    self.globals.login()
  end
  if not self.connected then
    connection.establish(self, {})
  end
  self.login_thread, self.backlog, self.has_played = nil, nil, true
  self.entered_at, self.offers, self.due = host.now(), nil, nil
  refusals.log(self, "playing")
  host.playing()
  for _, repeater in ipairs(self.repeaters or {}) do
    api.every(table.unpack(repeater))
  end
end

function hooks.on_prepare()
  local self = runtime.self
  local agent = self.globals.agent
  agent.resuming, agent.match = select(3, host.whereabouts())
  local starts_over = self.refusals and not (self.game.resumes or self.session.resumes)
  if self.started and (not agent.resuming or starts_over) then
    agent.player_id, self.globals.state = nil, {}
  end
  self.is_unsure = agent.resuming and not starts_over and {}
  self.started, self.backlog, self.unanswered, self.handler_override = true, {}, nil, nil
  self.waits, self.connected, self.room, self.dismissed, self.last_kind = nil, nil, nil, nil, nil
  self.held_frames, self.requests, self.count, self.counted, self.trying, self.heard = nil, nil, nil, nil, nil, nil
  tasks.run(log_in, self)
end

function hooks.waiting_for()
  local self = runtime.self
  local index = tasks.find(self, function(wait)
    return wait.thread == self.login_thread
  end)
  if index then
    local last = self.last_kind and ('; the last message was "%s"'):format(self.globals.tostring(self.last_kind))
    return runtime.locate("the login waited for " .. self.waits[index].what .. (last or ""), self.login_thread)
  end
end

function hooks.on_connect()
  tasks.wake_by(runtime.self, "event", "open")
end

function hooks.decode(value)
  local self = runtime.self
  self.session.decode(self, value)
end

function hooks.encode(value, _, flags)
  local self = runtime.self
  self.session.encode(self, value, flags & HEARTBEAT ~= 0)
end

function hooks.on_received(value)
  local self = runtime.self
  local override = self.handler_override
  if self.replies_due > 0 then
    self.replies_due = self.replies_due - 1
    host.mark_reply()
  end
  if override then
    tasks.run(table.unpack(override, 1, override.n))
  else
    self.session.received(self, value)
  end
  if self.waits then
    tasks.wake_ready(self)
  end
end

local mark_reply, to_lua, run = host.mark_reply, host.to_lua, tasks.run

-- Returns true if another message of this type would change nothing.
function hooks.on_typed(value, kind)
  local self = runtime.self
  local globals = self.globals
  if self.waits and tasks.may_wake_on_message(self) or self.backlog or self.unanswered or globals.on_message
    or self.observes_messages and not messages.observe_type(self, kind) then
    host.count_steps()
    return hooks.on_received(value)
  end
  if self.replies_due > 0 then
    self.replies_due = self.replies_due - 1
    mark_reply()
  end
  local handler = globals.on[kind]
  if handler then
    run(handler, to_lua(value))
  end
  return not handler and self.replies_due == 0 and not getmetatable(globals.on)
end

function hooks.on_response(response, _, id)
  tasks.wake_by(runtime.self, "call", id, host.to_lua(response))
  tasks.wake_ready(runtime.self)
end

function hooks.on_timer(_, _, id)
  local self = runtime.self
  local wait = self.waits and self.waits[tasks.find(self, tasks.has_field, "timer", id)]
  if wait and wait.ack and not self.warned then
    self.warned = true
    host.log(runtime.locate("gave up waiting for " .. wait.what, wait.thread))
  end
  tasks.wake_by(runtime.self, "timer", id)
  tasks.wake_ready(runtime.self)
end

function hooks.on_group(value, key)
  local self = runtime.self
  self.group_values = key ~= "" and self.group_values or {}
  self.group_values[key] = { value = host.to_lua(value) }
  tasks.wake_ready(self)
end

function hooks.on_close(ours, reason, code)
  local self = runtime.self
  self.waits = nil
  refusals.settle(self)
  if self.login_thread then
    entering.give_up_room(self)
  end
  if self.globals.on_close and (self.dismissed or not host.to_lua(ours)) then
    tasks.run(self.globals.on_close, self.dismissed and 1000 or code, reason)
    if self.waits then
      error(runtime.locate("on_close() cannot wait; give reconnect() or new_match() a delay", self.waits[1].thread), 0)
    end
  end
end

-- A server may refuse a player who returns to a room that has closed, so the agent starts a new match.
function hooks.on_error(_, _, kind)
  local self = runtime.self
  if kind == REJECTED and self.has_played then
    entering.give_up_room(self)
    host.expect_close()
    api.new_match(1)
  end
end

function hooks.on_tick()
  tasks.run(runtime.self.globals.on_tick)
end

function hooks.ping(_, _, id)
  local self = runtime.self
  self.pinging = true
  tasks.run(self.globals.ping, id)
  self.pinging = false
end

function hooks.leave()
  local self = runtime.self
  if self.globals.leave then
    tasks.run(self.globals.leave)
  end
  if self.session.leave then
    self.session.leave(self)
  end
end

function hooks.state()
  return runtime.self.globals.state
end

function hooks.fact(_, name)
  local fact = runtime.self.globals.facts[name]
  if type(fact) == "function" then
    return fact()
  end
  return fact
end

function hooks.offered(_, name, insists)
  local action = runtime.self.actions[name]
  return action ~= nil and offers.has(runtime.self, action, insists ~= 0)
end

function hooks.choices(_, name, index)
  local action = runtime.self.actions[name]
  local choices = action and action.params[action.param_names[index]]
  if type(choices) == "function" then
    choices = choices()
    runtime.check(choices == nil or type(choices) == "table", 'a parameter of "%s" must return a list of choices', name)
  end
  return choices or tables.array()
end

function hooks.perform(params, name)
  local self = runtime.self
  local action = self.actions[name]
  if not action or not self.connected then
    return
  elseif action.reply then
    self.unanswered = self.unanswered or {}
    table.insert(self.unanswered, #self.unanswered < MOST_UNANSWERED and action or nil)
  end
  offers.note_done(self, action)
  if self.refusals then
    refusals.note_action(self, action)
  end
  tasks.run(action.every and offers.run_exclusively(action) or action.run, host.to_lua(params))
end

-- `return is_wrong and "text"` gives false when all is well. Any other false probably means "broken".
local function ends_in_text(invariant)
  if invariant.ends_in_text == nil then
    local where, number = debug.getinfo(invariant.test, "S"), 0
    local lines = {}
    for line in runtime.text:gmatch("([^\n]*)\n?") do
      number = number + 1
      lines[#lines + 1] = number >= where.linedefined and number <= where.lastlinedefined and line or nil
    end
    local code = table.concat(lines, "\n")
    invariant.ends_in_text = code:find("%f[%w]and[%s(]*[\"']") or code:find("%f[%w]and[%s(]+[%w_.]+%s*%.%.")
      or code:find("%f[%w]and[%s(]+string%.format") or false
  end
  return invariant.ends_in_text
end

function hooks.check_invariants()
  for _, invariant in ipairs(runtime.self.invariants) do
    local problem, metadata = invariant.test()
    if problem or problem == false and not ends_in_text(invariant) then
      runtime.check(type(problem) == "string",
        'the invariant "%s" must return nothing, or a text that says what is wrong; it returned %s', invariant.name,
        type(problem) == "boolean" and tostring(problem) or "a " .. type(problem))
      host.report(invariant.name, { description = problem, metadata = metadata })
    end
  end
end

return { globals = api, hooks = hooks, prepare = prepare }
