// A chat on each major version of Socket.IO: node versions.js PORT 2|3|4 [play]
// With "play", two people chat at PORT with the official client, which begins by polling.
// With $POLLING_ONLY, the server offers no WebSocket.
const [port, version, role] = process.argv.slice(2);
const transports = process.env.POLLING_ONLY ? ['polling'] : ['polling', 'websocket'];
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));

function serve() {
  const server = require('http').createServer();
  const io = require(`socket.io${version === '4' ? '' : version}`)(server, { pingInterval: 300, pingTimeout: 1500, transports });
  io.on('connection', (socket) => {
    console.log('connected');
    socket.on('name', (name, reply) => reply({ badge: (socket.badge = `b${socket.id}`) }));
    socket.on('say', (badge, text) => console.log(badge === socket.badge ? 'said' : 'bad badge') ?? io.emit('heard', text));
    socket.on('bytes', (bytes) => socket.emit('bytes', bytes));
    socket.on('transport', (reply) => reply(socket.conn.transport.name));
    socket.on('disconnect', (why) => console.log(why));
  });
  server.listen(Number(port), '127.0.0.1');
}

async function play(name) {
  const socket = require(`socket.io-client${version === '2' ? version : ''}`)(`http://127.0.0.1:${port}`, { forceNew: true });
  const { badge } = await new Promise((reply) => socket.emit('name', name, reply));
  for (const [at, text] of ['héllo 🎲', 'anyone?', 'bye now'].entries()) {
    await sleep(150 + 100 * at);
    socket.emit('say', badge, text);
  }
  await sleep(100);
}

if (role) Promise.all(['Zoë 🎲', 'Ann'].map(play)).then(() => process.exit(0));
else serve();
