"""A run while it lasts: the live view in tmux, plain lines, and Prometheus."""

import json
import socket
import subprocess
import urllib.error
import urllib.request

import pytest
from support.signals import signal
from support.world import BUILD, free_port, is_listening, wait_until

LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(port, path):
    return LOCAL.open(f"http://127.0.0.1:{port}{path}", timeout=20).read().decode()


def test_the_live_view_through_a_resize(world):
    def tmux(*words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", world.folder / "tmux", *map(str, words)]
        return subprocess.check_output(command, text=True, cwd=world.folder)

    def screen():
        return tmux("capture-pane", "-p", "-J", "-S", "-200")

    url = world.tipo("chat-unescaped")
    play = f"{BUILD}/swarmtest run --game tipo --url {url} --agents 8 --stagger 0 --no-save"
    tmux("new-session", "-d", "-x", 80, "-y", 24, f"trap : INT; {play}; echo exit $?; sleep 60")
    world.closers.append(lambda: tmux("kill-server"))
    wait_until(lambda: "p99" in screen() and "malformed_message" in screen(), "the view")
    for columns, bar in ((80, 40), (36, 6), (120, 40)):
        tmux("resize-window", "-x", columns, "-y", 24)
        wait_until(lambda: sum(map(screen().count, "█░")) == bar, f"a bar {bar} wide")
        assert screen().count("Agents    8 playing") == screen().count(" left") == 1
    tmux("send-keys", "C-c")
    wait_until(lambda: "exit 1" in screen(), "the summary")
    assert "Our load" not in screen() and "░" not in screen() and "FAIL" in screen()


def test_prometheus_scrapes_a_run_that_prints_plain_lines(world):
    port, web = free_port(), free_port()
    flags = f"--game tipo --agents 5 --stagger 0 --no-save --metrics {port}"
    run = world.start(world.tipo("chat-unescaped"), flags=flags)
    job = {"job_name": "swarm", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    config = world.write("p.yml", {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]})
    words = [f"--config.file={config}", f"--web.listen-address=127.0.0.1:{web}"]
    world.serve(["prometheus", *words, f"--storage.tsdb.path={world.folder}/data"], web)

    def values(query):
        try:
            found = json.loads(get(web, f"/api/v1/query?query={query}"))["data"]["result"]
        except urllib.error.HTTPError:
            return []
        return [float(series["value"][1]) for series in found]

    wait_until(lambda: values("swarmtest_findings_total"), "a scrape with a finding", 60)
    assert values("swarmtest_agents{phase='playing'}") == [5]
    assert values("swarmtest_latency_seconds_count")[0] > 0
    subprocess.run(
        ["promtool", "check", "metrics"], input=get(port, "/metrics").encode(), check=True
    )
    assert not is_listening("127.0.0.2", port)
    with pytest.raises(urllib.error.HTTPError, match="404"):
        get(port, "/")
    run.stop_when(lambda: "5 playing;" in run.stderr, "a plain line")
    assert "\x1b" not in run.stderr and "\r" not in run.stderr


def test_metrics_have_the_gauges_of_signals_and_outlast_idle_clients(world, scripted):
    server = scripted(lambda peer: (peer.send(signal(1, "a", "note", ["b"])), peer.idle()))
    port = free_port()
    run = world.start(server.url, flags=f"--game signals --metrics 127.0.0.1:{port}")
    wait_until(lambda: is_listening("127.0.0.1", port), "the port")
    with socket.create_connection(("127.0.0.1", port)) as idle:
        idle.sendall(b"GET /metr")
        wait_until(lambda: "\nswarmtest_signals 1\n" in get(port, "/metrics"), "the gauge")
    assert run.stop_when(lambda: True, "nothing").lacks_only_its_end


def test_a_wrong_place_for_metrics_or_reports_stops_the_run_before_it_starts(world, scripted):
    server = scripted()
    world.write("file", "")
    for flags, said in [
        ("--metrics soon", "--metrics: expected PORT or HOST:PORT"),
        (f"--metrics {server.url[5:]}", "Address already in use"),
        ("--out file/below", "file"),
    ]:
        run = world.run(server.url, flags=flags)
        assert run.code == 2 and said in run.stderr and not server.peers
