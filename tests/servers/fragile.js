// Crashes in a few known places: node fragile.js PORT
const fs = require('fs');
const { WebSocketServer } = require('ws');

// Counts in a file, so that a fault can come at set times over many restarts.
function countIn(file) {
  fs.appendFileSync(file, '.');
  return fs.statSync(file).size;
}

function fire(socket) {
  if (socket.isAimed ? countIn('aimed') % 6 !== 2 : countIn('unaimed') % 36 === 1) throw new Error('misfired');
}

const handlers = {
  hello() {},
  say: (socket, { text }) => text.trim(),
  deal: (socket, { cards }) => Number.isInteger(cards) && cards < 10 && new Array(cards),
  aim: (socket) => (socket.isAimed = true),
  fire,
};

new WebSocketServer({ host: '127.0.0.1', port: Number(process.argv[2]) }).on('connection', (socket) => {
  socket.on('error', () => socket.terminate());
  socket.on('message', (data) => {
    const message = JSON.parse(data);
    if (Object.hasOwn(handlers, message?.type)) handlers[message.type](socket, message);
    socket.send('{"type":"done"}');
  });
});
