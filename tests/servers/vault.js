// vault.proto's game, by protobufjs: node vault.js PORT ws|tcp [FAULT,...]
// Faults: no-spot (a crash) and negative-gift (a logic bug).
const net = require('net');
const path = require('path');
const protobuf = require('protobufjs');
const { WebSocketServer } = require('ws');
const { split, frame } = require('./framing.js');

const [port, transport, faults = ''] = process.argv.slice(2);
const schema = new protobuf.Root().loadSync(path.join(__dirname, 'vault.proto'), { keepCase: true });
const [Request, Reply, Everything] = ['ClientMessage', 'ServerMessage', 'Everything'].map((name) => schema.lookupType(name));
const PRIZES = { 1: 1, 2: 5 };
const players = new Set();
let lastId = 1000;

const hallOf = (me) => [...players].filter((other) => other.hall === me.hall);
const tellHall = (me, message) => hallOf(me).forEach((other) => other.send(message));
const list = (me) => tellHall(me, { players: { players: hallOf(me).map(({ id, name, coins }) => ({ id, name, coins })) } });

const handlers = {
  enter(me, { name, hall }) {
    if (players.has(me) || !name || !hall || name.length > 40) return 'you cannot enter';
    players.add(Object.assign(me, { name, hall, id: `p${++lastId}`, coins: 20 }));
    me.send({ entered: { id: me.id } });
    list(me);
  },
  give(me, { to, coins }) {
    const other = players.has(me) && hallOf(me).find(({ id }) => id === to);
    if (!other || other === me || coins > me.coins || (coins <= 0 && !faults.includes('negative-gift'))) return 'you cannot give that';
    me.coins -= coins;
    other.coins += coins;
    list(me);
  },
  open(me, { key, spot }) {
    if (!players.has(me) || !PRIZES[key] || (!spot && !faults.includes('no-spot'))) return 'you cannot open that';
    me.coins += PRIZES[key];
    tellHall(me, { opened: { by: me.id, spot: { x: spot.x, y: spot.y }, prize: PRIZES[key] } });
  },
  leave(me) {
    if (!players.delete(me)) return 'you are not here';
    me.send({ left: {} });
    list(me);
  },
  echo(me, same) {
    me.send({ echoed: { same, as_json: JSON.stringify(Everything.toObject(same, { longs: String, enums: String, bytes: Array })) } });
  },
};

function seat(socket, write) {
  const me = { send: (message) => write(Reply.encode(Reply.create(message)).finish()) };
  socket.on('error', () => {});
  socket.on('close', () => players.delete(me) && list(me));
  return (bytes) => {
    let request;
    try {
      request = Request.decode(bytes);
    } catch {
      return me.send({ refused: { why: 'that is no message' } });
    }
    const why = request.body ? handlers[request.body](me, request[request.body]) : 'that is an empty message';
    if (why) me.send({ refused: { why } });
  };
}

if (transport === 'ws') {
  new WebSocketServer({ host: '127.0.0.1', port }).on('connection', (socket) => socket.on('message', seat(socket, (bytes) => socket.send(bytes))));
} else {
  const serve = (socket) => socket.on('data', split('u32be', seat(socket, (bytes) => socket.write(frame('u32be', bytes)))));
  net.createServer({ noDelay: true }, serve).listen(port, '127.0.0.1');
}
