-- An adapter teaches swarmtest your game. Change these messages into yours.
-- "swarmtest run --trace" shows what one agent sends, gets and believes.
game {
  codec = "json", -- or "fields", "msgpack", "socketio", "colyseus"
  type = "type", -- the field that says what kind of message it is
  expected_errors = { "too_fast" }, -- any other error is a finding
}

-- Each agent runs this from top to bottom, and then plays.
function login()
  send { type = "join", name = agent.name }
  local welcome = expect("welcome")
  set_player_id(welcome.id)
  enter_room(welcome.room, welcome.players)
end

-- Who is where. With this, swarmtest finds players who cannot see each other.
function on.joined(m) add_player(m.id) end
function on.left(m) remove_player(m.id) end

function on.error(m) error_reply(m.code, m.message) end
function on.hurt(m) state.hp = m.hp end

-- Agents pick among the actions, and among each parameter's values.
action("move", {
  params = { direction = { "north", "south", "east", "west" } },
  run = function(p) send { type = "move", direction = p.direction } end,
})

-- What must never be so.
invariant("hp_negative", "HP is negative", function()
  if state.hp and state.hp < 0 then return "HP is " .. state.hp end
end)
