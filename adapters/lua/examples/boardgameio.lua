-- boardgame.io: a duel. Seats are taken through the lobby's HTTP API, and played over Socket.IO.
local name = option("game", "duel", "The game's name on the server")
game { codec = "socketio", namespace = "/" .. name, group_size = 2, resumes = true }

local function take_state(match_id, new)
  if match_id ~= state.match_id then return end
  state.G, state.ctx, state.version = new.G, new.ctx, new._stateID
  if new.ctx.gameover then new_match(1) end
end

function login()
  if not agent.resuming then
    local lobby = "/games/" .. name
    if group.is_host then share("match", http.post(lobby .. "/create", { numPlayers = group.size }).matchID) end
    state.match_id, state.seat = shared("match"), tostring(group.index - 1)
    local seat = { playerName = agent.name, playerID = state.seat }
    state.key = http.post(lobby .. "/" .. state.match_id .. "/join", seat).playerCredentials
    secret(state.key)
  end
  set_player_id(state.match_id .. "/" .. state.seat)
  send("sync", state.match_id, state.seat, state.key, group.size)
  local match_id, sync = expect("sync")
  take_state(match_id, sync.state)
end

on.update = take_state

-- This game has no hidden state, so both players should hold the same state at the same version.
function facts.shared() return { name = state.match_id, version = state.version, value = state.G } end

-- This message gives a seat as a number; other messages give it as text.
function on.matchData(match_id, seats)
  if match_id ~= state.match_id then return end -- under chaos, the server repeats a spoiled id
  local present = {}
  for _, seat in ipairs(seats) do
    if seat.isConnected then table.insert(present, match_id .. "/" .. seat.id) end
  end
  enter_room(match_id, present)
end

local function my_turn() return state.ctx.currentPlayer == state.seat and not state.ctx.gameover end

local function play(kind, move, args)
  local payload = { type = move, args = array(args), playerID = state.seat, credentials = state.key }
  send("update", { type = kind, payload = payload }, state.version, state.match_id, state.seat)
end

action("strike", { when = my_turn, weight = 4, params = { force = range(1, 3) },
  run = function(p) play("MAKE_MOVE", "strike", { p.force }) end })
action("end_turn", { when = my_turn, run = function() play("GAME_EVENT", "endTurn", {}) end })
action("keep_turn", { when = my_turn,
  run = function() play("GAME_EVENT", "setActivePlayers", { { currentPlayer = null } }) end })

invariant("hp_negative", "HP is negative", function()
  for seat, hp in pairs(state.G.hp) do
    if hp ~= null and hp < 0 then return "Seat " .. seat .. " has " .. hp .. " HP" end
  end
end)
-- JSON has no NaN, so one arrives as null.
invariant("hp_not_a_number", "HP is not a number", function()
  for seat, hp in pairs(state.G.hp) do
    if hp == null then return "Seat " .. seat .. " has no HP at all" end
  end
end)
