"""The example adapters and the codecs, against Socket.IO, boardgame.io and Colyseus themselves."""

import pytest

from support.experiments import experiment, mutated, step
from support.games import EXAMPLES, GAMES, example, serve
from support.scripted import BINARY

COLYSEUS = ["colyseus16", "colyseus17", "colyseus18"]


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.once
def test_whole_matches_raise_no_false_alarm(world, game):
    server = serve(world, game)
    run = world.start(
        server.url, "--game", example(game), flags="--agents 50 --stagger 20 --duration 80"
    )
    run.stop_when(lambda: server.count("match over") >= 40, "two rounds of matches", 70)
    assert run.lacks_only_its_end and run.rules_unless_overloaded == {}, run.stdout
    assert run.report["agents"]["connected"] == 50 and run.report["agents"]["newMatches"] >= 50
    assert run.checks("desync") > 0 and run.checks("invariant") > 0


@pytest.mark.parametrize(
    "fault,rule", [("skip-join-notice", "missing_player"), ("negative-hp", "hp_negative")]
)
@pytest.mark.parametrize("game", GAMES)
def test_a_planted_bug_is_found(world, game, fault, rule):
    run = world.start(
        serve(world, game, fault).url, "--game", example(game), flags="--agents 20 --stagger 20"
    )
    run.stop_when(lambda: run.journal, rule)
    assert (run.code, set(run.rules)) == (1, {rule})


@pytest.mark.parametrize(
    "fault,rule", [("skip-join-notice", "missing_player"), ("damage-not-clamped", "hp_negative")]
)
def test_the_tipo_example(world, fault, rule):
    run = world.start(
        world.tipo(fault), "--game", EXAMPLES / "tipo.lua", flags="--agents 20 --stagger 20"
    )
    assert set(run.stop_when(lambda: run.journal, rule).rules) == {rule}


COMPARE = """
game { codec = "colyseus" }
function login()
  if group.is_host then
    connect { room = "ROOM", method = "create", options = { seed = 7919 * (agent.id + 1) } }
    for step = 1, 300 do
      if step == 150 then share("room", agent.room_id); shared("seated") end
      send("step")
      expect("truth")
    end
    print("done")
  else
    connect { room = shared("room"), method = "joinById" }
    share("seated", true)
  end
end
function on.truth(text)
  local ours, theirs = json.encode(state.room), json.encode(json.decode(text))
  local at = 1
  while ours ~= theirs and ours:byte(at) == theirs:byte(at) do at = at + 1 end
  assert(ours == theirs, ours:sub(math.max(1, at - 60), at + 60) .. " but " .. theirs:sub(at, at + 60))
end
"""


@pytest.mark.parametrize("game", COLYSEUS)
@pytest.mark.parametrize("room", ["churn", "fog"])
def test_our_state_matches_the_servers_through_random_changes(world, game, room):
    flags = "--group-size 2 --agents 16 --stagger 0 --connect-timeout 60s --set detectors.message_rate=off"
    run = world.start(
        serve(world, game).url,
        "--game",
        world.write("g.lua", COMPARE.replace("ROOM", room)),
        flags=flags,
    )
    run.stop_when(lambda: run.stderr.count(": done") == 8, "every room's last step")
    assert run.stderr.count(": done") == 8 and run.rules == {}, run.stderr


@pytest.mark.parametrize("game", COLYSEUS)
def test_colyseus_resumes_its_seat(world, game):
    script = """
    game { codec = "colyseus", room = "arena" }
    function login()
      connect()
      print(agent.resuming, agent.session_id == state.first, #keys(state.room.fighters))
      if not state.first then state.first = agent.session_id; after(0.2, reconnect) end
    end"""
    run = world.start(
        serve(world, game).url, "--game", world.write("g.lua", script), flags="--agents 1"
    )
    run.stop_when(lambda: run.stderr.count("agent-0:") == 2, "the second login")
    assert "agent-0: true true 1" in run.stderr and run.rules == {}


@pytest.mark.parametrize("game", COLYSEUS)
def test_an_unknown_room_says_what_matchmaking_said(world, game):
    run = world.run(
        serve(world, game).url, "--game", example(game), flags="--set adapter.colyseus.room=nope"
    )
    assert run.code == 3 and "matchmaking failed" in run.stderr and "nope" in run.stderr


def test_socketio_binary_acks_and_dismissal(world):
    script = r"""
    game { codec = "socket.io", namespace = "brawl", auth = { name = "x" } }
    function on.mirrored(a, b, answer) answer(a.blob == "\0\255", b, binary("\1\2")) end
    function on_close(code) print("closed", code) end
    function login()
      send("mirror", { blob = binary("\0\255") }, 7)
      local same, number, bytes = expect("answered")
      print(same, number, bytes == "\1\2", #agent.socket_id)
      after(2.5, function() send("kick") end)
    end"""
    run = world.run(
        serve(world, "socket.io").url,
        "--game",
        world.write("g.lua", script),
        flags="--agents 1 --duration 10 --trace",
    )
    assert "true 7 true 20" in run.stderr and "closed 1000" in run.stderr and "-> 3\n" in run.stderr
    assert (run.code, run.rules) == (0, {})


def test_a_refused_namespace(world):
    script = world.write("g.lua", 'game { codec = "socketio", namespace = "/brawl" }')
    run = world.run(serve(world, "socket.io").url, "--game", script, flags="--agents 1")
    assert run.rules == {"connect_rejected": 1} and "no name" in run.stdout


def test_an_unknown_colyseus_version_is_not_blamed_on_the_server(world, scripted):
    def script(peer):
        if peer.head.startswith(b"POST"):
            seat = b'{"roomId":"r","processId":"p","sessionId":"s"}'
            peer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(seat), seat))
            peer.reader.read()
        else:
            peer.accept()
            peer.send(b"\x0a\x01t\x06schema\x03\xbf\xfe\xfd", BINARY)
            peer.idle()

    game = world.write("g.lua", 'game { codec = "colyseus", room = "arena" }')
    url = scripted(script, accept=False).url
    run = world.run(url, "--game", game, flags="--agents 2 --connect-timeout 1s")
    assert (run.code, run.rules) == (3, {}) and "knows Colyseus 0.16 to 0.18" in run.stderr


@pytest.mark.once
def test_a_match_that_was_made_with_a_bad_value_may_refuse_its_guest(world):
    steps = [step(0, **mutated("numPlayers", "negative", value=-1000)), step(1)]
    group = "protocol/connect_rejected/login"
    path = world.write("repro.json", experiment(group, steps, game="boardgameio", groupSize=2))
    url = serve(world, "boardgame.io").url
    run = world.command("repro", path, "--game", example("boardgame.io"), "--url", url).finish()
    assert run.code == 0, run.stdout + run.stderr
