"""A recording, judged again with no server, gives what the live run gave."""

import json

import pytest

from support import games
from support.world import FAULTS
from test_faults import HURRY, NEED_CHAOS


def groups(report):
    return sorted((group["fingerprint"], group["count"]) for group in report["groups"])


def replay(world, *words):
    out = world.folder / f"replay-{len(world.processes)}"
    again = world.command("replay", *words, "--out", out)
    again.out = out
    return again.finish()


def record(world, *faults, flags="--duration 3"):
    flags = f"--game tipo --agents 8 --stagger 10 --tick 20 --record run.rec {flags}"
    return world.run(world.tipo(*faults), flags=flags), world.folder / "run.rec"


IN_CI = {"flee-crash", "skip-join-notice", "pick-up-race", "move-index-unchecked"}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "fault", [f if f in IN_CI else pytest.param(f, marks=pytest.mark.soak) for f in FAULTS]
)
def test_replay_gives_the_live_groups_and_counts(world, fault, threads):
    url, server = world.tipo_command(fault)
    flags = (
        f"--game tipo --agents 40 --stagger 30 --seed 1 {HURRY} --threads {threads} "
        f"--chaos {NEED_CHAOS.get(fault, 'none')} --set detector.server.growth_window=10s"
    )
    run = world.start(url, "--server", server, "--record", "run.rec", flags=flags)
    run.stop_when(lambda: FAULTS[fault] in run.stderr, FAULTS[fault], 70)
    assert FAULTS[fault].split("/")[1] in run.rules
    assert groups(replay(world, "run.rec").report) == groups(run.report)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("game", ["socket.io", "colyseus17"])
def test_a_lua_adapter_replays(world, game, threads):
    url, script = games.serve(world, game, "negative-hp").url, games.example(game)
    flags = f"--agents 20 --stagger 10 --tick 30 --threads {threads} --record run.rec"
    run = world.start(url, "--game", script, flags=flags)
    run.stop_when(lambda: len(run.journal) > 1, "findings")
    assert groups(run.report)
    assert groups(replay(world, "run.rec", "--game", script).report) == groups(run.report)


def test_a_new_detector_judges_an_old_run(world):
    run, path = record(world)
    world.compile("sdk/examples/large_message.c", "mine/large_message.so")
    again = replay(
        world,
        path,
        *"--plugin-path mine --set detectors.large_message=on".split(),
        *"--set detector.large_message.max_bytes=50".split(),
    )
    assert run.rules == {} and {g["category"] for g in again.report["groups"]} == {"large_message"}


def test_one_agents_conversation(world):
    _, path = record(world)
    said = world.command("replay", path, "--agent", "agent-3").finish()
    connects = [line for line in said.stdout.splitlines() if '"Connect"' in line]
    assert said.code == 0 and len(connects) == 1 and "agent-3" in connects[0]
    assert "ConnectAccepted" in said.stdout


def test_cut_damaged_and_newer_recordings(world):
    run, path = record(world)
    whole = path.read_bytes()
    cut = replay(world, world.write("cut.rec", whole[: len(whole) * 2 // 3]))
    assert cut.code == 3 and "the recording is cut short" in cut.stdout
    assert 0 < cut.report["messages"]["received"] < run.report["messages"]["received"]
    damaged = bytearray(whole)
    damaged[len(whole) // 2] ^= 0xFF
    refused = replay(world, world.write("bad.rec", bytes(damaged)))
    assert refused.code == 2 and "bad.rec: it is damaged at offset" in refused.stderr
    newer = replay(world, world.write("new.rec", whole.replace(b"\1\0\0\0", b"\7\0\0\0", 1)))
    assert newer.code == 2 and "format version 7" in newer.stderr


def test_a_full_disk_ends_the_recording_and_not_the_run(world):
    run = world.run(world.tipo(), flags="--game tipo --agents 2 --duration 3 --record /dev/full")
    assert "No space left" in run.stderr and (run.code, run.report["verdict"]) == (0, "pass")
    assert any("record" in note for note in run.report["notes"])


def test_secrets_are_masked_and_the_recording_still_replays(world, scripted):
    world.write("users.csv", "name,password\nann,hunter2-very-secret\n")
    login = 'send { type = "login", password = credentials.password } expect "login"'
    world.write("game.lua", f"function login() {login} end")
    server = scripted(lambda peer: [peer.send(json.loads(text)) for text in peer.messages()])
    flags = "--game game.lua --credentials users.csv --agents 1 --duration 2 --record run.rec"
    run = world.run(server.url, flags=flags)
    said = world.command(*"replay run.rec --game game.lua --agent agent-0".split()).finish()
    assert '"password"' in said.stdout and "hunter2" not in said.stdout
    again = replay(world, "run.rec", "--game", "game.lua")
    assert again.report["agents"] == run.report["agents"] and again.code == run.code == 0


@pytest.mark.parametrize("password", ["1", "12", "true", "team"])
def test_a_short_password_does_not_change_a_replay(world, password):
    world.write("users.csv", "user,password\n" + f"ann,{password}\n" * 8)
    flags = "--duration 4 --seed 1 --check-interval 300ms --credentials users.csv"
    run, path = record(world, "damage-not-clamped", flags=flags)
    assert run.rules and groups(replay(world, path).report) == groups(run.report)


def test_only_a_recording_is_written_over(world):
    path = world.write("users.csv", "user\n")
    run = world.run("ws://127.0.0.1:1", "--record", path)
    assert run.code == 2 and path.read_text() == "user\n"
