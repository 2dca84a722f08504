-- Passes each message to its handler, and then to any task that is waiting for it.
local offers = require("offers")
local paths = require("paths")
local refusals = require("refusals")
local runtime = require("runtime")
local tasks = require("tasks")
local tracking = require("tracking")

local messages = {}

local BACKLOG_LIMIT = 64
local REPLY_TIMEOUT = 5
local MOST_REQUESTS = 256
local UNTYPED = refusals.UNTYPED

local part, to_lua = host.part, host.to_lua

local function type_in(place, message)
  if type(place) == "function" then
    return place(message)
  end
  if type(place) ~= "table" and place ~= "@" and place ~= "{}" then
    return paths.first(message, place)
  end
  for _, path in ipairs(type(place) == "table" and place or { place }) do
    local found = paths.pluck(message, tostring(path))
    if #found == 1 and (type(found[1]) == "string" or type(found[1]) == "number") then
      return found[1]
    end
  end
end

-- Returns a host value's message type, and also the value as Lua tables if it had to be converted.
function messages.type_of(place, value)
  if type(place) == "function" or type(place) == "table" or type(place) == "string" and place:find("[.@{]") then
    local message = to_lua(value)
    return type_in(place, message), message
  end
  return to_lua(part(value, place or "type") or not place and part(value, 1) or nil)
end

-- Remembers a request's message type until its answer arrives.
function messages.await_response(self, id, kind)
  self.requests = self.requests or { order = {}, kinds = {} }
  local requests = self.requests
  table.insert(requests.order, id)
  requests.kinds[id] = kind or UNTYPED
  if #requests.order > MOST_REQUESTS then
    requests.kinds[table.remove(requests.order, 1)] = nil
  end
  return id
end

local function id_in(message, path)
  local id = paths.first(message, path)
  return (type(id) == "string" or type(id) == "number") and tostring(id) or nil
end

function messages.note_request(self, message)
  local id = id_in(message, self.game.request_id)
  return id and messages.await_response(self, id, type_in(self.game.sent_type or self.game.type or "type", message))
end

-- Applies refusals(), track() and actions' `after` and `since` to a message. Returns false for a refusal.
-- Declaring any of those sets `self.observes_messages`.
local function observe(self, kind, is_answer, ...)
  if self.refusals and refusals.received(self, kind, is_answer, ...) then
    return false
  end
  offers.note_received(self, kind)
  if self.tracked then
    tracking.received(self, kind, ...)
  end
  return true
end

-- Observes a message without converting it to Lua, if only its type matters. Returns whether it did.
function messages.observe_type(self, kind)
  return not (self.requests or self.globals.on[kind] or self.tracked and self.tracked[kind])
    and refusals.is_ordinary(self, kind) and observe(self, kind, false)
end

local function wake_arrived(self, index, ...)
  self.waits[index].arrived = true
  tasks.wake(self, index, ...)
end

-- For track(), the answer to a request of type T has the type "T answer". It also wakes a waiting send_step().
function messages.take_response(self, id, ...)
  local kind = self.requests and self.requests.kinds[id]
  if kind then
    self.requests.kinds[id] = nil
    local is_accepted = observe(self, tostring(kind) .. " answer", true, ...)
    local index = is_accepted and tasks.find(self, tasks.has_field, "answer_to", id)
    if index then
      wake_arrived(self, index, ...)
    end
  end
  tasks.wake_by(self, "ack", id, ...)
  return kind
end

function messages.note_response(self, kind, message)
  local id = id_in(message, self.game.answer_id or self.game.request_id)
  self.answer_kind = kind
  self.is_response = id and messages.take_response(self, id, message)
  self.answer_kind = nil
  if self.is_response then
    messages.note_answer(self, true)
  end
  -- Where a message has its type, an answer may have its id.
  if self.is_response and (kind == nil or tostring(kind) == id) then
    host.name_message(tostring(self.is_response) .. " answer")
  end
end

local function is_reply_to(action, kind)
  for _, reply in ipairs(type(action.reply) == "table" and action.reply or { action.reply }) do
    if reply == kind then
      return true
    end
  end
end

-- `kind` is true for the answer to a request.
function messages.note_answer(self, kind)
  for index, action in ipairs(self.unanswered or {}) do
    if is_reply_to(action, kind) then
      table.remove(self.unanswered, index)
      self.unanswered = self.unanswered[1] and self.unanswered
      return host.answers(action.name)
    end
  end
end

-- Every session calls this once for each message.
function messages.is_wanted(self, kind)
  if type(kind) == "string" or type(kind) == "number" then
    host.name_message(kind)
    messages.note_answer(self, kind)
  end
  return self.globals.on[kind] or self.waits or self.backlog or self.globals.on_message or self.observes_messages
end

local function is_expected(wait, kind, ...)
  return wait.kinds and (wait.kinds[kind or UNTYPED] or next(wait.kinds) == nil) and (not wait.test or wait.test(...))
end

function messages.dispatch(self, kind, ...)
  local globals, is_response = self.globals, self.is_response
  self.is_response = nil
  if not is_response and self.observes_messages then
    observe(self, (type(kind) == "string" or type(kind) == "number") and kind or UNTYPED, false, ...)
  end
  if globals.on_message then
    tasks.run(globals.on_message, kind, ...)
  end
  if globals.on[kind] then
    tasks.run(globals.on[kind], ...)
  end
  self.last_kind = kind
  local index = self.waits and tasks.find(self, is_expected, kind, ...)
  if index then
    wake_arrived(self, index, ...)
  elseif self.backlog then
    self.backlog[#self.backlog + 1] = table.pack(kind, ...)
    if #self.backlog > BACKLOG_LIMIT then
      table.remove(self.backlog, 1)
    end
  end
end

-- Delivers a message to the detectors, and has `job` handle it instead of the session.
function messages.deliver_to(self, value, data, job, ...)
  self.handler_override = table.pack(job, ...)
  host.deliver(value, data)
  self.handler_override = nil
end

-- For each message sent, one received message is marked as a reply, so that it is not counted as a duplicate.
function messages.note_sent(self)
  local now = host.now()
  self.replies_due = (now - self.sent_at > REPLY_TIMEOUT and 0 or self.replies_due) + 1
  self.sent_at = now
  if self.counted then
    self.count, self.counted = (self.count or 0) + 1, nil
  end
  if self.backlog and tasks.in_login(self) then
    self.backlog = {}
  end
end

function messages.expect(self, ...)
  local wait, names = { kinds = {} }, {}
  for _, given in ipairs({ ... }) do
    if type(given) == "function" then
      wait.test = given
    elseif type(given) == "table" then
      runtime.check_fields("expect()", given, { timeout = "number" })
      wait.seconds = given.timeout
    else
      wait.kinds[given] = true
      names[#names + 1] = '"' .. tostring(given) .. '"'
    end
  end
  for index, early in ipairs(tasks.in_login(self) and self.backlog or {}) do
    if is_expected(wait, table.unpack(early, 1, early.n)) then
      table.remove(self.backlog, index)
      return table.unpack(early, 2, early.n)
    end
  end
  wait.what = #names > 0 and "the message " .. table.concat(names, " or ") or "a message"
  wait.seconds = tasks.timeout(self, wait.seconds)
  return tasks.wait(self, wait)
end

return messages
