"""The rules that keep the host small and the plugins independent of it."""

import graphlib
import json
import re
import subprocess
from pathlib import Path

from support.world import BUILD, ROOT

LAYERS = """base value config plugin codec finding signal engine model policy net target report run
app testkit output cmd main"""
HOME_OF = {
    "dlfcn.h": "plugin",
    "libwebsockets.h": "net",
    "uv.h": "net",
    "cJSON.h": "value",
    "ini.h": "config",
    "zstd.h": "cmd",
    "msgpack.h": "cmd",
    "nats/nats.h": "cmd",
}


def sources(folder):
    found = [path for path in (ROOT / folder).rglob("*.[ch]")]
    assert found
    return found


def includes(path):
    return re.findall(r'#include [<"](.+)[>"]', path.read_text())


def needed(binary):
    dynamic = subprocess.check_output(["readelf", "-d", binary], text=True)
    return set(re.findall(r"NEEDED.*\[lib(.+?)\.so", dynamic)) - {"c", "m", "asan", "ubsan", "tsan"}


def test_each_host_folder_uses_only_those_before_it():
    order = LAYERS.split()
    for path in sources("host"):
        layer = path.relative_to(ROOT / "host").parts[0]
        for name in includes(path):
            assert layer in (HOME_OF.get(name, layer), "main"), path
            if (ROOT / "host" / name).exists():
                assert order.index(name.split("/")[0]) <= order.index(layer), path


def host_objects():
    """Each object file of the host, with the source that it is made from."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    outputs = [re.search(r" -o (objects/host/\S+)", entry["command"]) for entry in commands]
    found = {out[1]: Path(entry["file"]) for out, entry in zip(outputs, commands) if out}
    assert len(found) > 100
    return found


def symbols(objects, which):
    listed = subprocess.check_output(["nm", "-gA", which, *objects], cwd=BUILD, text=True)
    return [(objects[line.split(":")[0]], line.split()[-1]) for line in listed.splitlines()]


def test_no_host_files_include_or_call_each_other_in_a_ring():
    """A .c file and its header count as one."""
    host, objects = ROOT / "host", host_objects()
    uses = [(path, host / name) for path in sources("host") for name in includes(path)]
    homes = {name: path for path, name in symbols(objects, "--defined-only")}
    uses += [(path, homes[name]) for path, name in symbols(objects, "-u") if name in homes]
    graph = graphlib.TopologicalSorter()
    for user, used in uses:
        if user.with_suffix("") != used.with_suffix(""):
            graph.add(user.with_suffix(""), used.with_suffix(""))
    graph.prepare()


def test_the_host_compiles_only_its_own_files():
    for path in host_objects().values():
        assert path.is_relative_to(ROOT / "host") or path.is_relative_to(BUILD)


def test_plugins_include_and_link_nothing_from_the_host():
    for path in sources("plugins") + sources("adapters") + sources("sdk"):
        for name in includes(path):
            assert not (ROOT / "host" / name).exists() and "host/" not in name, path
    plugins = [*BUILD.glob("plugins/*.so"), *BUILD.glob("adapters/*.so")]
    assert len(plugins) > 10
    for plugin in plugins:
        listed = subprocess.check_output(["nm", "-D", "--defined-only", plugin], text=True)
        assert re.findall(r" T (\w+)", listed) == ["swarmtest_plugin"]


def test_the_program_links_only_its_libraries():
    assert needed(BUILD / "swarmtest") - {"dl"} == set()
    core = needed(BUILD / "libswarmtest_core.so") - {"dl"}
    assert core == set("websockets uv ssl crypto z enet curl cjson inih".split())


def test_no_module_has_a_copy_of_the_core():
    modules = list(BUILD.glob("modules/*.so"))
    assert len(modules) > 5
    for module in modules:
        listed = subprocess.check_output(["nm", "--defined-only", module], text=True)
        assert "swarmtest_core" in needed(module), module
        assert not re.search(r" (notice|interrupt_requested|json_read)$", listed, re.M), module


def test_the_host_names_no_game_and_no_detector():
    # "crash" is also a severity, "raw" the default of --game, and the others are fields.
    names = {
        path.stem for path in BUILD.glob("*/*.so") if path.parent.name in ("plugins", "adapters")
    }
    names -= {"crash", "raw", "signals", "cost", "server"}
    assert "tipo" in names
    for path in sources("host"):
        if not {"cmd", "output"} & set(path.parts):
            assert not [name for name in names if f'"{name}"' in path.read_text()], path


def test_the_top_level_holds_only_what_it_should():
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).split()
    top = {path.split("/")[0] for path in tracked if not path.startswith(".")}
    allowed = "host plugins sdk adapters tests docs dev CMakeLists.txt swarmtest.ini README.md"
    assert top <= set(allowed.split())
