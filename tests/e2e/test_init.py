"""`swarmtest init`, and drafts from one player's recording."""

import email
import json
import os
import re
import subprocess

import pytest

from support import games
from support.recordings import call, draft, draft_from, har
from support.scripted import BINARY, Peer, connect
from support.web import header, respond, site
from support.world import ROOT


def test_the_starter_plays_its_game_and_overwrites_nothing(world, scripted):
    def game(peer):
        for count, text in enumerate(peer.messages()):
            welcome = {"type": "welcome", "id": peer.number, "room": peer.number, "players": []}
            peer.send(
                {"type": "hurt", "hp": -count} if json.loads(text)["type"] == "move" else welcome
            )

    assert world.command("init", "--url", scripted(game).url).finish().code == 0
    assert world.run(None, flags="--duration 3").rules == {"hp_negative": 10}
    world.write("game.lua", "mine")
    (world.folder / "swarmtest.ini").unlink()
    again = world.command("init").finish()
    assert again.code == 2 and "game.lua: it exists already" in again.stderr
    assert (world.folder / "game.lua").read_text() == "mine"
    assert not (world.folder / "swarmtest.ini").exists()


def test_a_socketio_recording_plays_with_each_agents_own_ticket(world):
    server = games.serve(world, "socket.io")
    recorder = ["node", ROOT / "tests/servers/record_brawl.js", server.url.rsplit(":", 1)[1]]
    recording = subprocess.check_output(recorder, text=True, timeout=60)
    files = draft(world, recording)
    assert re.search(r"ticket\W+(\w{24})", recording)[1] not in files
    run = world.start(None, flags="--stagger 0 --ping-interval 200ms")
    run.stop_when(lambda: server.count("taunt") > 50 and server.count("match over") > 5, "play")
    assert run.lacks_only_its_end and (run.rules, run.report["agents"]["connected"]) == ({}, 10)
    assert server.count("taunt") > 50 and server.count("match over") > 5
    assert server.count("bad ticket") == 0


def test_a_tipo_recording_plays(world):
    url = world.tipo()
    peer, frames = connect(url), []

    def say(reply, **message):
        peer.send(message)
        frames.append((True, message))
        for text in peer.messages():
            frames.append((False, json.loads(text)))
            if frames[-1][1]["type"] == reply:
                return frames[-1][1]

    room = say("RoomState", type="Connect", name="Ada")
    say("TeamUpdate", type="Heal")
    for count, direction in enumerate(["north", "east", "north"]):
        say("PlayerMoved", type="Move", direction=direction)
        say("Pong", type="Ping", timestamp=count)
    say("ItemTaken", type="PickUp", item_id=room["items"][0])
    say("ItemDropped", type="Drop", item_id=room["items"][0])
    say("RoomState", type="ChangeRoom", room=room["exits"][0])
    say("ChatMessage", type="Chat", text="hi")
    say(None, type="Disconnect")
    peer.close()
    files = draft(world, har(url, frames))
    assert f'"{room["items"][0]}"' not in files and frames[1][1]["token"] not in files
    run = world.run(None, flags="--duration 4 --tick 30 --trace")
    assert (run.code, run.rules, run.report["agents"]["connected"]) == (0, {}, 10)
    assert re.search(r'"name":"Ada[a-z]{3}"', run.stderr)
    assert {"PlayerMoved", "ItemTaken", "Pong"} <= set(run.report["coverage"]["messageTypes"])
    assert run.report["coverage"]["actions"]["change_room"] > 0


def test_http_logins_are_redone_and_secrets_are_left_out(world, scripted):
    def log_in(peer):
        assert json.loads(peer.body) == {"user": "ada", "password": "from the environment"}
        respond(
            peer, {"data": {"token": f"t0k/{peer.number}"}}, 200, f"Set-Cookie: sid={peer.number}"
        )

    def play(peer):
        assert peer.path == f"/play?token=t0k%2F{header(peer, 'Cookie')[4:]}&v=2"
        peer.send({"op": "hi", "seat": {"id": 2**63 + peer.number}})
        for text in peer.messages():
            moves.append(json.loads(text) == {"op": "go", "seatId": 2**63 + peer.number})
            peer.send({"op": "went", "count": len(moves)})

    moves, server = [], scripted(site(log_in, play), accept=False)
    web = server.url.replace("ws", "http")
    go = (True, {"op": "go", "seatId": 2**63 + 99})
    recording = har(
        f"{server.url}/play?token=old%2Ft0ken&v=2",
        [(False, {"op": "hi", "seat": {"id": 2**63 + 99}}), go, go],
        call(f"{web}/analytics", {}, {"ok": True}),
        call(
            f"{web}/login",
            {"user": "ada", "password": "hunter2"},
            {"data": {"token": "old/t0ken"}},
            "sid=old; Path=/",
        ),
        headers=[("Cookie", "sid=old")],
    )
    files = draft(world, recording)
    assert not [leak for leak in ("hunter2", "t0ken", "sid=old", "analytics") if leak in files]
    run = world.run(
        None, flags="--duration 2", env={**os.environ, "GAME_PASSWORD": "from the environment"}
    )
    assert (
        (run.code, run.report["agents"]["connected"]) == (0, 10) and len(moves) > 50 and all(moves)
    )


@pytest.mark.parametrize(
    "url,sent,headers",
    [
        ("", ["PASS 987654x"], []),
        ("", ["LOGIN bob 987654x"], []),
        ("socket.io/?EIO=4", ["40", '42["login","bob","987654x"]'], []),
        ("?sig=987654x", [{"type": "login", "pin": 987654, "otp": "987654x"}], []),
        ("", [{"type": "say", "token": token} for token in ("", "987654x")], []),
        ("", [{"type": "hi", "a": "Bearer 987654x", "b": '{"password":"987654x"}'}], []),
        ("", [{"type": "login", "password": {"value": "987654x"}, "tokens": ["987654y"]}], []),
        (
            "",
            [
                {
                    "type": "hi",
                    "page": "https://x.test/?token=987654x",
                    "a": "Token 987654xxxxxxxxxx",
                }
            ],
            [],
        ),
        ("", [{"type": "hi", "credentials": "al:987654x", "m": {"987654xxxxxxxxxxxx": 1}}], []),
        ("?987654xxxxxxxxxxxx", ["user=al&password=987654x"], []),
        ("", [["login", "al", "987654x"], {"go": 1}, {"go": 2}], []),
        ("", [{"type": "hi"}], [("Sec-WebSocket-Protocol", "eyJhbGciOiJIUzI1NiJ9.987654, v1")]),
    ],
)
def test_no_shape_of_secret_reaches_the_draft(world, url, sent, headers):
    frames = [(False, "0{}")] * ("EIO" in url) + [(True, frame) for frame in sent]
    files = draft(world, har(f"ws://game.test/{url}", frames, headers=headers))
    assert "987654" not in files and "${GAME_" in files


def test_another_host_that_the_login_calls_is_named(world):
    login = call("https://auth.test/login", {}, {"token": "t0k3n"})
    path = world.write("s.har", har("wss://game.test/", [(True, {"token": "t0k3n"})], login))
    assert "also calls auth.test" in world.command("init", "--from", path).finish().stdout


def redirect(url, status, location, *cookies, method="GET"):
    entry = call(url, {}, "", *cookies)
    entry["request"]["method"] = method
    entry["response"]["status"] = status
    entry["response"]["headers"].append({"name": "Location", "value": location})
    return entry


def get(url, response, status=200):
    content = {"text": json.dumps(response)}
    return {
        "request": {"method": "GET", "url": url},
        "response": {"status": status, "content": content},
    }


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_chain_of_redirects_is_one_call_with_the_last_answer(world, status):
    recording = har(
        "ws://game.test/play?ticket=a1b2c3d4e5",
        [(True, {"op": "go"})],
        redirect("http://game.test/auth/start", status, "step?n=1#top"),
        redirect("http://game.test/auth/step?n=1", 302, "http://game.test/me", "sid=c00k1e"),
        get("http://game.test/me", {"ticket": "a1b2c3d4e5"}),
        headers=[("Cookie", "sid=c00k1e")],
    )
    files = draft(world, recording)
    assert re.findall(r"http\.get\(.*", files) == [
        'http.get("/auth/start", { follow = true, name = "GET /auth/start" })'
    ]
    assert '["GET /auth/start"] = "ticket"' in files and "${GAME_" not in files


@pytest.mark.parametrize("target,status", [("http://other.test/me", 200), ("/me", 404)])
def test_a_redirect_to_another_host_or_to_an_error_is_not_followed(world, target, status):
    recording = har(
        "ws://game.test/",
        [(True, {"op": "go"})],
        redirect("http://game.test/login", 302, target, "sid=c00k1e", method="POST"),
        get(target if "//" in target else f"http://game.test{target}", {}, status),
        headers=[("Cookie", "sid=c00k1e")],
    )
    files = draft(world, recording)
    assert 'http.post("/login"' in files and "follow" not in files


def test_cookies_and_tokens_of_unknown_origin_become_references(world):
    headers = [("Cookie", "sid=hunter2"), ("Authorization", "Bearer hunter2")]
    files = draft(
        world,
        har(
            "wss://game.test/?api_key=hunter2",
            [(True, {"type": "hi", "jwt": "hunter2"})],
            headers=headers,
        ),
    )
    assert "hunter2" not in files
    assert set(re.findall(r"\$\{GAME_(\w+)\}", files)) == {"COOKIE", "TOKEN", "API_KEY", "JWT"}


@pytest.mark.parametrize(
    "greeting,move",
    [
        (lambda n: f"HI k{n}y", lambda n: f"GO k{n}y"),
        (lambda n: b"\x92\x01\xa3k%dy" % n, lambda n: b"\x92\x02\xa3k%dy" % n),
    ],
)
def test_lines_and_messagepack(world, scripted, greeting, move):
    def play(peer):
        peer.send(greeting(peer.number), *[BINARY] * isinstance(move(0), bytes))
        for text in peer.messages():
            moves.append(text in (move(peer.number), str(move(peer.number)).encode()))
            peer.send(greeting(peer.number), *[BINARY] * isinstance(move(0), bytes))

    moves = []
    draft(world, har(scripted(play).url, [(False, greeting(9)), (True, move(9)), (True, move(9))]))
    assert (
        world.run(None, flags="--agents 3 --duration 2").code == 0
        and len(moves) > 10
        and all(moves)
    )


def test_a_colyseus_recording_plays(world):
    url = games.serve(world, "colyseus17").url
    seat = call(
        url.replace("ws", "http") + "/matchmake/joinOrCreate/arena", {}, {"sessionId": "s1"}
    )
    moves = [(True, b"\x0d\xa4move\x82\xa1x%c\xa1y\x05" % x) for x in (9, 3)]
    draft(
        world, har(f"{url}/p1/r1?sessionId=s1", [(False, b"\x0a"), (True, b"\x0a"), *moves], seat)
    )
    run = world.run(None, flags="--agents 2 --duration 3 --trace")
    assert run.code == 0 and re.search(r"state.room.fighters.\S+.x = 9", run.stderr)


def test_a_recording_cannot_write_code_or_settings(world):
    trick = '"); error("ran") --\n]]\\'
    frames = [(False, {"type": trick, trick: "a1"})] + [
        (True, {"type": trick, "end": n, trick: "a1"}) for n in (trick, 1)
    ]
    files = draft(
        world, har("ws://game.test/${HOME}", frames, headers=[("Origin", "x\nserver = y")])
    )
    assert "${HOME}" not in files and "\nserver" not in files
    assert world.command("plugin", "check", "game.lua").finish().code == 0


@pytest.mark.parametrize(
    "text,cause",
    [
        ("{\n nope", "x.har:2:"),
        ("{}", "no log.entries"),
        ('{"log":{"entries":[{},7]}}', "no WebSocket was opened"),
        ('{"log":{"entries":[{"request":{"url":"ws://a/"}}]}}', "saved without them"),
        ('{"log":{"entries":[{"_webSocketMessages":[{"type":"se', "was cut short"),
    ],
)
def test_a_bad_recording(world, text, cause):
    run = world.command("init", "--from", world.write("x.har", text).name).finish()
    assert run.code == 2 and cause in run.stderr and not (world.folder / "game.lua").exists()
    assert "x.har" in run.stderr and "To record again" in run.stderr


def test_a_folder_with_no_recording(world):
    run = world.command("init", "--from", world.write("empty/notes.txt", "").parent).finish()
    assert run.code == 2 and "empty: this folder has no .har file" in run.stderr


def test_one_recording_is_told_what_a_second_would_add(world):
    draft(world, har("ws://game.test/", [(True, {"type": "hi"})]))
    assert "A second player's recording" in world.said


def test_rising_bets_are_choices_and_a_rising_number_is_a_counter(world):
    bets = [(True, {"type": "bet", "chips": 10 * n, "seq": n}) for n in (1, 2, 3)]
    files = draft(world, har("ws://game.test/", [(True, {"type": "hi", "seq": 0}), *bets]))
    assert "chips = { 10, 20, 30 }" in files and "seq = message_number(0)" in files


@pytest.mark.parametrize("per_second", [1, 1000])
def test_frame_times_in_seconds_and_in_milliseconds(world, per_second):
    recording = har("ws://game.test/", [(True, {"type": "hi"})] + [(True, {"type": "ping"})] * 8)
    for index, message in enumerate(recording["log"]["entries"][0]["_webSocketMessages"]):
        message["time"] = (1.7e9 + 3 * index) * per_second
    assert 'every(3, function() send { type = "ping" } end)' in draft(world, recording)


def test_a_subscriptions_id_is_never_used_twice(world, scripted):
    def play(peer):
        ids = set()
        for message in map(json.loads, peer.messages()):
            if message["type"] == "subscribe" and message["id"] in ids:
                return peer.send_close(4409)
            ids.add(message.get("id"))
            used.append(message.get("id"))
            peer.send({"type": "next", "id": message["id"]} if "id" in message else {"type": "ack"})

    used, frames = [], [(True, {"type": "connection_init"}), (False, {"type": "ack"})]
    for query in ("{ me }", "mutation { roll }"):
        request = {"id": f"sub-{len(query)}a", "type": "subscribe", "payload": {"query": query}}
        frames += [(True, request), (False, {"type": "next", "id": request["id"]})]
    draft(world, har(scripted(play).url, frames))
    run = world.run(None, flags="--agents 2 --duration 3")
    assert (run.code, run.report["agents"]["closedByServer"]) == (0, 0) and len(used) > 12


def test_a_multipart_login_is_redone(world, scripted):
    def log_in(peer):
        form = email.message_from_string(
            f"Content-Type: {header(peer, 'Content-Type')}\n\n{peer.body}"
        )
        parts = form.get_payload()
        forms.append(
            {p.get_param("name", header="content-disposition"): p.get_payload() for p in parts}
        )
        respond(peer, {"token": f"t0ken-{peer.number}"})

    forms, server = [], scripted(site(log_in, Peer.idle), accept=False)
    login = call(server.url.replace("ws", "http") + "/login", None, {"token": "t0ken-old"})
    fields = [("user", "ada"), ("password", "hunter2")]
    parts = [f'--b\r\nContent-Disposition: form-data; name="{k}"\r\n\r\n{v}\r\n' for k, v in fields]
    login["request"]["postData"] = {
        "mimeType": "multipart/form-data; boundary=b",
        "text": "".join(parts) + "--b--\r\n",
    }
    files = draft(world, har(f"{server.url}/?token=t0ken-old", [(True, {"type": "go"})] * 2, login))
    world.run(None, flags="--agents 2 --duration 1", env={**os.environ, "GAME_PASSWORD": "s3cret"})
    assert "hunter2" not in files and forms == [{"user": "ada", "password": "s3cret"}] * 2


def test_colyseus_matchmaking_keeps_its_authorization(world, scripted):
    def match(peer):
        seen.append(header(peer, "Authorization"))
        respond(peer, {"error": "closed"}, 520)

    seen, server = [], scripted(site(match, Peer.idle), accept=False)
    seat = call(
        server.url.replace("ws", "http") + "/matchmake/joinOrCreate/arena", {}, {"sessionId": "s1"}
    )
    seat["request"]["headers"] = [{"name": "authorization", "value": "Bearer hunter2"}]
    frames = [(False, b"\x0a\x01t\x04none"), (True, b"\x0a"), (True, b"\x0d\xa2go")]
    assert "hunter2" not in draft(world, har(f"{server.url}/p1/r1?sessionId=s1", frames, seat))
    world.run(None, flags="--agents 1 --duration 1", env={**os.environ, "GAME_TOKEN": "mine"})
    assert seen == ["Bearer mine"]


def test_records_are_read_and_what_cannot_be_is_counted(world):
    pack = "const { Packr } = require('@colyseus/msgpackr'); process.stdout.write(new Packr().pack(%s))"
    packed = subprocess.check_output(
        ["node", "-e", pack % "{path: [{x: 100, y: 2}, {x: 3, y: 4}]}"],
        cwd=ROOT / "tests/servers/colyseus17",
    )
    assert packed.startswith(b"\xd4\x72")
    frames = [(False, b"\x0a\x01t\x04none")] + [(True, b"\x0d\xa4walk" + packed)] * 2
    frames += [(True, b"\x0d\xa4walk" + packed[:-2])] * 3
    seat = call("http://game.test/matchmake/join/arena", {}, {"sessionId": "s1"})
    files = draft(world, har("ws://game.test/p1/r1?sessionId=s1", frames, seat))
    assert 'send("walk", { path = { { x = 100, y = 2 }, { x = 3, y = 4 } } })' in files
    assert "3 could not be decoded" in world.said


def test_a_codec_of_ones_own_drafts_plays_and_mutates(world, scripted):
    def play(peer):
        peer.send(b'\x01{"key":"k%dy"}' % peer.number, BINARY)
        for frame in peer.messages():
            sent.append((peer.number, frame))
            peer.send(b'\x01{"moves":%d}' % len(sent), BINARY)

    sent, move = [], (True, b'\x02{"key":"k9y","steps":1}')
    path = world.write(
        "s.har", har(scripted(play).url, [(False, b'\x01{"key":"k9y"}'), move, move])
    )
    run = world.command("init", "--from", path).finish()
    assert run.code == 2 and "no codec recognizes" in run.stderr
    world.compile("sdk/examples/opcode_json.c", "adapters/codecs/opcode_json.so")
    draft_from(world, path, flags=["--codec", "opcode_json"])
    assert world.run(None, flags="--agents 3 --duration 2").code == 0
    assert len(sent) > 10 and all(f == b'\x02{"key":"k%dy","steps":1}' % n for n, f in sent)
    run = world.start(None, flags="--agents 3 --chaos mutate --chaos-share 1")
    run.stop_when(lambda: any(b'"steps":-1' in frame for _, frame in sent), "a spoiled field")
    # A message that is spoiled as a whole has no opcode.
    assert {frame[:1] for _, frame in sent if b"{" in frame} == {b"\x02"}


@pytest.mark.parametrize("more", [{}, {"room": "abc"}])
def test_a_token_that_players_share_stays_out(world, more):
    join = {"type": "join", "roomToken": "Zq8xK2mP9vL4nR7tY1wB5cD3", **more}
    files = draft(
        world, *[har("ws://game.test/", [(True, {**join, "name": n})]) for n in ("al", "bo")]
    )
    assert "Zq8x" not in files and "${GAME_ROOM_TOKEN}" in files


def test_long_numbers_keep_their_digits(world):
    moves = [{"type": "m", "id": 2**63 + 5 * (x > 1), "x": 1e6 + x} for x in (0.37, 3.33, 0.74)]
    files = draft(world, har("ws://game.test/", [(True, m) for m in [{"type": "hi"}, *moves]]))
    assert "range(1000000.37, 1000003.33)" in files and str(2**63 + 5) in files
    assert world.command("plugin", "check", "game.lua").finish().code == 0


@pytest.mark.parametrize("token", ["a\r\nb", "t" * 20000])
def test_a_token_that_fits_no_request_is_not_our_error(world, scripted, token):
    server = scripted(site(lambda peer: respond(peer, {"token": token}), Peer.idle), accept=False)
    login = call(server.url.replace("ws", "http") + "/login", {}, {"token": "t0ken-old"})
    draft(
        world,
        har(
            server.url,
            [(True, {"type": "go"})] * 2,
            login,
            headers=[("Authorization", "Bearer t0ken-old")],
        ),
    )
    run = world.run(None, flags="--agents 1 --duration 5 --connect-timeout 1s")
    assert run.code == 3 and "short and plain enough" in run.stdout


def test_a_script_that_does_not_guess_keeps_those_names_for_itself(world, scripted):
    game = world.write("mine.lua", "function login() assert(not (known or track or base64)) end")
    assert world.run(scripted().url, "--game", game, flags="--agents 1 --duration 1").code == 0


def test_lines_up_and_json_down_with_a_running_number_that_is_no_type(world, scripted):
    def play(peer):
        sent.extend(peer.messages())

    sent, frames = [], [(True, "/nick ada")]
    for n in range(12):
        frames += [(True, f"/bet {10 + n % 2 * 10}"), (False, {"v": n, "pot": 5})]
    assert 'type = "v"' not in draft(world, har(scripted(play).url, frames))
    world.run(None, flags="--agents 1 --duration 3")
    assert sent[0].startswith(b"/nick ada") and set(sent[1:]) == {b"/bet 10", b"/bet 20"}
