"""Threads that start and end in unusual ways."""

import pytest
from harness import (
    Run,
    build,
    execute,
    missing,
    need,
    profile,
    report,
    tool_command,
    tool_environment,
)

pytestmark = pytest.mark.both_recorders


@pytest.fixture
def run(tmp_path):
    def run(scenario, *options, **keywords):
        return profile(tmp_path, *options, build("thread_lives.c"), scenario, **keywords)

    return run


def kept(figures):
    """The bytes that each thread has kept through the program's `keep`."""
    numbers = {site["thread"] for site in figures.sites_in("keep")}
    return {number: figures.sum_in("keep", "live_bytes", number) for number in numbers}


def test_detached_cancelled_and_running_at_exit(run):
    assert kept(run("detached_cancelled_running").figures()) == {2: 200, 3: 300, 4: 400, 5: 500}


def test_main_ends_first(run):
    figures = run("main_ends_first").figures()
    assert kept(figures) == {1: 100, 2: 200}
    assert figures.thread(2)["name"] == "survivor"
    assert figures["header"]["reason"] == "exit"


def test_allocation_in_destructor(run):
    figures = run("allocation_in_destructor").figures()
    assert kept(figures) == {2: 200}
    assert figures.thread(2)["freed_bytes"] == 1000


def test_failed_clone_takes_no_number(run):
    figures = run("failed_clone").figures()
    assert [thread["number"] for thread in figures["threads"]] == [1, 2]
    assert kept(figures) == {2: 200}


def test_reused_lwp(tmp_path):
    isolated = [need("unshare"), "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if execute([*isolated, "true"]).returncode != 0:
        missing("the right to make a pid namespace")
    command = tool_command(build("thread_lives.c"), "reused_lwp")
    done = execute([*isolated, *command], cwd=tmp_path, env=tool_environment())
    assert done.stdout == "501\n501\n", done.stderr
    figures = Run(tmp_path, done.returncode, done.stdout, done.stderr).figures()
    assert figures.thread(2)["lwp"] == figures.thread(3)["lwp"] == 501
    assert kept(figures) == {2: 200, 3: 300}


def test_coroutine_is_charged_to_the_thread_that_runs_it(run):
    figures = run("coroutine_moves").figures()
    assert kept(figures) == {2: 0, 3: 300}
    assert [(h["to"], h["bytes"]) for h in figures["handoffs"] if h["from"] == 2] == [(3, 200)]
    assert {site["frames"][1]["function"] for site in figures.sites_in("keep")} == {"wander"}


def test_openmp(tmp_path):
    environment = {"OMP_WAIT_POLICY": "passive"}
    done = profile(tmp_path, build("openmp.c", "-fopenmp"), env=environment)
    figures = done.figures()
    by_lwp = {figures.thread(number)["lwp"]: size for number, size in kept(figures).items()}
    assert by_lwp == dict(map(int, line.split()) for line in done.stdout.splitlines())
    assert len(by_lwp) == 4


@pytest.mark.valgrind_only("the core's limit on threads")
def test_profile_is_written_before_the_core_gives_up_on_threads(run):
    done = run("too_many_at_once", "--max-threads=12", status=1)
    # The core keeps one slot unused, and main has another.
    assert kept(done.figures()) == {number: 100 for number in range(2, 12)}
    assert "Raise --max-threads" in " ".join(report(done.file).split())


def test_more_threads_is_the_way_out(run):
    assert sum(kept(run("too_many_at_once", "--max-threads=60").figures()).values()) == 5000


def test_threads_past_the_limit_share_a_row_for_each_creating_stack(run):
    done = run("two_kinds_of_short_threads", "--max-thread-rows=5")
    figures = done.figures()
    assert kept(figures) == {2: 10, 3: 1000, 4: 10, 5: 1000, 6: 18 * 10, 7: 18 * 1000}
    assert [(t["lwp"], t["threads"]) for t in figures["threads"][5:]] == [(None, 18), (None, 18)]
    assert "--max-thread-rows" in done.stderr
    assert "--max-thread-rows" in report(done.file)
