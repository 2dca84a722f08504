-- Login helpers: steps that may be refused, unique names and ids, and opening or joining a group's room.
local connection = require("connection")
local messages = require("messages")
local runtime = require("runtime")
local tasks = require("tasks")
local tracking = require("tracking")

local entering = {}

local HOST_TIMEOUT = 2
local ALPHABET = "abcdefghijklmnopqrstuvwxyz"
local SHORTEST_NAME, LONGEST_NAME = 8, 12
local SHORTEST_TAIL, MATCHES_APART, NAMES_APART = 3, 26, 26 * 26 * 26

-- `answer` is the type of message that accepts the step, or true for the request's own answer.
function entering.request(answer, ...)
  local self = connection.require()
  messages.note_sent(self)
  local wait = { refusable = true, seconds = tasks.timeout(self) }
  if answer == true then
    runtime.check(self.session.send_request, "this codec's requests have no answers of their own")
    wait.answer_to = self.session.send_request(self, ...)
    wait.what = "the answer to its request"
  else
    self.session.send(self, ...)
    wait.kinds, wait.what = { [answer] = true }, ('the message "%s"'):format(answer)
  end
  local first, refusal = tasks.wait(self, wait)
  if not wait.arrived then
    tasks.fail(self, first == false and ("%s, and was refused: %s"):format(wait.what, refusal) or wait.what)
  end
end

local function spelled(number, length, alphabet)
  local text = ""
  while #text < length or number > 0 do
    local place = number % #alphabet + 1
    text, number = alphabet:sub(place, place) .. text, number // #alphabet
  end
  return text
end

-- Returns a value shaped like `example`, and different for each `serial`.
local function numbered(example, serial)
  if type(example) == "number" then
    return example + serial
  elseif example:find("^%d+$") then
    return ("%0" .. math.min(#example, 18) .. "d"):format(tonumber(example:sub(-15)) + serial)
  end
  local stem, domain = example:match("^([^@]*)(.*)")
  local tail = spelled(serial, SHORTEST_TAIL, stem:find("%l") and ALPHABET or ALPHABET:upper())
  local size = math.max(math.min(#stem, LONGEST_NAME), stem:find("^%u+$") and 0 or SHORTEST_NAME)
  local start = stem:match("^[%w_-]*"):sub(1, math.max(0, size - #tail))
  return start .. tail .. domain
end

-- A server may still know the last run's names, so a name has a random part too.
function entering.unique(example)
  local globals = runtime.self.globals
  if type(example) == "number" or example:find("^%d+$") then
    local player = globals.group.id * globals.group.size + globals.group.index - 1
    return numbered(example, player * MATCHES_APART + (globals.agent.match - 1) % MATCHES_APART)
  end
  return numbered(example, globals.agent.id * NAMES_APART + globals.math.random(0, NAMES_APART - 1))
end

function entering.unique_to_group(example)
  return numbered(example, runtime.self.globals.group.id)
end

function entering.chosen_by_group(choices)
  return choices[runtime.self.globals.group.id % #choices + 1]
end

function entering.random_id(form)
  local random = runtime.self.globals.math.random
  return (form:gsub("[#%%]", function(sign)
    return ("%x"):format(random(0, sign == "#" and 15 or 9))
  end))
end

function entering.count(first)
  local self = runtime.self
  self.counted = true
  return first + (self.count or 0)
end

function entering.entered(room)
  tracking.set_room(runtime.self, room or runtime.self.globals.state.room_id or true)
end

local function shared_room(self)
  local entry = self.group_values and self.group_values.room
  return entry and entry ~= self.failed_room and entry
end

function entering.give_up_room(self)
  self.failed_room = self.joined_room
end

local function try_to_join(self, entry, join)
  for name, value in pairs(entry.value) do
    self.globals.state[name] = value
  end
  self.joined_room = entry
  local joined = tasks.try(self, join)
  self.failed_room = not joined and entry or self.failed_room
  return joined
end

-- The group's first agent opens a room. An agent that cannot join its group's room opens the next one.
function entering.open_or_join(open, join, ...)
  local self = runtime.self
  local group, was_connected = self.globals.group, self.connected
  local function has_room()
    return shared_room(self)
  end
  self.globals.agent.opened_room = false
  for _ = 1, 2 do
    if not group.is_host then
      local timeout = self.has_played and HOST_TIMEOUT * (group.index - 1) or nil
      tasks.wait_until(self, "its group's host to open a room", has_room, timeout)
    end
    if not has_room() then
      break
    elseif try_to_join(self, has_room(), join) then
      return
    elseif not self.has_played or self.connected ~= was_connected then
      tasks.start_over(self, self.last_failure)
    end
  end
  local values = {}
  for _, name in ipairs({ ... }) do
    self.globals.state[name] = nil
  end
  if not tasks.try(self, open) then
    tasks.start_over(self, self.last_failure)
  end
  for _, name in ipairs({ ... }) do
    values[name] = tracking.need(name)
  end
  self.globals.agent.opened_room = true
  host.tell_group("room", values)
end

return entering
