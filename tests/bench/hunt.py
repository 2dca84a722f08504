"""Hunts in games with planted faults, one at a time, and times each fault's proof.

A game is a folder with game.json, which has its "faults"; server.js PORT [FAULT,...]; and
play.js PORT FOLDER, which saves honest players' recordings.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from yardstick import BUILD, free_port, running

SWARMTEST = BUILD / "swarmtest"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def server_of(game, faults):
    return ["--server", f"node {game}/server.js {{port}} {','.join(faults)}"]


def draft(game, home):
    port = free_port()
    (home / "recordings").mkdir()
    with running("node", game / "server.js", port, stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        subprocess.run(["node", game / "play.js", str(port), home / "recordings"], **QUIET)
    subprocess.run([SWARMTEST, "init", "--from", "recordings"], cwd=home, check=True, **QUIET)


def causes_of(path, game, faults, home):
    """The faults that bring a reproduction back alone. None if it fails without any."""
    tries = [
        subprocess.Popen([SWARMTEST, "repro", path, *server_of(game, some)], cwd=home, **QUIET)
        for some in [[]] + [[fault] for fault in faults]
    ]
    codes = [one.wait() for one in tries]
    return None if codes[0] == 1 else [f for f, code in zip(faults, codes[1:]) if code == 1]


def hunt(game, home, args):
    """It is stopped once all is found, so proofs are only checked when there may be enough."""
    faults = list(json.loads((game / "game.json").read_text())["faults"])
    command = [SWARMTEST, "hunt", f"--budget={args.budget}s", f"--seed={args.seed}", "--out=out"]
    causes, began = {}, time.time()
    with running(*command, *server_of(game, faults), cwd=home, **QUIET) as hunting:
        while True:
            is_over, paths = hunting.poll() is not None, sorted(home.glob("out/repro/*.json"))
            for path in paths if is_over or len(paths) >= len(faults) else []:
                if path not in causes:
                    causes[path] = path.stat().st_mtime - began, causes_of(path, game, faults, home)
            proved = {}
            for seconds, some in sorted(causes.values(), key=lambda cause: -cause[0]):
                proved.update(dict.fromkeys(some or [], round(seconds, 1)))
            if is_over or len(proved) == len(faults):
                break
            time.sleep(0.3)
        hunting.send_signal(signal.SIGINT)
        hunting.wait()
    report = json.loads((home / "out/report.json").read_text())
    return {
        "game": game.name,
        "proved_after_s": {fault: proved.get(fault) for fault in faults},
        "false_alarms": sum(some is None for _, some in causes.values()),
        "episodes_per_s": round(1000 * report["hunt"]["episodes"] / report["durationMs"], 1),
        **report["hunt"]["time"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="+", type=Path)
    parser.add_argument("--budget", type=int, default=120, help="seconds for each hunt")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    times = []
    for game in (game.resolve() for game in args.games):
        with tempfile.TemporaryDirectory() as home:
            draft(game, Path(home))
            for line in (Path(home) / "swarmtest.ini").read_text().split("${")[1:]:
                os.environ.setdefault(line.partition("}")[0], "correct-horse")
            row = hunt(game, Path(home), args)
        times += [seconds or float("inf") for seconds in row["proved_after_s"].values()]
        print(json.dumps(row), flush=True)
    found = sum(seconds < float("inf") for seconds in times)
    print(f"{found} of {len(times)} faults, with a median of {statistics.median(times)} s")


if __name__ == "__main__":
    main()
