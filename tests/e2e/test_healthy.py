"""No false alarms: the healthy demo server gives no finding, however the run is disturbed."""

import json
import time

import pytest

from support.world import wait_until

CORE = """capacity crash desync divergence ghost invariant latency liveness message_rate ordering
ownership protocol""".split()


@pytest.mark.parametrize("trouble", ["none", "jitter", "sigstop", "chaos"])
@pytest.mark.parametrize(
    "agents,seconds", [(40, 14), pytest.param(200, 300, marks=pytest.mark.soak)]
)
@pytest.mark.once
def test_no_finding(world, agents, seconds, trouble):
    url = world.tipo()
    chaos = "all" if trouble == "chaos" else "none"
    if trouble in ("jitter", "chaos"):
        url = world.behind_jitter(url)
    run = world.start(
        url, flags=f"--game tipo --agents {agents} --duration {seconds} --threads 2 --chaos {chaos}"
    )
    if trouble == "sigstop":
        time.sleep(seconds / 2)
        run.pause(2)
    report = run.finish(seconds + 60).report
    print(run.stdout)
    assert report["groups"] == []
    # A quarter may spoil their own logins.
    assert report["agents"]["connected"] >= (agents * 3 // 4 if trouble == "chaos" else agents)
    assert all(run.checks(name) > 0 for name in CORE)
    if trouble == "sigstop":
        assert (run.code, report["verdict"]) == (3, "inconclusive")
        assert "swarmtest itself stalled" in report["reasons"][0]
        assert report["latencyMs"]["max"] < 1000
    else:
        assert (run.code, report["verdict"]) == (0, "pass")


@pytest.mark.parametrize("seconds", [14, pytest.param(120, marks=pytest.mark.soak)])
@pytest.mark.once
def test_a_slow_link_is_no_fault_of_the_server(world, seconds):
    url = world.behind_jitter(world.tipo(), most_ms=600)
    run = world.start(url, flags=f"--game tipo --agents 60 --duration {seconds}")
    # Agents that act on old news do draw errors again and again.
    assert set(run.finish(seconds + 60).rules) <= {"repeated_error"}
    assert all(run.checks(name) > 0 for name in ("desync", "ghost", "liveness"))
    assert run.code == 0


def test_an_ordinary_room_of_fifty_is_left_alone(world, scripted):
    """This server shares no code with the demo, and uses only part of the protocol."""
    room = []

    def play(peer):
        me = f"u{peer.number}"
        for text in peer.messages():
            request = json.loads(text)
            if request["type"] == "Connect":
                peer.send({"type": "ConnectAccepted", "player_id": me, "extra": 1})
                peer.send({"type": "RoomState", "room": "hall", "players": [i for i, _ in room]})
                room.append((me, peer))
                news, hearers = {"type": "PlayerJoined"}, room[:-1]
            elif request["type"] == "Ping":
                news, hearers = {**request, "type": "Pong"}, [(me, peer)]
            else:
                news = {"type": "PlayerMoved", "at": time.monotonic_ns()}
                hearers = room[:] if request["type"] == "Move" else []
            for _, hearer in hearers:
                hearer.send({**news, "player_id": me})

    tree = world.write("walk.json", {"type": "action", "name": "move"})
    flags = "--game tipo --agents 50 --tick 200 --duration 6 --set detectors.desync=off"
    run = world.start(scripted(play).url, "--tree", tree, flags=flags)
    wait_until(lambda: len(room) == 50, "everyone to join")
    assert (run.finish().code, run.rules) == (0, {})
    assert run.checks("message_rate") > 30000
