-- Compiles the script once. Each agent then runs it with its own globals and locals.
local runtime = require("runtime")
local sandbox = require("sandbox")

return function(path, text, is_detector)
  runtime.path, runtime.text = path, text
  local chunk, problem = load((text:gsub("^#![^\n]*", "")), runtime.SOURCE, "t")
  if not chunk then
    error(runtime.locate(problem), 0)
  end
  local kind = require(is_detector and "detector" or "adapter")
  for name, value in pairs(kind.globals) do
    sandbox[name] = value
  end
  local inherits = { __index = sandbox }

  function kind.hooks.instantiate()
    local self = runtime.self
    local globals = setmetatable({}, inherits)
    self.globals = globals
    self.options = not host.is_running() and {} or nil
    kind.prepare(self)
    debug.upvaluejoin(chunk, 1, function()
      return globals
    end, 1)
    chunk()
  end

  return runtime, kind.hooks
end
