"""Times `swarmtest introspect` on large logs, beside Python's json only reading them."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SWARMTEST = Path(__file__).resolve().parents[2] / "build/swarmtest"
READ_ONLY = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
KINDS = ["proposal", "vote", "challenge", "doubt", "discovery"]
AGENTS = {"threads": 20, "one chain": 1000, "one random chain": 1000}


def write_log(path, shape, count):
    draw, agents = random.Random(1), AGENTS[shape]
    with path.open("w") as file:
        for i in range(count):
            source = i % agents if shape == "one chain" else draw.randrange(agents)
            record = {
                "signalId": f"s{i}",
                "type": draw.choice(KINDS),
                "source": f"agent-{source}",
                "targets": [f"agent-{(source + 1) % agents}"],
                "timestamp": 1700000000000 + i,
            }
            if i and (shape != "threads" or i % 6):
                record["replyTo"] = f"s{i - 1}"
            file.write(json.dumps(record) + "\n")


def measure(*command):
    """Seconds, and peak MiB."""
    timed = ["/usr/bin/time", "-f", "%e %M", *command]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert done.returncode in (0, 1), done.stderr
    seconds, kib = map(float, done.stderr.split()[-2:])
    return seconds, kib / 1024


def medians(path):
    """The two take turns, since a machine's speed drifts."""
    ours = SWARMTEST, "introspect", path, "--json", "--config=/dev/null"
    runs = [measure(*ours) + measure(sys.executable, "-c", READ_ONLY, path) for _ in range(5)]
    return [statistics.median(column) for column in zip(*runs)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.jsonl"
        for shape in AGENTS:
            for count in (100_000, 1_000_000):
                write_log(path, shape, count)
                seconds, mib, python, _ = medians(path)
                print(
                    f"{shape:17} {count:9,} {seconds:6.2f} s {mib:4.0f} MiB  Python {python:.2f} s"
                )


if __name__ == "__main__":
    main()
