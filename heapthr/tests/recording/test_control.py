"""heapthr_control's verbs, and gdb's monitor, on a program whose threads are all blocked."""

import os
import resource
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from controlled import Server, control, remove_fallback, status_of
from harness import CONTROL, TIMEOUT_S, VALGRIND, Figures, build, execute, need

pytestmark = pytest.mark.slow


@pytest.mark.both_recorders
def test_a_session(tmp_path, recorder):
    with Server(tmp_path, "--collect-atstart=no", "--checkpoints=no") as server:
        pid = server.pid
        assert "collection off" in control("status", pid)  # while it may still be starting
        [listed] = [line for line in control("list").split("\n") if line.split()[:1] == [str(pid)]]
        assert listed.endswith("/server")
        server.do("grow", 1)
        assert control("start", pid) == "collection is on\n"
        server.do("grow", 2000)
        answer = control("snapshot", pid, "two words")
        assert answer == f"took snapshot two words\nwrote {server.file}\n"
        server.do("grow", 30000)
        assert control("stop", pid) == "collection is off\n"
        server.do("grow", 4)

        status = status_of(pid)
        held = {t["number"]: (t["name"], t["live_bytes"]) for t in status["threads"][1:]}
        assert held == {3: ('a "worker"\t', 2000), 4: ('a "worker"\t', 30000)}
        assert (status["snapshots"], status["file"]) == (1, str(server.file))

        assert Figures(server.file).sum_in("grow", "live_bytes") == 2000
        control("write", pid)
        assert Figures(server.file, "--from=two words").sum_in("grow", "live_bytes") == 30000
        if recorder == "valgrind":
            assert "took snapshot leak-check\n" in control("leak-check", pid)


@pytest.mark.both_recorders
def test_top_shows_growth_and_ends_with_the_program(tmp_path):
    with Server(tmp_path) as server:
        server.do("grow", 1 << 20)
        command = [*CONTROL, "top", str(server.pid), "--interval=0.1", "--sort=grown"]
        top = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        rows = (line.split() for line in top.stdout)
        next(row for row in rows if row[:1] == ["2"])
        server.do("grow", 3 << 10)
        grown = next(row for row in rows if row[:1] == ["3"] and row[5] != "0")
        assert grown[5:9] == ["3.00", "KiB", "+3.00", "KiB"]
        assert next(row for row in rows if row[:1] == ["2"])[5:9] == ["1.00", "MiB", "0", "B"]
    assert list(rows)[-1] == ["process", str(server.pid), "has", "ended"]
    assert top.wait(TIMEOUT_S) == 0


def gdb_output(server, *commands):
    vgdb = Path(shutil.which(VALGRIND)).with_name("vgdb")
    connect = [f"set remotetimeout {TIMEOUT_S}", f"target remote | {vgdb} --pid={server.pid}"]
    commands = [*connect, *commands, "detach"]
    script = [word for command in commands for word in ("-ex", command)]
    done = execute([need("gdb"), "-nx", "-batch", "--readnever", *script, build("server.c")])
    return done.stdout + done.stderr


def test_gdb_monitor(tmp_path):
    with Server(tmp_path) as server:
        server.do("grow", 1234567)
        commands = ["monitor help", "monitor snap in-gdb", "monitor status", "monitor stop now"]
        output = gdb_output(server, *commands)
        for expected in ("leak_check [NAME]", "took snapshot in-gdb", " 1,234,567 ", "no argument"):
            assert expected in output


def test_a_call_while_gdb_is_connected_points_to_gdb(tmp_path):
    with Server(tmp_path) as server:
        server.do()
        server.wait_until_blocked()
        call = shlex.join(map(str, [*CONTROL, "status", server.pid]))
        output = gdb_output(server, f"shell {call}")
        assert f"gdb or vgdb is connected to process {server.pid}" in output
        assert "--wait" not in output


def test_snapshot_at_a_breakpoint_has_the_latest_allocation(tmp_path):
    with Server(tmp_path) as server:
        server.do()
        go = f"shell echo pause 1000 >/proc/{server.pid}/fd/0"
        stops = ["break stop_here", go, "continue", "continue", "continue"]
        output = gdb_output(server, *stops, "monitor snapshot third")
        assert "took snapshot third" in output
        assert server.line() == str(server.pid)
    figures = Figures(server.file, "--at=third")
    assert figures.sum_in("pause_between_allocations", "live_bytes") == 3000


def test_a_failed_write_is_a_failure(tmp_path):
    with Server(tmp_path, "--checkpoints=no") as server:
        server.do()
        limits = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (100, limits[1]))
        complaint = control("snapshot", server.pid, "kept", status=1)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, limits)
        remove_fallback(server.pid)
        assert "took snapshot kept" in complaint
        assert "not written" in complaint
        assert "too large" in complaint


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "which verb?"),
        (["snapshots", "1"], "Did you mean 'snapshot'?"),
        (["status"], "required: PID"),
        (["status", "-1"], "not a whole number"),
        (["status", "99999999"], "there is no process 99999999"),
        (["top", "1", "--interval=0"], "not a time"),
    ],
)
def test_a_bad_call_gets_one_line(arguments, expected):
    [line] = control(*arguments, status=2).splitlines()
    assert expected in line


def test_other_processes_are_left_alone(tmp_path):
    assert "does not run under heapthr" in control("write", os.getpid(), status=2)
    command = [VALGRIND, "-q", "--tool=none", build("server.c")]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as other:
        assert "runs under none, not heapthr" in control("write", other.pid, status=2)
        assert f" {other.pid} " not in " " + control("list").replace("\n", " ")
    assert other.returncode == 0
