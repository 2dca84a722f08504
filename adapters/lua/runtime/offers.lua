-- Decides whether an action is on offer, from its `where`, `when`, `every`, `once`, `after`, `since` and `usually`.
local tasks = require("tasks")

local offers = {}

local FIRST_TIMEOUT = 3
local SETTLING_TIME = 1
local GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
local SHORTEST_SHARE, LONGEST_SHARE = 0.2, 1.8

local function is_true(answer)
  return answer ~= nil and answer ~= false and answer ~= host.null
end

-- Returns the agent's history of an action since it last entered or left a room.
local function record_of(self, action)
  self.offers = self.offers or {}
  local record = self.offers[action.name]
  if not record then
    record = { at = self.entered_at or 0, timeout = FIRST_TIMEOUT }
    self.offers[action.name] = record
  end
  return record
end

-- Wraps the action's `run`, so that the action is not offered again while `run` is waiting.
function offers.run_exclusively(action)
  return function(params)
    action.thread = coroutine.running()
    action.run(params)
    action.thread = nil
  end
end

local function is_due(self, action)
  if action.thread and tasks.find(self, tasks.has_field, "thread", action.thread) then
    return false
  end
  if self.in_hunt then
    return true
  end
  self.due = self.due or {}
  if not self.due[action.name] then
    -- Due times are spread evenly over agents, so that some act early even in a small swarm.
    local offset = action.position * math.sqrt(2) + (action.times_done or 0) * math.pi
    local spread = (self.globals.agent.id * GOLDEN_RATIO + offset) % 1
    local share = SHORTEST_SHARE + (LONGEST_SHARE - SHORTEST_SHARE) * spread
    self.due[action.name] = host.now() + action.every * share
  end
  return host.now() >= self.due[action.name]
end

local function is_usual(self, action, record)
  if action.once and (record.done or not self.in_hunt and host.now() - record.at < SETTLING_TIME) then
    return false
  end
  local heard = self.heard or {}
  return (not action.after or heard[action.name]) and (not action.since or heard[action])
    and (not action.usually or is_true(action.usually()))
end

local function is_guessed(action)
  return action.once or action.after or action.since or action.usually
end

-- Whether the action is on offer only at times, so that every generated tree must try it.
-- `since` does not count: after its message, the action stays on offer like any other.
function offers.is_timely(action)
  return action.every or action.once or action.after or action.usually
end

-- A guessed condition may be wrong, so it is overridden once it has blocked the action for too long.
function offers.has(self, action, ignores_guesses)
  if action.where and (action.where == "room") ~= (self.globals.state.room_id ~= nil)
    or action.when and not is_true(action.when()) or action.every and not is_due(self, action) then
    return false
  elseif ignores_guesses or not is_guessed(action) then
    return true
  end
  local record = record_of(self, action)
  return is_usual(self, action, record) or host.now() - record.at > record.timeout
end

function offers.note_done(self, action)
  if is_guessed(action) then
    local record = record_of(self, action)
    local was_overdue = host.now() - record.at > record.timeout
    record.at, record.done, record.timeout = host.now(), true, was_overdue and record.timeout * 2 or record.timeout
  end
  action.times_done = (action.times_done or 0) + 1
  if self.due then
    self.due[action.name] = nil
  end
  if self.heard then
    self.heard[action.name] = nil
  end
end

function offers.note_received(self, kind)
  for _, action in ipairs(self.actions) do
    if action.after == kind or action.since == kind then
      self.heard = self.heard or {}
      self.heard[action.after == kind and action.name or action] = true
    end
  end
end

return offers
