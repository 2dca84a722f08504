-- Colyseus's schema state (@colyseus/schema 3 to 5), kept as plain tables that patches change.
--
-- Each object or collection has a node: {id, shape, data, holders}. `data` is what scripts see, and
-- `holders` counts the places that hold it. A shape is {read} for a plain value, {fields} for an
-- object, and {kind, item} for a collection.
local tables = require("tables")
local wire = require("schema_wire")

local schema = {}
local Decoder = {}
Decoder.__index = Decoder

local SWITCH, TYPE_ID = 0xff, 0xd5
local ADD, DELETE = 0x80, 0x40
local CLEAR, REVERSE, DELETE_BY_ID, DELETE_AND_MOVE, ADD_BY_ID = 10, 15, 33, 96, 129
local MOST_ENTRIES, MOST_OUT_OF_VIEW = 200000, 256
local GONE = false -- marks a deleted item until its array is compacted

local function new_node(self, id, shape)
  local is_list = shape.kind and shape.kind ~= "map"
  local node = { id = id, shape = shape, data = is_list and tables.array() or {}, holders = 0 }
  node.slots = shape.kind and {} or nil
  node.keys = shape.kind == "map" and {} or nil
  self.nodes[id], self.node_of[node.data] = node, node
  self.unheld[node] = true
  self.count = self.count + 1
  assert(self.count <= MOST_ENTRIES, "the state is larger than the limit")
  return node
end

local function hold(self, value, change)
  local node = self.node_of[value]
  if node then
    node.holders = node.holders + change
    self.unheld[node] = true
  end
end

local function put(self, container, key, value)
  hold(self, container[key], -1)
  hold(self, value, 1)
  container[key] = value
end

local function read_value(self, shape, operation, data, at)
  if shape.read then
    return shape.read(data, at)
  end
  local id
  id, at = wire.number(data, at)
  if shape.fields and operation & ADD ~= 0 and data:byte(at) == TYPE_ID then
    local type_id
    type_id, at = wire.number(data, at + 1)
    shape = assert(self.types[type_id], "an unknown type")
  end
  return (self.nodes[id] or new_node(self, id, shape)).data, at
end

local function change_field(self, node, data, at)
  local byte, value = data:byte(at), nil
  local field = assert(node.shape.fields[(byte & 0x3f) + 1], "an unknown field")
  at = at + 1
  if byte & 0xc0 ~= DELETE then
    value, at = read_value(self, field.shape, byte, data, at)
  end
  put(self, node.data, field.name, value)
  return at
end

-- A map keeps its entries in `data`, by key. A set keeps them in `slots`, by index.
local function change_entry(self, node, data, at)
  local operation, entries = data:byte(at), node.keys and node.data or node.slots
  if operation == CLEAR then
    for key in pairs(entries) do
      put(self, entries, key, nil)
    end
    node.keys = node.keys and {}
    return at + 1
  end
  local index, value
  index, at = wire.number(data, at + 1)
  assert(math.type(index) == "integer", "an index is not whole")
  if node.keys and operation & ADD ~= 0 then
    node.keys[index], at = wire.string(data, at)
  end
  if operation ~= DELETE then
    value, at = read_value(self, node.shape.item, operation, data, at)
  end
  local key = not node.keys and index or node.keys[index]
  if key then
    put(self, entries, key, value)
  end
  if node.keys and operation == DELETE then
    node.keys[index] = nil
  end
  return at
end

-- While an array changes, `slots` holds its items, each in a box so that false can be one.
local function set_item(self, items, index, value)
  assert(math.type(index) == "integer" and index >= 1 and index <= MOST_ENTRIES, "an index is out of range")
  for gap = #items + 1, index do
    items[gap] = GONE
  end
  hold(self, items[index] and items[index][1], -1)
  hold(self, value, 1)
  items[index] = value ~= nil and { value }
end

local function position_of(self, items, id)
  for index, box in ipairs(self.nodes[id] and items or {}) do
    if box and box[1] == self.nodes[id].data then
      return index
    end
  end
end

-- Before version 5, an item may return to a StateView with only some of its fields, so recent ones are kept.
local function keep_out_of_view(self, item)
  self.last_out = self.last_out % MOST_OUT_OF_VIEW + 1
  put(self, self.out_of_view, self.last_out, item)
end

local function change_item(self, node, data, at)
  local operation, items = data:byte(at), node.slots
  if operation == CLEAR or operation == REVERSE then
    node.slots = {}
    for index = #items, 1, -1 do
      if operation == CLEAR then
        set_item(self, items, index, nil)
      else
        table.insert(node.slots, items[index])
      end
    end
    return at + 1
  end
  local number, value
  number, at = wire.number(data, at + 1)
  local by_id = operation == DELETE_BY_ID or operation == ADD_BY_ID
  local index = not by_id and number + 1 or position_of(self, items, number) or #items + 1
  if operation ~= DELETE and operation ~= DELETE_BY_ID then
    value, at = read_value(self, node.shape.item, operation, data, at)
  elseif by_id and items[index] and not self.is_version_5 then
    keep_out_of_view(self, items[index][1])
  end
  local is_there = items[index] and items[index][1] == value
  if operation == ADD and (index == 1 or self.is_version_5) and items[index] and not is_there then
    table.insert(items, index, GONE)
  elseif operation == DELETE_AND_MOVE and items[index] and not is_there then
    set_item(self, items, index, nil)
    table.remove(items, index)
  end
  set_item(self, items, index, value)
  return at
end

local function compact(node)
  local kind, data, count = node.shape.kind, node.data, 0
  if not kind or kind == "map" then
    return
  end
  local slots = node.slots
  node.slots = kind == "array" and {} or slots
  for _, slot in (kind == "array" and ipairs or tables.pairs)(slots) do
    if kind ~= "array" then
      count = count + 1
      data[count] = slot
    elseif slot then
      count = count + 1
      data[count], node.slots[count] = slot[1], slot
    end
  end
  for index = #data, count + 1, -1 do
    data[index] = nil
  end
end

local function forget_unheld(self)
  while next(self.unheld) do
    local batch = self.unheld
    self.unheld = {}
    for node in pairs(batch) do
      if node.holders <= 0 and self.nodes[node.id] == node then
        self.nodes[node.id], self.node_of[node.data], self.count = nil, nil, self.count - 1
        for _, child in pairs(node.data) do
          hold(self, child, -1)
        end
      end
    end
  end
end

-- Skips changes to objects that this client cannot see, which the server may still send.
local function next_known_node(self, data, at)
  while at <= #data do
    if data:byte(at) == SWITCH then
      local ok, id, after = pcall(wire.number, data, at + 1)
      if ok and self.nodes[id] then
        return self.nodes[id], after
      end
    end
    at = at + 1
  end
  return self.nodes[0], at
end

function Decoder:apply(data, at)
  local node = self.nodes[0]
  while at <= #data do
    if data:byte(at) == SWITCH then
      compact(node)
      node, at = next_known_node(self, data, at)
    else
      local kind = node.shape.kind
      at = (not kind and change_field or kind == "array" and change_item or change_entry)(self, node, data, at)
    end
  end
  compact(node)
  forget_unheld(self)
end

local function new_decoder(root, types)
  local self = setmetatable({ types = types, nodes = {}, node_of = {}, unheld = {}, count = 0 }, Decoder)
  self.out_of_view, self.last_out = {}, 0
  self.state = new_node(self, 0, root).data
  self.nodes[0].holders = math.huge
  return self
end

local function plain(name)
  local is_type = type(name) == "string" and not name:find("_")
  return { read = assert(is_type and wire[name], "an unknown type of field") }
end

local function object_of(...)
  local fields, list = {}, { ... }
  for i = 1, #list, 2 do
    table.insert(fields, { name = list[i], shape = list[i + 1] })
  end
  return { fields = fields }
end

local TEXT, NUMBER = plain("string"), plain("number")
local BYTE, DOUBLE = plain("uint8"), plain("float64")
local SCALE = object_of("min", DOUBLE, "max", DOUBLE, "bits", BYTE, "wraps", BYTE)
local FIELD = object_of("name", TEXT, "type", TEXT, "refers_to", NUMBER, "item", TEXT, "scale", SCALE)
local TYPE = object_of("id", NUMBER, "extends", NUMBER, "fields", { kind = "array", item = FIELD })
local DESCRIPTION = object_of("types", { kind = "array", item = TYPE }, "root", NUMBER)

-- A quantized number is sent as a whole number of steps from its least value.
local function quantized(scale)
  local read_steps, span = plain("uint" .. scale.bits).read, scale.max - scale.min
  local steps = (1 << scale.bits) - (scale.wraps == 1 and 0 or scale.min == -scale.max and 2 or 1)
  return { read = function(data, at)
    local count, after = read_steps(data, at)
    return scale.min + count / steps * span, after
  end }
end

local function shape_of(field, types)
  if field.scale then
    return quantized(field.scale)
  elseif not field.refers_to then
    return plain(field.type)
  end
  local kind, item = field.type:match("^([^:]*):?(.*)")
  item = types[field.refers_to] or plain(field.item or item)
  return kind == "ref" and item or { kind = kind, item = item }
end

-- Returns a decoder for a room's types. The room describes them, in the same encoding, when a client joins.
-- From version 5 on, the description's length comes first. Returns nil if there is no description.
function schema.new(data, at)
  local reader, types = new_decoder(DESCRIPTION, {}), {}
  local first = data:byte(at) or 0
  local is_counted = at <= #data and (first < ADD or first >= 0xcc and first <= 0xce)
  if is_counted then
    local size
    size, at = wire.number(data, at)
    data = data:sub(1, at + size - 1)
  end
  if at > #data then
    return nil
  end
  reader:apply(data, at)
  for _, described in ipairs(reader.state.types) do
    types[described.id] = { fields = {} }
  end
  for _, described in ipairs(reader.state.types) do
    local inherited, fields = types[described.extends], types[described.id].fields
    for index, field in ipairs(inherited and inherited.fields or {}) do
      fields[index] = field
    end
    for _, field in ipairs(described.fields or {}) do
      table.insert(fields, { name = assert(field.name, "a field has no name"), shape = shape_of(field, types) })
    end
  end
  local decoder = new_decoder(assert(types[reader.state.root or 0], "there is no root type"), types)
  decoder.is_version_5 = is_counted
  return decoder
end

return schema
