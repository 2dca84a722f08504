-- A Colyseus session. A message's value is {type, payload}, and the room's state is state.room.
local connection = require("connection")
local http = require("http")
local messages = require("messages")
local packets = require("packets")
local runtime = require("runtime")
local schema = require("schema")
local tables = require("tables")
local tasks = require("tasks")

-- The protocol does not say how long a room keeps a seat, so reconnect_window is a generous guess.
local colyseus = { expected_closes = { 4000 }, resumes = true, reconnect_window = 60 }

local WHOLE_STATE, CODE, TIMED, UNRELIABLE = 14, 0x1f, 0x80, 0x40
local TIME_BYTES, SEQUENCE_BYTES = 8, 2
local KNOWN = "swarmtest knows Colyseus 0.16 to 0.18"
local MATCHMAKING_ERRORS = { 520, 521, 522, 523, 524, 525, 526 }
local STATE_BYTES_LIMIT = 1 << 20

local function reserve_seat(self, base, settings, token)
  local method, room, options = settings.method or "joinOrCreate", settings.room, settings.options or {}
  if token then
    method, room, options = "reconnect", self.globals.agent.room_id, { reconnectionToken = token }
  end
  runtime.check(room, 'Colyseus needs a room, as in game { codec = "colyseus", room = "lobby" }')
  local url = ("%s/matchmake/%s/%s"):format(base, method, http.escape(room))
  local seat = http.call(self, "POST", url, options, { headers = settings.headers, allow = MATCHMAKING_ERRORS })
  local place = type(seat) == "table" and (type(seat.room) == "table" and seat.room or seat)
  if place and type(place.roomId) == "string" and type(seat.sessionId) == "string" then
    return place, seat.sessionId
  elseif token then
    -- The room may be gone or may not allow reconnection, so join afresh instead of reporting a refusal.
    self.globals.agent.resuming = false
    return reserve_seat(self, base, settings)
  end
  http.refused(self, "matchmaking", "matchmaking failed: " .. host.to_json(seat):sub(1, 200))
end

function colyseus.connect(self, settings)
  local agent, link = self.globals.agent, {}
  local base = (settings.url or connection.run_path()):match("^[^?]*"):gsub("/$", "")
  local place, session = reserve_seat(self, base, settings, agent.resuming and self.token)
  local query = { sessionId = session, reconnectionToken = agent.resuming and self.token or nil }
  if type(place.publicAddress) == "string" then
    base = (base:match("^%a+://") or "//") .. place.publicAddress
  end
  local url = ("%s/%s/%s"):format(base, http.escape(place.processId), http.escape(place.roomId))
  self.link, agent.room_id, agent.session_id = link, place.roomId, session
  self.globals.set_player_id(session)
  connection.open(self, http.with_query(url, query), settings)
  tasks.wait_until(self, ("the Colyseus room to accept the seat (%s)"):format(KNOWN), function()
    return link.joined or link.unreadable
  end)
  tasks.wait_until(self, "the room's first state", function()
    return not link.decoder or link.has_state or link.unreadable
  end)
  if link.unreadable then
    tasks.wait(self, { what = ("a version that it can read; %s, and this server's room cannot be read (%s)")
      :format(KNOWN, link.unreadable) })
  end
  link.is_understood = true
end

function colyseus.leave(self)
  packets.send(self, false, packets.LEAVE)
end

function colyseus.send(self, kind, payload)
  runtime.check(type(kind) == "string" or math.type(kind) == "integer", "a message's type comes first")
  host.send_value(tables.array({ kind, payload }), self.pinging)
end

function colyseus.encode(self, value, heartbeat)
  packets.send(self, heartbeat, packets.MESSAGE, value)
end

function colyseus.received(self, value)
  local kind = host.to_lua((host.part(value, 1)))
  if messages.is_wanted(self, kind) then
    messages.dispatch(self, kind, host.to_lua((host.part(value, 2))))
  end
end

local function on_joined(self)
  self.link.joined = true
  packets.send(self, false, packets.JOIN)
end

local function on_state(self)
  self.link.has_state = true
  self.globals.state.room = self.link.decoder.state
  if self.globals.on_state then
    self.globals.on_state(self.link.decoder.state)
  end
end

local function on_error(self, code, text)
  if self.link.joined then
    host.error_reply(tostring(code), text)
  else
    host.rejected(text)
  end
end

local function on_leave(self)
  self.dismissed = true
  host.dismissed()
end

-- Packet readers. Each returns the value that detectors see, and the function that handles the packet.
local readers = {}

readers[packets.JOIN] = function(self, join)
  local data, at = host.frame(), join.schema_offset + 1
  host.secret(join.token)
  self.token = join.token
  self.link.decoder = join.serializer == "schema" and schema.new(data, at) or nil
  return { "(join)", join.serializer }, on_joined
end

readers[packets.ERROR] = function(_, problem)
  return { "(error)", problem[1], problem[2] }, on_error, problem[1], tostring(problem[2])
end

readers[packets.LEAVE] = function()
  return { "(leave)" }, on_leave
end

readers[packets.STATE] = function(self)
  local data = host.frame()
  assert(self.link.decoder, "state came before its description")
  assert(#data <= STATE_BYTES_LIMIT, "it is larger than the limit of 1 MiB")
  local head = data:byte()
  local prefix = head & TIMED ~= 0 and TIME_BYTES or head & UNRELIABLE ~= 0 and SEQUENCE_BYTES or 0
  self.link.decoder:apply(data, 2 + prefix)
  return { head & CODE == WHOLE_STATE and "(state)" or "(patch)" }, on_state
end

-- Until the join and the first state have been read, a frame that makes no sense may be of another version.
local function unreadable(why)
  local self = runtime.self
  if self.link.is_understood then
    host.malformed(why)
  else
    self.link.unreadable = self.link.unreadable or why
    tasks.wake_ready(self)
  end
end

local function deliver(self, ok, value, job, ...)
  if ok then
    messages.deliver_to(self, value, nil, job, self, ...)
  else
    unreadable("it is not a Colyseus message: " .. tostring(value):gsub("^%([%w_]+%):%d+: ", ""))
  end
end

local function take(self, kind, value)
  if readers[kind] then
    deliver(self, pcall(readers[kind], self, host.to_lua(value)))
  else
    host.deliver(value)
  end
end

function colyseus.decode(self)
  packets.decode(self, take, unreadable)
end

return colyseus
