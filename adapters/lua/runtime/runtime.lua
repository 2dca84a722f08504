-- State and helpers shared by the runtime. Before each hook, C sets `self` to the agent's instance.
local runtime = {}

local SOURCE = "=script"
runtime.SOURCE = SOURCE

-- Returns the script's current line in `thread`, which defaults to the running coroutine.
function runtime.line_in(thread)
  thread = thread or coroutine.running()
  for level = 0, 200 do
    local frame = debug.getinfo(thread, level, "Sl")
    if not frame then
      return nil
    elseif frame.source == SOURCE then
      return frame.currentline
    end
  end
end

-- Puts the script's file and line in front of an error, wherever it was raised.
function runtime.locate(problem, thread)
  problem = type(problem) == "string" and problem or "error() was given a " .. type(problem)
  if problem:sub(1, #runtime.path + 1) == runtime.path .. ":" then
    return problem
  end
  local line, rest = problem:match("^script:(%d+): (.*)")
  line = line or runtime.line_in(thread)
  rest = rest or problem:gsub("^%([%w_]+%):%d+: ", "")
  if rest == "not enough memory" then
    rest = "the script was stopped, since it has used up its memory"
  end
  return runtime.path .. (line and ":" .. line or "") .. ": " .. rest
end

function runtime.check(ok, problem, ...)
  if not ok then
    error(problem:format(...), 0)
  end
end

-- Raises an error if `given` has a key that `kinds` lacks, or a value of the wrong type.
function runtime.check_fields(what, given, kinds)
  local sorted_keys = require("tables").sorted_keys
  runtime.check(type(given) == "table", "%s takes a table, not %s", what, type(given))
  for _, key in ipairs(sorted_keys(given)) do
    if not kinds[key] then
      local known = table.concat(sorted_keys(kinds), ", ")
      runtime.check(false, '%s has no "%s"; it has %s', what, key, known)
    end
    local kind = type(given[key])
    runtime.check(kinds[key]:find(kind), '"%s" must be a %s, not a %s', key, kinds[key], kind)
  end
end

return runtime
