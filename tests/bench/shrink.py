"""Finds each demo fault with 50 agents, shrinks its reproduction, and plays the result."""

import argparse
import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from detection import FAULTS, PLAY, in_a_world

# The fewest steps on a fresh server, whose dice always fall alike. Left out are the faults that
# need time or volume rather than particular actions, and warnings, which get no reproduction.
FEWEST = {
    "flee-crash": 3,
    "travel-kick": 1,
    "capture-freeze": 2,
    "heal-fainted-error": 6,
    "chat-unescaped": 1,
    "skip-join-notice": 2,
    "slow-travel-save": 1,
    "damage-not-clamped": 4,
    "capture-unchecked": 10,
    "heal-keeps-fainted": 6,
    "heal-not-capped": 4,
    "drop-skips-leave": 3,
    "travel-joins-twice": 3,
    "chat-skips-battlers": 3,
    "drop-reuses-seq": 3,
    "pick-up-race": 2,
    "travel-ignores-capacity": 9,
    "stale-room-items": 4,
    "heal-after-flee-ignored": 3,
    "move-index-unchecked": 2,
    "travel-panics": 3,
}

# Each try that fails sits these out.
WAITS = ["crash.silence=2s", "liveness.timeout=1s", "server.exit_wait=300ms", "ghost.grace=500ms"]


def steps_in(path):
    return len(json.loads(path.read_text())["steps"])


def row(world, fault, seconds):
    url, server = world.tipo_command(fault)
    flags = f"{PLAY} --duration {seconds} --seed 1" + "".join(f" --set detector.{w}" for w in WAITS)
    run = world.run(url, "--server", server, flags=flags)
    groups = [g for g in run.report["groups"] if f"{g['category']}/{g['rule']}" == FAULTS[fault]]
    paths = [run.out / "repro" / f"{group['fingerprint']}.json" for group in groups]
    if not paths or not paths[0].exists():
        return [fault, "no reproduction"]
    target = [paths[0], "--url", url, "--server"]
    before, began = steps_in(paths[0]), time.monotonic()
    shrunk = world.command("shrink", *target, server, "--budget", "115s").finish(200)
    took = time.monotonic() - began
    if steps_in(paths[0]) > FEWEST[fault] + 1:
        print(f"{fault} fell short:", shrunk.stderr, shrunk.stdout, sep="\n", file=sys.stderr)
    played = world.command("repro", *target, server, "--times", 10).finish(900)
    healthy = world.command("repro", *target, server.partition(" --fault")[0]).finish(200)
    rate = re.search(r"(\d+) of 10", played.stdout)
    return [
        f"`{fault}`",
        before,
        steps_in(paths[0]),
        FEWEST[fault],
        f"{took:.0f} s",
        rate[1] if rate else 0,
        {0: "passes", 1: "fails", 3: "cannot run"}[healthy.code],
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", default=list(FEWEST))
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--jobs", type=int, default=12, help="faults at once; they mostly wait")
    args = parser.parse_args()
    print("| Fault | Before | After | Fewest | Time | Back, of 10 | Healthy server |")
    with ThreadPoolExecutor(args.jobs) as pool:
        for cells in pool.map(lambda f: in_a_world(lambda w: row(w, f, args.seconds)), args.faults):
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
