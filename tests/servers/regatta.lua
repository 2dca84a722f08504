-- Plays regatta.js, with one choice for each parameter.
game { group_size = 8, resumes = true, expected_errors = { "refused" }, expected_closes = { 4000 } }

function login()
  send { type = "hello", token = agent.resuming and state.token or nil }
  local hello = expect("hello")
  state.token = hello.token
  set_player_id(hello.id)
  if not agent.resuming then
    send { type = "join", room = "harbour-" .. group.id }
  end
  expect("welcome")
end

function on.crew(m)
  enter_room("harbour-" .. group.id, pluck(m, "crew.*.id"))
end

function on.left()
  leave_room()
end

function on.error(m)
  error_reply("refused", m.reason)
end

local PARAMS = {
  bet = { stake = { 5 } },
  paint = { buoy = { 1 }, color = { "crimson" } },
  flare = { buoy = { 1 }, color = { "crimson" } },
  load = { hold = { 0 }, item = { "rope" } },
  unload = { hold = { 0 } },
  vote = { word = { "starboard" } },
  steer = { x = { 9 } },
  wear = { hat = { "tricorn" } },
  bid = { lot = { 7 } },
}

for name in ([[bet paint flare load unload vote play steer wear pause start launch sell bid watch sail new_sail
  add_bot row leave]]):gmatch("%S+") do
  action(name, {
    params = PARAMS[name],
    run = function(p)
      p.type, p.id = name, agent.player_id
      send(p)
    end,
  })
end

action("abstain", function() send { type = "vote", word = "neither" } end)
