// The wire styles of relay.js. Each turns a type and its fields into a frame, and a frame back.
const keyed = (key) => ({
  encode: (type, fields) => JSON.stringify({ v: 1, ...fields, [key]: type }),
  decode(frame) {
    const { [key]: type, ...fields } = JSON.parse(frame);
    return [type, fields];
  },
});

const nested = {
  encode: (op, body) => JSON.stringify({ head: { op }, body }),
  decode(frame) {
    const { head, body } = JSON.parse(frame);
    return [head.op, body];
  },
};

// A line is the type and then the values, in the order of their names here.
const NAMES = {
  hello: ['name'], enter: ['code'], pass: ['to'], run: ['pace'], back: ['key'], hi: ['you', 'key'],
  team: ['code', 'runners', 'holder'], came: ['runner'], went: ['runner'], passed: ['holder'], ran: ['runner', 'pace'], nope: ['why'],
};
const split = (separator) => ({
  encode: (type, fields) => [type, ...(NAMES[type] ?? []).map((name) => String(fields[name]))].join(separator),
  decode(frame) {
    const [type, ...values] = String(frame).split(separator);
    return [type, Object.fromEntries(values.map((value, at) => [NAMES[type]?.[at], value]))];
  },
});

const both = (style) => ({ up: style, down: style });
module.exports = {
  messageType: both(keyed('messageType')),
  _t: both(keyed('_t')),
  k: both(keyed('k')),
  a: both(keyed('a')),
  'head.op': both(nested),
  'cmd-evt': { up: keyed('cmd'), down: keyed('evt') },
  bars: both(split('|')),
  semicolons: both(split(';')),
};
