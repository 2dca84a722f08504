-- Plain JSON: a part of Tipo, the demo game. Start build/tipo-server to play it.
game { expected_errors = { "RateLimited", "NotInBattle", "AlreadyInBattle", "RoomNotFound" } }

function login()
  send { type = "Connect", name = agent.name }
  local me = expect("ConnectAccepted")
  secret(me.token)
  set_player_id(me.player_id)
  state.team = me.team
  expect("RoomState")
end

function on.ConnectRejected(m) rejected(m.reason) end
function on.Error(m) error_reply(m.code, m.message) end
function on.PlayerJoined(m) add_player(m.player_id) end
function on.PlayerLeft(m) remove_player(m.player_id) end
function on.TeamUpdate(m) state.team = m.team end
function on.BattleStarted() state.in_battle = true end
function on.BattleEnded() state.in_battle = false end
function on.RoomState(m)
  state.exits, facts.capacity = m.exits, m.capacity
  enter_room(m.station .. ":" .. m.room, m.players)
end

function ping(id) send { type = "Ping", timestamp = id } end
function on.Pong(m) pong(m.timestamp) end

local function exploring() return not state.in_battle end

action("move", { when = exploring, weight = 60, params = { direction = { "north", "south", "east", "west" } },
  run = function(p) send { type = "Move", direction = p.direction } end })
action("change_room", { when = exploring, params = { room = function() return state.exits end },
  run = function(p) send { type = "ChangeRoom", room = p.room } end })
action("start_battle", { when = exploring, weight = 3, reply = "BattleStarted",
  run = function() send { type = "StartBattle" } end })
action("attack", { when = function() return state.in_battle end, params = { move = range(0, 3) },
  run = function(p) send { type = "BattleAction", action = "attack", move_index = p.move } end })

invariant("hp_negative", "HP is negative", function()
  for _, creature in ipairs(state.team) do
    if creature.hp < 0 then return creature.id .. " has " .. creature.hp .. " HP", creature end
  end
end)
