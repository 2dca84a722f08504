"""Scores `introspect` on files of tau-bench's historical_trajectories, whose paths it takes."""

import collections
import json
import subprocess
import sys
from pathlib import Path

SWARMTEST = Path(__file__).resolve().parents[2] / "build/swarmtest"


def repeats_a_call(run):
    calls, outcomes = {}, collections.Counter()
    for message in run["traj"]:
        for call in message.get("tool_calls") or []:
            arguments = json.dumps(json.loads(call["function"]["arguments"]), sort_keys=True)
            calls[call["id"]] = call["function"]["name"], arguments
        if message["role"] == "tool":
            outcomes[calls[message["tool_call_id"]], message["content"]] += 1
    return max(outcomes.values(), default=0) >= 3


for path in sys.argv[1:]:
    command = [SWARMTEST, "introspect", path, "--json", "--config=/dev/null"]
    results = json.loads(subprocess.run(command, capture_output=True).stdout)["runs"]
    runs = json.loads(Path(path).read_text())
    assert len(runs) == len(results)
    looping = [got["verdict"] == "fail" for run, got in zip(runs, results) if repeats_a_call(run)]
    solved = [bool(got["groups"]) for run, got in zip(runs, results) if run["reward"] == 1]
    print(
        f"{path}: {len(runs)} runs; flagged {sum(looping)} of {len(looping)} that repeat a call, "
        f"{sum(solved)} of {len(solved)} with reward 1, and {sum(bool(r['groups']) for r in results)} in all"
    )
