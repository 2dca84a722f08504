"""Scripts: what they may do, what happens when they are wrong, and the plain codecs."""

import json
import shutil

import pytest

from support.games import EXAMPLES
from support.scripted import BINARY
from support.signals import analyse, chain, rules

ONE = "--agents 1 --duration 1"


def play(world, url, script, flags=ONE, **options):
    return world.run(url, "--game", world.write("game.lua", script).name, flags=flags, **options)


def greeter(*frames, heard=None):
    def script(peer):
        for frame in frames:
            peer.send(frame, *[BINARY] * isinstance(frame, bytes))
        (heard if heard is not None else []).extend(peer.messages())

    return script


@pytest.mark.parametrize(
    "script,cause",
    [
        ("\nfunction login(", "game.lua:2: "),
        ("\n\ngame { codex = 'json' }", 'game.lua:3: game() has no "codex"'),
        ("game { codec = 'xml' }", "game.lua: there is no file adapters/codecs/xml.so"),
        ("action('a', { run = 1 })", '"run" must be a function'),
        ("\nsend {}", "game.lua:2: this can be done only inside a function"),
        ("\nwhile true do end", "game.lua:2: the script was stopped"),
        ("local s = 'x'\nwhile true do s = s .. s end", "used up its memory"),
        ("io.open('x')", "game.lua:1: attempt to index a nil value (global 'io')"),
        ("", "it has no login()"),
        ("\x1bLua", "binary chunk"),
    ],
)
def test_a_script_that_does_not_load(world, scripted, script, cause):
    server = scripted()
    run = play(world, server.url, script)
    assert run.code == 2 and cause in run.stderr and "game.lua" in run.stderr and server.peers == []


@pytest.mark.parametrize(
    "body,cause",
    [
        ("return m.missing.field", "game.lua:3: attempt to index a nil value"),
        ("send { f = print }", "game.lua:3: a message or value cannot hold a function"),
        ("add_player(m)", "game.lua:3: expected an id"),
        (
            "while true do pcall(function() while true do end end) end",
            "game.lua:3: the script was stopped",
        ),
        ("local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(1 << 20) .. i end", "used up its memory"),
        ("local function f() return 1 + f() end f()", "game.lua:3: stack overflow"),
        ("error({})", "game.lua:3: error() was given a table"),
    ],
)
def test_a_script_that_fails_is_no_finding(world, scripted, body, cause):
    run = play(
        world,
        scripted(greeter({"type": "hi"})).url,
        f"\nfunction on.hi(m)\n{body}\nend",
        "--agents 1 --duration 20 --plugin-timeout 60s",
    )
    assert (run.code, run.rules) == (4, {})
    assert cause in run.stderr and '(agent-0, handling {"type": "hi"})' in run.stderr


def test_scripts_have_no_way_out(world, scripted):
    names = (
        "io os package require load loadfile dofile debug collectgarbage getmetatable host".split()
    )
    script = f"function login() print({', '.join(names)}, string.dump, tostring({{}})) end"
    assert "nil " * 12 + "table\n" in play(world, scripted().url, script).stderr


def test_a_seed_fixes_each_agents_numbers_and_agents_share_nothing(world, scripted):
    script = """
    local calls = 0
    function login()
      calls, total = calls + 1, (total or 0) + 1
      local order = ""
      for key in pairs { b = 1, a = 1, c = 1, 5 } do order = order .. key end
      print(calls, total, order, math.random(1000000))
    end"""

    def printed(flags):
        run = play(world, scripted().url, script, f"--agents 3 --duration 1 {flags}")
        return sorted(line for line in run.stderr.splitlines() if "1 1 1abc" in line)

    first = printed("--seed 5")
    assert len({line.split()[-1] for line in first}) == 3
    assert printed("--seed 5 --threads 2") == first != printed("--seed 6")


def test_a_login_that_never_completes_says_where_it_waited(world, scripted):
    script = "function login()\n expect('hi')\n expect('welcome')\nend"
    for flags in ("--connect-timeout 1s", ONE):
        run = play(world, scripted(greeter({"type": "hi"}, {"type": "Welcome"})).url, script, flags)
        assert (run.code, run.rules) == (3, {})
        assert (
            'game.lua:3: the login waited for the message "welcome"; the last message was "Welcome"'
            in run.stderr
        )


def test_values_go_back_as_they_came(world, scripted):
    ids = [2**53 + 1, -(2**63), 2**64 - 1, 10**30]
    value = {
        "type": "x",
        "ids": ids,
        "n": "7",
        "f": 0.1,
        "no": None,
        "a": [],
        "o": {},
        "l": [None, False],
        "s": "é\0",
    }
    heard = []
    script = "function on.x(m) send(m); send { m.ids[3] == json.decode(tostring(m.ids[3])), 'id' .. m.ids[3] } end"
    play(world, scripted(greeter(value, heard=heard)).url, script)
    assert [json.loads(text) for text in heard] == [value, [True, f"id{2**64 - 1}"]]


@pytest.mark.parametrize(
    "settings,frames",
    [
        ("", ['{"type":"a","n":1}\n{"type":"a","n":2}']),
        ("batch = true", [[{"type": "a", "n": 1}, {"type": "a", "n": 2}]]),
        (
            "batch = 'all', type = 'head.op'",
            [{"all": [{"head": {"op": "a"}, "n": n} for n in (1, 2)]}],
        ),
        ("", [["a", 1], ["a", 2]]),
        ("type = 2", [[1, "a"], [2, "a"]]),
        ("type = function(m) return (next(m)) end", [{"a": 0, "n": n} for n in (1, 2)]),
        ("codec = 'msgpack'", [b"\x92\xa1a\x01\x92\xa1a\x02"]),
        ("codec = 'lines'", ["a 1\r\na 2\n"]),
    ],
)
def test_a_messages_type_may_be_anywhere(world, scripted, settings, frames):
    script = f"game {{ {settings} }} function on.a(m) print('got', m.n or tonumber(m[2]) or m[1] or m) end"
    run = play(world, scripted(greeter(*frames)).url, script)
    assert [line[-1] for line in run.stderr.splitlines() if "got" in line] == ["1", "2"]
    assert (run.code, run.rules) == (0, {})


def test_messagepack_goes_back_as_it_came(world, scripted):
    heard, frame = [], b"\x96\xa1a\xcf" + b"\xff" * 8 + b"\xd0\x80\xc0\x90\x81\xa1k\xc3"
    play(
        world,
        scripted(greeter(frame, heard=heard)).url,
        "game { codec = 'msgpack' } function on.a(m) send(m); send(binary('x')) end",
    )
    assert heard == [frame, b"\xc4\x01x"]


SOCKETIO_START = ["0{}", '40{"sid":"s"}']


@pytest.mark.parametrize(
    "codec,frames",
    [
        ("json", ["nope"]),
        ("msgpack", [b"\xdd\xff\xff\xff\xff"]),
        ("msgpack", [b"\x91" * 100000]),
        ("msgpack", [b"\xc1"]),
        ("socketio", SOCKETIO_START + ["42{}"]),
        ("socketio", SOCKETIO_START + ["42[]"]),
        ("socketio", SOCKETIO_START + ["4599999-[]"]),
        ("socketio", SOCKETIO_START + [b"\0"]),
        ("socketio", SOCKETIO_START + [""]),
    ],
)
def test_nonsense_is_the_servers_fault_and_not_the_scripts(world, scripted, codec, frames):
    run = play(world, scripted(greeter(*frames)).url, f"game {{ codec = '{codec}' }}")
    assert (run.code, run.rules) == (1, {"malformed_message": 1})


def test_timers_options_signals_and_a_tree(world, scripted):
    script = """
    local word = option("word", "a")
    every(0.2, function() send { beat = 1 } end)
    action("say", { params = { text = { word } }, run = function(p)
      state.said = true
      signal { signalId = now(), type = "vote", source = agent.name }
      send { say = p.text }
    end })"""
    heard = []
    tree = {
        "type": "selector",
        "children": [
            {"type": "condition", "path": "said", "equals": True},
            {"type": "action", "name": "say"},
        ],
    }
    world.write("trees/game/once.json", tree)
    run = play(
        world,
        scripted(greeter(heard=heard)).url,
        script,
        f"{ONE} --duration 2 --set adapter.game.word=b",
    )
    assert (
        heard.count(b'{"say":"b"}') == run.report["signals"] == 1 and heard.count(b'{"beat":1}') > 3
    )


def test_a_detector_in_lua(world, scripted):
    world.write(
        "plugins/big.lua",
        """
    rule("big", "bug", "A big number") rule("uneven", "warning", "Totals differ")
    local limit, total = option("limit", 5), 0
    function on_received(m)
      checked()
      total = total + m.n
      if m.n > limit then report("big", { description = "n is " .. m.n, metadata = m, once = true }) end
    end
    function on_sample() return total end
    function on_check(views)
      if views[2] and views[1].sample ~= views[2].sample then report("uneven", { agent = 1, once = true }) end
    end""",
    )
    shutil.copy(EXAMPLES / "slow_turns.lua", world.folder / "plugins")
    server = scripted(lambda peer: greeter({"n": 3}, {"n": 4 + peer.number})(peer))
    flags = "--agents 2 --duration 2 --set detectors.big=on --set detector.big.limit=4"
    run = world.run(server.url, flags=flags)
    assert [(f["rule"], f["agentId"], f["metadata"]) for f in run.journal] == [
        ("big", "agent-1", {"n": 5}),
        ("uneven", "agent-1", {}),
    ]
    assert run.checks("big") == 4 and "slow_turns.lua is not enabled" in run.stderr
    for name in ("plugins/slow_turns.lua", EXAMPLES / "tipo.lua"):
        check = world.command("plugin", "check", name).finish()
        assert check.code == 0 and "a valid" in check.stdout


def test_a_detector_in_lua_judges_signals(world):
    world.write(
        "plugins/chatty.lua",
        """
    rule("chatty", "bug", "Too much talk")
    local heard = 0
    function on_signal() heard = heard + 1 end
    function on_analysis() report("chatty", heard .. " " .. analysis("cost").agents[1].agentId) end""",
    )
    result = analyse(world, chain("ABA", "message"), "--set", "detectors.chatty=on")
    assert rules(result) == ["chatty"] and result["findings"][0]["description"] == "3 A"


def test_sorting_and_formatting_are_the_same_on_every_run(world, scripted):
    script = """
    local list = {}
    for i = 1, 300 do list[i] = { id = i, score = i % 2 } end
    table.sort(list, function(a, b) return a.score < b.score end)
    function login()
      send { ("%s %s %d"):format({}, null, 5), list[1].id, list[150].id, list[151].id }
    end
    """
    heard = []
    server = scripted(lambda peer: heard.extend(peer.messages()))
    world.run(server.url, "--game", world.write("g.lua", script), flags="--agents 1 --duration 0.5")
    assert heard == [b'["table null 5",2,300,1]']
