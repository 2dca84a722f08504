// A relay race: node relay.js PORT STYLE [FAULT]. A captain starts a team, and others enter by its code.
// Only the runner with the baton may run or pass it. The server prints what it accepts.
const crypto = require('crypto');
const http = require('http');
const { WebSocketServer } = require('ws');

const [port, style, fault] = process.argv.slice(2);
const { up, down } = require('./relay_styles.js')[style];
const TEAM_SIZE = fault === 'pairs-only' ? 2 : 3, GRACE_MS = 600;
const runners = new Map(), teams = new Map();

const token = (bytes) => `r${crypto.randomBytes(bytes).toString('hex')}7`;
const tell = (runner, type, fields = {}) => runner.ws?.send(down.encode(type, fields));
const tellTeam = (team, type, fields) => team.runners.forEach((runner) => tell(runner, type, fields));
const describe = (me) => tell(me, 'team', { code: me.team.code, runners: me.team.runners.map(({ id }) => id), holder: me.team.holder.id });

function enter(me, team) {
  if (me.team) return 'in a team';
  if (!team || team.runners.length === TEAM_SIZE) return 'no place';
  if (fault !== 'quiet-third' || team.runners.length < 2) tellTeam(team, 'came', { runner: me.id });
  team.runners.push(me);
  team.holder ??= me;
  me.team = team;
  describe(me);
}

function leave(me) {
  const { team } = me;
  if (!team) return 'in no team';
  team.runners = team.runners.filter((runner) => runner !== me);
  me.team = null;
  tell(me, 'out');
  if (!team.runners.length) return void teams.delete(team.code);
  tellTeam(team, 'went', { runner: me.id });
  if (team.holder === me) tellTeam(team, 'passed', { holder: (team.holder = team.runners[0]).id });
}

const moves = new Map(Object.entries({
  start(me) {
    const team = { code: token(3), runners: [] };
    teams.set(team.code, team);
    return enter(me, team);
  },
  enter: (me, { code }) => enter(me, teams.get(code)),
  leave,
  run(me, { pace }) {
    if (me.team?.holder !== me) return 'no baton';
    tellTeam(me.team, 'ran', { runner: me.id, pace: fault === 'trusts-pace' ? pace.trim() : String(pace) });
  },
  pass(me, { to }) {
    const next = me.team?.runners.find((runner) => runner.id === to && runner !== me);
    if (!next || me.team.holder !== me) return 'no baton';
    tellTeam(me.team, 'passed', { holder: (me.team.holder = next).id });
  },
}));

function greet(ws, type, { name, key }) {
  const known = [...runners.values()].find((runner) => (type === 'back' ? runner.key === key : runner.name === name));
  if (type === 'back' ? !known || known.ws : type !== 'hello' || known) return 'who?';
  const me = (ws.runner = known ?? { id: token(4), name, key: token(12) });
  clearTimeout(me.timer);
  runners.set(me.id, Object.assign(me, { ws }));
  tell(me, 'hi', { you: me.id, key: me.key });
  if (me.team) describe(me);
}

const server = http.createServer((request, response) => response.writeHead(200, { 'Content-Type': 'text/html' }).end('<title>Relay</title>'));
new WebSocketServer({ server }).on('connection', (ws) => {
  ws.on('error', () => ws.terminate());
  ws.on('message', (frame) => {
    let type, fields;
    try {
      [type, fields] = up.decode(frame);
    } catch {
      return ws.send(down.encode('nope', { why: 'unreadable' }));
    }
    const why = !ws.runner ? greet(ws, type, fields ?? {}) : moves.has(type) ? moves.get(type)(ws.runner, fields ?? {}) : 'unknown';
    if (why) ws.send(down.encode('nope', { why }));
    console.log(`${why ? 'refused' : 'accepted'} ${type}`);
  });
  ws.on('close', () => {
    const me = ws.runner;
    if (!me) return;
    me.ws = null;
    me.timer = setTimeout(() => runners.delete(me.id) && leave(me), GRACE_MS);
  });
});
server.listen(Number(port), '127.0.0.1');
