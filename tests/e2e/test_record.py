"""`swarmtest record`: all passes through unchanged, and the file is whole however it ends."""

import base64
import http.client
import json
import random
import signal
import socket
import ssl

import pytest

from support.recordings import start_recording
from support.scripted import BINARY, PING, PONG, connect, frame
from support.web import header, respond, site
from support.world import free_port, is_listening, wait_until


def echo(peer):
    for message in peer.messages():
        peer.send(message, BINARY)


def entries_of(run):
    return json.loads(run.path.read_text())["log"]["entries"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_messages_in_any_pieces_are_passed_on_and_saved(world, scripted, ending):
    run, draw = start_recording(world, scripted(echo).url), random.Random(1)
    peer, blobs = connect(run.url), [draw.randbytes(size) for size in (0, 1, 125, 126, 70000)]
    pieces = (
        frame("hé", final=False, mask=bytes(4))
        + frame("?", PING, mask=bytes(4))
        + frame("llo", 0, mask=bytes(4))
    )
    for byte in pieces:
        peer.write(bytes([byte]))
    assert [peer.read_frame() for _ in range(3)][1] == (PONG, b"?")
    for blob in blobs:
        peer.send(blob, BINARY)
        assert peer.read_frame() == (BINARY, blob)
    wait_until(lambda: "Connected now: 1" in run.stdout, "the count")
    run.process.send_signal(ending)
    assert run.finish().code == 0 and run.path.stat().st_mode & 0o077 == 0
    sent = [m for m in entries_of(run)[0]["_webSocketMessages"] if m["type"] == "send"]
    assert (sent[0]["opcode"], sent[0]["data"]) == (1, "héllo")
    assert [base64.b64decode(message["data"]) for message in sent[1:]] == blobs


def test_calls_go_to_a_tls_server_under_its_own_name(world, scripted):
    def answer(peer):
        seen.append([header(peer, name) for name in ("Host", "Origin", "Accept-Encoding", "X-Key")])
        peer.write(
            b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 X\r\nTransfer-Encoding: chunked\r\n\r\n"
        )
        peer.write(b"2\r\n[%s\r\n1\r\n]\r\n0\r\n\r\n" % peer.body.encode())

    seen, context, (cert, key) = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), world.certificate()
    context.load_cert_chain(cert, key)
    own = scripted(site(answer, echo), accept=False, tls=context).url.replace(
        "ws://127.0.0.1", "localhost"
    )
    run = start_recording(world, f"https://{own}", "--ca-file", cert)
    client = http.client.HTTPConnection("127.0.0.1", run.port)
    client.request("POST", "/a?b=1", "7", {"Origin": f"http://127.0.0.1:{run.port}", "X-Key": "k"})
    assert client.getresponse().read() == b"[7]" and seen == [[own, f"https://{own}", None, "k"]]
    assert run.stop_when(lambda: True, "nothing").code == 3 and "No WebSocket" in run.stdout
    request, response = (entries_of(run)[0][part] for part in ("request", "response"))
    assert (request["url"], request["postData"]["text"]) == (f"https://{own}/a?b=1", "7")
    assert (response["status"], response["content"]["text"]) == (201, "[7]")


def test_a_missing_server_and_a_strange_client_end_only_their_own_connections(world, scripted):
    run = start_recording(world, f"ws://127.0.0.1:{free_port()}")
    client = http.client.HTTPConnection("127.0.0.1", run.port)
    client.request("GET", "/")
    assert client.getresponse().status == 502
    assert not is_listening("127.0.0.2", run.port)
    assert "could not be passed on" in run.stop_when(lambda: True, "nothing").stderr
    run.path.unlink()
    run = start_recording(world, scripted(site(respond, echo), accept=False).url)
    with socket.create_connection(("127.0.0.1", run.port), 10) as stranger:
        stranger.sendall(b"\x16\x03\x01\x1b[2J")
        assert stranger.recv(1) == b""
    connect(run.url).send("still here")
    assert run.stop_when(lambda: "Socket 1 opened" in run.stdout, "the socket").code == 0
    assert "could not be read" in run.stderr


@pytest.mark.parametrize(
    "flags,cause",
    [
        ("--listen 1", "needs --url and --listen"),
        ("--url ftp://localhost --listen 1", "--url"),
        ("--url ws://localhost:9 --listen 9", "the server's own"),
        ("--url ws://localhost:9 --listen port", "--listen"),
        ("--url ws://localhost:9 --listen PORT --out kept.har", "exists already"),
        ("--url ws://localhost:9 --listen PORT --out no/such.har", "no/such.har"),
    ],
)
def test_bad_flags(world, flags, cause):
    kept = world.write("kept.har", "mine")
    run = world.command("record", *flags.replace("PORT", str(free_port())).split()).finish()
    assert run.code == 2 and cause in run.stderr and kept.read_text() == "mine"
