// Five people play relay.js: node play_relay.js PORT STYLE [FOLDER]
// With a folder, each plays in a real Chromium, which saves a HAR there.
/* global window */
const { chromium } = require('playwright-core');
const { WebSocket } = require('ws');

const [port, style, folder] = process.argv.slice(2);
const { up, down } = require('./relay_styles.js')[style];
const url = `ws://127.0.0.1:${port}/race`;
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));

async function connectDirectly(hear) {
  const ws = new WebSocket(url).on('message', hear);
  await new Promise((opened) => ws.once('open', opened));
  return { send: (frame) => ws.send(frame), close: () => ws.close() };
}

async function browserFor(browser, name) {
  const context = await browser.newContext({ recordHar: { path: `${folder}/${name}.har` } });
  const page = await context.newPage();
  let listener;
  await page.exposeFunction('hear', (frame) => listener(frame));
  await page.goto(`http://127.0.0.1:${port}/`);
  return async (hear) => {
    listener = hear;
    await page.evaluate((address) => new Promise((onopen) => {
      window.socket = Object.assign(new window.WebSocket(address), { onopen, onmessage: ({ data }) => window.hear(data) });
    }).then(() => {}), url);
    return { send: (frame) => page.evaluate((data) => window.socket.send(data), frame), close: () => page.evaluate(() => window.socket.close()) };
  };
}

let pauses = 0;
async function say(player, type, fields, reply) {
  await sleep(70 + ((pauses++ * 37) % 110));
  const answer = new Promise((resolve) => (player.waiting = { reply, resolve }));
  await player.link.send(up.encode(type, fields));
  return answer;
}

async function arrive(player, type, fields) {
  player.link = await player.connect((frame) => {
    const [heard, values] = down.decode(frame);
    if (heard === 'nope') throw new Error(`${player.name} was refused: ${values.why}`);
    if (heard === player.waiting?.reply) player.waiting.resolve(values);
  });
  Object.assign(player, await say(player, type, fields, 'hi'));
}

async function join(player, code) {
  await arrive(player, 'hello', { name: player.name });
  return (await say(player, code ? 'enter' : 'start', code ? { code } : {}, 'team')).code;
}

async function lap(team) {
  for (const [at, runner] of team.entries()) {
    await say(runner, 'run', { pace: ['walk', 'jog', 'sprint'][pauses % 3] }, 'ran');
    await say(runner, 'pass', { to: team[(at + 1) % team.length].you }, 'passed');
  }
}

async function main() {
  const args = ['--no-sandbox', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--no-proxy-server'];
  const browser = folder && (await chromium.launch({ executablePath: '/usr/bin/chromium', args }));
  const all = [];
  for (const name of ['alice', 'bob', 'carol', 'dave', 'erin']) all.push({ name, connect: browser ? await browserFor(browser, name) : connectDirectly });
  const [alice, bob, carol, dave, erin] = all;
  await Promise.all([
    join(alice).then(async (code) => {
      await join(bob, code);
      await lap([alice, bob]);
      await join(erin, code);
      await lap([alice, bob, erin]);
      await say(erin, 'leave', {}, 'out');
      await lap([alice, bob]);
      await lap([alice, bob]);
    }),
    join(carol).then(async (code) => {
      await join(dave, code);
      await lap([carol, dave]);
      await dave.link.close();
      await arrive(dave, 'back', { key: dave.key });
      await lap([carol, dave]);
      await dave.link.close();
      await sleep(900);
      await say(carol, 'run', { pace: 'walk' }, 'ran');
    }),
  ]);
  for (const context of browser ? browser.contexts() : []) await context.close();
  if (browser) await browser.close();
  process.exit(0);
}

main();
