"""The program keeps its identity, and either side may die."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from collectors import collector_of
from harness import (
    TIMEOUT_S,
    Figures,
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
from records import Records, eventually

pytestmark = pytest.mark.native_only
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can do that")


def run(folder, scenario, *options, **keywords):
    return profile(folder, *options, build("native_lives.c"), scenario, **keywords)


def kept(files):
    return sorted(Figures(file).sum_in("keep", "live_bytes") for file in files)


@contextlib.contextmanager
def running(folder, *arguments, **variables):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = tool_command(*arguments)
    with subprocess.Popen(
        command, cwd=folder, env=tool_environment(**variables), text=True, **pipes
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_kill_loses_nothing(tmp_path):
    done = run(tmp_path, "killed", "--checkpoints=no", status=-signal.SIGKILL)
    assert kept(done.files) == [1000 + 100_000 * 10]
    assert "ended by SIGKILL" in report(done.file)


def test_exit_that_passes_libc_by_is_told_from_a_kill(tmp_path):
    assert run(tmp_path, "raw_exit", status=5).figures()["header"]["reason"] == "exit"


def test_exec_that_passes_libc_by_ends_the_recording(tmp_path):
    with running(tmp_path, build("native_lives.c"), "raw_exec") as process:
        file = tmp_path / f"heapthr.out.{process.pid}"
        eventually(lambda: file.exists() and Records(file).header["reason"] == "exec")
        assert process.poll() is None
    assert kept([file]) == [1000]


@pytest.mark.parametrize(
    "scenario, sizes",
    [
        ("bare_fork", [1020, 1300]),
        ("raw_clone", [1020, 1300]),
        pytest.param("fork_as_another_user", [1020, 1300], marks=as_root),
        ("vfork_and_exit", [1300]),
        ("become_daemon", [1000, 1020]),
    ],
)
def test_each_process_has_its_own_blocks(tmp_path, scenario, sizes):
    assert kept(run(tmp_path, scenario).files) == sizes


def test_program_keeps_its_pid_parent_and_status_and_the_file_is_whole_by_then(tmp_path):
    with running(tmp_path, build("native_lives.c"), "tell_of_self") as process:
        assert process.wait(TIMEOUT_S) == 7
        assert Records(tmp_path / f"heapthr.out.{process.pid}").header["reason"] == "exit"
        assert process.stdout.read() == f"{process.pid} {os.getpid()}\n"


@pytest.mark.parametrize("role", ["pid 1", "subreaper"])
def test_program_that_would_adopt_the_collector_has_no_extra_child(tmp_path, role):
    program = build("native_lives.c")
    prefix = [program, "run_as_subreaper"]
    if role == "pid 1":
        prefix = [need("unshare"), "--map-root-user", "--pid", "--fork"]
        if execute([*prefix, "true"]).returncode != 0:
            missing("the right to make a pid namespace")
    for scenario, status in [("tell_of_self", 7), ("killed", 137 if role == "pid 1" else -9)]:
        command = tool_command(f"--heapthr-out-file={scenario}", program, scenario)
        done = execute([*prefix, *command], cwd=tmp_path, env=tool_environment())
        assert done.returncode == status, done.stderr
    assert kept(tmp_path.iterdir()) == [1000, 1_001_000]


def test_proc_of_an_outer_pid_namespace_is_not_taken_for_the_programs(tmp_path):
    prefix = [need("unshare"), "--map-root-user", "--pid", "--fork"]
    if execute([*prefix, "true"]).returncode != 0:
        missing("the right to make a pid namespace")
    options = ["--heapthr-out-file=out", "--leak-check=yes"]
    command = tool_command(*options, build("sandboxed.c"), "keep_a_little")
    done = execute([*prefix, *command], cwd=tmp_path, env=tool_environment())
    assert "/proc is that of another pid namespace" in done.stderr
    assert Figures(tmp_path / "out").sum_in("after", "live_bytes") == 1000
    assert "unnamed" not in Records(tmp_path / "out").notes
    # In the namespace, pid 1 is heapthr itself.
    done = execute([*prefix, *tool_command("--attach=1")], cwd=tmp_path, env=tool_environment())
    assert done.returncode == 1
    assert "/proc is that of another pid namespace" in done.stderr


@pytest.mark.parametrize("preload", [{}, {"LD_PRELOAD": "libm.so.6"}], ids=["none", "own"])
def test_environment_and_descriptors_are_as_without_it(tmp_path, preload):
    command = [need("sh"), "-c", "env | sort; ls /proc/self/fd"]
    plain = execute(command, cwd=tmp_path, env=tool_environment(**preload))
    assert profile(tmp_path, *command, env=preload).stdout == plain.stdout


@pytest.mark.parametrize("before", [[], ["--trace-children=yes", "env"]], ids=["first", "traced"])
def test_preloaded_library_is_in_the_program_and_not_in_its_collector(tmp_path, before):
    command = *before, build("native_lives.c"), "wait_then_churn"
    library = "libjemalloc.so.2"
    with running(tmp_path, *command, LD_PRELOAD=library) as process:
        assert process.stdout.readline() == "ready\n"
        assert library in Path(f"/proc/{process.pid}/maps").read_text()
        assert library not in Path(f"/proc/{collector_of(process)}/maps").read_text()


def test_summary_is_written_in_whole_lines(tmp_path):
    """Those of several processes then can't mix within a line. The socket keeps writes apart."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    command = tool_command(build("three_calls.c"))
    with ours, subprocess.Popen(command, cwd=tmp_path, env=tool_environment(), stderr=theirs):
        theirs.close()
        writes = list(iter(lambda: ours.recv(1 << 16), b""))
    assert b"all threads" in b"".join(writes)
    assert all(text.endswith(b"\n") for text in writes)


def test_traced_program_is_followed_through_an_empty_environment(tmp_path):
    command = [need("env"), "-i", build("native_lives.c"), "vfork_and_exit"]
    assert kept(profile(tmp_path, "--trace-children=yes", *command).files) == [0, 1300]


def test_collector_lets_go_of_standard_error_when_the_program_does(tmp_path):
    with running(tmp_path, need("sh"), "-c", "exec 2>/dev/null; read line") as process:
        assert process.stderr.read() == ""
        assert process.poll() is None


def test_program_runs_on_when_the_collector_is_killed(tmp_path):
    with running(tmp_path, build("native_lives.c"), "wait_then_churn") as process:
        assert process.stdout.readline() == "ready\n"
        os.kill(collector_of(process), signal.SIGKILL)
        assert process.communicate("\n", TIMEOUT_S)[0] == "done\n"
    assert process.returncode == 0


def test_a_leak_gate_fails_when_the_collector_is_killed(tmp_path):
    gate = ("--leak-check=full", "--error-exitcode=9")
    with running(tmp_path, *gate, build("native_lives.c"), "wait_then_churn") as process:
        assert process.stdout.readline() == "ready\n"
        os.kill(collector_of(process), signal.SIGKILL)
        output, errors = process.communicate("\n", TIMEOUT_S)
    assert (process.returncode, output) == (9, "done\n")
    assert errors.count("no leak search was made") == 1


@pytest.mark.slow
def test_recording_is_cut_when_the_collector_stands_still(tmp_path):
    with running(tmp_path, build("native_lives.c"), "wait_then_churn") as process:
        assert process.stdout.readline() == "ready\n"
        collector = collector_of(process)
        os.kill(collector, signal.SIGSTOP)
        try:
            process.stdin.close()
            assert process.wait(TIMEOUT_S) == 0
        finally:
            os.kill(collector, signal.SIGCONT)
        assert "no sign of life" in process.stderr.read()
    figures = Run(tmp_path, 0, "", "").figures()
    assert "cut" in [note["kind"] for note in figures["notes"]]
    assert "was cut" in report("--fail-if=total:peak>1G", Run(tmp_path, 0, "", "").file, status=2)
    assert 0 < figures.sum_in("take", "allocs") < 1_000_000


def test_untouched_blocks_beyond_valgrinds_address_space(tmp_path):
    assert run(tmp_path, "untouched_blocks").figures().sum_in("take", "live_bytes") == 200 << 30


def refusal(folder, *arguments, status=1):
    done = profile(folder, *arguments, status=status)
    assert not done.files and not done.stdout
    return done.stderr


def test_programs_that_take_no_preload_are_refused(tmp_path):
    static = build("three_calls.c", "-static")
    assert "statically linked" in refusal(tmp_path, static)
    script = tmp_path / "script"
    script.write_text(f"#! {static} -x\n")
    script.chmod(0o755)
    assert "statically linked" in refusal(tmp_path, script)
    musl = build("three_calls.c", "-Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1")
    assert "uses musl" in refusal(tmp_path, musl)
    narrow = tmp_path / "narrow"
    narrow.write_bytes(b"\x7fELF\x01\x01\x01" + bytes(9) + b"\x02\0\x03\0\x01" + bytes(31))
    narrow.chmod(0o755)
    assert "32-bit" in refusal(tmp_path, narrow)


@as_root
def test_setuid_program_is_refused(tmp_path):
    program = Path(shutil.copy(need("true"), tmp_path))
    os.chown(program, 65534, -1)
    program.chmod(0o4700)
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("this disk ignores the setuid bit")
    assert "gains rights" in refusal(tmp_path, program)


def test_missing_program_and_foreign_options_are_refused(tmp_path):
    assert "command not found" in refusal(tmp_path, "no-such-program", status=127)
    assert "Valgrind recorder" in refusal(tmp_path, "--toggle-collect=main", need("true"))
    assert "no such option" in refusal(tmp_path, "--vgdb=yes", need("true"))
