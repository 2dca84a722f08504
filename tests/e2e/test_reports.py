"""The page, JUnit, Markdown, thresholds and compare, as their real readers take them."""

import json
import signal as signals
import subprocess
import time

import junitparser
import pytest
from support.scripted import frame
from support.signals import chain, introspect, signal
from support.world import BUILD, ROOT, free_port, send, wait_until

TIPO = "--game tipo --agents 12 --stagger 0 --ping-interval 100ms --tick 30ms --no-save"
QUICK = "--agents 2 --duration 1 --ping-interval 50ms"
HOSTILE = '</script><img src=http://127.0.0.1:9/x onerror=alert(1)>]]>&amp;"|`[a](b) @all\x1b[2J\x07\u202e\uffff'
ERRORS = """
function on_message(_, message) error_reply(message.code, message.code) end
"""


def browse(path, *steps):
    command = ["node", ROOT / "tests/servers/browse.js", path, json.dumps(steps)]
    seen = json.loads(subprocess.check_output(command, timeout=120))
    assert seen["errors"] == [] and seen["requests"] == [f"file://{path}"]
    assert not any(look["foreign"] or look["overflows"] for look in seen["looks"])
    return seen["looks"]


def cases(run):
    (suite,) = junitparser.JUnitXml.fromfile(str(run.out / "junit.xml"))
    found = {
        f"{case.classname.removeprefix('swarmtest.')}/{case.name}": type(case.result[0]).__name__
        if case.result
        else "Pass"
        for case in suite
    }
    kinds = list(found.values())
    counted = (len(kinds), *map(kinds.count, ["Failure", "Error", "Skipped"]))
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == counted
    return found


def failing_run(world, *words):
    url, server = world.tipo_command("heal-not-capped", "chat-unescaped")
    run = world.start(url, "--server", server, *words, flags=TIPO)
    wanted, until = {"invariant", "protocol"}, time.monotonic() + 4.5
    return run.stop_when(
        lambda: wanted <= {f["category"] for f in run.journal} and time.monotonic() > until,
        "both faults",
    )


def test_a_failing_run_in_every_format(world):
    run = failing_run(world)
    groups = run.report["groups"]
    invariant = [g["fingerprint"] for g in groups if g["category"] == "invariant"]
    looks = browse(
        run.out / "report.html",
        ["select", ".filters select", "invariant"],
        ["select", ".filters select", "All detectors"],
        ["focus", ".filters button.bug"],
        ["press", "Space"],
        ["press", "Space"],
        ["type", ".filters input", invariant[0]],
        ["openAll"],
        ["width", 360],
        ["scheme", "dark"],
    )
    assert looks[0]["groups"] == looks[5]["groups"] == [g["fingerprint"] for g in groups]
    assert looks[0]["text"].index("Failed") < looks[0]["text"].index(groups[0]["title"])
    assert looks[0]["charts"] == 6 and looks[0]["marks"] == 6 * len(groups)
    assert looks[1]["groups"] == invariant and looks[6]["groups"] == invariant[:1]
    assert looks[4]["groups"] == [g["fingerprint"] for g in groups if g["severity"] != "bug"]
    assert looks[8]["background"] != looks[9]["background"]

    group = next(g for g in groups if g["fingerprint"] == invariant[0])
    assert group["command"] in looks[7]["text"]
    first = next(f for f in run.report["findings"] if f["fingerprint"] == invariant[0])
    assert first["context"] and all(m["raw"] in looks[7]["text"] for m in first["context"])
    # Battles are left to chance, so it is the chat's fault that comes back every time.
    command = next(g["command"] for g in groups if g["rule"] == "malformed_message")
    again = world.spawn(["sh", "-c", f"exec {BUILD}/{command}"])
    assert again.wait(90) == 1, again.logs[1].read_text()
    assert "the fault came back" in again.logs[0].read_text()

    results = cases(run)
    failed = {f"{g['category']}/{g['rule']}" for g in groups if g["fails"]}
    assert {name for name, result in results.items() if result == "Failure"} == failed
    assert results["crash/abnormal_close"] == "Pass"
    assert results["groupthink/mild"] == "Skipped"
    assert group["fingerprint"] in (run.out / "summary.md").read_text()


def test_a_passing_and_an_inconclusive_run_and_a_replay(world):
    run = world.run(world.tipo(), "--record", "run.rec", flags=TIPO + " --duration 2.5")
    (look,) = browse(run.out / "report.html")
    assert "Passed" in look["text"] and look["charts"] == 4 and "Not checked" in look["text"]
    assert set(cases(run).values()) == {"Pass", "Skipped"}
    report, timeline = run.report, run.report["timeline"]
    assert timeline["agents"][-1] == 12
    assert any("latencyMs" in action for action in report["byAction"])
    assert sum(t["bytes"] for t in report["byMessageType"]) <= report["messages"]["bytesReceived"]

    replay = world.command("replay", "run.rec", "--out", "again").finish()
    replay.out = world.folder / "again"
    assert replay.report["byAction"] == report["byAction"]
    assert replay.report["timeline"]["agents"][-1] == 12 and (replay.out / "report.html").exists()

    nobody = world.run(f"ws://127.0.0.1:{free_port()}", flags=QUICK)
    (look,) = browse(nobody.out / "report.html")
    assert "Inconclusive" in look["text"] and "No agent connected" in look["text"]
    assert cases(nobody)["run/conclusive"] == "Error" and "Failure" not in cases(nobody).values()


def test_server_text_stays_text_everywhere(world, scripted):
    def script(peer):
        peer.send({"type": HOSTILE, "code": HOSTILE})
        peer.write(frame(b"\xff\xfe<b>\x1b[2J"))
        peer.idle()

    run = world.run(scripted(script).url, "--game", world.write("g.lua", ERRORS), flags=QUICK)
    assert HOSTILE in [group["kind"] for group in run.report["groups"]]
    assert "<img src=" in browse(run.out / "report.html", ["openAll"])[1]["text"]
    assert "Failure" in cases(run).values()
    compared = world.command("compare", run.out, run.out).finish().stdout
    assert "0 new" in compared
    texts = [(run.out / name).read_text() for name in ("report.html", "junit.xml", "summary.md")]
    assert not any("\x1b" in text or "\x07" in text for text in [*texts, compared, run.stderr])
    assert "<img" not in texts[0] + texts[1]
    marked = ROOT / "tests/servers/node_modules/.bin/marked"
    rendered = subprocess.check_output([marked, "--gfm"], input=texts[2], text=True)
    assert "&lt;img" in rendered and "<img" not in rendered and "<a " not in rendered


def test_the_page_stays_small_under_many_large_findings(world, scripted):
    def script(peer):
        for number in range(150):
            peer.send({"code": f"{number}", "padding": "<" * 2000})
        peer.idle()

    flags = "--agents 6 --duration 2 --stagger 0 --max-stall 1m"
    run = world.run(scripted(script).url, "--game", world.write("g.lua", ERRORS), flags=flags)
    assert (run.out / "report.json").read_text().count("<") * 6 > 10e6
    assert (run.out / "report.html").stat().st_size < 5e6


def test_the_page_of_an_introspection(world):
    log = [signal(100 + i, f"a{i}", "note", [f"a{i // 10 * 10}"]) for i in range(200)]
    log += chain([HOSTILE, "critic"] * 8, "challenge")
    run = introspect(world, log, "--format", "html")
    page = world.write("page.html", run.stdout)
    looks = browse(page, ["focus", ".node"], ["press", "ArrowRight"], ["width", 360])
    assert looks[0]["nodes"] == 202 and looks[0]["loops"] >= 2
    assert "Cap the rounds" in looks[0]["text"] and "Amplification" in looks[0]["text"]
    assert " and received " in looks[1]["text"] and looks[1]["text"] != looks[2]["text"]


def test_the_timeline_of_a_transcript_marks_its_loop(world):
    talk = [{"role": who, "content": HOSTILE} for who in ["user", HOSTILE] * 4]
    log = [{"messages": talk[:3]}, {"messages": talk}]
    page = world.write("page.html", introspect(world, log, "--format", "html").stdout)
    looks = browse(
        page, ["focus", ".timeline .turn.bug"], ["focus", ".edge.inferred"], ["width", 360]
    )
    assert "log, run 2" in looks[0]["text"] and "Line 2: user → " in looks[1]["text"]


def slow_echo(peer):
    while True:
        opcode, payload = peer.read_frame()
        time.sleep(0.03)
        peer.send(payload, 10 if opcode == 9 else opcode)


@pytest.mark.parametrize(
    "line, code, result",
    [
        ("latency_p50 = 20ms", 1, "Failure"),
        ("latency_p99 = 20ms", 1, "Failure"),
        ("latency_max = 20ms", 1, "Failure"),
        ("latency_max = 1m", 0, "Pass"),
        ("connected = 100%", 0, "Pass"),
        ("error_rate = 0", 0, "Pass"),
    ],
)
def test_thresholds(world, scripted, line, code, result):
    world.write("swarmtest.ini", f"[thresholds]\n{line}")
    run = world.run(scripted(slow_echo).url, flags=QUICK)
    name = line.split()[0]
    assert (run.code, cases(run)[f"thresholds/{name}"]) == (code, result), run.stdout
    assert any(name in reason for reason in run.report["reasons"]) == bool(code)


def test_refused_agents_miss_thresholds(world, scripted):
    server = scripted(lambda peer: peer.number and (peer.accept(), peer.idle()), accept=False)
    world.write("swarmtest.ini", "[thresholds]\nconnected = 90%\nerror_rate = 10%")
    run = world.run(server.url, flags=QUICK + " --agents 4 --fail-on never")
    assert run.code == 1 and [t["value"] for t in run.report["thresholds"]] == [0.75, 0.25]


def test_a_threshold_with_nothing_measured_is_no_pass(world, scripted):
    def deaf_to_pings(peer):
        while peer.read_frame():
            peer.send("hello")

    world.write("swarmtest.ini", "[thresholds]\nlatency_p99 = 1s")
    run = world.run(scripted(deaf_to_pings).url, flags=QUICK + " --fail-on never")
    assert run.code == 3 and "latency_p99 has a threshold, but was not measured" in run.stdout


def test_a_freeze_that_never_ends_misses_latency_max(world):
    url = world.tipo()
    server = world.processes[-1]
    flags = "--game tipo --agents 1 --ping-interval 50ms --tick 1h --duration 3 --trace --no-save"
    run = world.start(url, "--set", "thresholds.latency_max=500ms", flags=flags)
    wait_until(lambda: "Pong" in run.stderr, "a first pong")
    server.send_signal(signals.SIGSTOP)
    assert run.finish().code == 1 and "latency_max is" in run.report["reasons"][0]


@pytest.mark.parametrize(
    "text, said",
    [
        (
            "[thresholds]\nlatency_p95 = 1s",
            'swarmtest.ini:2: unknown [thresholds] key "latency_p95"',
        ),
        ("[thresholds]\nlatency_p50 = 20", "expected a time with its unit"),
        ("[thresholds]\nconnected = 95", "out of range"),
        ("[ignore]\nhp_negative = known", "swarmtest.ini:2: expected a fingerprint"),
        ("[ignore]\n9f2c41d0 =", "say why 9f2c41d0 is ignored"),
    ],
)
def test_wrong_criteria_are_refused(world, text, said):
    world.write("swarmtest.ini", text)
    run = world.run("ws://127.0.0.1:9")
    assert run.code == 2 and said in run.stderr


def test_ignore_and_compare(world, scripted):
    def with_errors(*codes):
        server = scripted(lambda peer: ([peer.send({"code": c}) for c in codes], peer.idle()))
        return world.run(server.url, "--game", world.write("g.lua", ERRORS), flags=QUICK)

    old, new = with_errors("A", "B"), with_errors("B", "C")
    compared = world.command("compare", old.out / "report.json", new.out, "--json").finish()
    changes = json.loads(compared.stdout)
    kinds = [[g["kind"] for g in changes[change]] for change in ("new", "lasting", "fixed")]
    assert compared.code == 1 and kinds == [["C"], ["B"], ["A"]]
    same = world.command("compare", new.out, new.out).finish()
    assert same.code == 0 and "0 new, 2 lasting, 0 fixed" in same.stdout and "p99" in same.stdout

    nobody = world.run(f"ws://127.0.0.1:{free_port()}", flags=QUICK)
    blind = world.command("compare", old.out, nobody.out, "--fail-on", "never").finish()
    assert blind.code == 3 and "0 fixed, 2 that the new run could not check" in blind.stdout

    lines = [f"{g['fingerprint'].upper()} = known since May" for g in new.report["groups"]]
    world.write("swarmtest.ini", "\n".join(["[ignore]", *lines]))
    ignored = with_errors("B", "C")
    assert (new.code, ignored.code) == (1, 0) and "Ignored: known since May" in ignored.stdout
    assert "Failure" not in cases(ignored).values()
    assert world.command("compare", old.out, ignored.out).finish().code == 0
    assert with_errors("A", "B").code == 1


@pytest.mark.parametrize(
    "content", ["", "<html>", "[]", {"format": 1}, {"format": 9, "verdict": "pass", "groups": []}]
)
def test_compare_refuses_what_is_no_report(world, content):
    good = world.write("good.json", {"format": 1, "verdict": "pass", "groups": []})
    run = world.command("compare", good, world.write("bad.json", content)).finish()
    assert run.code == 2 and "bad.json" in run.stderr and not run.stdout


def test_latency_for_each_action(world, scripted):
    def script(peer):
        for text in peer.messages():
            time.sleep(0.04 if b"slow" in text else 0)
            peer.send(text)

    adapter = world.write("g.lua", TWO_ACTIONS)
    steps = [{**send(), "name": name} for name in ("slow", "quick")]
    tree = world.write("t.json", {"type": "sequence", "children": steps})
    run = world.run(scripted(script).url, "--game", adapter, "--tree", tree, flags=QUICK)
    p50 = {action["name"]: action["latencyMs"]["p50"] for action in run.report["byAction"]}
    assert p50["slow"] >= 40 and p50["quick"] < p50["slow"]


TWO_ACTIONS = """
for _, name in ipairs { "slow", "quick" } do
  action(name, { reply = name, run = function() send { type = name } end })
end
"""


def test_an_ignored_finding_makes_up_for_nothing_unobserved(world, scripted):
    url = scripted(lambda peer: (peer.send("hello"), time.sleep(0.05), peer.close())).url
    flags = "--agents 2 --stagger 0 --duration 1m --ping-interval 1h"
    lines = [f"{g['fingerprint']} = known" for g in world.run(url, flags=flags).report["groups"]]
    world.write("swarmtest.ini", "\n".join(["[ignore]", *lines]))
    assert lines and world.run(url, flags=flags).code == 3


def test_a_findings_command_keeps_templates_and_says_what_is_masked(world, scripted):
    url = scripted(lambda peer: (time.sleep(0.1), peer.send_close(4500), peer.idle())).url
    flags = f"{QUICK} --credentials {world.write('u.csv', 'token' + chr(10) + 'abcdefghij' + chr(10))} --agents 1"
    for value, ending in [("{{token}}", "{{token}}'"), ("hush-hush", "masked values back")]:
        run = world.run(url, *flags.split(), "--header", f"Authorization: Bearer {value}")
        assert run.report["groups"][0]["command"].endswith(ending)


def test_a_run_that_did_nothing_fixes_nothing(world):
    group = {"fingerprint": "0123abcd", "severity": "bug"}
    old = world.write("old.json", {"format": 1, "verdict": "fail", "actions": 9, "groups": [group]})
    for actions, code, said in [(0, 3, "0 fixed"), (9, 0, "1 fixed")]:
        new = {"format": 1, "verdict": "pass", "actions": actions, "groups": []}
        run = world.command("compare", old, world.write("new.json", new)).finish()
        assert run.code == code and said in run.stdout


def test_a_run_that_played_otherwise_fixes_nothing(world):
    def report(name, actions, chaos, **more):
        played = {"byAction": [{"name": a} for a in actions], "coverage": {"misbehaviours": chaos}}
        return world.write(name, {"format": 1, "verdict": "pass", "groups": [], **played, **more})

    groups = [{"fingerprint": mark, "severity": "bug"} for mark in ("0a", "0b")]
    findings = [{"fingerprint": "0a", "misbehaviours": [{"name": "mutate"}]}, {"fingerprint": "0b"}]
    old = report("old.json", "abcd", {"mutate": 1}, groups=groups, findings=findings)
    for actions, chaos, code, unchecked in [
        ("ab", {"mutate": 1}, 0, []),
        ("ab", {}, 0, ["0a"]),
        ("a", {"mutate": 1}, 3, ["0a", "0b"]),
    ]:
        run = world.command("compare", old, report("new.json", actions, chaos), "--json").finish()
        assert run.code == code
        assert [group["fingerprint"] for group in json.loads(run.stdout)["unchecked"]] == unchecked
