"""One swarm over several workers, with a real NATS server."""

import json
import os
import re
import signal as signals
import subprocess
import time

import pytest
from support.cluster import NATS_SERVER, Cable, Client, Cluster, await_idle, texts
from support.world import BUILD, ROOT, wait_until

TIPO = "--game tipo --agents 18 --stagger 20 --tick 30 --ping-interval 200ms --check-interval 300ms --seed 5 --no-save --max-stall 1m"
FAULTS = ["skip-join-notice", "heal-not-capped", "chat-unescaped"]
RULES = {"missing_player", "hp_above_max", "malformed_message"}
QUICK = "--agents 6 --duration 1 --stagger 0 --ping-interval 100ms --max-stall 1m"


@pytest.fixture
def cluster(world):
    return Cluster(world)


def until_found(run):
    return run.stop_when(lambda: RULES <= {f["rule"] for f in run.journal}, "the three faults")


def fingerprints(report):
    return {group["fingerprint"]: group["count"] for group in report["groups"]}


def await_play(*workers):
    wait_until(lambda: all("playing" in worker.stderr for worker in workers), "the start")


def test_workers_find_what_one_machine_does(world, cluster):
    workers = cluster.workers()
    alone = until_found(world.start(world.tipo(*FAULTS), flags=TIPO))
    run = until_found(cluster.start(world.tipo(*FAULTS), "--record", "run.rec", flags=TIPO))
    report = run.report
    assert run.code == 1 and fingerprints(report).keys() == fingerprints(alone.report).keys()
    assert [worker["agents"] for worker in report["workers"]] == [6, 6, 6]
    assert report["agents"]["connected"] == 18 and report["byAction"]

    replay = json.loads(world.command("replay", "run.rec", "--json").finish().stdout)
    assert fingerprints(replay) == fingerprints(report)
    for key in ("latencyMs", "messages", "actions"):
        assert replay[key] == report[key]
    desync = next(g for g in report["groups"] if g["rule"] == "missing_player")
    steps = json.loads((world.folder / desync["repro"]).read_text())["steps"]
    assert {int(step["agent"][6:]) % 3 for step in steps} == {0, 1, 2}

    healthy = cluster.run(world.tipo(), flags=TIPO + " --duration 3 --chaos all")
    assert (healthy.code, healthy.rules) == (0, {}) and healthy.checks("desync") > 0, healthy.stdout
    for worker in workers:
        await_idle(worker, 3)
        worker.process.terminate()
        assert worker.finish().code == 0


def test_a_desync_between_two_machines_with_clocks_a_day_apart(world, cluster):
    shim = world.compile("tests/e2e/plugins/clock_shift.c", "shift.so", "-D_GNU_SOURCE")
    shifted = {**os.environ, "LD_PRELOAD": str(shim), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    cluster.worker(name="a"), cluster.worker(name="b", env=shifted)
    url, server = world.tipo_command("skip-join-notice")
    run = cluster.start(url, "--server", server, workers=2, flags=TIPO + " --agents 8")

    def across(finding):
        other = re.search(r"\(agent-(\d+)\)", finding["description"])
        return other and int(other[1]) % 2 != int(finding["agentId"][6:]) % 2

    run.stop_when(lambda: any(map(across, run.journal)), "a desync between the workers")
    assert any(map(across, run.journal))
    assert len(run.report["workers"]) == 2
    for worker, offset in zip(run.report["workers"], [0, 86400e3]):
        assert abs(worker["clockOffsetMs"] - offset) <= worker["roundTripMs"] / 2 + 0.01
    assert 0 < run.report["agents"]["joinedWithinMs"] < run.report["durationMs"]


SCRIPT = """
game { group_size = 2 }
function login()
  connect { query = { name = agent.name, token = credentials.token, dice = math.random(1000000) } }
  if group.is_host then share("host", agent.name) end
  send { host = shared("host"), me = agent.name }
  signal { signalId = agent.name, type = "note", source = agent.name, targets = { "all" } }
  secret("made-up-by-" .. agent.name)
  error_reply("LEAK", credentials.token .. " made-up-by-" .. agent.name)
end
"""
BIG_SAMPLES = """
rule("everyone", "warning", "Saw everyone")
function on_sample() return string.rep("x", 400000) end
function on_check(views)
  local size = 0
  for _, view in ipairs(views) do size = size + #view.sample end
  if size == 12 * 400000 then report("everyone", { once = true }) end
end
"""


def test_scripts_credentials_groups_and_seeds_do_not_depend_on_the_split(world, cluster, scripted):
    workers = [cluster.worker(name="a", threads=2), cluster.worker(name="b", threads=1)]
    world.write("users.csv", "token\n" + "".join(f"hush-hush-{n:04}\n" for n in range(12)))
    world.write("plugins/big.lua", BIG_SAMPLES)
    flags = f"{QUICK} --agents 12 --seed 3 --credentials users.csv --game {world.write('g.lua', SCRIPT)} --set detectors.big=on --record run.rec"

    def play(how, **options):
        seen = []
        server = scripted(lambda p: seen.extend((p.head.split()[1], m) for m in p.messages()))
        run = how(
            server.url, "--duration", "1h", "--check-interval", "300ms", flags=flags, **options
        )
        run.stop_when(lambda: len(seen) == 12 and "everyone" in str(run.journal), "a whole check")
        return run, sorted(seen)

    (alone, expected), (run, seen) = play(world.start), play(cluster.start, workers=2)
    assert seen == expected and len(seen) == 12
    assert [worker["agents"] for worker in run.report["workers"]] == [8, 4]
    assert run.rules == alone.rules and run.rules["everyone"] == 1 and run.report["signals"] == 12
    written = run.stdout + run.stderr + json.dumps(run.report) + "".join(w.stderr for w in workers)
    replay = world.command("replay", "run.rec", "--agent", 5).finish()
    assert replay.code == 0 and "agent-5" in replay.stdout
    written += replay.stdout
    assert "hush-hush" not in written and "made-up-by" not in written


@pytest.mark.parametrize("fate", ["killed", "stopped", "cut off"])
def test_a_lost_worker(world, cluster, fate):
    cable = world.keep(Cable(cluster.port))
    others, victim = cluster.workers(2), cluster.worker("--nats", cable.url, name="victim")
    run = cluster.start(world.tipo(), flags=TIPO + " --tick 100 --churn 3")
    await_play(victim)
    time.sleep(1.5)
    cable.is_cut = fate == "cut off"
    if not cable.is_cut:
        victim.process.send_signal(signals.SIGKILL if fate == "killed" else signals.SIGTERM)
    wait_until(lambda: "was lost" in run.stderr, "the loss")
    time.sleep(2)
    assert run.process.poll() is None and "over" not in others[0].stderr
    run.stop_when(lambda: True, "nothing")
    assert (run.code, run.rules) == (3, {}), run.stdout
    assert "worker victim was lost" in run.report["reasons"][0]
    assert (
        run.report["agents"]["connected"] == 18 and 0 < run.report["timeline"]["agents"][-1] <= 12
    )


def test_workers_outlive_their_coordinator(world, cluster, scripted):
    workers, server = cluster.workers(), scripted()
    run = cluster.start(server.url, flags=QUICK + " --duration 1h")
    wait_until(lambda: len(server.peers) == 6, "the agents")
    run.process.kill()
    wait_until(lambda: all(hasattr(p, "close_code") for p in server.peers), "goodbyes", 10)
    assert cluster.run(server.url, flags=QUICK).code == 0
    assert all("fallen silent" in worker.stderr for worker in workers)


def test_a_broker_restart_loses_nothing_and_doubles_nothing(world, cluster, scripted):
    def script(peer):
        for number in range(150):
            peer.send({"code": f"E{peer.number}-{number % 5}"})
            time.sleep(0.02)
        finished.append(peer)
        peer.idle()

    finished, workers = [], cluster.workers()
    world.write("plugins/each.lua", COUNTS_MESSAGES)
    flags = (
        QUICK + " --duration 1h --ping-interval 1h --set detectors.each=on --check-interval 200ms"
    )
    run = cluster.start(scripted(script).url, flags=flags)
    wait_until(lambda: len(run.journal) > 30, "some findings")
    cluster.broker.kill()
    time.sleep(1.5)
    cluster.start_broker()
    run.stop_when(lambda: len(finished) == 6 and len(run.journal) >= 900, "every finding")
    assert run.rules["each"] == 900 and len(run.report["groups"]) == 30
    assert [worker["lost"] for worker in run.report["workers"]] == [False] * 3
    await_idle(workers[0], 2)


COUNTS_MESSAGES = """
rule("each", "bug", "A message")
function on_received(message) report("each", { kind = message.code }) end
"""


def test_a_dying_server_is_restarted_for_every_worker(world, cluster):
    cluster.workers()
    url, server = world.tipo_command()
    run = cluster.start(
        url, "--server", server.replace("exec", "exec timeout -s KILL 2"), flags=TIPO
    )
    log = run.out / "server.log"
    run.stop_when(lambda: log.exists() and log.read_text().count("listening") > 2, "two restarts")
    assert {group["category"] for group in run.report["groups"]} == {"server"}, run.stdout
    assert run.report["agents"]["newMatches"] > 0


def test_too_few_or_mismatched_workers_are_an_error_before_any_load(world, cluster, scripted):
    server = scripted()
    cluster.workers(2)
    other = world.keep(Client(cluster.port, b"swarmtest.call"))
    run = cluster.start(server.url, flags=QUICK)
    caller = other.receive()[1:17]
    other.publish(b"swarmtest.to." + caller, b"O" + b"0" * 16 + texts(b"9.9", b"newer") + b"\1")
    assert run.finish().code == 2 and "newer has version 9.9" in run.stderr
    run = cluster.run(server.url, flags=QUICK)
    assert run.code == 2 and "only 2 of 3 workers answered" in run.stderr
    assert not server.peers and not run.out.exists()


def test_a_library_must_be_there_and_the_same(world, cluster, scripted):
    server, source = (
        scripted(lambda p: (p.send("x" * 99), p.idle())),
        "sdk/examples/large_message.c",
    )
    cluster.workers(1)
    world.compile(source, "plugins/large_message.so")
    flags = QUICK + " --set detectors.large_message=on --set detector.large_message.max_bytes=9"
    run = cluster.run(server.url, workers=1, flags=flags)
    assert run.code == 2 and "worker w0: it has no large_message.so" in run.stderr
    world.compile(source, "home-w0/plugins/large_message.so", "-O1")
    run = cluster.run(server.url, workers=1, flags=flags)
    assert run.code == 2 and "is not the coordinator's build" in run.stderr and not server.peers
    world.compile(source, "home-w0/plugins/large_message.so")
    assert cluster.run(server.url, workers=1, flags=flags).report["groups"][0]["agents"] == 6


def test_allow_covers_sockets_and_http_calls(world, cluster, scripted):
    allowed, other = scripted(), scripted()
    cluster.worker(name="near")
    run = cluster.run("ws://game.invalid:9", workers=1, flags=QUICK)
    assert run.code == 2 and "not started with --allow game.invalid:9" in run.stderr

    fenced = Cluster(world)
    fenced.worker("--allow", allowed.url[5:], name="fenced")
    assert fenced.run(other.url, workers=1, flags=QUICK).code == 2
    assert fenced.run(allowed.url, workers=1, flags=QUICK).code == 0
    for call in (f'http.get("http{other.url[2:]}/")', f'connect {{ url = "{other.url}" }}'):
        script = world.write("g.lua", f"function login() {call} end")
        run = fenced.run(allowed.url, "--game", script, workers=1, flags=QUICK)
        assert (run.code, run.rules) == (3, {}) and "--allow" in run.report["reasons"][0]
    assert not other.peers


@pytest.mark.parametrize("key", [b"server", b"ca_file", b"plugin_path", b"credentials", b"game"])
def test_a_worker_takes_no_command_and_no_path_from_a_run(world, cluster, key):
    (worker,) = cluster.workers(1)
    own = b"1" * 16
    coordinator = world.keep(Client(cluster.port, b"swarmtest.to." + own))
    coordinator.publish(b"swarmtest.call", b"C" + own)
    job = texts(b"\0" + texts(b"run", key, b"touch made"))
    coordinator.publish(b"swarmtest.to." + coordinator.receive()[1:17], b"L" + own + bytes(5) + job)
    wait_until(lambda: f"does not take run.{key.decode()}" in worker.stderr, "the refusal")
    assert not list((world.folder / "home-w0").iterdir())


def test_a_worker_reads_no_environment_for_a_run(world, cluster, scripted):
    server = scripted()
    cluster.worker(env={**os.environ, "PRIVATE": "the worker's own"})
    cluster.run(server.url, "--header", "X-Try: ${PRIVATE}", workers=1, flags=QUICK)
    assert b"X-Try: ${PRIVATE}" in server.peers[0].head


def test_a_plugin_that_fails_on_a_worker_ends_the_run_but_not_the_worker(world, cluster, scripted):
    (worker,) = cluster.workers(1)
    script = world.write("g.lua", 'function login() error("oops") end')
    run = cluster.run(scripted().url, "--game", script, workers=1, flags=QUICK)
    assert run.code == 4 and "worker w0" in run.stderr and "oops" in run.stderr
    await_idle(worker, 2)


def test_a_token_and_tls(world, scripted):
    cert, key = world.certificate()
    cluster = Cluster(world, "--auth", "open-sesame", "--tls", "--tlscert", cert, "--tlskey", key)
    cluster.url = f"tls://localhost:{cluster.port}"
    access, url = ["--nats-ca", cert, "--nats-token", "open-sesame"], scripted().url
    for wrong, said in [
        (["--nats-ca", cert, "--nats-token", "open-barley"], "--nats-token"),
        (["--nats-ca", cert, "--nats", f"tls://open-barley@localhost:{cluster.port}"], "uthoriz"),
        (["--nats-token", "open-sesame"], "SSL"),
        ([*access, "--nats", f"tls://127.0.0.1:{cluster.port}"], "SSL"),
    ]:
        refused = cluster.worker(*wrong).finish()
        assert refused.code == 2 and said in refused.stderr and "open-" not in refused.stderr
    worker = cluster.worker(*access)
    run = cluster.run(url, *access, workers=1, flags=QUICK)
    assert run.code == 0 and "sesame" not in run.stderr + worker.stderr + json.dumps(run.report)


def test_a_credentials_file(world, scripted):
    config = subprocess.check_output(
        ["node", ROOT / "tests/servers/nats_users.js"], cwd=world.folder
    )
    cluster, url = Cluster(world, "-c", world.write("nats.conf", config)), scripted().url
    assert cluster.worker().finish().code == 2
    access = ["--nats-creds", world.folder / "user.creds"]
    cluster.worker(*access)
    assert cluster.run(url, *access, workers=1, flags=QUICK).code == 0


def test_without_libnats_it_says_so(world):
    program = world.write("bare/swarmtest", (BUILD / "swarmtest").read_bytes())
    program.chmod(0o755)
    world.write("bare/libswarmtest_core.so", (BUILD / "libswarmtest_core.so").read_bytes())
    process = world.spawn([program, "worker"])
    assert process.wait(20) == 2 and "without libnats" in process.logs[1].read_text()


@pytest.mark.soak
def test_a_worker_in_a_network_namespace_is_cut_off(world):
    """It needs root. The bridge is in a namespace too, so this machine's network is left alone."""
    hub, *spaces = [f"swarm{os.getpid()}-{number}" for number in range(4)]

    def ip(space, words):
        subprocess.run(["ip", "-n", space, *words.split()], check=True)

    def inside(space, *command):
        return world.spawn(["ip", "netns", "exec", space, *command])

    for space in (hub, *spaces):
        subprocess.run(["ip", "netns", "add", space], check=True)
        world.closers.append(lambda space=space: subprocess.run(["ip", "netns", "del", space]))
    for words in ("link set lo up", "link add hub up type bridge", "addr add 10.9.0.1/24 dev hub"):
        ip(hub, words)
    broker = inside(hub, NATS_SERVER, "-a", "10.9.0.1")
    inside(hub, BUILD / "tipo-server", "--host", "10.9.0.1")
    wait_until(lambda: "ready" in broker.logs[1].read_text(), "the broker")
    nats, workers = ["--nats", "nats://10.9.0.1:4222"], []
    for number, space in enumerate(spaces):
        ip(hub, f"link add to{number} up master hub type veth peer name eth0 netns {space}")
        ip(space, f"addr add 10.9.0.{number + 2}/24 dev eth0")
        ip(space, "link set eth0 up")
        workers.append(inside(space, BUILD / "swarmtest", "worker", *nats, "--allow", "10.9.0.1"))
    flags = f"run --url ws://10.9.0.1:5001 --workers 3 --out out {TIPO} --tick 100 --duration 25s"
    run = inside(hub, BUILD / "swarmtest", *flags.split(), *nats)
    wait_until(lambda: "playing" in workers[2].logs[1].read_text(), "the start")
    time.sleep(3)
    ip(hub, "link set to2 down")
    wait_until(lambda: "fallen silent" in workers[2].logs[1].read_text(), "its agents' end", 11)
    assert run.wait(60) == 3
    report = json.loads((world.folder / "out/report.json").read_text())
    assert not report["groups"] and [w["lost"] for w in report["workers"]].count(True) == 1


def test_the_brokers_token_stays_with_the_coordinator_and_a_refused_worker_tries_again(
    world, scripted
):
    cluster = Cluster(world)
    (worker,), listener = cluster.workers(1), world.keep(Client(cluster.port, b"swarmtest.to.*"))
    world.write("swarmtest.ini", "[run]\nnats_token = ${TOKEN}\nheader = X-Key: ${KEY}")
    env = {**os.environ, "TOKEN": "for-the-broker", "KEY": "for-the-game"}
    flags = f"{QUICK} --nats {cluster.url} --workers 1"
    assert world.run(scripted().url, flags=flags, env=env).code == 0
    job = next(packet for packet in iter(listener.receive, None) if b"for-the-game" in packet)
    assert b"for-the-broker" not in job

    await_idle(worker, 2)
    for flags, said in [(["--auth", "other"], "turned this worker away"), ([], "")]:
        cluster.broker.kill(), cluster.broker.wait()
        cluster.flags = flags
        cluster.start_broker()
        wait_until(lambda: said in worker.stderr, "the refusal")
    await_idle(worker, 3)
