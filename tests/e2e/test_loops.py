"""Loops are lack of progress: what is one, what is not, and the evidence."""

import itertools
import json

import pytest

from support.signals import analyse, introspect, rules, signal

CALL_IDS = itertools.count()


def says(name, content, **more):
    return [{"role": "assistant", "name": name, "content": content, **more}]


def uses(name, tool, arguments="{}", result="ok", **more):
    call = {"id": f"c{next(CALL_IDS)}", "function": {"name": tool, "arguments": arguments}}
    answer = {"role": "tool", "tool_call_id": call["id"], "content": result}
    return says(name, None, tool_calls=[call], **more) + [answer]


def rounds(count, make):
    return [message for i in range(count) for message in make(i)]


SPELLINGS = ['{"a":1,"b":2}', '{"b": 2, "a": 1}', '{ "a": 1.0, "b": 2 }']
PLEA = "Please send me the file first."
LOOPS = {
    "A calls find": rounds(
        3,
        lambda i: uses("A", "find", SPELLINGS[i]) + uses("A", "read", str(i)) + says("B", f"{i}?"),
    ),
    "A calls retry": rounds(3, lambda i: says("A", PLEA) + uses("A", "retry") + says("B", "Go")),
    "A trades handoffs with B": rounds(
        2, lambda i: uses("B", "transfer_to_a") + uses("A", "transfer_to_b")
    ),
    "A trades blank messages with B": rounds(3, lambda i: says("A", "") + says("B", " \n")),
    "B repeats itself to A": rounds(3, lambda i: says("A", f"idea {i}") + says("B", PLEA)),
    "A trades the same messages with B": rounds(
        9, lambda i: says("A", "Thanks!") + says("B", "Welcome!")
    ),
    "A trades the same messages with B, C": rounds(
        3, lambda i: says("C", "c") + says("A", "a") + says("B", "b")
    ),
}
HEALTHY = {
    "next and done": rounds(
        8, lambda i: says("A", "next") + uses("B", "edit", str(i)) + says("B", "Done.")
    ),
    "polling": rounds(8, lambda i: uses("A", "status", result=f"{i}0%")) + says("A", "Ready"),
    "dialogue": rounds(30, lambda i: says("A", f"ask {i}") + says("B", f"tell {i}")),
    "one retry": rounds(2, lambda i: uses("A", "find")) + says("A", "No luck"),
    "yes to three questions": rounds(3, lambda i: says("A", f"ask {i}") + says("B", "yes")),
    "handoffs with work between": rounds(
        4,
        lambda i: uses("A", "transfer_to_b")
        + uses("B", "edit", str(i))
        + uses("B", "transfer_to_a"),
    ),
    "a coordinator": rounds(30, lambda i: says("A", f"do {i}") + says("BCD"[i % 3], f"did {i}")),
    "a last receiver": says("user", "go") + uses("A", "transfer_to_people"),
}


@pytest.mark.parametrize("kind", LOOPS)
def test_a_loop_is_one_bug(world, kind):
    result = analyse(world, LOOPS[kind])
    assert [(g["rule"], g["kind"], g["count"]) for g in result["groups"]] == [
        ("stalled_loop", kind, 1)
    ]


@pytest.mark.parametrize("name", HEALTHY)
def test_progress_is_no_loop(world, name):
    assert analyse(world, HEALTHY[name])["groups"] == []
    summary = introspect(world, HEALTHY[name]).stdout
    assert not any(word in summary for word in ("cycle", "circle", "stalled", "concerning"))


def test_one_answer_in_many_threads_is_no_loop(world):
    log = rounds(
        9,
        lambda i: [
            signal(2 * i, "A", to="B", content=f"task {i}"),
            signal(2 * i + 1, "B", to="A", reply=2 * i, content="The task has been done."),
        ],
    )
    assert rules(analyse(world, log)) == []


def test_each_loop_has_its_own_fingerprint_and_the_released_one_is_still_ignored(world):
    log = [{"messages": messages} for messages in LOOPS.values()]
    groups = analyse(world, log)["groups"]
    assert len({group["fingerprint"] for group in groups}) == len(LOOPS)
    (former,) = {group["formerFingerprint"] for group in groups}
    assert analyse(world, log, f"--set=ignore.{former}=known")["verdict"] == "pass"


def test_a_finding_quotes_its_turns_with_their_places_and_cost(world):
    usage = {"prompt_tokens": 100, "completion_tokens": 5}
    log = says("user", "go") + rounds(4, lambda i: uses("A", "find", result="none", usage=usage))
    evidence = analyse(world, log)["findings"][0]["metadata"]
    assert [turn["place"] for turn in evidence["turns"]] == ["log:2", "log:4", "log:6", "log:8"]
    assert (evidence["turns"][0]["text"], evidence["tokens"]) == ("find({}) → none", 315)
    assert "log:8  A: find({}) → none" in introspect(world, log).stdout
    assert "log:1, item 8" in introspect(world, json.dumps({"messages": log})).stdout


@pytest.mark.parametrize("factor,found", [(1.2, []), (3, ["context_growth"])])
def test_a_context_that_swells(world, factor, found):
    log = rounds(6, lambda i: says("A", str(i), usage={"input_tokens": 2e4 * factor**i}))
    assert rules(analyse(world, log)) == found


def test_a_lua_detector_gets_calls_and_whole_analyses_in_each_run(world):
    world.write(
        "plugins/echo.lua",
        """
        rule("seen", "warning", "Seen")
        local tools = {}
        function on_call(call) tools[#tools + 1] = call.tool .. call.result end
        function on_analysis(last)
          local cost, loops = analysis("cost"), analysis("deadlock")
          report("seen", { metadata = { all = { tools, cost.mostActive, cost.leastActive, cost.totalSignals,
            analysis("graph").totalSignals, analysis("groupThink").severity, analysis("groupThink").detected,
            loops.detected, loops.stuckAgents } } })
        end""",
    )
    talk = {"messages": uses("A", "find") + says("B", "b") + says("A", "a")}
    result = analyse(world, [talk, talk], "--set=detectors.echo=on")
    expected = [["findok"], "A", "B", 3, 3, "none", False, True, ["A", "B"]]
    assert [run["findings"][0]["metadata"]["all"] for run in result["runs"]] == [expected] * 2
