"""A run passes only on evidence that the game was played to its end."""

import contextlib
import itertools
import json
import signal
import time

import pytest

from support.world import wait_until

FLAGS = "--agents 4 --duration 3 --tick 20ms --stagger 0 --check-interval 500ms --no-save"
ADAPTER = """
    game { expected_errors = { "too_poor" } }
    function login() send { type = "hello" } expect("welcome") end
    function on.error(m) error_reply(m.code, "no coins left") end
    function on.moved() end
"""
MOVE = 'action("move", function() send { type = "move" } end)\n'
OWED_MOVE = 'action("move", { reply = "moved", run = function() send { type = "move" } end })\n'
MOVED, POOR = {"type": "moved"}, {"type": "error", "code": "too_poor"}


def game(answer):
    """`answer(count, seconds)` gives the replies to a player's message after its login."""

    def script(peer):
        began = time.monotonic()
        for count, _ in enumerate(peer.messages()):
            seconds = time.monotonic() - began
            welcome = [{"type": "welcome", "id": f"p{peer.number}"}]
            for reply in answer(count, seconds) if count else welcome:
                peer.send(reply)

    return script


def play(world, server, script, flags=FLAGS):
    return world.run(server.url, "--game", world.write("game.lua", script), flags=flags)


def test_a_pass_gives_its_evidence_and_the_checks_that_never_ran(world, scripted):
    run = play(
        world, scripted(game(lambda count, _: [POOR if count % 4 else MOVED])), ADAPTER + MOVE
    )
    evidence = run.report["reasons"][1]
    assert run.code == 0 and evidence in run.stdout
    assert evidence.startswith("4 agents played for 3") and " refused), " in evidence
    assert "desync" in evidence.split("Never checked: ")[1]


@pytest.mark.parametrize(
    "answer,script,reason",
    [
        (lambda *_: [POOR], MOVE, "refused every action, most often with too_poor: no coins left"),
        (lambda count, _: [POOR, {"type": "tick", "n": count}], MOVE, "refused every action"),
        (lambda *_: [], MOVE, "after their logins, and got none back"),
        (lambda _, seconds: [MOVED] * (seconds < 1), MOVE, "they got nothing back"),
        (lambda _, seconds: [MOVED if seconds < 1 else POOR], MOVE, "nothing but refusals"),
        (
            lambda count, seconds: [MOVED if seconds < 1 else {"n": count}],
            OWED_MOVE,
            "answered after the first",
        ),
        (lambda *_: [{"type": "Error"}], MOVE + "on.error = nil", 'brought the message "Error"'),
        (lambda *_: [MOVED], 'on = {} action("move", function() end)', "no agent sent a message"),
        (lambda *_: [MOVED], "", "no agent sent a message after its login"),
        (lambda *_: [MOVED], 'action("move", function() end)', "no agent sent a message"),
        (
            lambda *_: [MOVED],
            MOVE + "function on.paired(m) enter_room(m.room, m.players) end",
            "no two agents were ever in one room",
        ),
        (
            lambda *_: [MOVED],
            MOVE + "function on.welcome(m) set_player_id(m.id) enter_room(m.id, {}) end",
            "no two agents were ever in one room",
        ),
        (
            lambda *_: [{"type": "waiting"}],
            """action("queue", { when = function() return not state.queued end,
                 run = function() state.queued = true send { type = "queue" } end })
               action("move", { when = function() return state.paired end, run = print })""",
            "none got as far as move",
        ),
    ],
)
def test_a_game_that_was_not_played_is_inconclusive(world, scripted, answer, script, reason):
    run = play(world, scripted(game(answer)), ADAPTER + script)
    assert run.code == 3 and reason in run.stdout, run.stdout


@pytest.mark.parametrize("afterwards", ["", "function on_close() new_match(0.5) end"])
def test_agents_that_put_each_other_out_are_inconclusive(world, scripted, afterwards):
    def one_session(peer):
        for other in server.peers[: peer.number]:
            with contextlib.suppress(OSError):
                other.send_close(1000)
        game(lambda *_: [MOVED])(peer)

    server = scripted(one_session)
    run = play(world, server, ADAPTER + MOVE + afterwards, FLAGS + " --agents 10 --stagger 50ms")
    assert run.code == 3 and "Do they share a session" in run.stdout, run.stdout


@pytest.mark.parametrize("afterwards", ["", "function on_close() new_match(0.05) end"])
def test_a_server_that_comes_to_close_on_every_action_is_inconclusive(world, scripted, afterwards):
    def closes(peer):
        def answer(*_):
            first.append(time.monotonic())
            if first[-1] - first[0] < 1:
                return [MOVED]
            peer.send_close(1000)
            return []

        game(answer)(peer)

    first = []
    run = play(world, scripted(closes), ADAPTER + OWED_MOVE + afterwards, FLAGS + " --tick 100ms")
    assert run.code == 3 and "answered" in run.report["reasons"][0], run.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_run_is_inconclusive_and_has_its_reports(world, number):
    run = world.start(world.tipo(), flags="--game tipo --agents 4 --duration 10m --trace --no-save")
    wait_until(lambda: "Pong" in run.stderr, "a first pong")
    run.process.send_signal(number)
    assert run.finish().code == 3 and "the run was stopped after" in run.report["reasons"][0]
    assert (run.out / "report.html").exists()


def test_a_stopped_run_that_found_something_fails(world):
    run = world.start(world.tipo("flee-crash"), flags="--game tipo --duration 10m --tick 20")
    assert run.stop_when(lambda: run.journal, "a finding").code == 1


def test_a_server_that_freezes_for_good_has_hung(world):
    url = world.tipo()
    server = world.processes[-1]
    flags = "--game tipo --agents 4 --stagger 0 --duration 10 --ping-interval 100ms --trace"
    run = world.start(url, flags=flags)
    wait_until(lambda: run.stderr.count("Pong") > 3, "pongs")
    server.send_signal(signal.SIGSTOP)
    assert run.finish().code == 1 and "hang" in run.rules and "The server hung" in run.stdout


def test_a_report_that_cannot_be_written_gives_one_verdict(world):
    out = world.folder / "out"
    (out / "report.html").mkdir(parents=True)
    flags = "--game tipo --agents 4 --stagger 0 --duration 2 --no-save --json"
    run = world.command("run", "--url", world.tipo(), "--out", out, *flags.split()).finish()
    saved = json.loads((out / "report.json").read_text())
    assert (run.code, saved["verdict"], json.loads(run.stdout)["verdict"]) == (4, "error", "error")
    assert (
        "report.html" in saved["reasons"][0] and "report.html" in (out / "summary.md").read_text()
    )
    assert "<error" in (out / "junit.xml").read_text()


def test_messages_are_counted_by_a_type_under_any_key(world, scripted):
    def script(peer):
        for _, kind in zip(
            peer.messages(), itertools.chain(["welcome"], itertools.repeat("moved"))
        ):
            peer.send({"op": kind})

    run = play(world, scripted(script), ADAPTER.replace("game {", 'game { type = "op",') + MOVE)
    counts = {entry["name"]: entry["count"] for entry in run.report["byMessageType"]}
    assert counts == run.report["coverage"]["messageTypes"] and counts["moved"] > 40


def test_handlers_that_can_never_run_are_named(world, scripted):
    script = """
        function Login() end
        function on.Moved() end
        function on_welcome() end
        function on.message() end
        function on.rare() end
        function on_helper() end
        on.welcome = function() on_helper() end
    """
    run = play(world, scripted(game(lambda *_: [MOVED])), script + MOVE)
    never = ["Login", "on_welcome", "on.Moved", "on.message", "on.rare"]
    assert run.report["coverage"]["unusedHandlers"] == never and ", ".join(never) in run.stdout
    assert [note for note in run.report["notes"] if "never ran" in note] == [
        "Login never ran; did you mean login?",
        "on_welcome never ran; did you mean on.welcome?",
        'on.Moved never ran, and nothing handles the message "moved"; is it spelled so?',
        'on.message never ran; it is for messages of the type "message"; did you mean on_message?',
    ]


@pytest.mark.parametrize(
    "body,code",
    [
        ("return false", 4),
        ("return state.hp ~= nil and state.hp > 0", 4),
        ('return state.hp ~= nil and "it has HP"', 0),
    ],
)
def test_an_invariant_may_not_answer_false(world, scripted, body, code):
    script = f'invariant("alive", "Alive", function() {body} end)'
    run = play(world, scripted(game(lambda *_: [MOVED])), ADAPTER + MOVE + script)
    assert run.code == code
    assert ('"alive" must return nothing, or a text' in run.stderr) == bool(code)


def test_a_column_is_read_as_the_file_spells_it(world, scripted):
    users = world.write("users.csv", "UserName,Team Name\nada,reds\n")
    script = 'function login() print(credentials.UserName, credentials.username, credentials["Team Name"]) end'
    run = play(world, scripted(), script, f"--agents 1 --duration 1 --credentials {users}")
    assert "ada ada reds" in run.stderr
