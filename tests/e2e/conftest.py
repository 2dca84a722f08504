import pytest
from _pytest.runner import runtestprotocol

from support.scripted import Scripted
from support.world import World

MOST_TRIES = 4
STARVED = pytest.StashKey()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item):
    failed = (yield).excinfo is not None
    world = item.funcargs.get("world")
    item.stash[STARVED] = failed and world is not None and world.was_starved()


def pytest_runtest_protocol(item, nextitem):
    """A busy machine makes a short run inconclusive, and rightly, so such a test is run again.

    Any other failure is final, even if swarmtest noted a stall on the way.
    """
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for tries in range(1, MOST_TRIES + 1):
        item.stash[STARVED] = False
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        if not item.stash[STARVED]:
            break
    for report in reports:
        report.tries = tries
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed"):
        if report.tries > 1:
            terminalreporter.line(f"passed on try {report.tries}, after a stall: {report.nodeid}")


@pytest.fixture
def world(tmp_path):
    made = World(tmp_path)
    yield made
    made.close()


@pytest.fixture
def scripted(world):
    return lambda *args, **options: world.keep(Scripted(*args, **options))
