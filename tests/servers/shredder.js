// Echoes messages over TCP, in packets that are split and joined at random: node shredder.js PORT FRAMING [CERT KEY]
const fs = require('fs');
const { frame, split } = require('./framing.js');

const [port, framing, cert, key] = process.argv.slice(2);
let seed = 1;
const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;

function serve(socket) {
  let unsent = Buffer.alloc(0);
  const timer = setInterval(() => {
    const size = 1 + below([3, 300, 200000][below(3)]);
    if (unsent.length) socket.write(unsent.subarray(0, size));
    unsent = unsent.subarray(size);
  }, 2);
  socket.setNoDelay(true).on('error', () => {}).on('close', () => clearInterval(timer));
  socket.on('data', split(framing, (bytes) => (unsent = Buffer.concat([unsent, frame(framing, bytes)]))));
}

const tls = cert && { cert: fs.readFileSync(cert), key: fs.readFileSync(key) };
require(tls ? 'tls' : 'net').createServer(tls ?? {}, serve).listen(port, '127.0.0.1');
