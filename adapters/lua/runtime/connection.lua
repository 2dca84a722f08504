-- Opening the connection, for every codec.
local http = require("http")
local runtime = require("runtime")
local tasks = require("tasks")
local tracking = require("tracking")

local connection = {}

-- The keys that connect() accepts. game() accepts them too, as defaults.
connection.SETTINGS = {
  url = "string", query = "table", headers = "table", subprotocols = "string",
  namespace = "string", auth = "table",
  room = "string", method = "string", options = "table",
}

function connection.run_path()
  return (select(5, host.whereabouts()))
end

function connection.open(self, url, settings)
  url = url or settings.url
  if url or settings.query then
    url = http.with_query(url or connection.run_path(), settings.query)
  end
  local headers = http.packed_headers(settings.headers)
  http.check_fits(self, url, headers, settings.subprotocols)
  host.connect(url, headers, settings.subprotocols)
  tasks.wait(self, { what = "the connection to open", event = "open" })
end

function connection.establish(self, settings)
  runtime.check(not self.connected, "connect() comes once, in login(), before any send() or expect()")
  runtime.check(tasks.in_login(self), "nothing can be sent or expected before login() has connected")
  runtime.check_fields("connect()", settings, connection.SETTINGS)
  self.connected = true
  local merged = setmetatable({}, { __index = function(_, key)
    return settings[key] or self.game[key]
  end })
  if self.session.connect then
    self.session.connect(self, merged)
  else
    connection.open(self, nil, merged)
  end
  if self.tracked then
    tracking.received(self, "connect", self.globals.agent)
  end
end

-- Connects if the login has not yet, and returns the agent.
function connection.require()
  local self = runtime.self
  if not self.connected then
    runtime.check(host.is_running(), "this can be done only inside a function, once the run has begun")
    connection.establish(self, {})
  end
  return self
end

return connection
