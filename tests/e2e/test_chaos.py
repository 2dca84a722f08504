"""Misbehaving clients: what the server gets from each, and what is held against it."""

import json
import shlex

import pytest

from support import games
from support.world import free_port

MOVE = {"type": "Move", "direction": "north"}


def play_tree(world, scripted, *nodes, agents=1, reply=None):
    """Does the nodes once against a Tipo that records what each connection sends."""

    def tipo(peer):
        peer.heard = []
        for text in peer.messages():
            if b'"Ping"' in text:
                peer.send({**json.loads(text), "type": "Pong"})
            elif b'"Connect"' in text:
                peer.login = json.loads(text)
                peer.send(
                    {"type": "ConnectAccepted", "player_id": peer.login["name"], "token": "t"}
                )
                peer.send({"type": "RoomState", "room": "a", "items": ["i1"]})
            elif b'"Disconnect"' not in text:
                peer.heard.append(text)
                if reply:
                    reply(peer)

    server, wait = scripted(tipo), {"type": "wait", "ticks": 3}
    tree = {"type": "sequence", "children": [wait, *nodes, {"type": "wait", "ticks": 1000}]}
    flags = f"--game tipo --agents {agents} --stagger 0 --duration 2.5 --set detectors.desync=off"
    return world.run(server.url, "--tree", world.write("t.json", tree), flags=flags), server.peers


def chaos(name, action="move", **more):
    params = {"params": {"direction": "north"}} if action == "move" else {}
    return {"type": "chaos", "name": name, "action": action, **params, **more}


@pytest.mark.parametrize(
    "how,expected",
    [
        ("missing", {"type": "Move"}),
        ("null", {**MOVE, "direction": None}),
        ("empty", {**MOVE, "direction": ""}),
        ("retyped", {**MOVE, "direction": {}}),
        ("negative", {**MOVE, "direction": -1}),
        ("huge", {**MOVE, "direction": "x" * 100000}),
        ("fraction", {**MOVE, "direction": 0.5}),
        ("zero", {**MOVE, "direction": 0}),
        ("list", {**MOVE, "direction": ["north"]}),
        ("prototype", {**MOVE, "direction": "__proto__"}),
        ("unknown", {**MOVE, "direction": "noqsg"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mutate(world, scripted, how, expected):
    _, peers = play_tree(world, scripted, chaos("mutate", how=how))
    assert [json.loads(text) for text in peers[0].heard] == [expected]


def test_the_whole_message_can_be_null(world, scripted):
    _, peers = play_tree(world, scripted, chaos("mutate", how="null", path="$"))
    assert peers[0].heard == [b"null"]


def test_chaos_reaches_each_step_of_a_login(world, scripted):
    def server(peer):
        peer.heard = []
        for text in peer.messages():
            peer.heard.append(json.loads(text))
            peer.send({"type": "done"})

    adapter = """
        function login()
          send { type = "hello", name = "ann" } expect("done")
          send { type = "join", room = "a" } expect("done")
        end
        action("say", function() send { type = "say" } end)
    """
    game, flags = scripted(server), "--agents 60 --stagger 5 --duration 3 --seed 1"
    chaos_flags = ["--chaos", "mutate,out_of_turn", "--chaos-share", 1]
    world.run(game.url, "--game", world.write("g.lua", adapter), *chaos_flags, flags=flags)
    starts = [peer.heard[:3] for peer in game.peers if len(getattr(peer, "heard", [])) >= 3]
    hello, say, join = (
        {"type": "hello", "name": "ann"},
        {"type": "say"},
        {"type": "join", "room": "a"},
    )
    assert [say, hello, join] in starts and [hello, say, join] in starts
    assert any(first not in (hello, say) for first, _, _ in starts)


def test_garbage_repeat_and_out_of_turn(world, scripted):
    nodes = [chaos("garbage", how="cut"), chaos("repeat"), chaos("out_of_turn", "battle_flee")]
    cut, first, second, flee = play_tree(world, scripted, *nodes)[1][0].heard
    assert first == second != cut and first.startswith(cut) and json.loads(flee)["action"] == "flee"


def test_a_race_is_one_action_on_one_target_by_all(world, scripted):
    _, peers = play_tree(world, scripted, chaos("race", "pick_up"), agents=3)
    assert [peer.heard for peer in peers] == [[b'{"type":"PickUp","item_id":"i1"}'] * 3] * 3


@pytest.mark.parametrize(
    "name,how,close_code", [("drop", "return", None), ("reconnect", "overlapping", 1000)]
)
def test_an_agent_that_vanishes_resumes_with_its_token(world, scripted, name, how, close_code):
    run, (old, new) = play_tree(world, scripted, {"type": "chaos", "name": name, "how": how})
    assert getattr(old, "close_code", None) == close_code and new.login["token"] == "t"
    assert (run.code, run.rules) == (0, {})


@pytest.mark.parametrize("name", ["lag", "slow_reader"])
def test_a_slowed_agents_timings_are_not_judged(world, scripted, name):
    run, peers = play_tree(
        world, scripted, {"type": "chaos", "name": name}, {"type": "action", "name": "heal"}
    )
    assert peers[0].heard == [b'{"type":"Heal"}'] and (run.report["latencyMs"]["max"] or 0) < 100
    assert run.rules == {} and list(run.report["coverage"]["misbehaviours"]) == [name]


@pytest.mark.parametrize(
    "reply",
    [lambda p: p.send({"type": "Error", "code": "BadRequest"}), lambda p: p.send_close(1008)],
)
def test_only_the_connection_that_misbehaved_is_excused(world, scripted, reply):
    excused, peers = play_tree(world, scripted, chaos("mutate"), reply=reply)
    assert excused.rules == {} and peers[0].heard
    assert play_tree(world, scripted, {"type": "action", "name": "heal"}, reply=reply)[0].code == 1


def test_a_broken_invariant_names_the_misbehaviour(world, scripted):
    def hurt(peer):
        peer.send({"type": "TeamUpdate", "team": [{"id": "c", "hp": -1}]})

    run, _ = play_tree(world, scripted, chaos("mutate", how="null"), reply=hurt)
    assert run.journal[0]["misbehaviours"][0]["detail"] == "mutate (direction: null)"
    assert "chaos by agent-0: mutate (direction: null) on move" in run.stdout


@pytest.mark.once
def test_a_quarter_misbehaves_and_only_when_asked(world):
    def errors(flags):
        run = world.run(
            world.tipo(), flags=f"--game tipo --agents 4 --stagger 0 --duration 3 {flags}"
        )
        return "chaos: garbage" in run.stderr, list(run.report["coverage"]["misbehaviours"])

    assert errors("--trace") == (False, [])
    flags = "--game tipo --agents 4 --stagger 0 --duration 60 --chaos garbage --trace"
    traced = world.start(world.tipo(), flags=flags)
    traced.stop_when(lambda: "chaos: garbage" in traced.stderr, "a misbehaviour")
    assert list(traced.report["coverage"]["misbehaviours"]) == ["garbage"]
    assert errors("--chaos mutate --trace-agent 1") == (False, ["mutate"])
    mistyped = world.run("ws://127.0.0.1:1", flags="--chaos mutat")
    assert mistyped.code == 2 and 'did you mean "mutate"' in mistyped.stderr


def under_chaos(world, game, chaos, *fault):
    port = free_port()
    server = "exec " + shlex.join(map(str, games.command(game, port, *fault)))
    flags = f"--agents 40 --stagger 10 --duration 150 --chaos {chaos}"
    return world.start(
        f"ws://127.0.0.1:{port}", "--game", games.example(game), "--server", server, flags=flags
    )


@pytest.mark.parametrize(
    "game,fault,sign",
    [
        ("boardgame.io", [], "args"),
        ("colyseus16", ["trusts-payload"], "move"),
        ("colyseus17", ["trusts-payload"], "move"),
    ],
)
def test_chaos_alone_kills_a_real_server(world, game, fault, sign):
    def deaths():
        return [
            f
            for f in run.journal
            if f["rule"] == "server_exit" and sign in str(f["metadata"]["inFlight"])
        ]

    run = under_chaos(world, game, "mutate", *fault)
    run.stop_when(deaths, "the crash", 140)
    assert run.code == 1 and "Error" in deaths()[0]["description"] and deaths()[0]["misbehaviours"]
    # boardgame.io hands a move whatever playerID the payload names, so a third seat can appear.
    assert run.rules_unless_overloaded.keys() <= {"server_exit", "server_log", "hp_not_a_number"}
    for other in (f for f in run.journal if f["rule"] == "hp_not_a_number"):
        assert not other["description"].startswith(("Seat 0 ", "Seat 1 "))


def test_chaos_alone_finds_boardgameios_false_disconnection(world):
    run = under_chaos(world, "boardgame.io", "reconnect")
    run.stop_when(lambda: run.journal, "a finding", 90)
    assert set(run.rules) == {"missing_player"} and "reconnect (overlapping)" in run.stdout


@pytest.mark.parametrize("game", ["socket.io", "colyseus17"])
@pytest.mark.once
def test_a_careful_real_server_stands_all_of_it(world, game):
    run = world.run(
        games.serve(world, game).url,
        "--game",
        games.example(game),
        flags="--agents 30 --duration 25 --chaos all",
    )
    assert (run.code, run.rules) == (0, {}), run.stdout
    assert len(run.report["coverage"]["misbehaviours"]) >= 7
