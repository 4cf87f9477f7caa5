"""Real programs behave as without the tool, and our figures equal Memcheck's and DHAT's."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import (
    VALGRIND,
    WORKLOADS,
    Figures,
    execute,
    need,
    profile,
    tool_environment,
)
from memcached import Memcached

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]


def numbers_after(pattern, text):
    return [int(n.replace(",", "")) for n in re.search(pattern, text).groups()]


def words(folder, count):
    generator = random.Random(1)
    file = folder / "words"
    file.write_text("".join(f"{generator.getrandbits(40):x}\n" for _ in range(count)))
    return file


def fewer_rows(folder):
    """DHAT would take minutes for the whole workload."""
    script = (WORKLOADS / "rows.sql").read_text()
    assert "300000" in script
    (folder / "rows.sql").write_text(script.replace("300000", "20000"))
    return ".read rows.sql"


COMMANDS = {
    "sort": lambda folder: [need("sort"), "-S", "10M", "--parallel=1", words(folder, 20_000)],
    "cmake": lambda _: [need("cmake"), "--version"],
    "sqlite3": lambda folder: [need("sqlite3"), ":memory:", fewer_rows(folder)],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_totals_equal_memcheck_and_peak_equals_dhat(tmp_path, name):
    command = COMMANDS[name](tmp_path)

    def under(*options):
        return execute([VALGRIND, *options, *command], cwd=tmp_path, env=tool_environment())

    done = profile(tmp_path, *command)
    memcheck = under("--tool=memcheck", "--undef-value-errors=no", "--keep-stacktraces=none")
    dhat = under("--tool=dhat", "--num-callers=2")
    assert done.stdout == memcheck.stdout != ""

    totals = done.figures()["totals"]
    usage = r"total heap usage: ([\d,]+) allocs, ([\d,]+) frees, ([\d,]+) bytes"
    in_use = r"in use at exit: ([\d,]+) bytes in ([\d,]+) blocks"
    ours = [totals[key] for key in ("allocs", "frees", "allocated_bytes")]
    assert ours == numbers_after(usage, memcheck.stderr)
    assert [totals["live_bytes"], totals["live_blocks"]] == numbers_after(in_use, memcheck.stderr)
    assert [totals["peak_bytes"]] == numbers_after(r"At t-gmax: ([\d,]+) bytes", dhat.stderr)


def assert_threads_have_own_lwps(figures, at_least):
    allocating = [thread for thread in figures["threads"] if thread["allocs"]]
    assert len({thread["lwp"] for thread in allocating}) == len(allocating) >= at_least
    assert figures.thread(1)["lwp"] == figures["header"]["pid"]


def test_xz_with_two_threads(tmp_path):
    command = [need("xz"), "-T2", "-1", "--block-size=100000", "-c", words(tmp_path, 40_000)]
    done = profile(tmp_path, *command)
    assert done.stdout == execute(command).stdout != ""
    assert_threads_have_own_lwps(done.figures(), 3)


def test_cpython_with_four_threads(tmp_path):
    done = profile(
        tmp_path, need("python3"), WORKLOADS / "objects.py", env={"PYTHONMALLOC": "malloc"}
    )
    assert done.stdout == f"{4 * 30 * 200}\n"
    assert_threads_have_own_lwps(done.figures(), 5)


def test_memcached_under_load(tmp_path):
    with Memcached(tmp_path) as server:
        with ThreadPoolExecutor(4) as clients:
            list(clients.map(server.store_and_check, range(4)))
        lwps = {int(task.name) for task in Path(f"/proc/{server.pid}/task").iterdir()}
    figures = Figures(server.file)
    assert {thread["lwp"] for thread in figures["threads"]} == lwps
    assert_threads_have_own_lwps(figures, 3)
