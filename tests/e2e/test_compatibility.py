"""What was built against a release, or stored by one, works today. Nothing in tests/abi/*/ may change."""

import json
import platform
import re
import shutil
import subprocess

import pytest
from support.world import BUILD, ROOT

RELEASES = sorted(path for path in (ROOT / "tests/abi").iterdir() if path.is_dir())
HEADERS = ["detector.h", "introspect.h", "testkit.h"]
TIPO = "--game tipo --agents 4 --stagger 0 --duration 2 --ping-interval 200ms --no-save"
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
# Beside a release's own files are those that a later commit of it made, in a folder of that name.
STORES = sorted(ROOT.glob("tests/abi/**/files"))
BINARIES = sorted(ROOT.glob(f"tests/abi/**/{platform.machine()}"))


def place(path):
    return str(path.relative_to(ROOT / "tests/abi"))


def clang(folder, *flags, source=""):
    text = "".join(f'#include "{name}"\n' for name in HEADERS) + source
    command = ["clang", "-xc", "-std=c11", f"-I{folder}", *flags, "-"]
    return subprocess.check_output(command, input=text, text=True)


def declarations(folder):
    """Each struct's fields with their types, each function's type, and the names of constants."""
    structs, functions, constants = {}, {}, []
    for node in json.loads(clang(folder, "-fsyntax-only", "-Xclang", "-ast-dump=json"))["inner"]:
        name, inner = node.get("name", ""), node.get("inner", [])
        if node["kind"] == "RecordDecl" and name.startswith("st_") and inner:
            structs[name] = [(f["name"], f["type"]["qualType"]) for f in inner if "name" in f]
        elif node["kind"] == "FunctionDecl" and name.startswith("st_"):
            functions[name] = node["type"]["qualType"]
        elif node["kind"] == "EnumDecl":
            constants += [c["name"] for c in inner if c.get("name", "").startswith("ST_")]
    return structs, functions, constants


def values_of(world, folder, expressions):
    lines = "".join(f'printf("%lld\\n", (long long)({e}));' for e in expressions)
    clang(folder, "-o", world.folder / "layout", source=f"int main(void) {{ {lines} }}")
    return dict(zip(expressions, subprocess.check_output([world.folder / "layout"]).split()))


@pytest.mark.once
@each_release
def test_layouts_constants_and_calls_are_as_frozen(world, release):
    structs, functions, constants = declarations(release)
    structs_now, functions_now, _ = declarations(ROOT / "sdk")
    assert len(structs) > 25 and len(functions) > 100 and functions.items() <= functions_now.items()
    expressions = constants + ["ST_ABI_MAJOR", "ST_ONCE", "ST_OLDEST_PING", "ST_SECONDS(1)"]
    for name, fields in structs.items():
        may_grow = "struct_size" in dict(fields)
        assert structs_now[name][: len(fields) if may_grow else None] == fields, name
        expressions += [f"offsetof({name}, {field})" for field, _ in fields]
    assert values_of(world, release, expressions) == values_of(world, ROOT / "sdk", expressions)
    macros = [
        set(re.findall(r"#define (ST_\w+)", clang(f, "-E", "-dM"))) for f in (release, ROOT / "sdk")
    ]
    assert macros[0] <= macros[1]


@pytest.mark.once
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("language", ["-xc -std=c11 -Wpedantic -Wpadded", "-xc++ -std=c++11"])
def test_each_header_compiles_alone_with_no_padding(compiler, language):
    for header in HEADERS:
        command = f"{compiler} {language} -fsyntax-only -Wall -Wextra -Werror -Isdk -".split()
        subprocess.run(command, input=f"#include <{header}>\n".encode(), cwd=ROOT, check=True)


def check_example_plugins(world, scripted):
    """Two detectors and an adapter, in the world's folder, each find what they are for."""
    flags = " --set detectors.large_message=on --set detector.large_message.max_bytes=200"
    run = world.run(world.tipo(), flags=TIPO + flags + " --fail-on warning")
    sizes = [f["metadata"]["bytes"] for f in run.journal if f["rule"] == "too_large"]
    assert run.code == 1 and min(sizes) > 200

    flags = "--json --set detectors.token_budget=on --set detector.token_budget.max_tokens=1"
    found = world.command("introspect", STORES[0] / "signals.jsonl", *flags.split()).finish()
    assert found.code == 1
    assert "token_budget" in {group["category"] for group in json.loads(found.stdout)["groups"]}

    def lobby(peer):
        for text in peer.messages():
            heard.append(json.loads(text)["op"])
            welcome = {"op": "welcome", "id": 1, "room": "a", "players": []}
            peer.send(welcome if heard[-1] == "join" else {"op": "score", "points": -len(heard)})

    heard, say = [], world.write("say.json", {"type": "action", "name": "say"})
    run = world.start(scripted(lobby).url, "--tree", say, flags="--game lobby_chat --agents 1")
    run.stop_when(lambda: run.journal, "the negative score")
    assert (run.code, set(run.rules), heard[:2]) == (1, {"score_negative"}, ["join", "say"])


@pytest.mark.parametrize("binaries", BINARIES, ids=place)
def test_plugin_binaries_that_a_release_built(world, scripted, binaries):
    shutil.copytree(binaries, world.folder, dirs_exist_ok=True)
    check_example_plugins(world, scripted)


@each_release
def test_plugins_built_against_frozen_headers(world, scripted, release):
    def build(name, folder):
        (world.folder / folder).mkdir(exist_ok=True)
        command = ["cc", "-shared", "-fPIC", f"-I{release}", release / f"examples/{name}.c"]
        subprocess.run([*command, "-o", world.folder / f"{folder}/{name}.so"], check=True)

    build("large_message", "plugins")
    build("token_budget", "plugins")
    build("lobby_chat", "adapters")
    check_example_plugins(world, scripted)


@pytest.mark.parametrize(
    "command",
    [
        "g++ -std=c++17 -shared -fPIC -Itests/abi/1.0 tests/abi/watcher.cpp",
        "clang++ -std=c++20 -shared -fPIC -Isdk tests/abi/watcher.cpp",
        pytest.param("rustc --crate-type cdylib tests/abi/watcher.rs", marks=pytest.mark.soak),
    ],
)
@pytest.mark.once
def test_a_detector_in_another_language(world, command):
    (world.folder / "plugins").mkdir()
    output = world.folder / "plugins/watcher.so"
    subprocess.run([*command.split(), "-o", output], cwd=ROOT, check=True)
    run = world.run(world.tipo(), flags=TIPO + " --set detectors.watcher=on")
    assert run.code == 0 and "RoomState" in {group["kind"] for group in run.report["groups"]}


def paths_in(value, start=""):
    if isinstance(value, list):
        return {path for item in value for path in paths_in(item, start)} | {start}
    if isinstance(value, dict) and not start.endswith(
        ("metadata", "messageTypes", "actions", "Codes")
    ):
        return {path for key, item in value.items() for path in paths_in(item, f"{start}.{key}")}
    return {start}


@pytest.mark.parametrize("store", STORES, ids=place)
def test_stored_files_still_open(world, store):
    shutil.copytree(store, world.folder, dirs_exist_ok=True)
    then = json.loads((world.folder / "report.json").read_text())

    def output(*words, code):
        run = world.command(*words).finish()
        assert run.code == code, run.stdout + run.stderr
        return run.stdout

    def counts(report):
        return {group["fingerprint"]: group["count"] for group in report["groups"]}

    now = json.loads(output("replay", "run.rec", "--json", "--out", "again", code=1))
    assert counts(then) and counts(then).items() <= counts(now).items()
    assert paths_in(then) - paths_in(now) == set()
    assert "0 new" in output("compare", "report.json", "again", "--fail-on", "never", code=0)
    kept = json.loads((world.folder / "findings.jsonl").read_text().splitlines()[0])
    assert paths_in(kept) <= paths_in(now["findings"])
    analysed = json.loads(output("introspect", "signals.jsonl", "--json", code=1))
    assert paths_in(json.loads((world.folder / "signals.json").read_text())) <= paths_in(analysed)

    url = world.tipo("chat-unescaped")
    assert "1 failed, 0 passed" in output("repro", "library", "--url", url, code=1)
    assert "0 failed, 1 passed" in output("repro", "library", "--url", world.tipo(), code=0)
    assert "malformed_message" in output("list-trees", code=0)
    run = world.start(url, flags="--regression-only --no-save")
    run.stop_when(lambda: "malformed_message" in str(run.journal), "the fault")
    assert run.code == 1 and len(run.report["trees"]) >= 2
    assert world.run(world.tipo(), flags="--game tipo.lua --tree-dir none --duration 2").code == 0
    run = world.start(world.tipo("skip-join-notice"), flags="--game tipo.lua --tree-dir none")
    run.stop_when(lambda: run.journal, "the script's finding")
    assert (run.code, set(run.rules)) == (1, {"missing_player"})


@each_release
def test_flags_are_still_known(world, release):
    lines = (release / "flags.txt").read_text().splitlines()
    assert len(lines) > 5
    for line in lines:
        command, *flags = line.split()
        known = subprocess.check_output([BUILD / "swarmtest", command, "--help"], text=True)
        assert set(flags) <= set(known.split()), command
