"""What has made correct programs hang or crash under other profilers."""

import os
import signal
import subprocess
import sys
import time

import pytest
from harness import (
    NATIVE,
    TIMEOUT_S,
    Figures,
    build,
    execute,
    profile,
    tool_command,
    tool_environment,
)
from records import Records

pytestmark = [pytest.mark.native_only, pytest.mark.slow]


def library(*flags):
    return build("hazards_library.c", "-shared", "-fpic", *flags)


def run(folder, *arguments, **keywords):
    return profile(folder, build("hazards.c"), *arguments, **keywords)


def kept(done):
    return sorted(Figures(file).sum_in("keep", "live_bytes") for file in done.files)


@pytest.mark.parametrize(
    "scenario, sizes",
    [
        ("first_allocation_under_thread_lock", [1000]),
        ("handler_on_smallest_stack", [1000]),
        ("cancellation", [20, 1000]),
        ("exit_while_cancelled", [1000]),
        ("errno_is_kept", [1000]),
    ],
)
def test_program_ends_well_and_is_counted(tmp_path, scenario, sizes):
    assert kept(run(tmp_path, scenario)) == sizes


def test_child_inherits_no_lock_from_threads_that_allocate(tmp_path):
    done = run(tmp_path, "fork_among_threads")
    assert [Records(file).header["reason"] for file in done.files] == ["exit"] * 9
    assert Figures(done.files[4]).sum_in("keep", "live_bytes") in (20, 1000)


def test_no_lock_is_taken_against_the_loaders_or_the_unwinders(tmp_path):
    figures = run(tmp_path, "loader_and_unwinder_locks", library()).figures()
    assert figures.sum_in("library_take", "allocs") == 100
    assert figures.sum_in("library_take", "frees") == 100


def test_static_thread_local_storage_is_left_for_a_late_library(tmp_path):
    """glibc keeps 1,664 bytes spare."""
    command = [build("hazards.c"), "load_library", library("-DTLS_SIZE=1500")]
    assert execute(command).returncode == 0
    assert kept(profile(tmp_path, *command)) == [1000]


def test_dlopen_searches_the_callers_runpath(tmp_path):
    program = build("hazards.c", f"-Wl,--enable-new-dtags,-rpath={library().parent}")
    figures = profile(tmp_path, program, "load_library", library().name).figures()
    assert figures.sum_in("library_take", "allocated_bytes") == 10


def test_deeply_bound_library_is_counted(tmp_path):
    figures = run(tmp_path, "deep_binding", library()).figures()
    assert figures.sum_in("library_take", "allocated_bytes") == 7010
    assert figures.sum_in("library_take", "live_bytes") == 7000
    assert figures.sum_in("take", "freed_bytes") == 300


def test_preloaded_shell_around_libcs_allocator_counts_once(tmp_path):
    shell = {"LD_PRELOAD": str(build("shell_allocator.c", "-shared", "-fpic"))}
    figures = run(tmp_path, "deep_binding", library(), env=shell).figures()
    assert figures.sum_in("keep", "allocs") == 1
    assert figures.sum_in("library_take", "allocs") == 2
    assert not figures.sites_in("malloc")


def test_first_allocation_takes_little_stack(tmp_path):
    command = [build("hazards.c", "-Wl,-z,now"), "stack_of_first_allocation"]
    assert int(profile(tmp_path, *command).stdout) < int(execute(command).stdout) + 4096


def test_program_may_close_and_reuse_every_descriptor(tmp_path):
    assert kept(run(tmp_path, "close_every_descriptor")) == [20, 1000]
    assert (tmp_path / "own").read_text() == "x"


@pytest.mark.parametrize("scenario", ["narrowest_filter", "strict_mode"])
def test_filter_that_allows_only_the_programs_own_calls(tmp_path, scenario):
    if execute([build("hazards.c"), scenario]).returncode != 0:
        pytest.skip(f"this machine doesn't allow {scenario}")
    figures = run(tmp_path, scenario).figures()
    assert figures.sum_in("keep", "live_bytes") == 1000
    assert figures.sum_in("take", "allocs") == 300_001


@pytest.mark.parametrize("action", ["refuses", "kills"])
def test_inherited_filter_may_forbid_a_change_of_scheduling(tmp_path, action):
    sandbox = build("without_call.c", "-DFORBIDDEN=SYS_sched_setscheduler")
    program = [build("sandboxed.c"), "keep_a_little"]
    done = execute([sandbox, action, *NATIVE, "--heapthr-out-file=out", *program], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert Records(tmp_path / "out").header["reason"] == "exit"


def test_kill_in_the_middle_of_events_loses_no_call_that_had_returned(tmp_path):
    count = tmp_path / "count"
    count.write_bytes(bytes(8))
    figures = run(tmp_path, "keep_until_killed", status=-signal.SIGKILL).figures()
    returned = int.from_bytes(count.read_bytes(), sys.byteorder)
    assert returned <= figures.sum_in("keep", "allocs") <= returned + 8


def test_program_that_is_stopped_in_the_middle_of_events_is_still_exact(tmp_path):
    command = tool_command("-q", build("hazards.c"), "stop_in_events")
    with subprocess.Popen(
        command, cwd=tmp_path, env=tool_environment(), stdout=subprocess.PIPE
    ) as process:
        try:
            for seconds in (0.4, 2.5, 0.4):  # past the collector's patience, and the agent's
                assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
                time.sleep(seconds)
                process.send_signal(signal.SIGCONT)
            count = int(process.communicate(timeout=TIMEOUT_S)[0])
        finally:
            process.kill()
    figures = Figures(tmp_path / f"heapthr.out.{process.pid}")
    assert figures.sum_in("take", "allocs") == figures.sum_in("take", "frees") == count
    assert figures["header"]["reason"] == "exit"
