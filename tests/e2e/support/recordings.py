"""HAR files that a test writes, and drafts from them."""

import base64
import json
import subprocess

from support.world import free_port, wait_until


def har(url, frames, *calls, headers=()):
    def as_message(index, sent, data):
        binary = isinstance(data, bytes)
        text = (
            base64.b64encode(data).decode()
            if binary
            else data
            if isinstance(data, str)
            else json.dumps(data)
        )
        kind = "send" if sent else "receive"
        return {"type": kind, "time": 1.7e9 + index / 10, "opcode": 1 + binary, "data": text}

    request = {"url": url, "headers": [{"name": name, "value": value} for name, value in headers]}
    messages = [as_message(i, *frame) for i, frame in enumerate(frames)]
    return {"log": {"entries": [*calls, {"request": request, "_webSocketMessages": messages}]}}


def call(url, request, response, *cookies):
    return {
        "request": {"method": "POST", "url": url, "postData": {"text": json.dumps(request)}},
        "response": {
            "content": {"text": json.dumps(response)},
            "headers": [{"name": "Set-Cookie", "value": cookie} for cookie in cookies],
        },
    }


def draft(world, *recordings, flags=()):
    paths = [world.write(f"player{i}.har", one) for i, one in enumerate(recordings)]
    return draft_from(world, *paths, flags=flags)


def draft_from(world, *paths, flags=()):
    run = world.command(
        "init", *[word for path in paths for word in ("--from", path)], *flags
    ).finish()
    world.said = run.stdout
    assert run.code == 0, run.stderr
    files = (world.folder / "swarmtest.ini").read_text() + (world.folder / "game.lua").read_text()
    print(files)
    return files


def start_recording(world, url, *flags):
    port = free_port()
    run = world.command("record", "--url", url, "--listen", port, "--out", "players.har", *flags)
    wait_until(lambda: "Passing" in run.stdout or run.process.poll() is not None, "the proxy")
    scheme = url.split(":")[0] if url.startswith(("tcp", "udp", "enet")) else "ws"
    run.port, run.url, run.path = port, f"{scheme}://127.0.0.1:{port}", world.folder / "players.har"
    return run


def record(world, port, players):
    """Runs the command `players(PORT)` through `swarmtest record`, and returns the recording."""
    run = start_recording(world, f"ws://127.0.0.1:{port}")
    subprocess.run([str(word) for word in players(run.port)], check=True, timeout=60)
    assert run.stop_when(lambda: True, "nothing").code == 0
    return run.path
