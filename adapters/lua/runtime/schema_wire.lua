-- Colyseus's plain values: MessagePack's prefixes, but little-endian. Each reader takes the bytes
-- and a position, and returns the value and the next position.
local wire = {}

local unpack = string.unpack

local FORMATS = {
  int8 = "<i1", uint8 = "<I1", int16 = "<i2", uint16 = "<I2", int32 = "<i4", uint32 = "<I4",
  int64 = "<i8", bigint64 = "<i8", float32 = "<f", float64 = "<d",
}
for name, format in pairs(FORMATS) do
  wire[name] = function(data, at)
    return unpack(format, data, at)
  end
end

function wire.uint64(data, at)
  local bits, after = unpack("<i8", data, at)
  return host.as_unsigned(bits), after
end
wire.biguint64 = wire.uint64

function wire.boolean(data, at)
  return unpack("B", data, at) > 0, at + 1
end

local NUMBERS = {
  [0xca] = wire.float32, [0xcb] = wire.float64,
  [0xcc] = wire.uint8, [0xcd] = wire.uint16, [0xce] = wire.uint32, [0xcf] = wire.uint64,
  [0xd0] = wire.int8, [0xd1] = wire.int16, [0xd2] = wire.int32, [0xd3] = wire.int64,
}

function wire.number(data, at)
  local prefix = unpack("B", data, at)
  if prefix < 0x80 or prefix >= 0xe0 then
    return prefix < 0x80 and prefix or prefix - 0x100, at + 1
  end
  local number, after = assert(NUMBERS[prefix], "a number was expected")(data, at + 1)
  return math.type(number) == "float" and math.tointeger(number) or number, after
end

local LONG_STRINGS = { [0xd9] = "<s1", [0xda] = "<s2", [0xdb] = "<s4" }

function wire.string(data, at)
  local prefix = unpack("B", data, at)
  if prefix & 0xe0 == 0xa0 then
    return unpack("c" .. (prefix & 0x1f), data, at + 1)
  end
  return unpack(assert(LONG_STRINGS[prefix], "a string was expected"), data, at + 1)
end

return wire
