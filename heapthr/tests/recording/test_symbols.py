"""Frames get the names, lines and objects that they had when the stack was taken."""

import os
import re
import shutil

import pytest
from harness import PROGRAMS, build, execute, need, profile
from records import Records

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]

SOURCE = PROGRAMS / "named_frames.c"


def line_marked(word):
    lines = SOURCE.read_text().split("\n")
    [number] = [n for n, line in enumerate(lines, 1) if line.endswith(f"/* {word} */")]
    return number


def frames_of(figures, size):
    [site] = [site for site in figures["sites"] if site["allocated_bytes"] == size]
    return site["frames"]


def functions_of(figures, size):
    return [frame["function"] for frame in frames_of(figures, size)]


def build_id(file):
    return re.search(r"Build ID: (\w+)", execute([need("readelf"), "-n", file]).stdout)[1]


def assert_inlined_calls_are_frames(figures):
    assert [(f["function"], f["file"], f["line"]) for f in frames_of(figures, 1001)] == [
        (name, str(SOURCE), line_marked(name)) for name in ("innermost", "middle", "outer", "main")
    ]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return profile(tmp_path_factory.mktemp("plain"), build(SOURCE))


def test_inlined_calls_are_frames(plain):
    assert_inlined_calls_are_frames(plain.figures())
    assert "unnamed" not in Records(plain.file).notes


@pytest.mark.parametrize("compiler, flags", [("gcc", ["-O0", "-no-pie"]), ("clang", ["-O3"])])
def test_other_compilers_and_levels(tmp_path, compiler, flags):
    program = build(SOURCE, *flags, compiler=compiler)
    done = profile(tmp_path, program)
    assert_inlined_calls_are_frames(done.figures())
    assert build_id(program) in Records(done.file).texts


def test_link_time_optimisation_keeps_lines(tmp_path):
    frames = frames_of(profile(tmp_path, build(SOURCE, "-O2", "-flto")).figures(), 1001)
    assert [frame["line"] for frame in frames] == [
        line_marked(name) for name in ("innermost", "middle", "outer", "main")
    ]
    assert frames[-1]["function"] == "main"


def test_cut_stack_says_so(plain):
    figures = plain.figures()
    assert functions_of(figures, 1002) == ["recurse"] * 3 + ["main"]
    assert functions_of(figures, 1003) == ["recurse"] * 64 + ["(stack cut)"]


def test_code_outside_the_text_section_has_its_object(plain):
    assert frames_of(plain.figures(), 1002)[0]["object"] == str(build(SOURCE))


def test_offsets_are_those_of_addr2line(plain):
    program, records = build(SOURCE), Records(plain.file)
    [frame] = [f for f in records.table("frames") if records.text(f["function"]) == "innermost"]
    found = execute([need("addr2line"), "-fe", program, hex(frame["offset"])]).stdout.split()
    assert found[:2] == ["innermost", f"{SOURCE}:{line_marked('innermost')}"]
    owner = records.table("objects")[frame["object"]]
    assert records.text(owner["path"]) == str(program)
    assert records.text(owner["build_id"]) == build_id(program)
    assert owner["mtime_s"] == int(program.stat().st_mtime)


def test_library_that_is_unloaded_replaced_and_deleted(tmp_path):
    ids = {}
    for name, size in [("first", 2001), ("second", 2002)]:
        library = build(
            "swapped_library.c", "-shared", "-fpic", f"-DFUNCTION={name}", f"-DSIZE={size}"
        )
        shutil.copy(library, tmp_path / f"{name}.so")
        os.utime(tmp_path / f"{name}.so", (size, size))
        ids[name] = (build_id(library), size)
    done = profile(tmp_path, build("swapped_library.c"))
    figures, records = done.figures(), Records(done.file)
    assert functions_of(figures, 2001) == ["first", "run", "main"]
    assert functions_of(figures, 2002) == ["second", "run", "main"]
    assert frames_of(figures, 2002)[0]["line"]
    objects = records.table("objects")
    frames = {records.text(frame["function"]): frame for frame in records.table("frames")}
    for name, expected in ids.items():
        owner = objects[frames[name]["object"]]
        assert (records.text(owner["build_id"]), owner["mtime_s"]) == expected


def test_stripped_program_gets_a_note_whose_way_out_works(tmp_path):
    program, objcopy = tmp_path / "bare", need("objcopy")
    execute([objcopy, "--strip-all", build(SOURCE), program])
    done = profile(tmp_path, "--heapthr-out-file=stripped", program)
    assert re.search(rf"no symbols allocated 100% of the peak, in {program}\. Install", done.stderr)
    assert str(program) in Records(tmp_path / "stripped").notes["unnamed"]
    # Each address is a function of its own, or the whole program would be one.
    assert len(set(re.findall(rb"bare\+0x\w+", (tmp_path / "stripped").read_bytes()))) > 5

    execute([objcopy, "--only-keep-debug", build(SOURCE), tmp_path / "bare.debug"])
    execute([objcopy, "--add-gnu-debuglink=bare.debug", program], cwd=tmp_path)
    done = profile(tmp_path, program)
    assert_inlined_calls_are_frames(done.figures())
    assert "no symbols" not in done.stderr


PLUGINS = {"first": 3001, "second": 3002}


def run_plugins(folder, *way, order=PLUGINS, build_id="sha1"):
    """Each plugin's sites, which must have their whole stack, with lines."""
    for name, size in PLUGINS.items():
        flags = ["-shared", "-fpic", f"-DFUNCTION={name}", f"-DSIZE={size}"]
        flags.append(f"-Wl,--build-id={build_id}")
        shutil.copy(build("loaded_libraries.c", *flags), folder / f"{name}.so")
    libraries = [f"./{name}.so" for name in order]
    done = profile(folder, build("loaded_libraries.c", "-ldl"), *way, *libraries)
    figures = done.figures()
    sites = {name: figures.sites_in(name) for name in PLUGINS}
    for name, own in sites.items():
        for site in own:
            assert [f["function"] for f in site["frames"]] == [name, "entry", "run", "main"]
            assert all(frame["line"] for frame in site["frames"])
    return done, {name: sum(site["live_bytes"] for site in own) for name, own in sites.items()}


@pytest.mark.parametrize("way", ["memfd", "deleted", "vanishing", "overwritten"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_library_whose_file_is_gone(tmp_path, way, build_id):
    assert run_plugins(tmp_path, way, build_id=build_id)[1] == PLUGINS


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_reloading_a_library_makes_no_new_sites(tmp_path, build_id):
    order = ["first", "second", "first", "second", "first"]
    done, held = run_plugins(tmp_path, "in-turn", 40, order=order, build_id=build_id)
    assert held == {"first": 3 * 40 * 3001, "second": 2 * 40 * 3002}
    assert len(Records(done.file).table("sites")) < 100


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_library_that_is_overwritten_between_reloads(tmp_path, build_id):
    order = ["first"] * 5 + ["second"] * 4 + ["first"] * 4 + ["second"]
    _, held = run_plugins(tmp_path, "overwritten", order=order, build_id=build_id)
    assert held == {"first": 9 * 3001, "second": 5 * 3002}
