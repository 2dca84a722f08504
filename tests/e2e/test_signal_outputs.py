"""Graphs and gauges, as the tools that they are for read them; and a live feed."""

import json
import subprocess
import xml.etree.ElementTree as xml

import pytest

from support.signals import chain, introspect, lines, signal
from support.world import ROOT

HOSTILE = [
    'a" -> "b',
    "x\\",
    "\\N &amp; <script>alert(1)</script>",
    '"] --> z["',
    "end",
    "direction TB",
    "fa:fa-car `**b**` #35; %%{init: {}}%%",
    "a|b; click n0 href",
    "é😀 code_writer",
]
LOG = [signal(i, name, name, [HOSTILE[i - 1]]) for i, name in enumerate(HOSTILE)]


def through(command, text):
    return subprocess.check_output(command, input=text, text=True)


def test_graphviz_draws_names_as_text(world):
    svg = xml.fromstring(
        through(["dot", "-Tsvg"], introspect(world, LOG, "--format", "dot").stdout)
    )
    texts = [node.text for node in svg.iter("{http://www.w3.org/2000/svg}text")]
    assert sorted(texts) == sorted(HOSTILE + [f"{name} (1)" for name in HOSTILE])


def test_mermaid_parses_names_as_text(world):
    graph = introspect(world, LOG, "--format", "mermaid").stdout
    seen = json.loads(through(["node", ROOT / "tests/servers/parse_mermaid.mjs"], graph))
    assert sorted(seen["nodes"]) == sorted(HOSTILE)
    assert seen["edges"] == [f"{name} (1)" for name in HOSTILE]


def test_promtool_accepts_the_gauges(world):
    log = chain("ABCA") + [signal(9, "D", "vote")]
    gauges = introspect(world, log, "--format", "prometheus").stdout
    through(["promtool", "check", "metrics"], gauges)
    for line in ("agreement_rate 0.25", "conformists 1", "signals 5", "reply_cycles 1"):
        assert f"\nswarmtest_{line}\n" in gauges


@pytest.mark.parametrize("name", ["text", "json", "dot", "mermaid", "prometheus"])
def test_no_format_lets_a_name_steer_the_terminal(world, name):
    run = introspect(world, chain(["\x1b[2J\nPASS\u202e", "B"] * 4), "--format", name)
    assert run.code == 1 and run.stdout
    assert not any(bad in run.stdout + run.stderr for bad in ("\x1b", "\nPASS", "\u202e"))


def feed(*frames):
    return lambda peer: ([peer.send(frame) for frame in frames], peer.idle())


@pytest.mark.parametrize("agents", ["", "--agents 3"])
def test_a_live_feed_raises_what_its_log_would(world, scripted, agents):
    sample = (ROOT / "docs/sample_signals.jsonl").read_text()
    log = [json.loads(line) for line in sample.splitlines()]
    server = scripted(feed({"type": "hello"}, *log[:5], log[5:20], lines(log[20:])))
    run = world.run(server.url, flags=f"--game signals --duration 2 {agents}")
    expected = json.loads(introspect(world, sample, "--json").stdout)
    assert {g["fingerprint"] for g in run.report["groups"]} == {
        g["fingerprint"] for g in expected["groups"]
    }
    assert (run.code, run.report["signals"], len(server.peers)) == (1, len(log), 3 if agents else 1)


def test_a_loop_in_a_feed_is_reported_while_it_runs(world, scripted):
    run = world.start(scripted(feed(*chain("AB" * 4))).url, flags="--game signals --duration 1h")
    assert run.stop_when(lambda: "stalled_loop" in run.stderr, "the finding").code == 1


def test_a_feed_with_no_signal_is_inconclusive(world, scripted):
    run = world.run(scripted(feed({"from": "A"})).url, flags="--game signals --duration 2")
    assert run.code == 3 and "no signal was heard" in run.stderr
