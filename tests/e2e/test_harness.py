"""The tests' own rules: which failures get another try, and what fails any test."""

import os
import signal
import sys

import pytest
from support.world import BUILD, ROOT, World, wait_until

pytestmark = pytest.mark.once

STALLED = "swarmtest itself stalled for 2s (1 time, at most 2s)"
BEHIND = "swarmtest could not keep up: it achieved 5 ticks a second of an intended 50"
CLOSED = "2 connections ended just after swarmtest stalled, which may be our doing"


@pytest.fixture
def inner(tmp_path):
    """A world whose mishaps are not this test's."""
    made = World(tmp_path)
    yield made
    made.runs.clear()
    made.close()


def playing(world, server):
    run = world.start(
        server.url, flags="--agents 1 --duration 2 --ping-interval 50ms --max-stall 300ms"
    )
    wait_until(lambda: server.peers, "the agent")
    return run


@pytest.mark.parametrize(
    "verdict,reasons,notes,again",
    [
        ("inconclusive", [STALLED], [], True),
        ("inconclusive", ["nothing was observed", BEHIND], [], True),
        ("inconclusive", [CLOSED], [], True),
        ("inconclusive", ["nothing was observed"], [STALLED], False),
        ("inconclusive", [f"no agent connected: {STALLED}"], [], False),
        ("pass", ["no finding"], [STALLED], False),
        ("fail", ["1 finding at or above bug", STALLED], [], False),
        ("error", ["plugin faulty aborted", BEHIND], [], False),
    ],
)
def test_only_a_verdict_spoilt_by_our_own_lag_earns_a_retry(inner, verdict, reasons, notes, again):
    inner.write("out/report.json", {"verdict": verdict, "reasons": reasons, "notes": notes})
    assert inner.was_starved() == again


FAILS_ONCE = """
import pathlib, pytest

@pytest.mark.parametrize("verdict", ["inconclusive", "fail"])
def test_it(world, verdict):
    mark = pathlib.Path(verdict)
    if not mark.exists():
        mark.touch()
        world.write("report.json", {"verdict": verdict, "reasons": ["swarmtest itself stalled"]})
        assert False
"""


def test_pytest_tries_that_test_again_and_no_other(world):
    world.write("conftest.py", (ROOT / "tests/e2e/conftest.py").read_text())
    world.write("test_it.py", FAILS_ONCE)
    env = {**os.environ, "PYTHONPATH": str(ROOT / "tests/e2e"), "SWARMTEST_BUILD": str(BUILD)}
    process = world.spawn([sys.executable, "-m", "pytest", "--basetemp=inner"], env=env)
    assert process.wait(60) == 1
    said = process.logs[0].read_text()
    assert "passed on try 2, after a stall: test_it.py::test_it[inconclusive]" in said
    assert "FAILED test_it.py::test_it[fail]" in said and "1 failed, 1 passed" in said


def test_a_real_stall_earns_a_retry_unless_a_run_crashed(inner, scripted):
    stalled = playing(inner, scripted())
    stalled.pause(1)
    assert stalled.finish().code == 3 and inner.was_starved()
    crashed = playing(inner, scripted())
    os.kill(crashed.process.pid, signal.SIGKILL)
    with pytest.raises(AssertionError, match="died of signal 9"):
        crashed.finish()
    assert not inner.was_starved()
    with pytest.raises(AssertionError, match="died of signal 9"):
        inner.close()


def test_a_signal_that_the_test_sent_is_no_crash(inner, scripted):
    run = playing(inner, scripted())
    run.process.kill()
    assert run.finish().code == -signal.SIGKILL and inner.mishaps() == []


def test_a_plugins_failure_must_be_expected(inner, scripted):
    game = inner.write("g.lua", 'function login() error("oops") end')
    run = inner.run(scripted().url, "--game", game, flags="--agents 1")
    assert run.rules == {} and "never looked" in inner.mishaps()[0]
    assert run.code == 4 and inner.mishaps() == []


def test_a_run_may_not_end_before_what_the_test_waits_for(inner):
    with pytest.raises(AssertionError, match="it ended before a finding"):
        inner.command("--version").stop_when(lambda: False, "a finding")
