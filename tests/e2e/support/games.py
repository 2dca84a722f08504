"""The games on real frameworks from npm, each with its example adapter."""

from support.world import ROOT, free_port

EXAMPLES = ROOT / "adapters/lua/examples"
GAMES = {
    "socket.io": ("socketio_rooms", ["brawl.js"]),
    "boardgame.io": ("boardgameio", ["duel.js"]),
    "colyseus16": ("colyseus", ["arena.mjs", "16"]),
    "colyseus17": ("colyseus", ["arena.mjs", "17"]),
    "colyseus18": ("colyseus", ["arena.mjs", "18"]),
}


def example(game):
    return EXAMPLES / f"{GAMES[game][0]}.lua"


def command(game, port, *fault):
    script, *more = GAMES[game][1]
    return [
        "node",
        ROOT / "tests/servers" / script,
        port,
        *more,
        *fault,
    ]


def serve(world, game, *fault):
    port = free_port()
    server = world.serve(command(game, port, *fault), port)
    server.url = f"ws://127.0.0.1:{port}"
    server.count = lambda line: server.logs[0].read_text().count(line)
    return server
