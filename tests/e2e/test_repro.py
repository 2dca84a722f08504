"""Reproductions: written by a run, played, shrunk, and kept in the library."""

import json
import signal
import time

import pytest

from support import games
from support.experiments import experiment, step
from support.world import free_port, wait_until
from test_chaos import under_chaos

PLAY = "--game tipo --agents 10 --stagger 10 --tick 20 --seed 1"


def find(world, fault, flags=""):
    url, server = world.tipo_command(fault)
    run = world.start(url, "--server", server, flags=f"{PLAY} {flags}")
    run.stop_when(lambda: run.journal, "a finding")
    path = run.out / "repro" / f"{run.report['groups'][0]['fingerprint']}.json"
    return path, ["--url", url, "--server", server]


def steps(path):
    return json.loads(path.read_text())["steps"]


def library(world):
    return {p.name: p.read_text() for p in (world.folder / "trees/tipo").glob("*.json")}


def test_a_reproduction_shrinks_and_fails_until_the_bug_is_fixed(world):
    path, target = find(world, "travel-kick")
    before = len(steps(path))
    shrunk = world.command("shrink", path, "--output", "small.json", *target).finish(130)
    small = world.folder / "small.json"
    assert shrunk.code == 0 and len(steps(path)) == before
    assert [step["action"] for step in steps(small)] == ["travel"]
    assert "joins and does travel with station" in shrunk.stdout
    again = world.command("repro", small, "--times", 3, *target).finish()
    assert again.code == 1 and "3 of 3" in again.stdout
    assert world.command("repro", small, "--url", world.tipo()).finish().code == 0
    nobody = f"ws://127.0.0.1:{free_port()}"
    assert world.command("repro", small, "--url", nobody).finish().code == 3
    world.write("suite/one.json", small.read_text())
    world.write("suite/two.json", small.read_text().replace('"travel"', '"travle"'))
    suite = world.command("repro", "suite", *target).finish()
    assert suite.code == 1 and "1 failed, 0 passed, 1 could not run" in suite.stdout
    assert "two.json" in suite.stderr and "travle" in suite.stderr


def test_shrinking_leaves_no_misbehaviour_that_the_fault_does_not_need(world):
    path, target = find(world, "heal-not-capped")
    actions = ["start_battle", "battle_attack", "battle_flee", "heal"]
    needed = [{"agent": "agent-0", "action": action} for action in actions]
    needed[-1]["misbehaviour"] = "repeat"
    path.write_text(json.dumps({**json.loads(path.read_text()), "steps": needed}))
    assert world.command("shrink", path, *target).finish(130).code == 0
    assert steps(path)[-1]["action"] == "heal" and "misbehaviour" not in steps(path)[-1]


def test_a_crash_shrinks_though_its_agent_is_in_another_state_when_played_again(world):
    url, server = world.tipo_command("move-index-unchecked")
    target = ["--url", url, "--server", server]
    crash = {"action": "battle_attack", "params": {"move_index": 1}, "misbehaviour": "mutate"}
    crash |= {"how": "negative", "path": "move_index"}
    history = [{"action": "start_battle"}, *[{"action": "battle_flee"}] * 70, crash]
    played = [{"agent": "agent-0", "atMs": 10 * i, **step} for i, step in enumerate(history)]
    crowd = [{"agent": "agent-3", "atMs": 0}]
    repro = {"format": 1, "game": "tipo", "fingerprint": "b5ca35d4", "steps": crowd + played}
    path = world.write("crash.json", json.dumps(repro))
    whole = world.command("repro", path, *target).finish()
    assert whole.code == 3 and "steps were not on offer" in whole.stderr
    assert world.command("shrink", path, *target).finish(130).code == 0
    assert [step["action"] for step in steps(path)] == ["start_battle", "battle_attack"]


def test_an_interrupted_shrink_keeps_its_best_and_the_original(world):
    path, target = find(world, "flee-crash")
    original = path.read_text()
    shrink = world.command("shrink", path, *target)
    wait_until(lambda: shrink.stderr.count("  try ") > 1, "some progress", 100)
    shrink.process.send_signal(signal.SIGINT)
    assert shrink.finish().code == 0 and len(steps(path)) < len(json.loads(original)["steps"])
    assert path.with_suffix(".json.full").read_text() == original


@pytest.mark.once
def test_a_bounded_history_says_that_it_was_cut(world):
    path, _ = find(world, "skip-join-notice", "--max-history-bytes 4096")
    assert json.loads(path.read_text())["historyCut"] is True


@pytest.mark.parametrize(
    "change,complaint",
    [
        ({"format": 9}, "9"),
        ({"steps": [{"agent": "bob", "atMs": 0}]}, "steps[0]"),
        ({"game": "../x"}, "--game"),
        ({"fingerprint": "00AAA37B"}, "fingerprint"),
    ],
)
def test_a_bad_reproduction_is_refused(world, change, complaint):
    good = {"format": 1, "game": "tipo", "fingerprint": "00000000", "steps": [{"agent": "agent-0"}]}
    path = world.write("bad.json", {**good, **change})
    run = world.command("repro", path, "--url", "ws://127.0.0.1:1").finish()
    assert run.code == 2 and "bad.json" in run.stderr and complaint in run.stderr


CHAT = {"agent": "agent-0", "action": "chat"}


@pytest.mark.parametrize(
    "fault,more,cause",
    [
        ([], [{"agent": "agent-0", "action": "battle_flee"}], "last step"),
        ([], [{**CHAT, "misbehaviour": "out_of_turn", "how": "before_login"}], "last step"),
        ([], [{"agent": "agent-0", "action": "battle_flee"}] * 3 + [CHAT], "not on offer"),
        (
            ["flee-crash"],
            [{**CHAT, "action": a} for a in ("start_battle", "battle_attack", "battle_flee")],
            "another fault",
        ),
    ],
)
def test_steps_that_did_not_run_are_no_pass(world, fault, more, cause):
    head = {"format": 1, "game": "tipo", "fingerprint": "00000000", "waitMs": 300}
    path = world.write("r.json", {**head, "steps": [CHAT, CHAT, *more]})
    run = world.command("repro", path, "--url", world.tipo(*fault)).finish()
    assert run.code == 3 and cause in run.stderr


def test_a_suite_does_not_pass_over_a_mistyped_file(world):
    world.write("suite/a.json", {"format": 1, "game": "tipo", "fingerprint": "0" * 8, "Steps": []})
    run = world.command("repro", "suite", "--url", world.tipo()).finish()
    assert run.code == 3 and "1 could not run" in run.stdout


def test_the_library_keeps_what_found_a_fault_and_plays_it_again(world):
    find(world, "travel-kick", "--explore-only --no-save")
    assert library(world) == {}
    path, _ = find(world, "travel-kick", "--explore-only")
    assert f"repro-{path.name}" in library(world) and len(library(world)) == 2
    assert path.stem in world.command("list-trees", "--game", "tipo").finish().stdout
    assert find(world, "travel-kick", "--regression-only")[0].name == path.name


def test_two_runs_share_a_library(world):
    runs = [
        world.start(world.tipo(fault), flags=f"{PLAY} --explore-only --duration 6")
        for fault in ("travel-kick", "flee-crash")
    ]
    found = {group["fingerprint"] for run in runs for group in run.finish().report["groups"]}
    kept = [json.loads(text) for text in library(world).values()]
    assert len(found) == 2 and found == {f["fingerprint"] for f in kept if "steps" in f}


def test_trim_spares_witnesses_and_what_a_person_wrote(world):
    def tree(**more):
        return {"type": "sequence", "children": [{"type": "action", "name": "move"}] * 6, **more}

    def saved(*found):
        return tree(format=1, origin="generated", found={f * 8: "rule" for f in found})

    trees = {"mine": tree(), "best": saved("a", "b"), "lesser": saved("a"), "witness": saved("c")}
    for name, content in trees.items():
        world.write(f"trees/tipo/{name}.json", content)
    assert world.command("trim", "--game", "tipo").finish().code == 0
    assert set(library(world)) == {"mine.json", "best.json", "witness.json"}


@pytest.mark.once
def test_boardgameios_crash_shrinks_to_three_steps(world):
    run = under_chaos(world, "boardgame.io", "mutate")
    run.stop_when(lambda: any(f["rule"] == "server_exit" for f in run.journal), "the crash", 140)
    group = next(group for group in run.report["groups"] if group["rule"] == "server_exit")
    path = run.out / "repro" / f"{group['fingerprint']}.json"
    words = run.process.args
    target = [word for flag in ("--url", "--server") for word in words[words.index(flag) :][:2]]
    shrink = world.command("shrink", path, "--game", games.example("boardgame.io"), *target)
    assert shrink.finish(150).code == 0 and 1 <= len(steps(path)) <= 3


def test_an_interrupt_during_one_shrink_starts_no_other(world):
    url, server = world.tipo_command("flee-crash", "skip-join-notice", "damage-not-clamped")
    run = world.start(url, "--server", server, flags=f"{PLAY} --duration 6 --shrink")
    report = run.out / "report.json"
    wait_until(
        lambda: report.exists() and "hrinking" in run.stderr + run.stdout, "the first shrink", 60
    )
    assert run.stop_when(lambda: True, "nothing").code == 1
    assert len(list(run.out.glob("repro/*.json"))) > 1
    assert (run.stderr + run.stdout).count("hrinking") == 1


@pytest.mark.parametrize("content", ["my notes", {"name": "a tree"}, {"format": 1, "steps": []}])
def test_shrink_leaves_an_unrelated_output_file_alone(world, content):
    repro = {
        "format": 1,
        "game": "tipo",
        "fingerprint": "0123abcd",
        "steps": [{"agent": "agent-0"}],
    }
    other = world.write("other.json", content)
    before = other.read_bytes()
    words = [world.write("repro.json", repro), "--output", other, "--url", world.tipo()]
    run = world.command("shrink", *words).finish()
    assert run.code == 2 and "other.json exists" in run.stderr and other.read_bytes() == before


def test_a_hunts_reproduction_that_is_interrupted_does_not_pass(world, scripted):
    heard = []
    server = scripted(lambda peer: heard.extend(peer.messages()))
    steps = [step(0, "send", {"text": "last"})]
    repro = experiment("progress/hang/", steps, game="raw", waitMs=600000)
    run = world.command("repro", world.write("long.json", repro), "--url", server.url)
    wait_until(lambda: heard, "the last step")
    time.sleep(1)
    run.stop_when(lambda: True, "its wait")
    assert run.code == 3 and "ended before its steps did" in run.stderr, run.stdout
