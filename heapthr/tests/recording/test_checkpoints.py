"""A kill loses almost nothing."""

import contextlib
import os
import signal
import subprocess

import pytest
from harness import Figures, build, is_native, profile, report, tool_command, tool_environment
from records import Records, eventually

pytestmark = pytest.mark.both_recorders


def quietly():
    return ["-q"] if is_native() else ["-q", "--vgdb=no"]


@contextlib.contextmanager
def killed_afterwards(folder, scenario):
    command = tool_command(*quietly(), build("going_idle.c"), scenario)
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen(
        command, cwd=folder, env=tool_environment(), text=True, start_new_session=True, **pipes
    ) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def test_heap_is_written_before_every_way_of_going_idle(tmp_path):
    def is_written(pid):
        file = tmp_path / f"heapthr.out.{pid}"
        return file.exists() and Records(file).live_bytes >= 3_000_000

    with killed_afterwards(tmp_path, "block_in_every_way") as process:
        ways = dict(process.stdout.readline().split() for _ in range(25))
        with contextlib.suppress(AssertionError):
            eventually(lambda: all(map(is_written, ways)))
        assert [way for pid, way in ways.items() if not is_written(pid)] == []
        reasons = {Records(tmp_path / f"heapthr.out.{pid}").header["reason"] for pid in ways}
    assert reasons == {"checkpoint"}


@pytest.mark.valgrind_only("it is the tool that looks at system calls")
def test_nothing_is_written_for_a_call_that_returns_at_once_or_for_little_growth(tmp_path):
    profile(tmp_path, build("going_idle.c"), "never_block")


def test_busy_program_is_written_by_the_clock(tmp_path):
    with killed_afterwards(tmp_path, "spin_until_written") as process:
        file = tmp_path / f"heapthr.out.{int(process.stdout.readline())}"
        assert Records(file).header["time_us"] >= 1_000_000
        assert "checkpoint" in report(file)


@pytest.mark.slow
def test_program_that_stays_level_is_still_written(tmp_path):
    done = profile(tmp_path, build("going_idle.c"), "spin_until_written_again")
    assert Records(done.file).header["time_us"] >= 2_000_000


def test_a_spike_a_mapping_a_fall_and_a_move_are_written_before_going_idle(tmp_path):
    def is_written(pid, change):
        file = tmp_path / f"heapthr.out.{pid}"
        if not file.exists():
            return False
        records = Records(file)
        sites = records.table("sites")
        allocated = sum(site.get("allocated_bytes", 0) for site in sites)
        return {
            "spike": records.header["peak_bytes"] >= 5_000_000,
            "map": sum(site.get("mapped_bytes", 0) for site in sites) >= 2 << 20,
            "fall": allocated >= 3_000_000 and records.live_bytes < 100_000,
            "move": allocated >= 6_000_000,
        }[change]

    with killed_afterwards(tmp_path, "change_and_block") as process:
        changes = dict(process.stdout.readline().split() for _ in range(4))
        with contextlib.suppress(AssertionError):
            eventually(lambda: all(map(is_written, changes, changes.values())))
        assert [change for pid, change in changes.items() if not is_written(pid, change)] == []


def test_burst_just_before_a_kill_is_written(tmp_path):
    done = profile(tmp_path, *quietly(), build("going_idle.c"), "burst_and_die")
    pids = done.stdout.split()[::2]
    assert len(pids) == 2
    for pid in pids:
        records = Records(tmp_path / f"heapthr.out.{pid}")
        assert records.header["reason"] == ("signal" if is_native() else "checkpoint")
        assert records.live_bytes >= (300_000_000 if is_native() else 249_000_000)


@pytest.mark.valgrind_only("the tool writes within the call that blocks")
def test_heap_that_rises_and_falls_is_not_written_each_time(tmp_path):
    n_written, seconds = profile(tmp_path, build("going_idle.c"), "rise_and_fall").stdout.split()
    assert 2 <= int(n_written) <= 23 + 5 * float(seconds)


@pytest.mark.valgrind_only("it is the tool that looks at system calls")
def test_idle_threads_are_not_looked_at_for_each_blocking_call(tmp_path):
    done = profile(tmp_path, build("going_idle.c"), "work_among_idle_threads")
    assert int(done.stdout) < 1000 * 15  # a look at each of the 100 would make it over 100 a turn


@pytest.mark.slow
def test_checkpoints_can_be_turned_off(tmp_path):
    done = profile(tmp_path, "--checkpoints=no", build("going_idle.c"), "idle_and_look")
    assert done.figures().sum_in("keep", "live_bytes") == 3_000_000


@pytest.mark.slow
def test_file_is_absent_or_whole_after_100_kills(tmp_path):
    done = profile(tmp_path, *quietly(), build("going_idle.c"), "kill_writers")
    assert len(done.files) > 10
    # A kill between naming a finished file and renaming it leaves that file, whole as well.
    for file in tmp_path.iterdir():
        assert Records(file).live_bytes == 10 * 2**10
    assert len(list(tmp_path.glob(".*"))) < 20
    assert Figures(done.files[-1]).sum_in("keep", "allocs") == 2**10
