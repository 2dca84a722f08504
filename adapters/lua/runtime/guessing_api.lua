-- The calls behind game { guesses = true }. Other scripts may use these names for globals of their own.
local connection = require("connection")
local entering = require("entering")
local messages = require("messages")
local refusals = require("refusals")
local runtime = require("runtime")
local tracking = require("tracking")

local api = {
  base64 = { encode = host.to_base64, decode = host.from_base64 },
  chosen_by_group = entering.chosen_by_group,
  compare_players = tracking.compare_players,
  entered_room = entering.entered,
  keep_as = tracking.keep,
  known = tracking.need,
  message_number = entering.count,
  open_or_join = entering.open_or_join,
  other_players = tracking.others,
  random_id = entering.random_id,
  refusals = refusals.declare,
  send_step = entering.request,
  track = tracking.track,
  unique_to_agent = entering.unique,
  unique_to_group = entering.unique_to_group,
}

function api.send_request(...)
  local self = connection.require()
  runtime.check(self.session.send_request, "this codec's requests have no answers of their own")
  messages.note_sent(self)
  self.session.send_request(self, ...)
end

function api.join_parts(separator, parts)
  local texts = {}
  for index, part in ipairs(parts) do
    texts[index] = runtime.self.globals.tostring(part)
  end
  return table.concat(texts, separator)
end

local inherits = { __index = api }

local function add_to(globals)
  if getmetatable(globals) ~= inherits then
    setmetatable(api, getmetatable(globals))
    setmetatable(globals, inherits)
  end
end

return { add_to = add_to }
