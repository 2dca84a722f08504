"""The package, and an installed tree that has been moved, as a user and a plugin's author meet it."""

import json
import os
import pty
import re
import shutil
import subprocess

import pytest
from support.world import BUILD, SANITIZED, free_port, wait_until

pytestmark = pytest.mark.once

DEMO = "--game tipo --agents 3 --stagger 0 --tick 5 --ping-interval 100ms --check-interval 100ms --seed 1"
PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(mine C)
find_package(swarmtest 1.0 REQUIRED)
set(examples ${swarmtest_PREFIX}/include/swarmtest/examples)
add_library(large MODULE ${examples}/large_message.c)
target_link_libraries(large swarmtest::sdk)
add_executable(check ${examples}/large_message_test.c)
target_link_libraries(check swarmtest::kit)
add_executable(embed ${examples}/embed_introspect.c)
target_link_libraries(embed swarmtest::introspect)
"""


@pytest.fixture
def shell(world):
    assert not SANITIZED
    install(world.folder)
    prefix = (world.folder / "usr").rename(world.folder / "moved here")
    env = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}", "PREFIX": str(prefix)}

    def run(script, code=0):
        command = ["bash", "-ec", script]
        done = subprocess.run(command, cwd=world.folder, env=env, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    run.env = env
    return run


def install(folder):
    command = ["cmake", "--install", BUILD, "--prefix", folder / "usr"]
    subprocess.run(command, check=True, capture_output=True)


def unpack_the_deb(folder):
    if not shutil.which("dpkg-deb"):
        pytest.skip("there is no dpkg-deb here")
    # Working out the dependencies is slow, and changes no file in the package.
    pack = "cpack -G DEB -D CPACK_DEBIAN_PACKAGE_SHLIBDEPS=OFF -B packed --config".split()
    subprocess.run([*pack, BUILD / "CPackConfig.cmake"], cwd=folder, check=True)
    (deb,) = folder.glob("packed/*.deb")
    subprocess.run(["dpkg-deb", "--extract", deb, folder], check=True)


def find_shrink_and_reproduce(world, prefix, name):
    """Plays the demo with what is in the prefix, and with no library from anywhere else of ours."""
    home, port = world.folder / name, free_port()
    home.mkdir()
    env = {**os.environ, "LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(home / "loaded")}
    world.serve([prefix / "bin/tipo-server", "--port", port, "--fault", "travel-kick"], port)
    faulty = ["--url", f"ws://127.0.0.1:{port}"]

    def start(*words):
        return world.command(*words, program=prefix / "bin/swarmtest", cwd=home, env=env)

    run = start("run", *DEMO.split(), "--out", "out", *faulty)
    run.out = home / "out"
    run.stop_when(lambda: run.journal, "the fault")
    assert (run.code, set(run.rules)) == (1, {"unexpected_close"}), run.stdout
    assert f"{prefix}/lib/swarmtest/adapters/tipo/trees" in str(run.report["trees"])
    (path,) = run.out.glob("repro/*.json")
    assert start("shrink", path, *faulty).finish().code == 0
    assert [step["action"] for step in json.loads(path.read_text())["steps"]] == ["travel"]
    assert start("repro", path, *faulty).finish().code == 1

    log = "".join(path.read_text() for path in home.glob("loaded.*"))
    loaded = {os.path.realpath(path) for path in re.findall(r"calling init: (.+)", log)}
    ours = {path for path in loaded if "swarmtest" in path or path.startswith(f"{BUILD}/")}
    assert all(path.startswith(f"{prefix}/") for path in ours), ours
    names = {os.path.basename(path) for path in ours}
    assert {"libswarmtest_core.so", "repro.so", "tipo.so", "crash.so"} <= names


@pytest.mark.parametrize("put_in_place", [install, unpack_the_deb])
def test_the_demo_runs_where_it_was_put_and_after_a_move(world, put_in_place):
    put_in_place(world.folder)
    find_shrink_and_reproduce(world, world.folder / "usr", "before")
    moved = (world.folder / "usr").rename(world.folder / "moved here")
    find_shrink_and_reproduce(world, moved, "after")


def test_it_plays_and_builds_plugins(world, shell):
    assert "(plugin ABI 1." in shell("swarmtest --version")
    printed = shell("swarmtest plugin new mine")
    shell(next(line for line in printed.splitlines() if line.startswith("  cc ")))
    port = free_port()
    said = shell(
        f"swarmtest run --game tipo --url ws://127.0.0.1:{port} --agents 12 --duration 2 --out out"
        f" --server 'exec tipo-server --port {port} --fault name-prefix-clash' --set detectors.mine=on",
        code=1,
    )
    assert "connect_rejected" in said and " mine " in said
    assert "moved here/lib/swarmtest/adapters/tipo/trees" in shell("cat out/report.json")


def test_the_sdk_through_cmake_and_pkg_config(world, shell):
    world.write("CMakeLists.txt", PROJECT)
    shell('cmake -B b -DCMAKE_PREFIX_PATH="$PREFIX" && cmake --build b && b/check b/liblarge.so')
    shell(
        'ln -s "$PREFIX" p; export PKG_CONFIG_PATH=p/lib/pkgconfig;'
        " cc $(pkg-config --cflags --libs swarmtest) p/include/swarmtest/examples/embed_introspect.c -lswarmtest_introspect"
    )


def test_the_manual_page_and_completion(world, shell):
    page = shell('MANWIDTH=200 man --warnings -l "$PREFIX/share/man/man1/swarmtest.1"')
    assert "--nats-token TOKEN" in page and "compare OLD.json" in page and "warning:" not in page
    complete = '. "$PREFIX/share/bash-completion/completions/swarmtest"; COMP_WORDS=(swarmtest %s); COMP_CWORD=%d; _swarmtest swarmtest; echo "${COMPREPLY[@]}"'
    assert shell(complete % ("rep", 1)) == "replay repro\n"
    assert shell(complete % ("worker --al", 2)) == "--allow\n"

    keys, terminal = pty.openpty()
    options = {"stdin": terminal, "stdout": terminal, "env": {**shell.env, "TERM": "xterm"}}
    world.spawn(["setsid", "-cw", "zsh", "-fi"], **options)
    os.write(
        keys, b'fpath+=("$PREFIX/share/zsh/vendor-completions"); autoload compinit; compinit -uD\n'
    )
    os.write(keys, b"swarmtest wor\t--al\t\x01echo \x05>typed\n")
    typed = world.folder / "typed"
    wait_until(lambda: typed.exists() and typed.read_text(), "zsh")
    assert typed.read_text() == "swarmtest worker --allow\n"
