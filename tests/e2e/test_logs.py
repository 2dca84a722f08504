"""Logs of each kind, as they come: broken, oddly saved, piped or still growing."""

import json
import subprocess

import pytest

from support.signals import analyse, chain, introspect, lines, rules, signal
from support.world import wait_until

LOG = chain("ABCABé")


def edges(result):
    return [
        (e["from"], e["to"], e["signalType"], e["count"], e.get("inferred", False))
        for e in result["graph"]["edges"]
    ]


SAVED_AS = {
    "array": json.dumps(LOG),
    "indented array": json.dumps(LOG, indent=2, ensure_ascii=False),
    "indented objects": "\n".join(json.dumps(record, indent=0) for record in LOG),
    "wrapped": json.dumps({"signals": LOG}, indent=1),
    "windows": b"\xef\xbb\xbf" + lines(LOG).replace("\n", "\r\n\r\n").encode(),
    "utf16": json.dumps(LOG, ensure_ascii=False).encode("utf-16"),
    "joined files": "".join("\ufeff" + lines([record]) for record in LOG),
    "old Mac": lines(LOG).replace("\n", "\r"),
    ".NET": lines({key[0].upper() + key[1:]: value for key, value in s.items()} for s in LOG),
    "no last newline": lines(LOG).rstrip(),
    "iso times": lines({**s, "timestamp": "2026-01-02T03:04:05.678+01:00"} for s in LOG),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_log_reads_the_same_however_it_was_saved(world, way):
    expected, result = analyse(world, LOG), analyse(world, SAVED_AS[way])
    assert result["eventCount"] == 6 and result["notes"] == []
    assert [result[key] == expected[key] for key in ("graph", "deadlock")] == [True, True]


def test_windows_1252_is_read_with_a_note_and_damaged_utf8_is_not(world):
    text = "\n".join(json.dumps(record, ensure_ascii=False) for record in LOG)
    result = analyse(world, text.encode("cp1252"))
    assert result["graph"] == analyse(world, LOG)["graph"]
    assert len(result["notes"]) == 1 and "Windows-1252" in result["notes"][0]
    run = introspect(world, text.encode().replace("é".encode(), "é".encode() + b"\xc3"))
    assert run.code == 2 and "not UTF-8" in run.stderr


BROKEN = {
    "invalid JSON": '{"signalId": "x", "targets": ["a",',
    '"source" is missing': '{"signalId": "x", "type": "vote"}',
    '"targets" must be text': json.dumps(signal(9, "A", to=[{}])),
    '"timestamp" must be': json.dumps({**signal(9, "A"), "timestamp": "noon"}),
    "not a number": "7",
    "deeper than": '{"a":' * 300 + "1" + "}" * 300,
    "larger than the limit of 16 MiB": None,
}


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_record_is_named_or_skipped(world, cause, place):
    broken = BROKEN[cause] or json.dumps(signal(9, "A", content="x" * 17 * 2**20))
    text = lines(LOG[:place]) + broken + "\n" + lines(LOG[place:])
    run = introspect(world, text)
    assert run.code == 2 and f"log:{place + 1}: " in run.stderr and cause in run.stderr
    result = analyse(world, text, "--skip-bad")
    assert (result["eventCount"], result["log"]["skipped"]) == (6, 1)


def test_a_log_that_is_mostly_skipped_is_inconclusive(world):
    run = introspect(world, lines(LOG[:1]) + '{"oops\n' * 5, "--skip-bad")
    assert run.code == 3 and "skipped than was read" in run.stdout


def test_a_broken_item_of_an_array_has_its_line(world):
    text = json.dumps(LOG, indent=1).replace('"source": "C"', '"source": C')
    line = text[: text.index(": C")].count("\n") + 1
    run = introspect(world, text)
    assert run.code == 2 and f"log:{line}: invalid JSON" in run.stderr
    assert analyse(world, text, "--skip-bad")["eventCount"] == 5


@pytest.mark.parametrize(
    "text,count", [(lines(LOG)[:-9], 5), (json.dumps(LOG)[:-9], 5), (json.dumps(LOG)[:-1], 6)]
)
def test_a_log_that_is_cut_short_is_a_warning(world, text, count):
    run = introspect(world, text, "--json")
    assert (run.code, json.loads(run.stdout)["eventCount"]) == (0, count)
    assert "cut short" in run.stderr


@pytest.mark.parametrize("text", ["", "\n\n", "[]", '{"messages": []}', '{"resourceSpans": []}'])
def test_an_empty_log_is_inconclusive(world, text):
    run = introspect(world, text, "--json")
    assert run.code == 3 and json.loads(run.stdout)["cost"]["mostActive"] is None


def test_flaws_in_ids_are_counted(world):
    log = [
        signal(1, "A", reply=2),
        signal(2, "B", reply=1),
        signal(2, "A"),
        signal(3, "B", reply=9),
    ]
    run = introspect(world, log + [signal(4, "A", reply=4)])
    assert run.code == 0
    assert all(text in run.stderr for text in ("1 duplicate", "1 unknown replyTo", "2 circular"))


def test_the_ini_file_maps_fields_and_types(world):
    world.write(
        "swarmtest.ini",
        "[signals]\nsignalId=id\nsource=meta.from\ntargets=to\ntype=kind\nvote=LGTM, ok\ndoubt=hmm",
    )
    log = [
        {"id": i, "meta": {"from": "A"}, "to": "B", "kind": k}
        for i, k in enumerate(["lgtm", "hmm"])
    ]
    assert edges(analyse(world, log)) == [
        ("A", "B", "vote", 1, False),
        ("A", "B", "doubt", 1, False),
    ]


def said(source, content, kind="TextMessage", **more):
    return {"source": source, "content": content, "type": kind, "models_usage": None, **more}


USAGE = {"prompt_tokens": 7, "completion_tokens": 3}
CALL = {"name": "transfer_to_billing_agent", "arguments": "{}"}
TRANSCRIPTS = {
    "agentchat": {
        "messages": [
            said("user", "refund"),
            said("triage", [CALL], "ToolCallRequestEvent", models_usage=USAGE),
            said("triage", [{"content": "done"}], "ToolCallExecutionEvent"),
            said("triage", "yours", "HandoffMessage", target="Billing Agent"),
            said("Billing Agent", "refunded"),
        ]
    },
    "openai": [
        {"role": "system", "content": "be kind"},
        {"role": "user", "content": "refund"},
        {"role": "assistant", "name": "triage", "tool_calls": [{"function": CALL}], "usage": USAGE},
        {"role": "tool", "name": CALL["name"], "content": "done"},
        {"role": "assistant", "name": "Billing Agent", "content": "refunded"},
    ],
    "langgraph": {
        "history": [
            {"type": "human", "data": {"content": "refund", "name": "user"}},
            {
                "type": "ai",
                "name": "triage",
                "content": "",
                "tool_calls": [CALL],
                "usage_metadata": {key: str(count) for key, count in USAGE.items()},
            },
            {"type": "tool", "data": {"content": "done", "name": CALL["name"]}},
            {"type": "ai", "data": {"content": "refunded", "name": "Billing Agent"}},
        ]
    },
}


@pytest.mark.parametrize("kind", TRANSCRIPTS)
def test_chat_transcripts(world, kind):
    result = analyse(world, json.dumps(TRANSCRIPTS[kind], indent=2))
    assert edges(result) == [
        ("user", "triage", "message", 1, True),
        ("triage", "Billing Agent", "handoff", 1, False),
    ]
    assert [agent["tokens"] for agent in result["cost"]["agents"]] == [0, 10, 0]
    assert (result["log"]["reader"], result["eventCount"], rules(result)) == ("chat", 3, [])


@pytest.mark.parametrize("team", ["AB", "ABC"])
def test_taking_turns_in_a_transcript_raises_nothing(world, team):
    talk = [said("user", "go")] + [said(who, f"draft {i}") for i, who in enumerate(team * 20)]
    result = analyse(world, talk)
    assert (result["verdict"], result["eventCount"], rules(result)) == ("pass", len(talk), [])


def test_from_overrides_the_content(world):
    run = introspect(world, [said("user", "go")], "--from", "signals")
    assert run.code == 2 and '"signalId" is missing' in run.stderr


def test_an_autogen_log(world):
    def message(sender, receiver):
        state = json.dumps({"message": {"content": sender}, "sender": sender})
        return {"source_name": receiver, "event_name": "received_message", "json_state": state}

    call = {
        "invocation_id": "1",
        "source_name": "B",
        "cost": 0.5,
        "response": "prompt_tokens=4, completion_tokens=2",
    }
    text = "Started new session with Session ID: 1\n" + lines(
        [message("A", "B"), call, message("B", "A")]
    )
    result = analyse(world, text)
    assert edges(result) == [("A", "B", "message", 1, False), ("B", "A", "message", 1, False)]
    assert [(a["tokens"], a["cost"]) for a in result["cost"]["agents"]] == [(0, 0), (6, 0.5)]


def test_a_trace_with_two_agents_and_a_ring_of_parents(world):
    def span(name, parent, start, **attributes):
        return {
            "spanId": name,
            "parentSpanId": parent,
            "startTimeUnixNano": 1777555053769345800 + start * 10**6,
            "endTimeUnixNano": str(1777555054769345800),
            "attributes": [
                {"key": "gen_ai." + key.replace("__", "."), "value": {"stringValue": str(value)}}
                for key, value in attributes.items()
            ],
        }

    spans = [
        span("call", "wrapper", 3, usage__input_tokens=9),
        span("wrapper", "inner", 2, usage__input_tokens=9, agent__name="web_search"),
        span("inner", "outer", 1, operation__name="invoke_agent", agent__name="Web-Search"),
        span("outer", "", 0, operation__name="invoke_agent", agent__name="lead"),
        span("x", "y", 0),
        span("y", "x", 0),
    ]
    result = analyse(world, [{"resourceSpans": [{"scopeSpans": [{"spans": [s]}]}]} for s in spans])
    assert edges(result) == [
        ("lead", "web_search", "invoke_agent", 1, False),
        ("web_search", "lead", "result", 1, True),
    ]
    assert (result["cost"]["tokens"], result["deadlock"]["cycles"], rules(result)) == (9, [], [])


def test_standard_input(world):
    run = world.command("introspect", "-", "--json", stdin=subprocess.PIPE)
    run.process.communicate(lines(LOG).encode())
    assert json.loads(run.finish().stdout)["eventCount"] == 6


def test_following_a_file_that_grows_and_is_replaced(world):
    text = lines(chain("ABABABA"))
    half = len(lines(chain("ABAB"))) + 20
    path = world.write("log", text[:half])
    run = world.command("introspect", "log", "--follow", "--json")
    wait_until(lambda: "reply_cycle" in run.stderr, "the first finding")
    with path.open("a") as file:
        file.write(text[half:])
    wait_until(lambda: "stalled_loop" in run.stderr, "the second finding")
    world.write("next", lines([signal(99, "C")])).rename(path)
    wait_until(lambda: "replaced" in run.stderr, "the new file")
    with pytest.raises(subprocess.TimeoutExpired):
        run.process.wait(1)
    run.stop_when(lambda: True, "nothing")
    assert (run.code, json.loads(run.stdout)["eventCount"]) == (1, 8)
