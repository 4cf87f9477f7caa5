"""What can't be attached to is refused with the way out, and runs on untouched."""

import os
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from attaching import HEAPTHR, Program, attach, attached, attached_program
from harness import SOURCE, TIMEOUT_S, build, execute, missing, need

WORDS = ("spawn", "request", "grow", "load")
CALL_NUMBERS = "/usr/include/x86_64-linux-gnu/asm/unistd_64.h"


def assert_refused(folder, program, *phrases, **keywords):
    done = attach(folder, program.pid, **keywords)
    assert done.returncode == 1
    assert all(phrase in done.stderr for phrase in phrases), done.stderr
    assert "heapthr_agent" not in Path(f"/proc/{program.pid}/maps").read_text()
    assert not list(folder.glob("*heapthr.out*"))


def without(capability):
    return [need("setpriv"), f"--bounding-set=-{capability}"] if os.getuid() == 0 else []


@pytest.mark.parametrize(
    ("compiler", "flags", "phrase"),
    [
        ("gcc", ["-static"], "linked statically"),
        ("gcc", ["-m32"], "32-bit"),
        ("musl-gcc", [], "musl"),
        ("gcc", ["-DOWN_MALLOC"], "allocator is linked into the executable"),
    ],
)
def test_unfit_executables(tmp_path, compiler, flags, phrase):
    with Program(build("waits_for_input.c", *flags, compiler=compiler)) as program:
        assert_refused(tmp_path, program, phrase, "heapthr PROGRAM")
        program.finish()


def test_no_permission(tmp_path):
    with Program(attached_program(), "private") as program:
        assert_refused(tmp_path, program, "CAP_SYS_PTRACE", prefix=without("sys_ptrace"))
        program.finish()


def wait_for_status(pid, pattern):
    while not re.search(pattern, Path(f"/proc/{pid}/status").read_text()):
        time.sleep(0.005)


def test_traced_stopped_or_recorded(tmp_path):
    with Program(attached_program()) as program:
        command = [need("strace"), "-qq", "-o", os.devnull, "-p", str(program.pid)]
        with subprocess.Popen(command) as tracer:
            try:
                wait_for_status(program.pid, rf"TracerPid:\s{tracer.pid}")
                assert_refused(tmp_path, program, f"process {tracer.pid} is tracing it")
            finally:
                tracer.terminate()
        program.send_signal(signal.SIGSTOP)
        wait_for_status(program.pid, r"State:\sT")
        assert_refused(tmp_path, program, "kill -CONT")
        program.send_signal(signal.SIGCONT)
        with attached(tmp_path, program.pid):
            assert "recording it already" in attach(tmp_path, program.pid).stderr
        program.finish()


def test_a_thread_and_a_process_whose_main_thread_has_ended(tmp_path):
    with Program(attached_program()) as program:
        [lwp, *_] = set(os.listdir(f"/proc/{program.pid}/task")) - {str(program.pid)}
        assert f"--attach={program.pid}." in attach(tmp_path, lwp).stderr
        program.ask("end_main")
        wait_for_status(program.pid, r"State:\sZ")
        assert_refused(tmp_path, program, "main thread has ended")


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--native"]], ids=["valgrind", "native"])
def test_a_program_that_was_started_under_heapthr(tmp_path, options):
    with Program(HEAPTHR, "-q", *options, attached_program(), cwd=tmp_path) as program:
        done = attach(tmp_path, program.pid)
        assert (done.returncode, "heapthr_control" in done.stderr) == (1, True), done.stderr
        program.finish()


@pytest.mark.parametrize(("scope", "phrase"), [(1, "CAP_SYS_PTRACE"), (3, "--native")])
def test_yama_is_named(tmp_path, scope, phrase):
    """The setting is a mock, which only heapthr sees."""
    script = f"""mount -t tmpfs none /proc/sys/kernel && mkdir /proc/sys/kernel/yama &&
        echo {scope} >/proc/sys/kernel/yama/ptrace_scope && exec "$@" """
    prefix = [need("unshare"), "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if execute([*prefix, "true"]).returncode != 0:
        missing("user namespaces")
    with Program(attached_program(), "private") as program:
        assert_refused(tmp_path, program, "kernel.yama.ptrace_scope", phrase, prefix=prefix)
        program.finish()


def test_no_thread_local_storage_is_left(tmp_path):
    plugin = build("attached_plugin.c", "-shared", "-fpic", "-DSTATIC_TLS")
    with Program(attached_program()) as program:
        copies = (shutil.copy(plugin, tmp_path / f"{n}.so") for n in range(1000))
        assert any(program.ask(f"open {copy}") == "no" for copy in copies)
        assert_refused(tmp_path, program, "glibc.rtld.optional_static_tls")
        assert program.ask("grow") == "ok"
        program.finish()


def test_strict_mode(tmp_path):
    with Program(attached_program()) as program:
        program.ask("grow")
        program.ask("strict")
        assert_refused(tmp_path, program, "strict mode")
        assert program.ask("echo") == "ok"


def test_an_older_glibc(tmp_path, monkeypatch):
    for name in ("heapthr-native", "heapthr_agent.so"):
        shutil.copy(Path(os.environ["HEAPTHR_LIB"]) / name, tmp_path)
    agent = tmp_path / "heapthr_agent.so"
    agent.write_bytes(agent.read_bytes().replace(b"GLIBC_2.2.5\0", b"GLIBC_9.9.9\0"))
    monkeypatch.setenv("HEAPTHR_LIB", str(tmp_path))
    with Program(attached_program()) as program:
        assert_refused(tmp_path, program, "lacks GLIBC_9.9.9")
        program.finish()


def sleeps_of(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s(\d+)", status, re.MULTILINE)[1])


@pytest.mark.slow
def test_no_thread_at_a_safe_place(tmp_path):
    with Program(attached_program(), "in_loader") as program:
        wait_for_status(program.pid, r"State:\sS")
        before = sleeps_of(program.pid)
        assert_refused(tmp_path, program, "no thread was at a safe place")
        # A stop counts as two, and begins the timeout of epoll_wait anew.
        assert sleeps_of(program.pid) - before <= 2
        program.finish()


@pytest.mark.slow
def test_a_write_that_is_being_completed_is_judged_by_its_callers(tmp_path):
    ours, theirs = socket.socketpair()
    with ours, theirs, Program(attached_program(), "write_in_loader", stdin=theirs) as program:
        ours.settimeout(TIMEOUT_S)
        theirs.close()
        wait_for_status(program.pid, r"State:\sS")
        assert_refused(tmp_path, program, "no thread was at a safe place")
        assert len(ours.makefile("rb").read()) == 4 << 20
        program.finish()


def filtered(*names, only=False):
    if os.getuid() != 0 or "Seccomp:\t0" not in Path("/proc/self/status").read_text():
        missing("the right to read seccomp filters")
    numbers = dict(re.findall(r"__NR_(\w+) (\d+)", Path(CALL_NUMBERS).read_text()))
    return Program(attached_program(), "filter", *["only"] * only, *map(numbers.get, names))


def test_a_filter_that_kills_for_our_calls(tmp_path):
    with filtered("memfd_create", "ppoll", "reboot") as program:
        assert_refused(tmp_path, program, "forbids what the agent needs: memfd_create, ppoll.")
        assert_refused(tmp_path, program, "CAP_SYS_ADMIN", prefix=without("sys_admin"))
        program.finish()


@pytest.mark.parametrize("options", [[], ["--sample=1K"]], ids=["exact", "sampled"])
def test_the_calls_that_are_judged_are_all_that_the_agent_makes(tmp_path, options):
    judged = re.findall(
        r"^ +CALL\((\w+),", (SOURCE / "native/attach/seccomp.c").read_text(), re.MULTILINE
    )
    own = [
        "write",
        "pause",
        "clone3",
        "clone",
        "rseq",
        "set_robust_list",
        "rt_sigaction",
        "exit_group",
        "getcwd",
    ]
    with filtered(*judged, *own, only=True) as program:
        with attached(tmp_path, program.pid, *options) as recording:
            assert [program.ask(word) for word in WORDS] == ["ok"] * len(WORDS)
        assert "no" in map(program.ask, ["grow", "patched"] * 100)
        program.finish()
    live_bytes = recording.figures().sum_in("grow", "live_bytes")
    assert live_bytes == pytest.approx(100_000, rel=0.5 if options else 0)


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["--attach=redis"], "number of one process"),
        (["--attach"], "number of one process"),
        (["--attach=999999999"], "no such process"),
        (["--attach=999999999", "--duration=60"], "with its unit"),
        (["--attach=999999999", "true"], "Leave out the program"),
        (["--duration=1s", "true"], "needs --attach"),
    ],
)
def test_bad_command_lines(tmp_path, words, phrase):
    done = execute([HEAPTHR, *words], cwd=tmp_path)
    assert done.returncode == 1
    assert phrase in done.stderr
