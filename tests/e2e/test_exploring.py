"""The mix of trees, coverage, and trees that a model writes, against a stand-in for each API."""

import json
import os

import pytest

from support.web import header, respond, site

HEAL = {"type": "action", "name": "heal"}
PLAY = "--game tipo --agents 30 --stagger 0 --duration 1"


@pytest.mark.parametrize(
    "saved,flag,mix",
    [
        (True, "", [6, 12, 12]),
        (False, "", [10, 0, 20]),
        (True, "--regression-only", [0, 30, 0]),
        (True, "--explore-only", [0, 0, 30]),
    ],
)
def test_the_mix_of_trees(world, saved, flag, mix):
    if saved:
        world.write("trees/tipo/heal.json", HEAL)
    coverage = world.run(world.tipo(), flags=f"{PLAY} {flag}").report["coverage"]
    assert list(coverage["agentsByTreeSource"].values()) == mix


def test_coverage_says_what_was_never_used(world):
    run = world.run(world.tipo(), "--tree", world.write("heal.json", HEAL), flags=PLAY)
    coverage = run.report["coverage"]
    assert list(coverage["actions"]) == ["heal"] and len(coverage["unusedActions"]) == 10
    assert coverage["messageTypes"]["ConnectAccepted"] == 30 and "never used: move, " in run.stdout


def test_generated_trees_alone_use_every_action(world):
    run = world.run(world.tipo(), flags=f"{PLAY} --duration 8 --tick 20 --explore-only --seed 1")
    assert (
        run.report["coverage"]["unusedActions"] == [] and run.report["coverage"]["actionPairs"] > 60
    )


def stand_in(scripted, provider, *answers):
    """Checks each request against the API's published format.

    A number is an HTTP error, None a reset connection, and a pair a text and why it stopped.
    """
    queue = list(answers)

    def answer(peer):
        peer.request = request = json.loads(peer.body)
        roles = [message["role"] for message in request["messages"]]
        if provider == "anthropic":
            assert (peer.path, header(peer, "x-api-key")) == ("/v1/messages", "sk-hunter2")
            assert header(peer, "anthropic-version") and request["max_tokens"] and request["system"]
        else:
            assert (peer.path, header(peer, "Authorization")) == (
                "/v1/chat/completions",
                "Bearer sk-hunter2",
            )
            assert roles.pop(0) == "system"
        assert request["model"] and roles in (["user"], ["user", "assistant", "user"])
        text = queue.pop(0)
        if text is None:
            peer.reset()
        elif isinstance(text, tuple):
            choice = {"message": {"content": text[0]}, "finish_reason": text[1]}
            content = [{"type": "text", "text": text[0]}]
            own = {"content": content, "stop_reason": text[1]}
            respond(peer, own if provider == "anthropic" else {"choices": [choice]})
        elif isinstance(text, int):
            error = {"type": "error", "error": {"type": "x", "message": "refused sk-hunter2"}}
            respond(peer, error, text, "Retry-After: 1")
        elif provider == "anthropic":
            respond(peer, {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"})
        else:
            respond(peer, {"choices": [{"message": {"role": "assistant", "content": text}}]})

    return scripted(site(answer, None), accept=False)


def generate(world, provider, server, *flags):
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("ANTHROPIC", "OPENAI"))
    }
    endpoint = server.url.replace("ws", "http") + "/v1" * (provider == "openai")
    words = ["generate", "--game", "tipo", "--about", "healing", "--endpoint", endpoint, *flags]
    return world.command(*words, env={**env, f"{provider.upper()}_API_KEY": "sk-hunter2"}).finish()


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_trees_are_validated_repaired_once_and_saved(world, scripted, provider):
    first = (
        "Here [you] go:\n```json\n"
        + json.dumps([HEAL, {"type": "action", "name": "chatt"}])
        + "\n```"
    )
    second = json.dumps([{"type": "action", "name": "chat"}, {"type": "nope"}])
    server = stand_in(scripted, provider, 429, first, 529, second)
    run = generate(world, provider, server)
    assert run.code == 0 and len(server.peers) == 4 and "left out" in run.stderr
    assert "battle_attack" in server.peers[0].body and "healing" in server.peers[0].body
    assert 'did you mean "chat"' in server.peers[3].request["messages"][-1]["content"]
    saved = [json.loads(path.read_text()) for path in (world.folder / "trees/tipo").iterdir()]
    assert sorted((tree["name"], tree["origin"]) for tree in saved) == [
        ("chat", "llm"),
        ("heal", "llm"),
    ]
    for flag, count in (("", 12), ("--no-llm", 0)):
        assert (
            world.run(world.tipo(), flags=f"{PLAY} {flag}").report["coverage"][
                "agentsByTreeSource"
            ]["saved"]
            == count
        )


@pytest.mark.parametrize(
    "answers,cause",
    [([401], "HTTP 401: refused ***"), ([429] * 4, "HTTP 429"), (["no", "never"], "no valid tree")],
)
def test_a_model_that_fails_saves_nothing_and_shows_no_key(world, scripted, answers, cause):
    server = stand_in(scripted, "anthropic", *answers)
    run = generate(world, "anthropic", server)
    assert run.code == 4 and cause in run.stderr and "hunter2" not in run.stderr
    assert len(server.peers) == len(answers) and not (world.folder / "trees").exists()


def test_a_timeout_and_a_reset_connection_are_tried_again(world, scripted):
    server = stand_in(scripted, "anthropic", 408, None, json.dumps([HEAL]))
    assert generate(world, "anthropic", server).code == 0 and len(server.peers) == 3
    assert server.peers[0].request["model"] == "claude-sonnet-5"


@pytest.mark.parametrize(
    "provider,reason,key,cause",
    [
        ("anthropic", "max_tokens", "max_tokens", "raise --max-tokens"),
        ("anthropic", "refusal", "max_tokens", "refused to answer"),
        ("openai", "length", "max_completion_tokens", "raise --max-tokens"),
    ],
)
def test_an_unfinished_answer_is_said_to_be_so(world, scripted, provider, reason, key, cause):
    server = stand_in(scripted, provider, ('[{"type": "act', reason))
    run = generate(world, provider, server, "--max-tokens", 50)
    assert run.code == 4 and cause in run.stderr and server.peers[0].request[key] == 50
