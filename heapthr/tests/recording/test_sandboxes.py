"""A program that confines itself runs as it would, and its profiles stay where they belong."""

import shlex
import subprocess

import pytest
from harness import (
    Figures,
    build,
    execute,
    is_native,
    need,
    profile,
    tool_command,
    tool_environment,
)
from records import Records

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]
NOT_ALLOWED = 77


def run(folder, scenario, *options):
    done = profile(folder, *options, build("sandboxed.c"), scenario, status=None)
    if done.status == NOT_ALLOWED:
        pytest.skip(f"this machine doesn't allow {scenario}")
    assert done.status == 0, done.stderr
    return done


def test_calls_that_a_filter_forbids_are_left_out(tmp_path):
    done = run(tmp_path, "forbid_trifles", "--heapthr-out-file=out")
    assert Figures(tmp_path / "out").sum_in("after", "live_bytes") == 10_000_000
    assert Records(tmp_path / "out").header["reason"] == "exit"
    assert is_native() or "seccomp filter" in done.stderr


@pytest.mark.native_only
@pytest.mark.parametrize("scenario", ["forbid_madvise", "forbid_stat"])
def test_agent_does_without_the_calls_of_its_own_upkeep(tmp_path, scenario):
    assert run(tmp_path, scenario).figures().sum_in("after", "live_bytes") == 4096


def test_profile_is_written_before_a_filter_that_forbids_it(tmp_path):
    done = run(tmp_path, "forbid_writing_in_all")
    figures = done.figures()
    assert figures.sum_in("before", "live_bytes") == 1000
    assert figures.sum_in("after", "live_bytes") == (10_000_000 if is_native() else 0)
    if not is_native():
        assert "forbids openat" in done.stderr
        assert "--native" in Records(done.file).notes["seccomp"]


def test_filter_of_one_thread_leaves_the_others_free_to_write(tmp_path):
    done = run(tmp_path, "forbid_writing_in_one_thread")
    assert done.figures().sum_in("after", "live_bytes") == 10_000_000


def test_processes_with_one_pid_in_several_namespaces_keep_their_own_files(tmp_path):
    done = run(tmp_path, "pid_namespaces", "-q")
    sizes = sorted(Records(file).live_bytes for file in done.files)
    assert sizes == [0, 100_000, 100_001, 200_000, 200_001, 300_000, 300_001]
    assert done.stderr == ""
    assert len({Records(file).header["pid"] for file in done.files}) == 7


def test_programs_that_start_in_several_namespaces_keep_their_own_files(tmp_path):
    private = [need("unshare"), "--pid", "--fork", "--mount-proc"]
    if execute([*private, "true"]).returncode != 0:
        pytest.skip("this system gives no private pids")
    container = shlex.join([*private, str(build("sandboxed.c")), "keep_a_little"])
    script = f"{container}; {container}; :"
    done = profile(tmp_path, "-q", "--trace-children=yes", need("sh"), "-c", script)
    commands = [Records(file).header["command"] for file in done.files]
    assert commands.count([str(build("sandboxed.c")), "keep_a_little"]) == 2


@pytest.mark.parametrize("scenario", ["enter_jail", "cover_folder"])
def test_profile_stays_in_its_folder_when_the_name_leads_elsewhere(tmp_path, scenario):
    twin = tmp_path / "jail" / tmp_path.relative_to("/")
    twin.mkdir(parents=True)
    assert run(tmp_path, scenario).figures().sum_in("after", "live_bytes") == 1000
    assert list(twin.iterdir()) == []


@pytest.mark.valgrind_only("it is Valgrind that hangs")
def test_profile_and_warning_come_before_a_wait_on_io_uring(tmp_path):
    command = tool_command("-q", "--vgdb=no", build("sandboxed.c"), "wait_on_ring")
    with subprocess.Popen(
        command, cwd=tmp_path, env=tool_environment(), stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            warning = process.stderr.readline()
            if not warning and process.wait() == NOT_ALLOWED:
                pytest.skip("this machine doesn't allow io_uring")
        finally:
            process.kill()
    assert "io_uring_enter" in warning and "heapthr --native" in warning
    file = tmp_path / f"heapthr.out.{process.pid}"
    assert Figures(file).sum_in("before", "live_bytes") == 1000
    assert "io-uring" in Records(file).notes
