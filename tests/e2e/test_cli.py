"""Flags, the INI file, reports, secrets and signals."""

import json
import os
import pty
import signal

import pytest

from support.world import BUILD, ROOT, send, wait_until


def noisy(peer):
    peer.send({"type": "RoomState", "echo": peer.head.decode()[:1500]})
    for _ in range(150):
        peer.send({"type": "Error", "code": "Boom\x1b[31m", "message": peer.head.decode()})
    peer.idle()


NOISY = "--game tipo --agents 2 --duration 1 --set detectors.message_rate=off"


@pytest.mark.parametrize(
    "words,message",
    [
        ("rnu", 'did you mean "run"'),
        ("run", "--url"),
        ("run --agnets 3", 'did you mean "--agents"'),
        ("run --url", "--url needs a value"),
        ("run --url http://127.0.0.1", "ws:// or wss://"),
        ("run --agents 0", "--agents: 0 is out of range"),
        ("run --duration soon", "expected a time"),
        ("run --fail-on bad", "expected crash, bug"),
        ("run --game tippo", 'did you mean "tipo"'),
        ("run --game none.so", "none.so: cannot be read"),
        ("run --config none.ini", "none.ini: cannot be read"),
        ("run --set agents=3", "SECTION.KEY=VALUE"),
        ("run --set detector.crash.silense=1s", 'did you mean "silence"'),
        ("run --set detector.crsh.silence=1s", 'did you mean "crash"'),
        ("run --set detecters.crash=on", 'did you mean "detectors"'),
        ("run --url ws://127.0.0.1:1 --header nocolon", "Name: value"),
        ("run --url ws://127.0.0.1:1 --tree none.json", "none.json: cannot be read"),
        ("run --url ws://127.0.0.1:1 --out /dev/null/x", "/dev/null/x"),
        ("run --url wss://127.0.0.1:1 --ca-file /dev/null", "no PEM certificate"),
    ],
)
def test_bad_usage(world, words, message):
    run = world.command(*words.split()).finish()
    assert (run.code, run.stdout) == (2, "") and message in run.stderr
    assert not (world.folder / "reports").exists()


def test_an_unknown_empty_section_has_its_line(world):
    world.write("swarmtest.ini", "[run]\n\n[detector]\n")
    run = world.command("run").finish()
    assert run.code == 2 and "swarmtest.ini:3: unknown section" in run.stderr


def test_flags_win_over_the_file_and_paths_are_relative_to_it(world, scripted):
    server = scripted()
    world.write("team/wait.json", {"type": "wait", "ticks": 1})
    ini = world.write(
        "team/a.ini",
        f"[run]\nurl={server.url}\nagents=7\nduration=1\nseed=4\ntree=wait.json\nout=results\n"
        "header=X-A: file\nheader=X-B: file\n",
    )
    words = ["--agents", "5", "--agents=2", "--header", "x-a: flag", "--json"]
    run = world.command("run", "--config", ini, *words).finish()
    assert run.stdout == (world.folder / "team/results/report.json").read_text()
    report = json.loads(run.stdout)
    assert (report["agents"]["requested"], report["seed"]) == (2, 4)
    head = server.peers[0].head
    assert b"x-a: flag" in head and b"X-B: file" in head and b"X-A: file" not in head


def test_the_example_ini_file_works(world):
    run = world.run(world.tipo(), "--config", ROOT / "swarmtest.ini", "--duration", "2")
    assert run.code == 0 and run.report["game"] == "tipo"


def test_counts_are_exact_and_findings_are_capped(world, scripted):
    run = world.run(scripted(noisy).url, flags=NOISY)
    report, finding = run.report, run.journal[0]
    assert (run.code, report["format"], report["verdict"]) == (1, 1, "fail")
    assert report["reasons"][0] == "300 findings at or above bug"
    assert run.rules == {"unexpected_error": 300}
    assert report["findings"] == run.journal and len(run.journal) == 100
    assert (finding["id"], finding["fingerprint"]) == ("f1", report["groups"][0]["fingerprint"])
    assert finding["agentId"] == "agent-0"
    assert [m["direction"] for m in finding["context"]] == ["sent", "received", "received"]
    assert 0 <= finding["timestamp"] - report["startedAt"] < 1000
    assert run.stderr.count("protocol/unexpected_error") == 1
    assert "\x1b" not in run.stdout + run.stderr


@pytest.mark.parametrize("fail_on,code", [("crash", 0), ("jank", 1), ("never", 0)])
def test_fail_on(world, scripted, fail_on, code):
    server = scripted(lambda peer: (peer.send(b"\xff"), peer.idle()))
    flags = "--agents 2 --duration 1 --ping-interval 100ms"
    run = world.run(server.url, "--fail-on", fail_on, flags=flags)
    assert (run.code, run.rules) == (code, {"malformed_message": 2})


def test_secrets_reach_no_output(world, scripted):
    server = scripted(noisy)
    world.write(
        "swarmtest.ini",
        "[run]\nurl = ${SERVER}\nheader = X-Key: ${KEY}\nheader=Cookie: a=1; sid=cookie-hunter2\n",
    )
    env = {**os.environ, "SERVER": server.url + "/?key=query-hunter2", "KEY": "env/hunter2"}
    bearer = "Authorization: Bearer " + "hunter2" * 600
    run = world.run(None, "--header", bearer, flags=NOISY, env=env)
    assert server.peers[0].head.count(b"hunter2") == 603 and run.rules
    files = [*run.out.rglob("*.json*"), *world.folder.glob("trees/*/*")]
    output = run.stdout + run.stderr + "".join(path.read_text() for path in files)
    assert "hunter2" not in output
    assert run.report["url"].startswith(server.url)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_loses_no_finding(world, scripted, number):
    run = world.start(scripted(noisy).url, flags=NOISY + " --duration 1h")
    wait_until(lambda: len(run.journal) == 100, "findings")
    run.process.send_signal(number)
    assert len(run.finish().journal) == 100
    if number == signal.SIGKILL:
        assert {path.name for path in run.out.iterdir()} - {"repro"} == {"findings.jsonl"}
    else:
        assert (run.code, run.report["verdict"]) == (1, "fail")


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_colour_follows_the_terminal(world, no_colour):
    reader, writer = pty.openpty()
    env = {**os.environ, "NO_COLOR": no_colour, "TERM": "xterm"}
    run = world.command("plugin", "check", BUILD / "plugins/crash.so", stdout=writer, env=env)
    assert run.finish().code == 0
    shown = os.read(reader, 4096)
    assert b"crash" in shown and (b"\x1b[" in shown) == (not no_colour)


def test_one_seed_gives_one_agent_the_same_choices_on_any_threads(world, scripted):
    heard = []
    tree = world.write(
        "t.json", {"type": "action", "name": "send", "params": {"text": "{{name}} {{random}}"}}
    )
    server = scripted(lambda peer: heard[-1].append(list(peer.messages())[:5]))
    for flags in ("--seed 5 --threads 1", "--seed 5 --threads 3", "--seed 6"):
        heard.append([])
        world.run(server.url, "--tree", tree, flags=f"--agents 4 --duration 1 --tick 10 {flags}")
        wait_until(lambda: len(heard[-1]) == 4, "the server")
    assert [len(messages) for run in heard for messages in run] == [5] * 12
    assert sorted(heard[0]) == sorted(heard[1]) != sorted(heard[2])


@pytest.mark.parametrize("slip", ["{{ name }}", "{{Name}}", "{{random:1,5}}", "__random__"])
def test_a_mistyped_placeholder_is_refused(world, slip):
    tree = world.write("tree.json", send(json={"to": [slip]}))
    run = world.run("ws://127.0.0.1:1", "--tree", tree)
    assert run.code == 2 and slip in run.stderr and "tree.json" in run.stderr


def test_a_tree_for_another_game_says_what_chose_this_one(world):
    world.write("swarmtest.ini", "[run]\ngame = tipo\n")
    run = world.run("ws://127.0.0.1:1", "--tree", world.write("tree.json", send(text="hi")))
    assert run.code == 2 and "the game is tipo, from swarmtest.ini:2" in run.stderr
