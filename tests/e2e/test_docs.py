"""The docs' commands run, their links lead somewhere, and their references are whole."""

import os
import re
import subprocess

import pytest
from support import reference
from support.world import BUILD, ROOT, free_port, send

pytestmark = pytest.mark.once

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHORT_RUNS = f"""#!/bin/sh
[ "$1" != run ] || set -- "$@" --duration 2 --ping-interval 200ms --max-stall 1m
[ "$1" = hunt ] || exec {BUILD}/swarmtest "$@"
# So short a hunt may make too few experiments to pass, but it must have played.
{BUILD}/swarmtest "$@" --budget 15s --parallel 4 --out hunt
case $? in 0 | 3) grep -q '"honestEpisodes": *[1-9]' hunt/report.json ;; *) exit 1 ;; esac
"""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_commands_run(world, page):
    port, proxy = free_port(), free_port()
    world.serve(["node", ROOT / "tests/servers/relay.js", port, "k"], port)
    # Where the reader would play and press Ctrl-C, a script does.
    play = f"& until grep -q Passing said; do sleep 0.1; done; node {ROOT}/tests/servers/play_relay.js {proxy} k; kill $!; wait $!"
    world.write("my.json", send(text="hello"))
    world.write("build/swarmtest", SHORT_RUNS).chmod(0o755)
    (world.folder / "docs").symlink_to(ROOT / "docs")
    # CI runs ./dev itself, and test_install.py the installation.
    lines = [
        line.split("#")[0]
        .replace("localhost:8080", f"127.0.0.1:{port}")
        .replace("9000", str(proxy))
        .replace("server.js {port}", f"{ROOT}/tests/servers/relay.js {{port}} k")
        + f" >said {play}" * (" record " in line)
        for line in "".join(blocks(page, "sh")).splitlines()
        if "swarmtest " in line or line.startswith("cd ")
    ]
    script = "\n".join(f"{line}; echo exit $?" for line in lines if not line.startswith("sudo"))
    env = {**os.environ, "PATH": f"{world.folder}/build:{os.environ['PATH']}"}
    process = world.spawn(
        [
            "sh",
            "-c",
            script.replace("build/swarmtest introspect docs", f"swarmtest introspect {ROOT}/docs"),
        ],
        env=env,
    )
    process.wait(90)
    codes = re.findall(r"^exit (\d+)$", process.logs[0].read_text(), re.M)
    expected = ["1" if "introspect" in line else "0" for line in script.splitlines()]
    assert len(codes) >= 4 and codes == expected, process.logs[1].read_text()


def test_the_tutorials_script_is_valid(world):
    script = world.write("game.lua", "".join(blocks("docs/tutorial.md", "lua")))
    assert world.command("plugin", "check", script).finish().code == 0


def test_the_option_reference_is_current():
    page = reference.page(BUILD / "swarmtest")
    assert (
        "`spike_floor`" in page and page == (ROOT / "docs/options.md").read_text()
    ), "./dev format"


def test_every_flag_is_in_the_docs():
    def help_of(*words):
        return subprocess.check_output([BUILD / "swarmtest", *words, "--help"], text=True)

    text = "".join(page.read_text() for page in PAGES).replace("_", "-")
    commands = re.findall(r"^  ([a-z-]+) ", help_of(), re.M)
    assert "run" in commands
    for command in commands:
        assert [f for f in re.findall(r"^  --(\S+)", help_of(command), re.M) if f not in text] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert not anchor or anchor in slugs, (page, anchor)
