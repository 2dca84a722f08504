"""Right behaviour that once looked like a fault."""

import os
import sys
import threading
import time

import pytest

from support.scripted import PING, PONG

FLAGS = "--agents 2 --duration 3 --tick 20ms --stagger 0 --check-interval 300ms --no-save"


def play(world, server, script, flags=FLAGS):
    return world.run(server.url, "--game", world.write("game.lua", script), flags=flags)


@pytest.mark.parametrize(
    "call,rules",
    [("add_player(m.other)", []), ("set_players { m.other, m.other }", ["duplicate_player"])],
)
def test_only_a_list_with_an_id_twice_lists_it_twice(world, scripted, call, rules):
    def script(peer):
        for count, _ in enumerate(peer.messages()):
            peer.send({"type": "seen", "me": peer.number, "other": 1 - peer.number, "n": count})

    adapter = f"""
        function on.seen(m)
          if not agent.player_id then set_player_id(m.me) enter_room("hall", {{}}) end
          {call}
        end
        action("look", function() send {{}} end)
    """
    run = play(world, scripted(script), adapter)
    assert (run.code, list(run.rules)) == (len(rules), rules) and run.checks("ghost")


def test_many_lines_in_one_frame_are_no_flood(world, scripted):
    def script(peer):
        for _ in peer.messages():
            peer.send("\n".join(["#####"] * 20 + [f"row {row}" for row in range(100)]))

    adapter = 'game { codec = "lines" } action("map", function() send "map" end)'
    run = play(world, scripted(script), adapter, FLAGS + " --tick 100ms")
    assert (run.code, run.rules) == (0, {}) and run.checks("message_rate")


@pytest.mark.hunts
def test_jank_on_an_overloaded_machine_is_not_blamed_on_the_server(world, scripted):
    def slow_at_times(peer):
        began = time.monotonic()
        while True:
            opcode, payload = peer.read_frame()
            delay = 0.7 * (2 < time.monotonic() - began < 2.5)
            if opcode == PING:
                threading.Timer(delay, peer.send, [payload, PONG]).start()

    for _ in range(4 * os.cpu_count()):
        world.spawn(["nice", "-n", 19, sys.executable, "-c", "while True: pass"])
    flags = "--agents 2 --duration 4 --stagger 0 --ping-interval 100ms --fail-on jank"
    run = world.run(scripted(slow_at_times).url, flags=flags)
    assert [(group["rule"], group["severity"]) for group in run.report["groups"]] == [
        ("spike", "warning")
    ]
    assert run.code == 3 and "this machine was overloaded" in run.stderr
