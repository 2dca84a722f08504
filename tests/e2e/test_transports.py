"""TCP, UDP, ENet, compression and Socket.IO's polling, each against a real peer."""

import contextlib
import json
import os
import random
import socket
import struct
import threading
import zlib

import pytest

from support.cluster import Cluster
from support.recordings import call, start_recording
from support.scripted import BINARY, PING, PONG, frame
from support.world import ROOT, free_port, send, wait_until

SERVERS = ROOT / "tests/servers"
FRAMINGS = ["lines", "u16be", "u16le", "u32be", "u32le", "varint"]
BRIEF = "--agents 3 --stagger 0 --duration 2 --tick 20 --set detectors.message_rate=off"

ECHOES = """
game { codec = "binary" }
local sent, heard = 0, 0
local function text(number) return ("%d:"):format(number) .. ("x"):rep(number * 7919 % 300 * (number % 9) * 20) end
action("say", function() sent = sent + 1; send(text(sent)) end)
function on.message(bytes)
  heard = heard + 1
  assert(bytes == text(heard), "message " .. heard .. " came back changed")
end
"""


def shredder(world, framing, *tls_files):
    port = free_port()
    world.serve(["node", SERVERS / "shredder.js", port, framing, *tls_files], port)
    return f"{'tls' if tls_files else 'tcp'}://localhost:{port}"


@pytest.mark.parametrize("framing,tls", [*((name, False) for name in FRAMINGS), ("varint", True)])
def test_tcp_messages_stay_whole_however_they_are_split(world, framing, tls):
    url = shredder(world, framing, *(world.certificate() if tls else ()))
    trust = "--ca-file cert.pem" if tls else ""
    script = world.write("g.lua", ECHOES)
    run = world.run(url, "--game", script, flags=f"{BRIEF} --framing {framing} {trust}")
    assert (run.code, run.rules) == (0, {}), run.stdout + run.stderr
    assert run.report["messages"]["received"] > 20


@pytest.mark.parametrize(
    "url,flags,said",
    [
        ("tcp://127.0.0.1:1", "", "give --framing"),
        ("tcp://127.0.0.1:1", "--framing u32", "--framing: expected lines, u16be"),
        ("udp://127.0.0.1", "", "needs a port"),
        ("http://127.0.0.1:1", "", "socketio codec"),
    ],
)
def test_a_wrong_transport_setting_is_named(world, url, flags, said):
    run = world.run(url, flags=flags)
    assert run.code == 2 and said in run.stderr, run.stderr


def tcp_server(scripted, script):
    return scripted(script, accept=False, reads_head=False).url.replace("ws:", "tcp:")


def test_the_wrong_framing_is_not_blamed_on_the_server(world, scripted):
    url = tcp_server(scripted, lambda peer: (peer.write(b'{"a":1}\n'), peer.reader.read()))
    run = world.run(url, flags=f"{BRIEF} --framing u32be")
    assert (run.code, run.rules) == (3, {}) and "7b 22 61 22" in run.stderr


@pytest.mark.parametrize(
    "framing,data",
    [("u32le", b"\1\0\0\0a\xff\xff\xff\x7f"), ("varint", b"\1a" + b"\xff" * 10), ("lines", None)],
)
def test_a_length_past_the_limit_is_refused_at_once(world, scripted, framing, data):
    url = tcp_server(scripted, lambda peer: (peer.write(data or b"x" * 5000), peer.reader.read()))
    run = world.run(url, flags=f"--agents 1 --framing {framing} --max-message-bytes 1000")
    assert run.rules == {"malformed_message": 1} and run.journal[0]["kind"] == "too_large"


@pytest.mark.parametrize(
    "last,code,rules", [(b"", 3, {}), (b"half a line", 1, {"abnormal_close": 3})]
)
def test_a_tcp_server_that_hangs_up_on_everyone_is_no_pass(world, scripted, last, code, rules):
    def script(peer):
        for _ in range(20):
            peer.write(peer.reader.readline())
        peer.write(last)
        peer.socket.shutdown(socket.SHUT_WR)
        peer.reader.read()

    tree = world.write("t.json", send(text="{{count}}"))
    run = world.run(tcp_server(scripted, script), "--tree", tree, flags=f"{BRIEF} --framing lines")
    assert (run.code, run.rules) == (code, rules), run.stdout


def test_a_message_that_its_framing_cannot_hold_is_the_adapters_error(world):
    tree = world.write("t.json", send(text="x" * 70000))
    run = world.run(shredder(world, "u16be"), "--tree", tree, flags=f"{BRIEF} --framing u16be")
    assert run.code == 4 and "at most 65535" in run.stderr and run.rules == {}


class Datagrams:
    """Answers each datagram with whatever `answer(message)` yields."""

    def __init__(self, answer):
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.url = f"udp://127.0.0.1:{self.socket.getsockname()[1]}"
        threading.Thread(target=self.serve, args=[answer], daemon=True).start()

    def serve(self, answer):
        with contextlib.suppress(OSError):
            while True:
                data, sender = self.socket.recvfrom(65536)
                for reply in answer(json.loads(data)):
                    self.socket.sendto(json.dumps(reply).encode(), sender)

    def close(self):
        self.socket.close()


NUMBERED = """
local count = 0
action("step", { reply = "stepped", run = function()
  count = count + 1
  send { type = "step", number = count }
end })
function on.stepped(m) sequence("steps", m.number) end
"""
IMPATIENT = f"{BRIEF} --check-interval 200ms --set detector.liveness.timeout=300ms"


def test_loss_and_reordering_over_udp_are_no_finding(world):
    draw = random.Random(1)

    def lossy(message):
        late = [{"type": "stepped", "number": message["number"] - 2}]
        return draw.choice([[], [{**message, "type": "stepped"}], late])

    script, url = world.write("g.lua", NUMBERED), world.keep(Datagrams(lossy)).url
    run = world.run(url, "--game", script, "--record", "run.rec", flags=IMPATIENT)
    assert (run.code, run.rules) == (0, {}), run.stdout
    assert world.command("replay", "run.rec").finish().code == 0


def test_silence_over_udp_is_no_pass(world):
    silent = world.keep(Datagrams(lambda message: [])).url
    for url, said in [
        (silent, "nothing was observed"),
        (f"udp://localhost:{free_port()}", "listens"),
    ]:
        run = world.run(url, "--game", world.write("g.lua", NUMBERED), flags=BRIEF)
        assert (run.code, run.rules) == (3, {}) and said in run.stderr


def test_udp_is_recorded_and_drafted(world):
    server = world.keep(Datagrams(lambda message: [{"type": f"{message['type']}ed"}]))
    recording = start_recording(world, server.url)
    for _ in range(2):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as player:
            player.settimeout(5)
            for kind in ["greet", "jump", "duck", "jump", "jump", "duck"]:
                player.sendto(json.dumps({"type": kind}).encode(), ("127.0.0.1", recording.port))
                assert json.loads(player.recv(99)) == {"type": f"{kind}ed"}
    assert recording.stop_when(lambda: True, "nothing").code == 0
    assert world.command("init", "--from", recording.path).finish().code == 0
    run = world.run(None, flags=BRIEF)
    assert run.code == 0 and run.report["coverage"]["actions"]["jump"] > 5, run.stdout


# Godot puts the sender and the receiver before each packet, and 4 before a raw one.
GODOT = """
game { codec = "binary" }
local id = 1000 + agent.id
local function say(text) send(string.pack("<i4i4B", id, 1, 4) .. text) end
function login() connect { query = { data = id, channel = 1 } } end
action("say", function() say(agent.id == 0 and state.heard and "kick me" or "hello") end)
function on.message(bytes)
  state.heard = assert(bytes:sub(10) == id .. " said hello", bytes)
end
function on_close(code) print("closed with " .. code) end
"""
GODOT_SERVER = f"exec godot3-server -s {SERVERS}/godot_server.gd {{port}}"


def test_enet_plays_godot(world):
    words = ["--game", world.write("g.lua", GODOT), "--server", GODOT_SERVER]
    run = world.run("enet://localhost:{port}", *words, flags=f"{BRIEF} --ping-interval 100ms")
    assert (run.code, run.rules) == (0, {}), run.stdout + run.stderr
    assert run.report["messages"]["received"] > 20 and run.report["latencyMs"]["count"] > 10
    assert run.stderr.count("closed with 1005") == 1


def test_enet_is_recorded(world):
    port = free_port()
    world.spawn(["sh", "-c", GODOT_SERVER.format(port=port)])
    recording = start_recording(world, f"enet://127.0.0.1:{port}")
    run = world.run(
        recording.url, "--game", world.write("g.lua", GODOT), flags=f"{BRIEF} --duration 4"
    )
    assert run.code == 0 and recording.stop_when(lambda: True, "nothing").code == 0, run.stdout
    entries = json.loads(recording.path.read_text())["log"]["entries"]
    assert sorted(entry["request"]["url"].split("?")[1] for entry in entries) == [
        f"data={1000 + agent}&channel=1" for agent in range(3)
    ]
    assert {m["type"] for m in entries[1]["_webSocketMessages"]} == {"send", "receive"}


@pytest.mark.parametrize(
    "settings,flags",
    [
        ({"threshold": 0}, ""),
        ({"threshold": 0, "serverNoContextTakeover": True, "serverMaxWindowBits": 9}, ""),
        ({"threshold": 0}, "--no-deflate"),
    ],
)
def test_permessage_deflate(world, settings, flags):
    port = free_port()
    command = ["env", f"DEFLATE={json.dumps(settings)}", "node", SERVERS / "ws_server.js"]
    server = world.serve([*command, "127.0.0.1", port], port)
    script = world.write("g.lua", ECHOES + 'function login() expect("message") end heard = -1')
    script.write_text(script.read_text().replace("assert(", "assert(heard == 0 or "))
    run = world.run(f"ws://127.0.0.1:{port}", "--game", script, flags=f"{BRIEF} {flags}")
    assert (run.code, run.rules) == (0, {}), run.stdout + run.stderr
    offer = json.loads(server.logs[0].read_text().splitlines()[0])["headers"]
    assert offer.get("sec-websocket-extensions") == (
        None if flags else "permessage-deflate; client_max_window_bits"
    )


def deflated(data, mode=zlib.Z_SYNC_FLUSH):
    deflater = zlib.compressobj(wbits=-15)
    packed = deflater.compress(data) + deflater.flush(mode)
    return frame(packed.removesuffix(b"\0\0\xff\xff"), 0x40 | BINARY)


@pytest.mark.parametrize(
    "data,kind",
    [
        (deflated(b"a", zlib.Z_FINISH) + deflated(bytes(1000)), None),
        (deflated(bytes(1001)), "too_large"),
        (deflated(bytes(900000)), "too_large"),
        (frame(b"\xff" * 9, 0x40 | BINARY), "bad_frame"),
    ],
    ids=["at the limit", "past it", "far past it", "damaged"],
)
def test_the_size_limit_applies_after_inflating(world, scripted, data, kind):
    def script(peer):
        peer.accept(b"Sec-WebSocket-Extensions: permessage-deflate\r\n")
        peer.write(data)
        peer.idle()

    flags = "--agents 1 --duration 1 --ping-interval 100ms --max-message-bytes 1000"
    run = world.run(scripted(script, accept=False).url, flags=flags)
    assert [finding["kind"] for finding in run.journal] == [kind] * bool(kind)
    assert kind or run.report["messages"]["bytesReceived"] == 1001


def test_a_masked_frame_from_the_server_is_a_finding(world, scripted):
    server = scripted(lambda peer: (peer.write(frame("x", mask=bytes(4))), peer.idle()))
    run = world.run(server.url, flags="--agents 1")
    assert run.rules == {"malformed_message": 1} and "masked" in run.stdout


def test_every_ping_in_a_packet_is_answered(world, scripted):
    def script(peer):
        peer.write(b"".join(frame(bytes([number]), PING) for number in range(5)))
        while len(pongs) < 5:
            opcode, payload = peer.read_frame()
            pongs.extend(payload if opcode == PONG else b"")
        peer.write(frame(struct.pack(">H", 1000), 8))

    pongs = []
    world.run(scripted(script).url, flags="--agents 1 --duration 5")
    assert pongs == [0, 1, 2, 3, 4]


CHAT = """
game { codec = "socketio", version = VERSION }
function login() state.badge = ask("name", "Zoë 🎲").badge end
action("say", function() send("say", state.badge, "héllo 🎲"); send("bytes", binary("\\0\\255")) end)
function on.heard(text) assert(text == "héllo 🎲") end
function on.bytes(bytes) assert(bytes == "\\0\\255") end
every(1, function() print("over " .. ask("transport")) end)
"""


def chat(world, version, polling_only):
    port = free_port()
    only = ["env", "POLLING_ONLY=1"] if polling_only else []
    server = world.serve([*only, "node", SERVERS / "versions.js", port, version], port)
    return server, f"http://127.0.0.1:{port}"


@pytest.mark.parametrize("version", "234")
@pytest.mark.parametrize("transport", ["polling", "websocket"])
def test_socketio_polls_and_upgrades_if_it_can(world, version, transport):
    server, url = chat(world, version, transport == "polling")
    run = world.run(
        url, "--game", world.write("g.lua", CHAT.replace("VERSION", version)), flags=BRIEF
    )
    assert (run.code, run.rules) == (0, {}), run.stdout + run.stderr
    assert run.stderr.count(f"over {transport}") >= 3 and run.report["messages"]["received"] > 30
    wait_until(lambda: server.logs[0].read_text().count("namespace disconnect") == 3, "goodbyes")


def test_a_polled_server_that_dies_is_a_crash(world):
    server, url = chat(world, "4", True)
    script = world.write("g.lua", CHAT.replace("VERSION", "4"))
    run = world.start(url, "--game", script, flags=f"{BRIEF} --duration 30")
    wait_until(lambda: run.stderr.count("over polling") >= 3, "play")
    server.kill()
    assert run.finish().rules == {"abnormal_close": 3}


@pytest.mark.parametrize("version", "24")
def test_a_recording_of_polling_alone_is_drafted(world, version):
    server, url = chat(world, version, True)
    recording = start_recording(world, url)
    play = ["node", SERVERS / "versions.js", recording.port, version, "play"]
    assert world.spawn(play, env=os.environ).wait(20) == 0
    assert recording.stop_when(lambda: True, "nothing").code == 0
    drafted = world.command("init", "--from", recording.path).finish()
    assert drafted.code == 0 and "2 players" in drafted.stdout, drafted.stderr
    before = server.logs[0].read_text().count("said")
    assert world.run(None, flags=BRIEF).code == 0
    assert server.logs[0].read_text().count("said") > before + 5


def test_players_who_poll_in_the_same_millisecond_stay_apart(world):
    entries = []
    for turn, text in enumerate(["hello", "anyone?", "bye now"]):
        for session in ["Ab3dEf7hIjK1AAAA", "Zy9xWv5tSrQ2AAAB"]:
            url = f"http://127.0.0.1:9/socket.io/?EIO=4&transport=polling&t=QBDmn{turn}x&sid={session}"
            entry = call(url, None, None)
            entry["request"]["postData"] = {"text": f'42["say","{text}"]'}
            entry["response"]["content"] = {"text": "ok"}
            entries.append({**entry, "startedDateTime": f"2026-01-01T00:00:0{turn}.000Z"})
    path = world.write("players.har", json.dumps({"log": {"entries": entries}}))
    drafted = world.command("init", "--from", path).finish()
    assert "Read 8 frames of 2 players" in drafted.stdout, drafted.stdout + drafted.stderr
    assert "Actions:  1" in drafted.stdout


def test_workers_play_tcp(world):
    cluster = Cluster(world)
    cluster.workers(1)
    words = ["--game", world.write("g.lua", ECHOES)]
    run = cluster.run(shredder(world, "u32le"), *words, workers=1, flags=f"{BRIEF} --framing u32le")
    assert (run.code, run.rules) == (0, {}), run.stdout + run.stderr
