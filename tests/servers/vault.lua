game { codec = "protobuf", proto = "vault.proto", sends = "ClientMessage", receives = "ServerMessage",
  expected_errors = { "refused" } }

function login()
  send("enter", { name = agent.name, hall = "hall " .. group.id // 3 })
  set_player_id(expect("entered").id)
end

function on.players(m)
  state.ids = pluck(m, "players.*.id")
  enter_room(group.id // 3, state.ids)
end

function on.refused(m)
  error_reply("refused", m.why)
end

action("give", {
  params = { to = function() return state.ids end, coins = range(1, 3) },
  run = function(p) send("give", p) end,
})

action("open", {
  params = { key = { "IRON", "GOLD" }, x = range(-3, 3) },
  run = function(p) send("open", { key = p.key, spot = { x = p.x, y = 1 } }) end,
})
