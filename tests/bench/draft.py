"""Times `swarmtest init` on long recordings of three kinds of game."""

import json
import random
import subprocess
import tempfile
from pathlib import Path

SWARMTEST = Path(__file__).resolve().parents[2] / "build/swarmtest"
SHAPES = {"ticks": 4, "turns": 4, "crowd": 40}  # with the number of players


def play(shape, ids, me, step, draw):
    """The frames of one moment, as (sent, message)."""
    if shape == "ticks":
        things = [
            {"id": i, "x": draw.randrange(9999), "y": draw.randrange(9999)} for i in range(20)
        ]
        yield False, {"type": "tick", "n": step, "things": things}
        yield True, {"type": "steer", "seq": step, "angle": draw.random()}
        return
    turn = ids[step % len(ids)]
    card = f"c{random.Random(step).getrandbits(40):x}"
    yield False, {"type": f"event{step % 30}", "by": turn, "points": draw.randrange(500)}
    yield False, {"type": "turn", "next": turn, "cards": [card, f"c{step}x"]}
    if turn == me:
        yield True, {"type": f"play{step % 7}", "card": card, "to": ids[(step + 1) % len(ids)]}


def write_recordings(folder, shape, total):
    draw, count = random.Random(1), SHAPES[shape]
    for player in range(count):
        ids = [f"p{1000 + player // 4 * 4 + seat}" for seat in range(4)]
        me, room = ids[player % 4], f"room-{7000 + player // 4}"
        frames = [(0, True, {"type": "join", "room": room, "name": f"name{player}"})]
        frames.append((0.01, False, {"type": "joined", "you": me, "players": ids}))
        step = 0
        while len(frames) < total // count:
            step += 1
            frames += [(step / 20, *frame) for frame in play(shape, ids, me, step, draw)]
        messages = [
            {
                "type": "send" if sent else "receive",
                "time": 1.7e9 + seconds,
                "opcode": 1,
                "data": json.dumps(message),
            }
            for seconds, sent, message in frames
        ]
        entry = {"request": {"url": "ws://localhost:8080/"}, "_webSocketMessages": messages}
        (folder / f"{player}.har").write_text(json.dumps({"log": {"entries": [entry]}}))


def main():
    print(f"{'game':8}{'frames':>9}{'file MiB':>10}{'seconds':>9}{'peak MiB':>10}")
    for shape in SHAPES:
        for total in (25_000, 50_000, 100_000, 200_000):
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                write_recordings(folder, shape, total)
                size = sum(path.stat().st_size for path in folder.iterdir()) / 2**20
                command = ["/usr/bin/time", "-f", "%e %M", SWARMTEST, "init", "--from", "."]
                done = subprocess.run(
                    command, cwd=folder, capture_output=True, text=True, check=True
                )
                seconds, kib = done.stderr.split()[-2:]
                print(
                    f"{shape:8}{total:9,}{size:10.0f}{seconds:>9}{int(kib) / 1024:10.0f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
