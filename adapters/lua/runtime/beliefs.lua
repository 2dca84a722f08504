-- Writes `game { beliefs }` as the JSON that a hunt reads. The host's own writer needs a run.
local runtime = require("runtime")

local FORM = 'the belief "%s" needs a list of subjects, or true or false for each'

local function quoted(text)
  return '"' .. text:gsub('[%c"\\]', function(char) return ("\\u%04x"):format(char:byte()) end) .. '"'
end

local function subjects_json(name, subjects)
  local members = {}
  runtime.check(type(name) == "string" and type(subjects) == "table", FORM, name)
  for subject, holds in pairs(subjects) do
    if type(subject) == "number" then
      subject, holds = holds, true
    end
    runtime.check(type(subject) == "string" and type(holds) == "boolean", FORM, name)
    table.insert(members, quoted(subject) .. ":" .. tostring(holds))
  end
  return "{" .. table.concat(members, ",") .. "}"
end

return function(beliefs)
  local members = {}
  for name, subjects in pairs(beliefs) do
    local json = subjects_json(name, subjects)
    table.insert(members, quoted(name) .. ":" .. json)
  end
  return "{" .. table.concat(members, ",") .. "}"
end
