"""The hunt's checks of ticks, hosts, seats and snapshots, against regatta.js."""

import shlex

import pytest

from support.experiments import DROPS, codes, experiment, joins, mutated, player, step
from support.world import ROOT

GAME, ADAPTER = ROOT / "tests/servers/regatta.js", ROOT / "tests/servers/regatta.lua"
TICKS_MS, GONE_MS = 400, 1200
ROSTER = {"roster": ["crew crew.*.id"]}
AS_A_PEER = mutated("id", "peer", value=player(1))


def regatta(group, steps, beliefs=None, **keys):
    return experiment(group, steps, beliefs, game="regatta", groupSize=8, **keys)


def late_join(*actions):
    steps = [step(0, action) for action in actions[:-1]] + [step(0, actions[-1], control="omits")]
    return regatta(f"snapshot/late_snapshot/{actions[-1]}", joins(2) + steps + [step(2)])


def filled_after(action):
    steps = [step(0), step(0, action, control="omits"), step(1), step(2), step(3)]
    return regatta(f"roster/lost_seat/{action}", steps, ROSTER)


def stuck(action, *steps):
    tries = step(0, tries=[action], gap=600)
    return regatta("progress/stuck_room/", [*joins(3), *steps, tries], {"gated": [action]})


HOST_DROPS = stuck("start", step(0, **DROPS, control="leaves", controlAction="leave"))
BACK_FROM_THE_GALLERY = regatta(
    "roster/overfill/by another way in",
    joins(5) + [step(1, "watch", control="omits"), step(5), step(1, "sail")],
    ROSTER,
)
IN_LOGIN = {"misbehaviour": "out_of_turn", "how": "before_login", "loginMessage": 1}

FAULTS = {
    "negative-bet": regatta(
        "poison/negative_amount/bet",
        [step(0), step(0, "bet", **mutated("stake", "negative", value=-50))],
        {"never_negative": ["crew crew.*.coins"]},
    ),
    "unsaved-color": late_join("paint"),
    "unsaved-unload": late_join("load", "unload"),
    "open-votes": regatta(
        "leak/private_leak/word",
        joins(2)
        + [
            step(0, "vote", {"word": "starboard"}, control="omits"),
            step(1, misbehaviour="reconnect"),
        ],
        {"sealed": ["vote word"]},
    ),
    "open-cards": regatta(
        "leak/private_leak/card",
        joins(2) + [step(0, "play", control="omits")],
        {"private": ["welcome card"]},
    ),
    "any-helm": regatta(
        "identity/acts_as_another/steer", joins(2) + [step(0, "steer", gap=TICKS_MS, **AS_A_PEER)]
    ),
    "any-hat": regatta(
        "identity/acts_as_another/wear",
        joins(2) + [step(0, "wear", **AS_A_PEER)],
        {"names_actor": ["wear: crew crew.*.hat"]},
    ),
    "old-timer": regatta(
        "roster/lost_seat/after a return",
        joins(2)
        + [step(1, misbehaviour="reconnect", how="overlapping", control="omits")]
        + [step(2, gap=GONE_MS)],
        ROSTER,
    ),
    "dead-loop": regatta(
        "progress/stalled_stream/for a newcomer",
        [step(0), step(0, "leave", gap=TICKS_MS, control="omits"), step(1)],
        waitMs=2 * TICKS_MS,
    ),
    "left-paused": regatta(
        "progress/stalled_stream/for everybody",
        joins(2) + [step(0, "pause", gap=TICKS_MS), step(0, "leave", control="agent-1")],
        waitMs=2100,
    ),
    "no-new-host": HOST_DROPS,
    "left-in-launch": stuck("launch", step(0, "launch"), step(0, "leave", control="agent-1")),
    "gallery-door": BACK_FROM_THE_GALLERY,
    "lost-sail": filled_after("new_sail"),
    "gone-in-login": regatta(
        "roster/ghost/",
        [step(0), step(1, leaves=True, control="drops", **IN_LOGIN), step(2, gap=GONE_MS)],
        ROSTER,
    ),
}

LOOK_ALIKES = {
    "a passing event at a thing": ([], late_join("flare")),
    "a frame counter that rises after a step to the left": (
        [],
        regatta(
            "poison/negative_amount/steer",
            [step(0), step(0, "steer", {"x": -1}, gap=TICKS_MS, **mutated("x", "negative"))],
            {"never_negative": ["tick frame"]},
        ),
    ),
    "a stream that ends with the player who started it": (
        [],
        regatta(
            "progress/stalled_stream/for everybody",
            joins(2) + [step(0, "row"), step(0, "leave", gap=TICKS_MS, control="agent-1")],
            {"periodic": ["wake"]},
            waitMs=2100,
        ),
    ),
    "a text that the player did not choose": (
        ["open-votes"],
        regatta(
            "leak/private_leak/word",
            joins(2) + [step(0, "abstain", control="omits"), step(1, misbehaviour="reconnect")],
            {"sealed": ["vote word"]},
        ),
    ),
    "a way out that leads to the same room": (
        [],
        regatta(
            "roster/ghost/",
            joins(2) + [step(1, "flare", control="drops"), step(2, gap=GONE_MS)],
            {"leaves": ["flare"], **ROSTER},
        ),
    ),
    "a bot in the last seat": ([], filled_after("add_bot")),
    "a watcher in the list of the crew": (["one-list"], BACK_FROM_THE_GALLERY),
    "a wait for the host": (["long-grace"], HOST_DROPS),
    "a lot that goes with its seller": (
        [],
        stuck("bid", step(0, "sell"), step(0, "leave", control="agent-1")),
    ),
}


def replay(world, path, *faults):
    server = f"exec node {shlex.quote(str(GAME))} {{port}} {' '.join(faults)}"
    return world.command("repro", path, "--game", ADAPTER, "--server", server)


@pytest.mark.parametrize("fault", FAULTS)
def test_each_check_fires_on_its_fault_and_not_once_that_is_mended(world, fault):
    path = world.write("repro.json", FAULTS[fault])
    faulty, mended = replay(world, path, fault), replay(world, path)
    assert codes(faulty, mended) == [1, 0], faulty.stdout + faulty.stderr + mended.stdout


@pytest.mark.once
@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_is_no_fault(world, name):
    faults, steps = LOOK_ALIKES[name]
    run = replay(world, world.write("repro.json", steps), *faults)
    assert codes(run) == [0], run.stdout + run.stderr
