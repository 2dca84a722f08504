-- Plays bazaar.js, with actions whose names and parameters the tests can rely on.
game { group_size = 6, resumes = true, reconnect_window = 0.3, expected_errors = { "refused" } }

function login()
  send { type = "hello", name = agent.name, token = agent.resuming and state.token or nil }
  expect("welcome")
  if agent.resuming and state.code then
    return
  elseif group.is_host then
    send { type = "create" }
    share("code", expect("room").code)
  else
    send { type = "join", code = shared("code") }
    expect("room")
  end
end

function on.welcome(m)
  state.code = m.token == state.token and state.code or nil
  state.token = m.token
  set_player_id(m.id)
end

function on.room(m)
  state.code = m.code
  enter_room(m.code, pluck(m, "players.*.id"))
end

function on.roster(m)
  if state.code then
    state.players = pluck(m, "players.*.id")
    set_players(state.players)
  end
end

function on.pinned(m)
  state.slots = { m.slot }
end

function on.taken()
  state.slots = {}
end

function on.left()
  state.code = nil
  leave_room()
end

function on.error(m)
  error_reply("refused", m.reason)
end

local function plain(name, params)
  action(name, {
    params = params,
    run = function(p)
      p.type = name
      send(p)
    end,
  })
end

local texts = { "good day", "fine silk", "fresh figs" }
plain("give", { to = function() return state.players or {} end, amount = range(1, 5) })
plain("pin", { slot = range(1, 3), text = texts })
plain("emote", { face = range(1, 9) })
plain("shout", { text = texts })
plain("take", { slot = function() return state.slots or {} end })
plain("browse")
plain("claim")
plain("show")
plain("pass")
plain("leave")
action("say", {
  params = { text = texts },
  run = function(p) send { type = "say", from = agent.player_id, text = p.text } end,
})
