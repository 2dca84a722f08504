"""`swarmtest hunt` and its detectors, against bazaar.js with one fault at a time."""

import json
import subprocess

import pytest

from support.recordings import record
from support.world import ROOT, free_port

SERVERS = ROOT / "tests/servers"
ADAPTER = SERVERS / "bazaar.lua"
SETTLE_MS = 60
# Longer than the server takes to save, and than it keeps a dropped player.
SAVED_MS, GONE_MS = 200, 1200


def server(*faults):
    return f"exec node {SERVERS}/bazaar.js {{port}} {' '.join(faults)}"


def fingerprint(*texts):
    """As host/base/hash.c has it. Saved reproductions rest on it, so it never changes."""

    def scramble(bits):
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return bits ^ bits >> 31

    bits = 0
    for data in map(str.encode, texts):
        bits = (bits + (len(data) + 1) * 0x9E3779B97F4A7C15) % 2**64
        for at in range(0, len(data) + 1, 8):
            bits = scramble(bits ^ int.from_bytes(data[at : at + 8], "little"))
    return f"{bits >> 32:08x}"


def step(agent, action=None, params=None, **keys):
    """Without an action, the agent joins. `gap` is the milliseconds since the step before."""
    acts = {"action": action, "params": params or {}} if action else {}
    return {"agent": f"agent-{agent}", **acts, **keys}


def joins(count):
    return [step(agent) for agent in range(count)]


def player(agent):
    return {"$player": f"agent-{agent}"}


def mutated(path, how, **keys):
    return {"misbehaviour": "mutate", "path": path, "how": how, "control": "behaves", **keys}


def experiment(group, steps, beliefs=None, **keys):
    """A reproduction as a hunt saves it, of the group "DETECTOR/RULE/KIND"."""
    detector, rule, kind = group.split("/")
    timed, now = [], 0
    for keys_of_step in map(dict, steps):
        now += keys_of_step.pop("gap", keys.get("settleMs", SETTLE_MS))
        timed.append({**keys_of_step, "atMs": now})
    return {
        "format": 1,
        "game": "bazaar",
        "fingerprint": fingerprint(detector, rule, kind),
        "finding": {"category": detector, "rule": rule, "kind": kind, "title": rule},
        "groupSize": 6,
        "tickMs": 10,
        "settleMs": SETTLE_MS,
        "waitMs": SAVED_MS,
        "steps": timed,
        "beliefs": {"periodic": ["tick"], "leaves": ["leave"], **(beliefs or {})},
        **keys,
    }


def gift(how, **keys):
    return step(0, "give", {"to": player(1), "amount": 3}, **mutated("amount", how, **keys))


def pins_at_once(second_slot):
    steps = [
        step(0, "pin", {"slot": 1, "text": "fine silk"}),
        step(1, "pin", {"slot": second_slot, "text": "fresh figs"}, gap=0, control="waits"),
    ]
    return experiment("race/broadcast_order/pinned", joins(2) + steps, settleMs=SAVED_MS)


def twice_at_once(action):
    steps = [step(0, action), step(1, action, gap=0, control="waits")]
    return experiment(f"race/double_claim/{action}", joins(2) + steps, settleMs=SAVED_MS)


def card_after(action):
    steps = joins(3) + [step(1, action, control="omits")]
    return experiment("leak/private_leak/card card", steps, {"private": ["card card"]})


def heard_after_leaving(action):
    steps = [step(1, "leave", control="omits"), step(0, action, {"text": "good day"})]
    beliefs = {"stays_in_room": ["said"]}
    return experiment("leak/room_leak/after leaving", joins(2) + steps, beliefs)


DROPS = {"misbehaviour": "drop", "how": "stay_away"}
ROSTERS = {"roster": ["room players.*.id", "roster players.*.id"]}
COINS = ["roster players.*.coins"]
AS_A_PEER = mutated("from", "peer", value=player(1))
RETURNS = {"misbehaviour": "reconnect", "how": "overlapping", "control": "omits"}
JOINS_AGAIN = {"type": "join", "code": {"$from": "agent-1", "received": "room", "path": "code"}}

FAULTS = {
    "any-amount": experiment(
        "poison/poisoned_value/give", joins(2) + [gift("retyped", value="many")], {"number": COINS}
    ),
    "negative-gift": experiment(
        "poison/negative_amount/give",
        joins(2) + [gift("negative", value=-50)],
        {"never_negative": COINS},
    ),
    "ghost": experiment(
        "roster/ghost/",
        joins(2) + [step(1, **DROPS, control="omits"), step(2, gap=GONE_MS)],
        ROSTERS,
    ),
    "join-twice": experiment(
        "roster/listed_twice/", joins(2) + [step(1, send=JOINS_AGAIN, control="omits")], ROSTERS
    ),
    "overfill": experiment(
        "roster/overfill/",
        joins(4) + [step(agent, gap=0, control="waits") for agent in (4, 5)],
        ROSTERS,
        settleMs=SAVED_MS,
    ),
    "lost-seat": experiment(
        "roster/lost_seat/", joins(4) + [step(1, "leave", control="drops"), step(4, gap=GONE_MS)]
    ),
    "stale-notes": experiment(
        "snapshot/late_snapshot/pin",
        joins(2) + [step(0, "pin", {"slot": 1, "text": "fine silk"}, control="omits"), step(2)],
        {"in_snapshot": ["pin: pinned text"]},
    ),
    "double-claim": twice_at_once("claim"),
    "early-echo": pins_at_once(second_slot=1),
    "trust-from": experiment(
        "identity/acts_as_another/say",
        joins(2) + [step(0, "say", {"text": "good day"}, **AS_A_PEER)],
        {"names_actor": ["say: said from"]},
    ),
    "card-leak": card_after("pass"),
    "still-listening": heard_after_leaving("say"),
    "no-ticks": experiment(
        "progress/stalled_stream/",
        joins(2) + [step(1, **RETURNS)],
        {"shared_stream": ["tick"]},
        waitMs=1000,
    ),
    "stuck-turn": experiment(
        "progress/stuck_room/",
        joins(3) + [step(0, "leave", control="agent-1"), step(0, tries=["pass"])],
        {"gated": ["pass"]},
    ),
    "endless-gift": experiment("progress/hang/", joins(2) + [gift("fraction", value=1.5)]),
    "backlog": experiment(
        "progress/unbounded_memory/",
        joins(1) + [step(0, misbehaviour="slow_reader", control="omits")],
        waitMs=7000,
    ),
}
# The ghost's control must leave too, to show that a player can be gone by then.
FAULTS["ghost"]["steps"][2] = {**FAULTS["ghost"]["steps"][2], "control": "same"}
SLOW = ("endless-gift", "backlog")

LOOK_ALIKES = {
    "a relayed value": (
        [],
        experiment(
            "poison/poisoned_value/emote",
            joins(2) + [step(0, "emote", {"face": 1}, **mutated("face", "retyped", value="grin"))],
            {"number": ["emoted face"]},
        ),
    ),
    "a showdown": ([], card_after("show")),
    "a lobby-wide chat": ([], heard_after_leaving("shout")),
    "a thing that many may do": ([], twice_at_once("show")),
    "early echoes that do not conflict": (["early-echo"], pins_at_once(second_slot=2)),
}


def replay(world, path, *faults, game=ADAPTER):
    return world.command("repro", path, "--game", game, "--server", server(*faults)).finish()


@pytest.mark.parametrize(
    "fault", [pytest.param(name, marks=[pytest.mark.soak] * (name in SLOW)) for name in FAULTS]
)
def test_each_rule_fires_on_its_fault_and_not_once_that_is_mended(world, fault):
    path = world.write("repro.json", FAULTS[fault])
    faulty, mended = replay(world, path, fault), replay(world, path)
    assert (faulty.code, mended.code) == (1, 0), faulty.stdout + faulty.stderr + mended.stdout


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_is_no_fault(world, name):
    faults, steps = LOOK_ALIKES[name]
    run = replay(world, world.write("repro.json", steps), *faults)
    assert run.code == 0, run.stdout + run.stderr
