"""`swarmtest hunt` and its detectors, against bazaar.js with one fault at a time."""

import json
import shlex

import pytest

from support.experiments import DROPS, codes, experiment, joins, mutated, player, step
from support.recordings import record
from support.world import ROOT, free_port, is_listening

SERVERS = ROOT / "tests/servers"
GAME, ADAPTER = SERVERS / "bazaar.js", SERVERS / "bazaar.lua"
# Longer than the server takes to save, and than it keeps a dropped player.
SAVED_MS, GONE_MS = 200, 1200
TICK_MS = 100


def server(*faults):
    return f"exec node {shlex.quote(str(GAME))} {{port}} {' '.join(faults)}"


def gift(how, **keys):
    return step(0, "give", {"to": player(1), "amount": 3}, **mutated("amount", how, **keys))


def pins_at_once(second_slot):
    steps = [
        step(0, "pin", {"slot": 1, "text": "fine silk"}),
        step(1, "pin", {"slot": second_slot, "text": "fresh figs"}, gap=0, control="waits"),
    ]
    return experiment("concurrency/broadcast_order/pinned", joins(2) + steps, settleMs=SAVED_MS)


def twice_at_once(action):
    steps = [step(0, action), step(1, action, gap=0, control="waits")]
    return experiment(f"concurrency/double_claim/{action}", joins(2) + steps, settleMs=SAVED_MS)


def card_after(action):
    steps = joins(3) + [step(1, action, control="omits")]
    return experiment("leak/private_leak/card", steps, {"private": ["card card"]})


def heard_after_leaving(action):
    steps = [step(1, "leave", control="omits"), step(0, action, {"text": "good day"})]
    beliefs = {"stays_in_room": ["said"]}
    return experiment("leak/room_leak/after leaving", joins(2) + steps, beliefs)


ROSTERS = {"roster": ["room players.*.id", "roster players.*.id"]}
COINS = ["roster players.*.coins"]
AS_A_PEER = mutated("from", "peer", value=player(1))
FIRST_SLOT = {"slot": {"$choice": 0}}
FIRST_NAME = {"$from": "agent-0", "sent": "hello", "path": "name"}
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
        joins(2) + [step(1, **DROPS, control="leaves"), step(2, gap=GONE_MS)],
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
    "side-door": experiment(
        "roster/overfill/by another way in",
        joins(5) + [step(6), step(6, send=JOINS_AGAIN, control="omits")],
        ROSTERS,
    ),
    "lost-seat": experiment(
        "roster/lost_seat/", joins(4) + [step(1, "leave", control="drops"), step(4, gap=GONE_MS)]
    ),
    "seat-after-drop": experiment(
        "roster/lost_seat/",
        joins(4)
        + [step(1, **DROPS, control="leaves", controlAction="leave"), step(4, gap=GONE_MS)],
    ),
    "winners-seat": experiment(
        "roster/lost_seat/",
        joins(4) + [step(1, "claim"), step(1, "leave", control="agent-2"), step(4)],
    ),
    "stale-notes": experiment(
        "snapshot/late_snapshot/pin",
        joins(2) + [step(0, "pin", {"slot": 1, "text": "fine silk"}, control="omits"), step(2)],
        {"in_snapshot": ["pin: pinned text"]},
    ),
    "double-claim": twice_at_once("claim"),
    "double-take": experiment(
        "concurrency/double_claim/take",
        joins(2)
        + [
            step(0, "pin", {"slot": 2, "text": "fine silk"}),
            step(0, "take", FIRST_SLOT),
            step(1, "take", FIRST_SLOT, gap=0, control="waits"),
        ],
        settleMs=SAVED_MS,
    ),
    "early-echo": pins_at_once(second_slot=1),
    "late-emote": experiment(
        "concurrency/broadcast_order/emoted",
        joins(4)
        + [
            step(0, "emote", {"face": 1}),
            step(0, "say", {"text": "good day"}, gap=0, control="waits"),
        ],
        settleMs=SAVED_MS,
    ),
    "trust-from": experiment(
        "identity/acts_as_another/say",
        joins(2) + [step(0, "say", {"text": "good day"}, **AS_A_PEER)],
        {"names_actor": ["say: said from"]},
    ),
    "card-leak": card_after("pass"),
    "dice-leak": experiment(
        "leak/private_leak/dice.[]",
        joins(3) + [step(1, "pass", control="omits")],
        {"private": ["dice dice.[]"]},
    ),
    "old-mailbox": experiment(
        "leak/private_leak/card",
        joins(2) + [step(1, "leave", control="omits"), step(2)],
        {"private": ["card card"]},
    ),
    "still-listening": heard_after_leaving("say"),
    "no-ticks": experiment(
        "progress/stalled_stream/",
        joins(2) + [step(1, **RETURNS)],
        {"shared_stream": ["tick"]},
        waitMs=1000,
    ),
    "stuck-turn": experiment(
        "progress/stuck_room/",
        joins(3) + [step(0, "leave", control="agent-1"), step(0, tries=["pass"]), step(3)],
        {"gated": ["pass"]},
    ),
    "endless-gift": experiment(
        "progress/hang/", joins(2) + [gift("fraction", value=1.5), step(1, "show")]
    ),
    "backlog": experiment(
        "progress/unbounded_memory/",
        joins(1) + [step(0, misbehaviour="slow_reader", control="omits")],
        waitMs=7000,
    ),
    "long-answers": experiment(
        "progress/unbounded_memory/",
        joins(1)
        + [step(0, misbehaviour="slow_reader", control="omits"), step(0, "browse", everyMs=20)],
        waitMs=7000,
    ),
}
SLOW = ("endless-gift", "backlog", "long-answers")

LOOK_ALIKES = {
    "a relayed value": (
        [],
        experiment(
            "poison/poisoned_value/emote",
            joins(2) + [step(0, "emote", {"face": 1}, **mutated("face", "retyped", value="grin"))],
            {"number": ["emoted face"]},
        ),
    ),
    "a wait for the next game": (
        ["next-game"],
        experiment(
            "roster/lost_seat/",
            joins(1) + [step(1, "leave", control="omits"), step(2, gap=GONE_MS)],
        ),
    ),
    "a showdown": ([], card_after("show")),
    "a lobby-wide chat": ([], heard_after_leaving("shout")),
    "a thing that many may do": ([], twice_at_once("show")),
    "early echoes that do not conflict": (["early-echo"], pins_at_once(second_slot=2)),
}


def replay(world, path, *faults, game=ADAPTER):
    return world.command("repro", path, "--game", game, "--server", server(*faults))


@pytest.mark.parametrize(
    "fault", [pytest.param(name, marks=[pytest.mark.soak] * (name in SLOW)) for name in FAULTS]
)
def test_each_rule_fires_on_its_fault_and_not_once_that_is_mended(world, fault):
    path = world.write("repro.json", FAULTS[fault])
    faulty, mended = replay(world, path, fault), replay(world, path)
    assert codes(faulty, mended) == [1, 0], faulty.stdout + faulty.stderr + mended.stdout


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_is_no_fault(world, name):
    faults, steps = LOOK_ALIKES[name]
    run = replay(world, world.write("repro.json", steps), *faults)
    assert codes(run) == [0], run.stdout + run.stderr


def test_two_players_with_one_name_are_not_one_who_is_listed_twice(world):
    by_name = ADAPTER.read_text().replace("set_player_id(m.id)", "set_player_id(agent.name)")
    steps = joins(1) + [step(1, **mutated("name", "peer", value=FIRST_NAME, loginMessage=0))]
    steps = experiment("roster/listed_twice/", steps, {"roster": ["roster players.*.name"]})
    run = replay(world, world.write("repro.json", steps), game=world.write("bazaar.lua", by_name))
    assert codes(run) == [0], run.stdout + run.stderr


def test_a_message_in_the_login_passes_though_nobody_gets_to_play(world):
    """As in a game that pairs its players, where one waits for the other who misbehaves."""
    waits = world.write("g.lua", 'function login() send { type = "hello" }; expect("paired") end')
    early = {"misbehaviour": "out_of_turn", "how": "before_login", "send": {"type": "create"}}
    steps = experiment("server/server_exit/", joins(1) + [step(1, **early)], game="g")
    assert codes(replay(world, world.write("repro.json", steps), game=waits)) == [0]


def test_a_check_in_lua_learns_and_is_given_its_control(world):
    check = """
        rule("debt", "bug", "A player is in debt")
        local function lowest(steps)
          local least = 0
          for _, step in ipairs(steps) do
            for _, event in ipairs(step.events) do
              for _, player in ipairs(event.type == "roster" and event.value.players or {}) do
                least = math.min(least, player.coins)
              end
            end
          end
          return least
        end
        function on_experiment(experiment)
          if experiment.believes("solvent", "roster") and lowest(experiment.steps) < 0
            and (not experiment.control or lowest(experiment.control) == 0) then
            report("debt", experiment.steps[3].text)
          end
          experiment.learn("seen", "roster", true)
        end
    """
    world.write("plugins/debts.lua", check)
    world.write("swarmtest.ini", "[detectors]\ndebts = on\n")
    steps = joins(2) + [gift("negative", value=-50)]
    path = world.write("repro.json", experiment("debts/debt/", steps, {"solvent": ["roster"]}))
    unsure = world.write("unsure.json", experiment("debts/debt/", steps))
    runs = (
        replay(world, path, "negative-gift"),
        replay(world, path),
        replay(world, unsure, "negative-gift"),
    )
    assert codes(*runs) == [1, 0, 0], runs[0].stderr


def adapter_with(world, beliefs):
    """With only one action, so that a short hunt makes every change to it."""
    text = ADAPTER.read_text().replace("game { ", f"game {{ beliefs = {beliefs}, ")
    return world.write("giver.lua", text[: text.index('plain("pin"')])


def hunt(world, *flags, budget="150s"):
    out = world.folder / f"hunt-{len(world.processes)}"
    run = world.command("hunt", "--out", out, "--seed", 1, "--budget", budget, *flags)
    run.out = out
    return run


def live_server(world, *faults):
    port = free_port()
    world.serve(["node", GAME, port, *faults], port)
    return port


@pytest.mark.parametrize(
    "beliefs", ["{ roster = 3 }", "{ roster = { 3 } }", "{ roster = { a = 3 } }"]
)
def test_a_bad_belief_is_named_with_its_file(world, beliefs):
    run = hunt(world, "--game", adapter_with(world, beliefs), "--server", server()).finish()
    assert run.code == 2 and "giver.lua" in run.stderr
    assert 'the belief "roster" needs a list of subjects, or true or false' in run.stderr


@pytest.mark.hunts
def test_from_recordings_to_proofs_that_an_interrupt_keeps(world):
    faults, titles = ["double-claim", "say-crash"], ["Two claims", "The server died"]
    har = record(world, live_server(world), lambda port: ["node", SERVERS / "play_bazaar.js", port])
    assert world.command("init", "--from", har).finish().code == 0
    run = hunt(world, "--server", f"echo {{port}} >>ports; {server(*faults)}", "--parallel", 16)
    run.stop_when(lambda: all(title in run.stderr for title in titles), "both proofs", 160)
    assert run.code == 1 and "Proved in" in run.stderr
    ports = set((world.folder / "ports").read_text().split())
    assert len(ports) > 1 and not any(is_listening("127.0.0.1", int(port)) for port in ports)
    proved = [group for group in run.report["groups"] if group["severity"] != "warning"]
    assert [group["rule"] for group in proved] == ["server_exit", "double_claim"]
    for group in proved:
        path = run.out / f"repro/{group['fingerprint']}.json"
        # It waits out the server's next tick, which may be what shows the fault.
        assert json.loads(path.read_text())["waitMs"] > TICK_MS
        runs = [replay(world, path, *planted, game="game.lua") for planted in (faults, [])]
        assert codes(*runs) == [1, 0]


def hunt_in_vain(world, game, *faults, seconds):
    """On a busy machine too few experiments fit in a short budget, so it may try a longer one."""
    flags = ["--game", game, "--group-size", 3, "--server", server(*faults), "--parallel", 16]
    for budget in (seconds, 80):
        run = hunt(world, *flags, budget=f"{budget}s").finish(120)
        assert run.report["groups"] == [], run.stdout
        if run.code != 3:
            break
    assert run.code == 0, run.stdout
    return run


@pytest.mark.hunts
def test_a_correct_server_passes(world):
    run = hunt_in_vain(world, ADAPTER, seconds=20)
    assert run.checks("poison") and run.checks("roster")


@pytest.mark.hunts
def test_a_finding_goes_when_the_adapter_denies_its_belief(world):
    denied = f'never_negative = {{ ["{COINS[0]}"] = false }}'
    game = adapter_with(world, f'{{ {denied}, private = {{ "card crad" }} }}')
    run = hunt_in_vain(world, game, "negative-gift", seconds=15)
    beliefs = run.report["hunt"]["beliefs"]
    assert COINS[0] in beliefs["number"] and COINS[0] not in beliefs["never_negative"]
    assert run.checks("poison")
    assert 'no check used the adapter\'s belief "private" about "card crad"' in run.stdout


@pytest.mark.hunts
def test_a_crash_in_a_timer_after_the_last_step_is_proved(world):
    text = ADAPTER.read_text()
    game = world.write("browser.lua", text[: text.index('plain("give"')] + 'plain("browse")')
    flags = ["--game", game, "--group-size", 3, "--parallel", 8]
    run = hunt(world, *flags, "--server", server("timer-crash"))
    run.stop_when(lambda: "The server died" in run.stderr, "the proof", 160)
    (group,) = run.report["groups"]
    path = run.out / f"repro/{group['fingerprint']}.json"
    # A browse and a departure, after the host's join if a guest does them.
    assert len(json.loads(path.read_text())["steps"]) <= 4
    runs = [replay(world, path, *planted, game=game) for planted in (["timer-crash"], [])]
    assert codes(*runs) == [1, 0]


def test_players_who_never_really_play_are_inconclusive(world):
    adapter = """
        function login() send { type = "hello", name = agent.name } expect("welcome") end
        action("wave", function() end)
    """
    flags = ["--game", world.write("idle.lua", adapter), "--server", server(), "--parallel", 2]
    run = hunt(world, *flags, budget="5s").finish()
    assert run.code == 3 and "never really played" in run.stdout, run.stdout
    assert run.report["groups"] == []


@pytest.mark.hunts
def test_a_live_server_that_stays_down_ends_the_hunt_without_a_proof(world):
    adapter = """
        function login()
          send { type = "hello", name = agent.name }
          state.id = expect("welcome").id
          send { type = "create" }
          expect("room")
        end
        action("say", function() send { type = "say", from = state.id, text = "good day" } end)
    """
    url = f"ws://127.0.0.1:{live_server(world, 'say-crash')}"
    run = hunt(
        world, "--game", world.write("talk.lua", adapter), "--url", url, budget="60s"
    ).finish()
    assert run.code == 3 and "stayed down" in run.stdout and "not proved" in run.stdout, run.stdout
    assert [(g["rule"], g["severity"]) for g in run.report["groups"]] == [
        ("server_down", "warning")
    ]
    assert any("does say" in step for step in run.report["findings"][0]["metadata"]["steps"])
