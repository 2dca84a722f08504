-- HTTP calls that read top to bottom.
local refusals = require("refusals")
local runtime = require("runtime")
local tables = require("tables")
local tasks = require("tasks")
local tracking = require("tracking")

local http = {}

local OPTIONS = {
  allow = "table", form = "boolean", multipart = "boolean", headers = "table", query = "table", read = "table",
  name = "string", follow = "boolean",
}
local LONGEST_URL, LONGEST_HEADERS, LONGEST_SUBPROTOCOLS = 2000, 16000, 1000
local BOUNDARY = "swarmtest-7MA4YWxkTrZu0gW"

function http.escape(value)
  return (tostring(value):gsub("[^%w%-._~]", function(byte)
    return ("%%%02X"):format(byte:byte())
  end))
end

local function form_of(fields)
  local parts = {}
  for name, value in tables.pairs(fields) do
    parts[#parts + 1] = http.escape(name) .. "=" .. http.escape(value)
  end
  return table.concat(parts, "&")
end

local function multipart_of(fields)
  local body = ""
  for name, value in tables.pairs(fields) do
    body = body .. ('--%s\r\nContent-Disposition: form-data; name="%s"\r\n\r\n'):format(BOUNDARY,
      tostring(name):gsub('["\r\n]', http.escape)) .. tostring(value) .. "\r\n"
  end
  return body .. "--" .. BOUNDARY .. "--\r\n"
end

local SECRET_WORDS = { "token", "secret", "password", "authorization", "api[_-]?key", "jwt" }
local SHORTEST_SECRET = 8

-- A server may repeat what a request gives it, with or without a scheme such as "Bearer".
local function hide_if_secret(name, value)
  value = tostring(value):gsub("^%a+ ", "")
  for _, word in ipairs(#value >= SHORTEST_SECRET and SECRET_WORDS or {}) do
    if tostring(name):lower():find(word) then
      return host.secret(value)
    end
  end
end

function http.with_query(url, fields)
  for name, value in url:gmatch("[?&]([^=&]+)=([^&#]*)") do
    hide_if_secret(name, value)
  end
  for name, value in tables.pairs(fields or {}) do
    hide_if_secret(name, value)
  end
  local query = form_of(fields or {})
  return query == "" and url or url .. (url:find("?", 1, true) and "&" or "?") .. query
end

function http.packed_headers(headers)
  local list = ""
  for name, value in tables.pairs(headers or {}) do
    hide_if_secret(name, value)
    list = list .. name .. ": " .. tostring(value):gsub("\0", "") .. "\0"
  end
  return list ~= "" and list or nil
end

-- A value from the server may not fit in a request, and the host would blame the script for that.
function http.check_fits(self, url, headers, subprotocols)
  local text = (headers or ""):gsub("\0", "") .. (subprotocols or "")
  if self.refusals and (#(url or "") > LONGEST_URL or #text > LONGEST_HEADERS or text:find("%c")
    or #(subprotocols or "") > LONGEST_SUBPROTOCOLS) then
    tasks.fail(self, "values that are short and plain enough for a URL and its headers")
  end
end

local function is_allowed(status, allowed)
  for _, code in ipairs(allowed or {}) do
    if code == status then
      return true
    end
  end
  return status < 400
end

-- The server's refusal ends the task: as a refused login, or else as an error reply.
function http.refused(self, code, text)
  if self.refusals and not code:find("^http_5") then
    refusals.note_answer(self, false, code)
    tasks.fail(self, "a call to succeed, and " .. text)
  elseif self.login_thread then
    host.rejected(text)
  else
    host.error_reply(code, text)
  end
  tasks.stop()
end

function http.call(self, method, url, body, options)
  options = options or {}
  runtime.check(type(url) == "string", "an HTTP call needs a URL, not %s", type(url))
  runtime.check_fields("an HTTP call", options, OPTIONS)
  local headers = http.packed_headers(options.headers)
  if options.form then
    body = form_of(body)
    headers = (headers or "") .. "Content-Type: application/x-www-form-urlencoded\0"
  elseif options.multipart then
    body = multipart_of(body)
    headers = (headers or "") .. "Content-Type: multipart/form-data; boundary=" .. BOUNDARY .. "\0"
  elseif type(body) == "table" then
    body = host.to_json(body)
  end
  local id, call = tasks.new_id(self), method .. " " .. url:match("^[^?]*")
  url = http.with_query(url, options.query)
  http.check_fits(self, url, headers)
  host.http(id, method, url, headers, body, options.follow)
  local response = tasks.wait(self, { what = "the answer to " .. call, call = id })
  if response.status == 0 then
    tasks.stop()
  elseif not is_allowed(response.status, options.allow) then
    local text = ("%s got HTTP %d: %s"):format(call, response.status, response.text:sub(1, 200))
    http.refused(self, "http_" .. response.status, text)
  end
  local result = response.json == nil and response.text or response.json
  refusals.note_answer(self, true, call)
  if self.tracked and options.name then
    tracking.received(self, options.name, result)
  end
  return result, response
end

http.for_scripts = { escape = http.escape }

for _, name in ipairs({ "post", "put", "patch" }) do
  http.for_scripts[name] = function(url, body, options)
    return http.call(runtime.self, name:upper(), url, body, options)
  end
end

for _, name in ipairs({ "get", "delete" }) do
  http.for_scripts[name] = function(url, options)
    return http.call(runtime.self, name:upper(), url, nil, options)
  end
end

return http
