"""Reports of real C++ and Rust programs lead to the program's own functions."""

import re
from collections import Counter

import pytest
from harness import PROGRAMS, build, execute, need, profile, report

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]


def thread_pools(run):
    """The rows of the text report that stand for a thread pool: {entry function: threads}."""
    table = report(run.file).partition("\nThreads")[2].partition("\n\n")[0]
    rows = re.findall(r"\((\d+) threads\).* (\S+)$", table, re.MULTILINE)
    return {function: int(count) for count, function in rows}


def test_std_threads_are_pooled_by_the_function_that_they_were_given(tmp_path):
    run = profile(tmp_path, build("thread_pools.cpp"))
    assert thread_pools(run) == {"read_requests": 5, "compress": 5, "write_replies": 5}
    main, *others = run.figures()["threads"]
    assert main["entry_function"] == "main" and len({t["start_function"] for t in others}) == 1
    entries = Counter(thread["entry_function"] for thread in others)
    assert entries == {"read_requests()": 5, "compress(bool)": 5, "write_replies()": 5}


@pytest.mark.parametrize(
    "flags",
    [
        "-Cstrip=debuginfo",
        "-g",
        "-O",
        "-g -O -Csymbol-mangling-version=v0",
        "-Cstrip=debuginfo -Csymbol-mangling-version=v0",
    ],
)
def test_rust_s_library_is_skipped_with_and_without_lines(tmp_path, flags):
    done = execute([need("rustc"), *flags.split(), PROGRAMS / "thread_pools.rs"], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    run = profile(tmp_path, "./thread_pools")
    groups = run.figures("--by=function", "--metric=live")["groups"][:2]
    names = ["thread_pools::load_names", "thread_pools::build_index"]
    assert [(g["name"], g["live_bytes"]) for g in groups] == list(zip(names, (1_400_000, 700_000)))
    assert thread_pools(run) == dict.fromkeys(names, 7)
    assert "RawVec" not in report(run.file)
