"""Calls that plain vgdb would fail at, be noticed in, or end the program with."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from controlled import Server, control, needs_root, remove_fallback, status_of
from harness import CONTROL, TIMEOUT_S, VALGRIND, Figures, execute, need
from memcached import Memcached

pytestmark = pytest.mark.slow

# Root may trace anything, until it gives that right up.
NO_PTRACE = [need("setpriv"), "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []


def test_blocked_calls_neither_fail_nor_lose_their_time_limit(tmp_path):
    with Server(tmp_path) as server:
        server.do("wait", 3)
        endings = []
        reader = threading.Thread(target=lambda: endings.extend(server.line() for _ in range(5)))
        reader.start()
        # A limit that began anew with each visit would never run out.
        for _ in range(100):
            if reader.is_alive():
                status_of(server.pid)
        assert sorted(endings) == [
            "epoll_wait: timed out",
            "nanosleep: timed out",
            "poll: timed out",
            "recv: Resource temporarily unavailable",
            "sigtimedwait: Resource temporarily unavailable",
        ]


def test_a_signal_still_interrupts_a_call_after_a_visit(tmp_path):
    with Server(tmp_path) as server:
        server.do("epoll")
        server.wait_until_blocked()
        status_of(server.pid)
        server.wait_until_blocked()
        os.kill(server.pid, signal.SIGUSR1)
        assert server.line() == "epoll_wait: Interrupted system call"


def test_a_daemon_answers_and_callers_take_turns(tmp_path):
    with Server(tmp_path) as server:
        server.do("daemon")
        assert server.pid != server.process.pid
        command = [*CONTROL, "snapshot", str(server.pid)]
        callers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
        names = sorted(caller.communicate()[0].split()[2] for caller in callers)
        assert names == ["snapshot", "snapshot.2", "snapshot.3"]


def test_without_ptrace_a_blocked_program_is_refused_and_waiting_works(tmp_path):
    with Server(tmp_path, "--checkpoints=no") as server:
        server.do("undumpable")
        server.wait_until_blocked()
        refusal = control("snapshot", server.pid, "refused", status=2, wrapper=NO_PTRACE)
        assert "ptrace is forbidden" in refusal
        assert "--wait=" in refusal
        control("snapshot", server.pid, "refused", "--wait=1", status=2, wrapper=NO_PTRACE)
        server.do()

        command = [*NO_PTRACE, *CONTROL, "snapshot", str(server.pid), "waited", "--wait=200"]
        caller = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        while caller.poll() is None:
            server.do()
            time.sleep(0.05)
        assert caller.returncode == 0
        names = [snapshot["name"] for snapshot in Figures(server.file)["snapshots"]]
        assert "waited" in names
        assert "refused" not in names


def test_a_program_that_takes_no_calls_is_told_apart(tmp_path):
    with Server(tmp_path, "--vgdb=no") as server:
        assert "without --vgdb=no" in control("status", server.pid, status=2)


@needs_root
def test_memcached_as_nobody(tmp_path):
    with Memcached(tmp_path, "--collect-atstart=no", user="nobody") as server:
        server.store_and_check("early", 1)
        control("start", server.pid)
        control("snapshot", server.pid, "idle")
        server.store_and_check("load", 50)
        written = Path(control("snapshot", server.pid, "loaded").split("wrote ")[1].strip())
        window = Figures(written, "--from=idle", "--to=loaded")
        # A slab page is 1 MiB, and a worker takes one for each new size of value.
        assert max(t["live_bytes"] for t in window["threads"] if t["number"] != 1) >= 1 << 20
        server.store_and_check("late", 1)
    remove_fallback(server.pid)
    assert server.process.returncode == 0
    assert "could not unlink" not in server.log.read_text()


@needs_root
def test_a_change_of_user_just_as_a_call_begins(tmp_path, monkeypatch):
    with Server(tmp_path) as server:
        server.do()
        # A vgdb that tells when it is started, and waits to be let through.
        os.mkfifo(tmp_path / "gate")
        real = Path(shutil.which(VALGRIND)).with_name("vgdb")
        (tmp_path / "vgdb").write_text(f'#!/bin/sh -p\nread _ <{tmp_path}/gate\nexec {real} "$@"\n')
        (tmp_path / "vgdb").chmod(0o755)
        monkeypatch.setenv("HEAPTHR_VALGRIND", str(tmp_path / "vgdb"))
        caller = subprocess.Popen([*CONTROL, "stop", str(server.pid)], stdout=subprocess.PIPE)
        with open(tmp_path / "gate", "w"):
            server.do("setuid")
        assert caller.communicate(timeout=TIMEOUT_S)[0] == b"collection is off\n"


@needs_root
def test_a_call_that_would_end_the_program_is_refused_and_the_way_out_works(tmp_path):
    with Server(tmp_path) as server:
        server.do("seteuid")
        refusal = control("status", server.pid, status=2)
        server.do()
        [way_out] = re.findall("`(chown .*)`", refusal)
        assert execute(shlex.split(way_out)).returncode == 0
        assert status_of(server.pid)["pid"] == server.pid


@needs_root
def test_a_changed_root_is_refused(tmp_path):
    with Server(tmp_path, f"--vgdb-prefix={tmp_path}/pipe") as server:
        status_of(server.pid)
        server.do("chroot")
        assert "changed its root" in control("status", server.pid, status=2)
