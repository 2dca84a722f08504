-- refusals(): tells a refused action from an accepted one, for a script that plays without knowing the rules.
local runtime = require("runtime")
local tables = require("tables")
local tasks = require("tasks")
local tracking = require("tracking")

local refusals = { UNTYPED = "(no type)" }

local SETTINGS = {
  types = "table", other_than = "table", answers = "table", error_first = "boolean", error_at = "number",
  log = "boolean",
}
local ANSWER_TIME, USUAL_REPLY_TIME, REPLY_SLACK = 1, 0.02, 0.04
local COMMON_AFTER, MOST_NEW_TYPES = 3, 100
local ERROR_WORDS = { "err", "reject", "denied", "deny", "refus", "fail", "invalid", "illegal", "forbid", "nack" }
local SUCCESS_KEYS, ERROR_KEYS = { "ok", "success" }, { "error", "err", "errors" }
-- Words that show that a reply contains an uncaught exception.
local FAULT_WORDS = {
  "typeerror", "referenceerror", "rangeerror", "nullpointer", "traceback", "internal error", "internal server error",
  "internal_error", "cannot read propert", "is not a function",
}

local function has_word(text, words, at_start)
  text = text:sub(1, 2000):gsub("(%l)(%u)", at_start and "%1 %2" or "%0"):lower()
  for _, word in ipairs(words) do
    if text:find((at_start and "%f[%a]" or "") .. word) then
      return true
    end
  end
end

local function is_set(value)
  return value and value ~= host.null and value ~= "" and value ~= 0
    and not (type(value) == "table" and not next(value))
end

local function shows_failure(value, depth)
  if type(value) ~= "table" then
    return false
  end
  for _, key in ipairs(SUCCESS_KEYS) do
    if value[key] == false then
      return true
    end
  end
  for _, key in ipairs(ERROR_KEYS) do
    if is_set(value[key]) then
      return true
    end
  end
  if type(value.status) == "string" and has_word(value.status, ERROR_WORDS, true) then
    return true
  end
  for _, item in next, depth > 1 and value or {} do
    if shows_failure(item, depth - 1) then
      return true
    end
  end
  return false
end

-- A callback in Node's style gets its error first, and nothing after it.
local function is_a_sentence(first, second)
  return type(first) == "string" and second == nil and first:find("^%a[%a']* %a") ~= nil
end

local function is_a_failing_answer(self, first, second)
  local settings = self.refusals
  return is_a_sentence(first, second) or settings.error_first and is_set(first)
    or settings.error_at and type(first) == "table" and is_set(first[settings.error_at])
    or settings.answers and self.answer_kind and not settings.answers[self.answer_kind]
end

local function set_of(list)
  local set = {}
  for _, item in ipairs(list or {}) do
    set[item] = true
  end
  return set
end

function refusals.declare(settings)
  runtime.check_fields("refusals()", settings, SETTINGS)
  runtime.self.observes_messages = true
  runtime.self.refusals = {
    types = set_of(settings.types), known = settings.other_than and set_of(settings.other_than), log = settings.log,
    answers = settings.answers and set_of(settings.answers), error_first = settings.error_first,
    error_at = settings.error_at,
  }
end

-- Returns the close codes with which a server refuses a player: no code, policy violation, or the game's own.
function refusals.closes()
  local codes = { 1005, 1008 }
  for code = 4000, 4999 do
    codes[#codes + 1] = code
  end
  return codes
end

-- Logs an outcome as one line of JSON, for `init --check` to count.
function refusals.log(self, ...)
  if self.refusals and self.refusals.log then
    host.log("outcome " .. host.to_json(tables.array({ ... }), true))
  end
end

function refusals.settle(self)
  local last = self.last_action
  self.last_action = nil
  if last then
    local outcome = last.refused and "refused" or last.accepted and "accepted" or "unanswered"
    refusals.log(self, outcome, last.action.name, last.refused or not last.accepted and last.doubted or nil)
  end
end

function refusals.note_action(self, action)
  refusals.settle(self)
  self.last_action = { action = action, at = host.now() }
end

function refusals.note_answer(self, accepted, kind)
  local last = self.last_action
  if last and host.now() - last.at < ANSWER_TIME then
    last[accepted and "accepted" or "refused"] = kind
    self.reply_time = math.min(self.reply_time or ANSWER_TIME, host.now() - last.at)
  end
end

-- A rare message of an unknown type may mean that the room closed, so the player list becomes unreliable.
-- Once the type proves common, it is assumed to be a refusal and the list is trusted again.
local function note_new_type(self, kind)
  self.new_types = self.new_types or { count = 0, seen = {} }
  local new = self.new_types
  if self.in_hunt or not new.seen[kind] and new.count == MOST_NEW_TYPES then
    return
  end
  new.count, new.seen[kind] = new.count + (new.seen[kind] and 0 or 1), (new.seen[kind] or 0) + 1
  if new.seen[kind] < COMMON_AFTER and not self.is_unsure then
    tracking.set_unsure(self, { kind = kind })
  elseif new.seen[kind] == COMMON_AFTER and self.is_unsure and self.is_unsure.kind == kind then
    tracking.set_unsure(self, nil)
  end
end

-- Whether a message of this type, which answers no request, is no refusal whatever it holds.
function refusals.is_ordinary(self, kind)
  local settings = self.refusals
  return not settings
    or not settings.types[kind] and (not settings.known or settings.known[kind]) and kind ~= refusals.UNTYPED
end

-- Returns true for a refusal. Any other unknown type may also be one, but is only logged for `init --check`.
function refusals.received(self, kind, is_answer, ...)
  local settings, last = self.refusals, self.last_action
  local is_new = settings.known and not settings.known[kind] and not is_answer
  if settings.types[kind] or is_new and has_word(tostring(kind), ERROR_WORDS, true)
    or (is_answer or is_new or kind == refusals.UNTYPED) and shows_failure(..., 2)
    or is_answer and is_a_failing_answer(self, ...) then
    local text = host.to_json(tables.array({ kind, ... }), true):sub(1, 500)
    host.error_reply(has_word(text, FAULT_WORDS) and "exception" or "refused", text)
    refusals.note_answer(self, false, kind)
    tasks.wake_by(self, "refusable", true, false, text)
    return true
  elseif last and (last.action.accepted == kind or is_answer and last.action.accepted == true) then
    refusals.note_answer(self, true, kind)
  elseif is_new then
    note_new_type(self, kind)
    local reply_time = (self.reply_time or USUAL_REPLY_TIME) * 2 + REPLY_SLACK
    if last and not last.accepted and host.now() - last.at < reply_time then
      host.mark_reply()
      last.doubted = kind
    else
      refusals.log(self, "unprompted", "", kind)
    end
  end
end

return refusals
