"""Each kind of log, its runs, and what they cost."""

import gzip
import json

import pytest

from support.signals import analyse, chain, introspect, lines, rules
from support.world import ROOT

REAL_LOGS = ROOT.parent / "shared/logs"


def analyse_path(world, path, *flags):
    return json.loads(world.command("introspect", path, "--json", *flags).finish().stdout)


def agents(result, *keys):
    return {a["agentId"]: tuple(a.get(key, 0) for key in keys) for a in result["cost"]["agents"]}


def edges(result):
    return [(edge["from"], edge["to"], edge["count"]) for edge in result["graph"]["edges"]]


# Runs, agents, spans, tool calls, and input and output tokens, as the samples' own notes give them.
FACTS = {
    "autogen_runtime.log": (1, 4, 0, 4, 24028, 1455),
    "tempo_trace.json": (1, 1, 86, 1, 4648, 129),
    "autogen_file_logger.log": (1, 2, 0, 0, 0, 0),
    "autogen_team_state.json": (1, 3, 0, 0, 199, 96),
    "swarm_session.json": (3, 2, 0, 4, 0, 0),
    "jaeger_trace.json": (1, 1, 96, 1, 3776, 130),
    "openinference_rag.json": (1, 1, 18, 0, 629, 19),
    "openinference_research.json": (1, 1, 4, 0, 8017, 3832),
    "langfuse_openai_agents.json": (1, 1, 5, 1, 140, 44),
    "langfuse_pydantic_ai.json": (1, 2, 12, 3, 1315, 209),
    "claude_code": (1, 3, 0, 25, 328209, 20),
    "tau_bench_airline.json": (16, 3, 0, 116, 0, 0),
}


@pytest.mark.skipif(not REAL_LOGS.exists(), reason="other people's logs are not in the repository")
@pytest.mark.parametrize("name", FACTS)
def test_real_logs(world, name):
    result = analyse_path(world, REAL_LOGS / name)
    log, cost = result["log"], result["cost"]
    sizes = (
        len(result["runs"]),
        len(result["graph"]["nodes"]),
        log.get("spans", 0),
        log["toolCalls"],
    )
    assert (*sizes, cost.get("inputTokens", 0), cost.get("outputTokens", 0)) == FACTS[name]
    troubled = [number for number, run in enumerate(result["runs"], 1) if run["groups"]]
    assert troubled == ([2, 8, 12, 13] if "tau" in name else []) and result["notes"] == []


def test_magentic_ones_remarks_are_not_speakers(world):
    roles = ["human", "Lead (thought)", "Lead (-> Surfer)", "Surfer", "Lead (-> Coder)"]
    result = analyse(world, [{"history": [{"role": role, "content": role} for role in roles]}])
    assert edges(result) == [
        ("human", "Lead", 1),
        ("Lead", "Surfer", 1),
        ("Surfer", "Lead", 1),
        ("Lead", "Coder", 1),
    ]
    assert rules(result) == []


def anthropic_round(number, result):
    call = {"type": "tool_use", "id": f"t{number}", "name": "ls", "input": {}}
    usage = {"input_tokens": 1, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 9}
    answer = {"type": "tool_result", "tool_use_id": call["id"], "content": [{"text": result}]}
    return [
        {"role": "assistant", "id": f"m{number}", "model": "big-20260101", "content": [call]}
        | {"usage": {**usage, "output_tokens": 10}},
        {"role": "user", "content": [answer]},
    ]


ANTHROPIC = [{"role": "user", "content": "go"}] + anthropic_round(1, "a") + anthropic_round(2, "b")


def test_a_tool_result_is_not_the_user_speaking(world):
    assert agents(analyse(world, ANTHROPIC), "signalsSent", "inputTokens", "cachedTokens") == {
        "user": (1, 0, 0),
        "assistant": (2, 200, 180),
    }


@pytest.mark.parametrize(
    "line,cost,note",
    [
        ("big = 10, 100, 1", 0.00238, None),
        ("BIG = $10,100", 0.004, None),
        ("* = 10, 100", 0.004, None),
        ("bi = 10, 100", None, "lacks big-20260101"),
    ],
)
def test_prices(world, line, cost, note):
    world.write("swarmtest.ini", f"[prices]\n{line}\n")
    result = analyse(world, ANTHROPIC)
    assert result["cost"]["models"][0].get("cost") == (cost and pytest.approx(cost))
    assert note in result["notes"][0] if note else not result["notes"]


@pytest.mark.parametrize("price", ["10", "2,50, 10", "ten, 1", "1, -1", "1, 2, 3, 4"])
def test_a_bad_price_is_named(world, price):
    world.write("swarmtest.ini", f"[prices]\nbig = {price}\n")
    run = introspect(world, ANTHROPIC)
    assert run.code == 2 and "swarmtest.ini:2: a price" in run.stderr


def test_a_claude_code_session_is_joined_with_its_subagent(world):
    def records(messages, second, **more):
        return lines(
            {"type": message["role"], "sessionId": "s", "message": message, **more}
            | {"timestamp": f"2026-01-01T00:00:{second(i):02}Z"}
            for i, message in enumerate(messages)
        )

    last = {"role": "assistant", "id": "m9", "content": [{"type": "text", "text": "found"}]}
    world.write("s.jsonl", records(ANTHROPIC[:3] + [last], lambda i: 10 * i))
    call, result = anthropic_round(3, "c")
    own = [
        ANTHROPIC[0],
        {**call, "content": [{"text": "look"}]},
        call,
        result,
        {**last, "id": "m8"},
    ]
    world.write(
        "s/subagents/a.jsonl", records(own, lambda i: 11 + i, isSidechain=True, agentId="x")
    )
    found = analyse_path(world, "s.jsonl")
    assert edges(found) == [
        ("user", "assistant", 1),
        ("assistant", "x", 1),
        ("x", "assistant", 1),
        ("assistant", "user", 1),
    ]
    assert len(found["runs"]) == 1 and agents(found, "inputTokens", "toolCalls")["x"] == (100, 1)


def jaeger_span(trace, name, parent, start, **tags):
    return {
        "traceID": trace,
        "spanID": name,
        "references": [{"spanID": parent}],
        "startTime": 1000 * start,
        "tags": [{"key": "gen_ai." + key.replace("__", "."), "value": tags[key]} for key in tags],
    }


def test_traces_stay_apart_and_agents_may_have_only_ids(world):
    tool = {"operation__name": "execute_tool", "tool__name": "ls", "tool__call__arguments": "{}"}
    spans = [
        jaeger_span("one", "a", "", 0, agent__id="7", agent__name="lead"),
        jaeger_span("one", "b", "a", 1, agent__id="7", usage__input_tokens=1),
        jaeger_span("two", "a", "", 0, agent__id="8"),
        jaeger_span("one", "c", "a", 2, agent__id="9", usage__input_tokens=2),
        *(jaeger_span("two", f"t{i}", "a", i, tool__call__result="x", **tool) for i in range(3)),
    ]
    first, second = analyse(world, [{"data": [{"spans": spans}]}])["runs"]
    assert agents(first, "inputTokens") == {"lead": (1,), "9": (2,)} and rules(first) == []
    assert [group["kind"] for group in second["groups"]] == ["8 calls ls"]


def test_a_langfuse_wrapper_is_no_agent(world):
    def observation(kind, name, parent, **more):
        links = {"id": name, "traceId": "t", "parentObservationId": parent}
        return {"type": kind, "name": name, "startTime": "2026-01-01T00:00:00Z", **links, **more}

    usage = {"input": 5, "input_cached_tokens": 20, "output": 2}
    observations = [
        observation("GENERATION", "call", "helper", usageDetails=usage),
        observation("AGENT", "workflow", None),
        observation("AGENT", "helper", "workflow", usageDetails=usage),
    ]
    result = analyse(world, [{"observations": observations}])
    assert agents(result, "inputTokens", "cachedTokens") == {"helper": (25, 20)}


def test_a_folder_of_runs_is_ranked_and_compared(world):
    calm = chain("AB", "message", tokens=50)
    for name, log in [("old/a", calm), ("old/b", chain("AB" * 4, tokens=1)), ("new/a", calm)]:
        world.write(f"{name}.jsonl", lines(log))
    world.write("old/package.json", {"name": "x"})
    old = analyse_path(world, "old")
    assert [(run["source"], run["verdict"], run["eventCount"]) for run in old["runs"]] == [
        ("old/a.jsonl", "pass", 2),
        ("old/b.jsonl", "fail", 8),
    ]
    assert (old["eventCount"], old["cost"]["tokens"], old["log"]["duplicateIds"]) == (10, 108, 0)
    assert set(old["runs"][0]) == set(old) - {"runs"} and "package.json" in old["notes"][0]
    summary = world.command("introspect", "old").finish().stdout
    assert summary.index("b.jsonl") < summary.index("a.jsonl")
    results = world.write("old.json", old), world.write("new.json", analyse_path(world, "new"))
    compared = world.command("compare", *results).finish()
    assert compared.code == 0 and "2 fixed" in compared.stdout and "54 -> 100" in compared.stdout
    assert world.command("compare", *reversed(results)).finish().code == 1


def test_signals_of_two_runs_in_one_file_stay_apart(world):
    log = [{**one, "runId": run} for one in chain("ABA", "message") for run in "xy"]
    result = analyse(world, log)
    assert [run["eventCount"] for run in result["runs"]] == [3, 3] and result["notes"] == []


def test_each_start_of_autogens_logger_is_a_run(world):
    state = json.dumps({"message": "hi", "sender": "A"})
    message = lines([{"source_name": "B", "event_name": "received_message", "json_state": state}])
    start = "Started new session with Session ID: 1\n[file_logger] Failed to log\n"
    result = analyse(world, start + message + start + start + message)
    assert (len(result["runs"]), result["log"]["emptyRuns"], rules(result)) == (2, 1, [])


@pytest.mark.parametrize(
    "text,said",
    [
        ("time,from,to\n1,a,b\n", "CSV"),
        ("Dear all, this is a letter.\n", "plain text"),
        ("[INFO] started\n[INFO] done\n", "plain text"),
        ("<html></html>", "HTML"),
        (gzip.compress(b"{}", mtime=0), "gzip"),
        ('{"log": {"entries": []}}', "HAR"),
        ('{\n "name": "x",\n "version": 1\n}', 'JSON with the keys "name", "version"'),
    ],
)
def test_a_file_that_is_no_log_is_said_to_be_so(world, text, said):
    run = introspect(world, text)
    assert run.code == 2 and said in run.stderr and "Langfuse" in run.stderr
    assert "signalId" not in run.stderr
