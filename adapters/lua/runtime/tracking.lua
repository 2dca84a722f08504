-- track(): copies values from messages into `state`, and tells the host the agent's room and its players.
local paths = require("paths")
local runtime = require("runtime")
local tables = require("tables")
local tasks = require("tasks")

local tracking = {}

local RULES = { set = "table", add = "table", remove = "table", clear = "table", secret = "boolean" }
local RULE_ORDER = { "clear", "set", "add", "remove" }
local MOST_ITEMS = 1000
local MOST_LISTED = 4096
-- A new room empties the list of players, so the room is read before the list.
local NAME_ORDER = { player_id = 1, room_id = 2 }

local function is_id(value)
  return type(value) == "string" or type(value) == "number" or getmetatable(value) == host.big_tag
end

local function index_of(list, wanted)
  for index, item in ipairs(list or {}) do
    if item == wanted or is_id(item) and tostring(item) == tostring(wanted) then
      return index
    end
  end
end

local function add_rule(self, kind, rule)
  local rules = self.tracked[kind] or {}
  local place = #rules + 1
  while place > 1 and (NAME_ORDER[rules[place - 1].name] or 3) > (NAME_ORDER[rule.name] or 3) do
    place = place - 1
  end
  table.insert(rules, place, rule)
  self.tracked[kind] = rules
end

function tracking.track(name, rules)
  local self = runtime.self
  runtime.check(type(name) == "string", "track() takes a name first")
  runtime.check_fields("track()", rules, RULES)
  self.tracked, self.observes_messages = self.tracked or {}, true
  for _, verb in ipairs(RULE_ORDER) do
    for key, given in tables.pairs(rules[verb] or {}) do
      for _, path in ipairs(type(given) == "table" and given or { given }) do
        runtime.check(verb == "clear" or type(path) == "string", 'track("%s"): a path is text, as in "2"', name)
        local rule = { name = name, verb = verb, path = path, secret = rules.secret }
        add_rule(self, verb == "clear" and path or key, rule)
      end
    end
  end
end

function tracking.compare_players(settings)
  runtime.check_fields("compare_players()", settings or {}, { watchers = "boolean" })
  runtime.self.compares = settings or {}
end

function tracking.others()
  local state, others = runtime.self.globals.state, tables.array()
  for _, id in ipairs(type(state.players) == "table" and state.players or {}) do
    others[#others + 1] = is_id(id) and tostring(id) ~= tostring(state.player_id) and id or nil
  end
  return others
end

-- A room with no id is named after the player whose id sorts first.
local function room_name(state, others)
  if state.room_id ~= true then
    return is_id(state.room_id) and state.room_id
  end
  local first = tostring(state.player_id)
  for _, id in ipairs(others) do
    first = tostring(id) < first and tostring(id) or first
  end
  return "with " .. first
end

local function publish(self)
  local state, api = self.globals.state, getmetatable(self.globals).__index
  if not is_id(state.player_id) then
    return
  end
  local others = tracking.others()
  local room = self.compares and state.players and not self.is_unsure and room_name(state, others)
  room = room and (not self.compares.watchers or index_of(state.players, state.player_id)) and room
  -- A seat's number is an id only within its room.
  api.set_player_id((room or not self.game.ids_per_room) and state.player_id or "")
  if room then
    api.enter_room(room, others)
  elseif self.compares and self.room then
    api.enter_room("", {})
  end
end

function tracking.set_room(self, room)
  local state = self.globals.state
  if room ~= state.room_id then
    state.players = (state.room_id == nil or state.room_id == true and room ~= nil) and state.players or nil
    self.is_unsure = room ~= nil and self.is_unsure
    self.heard = state.room_id == nil and self.heard or nil
    state.room_id, self.entered_at, self.offers = room, host.now(), nil
  end
  publish(self)
end

-- If an agent may have missed a change, its player list is not compared until it receives the whole list again.
function tracking.set_unsure(self, is_unsure)
  self.is_unsure = is_unsure
  publish(self)
end

local function apply(self, rule, values, is_list)
  local state, name = self.globals.state, rule.name
  if rule.verb == "set" and not is_list and values[1] == nil then
    return
  elseif rule.verb == "set" or rule.verb == "clear" then
    local value = is_list and table.move(values, 1, math.min(#values, MOST_LISTED), 1, tables.array()) or values[1]
    if value == host.null then
      value = nil
    end
    if name == "room_id" then
      return tracking.set_room(self, value)
    end
    if rule.secret and type(value) == "string" then
      host.secret(value)
    end
    state[name], self.is_unsure = value, name ~= "players" and self.is_unsure
    return
  end
  if rule.verb == "remove" and name == "players" and state.player_id and index_of(values, state.player_id)
    and state.room_id ~= true then
    return tracking.set_room(self, nil)
  end
  local list = type(state[name]) == "table" and state[name] or tables.array()
  state[name] = (rule.verb == "add" and values[1] ~= nil or state[name]) and list
  for position = 1, math.min(#values, MOST_ITEMS) do
    local index = index_of(list, values[position])
    if rule.verb == "remove" and index then
      table.remove(list, index)
    elseif rule.verb == "add" and not index and values[position] ~= host.null then
      table.insert(list, values[position])
      if #list > (name == "players" and MOST_LISTED or MOST_ITEMS) then
        table.remove(list, 1)
      end
    end
  end
end

-- A path starts in the first argument, or with "#2" in the second, and so on.
local function find(path, ...)
  local position, rest = path:match("^#(%d%d?)%.?(.*)")
  return paths.find((select(position and tonumber(position) or 1, ...)), rest or path)
end

function tracking.received(self, kind, ...)
  local is_about_players
  for _, rule in ipairs(self.tracked[kind] or {}) do
    if rule.verb == "clear" then
      apply(self, rule, {})
    else
      apply(self, rule, find(rule.path, ...))
    end
    is_about_players = is_about_players or NAME_ORDER[rule.name] or rule.name == "players"
  end
  if is_about_players then
    publish(self)
  end
end

function tracking.keep(name, value)
  local self = runtime.self
  self.globals.state[name] = value
  if name == "player_id" then
    publish(self)
  end
  return value
end

-- Waits for state[name]. Ends the task if it never arrives, so that no message is sent with a missing value.
function tracking.need(name)
  local self = runtime.self
  local function is_known()
    local value = self.globals.state[name]
    return value ~= nil and value ~= host.null and not (getmetatable(value) == host.array_tag and #value == 0)
  end
  local what = ('a value for "%s"'):format(name)
  if not tasks.wait_until(self, what, is_known, tasks.timeout(self)) then
    tasks.fail(self, what)
  end
  return self.globals.state[name]
end

return tracking
