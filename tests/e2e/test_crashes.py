"""A server that crashes often: one group for each bug, none hidden, and reliable reproductions."""

import json
import shlex

import pytest

from support.world import ROOT

SERVER = f"exec node {shlex.quote(str(ROOT / 'tests/servers/fragile.js'))} {{port}}"
ADAPTER = """
    function login() send { type = "hello" } expect("done") end
    action("say", function() send { type = "say", text = "good day" } end)
    action("deal", function() send { type = "deal", cards = 3 } end)
    action("aim", { weight = 0, run = function() send { type = "aim" } end })
    action("fire", { weight = 0, run = function() send { type = "fire" } end })
"""


def play_until_it_dies(world, *nodes):
    wait = {"type": "wait", "ticks": 3}
    children = [step for node in nodes for step in (wait, node)] + [{"type": "wait", "ticks": 1000}]
    tree = world.write("tree.json", {"type": "sequence", "children": children})
    target = ["--game", world.write("fragile.lua", ADAPTER), "--server", SERVER]
    run = world.start(None, *target, "--tree", tree, flags="--agents 1 --duration 60")
    run.stop_when(lambda: run.journal, "a crash")
    group = run.report["groups"][0]
    return run, group, run.out / "repro" / f"{group['fingerprint']}.json", target


def bad_text(how):
    return {"type": "chaos", "name": "mutate", "action": "say", "path": "text", "how": how}


@pytest.mark.once
def test_an_easy_crash_is_set_aside_and_hides_no_other(world):
    safe = ADAPTER[: ADAPTER.index('action("aim"')]
    flags = "--agents 8 --stagger 0 --tick 20 --duration 20 --chaos mutate --chaos-share 0.5"
    run = world.run(None, "--game", world.write("g.lua", safe), "--server", SERVER, flags=flags)
    groups = {g["kind"].split()[1]: g for g in run.report["groups"] if g["severity"] == "crash"}
    assert sorted(groups) == ["Object.deal", "Object.say"], run.stdout
    assert len([g for g in run.report["groups"] if g["severity"] == "crash"]) == 2
    assert groups["Object.say"]["count"] <= 8


def test_one_bug_has_one_fingerprint_and_still_answers_to_its_former_ones(world):
    old_run, null, path, target = play_until_it_dies(world, bad_text("null"))
    _, retyped, _, _ = play_until_it_dies(world, bad_text("retyped"))
    assert null["fingerprint"] == retyped["fingerprint"]
    assert null["formerFingerprint"] != retyped["formerFingerprint"]

    def as_released(text):
        return text.replace(null["fingerprint"], null["formerFingerprint"])

    stored = world.write("stored.json", as_released(path.read_text()))
    assert world.command("repro", stored, *target).finish().code == 1
    report = as_released(json.dumps(old_run.report)).replace("formerFingerprint", "unused")
    compared = world.command("compare", world.write("old.json", report), old_run.out).finish()
    assert compared.code == 0, compared.stdout
    world.write("swarmtest.ini", f"[ignore]\n{null['formerFingerprint']} = known\n")
    assert play_until_it_dies(world, bad_text("null"))[1]["ignored"] == "known"


@pytest.mark.once
def test_a_shorter_reproduction_that_seldom_fails_is_not_taken(world):
    aim, fire = ({"type": "action", "name": name} for name in ("aim", "fire"))
    _, _, path, target = play_until_it_dies(world, aim, fire)
    (world.folder / "aimed").unlink()
    assert world.command("shrink", path, *target, "--budget", "40s").finish().code == 0
    assert (world.folder / "unaimed").stat().st_size > 1
    actions = [step.get("action") for step in json.loads(path.read_text())["steps"]]
    assert [action for action in actions if action] == ["aim", "fire"]
