"""The rules that keep the host small and the plugins independent of it."""

import graphlib
import json
import re
import subprocess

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


def symbols(object_file, which):
    listed = subprocess.check_output(["nm", "-g", which, object_file], text=True)
    return {line.split()[-1] for line in listed.splitlines()}


def test_no_host_files_include_or_call_each_other_in_a_ring():
    """A .c file and its header count as one."""
    host = ROOT / "host"
    uses = {}
    for path in sources("host"):
        used = {name.removesuffix(".h") for name in includes(path) if (host / name).exists()}
        uses.setdefault(str(path.relative_to(host).with_suffix("")), set()).update(used)
    objects = {
        unit: found
        for unit in uses
        for found in BUILD.glob(f"objects/host/CMakeFiles/*.dir/{unit}.c.o")
    }
    assert len(objects) > 100
    homes = {name: unit for unit in objects for name in symbols(objects[unit], "--defined-only")}
    for unit, found in objects.items():
        uses[unit].update(homes[name] for name in symbols(found, "-u") if name in homes)
    graphlib.TopologicalSorter({unit: used - {unit} for unit, used in uses.items()}).prepare()


def test_the_host_compiles_only_its_own_files():
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    files = [entry["file"] for entry in commands if " -o objects/host/" in entry["command"]]
    assert files and all(file.startswith((f"{ROOT}/host/", str(BUILD))) for file in files)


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
    assert core == {"websockets", "uv", "cjson", "inih", "crypto", "curl"}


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
