"""The Protobuf and binary codecs, against protobufjs, PokerTH and Yjs."""

import json
import shutil
import subprocess

import pytest

from support.cluster import Cluster
from support.games import EXAMPLES
from support.recordings import start_recording
from support.scripted import BINARY
from support.world import BUILD, ROOT, free_port

SERVERS = ROOT / "tests/servers"
ADAPTER, PROTO = SERVERS / "vault.lua", SERVERS / "vault.proto"
GAME = f'game {{ codec = "protobuf", proto = "{PROTO}", sends = "ClientMessage", receives = "ServerMessage" }}\n'
BRIEF = "--agents 6 --stagger 0 --duration 2 --framing u32be"


def vault(world, transport="tcp"):
    port = free_port()
    world.serve(["node", SERVERS / "vault.js", port, transport], port)
    return f"{transport}://127.0.0.1:{port}"


def vault_command(faults=""):
    return f"exec node {SERVERS}/vault.js {{port}} tcp {faults}"


@pytest.mark.parametrize("transport", ["ws", "tcp"])
def test_a_protobuf_game_is_played_and_its_lists_compared(world, transport):
    run = world.run(
        vault(world, transport), "--game", ADAPTER, flags=f"{BRIEF} --check-interval 300ms"
    )
    assert (run.code, run.rules) == (0, {}), run.stdout + run.stderr
    assert run.checks("desync") and {"opened", "players"} <= set(
        run.report["coverage"]["messageTypes"]
    )


EVERYTHING = {
    "a_double": -1.5e300,
    "a_float": 0.25,
    "an_int64": -(2**63),
    "a_uint64": 2**64 - 1,
    "an_int32": -(2**31),
    "a_fixed64": 2**63,
    "a_fixed32": 2**32 - 1,
    "a_bool": True,
    "a_string": "héllo",
    "some_bytes": "\0\1",
    "a_uint32": 2**32 - 1,
    "a_key": "GOLD",
    "an_sfixed32": -2,
    "an_sfixed64": -3,
    "an_sint32": -(2**31),
    "an_sint64": 2**63 - 1,
    "packed": [-1, 0, 300],
    "unpacked": [1, 2],
    "spots": [{"x": -1, "y": 2}],
    "by_name": {"a": 1},
    "by_number": {"-7": {"x": 3, "y": 4}},
    "maybe": 0,
}


def test_every_type_of_field_means_the_same_to_protobufjs(world):
    script = f"""{GAME}function login()
      send("echo", json.decode([==[{json.dumps(EVERYTHING)}]==]))
      local echoed = expect("echoed")
      print(json.encode(echoed.same)); print(echoed.as_json)
      send("echo", {{ inner = {{ a_key = 7 }} }})
      local empty = expect("echoed").same
      print(empty.an_int32, empty.a_key, #empty.spots, empty.maybe, empty.inner.a_key, empty.inner.inner)
    end"""
    run = world.run(
        vault(world, "ws"), "--game", world.write("g.lua", script), flags="--agents 1 --duration 1"
    )
    ours, theirs, defaults = [line.split("agent-0: ")[1] for line in run.stderr.splitlines()[1:4]]
    wide = {name: str(value) for name, value in EVERYTHING.items() if name.endswith("64")}
    assert json.loads(ours) == EVERYTHING
    assert json.loads(theirs) == {**EVERYTHING, **wide, "some_bytes": [0, 1]}
    assert defaults == "0 NO_KEY 0 nil 7 nil"


@pytest.mark.parametrize(
    "proto,keys,said",
    [
        ("syntax = 'proto3';\nmessage A { strng a = 1; }", "", "g.proto:2:13"),
        (
            "syntax = 'proto3'; message A {}",
            ', sends = "B"',
            'sends = "B" is none of its messages: A',
        ),
        ("syntax = 'proto3'; message A {}", ', sends = "A"', "receives must name one of its"),
        (None, "", "g.proto: cannot be read"),
    ],
)
def test_a_bad_schema_is_named_with_its_place(world, proto, keys, said):
    if proto:
        world.write("g.proto", proto)
    script = world.write("g.lua", f'game {{ codec = "protobuf", proto = "g.proto"{keys} }}')
    run = world.run("ws://127.0.0.1:1", "--game", script)
    assert run.code == 2 and said in run.stderr, run.stderr


@pytest.mark.parametrize(
    "call,said",
    [
        ('send("give", { coin = 1 })', 'vault.Give has no field "coin"; it has: to, coins'),
        ('send("give", { coins = 1 << 31 })', "vault.Give.coins takes int32, not 2147483648"),
        ('send("open", { key = "TIN" })', "vault.Open.key takes a value of vault.Key"),
    ],
)
def test_a_message_that_does_not_fit_is_the_scripts_error(world, scripted, call, said):
    script = world.write("g.lua", f"{GAME}function login() {call} end")
    run = world.run(scripted().url, "--game", script, flags="--agents 1")
    assert run.code == 4 and "g.lua:2" in run.stderr and said in run.stderr, run.stderr


def nested(depth):
    data = b""
    for tag in [b"\xe2\x12"] * depth + [b"\x0a", b"\x32"]:
        size = len(data)
        data = tag + (bytes([size]) if size < 128 else bytes([size & 127 | 128, size >> 7])) + data
    return data


@pytest.mark.parametrize(
    "data,said",
    [
        (nested(100), "nested deeper than the limit"),
        (b"\x0a\xff\xff\xff\xff\x0f", "cut short or damaged at entered"),
        (b"\x08\x01", "vault.ServerMessage.entered is not encoded as the schema's message"),
    ],
    ids=["deep", "long", "mistyped"],
)
def test_a_message_that_is_not_the_schemas_is_malformed(world, scripted, data, said):
    server = scripted(lambda peer: (peer.send(data, BINARY), peer.idle()))
    run = world.run(
        server.url, "--game", world.write("g.lua", GAME), flags="--agents 1 --duration 1"
    )
    assert run.rules == {"malformed_message": 1} and said in run.journal[0]["description"]


def test_a_descriptor_set_goes_into_recordings_and_to_workers(world):
    subprocess.run(["protoc", f"-I{SERVERS}", "-ovault.pb", PROTO], cwd=world.folder, check=True)
    script = world.write("g.lua", ADAPTER.read_text().replace("vault.proto", "vault.pb"))
    cluster = Cluster(world)
    cluster.workers(1)
    run = cluster.run(vault(world), "--game", script, "--record", "run.rec", workers=1, flags=BRIEF)
    assert (run.code, run.rules) == (0, {}), run.stdout + run.stderr
    (world.folder / "vault.pb").unlink()
    replay = world.command("replay", "run.rec", "--json").finish()
    assert (
        json.loads(replay.stdout)["coverage"]["messageTypes"]
        == run.report["coverage"]["messageTypes"]
    )


def mutations_sent(world, scripted, script, steps):
    """The frames that one agent sends for these (path, how) of its one action."""
    frames = []
    server = scripted(lambda peer: frames.extend(peer.messages()))
    timed = [
        {
            "agent": "agent-0",
            "atMs": 50 * at,
            "action": "go",
            "misbehaviour": "mutate",
            "path": path,
            "how": how,
        }
        for at, (path, how) in enumerate(steps, 1)
    ]
    finding = {"severity": "crash", "category": "crash", "rule": "abnormal_close"}
    head = {"format": 1, "game": "g", "fingerprint": "00000000", "finding": finding, "waitMs": 100}
    world.write("r.json", {**head, "steps": timed})
    run = world.command(
        "repro", "r.json", "--game", world.write("g.lua", script), "--url", server.url
    ).finish()
    assert run.code == 0, run.stdout + run.stderr
    return frames


def test_mutation_knows_the_schema(world, scripted):
    script = GAME + 'action("go", function() send("open", { key = "IRON", spot = { x = 1 } }) end)'
    steps = [
        ("open.spot", "missing"),
        ("open.key", "unknown"),
        ("open.spot.x", "huge"),
        ("open.spot.x", "retyped"),
    ]
    assert [data.hex() for data in mutations_sent(world, scripted, script, steps)] == [
        "1a020801",
        "1a06080312020802",
        "1a0a0801120608feffffff0f",
        "1a0a0801120608ffffffff0f",
    ]


def test_binary_mutation_works_on_bytes_and_lengths(world, scripted):
    script = 'game { codec = "binary" } action("go", function() send("\\1\\10\\3") end)'
    steps = [("1", how) for how in ("missing", "null", "negative", "huge", "list", "zero")]
    assert [data.hex() for data in mutations_sent(world, scripted, script, steps)] == [
        *("0103", "01", "01ff03", "01ffffffff0f03", "010a0a03", "010003")
    ]


def test_protobuf_on_tcp_is_recorded_and_drafted(world):
    url = vault(world)
    recording = start_recording(world, url, "--framing", "u32be")
    flags = "--agents 3 --duration 3 --framing u32be --seed 1"
    assert world.run(recording.url, "--game", ADAPTER, flags=flags).code == 0
    assert recording.stop_when(lambda: True, "nothing").code == 0
    shutil.copy(PROTO, world.folder)
    drafted = world.command(
        "init", "draft", "--from", recording.path, "--proto", "vault.proto"
    ).finish()
    assert drafted.code == 0, drafted.stderr
    script = (world.folder / "draft/game.lua").read_text()
    assert 'proto = "../vault.proto"' in script and 'sends = "vault.ClientMessage"' in script
    run = world.run(None, flags="--config draft/swarmtest.ini --duration 3")
    assert (run.code, run.rules) == (0, {}) and "opened" in run.report["coverage"]["messageTypes"]


@pytest.mark.hunts
def test_a_hunt_finds_a_crash_and_a_logic_bug_over_protobuf_on_tcp(world):
    target = [
        "--game",
        ADAPTER,
        "--url",
        "tcp://127.0.0.1:{port}",
        "--framing",
        "u32be",
        "--server",
    ]
    run = world.command(
        "hunt", *target, vault_command("no-spot,negative-gift"), "--out", "out", "--parallel", 8
    )
    run.out = world.folder / "out"
    run.stop_when(lambda: run.stderr.count("Proved") >= 2, "two proofs", 120)
    assert run.rules.keys() == {"server_exit", "negative_amount"}
    for path in (run.out / "repro").iterdir():
        assert world.command("repro", path, *target, vault_command()).finish().code == 0


@pytest.mark.once
def test_pokerth_deals_a_hand(world):
    alone = "--map-root-user --net --pid --fork --kill-child".split()
    flags = "--url tcp://127.0.0.1:7234 --framing u32be --agents 3 --duration 10 --out out".split()
    play = [BUILD / "swarmtest", "run", "--game", EXAMPLES / "pokerth.lua", *flags]
    run = world.command(*alone, SERVERS / "pokerth.sh", *play, program="unshare").finish()
    run.out = world.folder / "out"
    assert (run.code, run.rules) == (0, {}), run.stdout + run.stderr
    coverage = run.report["coverage"]
    assert (
        coverage["messageTypes"]["hand"] >= 3
        and coverage["actions"]["act"] >= 2
        and run.checks("desync")
    )


# An update that adds one letter to the text "t". Its client's id is 10, which is a newline.
YJS = r"""
game { codec = "binary" }
local client, clock, others = 10 + agent.id, 0, {}
function login() connect { url = "/doc" }; send("\0\0\1\0") end
action("type", { when = function() return clock < 100 end, run = function()
  local update = string.char(1, 1, client, clock) .. "\4\1\1t\1x\0"
  clock = clock + 1
  send("\0\2" .. string.char(#update) .. update)
end })
function on.message(bytes)
  local author = bytes:sub(1, 2) == "\0\2" and bytes:byte(6)
  if author and author ~= client and not others[author] then others[author] = true; print("saw " .. author) end
end
"""


def test_yjs_accepts_and_relays_our_updates(world):
    port = free_port()
    command = [
        "env",
        "HOST=127.0.0.1",
        f"PORT={port}",
        "node",
        SERVERS / "node_modules/y-websocket/bin/server.js",
    ]
    server = world.serve(command, port)
    run = world.run(
        f"ws://127.0.0.1:{port}",
        "--game",
        world.write("g.lua", YJS),
        flags="--agents 2 --stagger 0 --duration 2",
    )
    assert (run.code, run.rules) == (0, {}), run.stdout + run.stderr
    assert "agent-1: saw 10" in run.stderr and "agent-0: saw 11" in run.stderr
    assert server.logs[1].read_text() == ""
