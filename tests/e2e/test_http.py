"""Replies, cookies and redirects as real web servers send them."""

import gzip
import os

import pytest

from support.web import header, respond, site
from test_lua import ONE, greeter, play

ZIPPED = gzip.compress(b"the body")
PLAIN = b"HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nthe body"
REPLIES = {
    "continue": b"HTTP/1.1 100 Continue\r\n\r\n" + PLAIN,
    "early hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n" + PLAIN,
    "extensions and trailers": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    b"4;a=b\r\nthe \r\n4\r\nbody\r\n0\r\nX-Sum: 1\r\n\r\n",
    "gzip": b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s"
    % (len(ZIPPED), ZIPPED),
}


def log_in(world, scripted, answer, login, flags="", **options):
    server = scripted(site(answer, greeter()), accept=False)
    script = f"function login() {login} connect() end"
    return play(world, server.url, script, f"{ONE} --duration 1 {flags}", **options), server.peers


@pytest.mark.parametrize("kind", REPLIES)
def test_each_form_of_reply_gives_its_body(world, scripted, kind):
    login = "local body, reply = http.post('/', {}) print(reply.status, body)"
    run, _ = log_in(world, scripted, lambda peer: peer.write(REPLIES[kind]), login)
    assert run.code == 0 and "200 the body\n" in run.stderr


def test_the_size_limit_applies_after_inflating(world, scripted):
    zipped = gzip.compress(b"x" * 10**7)
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(zipped)
    flags = "--max-message-bytes 100000"
    run, _ = log_in(world, scripted, lambda peer: peer.write(head + zipped), "http.get('/')", flags)
    assert run.rules == {"malformed_message": 1}
    assert "larger than max_message_bytes" in run.journal[0]["description"]


PAST, FUTURE = "Expires=Wed, 21 Oct 2015 07:28:00 GMT", "Expires=Fri, 01 Jan 2100 00:00:00 GMT"


@pytest.mark.parametrize(
    "cookies,expected",
    [
        (["a=1; Path=/", "b=2; Path=/", f"a=gone; Path=/; {PAST}"], "b=2"),
        ([f"a=1; Path=/; Max-Age=60; {PAST}"], "a=1"),
        ([f"a=1; Path=/; {PAST}; Max-Age=60"], "a=1"),
        (["b=2; Path=/", f"a=1; Path=/; Max-Age=0; {FUTURE}"], "b=2"),
        (["sid=site; Path=/", "sid=game; Path=/game", "no=1; Path=/gam"], "sid=game; sid=site"),
        (["a=1; Path=/; Secure; HttpOnly", "b=2; Path=/; Domain=example.com"], "a=1"),
    ],
)
def test_cookies_reach_later_calls_and_the_handshake(world, scripted, cookies, expected):
    def answer(peer):
        wanted = cookies if peer.path == "/login" else []
        respond(peer, "", 200, *(f"Set-Cookie: {cookie}" for cookie in wanted))

    server = scripted(site(answer, greeter()), accept=False)
    script = "function login() http.get('/login') http.get('/game/me') connect() end"
    assert play(world, server.url + "/game", script, f"{ONE} --duration 1").code == 0
    assert [header(peer, "Cookie") for peer in server.peers] == [None, expected, expected]


@pytest.mark.parametrize("flags,start", [("", "swarmtest/"), ("--header User-Agent:ours", "ours")])
def test_calls_and_the_handshake_have_one_user_agent(world, scripted, flags, start):
    _, peers = log_in(world, scripted, respond, "http.get('/')", flags)
    assert [header(peer, "User-Agent")[: len(start)] for peer in peers] == [start] * 2
    assert [peer.head.lower().count(b"user-agent") for peer in peers] == [1, 1]


@pytest.mark.parametrize(
    "status,method,body", [(302, "GET", ""), (303, "GET", ""), (307, "POST", "x")]
)
def test_follow_goes_through_a_redirect_with_its_cookie(world, scripted, status, method, body):
    def answer(peer):
        if peer.path == "/login":
            return respond(peer, "", status, "Location: home?a=1", "Set-Cookie: sid=7")
        respond(peer, "at home")

    login = "print((http.post('/login', 'x', { follow = true, headers = { Key = 'k' } })))"
    run, (_, second, _) = log_in(world, scripted, answer, login)
    assert (second.method, second.path, second.body) == (method, "/home?a=1", body)
    assert (header(second, "Cookie"), header(second, "Key")) == ("sid=7", "k")
    assert run.code == 0 and "at home" in run.stderr


@pytest.mark.parametrize("location,calls", [("http://127.0.0.2:1/", 1), ("/again", 21)])
def test_follow_stops_at_another_host_and_in_a_loop(world, scripted, location, calls):
    login = "print(select(2, http.get('/', { follow = true })).status)"
    run, peers = log_in(
        world, scripted, lambda p: respond(p, "", 302, f"Location: {location}"), login
    )
    assert run.code == 0 and " 302\n" in run.stderr and len(peers) == calls + 1


def test_proxy_variables_are_ignored(world, scripted):
    proxy = scripted(accept=False)
    address = proxy.url.replace("ws", "http")
    env = {
        **os.environ,
        "http_proxy": address,
        "all_proxy": address,
        "no_proxy": "",
        "NO_PROXY": "",
    }
    run, peers = log_in(world, scripted, respond, "http.get('/')", env=env)
    assert (run.code, len(peers), proxy.peers) == (0, 2, [])
