"""A hunt's page, JUnit and Markdown, as their real readers take them."""

import html
import json
import re
import shlex
import subprocess

import junitparser
import pytest
from support.world import ROOT, World, free_port
from test_reports import HOSTILE, browse, cases

# Two faults: `say` trusts the sender's "from", and throws if "text" is not text.
SERVER = """
const { WebSocketServer } = require(%s);
const motto = %s, players = new Map();
const tell = (message) => players.forEach((socket) => socket.send(JSON.stringify(message)));
const list = () => tell({ type: 'players', ids: [...players.keys()] });
new WebSocketServer({ host: '127.0.0.1', port: process.argv[2] }).on('connection', (socket) => {
  const id = require('crypto').randomBytes(6).toString('hex');
  players.set(id, socket);
  socket.send(JSON.stringify({ type: 'welcome', id }));
  socket.send(JSON.stringify({ type: motto }));
  list();
  socket.on('error', () => {});
  socket.on('close', () => players.delete(id) && list());
  socket.on('message', (data) => {
    let message;
    try { message = JSON.parse(data); } catch { return; }
    if (message?.type !== 'say' || !players.has(message.from)) return;
    if (typeof message.text !== 'string') throw new Error(motto);
    tell({ type: 'said', padding: '.'.repeat(120) + 'far-from-the-value', motto, lines: [{ by: message.from }] });
  });
});
""" % (
    json.dumps(str(ROOT / "tests/servers/node_modules/ws")),
    json.dumps(HOSTILE),
)
ADAPTER = """
game { group_size = 2 }
function login()
  state.id = expect("welcome").id
  set_player_id(state.id)
end
action("say", { params = { text = { "hello", "bye" } },
  run = function(p) send { type = "say", from = state.id, text = p.text } end })
"""


def start_hunt(world, *words):
    adapter = world.write("game.lua", ADAPTER)
    run = world.command("hunt", "--game", adapter, "--seed", 1, "--out", "out", *words)
    run.out = world.folder / "out"
    return run


@pytest.fixture(scope="module")
def hunt(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("hunt"))
    server = f"exec node {shlex.quote(str(world.write('server.js', SERVER)))} {{port}}"
    try:
        run = start_hunt(world, "--server", server, "--budget", "40s")
        proofs = [r"Proved in .*The server died", r"Proved in .*in another's name"]
        yield run.stop_when(lambda: all(re.search(p, run.stderr) for p in proofs), "both faults")
    finally:
        world.close()


def finding_of(run, category):
    found = [finding for finding in run.report["findings"] if finding["category"] == category]
    assert found, run.stderr
    return found[0]


@pytest.mark.hunts
def test_the_page_reads_as_bug_reports_and_says_what_was_learned(hunt):
    forged, crash = finding_of(hunt, "identity"), finding_of(hunt, "server")
    group = f"#group-{forged['fingerprint']}"
    looks = browse(
        hunt.out / "report.html",
        ["type", ".filters input", forged["fingerprint"]],
        ["click", f"{group} > summary"],
        ["click", f"{group} mark:not(:has(code))"],
        ["width", 360],
        ["scheme", "dark"],
    )
    cut, whole = looks[2]["text"], looks[3]["text"]
    order = [forged["description"], *forged["metadata"]["steps"], "What happened", "The control"]
    places = [cut.index(part) for part in order]
    assert places == sorted(places)
    value = json.dumps(forged["metadata"]["value"])
    assert f"lines.0.by is {value}" in cut and re.search(f' … .*"by":{value}', cut)
    assert whole.count("far-from-the-value") == cut.count("far-from-the-value") + 1
    assert "Fields that name the player who did the action" in cut and "say: said lines.*.by" in cut
    assert re.search(r'game { beliefs = { \w+ = { \[".+"] = false } } }', cut)
    for change in hunt.report["hunt"]["changes"]:
        assert change["name"] in cut and (change["neverTried"] or "") in cut

    text = browse(hunt.out / "report.html", ["openAll"], ["openAll"], ["width", 360])[2]["text"]
    assert "What the server printed" in text and "<img src=" in text
    assert all(step in text for step in crash["metadata"]["steps"])
    for unwanted in ("controlSequence", "sequence:", "steps:", "Ping p", "Over time", "0 agents"):
        assert unwanted not in text


@pytest.mark.hunts
def test_markdown_and_junit_give_the_steps(hunt):
    assert cases(hunt)["identity/acts_as_another"] == "Failure"
    (suite,) = junitparser.JUnitXml.fromfile(str(hunt.out / "junit.xml"))
    details = "".join(result.text or "" for case in suite for result in case.result)
    summary = (hunt.out / "summary.md").read_text()
    marked = ROOT / "tests/servers/node_modules/.bin/marked"
    rendered = subprocess.check_output([marked, "--gfm"], input=summary, text=True)
    assert "<img" not in rendered and "<a " not in rendered and "\x1b" not in summary
    for number, step in enumerate(finding_of(hunt, "identity")["metadata"]["steps"], 1):
        assert f"{number}. {step}\n" in details
        assert f"<li><code>{step}</code></li>" in html.unescape(rendered)
    assert "Experiments" in summary
    for unwanted in ("Agents", "Ping", "count 1", '"kind"'):
        assert unwanted not in summary + details


def test_a_hunt_that_never_played_claims_nothing(world):
    run = start_hunt(world, "--url", f"ws://127.0.0.1:{free_port()}", "--budget", "2s").finish()
    (look,) = browse(run.out / "report.html")
    assert "Inconclusive" in look["text"] and "What it learned" not in look["text"]
    assert "Never tried" not in (run.out / "summary.md").read_text()
