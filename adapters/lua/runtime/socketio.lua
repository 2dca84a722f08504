-- A Socket.IO session. A message's value is {event, arguments...}.
local connection = require("connection")
local messages = require("messages")
local packets = require("packets")
local runtime = require("runtime")
local tables = require("tables")
local tasks = require("tasks")

local socketio = {}

local USUAL_PING_INTERVAL, SHORTEST_PING_INTERVAL = 25, 0.05

local function engine_query(is_version_2)
  return ("EIO=%d&transport=websocket"):format(is_version_2 and 3 or 4)
end

function socketio.probe_path(game)
  return "/socket.io/?" .. engine_query(game.version == 2)
end

-- Under Socket.IO 2 it is the client that pings.
local function keep_pinging(self, seconds)
  while true do
    tasks.wait(self, { what = "the next ping", seconds = seconds })
    packets.send(self, true, packets.PING)
  end
end

function socketio.connect(self, settings)
  local url = settings.url or connection.run_path()
  local path, query = url:match("^([^?]*)%??(.*)")
  path = path:gsub("^(%a+://[^/]*)/?$", "%1/socket.io/"):gsub("^/$", "/socket.io/"):gsub("/?$", "/", 1)
  if not query:find("EIO=", 1, true) then
    query = engine_query(self.game.version == 2) .. (query == "" and "" or "&" .. query)
  elseif not query:find("transport=", 1, true) then
    query = query .. "&transport=websocket"
  end
  local link = { namespace = (settings.namespace or "/"):gsub("^/?", "/"), is_version_2 = query:find("EIO=3", 1, true) }
  self.link, self.codec_settings = link, link.is_version_2 and "version=2\0" or ""
  connection.open(self, path .. "?" .. query, settings)
  tasks.wait_until(self, "Engine.IO's open packet", function()
    return link.opened
  end)
  if link.is_version_2 then
    tasks.run(keep_pinging, self, link.ping_interval)
  end
  -- Socket.IO 2 joins the main namespace automatically, and joining again would create a second player.
  if not link.is_version_2 or link.namespace ~= "/" then
    packets.send(self, false, packets.JOIN, settings.auth, nil, nil, link.namespace)
  end
  tasks.wait_until(self, "Socket.IO to accept the namespace " .. link.namespace, function()
    return link.accepted
  end)
end

function socketio.leave(self)
  packets.send(self, false, packets.LEAVE, nil, nil, nil, self.link.namespace)
end

local function send_packet(self, kind, id, ...)
  local items = table.pack(...)
  for i = 1, items.n do
    items[i] = items[i] == nil and host.null or items[i]
  end
  items.n = nil
  self.link.kind, self.link.id = kind, id
  host.send_value(tables.array(items), self.pinging)
  self.link.kind, self.link.id = nil, nil
end

function socketio.send(self, event, ...)
  runtime.check(type(event) == "string" or type(event) == "number", "an event's name comes first")
  send_packet(self, packets.MESSAGE, nil, event, ...)
end

function socketio.send_request(self, event, ...)
  local id = tasks.new_id(self)
  send_packet(self, packets.MESSAGE, id, event, ...)
  return messages.await_response(self, id, event)
end

function socketio.ask(self, event, ...)
  local id = socketio.send_request(self, event, ...)
  local what = ('the acknowledgement of "%s"'):format(event)
  return tasks.wait(self, { what = what, ack = id, seconds = tasks.timeout(self) })
end

function socketio.encode(self, value, heartbeat)
  local link = self.link
  packets.send(self, heartbeat, link.kind or packets.MESSAGE, value, nil, link.id, link.namespace)
end

function socketio.received(self, value)
  local kind, id = host.to_lua((host.part(value, 1))), self.link.asked
  if not messages.is_wanted(self, kind) then
    return
  end
  local items = host.to_lua(value)
  if id then
    local link = self.link
    items[#items + 1] = function(...)
      if self.link == link then
        send_packet(self, packets.ANSWER, id, ...)
      end
    end
  end
  messages.dispatch(self, table.unpack(items))
end

local function on_ack(self, id, items)
  host.mark_reply()
  messages.note_answer(self, true)
  local kind = messages.take_response(self, id, table.unpack(items))
  if kind and self.in_hunt then
    host.name_message(tostring(kind) .. " answer")
  end
end

local function on_accepted(self, details)
  local link = self.link
  link.accepted = true
  self.globals.agent.socket_id = type(details) == "table" and details.sid or nil
  if link.is_version_2 and link.engine_id then
    self.globals.agent.socket_id = (link.namespace == "/" and "" or link.namespace .. "#") .. link.engine_id
  end
end

local function on_refused(_, details)
  local message = type(details) == "table" and details.message
  host.rejected(type(message) == "string" and message or host.to_json(details))
end

local function on_disconnected(self)
  self.dismissed = true
  host.dismissed()
end

local function on_open(self, details)
  local link = self.link
  details = type(details) == "table" and details or {}
  local seconds = type(details.pingInterval) == "number" and details.pingInterval / 1000 or USUAL_PING_INTERVAL
  link.opened, link.ping_interval = true, math.max(seconds, SHORTEST_PING_INTERVAL)
  link.engine_id = type(details.sid) == "string" and details.sid
end

local function on_heartbeat(self, is_ping, data)
  host.mark_heartbeat()
  if is_ping then
    packets.send(self, true, packets.PONG, nil, data)
  end
end

local CONTROLS = {
  [packets.OPEN] = on_open, [packets.JOIN] = on_accepted,
  [packets.ERROR] = on_refused, [packets.LEAVE] = on_disconnected,
}

local function take(self, kind, value, data, id, namespace)
  if kind == packets.PING or kind == packets.PONG or namespace and namespace ~= self.link.namespace then
    messages.deliver_to(self, value, nil, on_heartbeat, self, kind == packets.PING, data)
  elseif CONTROLS[kind] then
    messages.deliver_to(self, value, data, CONTROLS[kind], self, host.to_lua(value))
  elseif kind == packets.ANSWER then
    messages.deliver_to(self, value, data, on_ack, self, id or -1, host.to_lua(value))
  else
    self.link.asked = id
    host.deliver(value, data)
  end
end

function socketio.decode(self)
  packets.decode(self, take)
end

return socketio
