"""Drafts from several players, recorded by `swarmtest record` or by a real Chromium."""

import json
import random
import re
import subprocess

import pytest

from support.recordings import draft, draft_from, har, record
from support.world import ROOT, free_port

SERVERS = ROOT / "tests/servers"
STYLES = ["messageType", "_t", "k", "a", "head.op", "cmd-evt", "bars", "semicolons"]


def serve(world, script, *words, port=None):
    port = port or free_port()
    server = world.serve(["node", SERVERS / script, port, *words], port)
    server.port, server.count = port, lambda line: server.logs[0].read_text().count(line)
    return server


def record_relay(world, style):
    """Returns the port that was recorded, which is free again, and the recording."""
    server = serve(world, "relay.js", style)
    path = record(world, server.port, lambda port: ["node", SERVERS / "play_relay.js", port, style])
    server.kill()
    server.wait()
    return server.port, path


def assert_plays(world, server):
    # Under one seed in forty, the agents happen to pass too seldom.
    run = world.run(None, flags="--duration 5 --stagger 10ms --check-interval 500ms --seed 1")
    assert (run.code, run.rules, run.report["agents"]["connected"]) == (0, {}, 12)
    assert run.checks("desync") > 12 and run.checks("ghost") > 12
    assert server.count("accepted start") >= 4 and server.count("accepted enter") >= 8
    assert server.count("accepted pass") > 8 and server.count("refused hello") == 0
    assert server.count("accepted run") > 2 * server.count("refused run")


@pytest.mark.parametrize(
    "style",
    [pytest.param(s, marks=[pytest.mark.once] * (s not in ("head.op", "bars"))) for s in STYLES],
)
def test_hosts_guests_turns_and_the_roster_are_learned_in_each_style(world, style):
    port, path = record_relay(world, style)
    files = draft_from(world, path)
    assert "of 5 players" in world.said and "a dropped player resumes" in world.said
    assert not re.search(r"r[0-9a-f]{6,}7", files)
    assert_plays(world, serve(world, "relay.js", style, port=port))


@pytest.mark.once
def test_a_folder_of_recordings_from_a_real_chromium(world):
    server, folder = serve(world, "relay.js", "cmd-evt"), world.folder / "recordings"
    subprocess.run(
        ["node", SERVERS / "play_relay.js", str(server.port), "cmd-evt", folder],
        check=True,
        timeout=120,
    )
    server.kill()
    server.wait()
    assert len(list(folder.glob("*.har"))) == 5
    draft_from(world, folder)
    assert_plays(world, serve(world, "relay.js", "cmd-evt", port=server.port))


def test_the_unedited_draft_leaves_resumes_and_finds_a_fault(world):
    port, path = record_relay(world, "k")
    draft_from(world, path)
    server = serve(world, "relay.js", "k", "quiet-third", port=port)
    run = world.start(None, flags="--duration 60 --stagger 10ms --check-interval 500ms")
    run.stop_when(
        lambda: server.count("accepted back") and server.count("accepted leave") and run.journal,
        "a resume",
    )
    assert run.code == 1 and set(run.rules) == {"missing_player"}


@pytest.mark.once
def test_chaos_on_the_unedited_draft_finds_a_crash_that_comes_back(world):
    port, path = record_relay(world, "head.op")
    draft_from(world, path)
    command = f"exec node {SERVERS}/relay.js {port} head.op trusts-pace"
    run = world.start(
        None, "--server", command, flags="--duration 60 --stagger 10ms --chaos mutate"
    )
    run.stop_when(lambda: [f for f in run.journal if f["rule"] == "server_exit"], "the crash")
    crash = next(group for group in run.report["groups"] if group["rule"] == "server_exit")
    again = world.command(
        "repro",
        run.out / "repro" / f"{crash['fingerprint']}.json",
        "--server",
        command,
        "--times",
        3,
    ).finish()
    assert run.code == 1 and again.code == 1


@pytest.mark.once
def test_check_keeps_the_reading_that_plays_and_learns_the_refusal(world):
    port, path = record_relay(world, "_t")
    command = f"exec node {SERVERS}/relay.js {port} _t pairs-only"
    files = draft_from(world, path, flags=["--check", "--server", command])
    assert "two players in a room" in world.said and "10 of 10 agents got into play" in world.said
    assert re.search(r"^  run +[1-9]", world.said, re.M) and "group_size = 2" in files
    assert "log = true" not in files


def test_check_says_so_when_the_draft_does_not_play(world, scripted):
    _, path = record_relay(world, "a")
    run = world.command("init", "--from", path, "--check", "--url", scripted().url).finish(120)
    assert run.code == 3 and "0 of 12 agents got into play" in run.stdout
    assert 'waited for the message "hi"' in run.stdout and (world.folder / "game.lua").exists()


@pytest.mark.parametrize("version", ["2", "3", "4"])
def test_each_socketio_is_drafted_from_a_client_that_begins_by_polling(world, version):
    server = serve(world, "versions.js", version)
    path = record(
        world, server.port, lambda port: ["node", SERVERS / "versions.js", port, version, "play"]
    )
    assert "42" in path.read_text() and "transport=polling" in path.read_text()
    draft_from(world, path)
    assert "of 2 players" in world.said and "could not be decoded" not in world.said
    run = world.run(None, flags="--agents 4 --duration 3 --stagger 0")
    assert (run.code, run.rules, run.report["agents"]["closedByServer"]) == (0, {}, 0)
    assert server.count("connected") == 6 and server.count("said") > 20
    assert server.count("bad badge") == server.count("ping timeout") == 0


@pytest.mark.parametrize("path", ["/?EIO=3", "/socket.io/?EIO=3&transport=websocket"])
def test_socketio_2_is_told_by_its_url(world, path):
    server = serve(world, "versions.js", "2")
    script = """
        game { codec = "socketio" }
        action("bytes", function() send("bytes", binary("\\0\\4ab")) end)
        function on.bytes(bytes) assert(bytes == "\\0\\4ab") state.echoed = agent.socket_id end
    """
    game = world.write("chat.lua", script)
    run = world.run(
        f"ws://127.0.0.1:{server.port}{path}",
        "--game",
        game,
        flags="--agents 3 --duration 3 --stagger 0 --trace",
    )
    assert (run.code, run.report["agents"]["closedByServer"]) == (0, 0)
    assert server.count("connected") == 3 and re.search(r'state.echoed = "\S{20}"', run.stderr)


def ferries(how_they_go):
    """Two ferries of three riders each, who find them in a flat list, and leave one by one."""
    frames, crews, now, draw = [[] for _ in range(6)], {}, 0, random.Random(1)

    def note(riders, sent, *fields):
        for rider in riders:
            frames[rider].append((now, sent, "|".join(map(str, fields))))

    def shout(rider, crew):
        note([rider], True, "shout", ["mind%20the%20gap%20there", "all%20aboard%20now"][rider % 2])
        note(crew, False, "shouted", f"u{rider}x7k", "ahoy")

    def list_crew(crew):
        note(crew, False, "crew", *[field for one in crew for field in (f"u{one}x7k", 10 + one)])

    for rider in range(6):
        now, ferry = now + draw.uniform(0.5, 2), f"f{rider % 2}q93"
        note([rider], True, "hello", f"Rider{rider}")
        note([rider], False, "hi", f"u{rider}x7k")
        note([rider], True, "ferries")
        note([rider], False, "ferries", *[x for f, crew in crews.items() for x in (f, len(crew))])
        now += 0.5
        note([rider], True, *(["board", ferry] if ferry in crews else ["launch"]))
        note([rider], False, "aboard", ferry)
        crews.setdefault(ferry, []).append(rider)
        list_crew(crews[ferry])
    for rider in draw.sample(list(range(6)) * 3, 18):
        now += draw.uniform(0.5, 2)
        note([rider], True, "row", draw.randrange(4))
        note([rider], False, "rowed")
    for rider in range(6):
        now, crew = now + draw.uniform(0.5, 2), crews[f"f{rider % 2}q93"]
        shout(rider, crew)
        now += 0.05
        if how_they_go == "leave":
            note([rider], True, "leave")
            note([rider], False, "ashore")
        crew.remove(rider)
        list_crew(crew)
    return timed(frames)


def timed(frames):
    """A recording for each list of (seconds, sent, message)."""
    recordings = [har("ws://127.0.0.1:1/", [frame[1:] for frame in one]) for one in frames]
    for recording, one in zip(recordings, frames):
        for message, frame in zip(recording["log"]["entries"][0]["_webSocketMessages"], one):
            message["time"] = 1.7e9 + frame[0]
    return recordings


@pytest.mark.parametrize("how_they_go", ["leave", "drop"])
def test_a_last_shout_removes_nobody(world, how_they_go):
    files = draft(world, *ferries(how_they_go))
    assert "remove =" not in files and "list is compared" in world.said


def test_flat_lists_give_the_room_and_the_roster(world, scripted):
    files = draft(world, *ferries("leave"))
    assert "a host opens a room" in world.said and "list is compared" in world.said
    assert '{ "board", known("code") }' in files and 'action("shout"' in files

    def play(peer):
        for _ in peer.messages():
            for line in ["hi|a", "ferries", "aboard|f1", "crew|old|1", "crew|a|1|b|2|c|3|d|4|e|5"]:
                peer.send(line)

    run = world.run(scripted(play).url, flags="--agents 3 --duration 1 --stagger 0 --trace")
    assert re.search(r"state.players = \W+a\W+b\W+c\W+d\W+e\W+$", run.stderr, re.M)


def quarry():
    """Four diggers in one pit, with numbers for ids, and no usual English word in any message."""
    frames, crew, now, draw = [[] for _ in range(4)], [], 0, random.Random(2)

    def ask(digger, verb, fields, answer):
        number = len(frames[digger]) + 1
        frames[digger].append((now, True, {"do": verb, "ref": number, **fields}))
        frames[digger].append((now + 0.01, False, {"ev": "heard", "ref": number, **answer}))

    def tell(diggers, event, **fields):
        for digger in diggers:
            frames[digger].append((now + 0.02, False, {"ev": event, **fields}))

    for digger in range(4):
        now += draw.uniform(0.5, 2)
        tell(crew, "came", cart=41 + digger)
        crew.append(digger)
        everyone = [{"cart": 41 + other, "ore": 0} for other in crew]
        ask(digger, "descend", {"pit": "Flint 4758"}, {"cart": 41 + digger, "below": everyone})
    for digger in draw.sample(list(range(4)) * 4, 16):
        now += draw.uniform(0.5, 2)
        ask(digger, "dig", {"depth": draw.randrange(9)}, {})
        tell(crew, "dug", ore=draw.randrange(9))
    for digger in range(2):
        now += 2
        ask(digger, "ascend", {}, {})
        crew.remove(digger)
        tell(crew, "went", cart=41 + digger)
    now += 2
    tell(crew, "dug", ore=1)
    return timed(frames)


def test_one_room_and_numbered_players_are_learned_and_a_new_answer_refuses(world, scripted):
    files = draft(world, *quarry())
    assert 'unique_to_group("Flint 4758")' in files and "list is compared" in world.said

    def play(peer):
        for message in map(json.loads, peer.messages()):
            welcome = {"ev": "heard", "cart": peer.number, "below": [{"cart": peer.number}]}
            answer = welcome if message["do"] == "descend" else {"ev": "nope", "why": "too hard"}
            peer.send({**answer, "ref": message["ref"]})

    run = world.run(scripted(play).url, flags="--agents 4 --duration 2 --stagger 0")
    assert run.report["coverage"]["errorCodes"]["refused"] > 4


def orchards():
    """Two orchards that the server numbers, and pickers who name themselves by a small number."""
    frames, crews, now, draw = [[] for _ in range(6)], {}, 0, random.Random(3)
    numbers, places = {}, {}

    def note(pickers, sent, kind, **fields):
        for picker in pickers:
            frames[picker].append((now + 0.01 * (not sent), sent, {"type": kind, **fields}))

    def enter(picker, orchard):
        if orchard in crews:
            note([picker], True, "visit", orchardId=orchard)
        else:
            note([picker], True, "plant")
        crew, places[picker] = crews.setdefault(orchard, []), orchard
        numbers[picker] = max(numbers.values(), default=0) + 1
        note(crew, False, "came", elf=numbers[picker])
        crew.append(picker)
        elves = [{"elf": numbers[one], "pears": 0} for one in crew]
        note([picker], False, "inside", orchardId=orchard, you=numbers[picker], elves=elves)

    def leave(picker):
        note([picker], True, "leave")
        crews[places[picker]].remove(picker)
        note(crews[places[picker]], False, "went", elf=numbers[picker])

    for picker in range(6):
        now += draw.uniform(0.5, 2)
        enter(picker, 1001 + picker % 2)
    for moves in range(2):
        for picker in draw.sample(list(range(6)) * 2, 12):
            now += draw.uniform(0.5, 2)
            note([picker], True, "pick", elf=numbers[picker])
            note(crews[places[picker]], False, "picked", pears=10 + draw.randrange(9))
        now += 1
        leave(4)
        now += 1
        if not moves:
            enter(4, 1002)
    return timed(frames)


def test_numbered_rooms_are_no_counter_and_a_small_id_needs_no_usual_name(world):
    files = draft(world, *orchards())
    assert 'orchardId = known("orchard_id")' in files and "message_number" not in files
    assert "elf = state.player_id" in files and '"elves.*.elf"' in files


def test_an_error_in_a_callbacks_first_place_is_a_refusal(world, scripted):
    def player(name):
        frames = [
            (False, '0{"sid":"a","pingInterval":25000}'),
            (True, "40"),
            (False, '40{"sid":"b"}'),
        ]
        for number in range(6):
            frames += [
                (True, f'42{number}["dig",{number % 3}]'),
                (False, f'43{number}[null,"{name}"]'),
            ]
        return har("ws://127.0.0.1:1/socket.io/?EIO=4&transport=websocket", frames)

    assert "error_first = true" in draft(world, player("ore"), player("tin"))

    def play(peer):
        peer.send('0{"sid":"a","pingInterval":25000}')
        for frame in peer.messages():
            number = re.match(rb"42(\d+)", frame)
            peer.send(f'43{int(number[1])}["E_HARD"]' if number else '40{"sid":"b"}')

    run = world.run(scripted(play).url, flags="--agents 2 --duration 2 --stagger 0")
    assert run.report["coverage"]["errorCodes"]["refused"] > 2


def test_no_value_from_the_server_stops_a_draft(world, scripted):
    def spoiled(draw, depth=0):
        plain = [None, True, -1, 1.5, 2**70, "", "r1", "\0\x1b[2J", "x" * 3000, [], {}]
        if depth == 2 or draw.random() < 0.7:
            return draw.choice(plain)
        items = [spoiled(draw, depth + 1) for _ in range(3)]
        return draw.choice([items, dict(zip(["ok", "error", "status"], items))])

    def play(peer):
        draw, me = random.Random(peer.number), f"p{peer.number}"
        for count, _ in enumerate(peer.messages()):
            peer.send({"k": "hi", "you": me, "key": "k3y"})
            peer.send({"k": "team", "code": "c0de", "runners": [me, "p"], "holder": me})
            for kind in draw.choices(kinds, k=30 * (count > 1)):
                sent.append(json.dumps({"k": kind, **{name: spoiled(draw) for name in names}}))
                peer.send(sent[-1])

    kinds = ["hi", "team", "came", "went", "passed", "ran", "out", "new", "error", None, 7, [], {}]
    names, sent = ["you", "key", "code", "runners", "holder", "runner"], []
    draft_from(world, record_relay(world, "k")[1])
    run = world.start(scripted(play).url, flags="--duration 30 --tick 10 --stagger 0 --seed 1")
    run.stop_when(lambda: len(sent) > 2000, "many spoiled messages")
    assert run.report["verdict"] != "error" and len(sent) > 2000, run.stderr
