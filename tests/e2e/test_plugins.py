"""Third-party plugins: building, enabling, and every way in which they go wrong."""

import json
import re
import subprocess
import time

import pytest

from support.world import BUILD

FAULTY = "tests/e2e/plugins/faulty.c"


def test_a_dropped_in_detector_runs_once_the_ini_file_enables_it(world):
    world.compile("sdk/examples/large_message.c", "team/plugins/large_message.so")
    base = f"[run]\ngame = tipo\nurl = {world.tipo()}\nagents = 2\nduration = 2\n"
    ini = world.write("team/swarmtest.ini", base)
    run = world.run(None, "--config", ini)
    assert (run.code, run.rules) == (0, {})
    assert '"large_message = on" under [detectors]' in run.stderr

    ini.write_text(
        base + "[detectors]\nlarge_message = on\n[detector.large_message]\nmax_bytes=200"
    )
    run = world.run(None, "--config", ini, "--fail-on", "warning")
    assert run.code == 1
    assert {f["category"] for f in run.journal} == {"large_message"}
    assert all(f["metadata"]["bytes"] > 200 for f in run.journal)


def test_a_plugin_that_is_not_enabled_is_never_opened(world, scripted):
    source = world.write("trap.c", "void abort(); __attribute__((constructor)) void f() {abort();}")
    world.compile(source, "plugins/trap.so")
    assert world.run(scripted().url, flags="--agents 1 --duration 1").code == 0
    assert world.command("plugin", "list").finish().code == 0
    check = world.command("plugin", "check", "plugins/trap.so").finish()
    assert check.code == 4 and "plugins/trap.so aborted in loading" in check.stderr


def cut_short(world, path):
    world.compile(FAULTY, path).write_bytes((world.folder / path).read_bytes()[:5000])


BAD_FILES = {
    "there is no file": lambda world, path: None,
    "cannot be loaded": lambda world, path: world.write(path, "just text " * 20),
    "cut short": cut_short,
    "does not export swarmtest_plugin": lambda w, path: w.compile(w.write("a.c", "int a;"), path),
    "newer plugin ABI": lambda world, path: world.compile(FAULTY, path, "-DEXTRA_MINOR=1"),
    "calls itself": lambda world, path: world.compile("sdk/examples/large_message.c", path),
    "belongs in adapters/": lambda world, path: world.compile("sdk/examples/lobby_chat.c", path),
}


@pytest.mark.parametrize("reason", BAD_FILES)
def test_a_bad_plugin_file_is_named_and_nothing_runs(world, scripted, reason):
    BAD_FILES[reason](world, "plugins/faulty.so")
    server = scripted()
    run = world.run(server.url, flags="--set detectors.faulty=on")
    assert run.code == 2 and "plugins/faulty.so" in run.stderr and reason in run.stderr
    assert server.peers == [] and not run.out.exists()


@pytest.mark.parametrize(
    "trouble,hook,deed",
    [
        ("segfault", "on_tick", "segmentation fault"),
        ("overflows", "on_connect", "segmentation fault"),
        ("aborts", "on_start", "aborted"),
        ("aborts", "on_free", "aborted"),
        ("exits", "on_sample", "called exit"),
        ("hangs", "on_tick", "hung for more than 5s"),
        ("hangs", "on_end", "hung for more than 5s"),
        ("gives_up", "on_tick", "no licence"),
    ],
)
def test_a_failing_plugin_is_named_and_findings_are_kept(world, scripted, trouble, hook, deed):
    world.compile(FAULTY, "plugins/faulty.so", f"-DTROUBLE={trouble}", f"-DHOOK={hook}")
    run = world.run(scripted().url, flags="--agents 1 --duration 1 --set detectors.faulty=on")
    assert run.code == 4
    assert all(word in run.stderr for word in ("plugin faulty", hook, deed))
    assert [f["rule"] for f in run.journal] == ["before"]
    assert (run.report["verdict"], run.rules) == ("error", {"before": 1})


def test_being_stopped_inside_a_hook_is_no_hang(world, scripted):
    run = world.start(scripted().url, flags="--duration 3 --tick 1 --plugin-timeout 500ms")
    run.stop_when(lambda: "Playing" in run.stderr and run.pause(1) is None, "the start")
    assert run.code == 3


def scaffold_and_build(world, *words):
    new = world.command("plugin", "new", *words).finish()
    build = re.search(r"cc .*", new.stdout)[0].split()
    subprocess.run(build + ["-Wall", "-Wextra", "-Werror"], cwd=world.folder, check=True)
    return build[-1]


def test_plugin_new_gives_a_detector_that_builds_and_checks(world):
    check = world.command("plugin", "check", scaffold_and_build(world, "mine")).finish()
    assert check.code == 0 and "a valid detector" in check.stdout and "max_bytes" in check.stdout
    again = world.command("plugin", "new", "mine").finish()
    assert again.code == 2 and "exists already" in again.stderr
    assert world.command("plugin", "new", "../x").finish().code == 2


def test_plugin_new_gives_an_adapter_that_plays(world, scripted):
    def lobby(peer):
        for text in peer.messages():
            if json.loads(text)["op"] == "join":
                peer.send({"op": "welcome", "id": peer.number, "room": "a", "players": []})
            else:
                peer.send({"op": "score", "points": -1, "at": time.time()})

    scaffold_and_build(world, "mygame", "--adapter")
    world.write("trees/mygame/talk.json", {"type": "action", "name": "say"})
    flags = "--game mygame --agents 2 --duration 4 --check-interval 500ms"
    run = world.run(scripted(lobby).url, flags=flags)
    assert run.rules == {"score_negative": 2, "missing_player": 2}


def test_the_test_kit_example_passes():
    examples = BUILD / "examples"
    command = [examples / "large_message_test", examples / "large_message.so"]
    assert subprocess.check_output(command) == b"6 bytes, above the limit of 5\n"


def test_a_plugins_own_function_is_not_taken_for_one_of_the_hosts(world):
    source = """
        #include <detector.h>
        #include <math.h>
        const char *notice(double n) { return cbrt(n) > 1 ? "mine" : "no"; }
        static st_plugin plugin = {ST_PLUGIN_HEAD(ST_DETECTOR)};
        const st_plugin *swarmtest_plugin(void) { plugin.name = notice(8); return &plugin; }
    """
    path = world.compile(world.write("mine.c", source), "mine.so")
    run = world.command("plugin", "check", path).finish()
    assert run.code == 0 and "mine" in run.stdout and not run.stderr
