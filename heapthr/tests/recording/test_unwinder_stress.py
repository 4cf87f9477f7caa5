"""The agent's unwinder under threads and signals, and the collector's symbols under bad files."""

import os
import random
import re
import shutil
import struct
from collections import Counter

import pytest
from harness import PROGRAMS, Figures, build, execute, need, profile

pytestmark = [pytest.mark.native_only, pytest.mark.slow]


def plugin(name, size, *flags):
    defines = [f"-DFUNCTION={name}", f"-DSIZE={size}"]
    return build("loaded_libraries.c", "-shared", "-fpic", *defines, *flags)


def test_stacks_stay_right_while_the_tables_are_emptied(tmp_path):
    program = build("unwind_churn.c", "-ldl", "-fno-optimize-sibling-calls", "-Wl,-z,now")
    done = profile(tmp_path, program, plugin("first", 3001), plugin("second", 3002))
    left, right, in_handler = map(int, done.stdout.split())
    figures, counts = done.figures(), Counter()
    for site in figures.sites_in("take"):
        stack = " ".join((frame["function"] or "?").split(".")[0] for frame in site["frames"])
        path = re.fullmatch(
            r"take (?:(left|right)(?: \1)* work \S+ \S+|(handler) .* work .*)", stack
        )
        assert path, stack
        counts[path[1] or path[2], site["allocated_bytes"] // site["allocs"]] += site["allocs"]
    assert counts == +Counter(
        {("left", 11): left, ("right", 13): right, ("handler", 10): in_handler}
    )
    assert figures.sum_in("first", "live_bytes") == 30 * 3001
    assert figures.sum_in("second", "live_bytes") == 30 * 3002


def unloaded_part(image):
    """Where the bytes start that the loader doesn't read: symbols, DWARF and section headers."""
    start, count = struct.unpack_from("<Q", image, 32)[0], struct.unpack_from("<H", image, 56)[0]
    segments = [struct.unpack_from("<8xQ16xQ", image, start + 56 * i) for i in range(count)]
    return max(offset + size for offset, size in segments)


def test_damaged_debug_information_does_no_harm(tmp_path):
    image, chance = plugin("first", 3001, "-O2", "-gdwarf-5").read_bytes(), random.Random(1)
    libraries = [tmp_path / f"{number}.so" for number in range(200)]
    for library in libraries:
        damaged = bytearray(image)
        for _ in range(chance.choice([1, 5, 40])):
            place = chance.randrange(unloaded_part(image), len(image))
            damaged[place] = chance.choice([0, 255, chance.randrange(256)])
        library.write_bytes(damaged)
    done = profile(tmp_path, build("loaded_libraries.c", "-ldl"), "in-turn", 1, *libraries)
    sites = [site for site in done.figures()["sites"] if site["live_bytes"] == 3001]
    assert sorted(site["frames"][0]["object"] for site in sites) == sorted(map(str, libraries))


def plugin_with_debug_file(folder):
    objcopy, library = need("objcopy"), shutil.copy(plugin("first", 3001), folder / "first.so")
    execute([objcopy, "--only-keep-debug", library, folder / "first.debug"])
    execute([objcopy, "--strip-debug", "--add-gnu-debuglink=first.debug", library], cwd=folder)
    return library, folder / "first.debug"


def line_in_plugin(folder, *arguments):
    program = build("loaded_libraries.c", "-ldl")
    profile(folder, "--heapthr-out-file=out", program, *arguments)
    [site] = Figures(folder / "out").sites_in("first")
    return site["frames"][0]["line"]


@pytest.mark.parametrize("way", ["in-turn", "vanishing"])
@pytest.mark.parametrize("packing", ["zlib", "zlib-gnu"])
def test_compressed_debug_sections_give_the_line_of_the_source(tmp_path, packing, way):
    library, source = tmp_path / "first.so", (PROGRAMS / "loaded_libraries.c").read_text()
    option = f"--compress-debug-sections={packing}"
    execute([need("objcopy"), option, plugin("first", 3001), library])
    line = line_in_plugin(tmp_path, way, *([1] if way == "in-turn" else []), library)
    assert "malloc(SIZE)" in source.split("\n")[line - 1]


@pytest.mark.parametrize(
    ("offset", "damage"),
    [(8, struct.pack("<Q", 1 << 60)), (8, struct.pack("<Q", 1)), (40, bytes(8))],
    ids=["huge size", "small size", "stream"],
)
def test_a_damaged_compressed_section_costs_only_the_lines(tmp_path, offset, damage):
    library = tmp_path / "first.so"
    execute([need("objcopy"), "--compress-debug-sections=zlib", plugin("first", 3001), library])
    sections = execute([need("readelf"), "--wide", "--sections", library]).stdout
    [start] = re.findall(r"\.debug_info +PROGBITS +\w+ (\w+) .* C ", sections)
    with open(library, "r+b") as file:
        file.seek(int(start, 16) + offset)
        file.write(damage)
    assert line_in_plugin(tmp_path, "in-turn", 1, library) is None


def test_a_pipe_in_place_of_a_debug_file_is_not_opened(tmp_path):
    library, debug_file = plugin_with_debug_file(tmp_path)
    assert line_in_plugin(tmp_path, "in-turn", 1, library)
    debug_file.unlink()
    os.mkfifo(debug_file)
    assert line_in_plugin(tmp_path, "in-turn", 1, library) is None


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_debug_file_is_opened_with_the_programs_rights(tmp_path):
    library, debug_file = plugin_with_debug_file(tmp_path)
    debug_file.chmod(0o600)
    assert line_in_plugin(tmp_path, "vanishing", shutil.copy(library, tmp_path / "copy.so"))
    assert line_in_plugin(tmp_path, "as-nobody", library) is None


def test_inlined_names_come_from_a_file_that_dwz_has_shared(tmp_path):
    programs = [shutil.copy(build("named_frames.c"), tmp_path / name) for name in ("one", "two")]
    shrunk = execute([need("dwz"), "-m", "common", "-M", "common", *programs], cwd=tmp_path)
    assert shrunk.returncode == 0, shrunk.stderr
    [site] = profile(tmp_path, programs[0]).figures().sites_in("innermost")
    assert [frame["function"] for frame in site["frames"]] == [
        "innermost",
        "middle",
        "outer",
        "main",
    ]
