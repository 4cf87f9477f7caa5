"""--toggle-collect, --snapshot-before and --snapshot-after."""

import re

import pytest
from harness import Figures, build, profile, report

# In order of their end: each outermost call of a watched function, and what it gets from inside().
CALLS = [
    ("return", 1),
    ("return", 1),
    ("recursion", 3 * 2),
    ("tail_call", 3),
    ("longjmp", 4),
    ("throw", 5),
    ("loop", 0),
    ("catch", 6),
    ("create", 7 + 6 + 7),
    ("pthread_exit", 8),
    ("raw_exit", 9),
    ("wait", 10),
    ("signal", 11),
    ("handler", 12),
    ("switch", 13),
]
INSIDE_BYTES = sum(size for name, size in CALLS if name != "catch")
OUTSIDE_CALLS = 12


@pytest.fixture(scope="module")
def program():
    return build("triggers.cpp", "-O2")


def named(figures):
    names = [snapshot["name"] for snapshot in figures["snapshots"]]
    return [name for name in names if name not in (None, "start", "end")]


def test_collection_ends_on_every_way_out(tmp_path, program):
    run = profile(tmp_path, "--toggle-collect=watched_*", program, "every_way_out")
    figures = run.figures()
    assert figures.sum_in("inside", "allocated_bytes") == INSIDE_BYTES
    assert figures.sum_in("outside", "allocs") == 0
    assert "never matched" not in run.stderr


def test_toggle_turns_off_what_starts_on(tmp_path, program):
    options = ["--collect-atstart=yes", "--toggle-collect=watched_*"]
    figures = profile(tmp_path, *options, program, "every_way_out").figures()
    assert figures.sum_in("inside", "allocs") == 0
    assert figures.sum_in("outside", "allocs") == OUTSIDE_CALLS


def test_one_pair_of_snapshots_for_each_outermost_call(tmp_path, program):
    options = ["--snapshot-before=watched_*", "--snapshot-after=watched_*"]
    run = profile(tmp_path, *options, program, "every_way_out")
    names = [f"watched_{name}" for name, _ in CALLS]
    names[1] += ".2"
    taken = named(run.figures())
    assert [name for name in taken if name.startswith("after-")] == [f"after-{n}" for n in names]
    assert sorted(n for n in taken if n.startswith("before-")) == sorted(
        f"before-{n}" for n in names
    )
    for name, size in (CALLS[2], CALLS[4], CALLS[5], CALLS[10]):
        window = run.figures(f"--from=before-watched_{name}", f"--to=after-watched_{name}")
        assert window.sum_in("inside", "allocated_bytes") == size
        assert window.sum_in("outside", "allocs") == 0


def test_names_match_as_users_write_them_and_a_miss_is_told(tmp_path, program):
    patterns = ["store::Cache::fill", "store::Cache::operator()", "store::Table::grow"]
    patterns += ["store::overloaded(int)", "store::tagged", "hidden", "cloned", "inlined"]
    options = [f"--toggle-collect={pattern}" for pattern in patterns]
    template = "--snapshot-after=store::Table<unsigned long>::grow<char>"
    run = profile(tmp_path, *options, template, program, "names")
    figures = run.figures()
    assert figures["totals"]["allocated_bytes"] == 1 + 2 + 4 + 8 + 16 + 32 + 64
    assert named(figures) == ["after-store::Table::grow"]
    for text in (re.sub(r"\s*==\d+==\s*", " ", run.stderr), " ".join(report(run.file).split())):
        assert re.findall(r"(\S+) never matched", text) == ["--toggle-collect=inlined"]
        assert "may have been inlined" in text


def test_each_alias_of_a_function_matches(tmp_path):
    source = tmp_path / "aliases.c"
    source.write_text(
        "#include <stdlib.h>\n"
        "__attribute__((noinline)) void* one(void) { void* volatile p = malloc(70); return p; }\n"
        'void* other(void) __attribute__((alias("one")));\n'
        "int main(void) { return !other() || !malloc(5); }\n"
    )
    for name in ("one", "other"):
        profile(tmp_path, "--heapthr-out-file=out", f"--toggle-collect={name}", build(source))
        assert Figures(tmp_path / "out")["totals"]["allocated_bytes"] == 70
