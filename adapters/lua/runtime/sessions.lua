-- A session handles an agent's packets. Socket.IO and Colyseus have their own sessions;
-- under any other codec, messages are independent of each other.
--
-- A session has send(self, ...), encode(self, value, heartbeat), decode(self) and received(self, value),
-- and may have connect(self, settings), send_request(self, ...), ask(self, ...) and leave(self).
-- Each `value` is a host value, not a Lua table.
local messages = require("messages")
local packets = require("packets")
local tables = require("tables")
local tasks = require("tasks")

local MUTATED_BYTES = 64

local plain = {}

function plain.send(self, value)
  if value == nil then
    error("send() needs a message", 0)
  end
  host.send_value(value, self.pinging)
  if self.unsendable then
    error("this message cannot be sent: " .. self.unsendable, 0)
  end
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

local function take(self, kind, value, data, _, _, name)
  self.packet_type = name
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

-- A message's value is its first bytes as numbers, so that mutation can reach each, and then the rest as text.
local binary = setmetatable({}, { __index = plain })

function binary.send(self, bytes)
  if type(bytes) ~= "string" then
    return plain.send(self, bytes)
  end
  local items = tables.array({ bytes:byte(1, MUTATED_BYTES) })
  items[#items + 1] = #bytes > MUTATED_BYTES and bytes:sub(MUTATED_BYTES + 1) or nil
  return plain.send(self, items)
end

function binary.received(self, value)
  local bytes = host.to_lua(value)
  local kind = type(self.game.type) == "function" and self.game.type(bytes) or "message"
  if messages.is_wanted(self, kind) then
    messages.dispatch(self, kind, bytes)
  end
end

-- A message is the one member of its envelope, unless the script says where the type is.
local protobuf = setmetatable({ sent_type = "{}" }, { __index = plain })

local function wrapped(name, body, others)
  if type(name) ~= "string" then
    return name
  end
  local envelope = { [name] = body == nil and {} or body }
  for key, value in pairs(others or {}) do
    envelope[key] = value
  end
  return envelope
end

function protobuf.send(self, ...)
  return plain.send(self, wrapped(...))
end

protobuf.send_request = protobuf.send

function protobuf.ask(self, ...)
  return plain.ask(self, wrapped(...))
end

function protobuf.received(self, value)
  local kind = self.packet_type
  if self.game.type or not kind then
    return plain.received(self, value)
  elseif messages.is_wanted(self, kind) or self.requests then
    local envelope = host.to_lua(value)
    if self.requests then
      messages.note_response(self, kind, envelope)
    end
    messages.dispatch(self, kind, envelope[kind], envelope)
  end
end

local own = {
  binary = binary, protobuf = protobuf, lines = lines, socketio = require("socketio"), colyseus = require("colyseus"),
}

return function(codec)
  return own[codec] or plain
end
