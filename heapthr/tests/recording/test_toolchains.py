"""Stacks are right whichever compiler made the program, at any level of optimisation."""

import pytest
from harness import PROGRAMS, VALGRIND, build, execute, is_native, need, profile

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]

LEVELS = ["-O0", "-O1", "-O2", "-O3 -flto"]


def line_of(text):
    lines = (PROGRAMS / "three_calls.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def core_names_inlined_functions(program):
    """Valgrind 3.19 can't follow the debug information of gcc's LTO from one unit to another."""
    memcheck = execute([VALGRIND, "--leak-check=full", "--show-leak-kinds=all", program])
    return "UnknownInlinedFun" not in memcheck.stderr


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_functions_and_lines(tmp_path, compiler, level):
    linker = ["-fuse-ld=lld"] if compiler == "clang" else []
    program = build("three_calls.c", *level.split(), *linker, compiler=compiler)
    done = profile(tmp_path, "--check-unwind=yes", program)
    assert ", 0 mismatches" in done.stderr
    [site] = [site for site in done.figures()["sites"] if site["live_bytes"] == 12345]
    assert site["thread"] == 2
    lines = [line_of("malloc(12345)"), line_of("   inner();"), line_of("   middle();")]
    assert [frame["line"] for frame in site["frames"][:3]] == lines
    is_easy = is_native() or compiler != "gcc" or "-flto" not in level
    named = is_easy or core_names_inlined_functions(program)
    names = ["inner", "middle", "outer"] if named else [None, None, "outer"]
    assert [frame["function"] for frame in site["frames"][:3]] == names


def test_rust_program(tmp_path):
    program = tmp_path / "named_threads"
    compiled = execute([need("rustc"), "-O", "-g", PROGRAMS / "named_threads.rs", "-o", program])
    assert compiled.returncode == 0, compiled.stderr
    done = profile(tmp_path, program)
    assert done.stdout == "100000\n3000000\n"
    figures = done.figures()
    for name, size in {"small": 100_000, "large": 3_000_000}.items():
        [site] = [site for site in figures["sites"] if site["live_bytes"] == size]
        assert site["thread"] == figures.thread(name)["number"]
        assert "named_threads::keep" in [frame["function"] for frame in site["frames"]]
