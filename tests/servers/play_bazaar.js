// Five people play bazaar.js honestly, in two rooms: node play_bazaar.js PORT
const { WebSocket } = require('ws');

const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
let steps = 0;

// The pauses are uneven, as a person's are, so that no action looks periodic.
async function act(player, type, fields, reply) {
  await sleep(20 + ((steps++ * 37) % 50));
  const answer = new Promise((resolve) => (player.waiting = { reply, resolve }));
  player.socket.send(JSON.stringify({ type, ...fields }));
  return answer;
}

async function arrive(name, code) {
  const player = { name, socket: new WebSocket(`ws://127.0.0.1:${process.argv[2]}`) };
  player.socket.on('message', (data) => {
    const message = JSON.parse(data);
    if (message.type === player.waiting?.reply) player.waiting.resolve(message);
  });
  await new Promise((opened) => player.socket.once('open', opened));
  player.id = (await act(player, 'hello', { name }, 'welcome')).id;
  player.code = (await act(player, code ? 'join' : 'create', { code }, 'room')).code;
  return player;
}

// Only passing needs the turn, so the rest is done out of turn too.
async function round(players) {
  const at = (place) => players[place % players.length];
  for (const [turn, player] of players.entries()) {
    await act(at(turn + 1), 'say', { from: at(turn + 1).id, text: `Good day, offer ${steps}` }, 'said');
    await act(at(turn + 1), 'give', { to: player.id, amount: 1 + (steps % 5) }, 'roster');
    await act(at(turn + 1), 'pin', { slot: 1 + (steps % 3), text: `Lot ${steps} for sale` }, 'pinned');
    await act(player, 'pass', {}, 'turn');
  }
}

async function play(hostName, ...guestNames) {
  const players = [await arrive(hostName)];
  for (const name of guestNames) players.push(await arrive(name, players[0].code));
  await act(players[1], 'claim', {}, 'claimed');
  await act(players[0], 'claim', {}, 'error');
  await act(players[1], 'show', {}, 'shown');
  await act(players[0], 'shout', { text: `Come to ${hostName}'s stall` }, 'shouted');
  await round(players);
  for (const player of players.reverse()) {
    await act(player, 'leave', {}, 'left');
    player.socket.close();
  }
}

setTimeout(() => {
  throw new Error('a reply never came');
}, 30000).unref();
play('alice', 'bobby', 'carol').then(() => play('david', 'erica'));
