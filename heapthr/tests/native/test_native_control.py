"""What heapthr_control can do with the native recorder alone, and whom a collector serves."""

import os
import re
import signal
import socket
import struct
from contextlib import ExitStack
from pathlib import Path

import pytest
from attaching import Program, attached, attached_program
from controlled import Server, control, needs_root, status_of
from harness import TIMEOUT_S, Figures

pytestmark = [pytest.mark.native_only, pytest.mark.slow]
NOBODY, DAEMON = 65534, 1


def connect(pid):
    sockets = Path("/proc/net/unix").read_text(errors="replace")
    name = re.search(rf"@(heapthr-control-\d+-{pid}-\w+)", sockets)[1]
    link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    link.settimeout(TIMEOUT_S)
    link.connect("\0" + name)
    return link


def is_served(pid, user):
    if (child := os.fork()) == 0:
        served = False
        try:
            os.setuid(user)
            with connect(pid) as link:
                link.send(b"status")
                served = link.recv(1) != b""
        finally:
            os._exit(served)
    return os.waitpid(child, 0)[1] != 0


def test_a_stopped_program_gets_an_answer(tmp_path):
    with Server(tmp_path) as server:
        server.do("grow", 5000)
        os.kill(server.pid, signal.SIGSTOP)
        assert status_of(server.pid)["threads"][1]["live_bytes"] == 5000
        os.kill(server.pid, signal.SIGCONT)


def test_a_daemon_is_reached_by_its_own_pid(tmp_path):
    with Server(tmp_path) as server:
        server.do("grow", 100)
        server.do("daemon")
        server.do("grow", 20)
        assert control("snapshot", server.pid, "now").endswith(f"wrote {server.file}\n")
        assert Figures(server.file).sum_in("grow", "live_bytes") == 120


def test_a_silent_client_holds_up_nobody_and_a_stopped_collector_is_named(tmp_path):
    with Server(tmp_path) as server, ExitStack() as links:
        server.do()
        link = links.enter_context(connect(server.pid))
        collector = struct.unpack("i", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4))[0]
        assert control("stop", server.pid) == "collection is off\n"
        os.kill(collector, signal.SIGSTOP)
        try:
            assert "did not answer" in control("status", server.pid, "--wait=0.1", status=2)
        finally:
            os.kill(collector, signal.SIGCONT)


@needs_root
def test_only_the_programs_user_and_root_are_served(tmp_path):
    with Server(tmp_path) as server:
        server.do()
        assert not is_served(server.pid, NOBODY)
        server.do("setuid")
        server.do("grow", 77)
        assert is_served(server.pid, NOBODY)
        assert not is_served(server.pid, DAEMON)
        assert status_of(server.pid)["threads"][1]["live_bytes"] == 77


def test_an_attached_program_is_listed_and_controlled(tmp_path):
    with Program(attached_program(), "churn") as program:
        with attached(tmp_path, program.pid) as recording:
            assert f" {program.pid} " in " " + control("list").replace("\n", " ")
            assert "took snapshot now" in control("snapshot", program.pid, "now")
        assert "now" in [snapshot["name"] for snapshot in recording.figures()["snapshots"]]
        assert "does not run under heapthr" in control("status", program.pid, status=2)
        program.finish(by_signal=True)
