// A second game for hunts, with ticks, a host and a gallery. It is correct unless faults are named:
// node regatta.js PORT [FAULT...]
const { randomBytes } = require('crypto');
const { WebSocketServer } = require('ws');

const FAULTS = {
  'negative-bet': 'bet does not check that the stake is above zero',
  'unsaved-color': 'paint is told to the room, but not stored',
  'unsaved-unload': 'unload is told to the room, but not stored',
  'open-votes': 'a player who comes back is sent the votes so far',
  'open-cards': "the state that follows a wrong card holds everybody's card",
  'any-helm': 'steer believes the sender about whose boat it is',
  'any-hat': 'wear believes the sender about whose hat it is',
  'old-timer': "the close of a player's old socket removes the player",
  'dead-loop': 'the ticks of a room that was once empty never start again',
  'left-paused': 'the ticks never start again if the player who paused them leaves',
  'no-new-host': 'a host whose connection closes is not replaced',
  'left-in-launch': 'a launch never ends if its player leaves',
  'gallery-door': 'a return from the gallery does not count the seats',
  'lost-sail': 'a new sail costs the room a seat',
  'gone-in-login': 'a player who closes while its profile loads is seated all the same',
  'one-list': 'no fault: the gallery is in the list of the crew, with a role of its own',
  'long-grace': 'no fault: the room waits for a player who has dropped',
};
const SEATS = 4, COINS = 20, LOAD_MS = 30, TICK_MS = 50, GRACE_MS = 200, PAUSE_MS = 400, LAUNCH_MS = 300;

const [port, ...planted] = process.argv.slice(2);
if (!port || !planted.every((name) => name in FAULTS)) {
  console.error('Usage: node regatta.js PORT [FAULT...]', FAULTS);
  process.exit(2);
}
const has = (fault) => planted.includes(fault);

const rooms = new Map(), sessions = new Map();
const unique = (prefix) => prefix + randomBytes(5).toString('hex');
const send = (socket, type, fields) => socket?.send(JSON.stringify({ type, ...fields }));
const tellAll = (room, type, fields) => room.players.forEach((player) => send(player.socket, type, fields));
const seated = (room) => room.players.filter((player) => player.role === 'sailor');

function crew(room) {
  const listed = has('one-list') ? room.players : seated(room);
  return { crew: listed.map(({ id, role, coins, hat }) => ({ id, role, coins, hat })) };
}

function welcome(player, isBack) {
  const { room, id, token, card } = player;
  const votes = isBack && has('open-votes') ? room.votes : undefined;
  send(player.socket, 'welcome', { id, token, card, votes, buoys: room.buoys, holds: room.holds });
  tellAll(room, 'crew', crew(room));
}

function startTicks(room) {
  clearInterval(room.loop);
  room.loop = setInterval(() => tellAll(room, 'tick', { frame: ++room.frame, boats: seated(room).map(({ id, x }) => ({ id, x })) }), TICK_MS);
}

function openRoom(name) {
  const buoys = [1, 2].map((buoy) => ({ buoy, shape: 'cone', color: 'white' }));
  rooms.set(name, { players: [], frame: 0, seats: SEATS, buoys, holds: [[], []], votes: {}, lots: [] });
  return rooms.get(name);
}

function seat(player, room) {
  Object.assign(player, { room, role: 'sailor', coins: COINS, hat: 'cap', x: 0, card: unique('card-') });
  room.players.push(player);
  room.host ??= player;
  if (!room.loop) startTicks(room);
}

function endPause(room, restarts) {
  clearTimeout(room.pause.timer);
  room.pause = null;
  tellAll(room, 'resumed');
  if (restarts) startTicks(room);
}

function unseat(player, saidGoodbye) {
  const { room } = player;
  if (!room) return;
  player.room = null;
  room.players = room.players.filter((other) => other !== player);
  if (room.host === player && (saidGoodbye || !has('no-new-host'))) room.host = room.players[0];
  if (room.pause?.by === player) endPause(room, !has('left-paused'));
  if (room.launch?.by === player) {
    clearTimeout(room.launch.timer);
    if (!has('left-in-launch')) room.launch = null;
    tellAll(room, 'scuttled');
  }
  if (room.seller === player) tellAll(room, 'withdrawn', { lot: room.lots.pop() });
  tellAll(room, 'crew', crew(room));
  if (room.players.length) return;
  clearInterval(room.loop);
  if (!has('dead-loop')) room.loop = null;
}

const named = (player, id, isTrusted) => (isTrusted || id === player.id) && player.room.players.find((one) => one.id === id);

// Each handler returns the reason for a refusal, or nothing.
const handlers = {
  bet(player, { stake }, room) {
    if (!Number.isInteger(stake) || stake > player.coins || (stake < 1 && !has('negative-bet'))) return 'bad stake';
    player.coins -= stake;
    tellAll(room, 'crew', crew(room));
  },
  paint(player, { buoy, color }, room) {
    const painted = { ...room.buoys[buoy - 1], color };
    if (!has('unsaved-color')) room.buoys[buoy - 1] = painted;
    tellAll(room, 'painted', painted);
  },
  // A flare over a buoy has a color of its own, and leaves nothing behind.
  flare(player, { buoy, color }, room) {
    tellAll(room, 'flared', { buoy, color, height: 3 });
  },
  load(player, { hold, item }, room) {
    room.holds[hold].push(item);
    tellAll(room, 'hold', { hold, items: room.holds[hold] });
  },
  unload(player, { hold }, room) {
    if (!has('unsaved-unload')) room.holds[hold] = [];
    tellAll(room, 'hold', { hold, items: [] });
  },
  vote(player, { word }, room) {
    room.votes[player.id] = word;
    tellAll(room, 'voted', { id: player.id });
  },
  play(player, _, room) {
    const cards = room.players.filter((one) => one === player || has('open-cards')).map(({ card }) => card);
    send(player.socket, 'error', { reason: 'wrong card' });
    send(player.socket, 'table', { cards });
  },
  steer(player, { id, x }) {
    const boat = named(player, id, has('any-helm'));
    if (!boat) return 'not your boat';
    boat.x = x;
  },
  wear(player, { id, hat }, room) {
    const wearer = named(player, id, has('any-hat'));
    if (!wearer) return 'not your hat';
    wearer.hat = hat;
    tellAll(room, 'crew', crew(room));
  },
  pause(player, _, room) {
    if (room.pause) return 'paused';
    clearInterval(room.loop);
    room.pause = { by: player, timer: setTimeout(endPause, PAUSE_MS, room, true) };
    tellAll(room, 'paused');
  },
  // The wake is sent for as long as its player is there.
  row(player, _, room) {
    const wake = setInterval(() => (player.room ? tellAll(room, 'wake') : clearInterval(wake)), TICK_MS);
  },
  start(player, _, room) {
    if (room.host !== player) return 'only the host starts';
    tellAll(room, 'started');
  },
  launch(player, _, room) {
    if (room.launch) return 'a launch is under way';
    room.launch = { by: player, timer: setTimeout(() => (room.launch = null), LAUNCH_MS) };
    tellAll(room, 'launched');
  },
  sell(player, _, room) {
    room.seller = player;
    room.lots.push(7);
    tellAll(room, 'offered', { lot: 7 });
  },
  bid(player, { lot }, room) {
    if (!room.lots.includes(lot) || room.seller === player) return 'no such lot';
    tellAll(room, 'bid', { lot });
  },
  watch(player, _, room) {
    player.role = 'watcher';
    tellAll(room, 'crew', crew(room));
  },
  sail(player, _, room) {
    if (seated(room).length >= room.seats && !has('gallery-door')) return 'the room is full';
    player.role = 'sailor';
    tellAll(room, 'crew', crew(room));
  },
  new_sail(player, _, room) {
    if (has('lost-sail')) room.seats--;
    tellAll(room, 'crew', crew(room));
  },
  add_bot(player, _, room) {
    seat({ id: unique('bot') }, room);
    tellAll(room, 'crew', crew(room));
  },
  leave(player) {
    unseat(player, true);
    send(player.socket, 'left');
  },
};

function join(socket, player, { room: name }) {
  const room = rooms.get(name) ?? openRoom(name);
  if (socket.readyState !== socket.OPEN && !has('gone-in-login')) return;
  if (seated(room).length >= room.seats) return socket.close(4000, 'the room is full');
  seat(player, room);
  welcome(player);
}

function hello(socket, { token }) {
  const player = sessions.get(token) ?? { id: unique('p'), token: unique('t') }, old = player.socket;
  sessions.set(player.token, player);
  clearTimeout(player.removal);
  player.socket = socket;
  old?.close();
  send(socket, 'hello', { id: player.id, token: player.token });
  if (player.room) welcome(player, true);
  return player;
}

new WebSocketServer({ host: '127.0.0.1', port: Number(port), maxPayload: 4096 }).on('connection', (socket) => {
  let player;
  socket.on('error', () => socket.terminate());
  socket.on('message', (data) => {
    const message = JSON.parse(data);
    if (message.type === 'hello') return void (player = hello(socket, message));
    if (message.type === 'join') return void setTimeout(join, LOAD_MS, socket, player, message);
    const reason = player.room ? handlers[message.type](player, message, player.room) : 'not in a room';
    if (reason) send(socket, 'error', { reason });
  });
  socket.on('close', () => {
    if (!player?.room || (player.socket !== socket && !has('old-timer')) || has('long-grace')) return;
    player.removal = setTimeout(unseat, GRACE_MS, player);
  });
});
