-- Converts frames to packets and back, through the game's codec plugin.
local packets = {
  MESSAGE = 0, ANSWER = 1, TEXT = 2, OPEN = 3, JOIN = 4, ERROR = 5, LEAVE = 6, PING = 7, PONG = 8, STATE = 9,
}

local UNFINISHED, MALFORMED = 10, 11

-- The codec's settings, as a packed list.
function packets.settings(game)
  local given = { ending = game.ending, separator = game.separator, version = game.version, mixed = game.mixed or nil }
  given.sends, given.receives = game.sends, game.receives
  given.batch = game.batch == true and "" or game.batch or nil
  local list = ""
  for _, source in ipairs({ given, game.settings or {} }) do
    for name, value in pairs(source) do
      list = ("%s%s=%s\0"):format(list, name, value)
    end
  end
  return list
end

-- Calls take(self, kind, value, data, id, channel, type) for each packet of the frame, until it returns true.
function packets.decode(self, take, on_malformed)
  local held = self.held_frames
  local packet = host.decode(self.codec_settings, held)
  self.held_frames = nil
  while packet do
    local kind, value, data, id, channel, name
    packet, kind, value, data, id, channel, name = host.packet(packet)
    if kind == UNFINISHED then
      self.held_frames = held or {}
      table.insert(self.held_frames, (host.frame()))
    elseif kind == MALFORMED then
      return (on_malformed or host.malformed)(data)
    else
      self.held_frames = (kind == packets.PING or kind == packets.PONG) and held or nil
      if take(self, kind, value, data, id, channel, name) then
        return
      end
    end
  end
end

-- The script's own send() raises the codec's refusal, so that the error names the script's line.
function packets.send(self, heartbeat, kind, value, data, id, channel)
  self.unsendable = host.encode(self.codec_settings, heartbeat, kind, value, data, id, channel)
end

return packets
