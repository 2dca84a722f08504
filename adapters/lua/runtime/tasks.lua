-- Lets a script's functions wait. Each runs in a coroutine.
local runtime = require("runtime")

local tasks = {}

local MOST_WAITS = 1000
local NO_WAITS = {}
local USUAL_TIMEOUT, RETRY_TIMEOUT = 5, 3
local RETRY_DELAY = 1

tasks.run = host.run_task

function tasks.new_id(self)
  self.last_id = (self.last_id or 0) + 1
  return self.last_id
end

function tasks.in_login(self)
  return self.login_thread == coroutine.running()
end

-- Waits until tasks.wake() resumes `wait`, or `wait.seconds` pass. `wait.what` describes it in errors.
function tasks.wait(self, wait)
  runtime.check(coroutine.isyieldable(), "cannot wait for %s here", wait.what)
  wait.thread = coroutine.running()
  if wait.seconds then
    wait.timer = tasks.new_id(self)
    host.timer(wait.seconds, wait.timer)
  end
  self.waits = self.waits or {}
  if #self.waits == MOST_WAITS then
    table.remove(self.waits, 1)
  end
  table.insert(self.waits, wait)
  return coroutine.yield()
end

-- Ends the running task immediately.
function tasks.stop()
  if coroutine.isyieldable() then
    coroutine.yield()
  end
end

local FAILED = {}

-- Runs `job`, and returns false if one of its steps failed.
function tasks.try(self, job)
  self.trying = coroutine.running()
  local ok, problem = xpcall(job, function(raised)
    return raised == FAILED and raised or runtime.locate(raised)
  end)
  self.trying = nil
  if not ok and problem ~= FAILED then
    error(problem, 0)
  end
  return ok
end

-- A first login waits until it times out, which makes the run inconclusive. An agent that has played retries.
function tasks.start_over(self, waited_for)
  if self.has_played then
    host.come_back(RETRY_DELAY, false)
  else
    tasks.wait(self, { what = waited_for })
  end
  tasks.stop()
end

-- A refused or unanswered step may be the script's own mistake, so it is not a finding.
function tasks.fail(self, waited_for)
  self.last_failure = waited_for
  if self.trying == coroutine.running() then
    error(FAILED, 0)
  elseif tasks.in_login(self) then
    tasks.start_over(self, waited_for)
  end
  tasks.stop()
end

-- Returns a wait's timeout in seconds. Returns nil in a login that cannot retry, where the host's timeout applies.
function tasks.timeout(self, seconds)
  if self.refusals and self.has_played then
    return seconds or RETRY_TIMEOUT
  end
  return seconds or not tasks.in_login(self) and USUAL_TIMEOUT or nil
end

function tasks.find(self, is_wanted, ...)
  for index, wait in ipairs(self.waits or NO_WAITS) do
    if is_wanted(wait, ...) then
      return index
    end
  end
end

local function is_more_than_sleep(wait)
  return not wait.is_sleep
end

function tasks.may_wake_on_message(self)
  return tasks.find(self, is_more_than_sleep)
end

function tasks.wake(self, index, ...)
  local thread = table.remove(self.waits, index).thread
  if #self.waits == 0 then
    self.waits = nil
  end
  local ok, problem = coroutine.resume(thread, ...)
  if not ok then
    error(runtime.locate(problem, thread), 0)
  end
end

function tasks.has_field(wait, field, value)
  return wait[field] == value
end

function tasks.wake_by(self, field, value, ...)
  local index = tasks.find(self, tasks.has_field, field, value)
  if index then
    tasks.wake(self, index, ...)
  end
end

local function is_ready(wait)
  return wait.ready and wait.ready()
end

function tasks.wake_ready(self)
  local index = tasks.find(self, is_ready)
  while index do
    tasks.wake(self, index, true)
    index = tasks.find(self, is_ready)
  end
end

function tasks.wait_until(self, what, ready, seconds)
  return ready() or tasks.wait(self, { what = what, ready = ready, seconds = seconds })
end

return tasks
