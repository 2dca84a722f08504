"""Servers that close, refuse, stall and send nonsense."""

import contextlib
import os
import resource
import threading
import time

import pytest

from support.experiments import DROPS, experiment, step
from support.scripted import CLOSE, frame
from support.world import BUILD, SANITIZED, free_port, send

SHORT = "--agents 3 --stagger 50 --duration 2"


def first_only(misbehave):
    def script(peer):
        if peer.number == 0:
            misbehave(peer)
        peer.idle()

    return script


@pytest.mark.parametrize(
    "code,expected",
    [(1000, None), (1001, None), (None, None), (1011, 1011), (1013, 1013), (4321, 4321)],
)
def test_close_codes(world, scripted, code, expected):
    run = world.run(scripted(first_only(lambda peer: peer.send_close(code))).url, flags=SHORT)
    assert [f["metadata"]["code"] for f in run.journal] == ([expected] if expected else [])
    assert run.code == (1 if expected else 0)


def test_a_close_frame_before_a_reset_is_still_a_clean_close(world, scripted):
    def script(peer):
        peer.send(peer.read_frame()[1], 10)
        peer.write(frame("x" * 20000) + frame(b"\x03\xe8bye", CLOSE))
        peer.reset()

    run = world.run(scripted(script).url, flags="--agents 20 --stagger 0 --duration 3")
    assert run.rules == {} and run.report["agents"]["closedByServer"] == 20


def test_we_leave_with_a_close_frame(world, scripted):
    server = scripted()
    assert world.run(server.url, flags=SHORT).code == 0
    assert [peer.close_code for peer in server.peers] == [1000] * 3


NONSENSE = {
    "too_large": lambda peer: peer.send(b"x" * (16 * 2**20 + 1)),
    "too_large-fragments": lambda peer: [
        peer.send(b"x" * 2**20, int(not i), False) for i in range(20)
    ],
    "too_large-values": lambda peer: peer.send(b"[" + b"0," * 4000000 + b"0]"),
    "too_deep": lambda peer: peer.send(b"[" * 200000),
    "not_utf8": lambda peer: peer.send(b"\x1b[2J\xff\xfe"),
    "bad_frame": lambda peer: peer.write(b"\x83\x00"),
}


@pytest.mark.parametrize("kind", NONSENSE)
def test_nonsense_is_one_finding_and_the_others_play_on(world, scripted, kind):
    flags = "--agents 3 --stagger 50 --duration 4 --max-stall 1h"
    run = world.run(scripted(first_only(NONSENSE[kind])).url, flags=flags)
    assert run.rules == {"malformed_message": 1}
    assert run.journal[0]["kind"] == kind.split("-")[0]
    assert run.report["durationMs"] >= 4000 and run.report["agents"]["closedByServer"] == 0
    assert "\x1b" not in run.stdout + run.stderr + (run.out / "report.json").read_text()


@pytest.mark.parametrize("numbers", [0, 499000])
def test_a_message_at_the_limit_is_read_in_bounded_memory(world, scripted, numbers):
    message = frame(b'["' + b"x" * (16 * 2**20 - 4 - 2 * numbers) + b'"' + b",0" * numbers + b"]")
    server = scripted(lambda peer: (peer.write(message), peer.idle()))
    run = world.start(server.url, flags="--agents 3 --stagger 0 --threads 1 --duration 6")
    peak_kib = 0
    while run.process.poll() is None:
        with open(f"/proc/{run.process.pid}/status") as status:
            peak_kib = max([peak_kib] + [int(x.split()[1]) for x in status if "VmHWM" in x])
        time.sleep(0.1)
    assert run.finish().rules == {}
    assert run.report["messages"]["bytesReceived"] == 3 * 16 * 2**20
    assert SANITIZED or peak_kib < 128 * 1024


@pytest.mark.parametrize("status", [302, 401, 503])
def test_a_refused_upgrade(world, scripted, status):
    elsewhere = scripted()

    def script(peer):
        if peer.number == 0:
            peer.accept()
            peer.idle()
        location = elsewhere.url.replace("ws", "http")
        peer.write(f"HTTP/1.1 {status} No\r\nLocation: {location}/\r\n\r\n".encode())

    run = world.run(scripted(script, accept=False).url, flags=SHORT)
    assert (run.code, run.rules) == (1, {"connect_rejected": 2})
    assert run.journal[0]["metadata"]["code"] == str(status)
    assert elsewhere.peers == []


def test_nothing_listening_is_inconclusive_with_the_cause(world):
    run = world.run(f"ws://127.0.0.1:{free_port()}", flags="--agents 2")
    assert (run.code, run.report["verdict"]) == (3, "inconclusive")
    assert "refused" in run.stderr and "refused" in run.journal[0]["metadata"]["error"]


def test_a_handshake_that_never_ends_stops_the_run(world, scripted):
    server = scripted(lambda peer: peer.read(1), accept=False)
    run = world.run(server.url, flags="--duration 1h")
    assert run.code == 3 and "timed out after 10s" in run.stderr


def test_connects_in_flight_are_bounded(world, scripted):
    server = scripted(lambda peer: peer.read(1), accept=False)
    world.run(server.url, flags="--agents 300 --stagger 0 --duration 2")
    assert len(server.peers) == 100


def test_a_login_that_never_ends_is_inconclusive(world, scripted):
    run = world.run(scripted().url, flags="--game tipo --connect-timeout 1s")
    assert (run.code, run.rules) == (3, {}) and "login never completed" in run.stderr


def test_a_server_that_says_nothing_is_no_pass(world, scripted):
    run = world.run(scripted(lambda peer: peer.reader.read()).url, flags=SHORT)
    assert run.code == 3 and "nothing was observed" in run.stderr


def test_with_every_detector_off_there_is_no_pass(world, scripted):
    names = [path.stem for path in BUILD.glob("plugins/*.so")]
    off = " ".join(f"--set detectors.{name}=off" for name in names)
    run = world.run(scripted().url, flags=f"{SHORT} {off}")
    assert run.code == 3 and "no detector checked anything" in run.stderr


def test_a_server_that_stops_reading(world, scripted):
    tree = world.write("big.json", send(text="x" * 500000))
    run = world.run(
        scripted(lambda peer: time.sleep(30)).url, "--tree", tree, flags="--agents 1 --tick 20"
    )
    assert run.rules == {"connection_error": 1}
    assert "stopped reading" in run.journal[0]["metadata"]["error"]


def test_frames_stay_whole_and_in_order_under_backpressure(world, scripted):
    received = []

    def script(peer):
        for text in peer.messages():
            received.append(text)
            time.sleep(1.5 if len(received) == 1 else 0)

    tree = world.write("big.json", send(text="{{count}} " + "x" * 100000))
    flags = "--agents 1 --tick 10 --duration 4 --max-unsent-bytes 100000000"
    run = world.run(scripted(script).url, "--tree", tree, flags=flags)
    assert run.report["messages"]["sent"] == len(received) > 150
    assert all(text == b"%d %s" % (i + 1, b"x" * 100000) for i, text in enumerate(received))


def test_too_few_descriptors_is_our_problem(world, scripted):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    server = scripted()
    run = world.run(server.url, flags="--agents 100", preexec_fn=limit)
    assert run.code == 2 and "not a fault of the server" in run.stderr
    assert server.peers == []


def test_running_out_of_descriptors_midway_is_our_problem(world, scripted):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    taken = [os.open("/dev/null", os.O_RDONLY) for _ in range(60)]
    flags = "--agents 60 --stagger 0 --duration 2"
    run = world.run(scripted().url, flags=flags, preexec_fn=limit, pass_fds=taken)
    for fd in taken:
        os.close(fd)
    assert (run.code, run.rules) == (3, {})
    assert "ran out of file descriptors" in run.stderr


def test_a_close_code_that_the_ini_file_expects(world, scripted):
    server = scripted(first_only(lambda peer: peer.send_close(4000)))
    run = world.run(server.url, flags=f"{SHORT} --set detector.crash.expected_closes=4001,4000")
    assert (run.code, run.rules) == (0, {})


NEARLY_EMPTY = {
    "before any action or ping": lambda peer: (
        peer.accept(),
        peer.send("hi"),
        peer.send_close(1000),
    ),
    "answered no ping": lambda peer: (peer.accept(), peer.send("hi"), peer.reader.read()),
    "only 1 of the 3": lambda peer: peer.read(1) if peer.number else (peer.accept(), peer.idle()),
}


@pytest.mark.parametrize("reason", NEARLY_EMPTY)
def test_a_nearly_empty_run_is_no_pass(world, scripted, reason):
    run = world.run(scripted(NEARLY_EMPTY[reason], accept=False).url, flags=f"{SHORT} --duration 3")
    assert (run.code, run.rules) == (3, {}) and reason in run.stderr


def test_our_own_backlog_is_not_the_servers_latency(world, scripted):
    def chatter(peer):
        time.sleep(1.5)
        with contextlib.suppress(OSError):
            for count in range(2000):
                peer.send({"count": count, "padding": "x" * 1000})
                time.sleep(0.004)

    def script(peer):
        threading.Thread(target=chatter, args=[peer]).start()
        peer.idle()

    trouble = ["-DTROUBLE=dawdles", "-DHOOK=on_received"]
    world.compile("tests/e2e/plugins/faulty.c", "plugins/faulty.so", *trouble)
    flags = "--agents 4 --stagger 0 --duration 6 --ping-interval 100ms --set detectors.faulty=on"
    run = world.run(scripted(script).url, flags=flags)
    assert (run.code, set(run.rules)) == (3, {"before"})
    # Many messages in one read count as a stall.
    assert run.report["host"]["behindMs"] + run.report["host"]["stalledMs"] > 1000


def test_a_quiet_server_sees_a_drop_before_the_next_step(world, scripted):
    seen = []

    def script(peer):
        try:
            for message in peer.messages():
                seen.append(message)
        except ConnectionError:
            time.sleep(0.3)  # so that a drop which only comes with the next step is the later one
            seen.append("drop")

    steps = [step(0), step(0, gap=500, **DROPS), step(1, "send", {"text": "next"}, gap=2500)]
    repro = experiment("progress/hang/", steps, game="raw", groupSize=1, pingIntervalMs=60000)
    del repro["settleMs"]
    world.command("repro", world.write("drop.json", repro), "--url", scripted(script).url).finish()
    assert seen == ["drop", b"next"]
