-- PokerTH 1.1, which speaks Protobuf over TCP:
--   swarmtest run --game pokerth.lua --url tcp://localhost:7234 --framing u32be --agents 6
-- Set ServerBruteForceProtection to 0 in the server's config.xml, or it lets one agent in each second.
game {
  help = "Texas hold'em on pokerth-server",
  codec = "protobuf", proto = "pokerth.proto", sends = "Envelope", receives = "Envelope",
  group_size = 3, expected_errors = { "move_rejected" },
}

local WITHOUT_ACCOUNT = 2

local function request(name, body)
  send(name, body, { kind = name .. "_kind" })
end

local function open_table()
  request("create", { rules = {
    name = ("table %d-%d"):format(group.id, math.random(1e6)), kind = 1, seats = group.size,
    raise_by = 1, raise_every_hands = 8, last_raise = 1,
    speed = 11, seconds_between_hands = 5, seconds_to_act = 10, small_blind = 10, money = 3000,
  } })
  share("table", expect("joined").table)
  wait_until(function() return state.seated == group.size end)
  request("start", { table = state.table, kind = 0, with_bots = false })
end

function login()
  local version = expect("announcement").version
  local name = ("bot%d_%d"):format(agent.id, math.random(999))
  request("init", { version = version, build = 0, login = WITHOUT_ACCOUNT, name = name })
  set_player_id(expect("welcome").player)
  if group.is_host then
    open_table()
  else
    request("join", { table = shared("table") })
    expect("joined")
  end
end

function on.error(m)
  rejected("error " .. m.reason)
end

function on.join_failure(m)
  rejected("the table refused us, with reason " .. m.reason)
end

function on.joined(m)
  state.table, state.seated, state.hands = m.table, 1, 0
  enter_room(m.table, {})
end

function on.player_joined(m)
  state.seated = state.seated + 1
  add_player(m.player)
end

function on.player_left(m)
  state.seated = state.seated - 1
  remove_player(m.player)
end

function on.start(m)
  request("ready", { table = m.table })
end

function on.hand(m)
  state.hands, state.cards = state.hands + 1, { m.cards.first, m.cards.second }
end

function on.turn(m)
  state.round, state.my_turn = m.round, m.player == agent.player_id
end

-- The turn stays with a player whose move was not allowed, such as a check after a bet.
function on.rejection(m)
  state.my_turn = true
  error_reply("move_rejected", m.reason)
end

function on.game_over()
  new_match(1)
end

action("act", {
  when = function() return state.my_turn end,
  params = { move = { "check", "call", "call", "fold" } },
  run = function(p)
    state.my_turn = false
    request("act", { table = state.table, hand = state.hands, round = state.round, move = p.move, amount = 0 })
  end,
})

invariant("same_card_twice", "A hand holds one card twice", function()
  if state.cards and state.cards[1] == state.cards[2] then
    return "both cards are number " .. state.cards[1]
  end
end)
