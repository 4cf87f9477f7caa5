"""Forks, execs and the ways to end: each process leaves its own figures, in its own file."""

import signal

import pytest
from harness import Figures, build, is_native, profile, report

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]


@pytest.fixture
def run(tmp_path):
    def run(scenario, *options, **keywords):
        return profile(tmp_path, *options, build("process_lives.c"), scenario, **keywords)

    return run


def kept(file):
    return Figures(file).sum_in("keep", "live_bytes")


def kept_by_name(done):
    return {file.name: kept(file) for file in done.folder.iterdir()}


def test_fork_from_a_thread(run):
    done = run("fork_from_thread")
    parent, child = map(int, done.stdout.split())
    assert kept_by_name(done) == {f"heapthr.out.{parent}": 1300, f"heapthr.out.{child}": 1020}
    file = done.folder / f"heapthr.out.{child}"
    assert Figures(file).thread(2)["lwp"] == child
    assert Figures(file, "--from=fork").sum_in("keep", "allocated_bytes") == 20


def test_child_writes_beside_a_name_without_a_pid(run):
    done = run("fork_from_thread", "--heapthr-out-file=plain")
    child = done.stdout.split()[1]
    assert kept_by_name(done) == {"plain": 1300, f"{child}.plain": 1020}


def test_daemon_that_leaves_its_folder_and_closes_its_descriptors(run):
    assert sorted(kept_by_name(run("double_fork")).values()) == [1000, 1020, 1320]


@pytest.mark.parametrize("traced", ["yes", "no"])
def test_failed_exec_leaves_one_profile(run, traced):
    done = run("failed_exec", f"--trace-children={traced}", "--heapthr-out-file=plain")
    assert kept_by_name(done) == {"plain": 1020}


@pytest.mark.parametrize("scenario", ["exec_twice", "exec_by_descriptor"])
def test_exec_writes_the_profile_first(run, scenario):
    done = run(scenario)
    assert kept(done.file) == 1000
    assert done.figures()["header"]["reason"] == "exec"


def test_traced_execs_keep_each_program_apart(run):
    done = run("exec_twice", "--trace-children=yes", "--heapthr-out-file=plain")
    assert kept_by_name(done) == {"exec1.plain": 1000, "exec2.plain": 1020, "plain": 1300}


def test_spawned_programs_leave_no_copy_of_the_parent(run):
    assert list(kept_by_name(run("spawn_children")).values()) == [1000]


@pytest.mark.parametrize("name", ["heapthr.out.%p", "plain"])
def test_traced_spawned_programs_leave_their_own_profiles(run, name):
    done = run("spawn_children", "--trace-children=yes", f"--heapthr-out-file={name}")
    assert sorted(kept_by_name(done).values()) == [0, 0, 0, 1000]


def test_immediate_exit_flushes_nothing(run):
    assert run("child_drops_buffered_output").stdout == "once\n"


@pytest.mark.valgrind_only("--pages-as-heap")
def test_immediate_exit_flushes_nothing_without_the_preload(run):
    assert run("child_drops_buffered_output", "--pages-as-heap=yes").stdout == "once\n"


@pytest.mark.parametrize(
    ("scenario", "status", "reason"),
    [
        ("immediate_exit", 3, "exit"),
        ("abort", -signal.SIGABRT, "signal"),
        ("crash", -signal.SIGSEGV, "signal"),
        ("terminated", -signal.SIGTERM, "signal"),
    ],
)
def test_sudden_ends(run, scenario, status, reason):
    done = run(scenario, status=status)
    assert kept(done.file) == 1000
    assert done.figures()["header"]["reason"] == reason
    assert "kcachegrind" in done.stderr
    cause = signal.Signals(-status).name if is_native() and status < 0 else "a signal"
    assert ("exited after" if reason == "exit" else f"ended by {cause}") in report(done.file)


@pytest.mark.valgrind_only("the note on libc's clean-up")
def test_end_while_another_thread_holds_a_lock_of_libc(tmp_path):
    done = profile(tmp_path, build("lost_lock.c"), status=7)
    assert kept(done.file) == 1000
    assert "own buffers count as live" in done.stderr
