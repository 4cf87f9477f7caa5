"""A kill loses almost nothing."""

import contextlib
import os
import signal
import subprocess

from harness import Figures, build, profile, report, tool_command, tool_environment
from records import Records, eventually


@contextlib.contextmanager
def killed_afterwards(folder, scenario):
    command = tool_command("-q", "--vgdb=no", build("going_idle.c"), scenario)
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
        return file.exists() and Records(file).live_bytes >= 99_000_000

    with killed_afterwards(tmp_path, "block_in_every_way") as process:
        ways = dict(process.stdout.readline().split() for _ in range(22))
        with contextlib.suppress(AssertionError):
            eventually(lambda: all(map(is_written, ways)))
    assert [way for pid, way in ways.items() if not is_written(pid)] == []
    reasons = {Records(tmp_path / f"heapthr.out.{pid}").header["reason"] for pid in ways}
    assert reasons == {"checkpoint"}


def test_nothing_is_written_for_a_call_that_returns_at_once_or_for_little_growth(tmp_path):
    profile(tmp_path, build("going_idle.c"), "never_block")


def test_busy_program_is_written_by_the_clock(tmp_path):
    with killed_afterwards(tmp_path, "spin_until_written") as process:
        file = tmp_path / f"heapthr.out.{int(process.stdout.readline())}"
    assert Records(file).header["time_us"] >= 1_000_000
    assert "checkpoint" in report(file)


def test_program_that_stays_level_is_still_written(tmp_path):
    done = profile(tmp_path, build("going_idle.c"), "spin_until_written_again")
    assert Records(done.file).header["time_us"] >= 2_000_000


def test_heap_that_is_built_after_a_larger_one_was_freed_is_written(tmp_path):
    with killed_afterwards(tmp_path, "build_after_freeing_more") as process:
        file = tmp_path / f"heapthr.out.{int(process.stdout.readline())}"
        assert eventually(lambda: 100_000_000 <= Records(file).live_bytes < 101_000_000)


def test_checkpoints_can_be_turned_off(tmp_path):
    done = profile(tmp_path, "--checkpoints=no", build("going_idle.c"), "idle_and_look")
    assert done.figures().sum_in("keep", "live_bytes") == 100_000_000


def test_file_is_absent_or_whole_after_100_kills(tmp_path):
    done = profile(tmp_path, "-q", "--vgdb=no", build("going_idle.c"), "kill_writers")
    assert len(done.files) > 10
    # A kill between naming a finished file and renaming it leaves that file, whole as well.
    for file in tmp_path.iterdir():
        assert Records(file).live_bytes == 10 * 2**10
    assert len(list(tmp_path.glob(".*"))) < 20
    assert Figures(done.files[-1]).sum_in("keep", "allocs") == 2**10
