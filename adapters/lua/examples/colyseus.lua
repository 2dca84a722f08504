-- Colyseus, 0.16 or 0.17: an arena. Matchmaking and the room's state come with the codec.
game { codec = "colyseus", room = option("room", "arena", "The room's name on the server"), reconnect_window = 1 }
facts.capacity = 5

-- Called after the first state and each patch. `room` is also at state.room.
function on_state(room)
  enter_room(agent.room_id, keys(room.fighters))
end

function on.over() new_match() end

local function rivals()
  local alive = {}
  for id, fighter in pairs(state.room.fighters) do
    if fighter.hp > 0 and id ~= agent.player_id then table.insert(alive, id) end
  end
  return alive
end

action("move", { weight = 5, params = { x = range(0, 99), y = range(0, 99) },
  run = function(p) send("move", p) end })
action("attack", { params = { target = rivals },
  run = function(p) send("attack", p) end })

invariant("hp_negative", "HP is negative", function()
  for id, fighter in pairs(state.room.fighters) do
    if fighter.hp < 0 then return id .. " has " .. fighter.hp .. " HP", fighter end
  end
end)
