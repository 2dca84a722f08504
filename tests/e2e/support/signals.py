"""Logs of signals for tests, and a plain, slow oracle for what they should give."""

import json


def signal(number, source, kind="message", to=(), reply=None, **more):
    record = {"signalId": f"s{number}", "type": kind, "source": source, "targets": list(to)}
    answers = {} if reply is None else {"replyTo": f"s{reply}"}
    return {**record, "timestamp": 1700000000000 + number, **answers, **more}


def chain(speakers, kind="challenge", **more):
    """The first proposes, and each of the others answers the last."""
    return [
        signal(i, who, kind if i else "proposal", [speakers[i - 1]], i - 1 if i else None, **more)
        for i, who in enumerate(speakers)
    ]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def introspect(world, log, *flags):
    path = world.write("log", lines(log) if isinstance(log, list) else log)
    return world.command("introspect", path.name, *flags).finish()


def analyse(world, log, *flags):
    run = introspect(world, log, "--json", *flags)
    result = json.loads(run.stdout)
    assert run.code == {"pass": 0, "fail": 1, "inconclusive": 3}[result["verdict"]], run.stderr
    return result


def rules(result):
    return sorted(group["rule"] for group in result["groups"])


def unique(items):
    return list(dict.fromkeys(items))


def dissents(record):
    return record["type"] in ("challenge", "doubt") or record.get("stance") == "disagree"


def oracle_graph(log):
    triples = [(s["source"], to, s["type"]) for s in log for to in s["targets"]]
    return {
        "nodes": unique(name for s in log for name in [s["source"], *s["targets"]]),
        "edges": [
            {"from": a, "to": b, "signalType": kind, "count": triples.count((a, b, kind))}
            for a, b, kind in unique(triples)
        ],
        "totalSignals": len(log),
    }


def oracle_groupthink(log):
    votes = sum(s["type"] == "vote" and "stance" not in s for s in log)
    rate = votes / max(1, votes + sum(map(dissents, log)))
    sources = unique(s["source"] for s in log)
    challengers = [a for a in sources if any(s["source"] == a and dissents(s) for s in log)]
    conformists = [a for a in sources if a not in challengers]
    severity = "mild" if rate > 0.7 and conformists else "none"
    severity = "severe" if rate > 0.9 and len(conformists) > 1 else severity
    return {
        "detected": severity != "none",
        "severity": severity,
        "agreementRate": rate,
        "conformists": conformists,
        "challengers": challengers,
    }


def oracle_cost(log):
    agents = []
    for name in unique([s["source"] for s in log] + oracle_graph(log)["nodes"]):
        sent = sum(s["source"] == name for s in log)
        received = sum(s["targets"].count(name) for s in log)
        ratio = sent / received if received else "Infinity"
        agents.append(
            {
                "agentId": name,
                "signalsSent": sent,
                "signalsReceived": received,
                "amplification": ratio,
            }
        )
    agents.sort(key=lambda agent: -agent["signalsSent"])
    return {
        "agents": agents,
        "totalSignals": len(log),
        "mostActive": agents[0]["agentId"],
        "leastActive": agents[-1]["agentId"],
    }


def turns_back_from(record, by_id):
    turns = []
    while record:
        if turns and turns[-1][0]["source"] == record["source"]:
            turns[-1].append(record)
        else:
            turns.append([record])
        record = by_id.get(record.get("replyTo"))
    return turns


def oracle_cycles(log):
    by_id, cycles = {s["signalId"]: s for s in log}, {}
    for record in log:
        turns = turns_back_from(record, by_id)
        speakers = [turn[0]["source"] for turn in turns]
        again = next((i for i, who in enumerate(speakers) if who in speakers[:i]), None)
        if again is None:
            continue
        first = speakers.index(speakers[again])
        size = again - first
        lap = turns[first : again + 1][::-1][: 3 if size == 2 else size]
        ring = [turn[0]["source"] for turn in lap][:size]
        key = min(tuple(ring[i:] + ring[:i]) for i in range(size))
        end = first
        while end + size < len(speakers) and speakers[end + size] == speakers[end]:
            end += 1
        laps = (end - first + size - 1) // size
        heated = all(dissents(s) for turn in turns[first : first + 3 * size] for s in turn)
        cycle = cycles.setdefault(
            key,
            {
                "agents": [turn[0]["source"] for turn in lap],
                "signalTypes": [turn[0]["type"] for turn in lap],
                "length": len(lap),
                "laps": 0,
                "stalled": False,
            },
        )
        cycle["laps"] = max(cycle["laps"], laps)
        cycle["stalled"] |= laps >= 3 and heated
    return list(cycles.values())
