// A room game for hunts. It is correct unless faults are named: node bazaar.js PORT [FAULT...]
const { randomBytes } = require('crypto');
const { WebSocketServer } = require('ws');

const FAULTS = {
  'say-crash': 'say takes its text for a string',
  'endless-gift': 'give counts coins out one by one, and a fraction never reaches zero',
  'any-amount': 'give does not check that the amount is a number',
  'negative-gift': 'give does not check that the amount is above zero',
  'trust-from': 'say believes the sender about who it is',
  'double-claim': 'claim marks the prize as taken only after saving',
  'early-echo': 'pin tells the sender before saving, and the others after',
  'stale-notes': "a newcomer's snapshot lacks the latest note",
  'card-leak': 'a pass out of turn shows the card of the player who has the turn',
  'still-listening': 'a player who leaves still hears the room',
  'join-twice': 'join does not check that the player is in no room',
  overfill: 'join counts the seats only before saving',
  'side-door': 'join does not count the seats for a player who comes from another room',
  'lost-seat': 'leave does not free the seat',
  ghost: 'a player whose connection breaks is never removed',
  'stuck-turn': 'the turn stays with a player who has gone',
  'no-ticks': 'ticks go to the old socket of a player who came back',
  backlog: 'ticks pile up for a player who does not read',
  'long-answers': 'the answers to browse pile up for a player who does not read',
  'double-take': 'take removes the note only after saving',
  'dice-leak': 'a pass out of turn shows the dice of the player who has the turn',
  'late-emote': 'an emote reaches the last two players only after saving',
  'seat-after-drop': 'a player whose connection breaks is removed, but its seat is not freed',
  'timer-crash': 'the answer to a browse looks at the room of a player who may have left',
  'winners-seat': 'a player who has the prize keeps its seat on leaving',
  'old-mailbox': "a player who leaves gets the next newcomer's card too",
  'next-game': 'no fault: once somebody has left, newcomers wait for the next game',
};
const CAPACITY = 4, COINS = 20, SLOTS = 3, LONGEST_TEXT = 80;
const SAVE_MS = 30, TICK_MS = 100, GRACE_MS = 300;
const NO_GOODBYE = 1006;

const [port, ...planted] = process.argv.slice(2);
if (!port || !planted.every((name) => name in FAULTS)) {
  console.error('Usage: node bazaar.js PORT [FAULT...]', FAULTS);
  process.exit(2);
}
const has = (fault) => planted.includes(fault);

const rooms = new Map(), sessions = new Map();
const unique = (prefix, bytes) => prefix + randomBytes(bytes).toString('hex');
const isText = (text) => typeof text === 'string' && text.length > 0 && text.length <= LONGEST_TEXT;
// Stands for a write to a database.
const save = (then) => setTimeout(then, SAVE_MS);

const send = (socket, type, fields) => socket.send(JSON.stringify({ type, ...fields }));
const tell = (player, type, fields) => send(player.socket, type, fields);
const tellAll = (players, type, fields) => players.forEach((player) => tell(player, type, fields));
const refuse = (player, reason) => tell(player, 'error', { reason });
const roster = (room) => ({ host: room.players[0].id, players: room.players.map(({ id, name, coins }) => ({ id, name, coins })) });

function tellRoom(player) {
  const { room } = player;
  const notes = room.notes.filter((note) => !(has('stale-notes') && note === room.latest));
  tell(player, 'room', { code: room.code, ...roster(room), turn: room.turn.id, notes });
  tell(player, 'card', { card: player.card });
  if (has('old-mailbox') && room.leaver) tell(room.leaver, 'card', { card: player.card });
}

function seat(player, room) {
  Object.assign(player, { room, coins: COINS, card: unique('card-', 4) });
  room.players.push(player);
  room.listeners.add(player);
  room.seats++;
  tellRoom(player);
  tellAll(room.listeners, 'roster', roster(room));
  for (const each of room.players) tell(each, 'dice', { dice: (each.dice = [...randomBytes(5)]) });
}

function passTurn(room) {
  room.turn = room.players[(room.players.indexOf(room.turn) + 1) % room.players.length];
  tellAll(room.listeners, 'turn', { turn: room.turn.id });
}

function unseat(player) {
  const { room } = player;
  if (!room) return;
  player.room = null;
  if (!has('still-listening')) room.listeners.delete(player);
  if (room.turn === player && !has('stuck-turn')) passTurn(room);
  room.players = room.players.filter((other) => other !== player);
  room.seats--;
  if (room.players.length) tellAll(room.listeners, 'roster', roster(room));
  else rooms.delete(room.code);
}

// Each handler returns the reason for a refusal, or nothing.
const anywhere = {
  create(player) {
    if (player.room) return 'already in a room';
    const room = { code: unique('R', 3), players: [], listeners: new Set(), seats: 0, notes: [], turn: player };
    rooms.set(room.code, room);
    seat(player, room);
  },
  join(player, { code }) {
    const room = rooms.get(code);
    if (player.room && room && has('side-door')) {
      unseat(player);
      return seat(player, room);
    }
    if (player.room && !has('join-twice')) return 'already in a room';
    if (!room) return 'no such room';
    if (room.leaver && has('next-game')) return;
    if (room.seats >= CAPACITY) return 'the room is full';
    if (has('overfill')) save(() => seat(player, room));
    else seat(player, room);
  },
  shout(player, { text }) {
    if (!isText(text)) return 'bad text';
    tellAll(sessions, 'shouted', { from: player.id, text });
  },
};

const inRoom = {
  leave(player, _, room) {
    unseat(player);
    room.leaver = player;
    if (has('lost-seat') || (has('winners-seat') && player.coins > COINS)) room.seats++;
    tell(player, 'left');
  },
  say(player, { from, text }, room) {
    if (has('say-crash')) text = text.trim();
    if (!isText(text)) return 'bad text';
    if (from !== player.id && !has('trust-from')) return 'that is not you';
    tellAll(room.listeners, 'said', { from, text });
  },
  // The face is the clients' business, so it is passed on unread.
  emote(player, { face }, room) {
    const tellThem = (players) => tellAll(players, 'emoted', { from: player.id, face });
    const late = has('late-emote') ? room.players.slice(-2) : [];
    tellThem([...room.listeners].filter((other) => !late.includes(other)));
    save(() => tellThem(late));
  },
  browse(player) {
    if (has('timer-crash')) setTimeout(() => tell(player, 'wares', { of: player.room.code }), 3 * GRACE_MS);
    else if (has('long-answers')) tell(player, 'wares', { list: '.'.repeat(100000) });
    else if (!player.socket.bufferedAmount) tell(player, 'wares', { list: '' });
  },
  take(player, { slot }, room) {
    if (!room.notes.some((note) => note.slot === slot)) return 'no such note';
    const remove = () => {
      room.notes = room.notes.filter((note) => note.slot !== slot);
      tellAll(room.listeners, 'taken', { by: player.id, slot });
    };
    if (has('double-take')) save(remove);
    else remove();
  },
  give(player, { to, amount }, room) {
    const other = room.players.find(({ id }) => id === to);
    if (!other || other === player) return 'no such player';
    if (has('endless-gift')) for (let left = amount; left; ) left = left > 0 ? left - 1 : left + 1;
    if (!Number.isInteger(amount) && !has('any-amount')) return 'bad amount';
    if (amount <= 0 && !has('negative-gift')) return 'bad amount';
    if (amount > player.coins) return 'too few coins';
    player.coins -= amount;
    other.coins += amount;
    tellAll(room.listeners, 'roster', roster(room));
  },
  claim(player, _, room) {
    if (room.isClaimed) return 'the prize is taken';
    const award = () => {
      room.isClaimed = true;
      player.coins += COINS;
      tellAll(room.listeners, 'claimed', { by: player.id });
    };
    if (has('double-claim')) save(award);
    else award();
  },
  pin(player, { slot, text }, room) {
    if (!Number.isInteger(slot) || slot < 1 || slot > SLOTS || !isText(text)) return 'bad note';
    const note = (room.latest = { slot, text });
    room.notes = [...room.notes.filter((old) => old.slot !== slot), note];
    if (!has('early-echo')) return tellAll(room.listeners, 'pinned', note);
    tell(player, 'pinned', note);
    save(() => tellAll([...room.listeners].filter((other) => other !== player), 'pinned', note));
  },
  show(player, _, room) {
    tellAll(room.listeners, 'shown', { by: player.id, card: player.card });
  },
  pass(player, _, room) {
    if (room.turn === player) return passTurn(room);
    if (has('dice-leak')) return tell(player, 'waiting', { dice: room.turn.dice });
    if (!has('card-leak')) return 'not your turn';
    tell(player, 'waiting', { on: { id: room.turn.id, card: room.turn.card } });
  },
};

function hello(socket, { name, token }) {
  const known = sessions.get(token);
  if (!known && !isText(name)) return send(socket, 'error', { reason: 'bad name' });
  const player = known ?? { id: unique('p', 3), token: unique('', 12), name, firstSocket: socket };
  const old = player.socket;
  sessions.set(player.token, player);
  clearTimeout(player.removal);
  player.socket = socket;
  old?.close();
  tell(player, 'welcome', { id: player.id, token: player.token });
  if (player.room) tellRoom(player);
  return player;
}

function handle(player, message) {
  if (Object.hasOwn(anywhere, message.type)) return anywhere[message.type](player, message);
  if (!Object.hasOwn(inRoom, message.type)) return 'unknown type';
  return player.room ? inRoom[message.type](player, message, player.room) : 'not in a room';
}

function parse(data) {
  try {
    return JSON.parse(data);
  } catch {
    return null;
  }
}

new WebSocketServer({ host: '127.0.0.1', port: Number(port), maxPayload: 4096 }).on('connection', (socket) => {
  let player;
  socket.on('error', () => socket.terminate());
  socket.on('message', (data) => {
    const message = parse(data);
    if (player && player.socket !== socket) return;
    if (typeof message?.type !== 'string') return send(socket, 'error', { reason: 'bad message' });
    if (player) {
      const reason = handle(player, message);
      if (reason) refuse(player, reason);
    } else if (message.type === 'hello') player = hello(socket, message);
    else send(socket, 'error', { reason: 'say hello first' });
  });
  socket.on('close', (code) => {
    if (player?.socket !== socket || (has('ghost') && code === NO_GOODBYE)) return;
    player.removal = setTimeout(() => {
      if (has('seat-after-drop') && player.room) player.room.seats++;
      unseat(player);
      sessions.delete(player.token);
    }, GRACE_MS);
  });
});

let clock = 0;
setInterval(() => {
  clock++;
  for (const player of sessions.values()) {
    const socket = has('no-ticks') ? player.firstSocket : player.socket;
    if (!player.room) continue;
    // The scenery is large, so that a backlog shows within seconds.
    if (has('backlog')) send(socket, 'tick', { clock, scenery: '.'.repeat(700000) });
    else if (!socket.bufferedAmount) send(socket, 'tick', { clock });
  }
}, TICK_MS);
