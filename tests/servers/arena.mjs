// Rooms on Colyseus: node arena.mjs PORT 16|17|18 [FAULT]
// "arena" is a game. "churn" and "fog" change their state at random, and then say what the state is.
import { WebSocket } from 'ws';
import churn from './churn.js';
import fog from './fog.js';
import seededRoom from './seeded_room.js';

// Colyseus 0.17 takes this for granted, and only Node 22 has it.
globalThis.WebSocket ??= WebSocket;
const [port, version, fault] = process.argv.slice(2);
const colyseus = await import(`./colyseus${version}/packages.mjs`);
const { Room, Server, WebSocketTransport, schema } = colyseus;

const Fighter = schema({ x: 'number', y: 'number', hp: 'int16' });
const ArenaState = schema({ fighters: { map: Fighter } });

class Arena extends Room {
  onCreate() {
    this.maxClients = 5;
    this.setState(new ArenaState());
    this.onMessage('move', (client, to) => {
      if (fault !== 'trusts-payload' && ![to?.x, to?.y].every((n) => Number.isInteger(n))) return;
      Object.assign(this.state.fighters.get(client.sessionId) ?? {}, { x: to.x, y: to.y });
    });
    this.onMessage('attack', (_, request) => this.attack(this.state.fighters.get(request?.target)));
  }

  attack(target) {
    if (!(target?.hp > 0) || this.over) return;
    target.hp = fault === 'negative-hp' ? target.hp - 7 : Math.max(0, target.hp - 7);
    if ([...this.state.fighters.values()].filter(({ hp }) => hp > 0).length > 1) return;
    this.over = true;
    this.lock();
    console.log('match over');
    this.broadcast('over', undefined, { afterNextPatch: true });
  }

  onJoin(client) {
    if (fault === 'skip-join-notice' && this.clients.length === 3) return;
    this.state.fighters.set(client.sessionId, new Fighter().assign({ x: 0, y: 0, hp: 60 }));
  }

  async onLeave(client, how) {
    try {
      if (how !== true && how !== 4000) return await this.allowReconnection(client, 1);
    } catch {
      console.log('seat given up');
    }
    this.state.fighters.delete(client.sessionId);
  }
}

// After an uncaught error, a graceful shutdown sometimes never ends.
const server = new Server({ transport: new WebSocketTransport(), greet: false, gracefullyShutdown: false });
server.define('arena', Arena);
server.define('churn', churn(seededRoom(colyseus), colyseus));
server.define('fog', fog(seededRoom(colyseus), colyseus));
server.listen(Number(port), '127.0.0.1');
