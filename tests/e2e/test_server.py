"""--server: starting, watching, restarting and stopping it."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from support.world import BUILD, ROOT, send, wait_until

PLAY = "--game tipo --agents 12 --stagger 0"


def is_alive(pid_file):
    try:
        with open(f"/proc/{int(pid_file.read_text())}/stat") as stat:
            return ") Z" not in stat.read()
    except OSError:
        return False


def test_each_death_is_one_finding_and_the_agents_come_back(world):
    url, server = world.tipo_command()
    script = f"echo $$ > pid; echo up $$; sleep 0.3; {server}"
    run = world.start(url, "--server", script, flags=f"{PLAY} --duration 60 --trace")
    for life, number in enumerate([signal.SIGKILL, signal.SIGABRT], 1):
        wait_until(
            lambda: run.stderr.count("action ") > 3 and run.stderr.count('"playing"') == life,
            "play",
        )
        os.kill(int((world.folder / "pid").read_text()), number)
    run.stop_when(lambda: run.stderr.count('"playing"') == 3, "the third life")
    assert [(f["rule"], f["metadata"]["signal"]) for f in run.journal] == [
        ("server_exit", 9),
        ("server_exit", 6),
    ]
    assert len(run.report["groups"]) == run.report["server"]["deaths"] == 2 and run.code == 1
    assert (
        run.journal[0]["metadata"]["inFlight"]
        and (run.out / "server.log").read_text().count("up ") == 3
    )
    assert not is_alive(world.folder / "pid")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_whole_group_is_stopped_however_we_end(world, number):
    url, server = world.tipo_command()
    script = f"trap '' TERM; sleep 100 & echo $! > pid; {server}"
    run = world.start(url, "--server", script, flags=f"{PLAY} --trace")
    wait_until(lambda: "playing" in run.stderr, "play")
    run.process.send_signal(number)
    assert run.finish().process.returncode == (3 if number == signal.SIGINT else -number)
    wait_until(lambda: not is_alive(world.folder / "pid"), "the server's child to end")


def test_an_open_port_is_not_enough(world, scripted):
    def slow_start(peer):
        if not (world.folder / "ready").exists():
            return peer.write(b"HTTP/1.1 503 Starting\r\n\r\n")
        peer.accept()
        peer.idle()

    url = scripted(slow_start, accept=False).url
    run = world.run(
        url, "--server", "sleep 1; touch ready; sleep 100", flags="--agents 3 --duration 2"
    )
    assert (run.code, run.rules, run.report["agents"]["connected"]) == (0, {}, 3)


@pytest.mark.parametrize(
    "script,cause",
    [
        (
            "echo no config; exit 7",
            "status 7 before it took a connection; it last printed: no config",
        ),
        (
            r"printf 'Error: no module\n  at a\n  at b\n}\nv20\n'; exit 1",
            "connection; it printed: Error: no module",
        ),
        ("printf 'one\\n  two\\n'; exit 1", "it last printed: one two"),
        ("sleep 100", "took no connection within 1s"),
    ],
)
def test_a_server_that_does_not_start(world, script, cause):
    run = world.run(world.tipo_command()[0], "--server", script, flags="--server-timeout 1s")
    assert run.code == 3 and cause in run.stderr


def test_a_server_that_is_there_already_is_not_mistaken_for_ours(world):
    run = world.run(world.tipo(), "--server", "touch started", flags=PLAY)
    assert run.code == 3 and "already" in run.stderr and not (world.folder / "started").exists()


def test_a_drop_by_a_server_that_lives_on_is_still_a_finding(world):
    url, server = world.tipo_command("flee-crash")
    run = world.start(url, "--server", server, flags=f"{PLAY} --tick 20")
    assert set(run.stop_when(lambda: run.journal, "a finding").rules) == {"abnormal_close"}


def test_a_crash_is_named_after_the_error_that_ended_the_server(world):
    url, server = world.tipo_command()
    trace = "TypeError: survived\\n    at a (a.js:1)\\nError: fatal\\n    at b (b.js:2)\\n"
    command = f"{server.removeprefix('exec ')} & sleep 1; printf '{trace}'; kill $!; exit 1"
    run = world.start(url, "--server", command, flags="--game tipo --agents 2")
    run.stop_when(lambda: len(run.journal) > 1, "the crash")
    assert {group["rule"]: group["kind"] for group in run.report["groups"]} == {
        "server_log": "TypeError: survived at a (a.js:#)",
        "server_exit": "Error: fatal at b (b.js:#)",
    }


@pytest.mark.parametrize("url", [None, "ws://localhost:1/", "ws://127.0.0.1:{port}"])
def test_the_url_follows_a_port_of_our_choice(world, url):
    server = f"echo {{port}} > port; exec {BUILD}/tipo-server --port {{port}}"
    run = world.run(url, "--server", server, flags=f"{PLAY} --duration 2")
    port = int((world.folder / "port").read_text())
    assert run.code == 0 and port > 1024 and f":{port}" in run.report["url"]


def test_an_adapters_own_calls_follow_the_port(world):
    world.write(
        "server.js",
        f"""const http = require('http').createServer((_, reply) => reply.end('from the server'));
        new (require('{ROOT}/tests/servers/node_modules/ws').Server)({{ server: http }})
          .on('connection', (socket) => socket.send('{{}}'));
        http.listen(process.argv[2], '127.0.0.1');""",
    )
    world.write(
        "own.lua", "function login() print((http.get('http://localhost:1/'))) connect() end"
    )
    flags = "--game own.lua --agents 1 --duration 2"
    run = world.run("ws://127.0.0.1:1", "--server", "exec node server.js {port}", flags=flags)
    assert run.code == 0 and "from the server" in run.stderr


def test_a_server_whose_path_only_the_adapter_knows_is_up(world, scripted):
    def rooms_only(peer):
        if b"GET /room/" not in peer.head:
            return peer.write(b"HTTP/1.1 404 Not Found\r\n\r\n")
        peer.accept()
        peer.idle()

    game = world.write("game.lua", 'function login() connect { url = "/room/7" } end')
    url = scripted(rooms_only, accept=False).url
    run = world.run(url, "--game", game, "--server", "sleep 100", flags="--agents 1 --duration 2")
    assert (run.code, run.report["agents"]["connected"]) == (0, 1)


def node_server(world, on_close):
    """Greets each player, and runs `on_close` when the last of them has gone."""
    script = f"""
        const {{ WebSocketServer }} = require('{ROOT}/tests/servers/node_modules/ws');
        const players = new Set();
        new WebSocketServer({{ host: '127.0.0.1', port: process.argv[2] }}).on('connection', (socket) => {{
          socket.on('message', (text) => {{
            players.add(socket);
            if (String(text) === 'drop') socket.terminate();
            else socket.send(JSON.stringify({{ at: Date.now() }}));
          }});
          socket.on('close', () => {{ if (players.delete(socket) && !players.size) {{ {on_close} }} }});
        }});
    """
    return f"node {world.write('server.js', script)} {{port}}"


def tree(world, *texts):
    children = [node for text in texts for node in (send(text=text), {"type": "wait", "ticks": 5})]
    return world.write("tree.json", {"type": "sequence", "children": children})


@pytest.mark.parametrize("delay_ms", [20, 700])
def test_a_crash_on_the_last_goodbye_is_a_crash_that_comes_back(world, delay_ms):
    dies = f"console.error(new TypeError('no host').stack); setTimeout(process.exit, {delay_ms}, 1)"
    server = node_server(world, dies)
    flags = f"--agents 2 --duration 1 --stagger 0 --tree {tree(world, 'hi')}"
    run = world.run(None, "--server", server, flags=flags)
    assert (run.code, run.rules) == (1, {"server_exit": 1})
    again = world.command("repro", run.report["groups"][0]["repro"], "--server", server).finish()
    assert again.code == 1 and "leaves" in again.stdout


def test_a_drop_has_the_time_at_which_it_dropped(world):
    flags = f"--agents 1 --duration 4 --tree {tree(world, 'hi', 'drop')}"
    run = world.run(None, "--server", node_server(world, ""), flags=flags)
    (finding,) = run.journal
    assert finding["rule"] == "abnormal_close" and finding["context"][-1]["raw"] == "drop"
    assert 0 <= finding["timestamp"] - finding["context"][-1]["timestamp"] < 1900


@pytest.mark.parametrize("form", ["%s &", "setsid -f %s >/dev/null 2>&1", "setsid -f %s; sleep 2"])
def test_a_command_that_daemonizes_is_refused_and_leaves_nothing(world, form):
    run = world.run(None, "--server", form % node_server(world, ""), flags="--agents 2")
    assert (run.code, run.rules) == (3, {}) and "put the server in the background" in run.stderr
    assert not list(running(str(world.folder / "server.js")))


def running(script):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if script.encode() in path.read_bytes():
                yield path
