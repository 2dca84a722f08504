std = "lua54"
max_line_length = 120
exclude_files = { "**/node_modules" }

files["adapters/lua/runtime"] = { globals = { "host" } }

-- docs/lua.md lists what scripts are given, and the hooks that they define.
local script = { globals = {} }
for name in ([[
  action after agent analysis array ask add_player binary checked connect credentials enter_room
  error_reply every expect expect_close game game_state group heartbeat http invariant json keys
  malformed new_match not_checked now null on option pluck pong quit range reconnect rejected
  remove_player report rule secret send send_frame set_player_id set_players share shared signal
  sleep state view wait_until facts sequence sequence_start leave_room
  base64 chosen_by_group compare_players entered_room join_parts keep_as known message_number open_or_join
  other_players random_id refusals send_request send_step track unique_to_agent unique_to_group
  leave login on_action on_close on_message on_received on_state on_tick ping
]]):gmatch("%S+") do
  table.insert(script.globals, name)
end
files["adapters/lua/examples"] = script
files["host/cmd/init"] = script
files["tests"] = script
