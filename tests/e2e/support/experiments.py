"""Reproductions as a hunt saves them."""

SETTLE_MS, WAIT_MS = 60, 200
DROPS = {"misbehaviour": "drop", "how": "stay_away"}


def fingerprint(*texts):
    """As host/base/hash.c has it. Saved reproductions rest on it, so it never changes."""

    def scramble(bits):
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return bits ^ bits >> 31

    bits = 0
    for data in map(str.encode, texts):
        bits = (bits + (len(data) + 1) * 0x9E3779B97F4A7C15) % 2**64
        for at in range(0, len(data) + 1, 8):
            bits = scramble(bits ^ int.from_bytes(data[at : at + 8], "little"))
    return f"{bits >> 32:08x}"


def step(agent, action=None, params=None, **keys):
    """Without an action, the agent joins. `gap` is the milliseconds since the step before."""
    acts = {"action": action, "params": params or {}} if action else {}
    return {"agent": f"agent-{agent}", **acts, **keys}


def joins(count):
    return [step(agent) for agent in range(count)]


def player(agent):
    return {"$player": f"agent-{agent}"}


def mutated(path, how, **keys):
    return {"misbehaviour": "mutate", "path": path, "how": how, "control": "behaves", **keys}


def experiment(group, steps, beliefs=None, **keys):
    """A reproduction of the group "DETECTOR/RULE/KIND"."""
    detector, rule, kind = group.split("/")
    timed, now = [], 0
    for keys_of_step in map(dict, steps):
        now += keys_of_step.pop("gap", keys.get("settleMs", SETTLE_MS))
        timed.append({**keys_of_step, "atMs": now})
    return {
        "format": 1,
        "game": "bazaar",
        "fingerprint": fingerprint(detector, rule, kind),
        "finding": {"category": detector, "rule": rule, "kind": kind, "title": rule},
        "groupSize": 6,
        "tickMs": 10,
        "settleMs": SETTLE_MS,
        "waitMs": WAIT_MS,
        "steps": timed,
        "beliefs": {"periodic": ["tick"], "leaves": ["leave"], **(beliefs or {})},
        **keys,
    }


def codes(*runs):
    return [run.finish().code for run in runs]
