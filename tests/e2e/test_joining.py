"""Getting into a game: HTTP calls, cookies, credentials, groups, and coming back."""

import json
import ssl
import time

import pytest

from support.web import header, respond, site
from support.world import free_port, send
from test_lua import ONE, greeter, play


def test_http_results_feed_the_url_headers_and_login(world, scripted):
    def answer(peer):
        cookies = [
            "Set-Cookie: sid=c00kie-hunter2; Path=/; HttpOnly",
            "Set-Cookie: b=2",
            "Set-Cookie: no=1; Path=/else",
        ]
        respond(peer, {"token": "a b"}, 302, "Location: /nowhere", "X-Shard: 7", *cookies)

    def echo(peer):
        peer.send({"type": "echo", "head": peer.head.decode()})
        peer.idle()

    elsewhere = scripted(site(lambda peer: respond(peer, "plain"), None), accept=False)
    server = scripted(site(answer, echo), accept=False)
    script = f"""
    function login()
      local body, response = http.post("/login", {{ user = agent.name }}, {{ read = {{ "X-Shard" }} }})
      local text = http.put("{elsewhere.url.replace('ws', 'http')}/x", {{ a = "b c" }}, {{ form = true }})
      connect {{ url = "/s" .. response.headers["x-shard"], query = {{ t = body.token }}, headers = {{ Also = text }} }}
    end"""
    run = play(world, server.url, script, f"{ONE} --duration 2 --trace --header X-Ours:1")
    login, socket = server.peers
    assert (login.method, login.body, header(login, "Content-Type")) == (
        "POST",
        '{"user":"agent-0"}',
        "application/json",
    )
    assert (socket.path, header(socket, "Also"), header(socket, "X-Ours")) == (
        "/s7?t=a%20b",
        "plain",
        "1",
    )
    assert header(socket, "Cookie") == "sid=c00kie-hunter2; b=2"
    assert [(peer.method, peer.body, header(peer, "X-Ours")) for peer in elsewhere.peers] == [
        ("PUT", "a=b%20c", None)
    ]
    assert run.code == 0 and "sid=" in run.stderr and "hunter2" not in run.stderr


CHUNKS = b"200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n"
PAUSE = b"<pause>"
RESPONSES = {
    "chunked": (CHUNKS + b"0\r\n\r\n", 3),
    "last chunk late": (CHUNKS + PAUSE + b"0\r\n\r\n", 3),
    "last byte late": (CHUNKS + b"0\r\n\r" + PAUSE + b"\n", 3),
    "until close": (b"200 OK\r\n\r\nabcd", 4),
    "no content": (b"204 No\r\n\r\n", 0),
    "empty": (b"200 OK\r\nContent-Length: 0\r\n\r\n", 0),
    "large": (b"200 OK\r\nContent-Length: 300000\r\n\r\n" + b"x" * 300000, 300000),
}


@pytest.mark.parametrize("kind", RESPONSES)
def test_each_way_to_end_a_response(world, scripted, kind):
    response, size = RESPONSES[kind]

    def answer(peer):
        for piece in (b"HTTP/1.1 " + response).split(PAUSE):
            peer.write(piece)
            time.sleep(0.1)

    server = scripted(site(answer, greeter()), accept=False)
    script = "function login() print('size', #http.post('/', ('y'):rep(200000))) end"
    run = play(world, server.url, script, f"{ONE} --duration 2")
    assert f"size {size}\n" in run.stderr and len(server.peers[0].body) == 200000 and run.code == 0


def test_https_to_another_server(world, scripted):
    cert, key = world.certificate()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    secure = scripted(site(lambda peer: respond(peer, "over tls"), None), accept=False, tls=context)
    script = (
        f"function login() print((http.get('https://localhost:{secure.url.split(':')[-1]}/'))) end"
    )
    assert (
        "over tls"
        in play(world, scripted().url, script, f"{ONE} --duration 3 --ca-file {cert}").stderr
    )
    untrusted = play(world, scripted().url, script, f"{ONE} --duration 3")
    assert untrusted.code == 3 and "certificate" in untrusted.stderr


@pytest.mark.parametrize(
    "answer,cause",
    [
        (lambda peer: respond(peer, "bad password", 401), "POST /login got HTTP 401: bad password"),
        (lambda peer: peer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc"), "cut short"),
        (lambda peer: peer.write(b"HTTP/1.1 " + CHUNKS), "cut short"),
        (lambda peer: peer.write(b"HTTP/1.1 " + CHUNKS + b"5\r\nde"), "cut short"),
        (lambda peer: None, "POST /login: the server hung up"),
        (lambda peer: time.sleep(5), "waited for the answer to POST /login"),
    ],
)
def test_a_failed_login_call_is_inconclusive_with_the_cause(world, scripted, answer, cause):
    server = scripted(site(answer, None), accept=False)
    run = play(
        world,
        server.url,
        "function login() http.post('/login?k=1', {}) end",
        "--agents 1 --connect-timeout 2s",
    )
    assert run.code == 3 and cause in run.stderr


def test_a_login_that_runs_out_with_its_call_is_told_one_way(world, scripted):
    """The two time limits end together, and a stall before the call swaps their timers."""
    server = scripted(site(lambda peer: time.sleep(30), None), accept=False)
    stall = "for _ = 1, 200 do ('x'):rep(1e5):gsub('.', 'y') end"
    login = f"function login() {stall} http.post('/login', {{}}) end"
    run = play(world, server.url, login, "--agents 1 --connect-timeout 2s --plugin-timeout 30s")
    assert run.code == 3 and run.rules == {}
    assert "waited for the answer to POST /login" in run.stderr


def test_http_during_play(world, scripted):
    server = scripted(
        site(lambda peer: respond(peer, "", int(peer.path[1:])), greeter()), accept=False
    )
    script = f"""function login() connect()
      after(0, function() http.get("/409", {{ allow = {{ 409 }} }}); http.get("/500"); print("went on") end)
      after(0.3, function() http.get("http://127.0.0.1:{free_port()}/") end)
    end"""
    run = play(world, server.url, script, f"{ONE} --duration 2")
    assert [f["kind"] for f in run.journal] == ["http_500", "http"] and "went on" not in run.stderr


CSV = {
    "plain": "user,password\nada,p/hunter2-a\nbob,p/hunter2-b\n",
    "excel": b'\xef\xbb\xbfsep=;\r\nUser;Password;\r\n\r\n"ada";"p/hunter2-a";\r\n bob ;p/hunter2-b',
    "tabs": "user\tpassword\nada\tp/hunter2-a\nbob\tp/hunter2-b\ncy\tx".encode("utf-16"),
}


@pytest.mark.parametrize("kind", CSV)
def test_each_agent_has_its_row_and_secret_columns_stay_out_of_reports(world, scripted, kind):
    def echo(peer):
        for text in peer.messages():
            peer.send(text + peer.head + b"\xff")

    server = scripted(echo)
    tree = world.write("t.json", send(text="{{user}} {{password}}"))
    words = [
        "--credentials",
        world.write("users.csv", CSV[kind]),
        "--header",
        "X-Key: {{password}}",
        "--tree",
        tree,
    ]
    run = world.run(
        server.url + "/{{user}}?p={{password}}", *words, flags="--agents 2 --duration 1"
    )
    assert [(peer.head.split()[1], header(peer, "X-Key")) for peer in server.peers] == [
        (b"/ada?p=p%2Fhunter2-a", "p/hunter2-a"),
        (b"/bob?p=p%2Fhunter2-b", "p/hunter2-b"),
    ]
    report = json.dumps(run.report) + run.stdout
    assert "bob ****" in report and "hunter2" not in report and b"hunter2".hex() not in report


@pytest.mark.parametrize(
    "text,flags,cause",
    [
        (
            "user\nada\n",
            "",
            "users.csv: too few credentials: 1 row below the heading, for 2 agents",
        ),
        ("user\nada\nbob,x\n", "", "users.csv:3: the row has 2 cells"),
        ('user\n"ada\nbob\n', "", "users.csv:2: a quoted value"),
        ("a,A\n1,2\n1,2", "", 'two columns are named "a"'),
        ("user\na\nb", "--header X:{{usr}}", 'did you mean "user"'),
        ("user\na\nb", "--secret-columns usr", 'did you mean "user"'),
    ],
)
def test_bad_credentials_stop_the_run_before_it_starts(world, scripted, text, flags, cause):
    server = scripted()
    run = world.run(
        server.url,
        "--credentials",
        world.write("users.csv", text).name,
        flags=f"--agents 2 {flags}",
    )
    assert run.code == 2 and cause in run.stderr and server.peers == []


def test_groups_share_a_new_value_for_each_match(world, scripted):
    script = """
    game { group_size = 3 }
    function login()
      if group.is_host then sleep(0.1); share("code", { group.id, agent.match }) end
      local code = shared("code")
      send { code[1] == agent.id // 3 and code[2] == agent.match }
      if agent.match < 3 then after(0.2, new_match) end
    end"""
    heard = []
    url = scripted(greeter(heard=heard)).url
    run = play(world, url, script, "--duration 5 --threads 2")
    assert heard == [b"[true]"] * 36 and run.code == 0
    assert (run.report["agents"]["connected"], run.report["agents"]["newMatches"]) == (12, 24)
    assert "groups of 3" in play(world, url, script, "--agents 4").stderr


def test_an_agent_resumes_with_its_state_after_an_expected_close(world, scripted):
    def game(peer):
        logins.append(json.loads(next(peer.messages())))
        peer.send({"type": "token", "value": peer.number})
        if peer.number == 0:
            peer.send_close(4100)
        elif peer.number == 1:
            peer.send({"type": "moving"})
            time.sleep(0.3)
            return
        for count, _ in enumerate(peer.messages()):
            peer.send({"waves": count})

    script = """
    game { expected_closes = { 4100 } }
    function login() send { agent.resuming, state.token } end
    function on.token(m) state.token = m.value end
    function on.moving() expect_close() end
    action("wave", function() if state.token == 2 then send {} end end)
    function on_close() reconnect() end"""
    logins = []
    run = play(world, scripted(game).url, script, f"{ONE} --duration 3")
    assert logins == [[False], [True, 0], [True, 1]]
    assert (run.code, run.rules, run.report["agents"]["reconnects"]) == (0, {}, 2)


def test_trace_shows_one_agent_and_no_secret(world):
    run = world.run(world.tipo(), flags="--game tipo --agents 3 --duration 2 --trace-agent 1")
    assert '-> {"type":"Connect","name":"agent-1"}' in run.stderr and "agent-0" not in run.stderr
    assert all(
        part in run.stderr
        for part in ('"token":"*', 'phase = "playing"', "action ", "state.level = 1")
    )


def test_colyseus_follows_public_address_and_gets_javascripts_numbers(world, scripted):
    heard = []

    def room(peer):
        peer.send(b"\x0a\x01t\x04none", 2)
        heard.extend(peer.messages())

    other = scripted(room)
    seat = {"roomId": "r", "processId": "p", "sessionId": "s", "publicAddress": other.url[5:]}
    body = json.dumps(seat).encode()
    reply = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    matchmaker = scripted(lambda peer: (peer.write(reply), peer.reader.read()), accept=False)
    script = """
    game { codec = "colyseus", room = "arena" }
    function login() send("at", 1760000000000) end
    """
    game = world.write("g.lua", script)
    world.run(matchmaker.url, "--game", game, flags="--agents 1 --duration 1")
    assert b"\x0d\xa2at" + bytes.fromhex("cb42799c82cc000000") in heard


@pytest.mark.parametrize(
    "saved",
    [
        "User,API Key\nJosé,k1\n".encode("cp1252"),
        "Test accounts\n\nUser;API Key\nJosé;k1\n",
        "Accounts,\nUser,API Key\nJosé,k1\n",
        '#TYPE System.Object\r\n"User","API Key"\r\n"José","k1"\r\n',
    ],
)
def test_credentials_with_titles_or_from_excel(world, scripted, saved):
    heard = []
    server = scripted(lambda peer: heard.extend(peer.messages()))
    tree = world.write(
        "t.json", {"type": "action", "name": "send", "params": {"text": "{{User}} {{API Key}}"}}
    )
    words = ["--tree", tree, "--credentials", world.write("users.csv", saved)]
    run = world.run(server.url, *words, flags="--agents 1 --duration 0.5")
    assert heard and heard[0].decode() == "José k1", run.stderr


def test_an_empty_cell_of_the_credentials_is_mentioned(world, scripted):
    users = world.write("users.csv", "user,password,note\na,one,\nb,,\nc,three,\nunused,,x\n")
    run = world.run(scripted().url, "--credentials", users, flags="--agents 3 --duration 0.3")
    assert run.stderr.count("is empty") == 1
    assert 'users.csv: "password" is empty for 1 agent, first in row 2 below' in run.stderr
