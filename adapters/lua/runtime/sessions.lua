-- A session handles an agent's packets. Socket.IO and Colyseus have their own sessions;
-- under any other codec, messages are independent of each other.
--
-- A session has send(self, ...), encode(self, value, heartbeat), decode(self) and received(self, value),
-- and may have connect(self, settings), send_request(self, ...), ask(self, ...) and leave(self).
-- Each `value` is a host value, not a Lua table.
local messages = require("messages")
local packets = require("packets")
local tasks = require("tasks")

local plain = {}

function plain.send(self, value)
  if value == nil then
    error("send() needs a message", 0)
  end
  host.send_value(value, self.pinging)
  return self.game.request_id and messages.note_request(self, value)
end

plain.send_request = plain.send

function plain.ask(self, value)
  local id = plain.send(self, value)
  if not id then
    error("ask() needs Socket.IO's acknowledgements, or game { request_id = }; use send() and expect()", 0)
  end
  return tasks.wait(self, { what = "the answer to request " .. id, ack = id, seconds = tasks.timeout(self) })
end

function plain.encode(self, value, heartbeat)
  packets.send(self, heartbeat, packets.MESSAGE, value)
end

local function on_keep_alive(self, kind, data)
  host.mark_heartbeat()
  if kind == packets.PING then
    packets.send(self, true, packets.PONG, nil, data)
  end
end

local function take(self, kind, value, data)
  if kind == packets.PING or kind == packets.PONG then
    messages.deliver_to(self, nil, nil, on_keep_alive, self, kind, data)
  elseif kind ~= packets.TEXT then
    host.deliver(value, data)
  elseif self.globals.on_text then
    messages.deliver_to(self, nil, data, self.globals.on_text, data)
  else
    host.malformed("it is not JSON")
    return true
  end
end

function plain.decode(self)
  packets.decode(self, take)
end

-- The message is converted to Lua tables only if something will read it.
function plain.received(self, value)
  local kind, message = messages.type_of(self.game.type, value)
  if messages.is_wanted(self, kind) or self.requests then
    message = message or host.to_lua(value)
    if self.requests then
      messages.note_response(self, kind, message)
    end
    messages.dispatch(self, kind, message)
  end
end

local lines = setmetatable({}, { __index = plain })

function lines.received(self, value)
  local line = host.to_lua(value)
  local kind, rest = line:match("^%s*(%S*)%s*(.*)")
  if type(self.game.type) == "function" then
    kind = self.game.type(line)
  end
  if messages.is_wanted(self, kind) then
    messages.dispatch(self, kind, rest, line)
  end
end

local own = { lines = lines, socketio = require("socketio"), colyseus = require("colyseus") }

return function(codec)
  return own[codec] or plain
end
