"""Every rule of every game detector fires on a mistake that the default trees run into."""

import pytest
import test_hunt

from support.world import FAULTS

SIGNAL_DETECTORS = ("cost/", "deadlock/", "groupthink/")

# These only shorten the wait; the soak run uses the defaults. Checks keep pace with the ticks, or
# a fault would be gone by the one that confirms it.
HURRY = "--tick 30 --ping-interval 300ms --check-interval 400ms --set detector.crash.silence=3s"
NEED_CHAOS = {
    "drop-skips-leave": "drop --chaos-share 50%",
    "pick-up-race": "race",
    "move-index-unchecked": "mutate",
}


@pytest.mark.parametrize("flags", [HURRY, pytest.param("", marks=pytest.mark.soak, id="defaults")])
@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_found(world, fault, flags):
    flags += f" --chaos {NEED_CHAOS.get(fault, 'none')} --set detector.server.growth_window=10s"
    url, server = world.tipo_command(fault)
    run = world.start(
        url, "--server", server, flags=f"--game tipo --agents 40 --stagger 30 --seed 1 {flags}"
    )

    def found():
        return [f for f in run.journal if f"{f['category']}/{f['rule']}" == FAULTS[fault]]

    run.stop_when(found, FAULTS[fault], 70)
    assert found()
    assert FAULTS[fault] in run.stdout and FAULTS[fault] in run.stderr
    assert found()[0]["description"] and found()[0]["metadata"]
    if found()[0]["severity"] in ("crash", "bug"):
        assert run.code == 1
    assert run.code == {"pass": 0, "fail": 1, "inconclusive": 3}[run.report["verdict"]]


def test_every_rule_has_a_fault(world):
    declared, plugin = set(), None
    for line in world.command("plugin", "list").finish().stdout.splitlines():
        if line.startswith("    rule "):
            declared.add(f"{'invariant' if plugin == 'tipo' else plugin}/{line.split()[1]}")
        elif line.startswith("  ") and line[2] != " ":
            plugin = line.split()[0]
    declared = {rule for rule in declared if not rule.startswith(SIGNAL_DETECTORS)}
    assert len(declared) >= 17
    findings = [steps["finding"] for steps in test_hunt.FAULTS.values()]
    hunted = {f"{finding['category']}/{finding['rule']}" for finding in findings}
    assert declared == set(FAULTS.values()) | hunted
