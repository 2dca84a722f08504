"""The worst that a server, a disk or a user does, under caps on memory and time."""

import itertools
import os
import resource
import signal
import struct
import time

import pytest
from support.scripted import frame
from support.world import SANITIZED, send, wait_until

MEMORY_CAP = 300 * 2**20
MILLION = 10**5 if SANITIZED else 10**6
LOGIN = [
    {"type": "ConnectAccepted", "player_id": "p", "team": [], "inventory": [], "stations": []},
    {"type": "RoomState", "station": "s", "room": "r", "players": [], "items": [], "exits": []},
]


def capped(kind=resource.RLIMIT_DATA, limit=MEMORY_CAP):
    if SANITIZED and kind == resource.RLIMIT_DATA:
        return {}
    return {"preexec_fn": lambda: resource.setrlimit(kind, (limit, limit))}


def drip(peer, data):
    for byte in data:
        peer.write(bytes([byte]))
        time.sleep(1)


def without_end(first, again):
    def script(peer):
        peer.write(first)
        while True:
            peer.write(again)

    return script


def opened(script):
    return lambda peer: (peer.accept(), script(peer), peer.idle())


def header_without_end(peer):
    without_end(b"HTTP/1.1 101 Switching Protocols\r\n", b"X-More: " + b"x" * 999 + b"\r\n")(peer)


CASES = {
    "a handshake that never ends": (lambda peer: time.sleep(20), "timed out"),
    "headers without end": (header_without_end, "no agent connected"),
    "a redirect": (
        lambda peer: peer.write(b"HTTP/1.1 302 Found\r\nLocation: /\r\nContent-Length: 0\r\n\r\n"),
        "redirects are not followed",
    ),
    "a handshake a byte a second": (lambda peer: drip(peer, b"HTTP/1.1 101 OK\r\n"), "timed out"),
    "a message a byte a second": (
        opened(lambda peer: drip(peer, frame("x" * 30))),
        "nothing was observed",
    ),
    "endless fragments": (
        opened(without_end(frame("", final=False), frame(b"x" * 999, 0, False) * 100)),
        "too_large",
    ),
    "endless empty fragments": (
        opened(without_end(frame("", final=False), frame(b"", 0, False) * 9999)),
        "nothing was observed",
    ),
    "endless pings": (opened(without_end(b"", frame(b"x", 9) * 9999)), "nothing was observed"),
    "80 MiB": (opened(lambda peer: peer.send(b"x" * 80 * 2**20)), "too_large"),
    "a length of 2**62": (
        opened(lambda p: p.write(b"\x81\x7f" + struct.pack(">Q", 2**62) + b"x" * 9999)),
        "malformed_message",
    ),
    "200,000 nested arrays": (opened(lambda p: p.send("[" * 200000 + "]" * 200000)), "too_deep"),
    "invalid UTF-8": (opened(lambda peer: peer.send(b'"\xc0\xaf\xed\xa0\x80"')), "not_utf8"),
    "it never reads": (opened(lambda peer: time.sleep(20)), "stopped reading"),
}


FINDINGS = {"too_large", "malformed_message", "too_deep", "not_utf8", "stopped reading"}


@pytest.mark.parametrize("case", CASES)
def test_a_hostile_server(world, scripted, case):
    script, said = CASES[case]
    tree = ["--tree", world.write("t.json", send(text="x" * 900000))] if "reads" in case else []
    flags = "--agents 2 --stagger 0 --duration 4 --connect-timeout 2s --tick 10"
    run = world.start(scripted(script, accept=False).url, *tree, flags=flags, **capped()).finish(30)
    assert run.code == (1 if said in FINDINGS else 3) and said in run.stdout, run.stdout
    assert run.report["durationMs"] < 10000


def flood(template):
    def script(peer):
        next(peer.messages())
        for message in LOGIN:
            peer.send(message)
        numbers = iter(range(MILLION))
        while chunk := b"".join(frame(template % n) for n in itertools.islice(numbers, 10000)):
            peer.write(chunk)
        peer.send({"type": "Error", "code": "TheEnd"})
        peer.send_close(1000)
        peer.idle()

    return script


FLOODED = "--game tipo --agents 1 --tick 1h --ping-interval 1h --duration 80 --no-save"


def test_a_million_error_codes(world, scripted):
    server = scripted(flood(b'{"type":"Error","code":"E%d","message":"no"}'))
    run = world.run(server.url, flags=FLOODED, **capped())
    assert run.code == 1 and run.rules["unexpected_error"] == MILLION + 1
    assert len(run.report["groups"]) <= 105 and len(run.report["coverage"]["errorCodes"]) <= 501


def test_a_million_player_ids(world, scripted):
    server = scripted(flood(b'{"type":"PlayerJoined","player_id":"p%d"}'))
    run = world.run(server.url, flags=FLOODED, **capped())
    assert run.code == 1 and run.report["messages"]["received"] == MILLION + 3


def test_a_full_disk(world, scripted):
    server = scripted(lambda peer: (peer.send(b"\xff"), peer.idle()))
    flags = "--agents 2 --stagger 0 --duration 1 --no-save"
    run = world.run(server.url, flags=flags, **capped(resource.RLIMIT_FSIZE, 3000))
    assert run.code == 4 and "cannot be written" in run.stderr and "malformed_message" in run.stdout
    assert {path.name for path in run.out.iterdir()} - {"repro"} == {"findings.jsonl", "summary.md"}
    assert "cannot be written" in (run.out / "summary.md").read_text()


def test_a_closed_pipe_or_a_full_one(world, scripted):
    flags, (reader, writer) = "--agents 1 --duration 1 --ping-interval 100ms", os.pipe()
    os.close(reader)
    run = world.run(scripted().url, flags=flags, stdout=writer)
    assert run.code == 0 and run.report["verdict"] == "pass"
    with open("/dev/full", "wb") as full:
        run = world.run(scripted().url, flags=flags, stdout=full)
    assert run.code == 4 and "standard output cannot be written" in run.stderr


def test_a_second_interrupt_ends_it_at_once_and_the_server_too(world):
    url, server = world.tipo_command("chat-unescaped")
    stubborn = f"echo $$ >pid; trap '' TERM; {server.removeprefix('exec ')}; sleep 30"
    run = world.start(url, "--server", stubborn, flags="--game tipo --stagger 0 --no-save")
    wait_until(lambda: run.journal, "a finding")
    run.process.send_signal(signal.SIGINT)
    time.sleep(0.4)
    run.process.send_signal(signal.SIGINT)
    assert run.finish(10).code == -signal.SIGINT and run.journal
    stat = f"/proc/{(world.folder / 'pid').read_text().strip()}/cmdline"
    wait_until(lambda: not os.path.exists(stat) or not open(stat).read(), "the server's end", 10)
