// An echo server on npm's ws: node ws_server.js HOST PORT [CERT KEY]
// It greets each client with its handshake, and sends each echo back in three fragments.
// $DEFLATE holds the settings of permessage-deflate, as JSON.
const fs = require('fs');
const { WebSocketServer } = require('ws');

const [host, port, cert, key] = process.argv.slice(2);
const server = cert
  ? require('https').createServer({ cert: fs.readFileSync(cert), key: fs.readFileSync(key) })
  : require('http').createServer();
const handleProtocols = (offered) => (offered.has('game.v2') ? 'game.v2' : false);
const perMessageDeflate = JSON.parse(process.env.DEFLATE ?? 'false');

new WebSocketServer({ server, handleProtocols, perMessageDeflate }).on('connection', (socket, request) => {
  const greeting = { url: request.url, protocol: socket.protocol, headers: request.headers };
  console.log(JSON.stringify(greeting));
  socket.send(JSON.stringify(greeting));
  socket.on('error', (error) => console.log(JSON.stringify({ error: error.message })));
  socket.on('message', (data, binary) => {
    socket.send(data.subarray(0, 1), { binary, fin: false });
    socket.send(data.subarray(1, 2), { binary, fin: false });
    socket.send(data.subarray(2), { binary });
  });
});
server.listen(Number(port), host);
