-- The functions that an adapter's script calls. docs/lua.md describes each.
local connection = require("connection")
local guessing_api = require("guessing_api")
local http = require("http")
local messages = require("messages")
local packets = require("packets")
local runtime = require("runtime")
local session_for = require("sessions")
local tables = require("tables")
local tasks = require("tasks")
local tracking = require("tracking")

local check = runtime.check

local api = {
  expect_close = host.expect_close,
  heartbeat = host.mark_heartbeat,
  http = http.for_scripts,
  malformed = host.malformed,
  pong = host.pong,
  secret = host.secret,
  share = host.tell_group,
  signal = host.emit_signal,
}

local USUAL_REJOIN_DELAY = 0.25
local RANGE_STEPS = 1000

local GAME = {
  help = "string", codec = "string", type = "string, number, table or function", batch = "boolean or string",
  sent_type = "string, number or table", request_id = "string", answer_id = "string",
  guesses = "boolean", mixed = "boolean", separator = "string", version = "number", settings = "table",
  ending = "string", group_size = "number", partial_visibility = "boolean",
  ids_per_room = "boolean", resumes = "boolean", reconnect_window = "number",
  expected_errors = "table", expected_closes = "table", beliefs = "table",
  proto = "string", sends = "string", receives = "string",
}
for key, kind in pairs(connection.SETTINGS) do
  GAME[key] = kind
end

local ACTION = {
  help = "string", when = "function", params = "table", run = "function", weight = "number",
  reply = "string, number, table or boolean", accepted = "string, number or boolean",
  where = "string", every = "number", once = "boolean", after = "string or number", since = "string or number",
  usually = "function",
}

function api.game(settings)
  runtime.check_fields("game()", settings, GAME)
  local self = runtime.self
  self.game, self.codec_name = settings, (settings.codec or "json"):lower():gsub("%.", "")
  check(settings.proto or self.codec_name ~= "protobuf", 'Protobuf needs a schema, as in proto = "game.proto"')
  self.session, self.codec_settings = session_for(self.codec_name), packets.settings(settings)
  if settings.guesses then
    guessing_api.add_to(self.globals)
  end
end

function api.action(name, action)
  local self = runtime.self
  action = type(action) == "function" and { run = action } or action
  check(type(name) == "string", "action() takes a name first")
  runtime.check_fields("action()", action, ACTION)
  check(action.run, 'the action "%s" has no run function', name)
  check(not self.actions[name], 'the action "%s" is declared twice', name)
  check(not action.where or action.where == "room" or action.where == "lobby", '"where" is "room" or "lobby"')
  if action.after or action.since then
    self.observes_messages = true
  end
  action.name, action.param_names = name, tables.sorted_keys(action.params or {})
  for _, param in ipairs(action.param_names) do
    local kind = type(action.params[param])
    check(type(param) == "string" and (kind == "table" or kind == "function"),
      "each parameter is NAME = a list, or a function that returns one")
  end
  self.actions[name] = action
  table.insert(self.actions, action)
  action.position = #self.actions
end

function api.invariant(name, title, test)
  check(type(name) == "string" and type(title) == "string" and type(test) == "function",
    "invariant() takes a name, a title and a function")
  table.insert(runtime.self.invariants, { name = name, title = title, test = test })
end

function api.range(low, high)
  return function()
    local random = runtime.self.globals.math.random
    if math.tointeger(low) and math.tointeger(high) then
      return { random(low, high) }
    end
    return { low + (high - low) * random(0, RANGE_STEPS) / RANGE_STEPS }
  end
end

function api.binary(bytes)
  check(type(bytes) == "string", "binary() takes a string")
  return { ["$bytes"] = bytes }
end

function api.connect(settings)
  connection.establish(runtime.self, settings or {})
end

function api.send(...)
  local self = connection.require()
  messages.note_sent(self)
  self.session.send(self, ...)
end

function api.send_frame(data, binary)
  messages.note_sent(connection.require())
  host.send_frame(data, binary, runtime.self.pinging)
end

function api.ask(...)
  local self = connection.require()
  check(self.session.ask, "ask() is for Socket.IO's acknowledgements; use send() and expect()")
  messages.note_sent(self)
  return self.session.ask(self, ...)
end

function api.expect(...)
  return messages.expect(connection.require(), ...)
end

function api.wait_until(ready, seconds)
  local self = runtime.self
  check(type(ready) == "function", "wait_until() takes a function")
  return tasks.wait_until(self, "its condition", ready, tasks.timeout(self, seconds))
end

function api.sleep(seconds)
  tasks.wait(runtime.self, { is_sleep = true, what = "a sleep to end", seconds = seconds or 0 })
end

function api.after(seconds, job)
  tasks.run(function()
    api.sleep(seconds)
    job()
  end)
end

function api.every(seconds, job)
  check(type(seconds) == "number" and seconds > 0 and type(job) == "function", "every() takes seconds and a function")
  local self = runtime.self
  if not self.started then
    self.repeaters = self.repeaters or {}
    table.insert(self.repeaters, { seconds, job })
    return
  end
  tasks.run(function()
    while true do
      api.sleep(seconds)
      tasks.run(job)
    end
  end)
end

-- A value that was read in an earlier match is stale, so the call waits for a new one.
function api.shared(key)
  local self = runtime.self
  local match = self.globals.agent.match
  local function fresh()
    local entry = self.group_values and self.group_values[key]
    return entry and (entry.match or match) == match and entry
  end
  if tasks.wait_until(self, ('"%s" from its group'):format(key), fresh, tasks.timeout(self)) then
    fresh().match = match
    return fresh().value
  end
end

local function as_text(value)
  return value ~= nil and type(value) ~= "string" and host.to_json(value, true) or value
end

function api.error_reply(code, text)
  host.error_reply(as_text(code), as_text(text))
end

function api.rejected(reason)
  host.rejected(as_text(reason))
  tasks.stop()
end

-- A mistyped field must stop the script, rather than become a finding against the server.
local function an_id(id, call)
  check(id ~= nil, "%s() was given nil; is that the right field?", call)
  return id
end

function api.remove_player(id)
  host.remove_player(an_id(id, "remove_player"))
end

function api.sequence(stream, number)
  host.sequence(stream, number)
end

function api.sequence_start(stream, last)
  host.sequence(stream, last, true)
end

function api.set_player_id(id)
  an_id(id, "set_player_id")
  host.set_player_id(id)
  runtime.self.globals.agent.player_id = id
end

local function list_player(id, even_if_listed)
  if tostring(an_id(id, "add_player")) ~= tostring(runtime.self.globals.agent.player_id) then
    host.add_player(id, even_if_listed)
  end
end

function api.add_player(id)
  list_player(id, false)
end

function api.set_players(ids)
  check(type(ids) == "table" and (#ids > 0 or not next(ids)),
    "the players must be a list of ids; keys() and pluck() make one")
  host.clear_players()
  for _, id in ipairs(ids) do
    list_player(id, true)
  end
end

function api.enter_room(room, ids)
  local self = runtime.self
  if an_id(room, "enter_room") ~= self.room then
    self.room = room
    host.enter_room(room)
  end
  api.set_players(ids)
end

function api.leave_room()
  if runtime.self.tracked or runtime.self.refusals then
    tracking.set_room(runtime.self, nil)
  end
  api.enter_room("", {})
end

function api.new_match(delay)
  host.come_back(delay or USUAL_REJOIN_DELAY, false)
end

function api.reconnect(delay)
  host.come_back(delay or USUAL_REJOIN_DELAY, true)
end

api.quit = host.leave

return api
