"""Secrets that a server repeats reach no report."""

import json
from urllib.parse import unquote

import pytest

from support.web import header

FLAGS = "--agents 1 --duration 1 --no-save --record run.rec"


def assert_hidden(world, run, *parts):
    assert run.journal and run.journal[0]["context"]
    replayed = world.command("replay", "run.rec", "--agent", 0).finish()
    files = [path.read_text() for path in run.out.rglob("*") if path.is_file()]
    for text in [run.stdout, run.stderr, replayed.stdout, *files]:
        assert not [part for part in parts if part in text]


def repeating(said):
    def script(peer):
        peer.send({"seen": said(peer)})
        peer.send_close(1011)
        peer.idle()

    return script


@pytest.mark.parametrize("name", ["X-Api-Key", "X-Auth-Token", "apikey"])
def test_a_header_that_is_named_like_a_secret(world, scripted, name):
    server = scripted(repeating(lambda peer: header(peer, name)))
    run = world.run(server.url, "--header", f"{name}: k9-wombat-77", flags=FLAGS)
    assert_hidden(world, run, "wombat")


@pytest.mark.parametrize(
    "path", ["/?room=hall&token=k9%2Bwombat%2F77", "/?key=wombat", "/hall/eyJhbGciOiJ.wombat.x1"]
)
def test_a_token_in_the_url(world, scripted, path):
    server = scripted(repeating(lambda peer: [peer.head.decode(), unquote(peer.head.decode())]))
    run = world.run(server.url + path, flags=FLAGS)
    assert_hidden(world, run, "wombat")
    assert ("hall" in run.report["url"]) == ("hall" in path)


@pytest.mark.parametrize(
    "settings",
    [
        'headers = { Authorization = "Bearer " .. key }',
        "query = { token = key }",
        'url = "/?api_key=" .. key',
    ],
)
def test_a_token_that_a_script_connects_with(world, scripted, settings):
    script = f'local key = "k9-wom" .. "bat-77" function login() connect {{ {settings} }} end'
    server = scripted(repeating(lambda peer: peer.head.decode()))
    run = world.run(server.url, "--game", world.write("game.lua", script), flags=FLAGS)
    assert_hidden(world, run, "wombat")


@pytest.mark.parametrize("password", ['"wom\\bat/ü-77', "wom77"])
@pytest.mark.parametrize("depth", [1, 2])
def test_a_password_in_json_inside_a_json_string(world, scripted, password, depth):
    users = world.write("users.csv", 'name,password\nada,"%s"\n' % password.replace('"', '""'))
    nested = {"password": password, "log": "login:\n" + password}
    for _ in range(depth):
        nested = json.dumps(nested)
    run = world.run(scripted(repeating(lambda _: nested)).url, "--credentials", users, flags=FLAGS)
    assert_hidden(world, run, "wom", "bat/")
