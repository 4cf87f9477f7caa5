# SPDX-License-Identifier: GPL-2.0-or-later
"""Sends one monitor command through vgdb, and gives the tool's answer."""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
import re
import shutil
import struct
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from ..errors import ReportError
from . import process as processes
from . import reach
from .process import Process

# Without ptrace: how long to watch for a sign of life, and then to wait for the call's turn.
_WATCH_S, _BLOCKED_S = 1.5, 3
BUSY_S = 60
_EXIT_S = 0.5
_FAILURE = "error: "


class Unanswered(ReportError):
    """The program is blocked, and may answer later."""


class Failed(ReportError):
    """The tool took the command, but could not do all of it."""


def program() -> str:
    """The vgdb of the Valgrind that heapthr was built for, or else any."""
    folders = []
    if valgrind := shutil.which(os.environ.get("HEAPTHR_VALGRIND", "")):
        folders.append(os.path.dirname(valgrind))
    # `make install` leaves a link beside the scripts.
    folders += [str(Path(__file__).resolve().parents[2] / "scripts"), *os.get_exec_path()]
    if found := shutil.which("vgdb", path=os.pathsep.join(folders)):
        return found
    raise ReportError("can't find vgdb, which comes with Valgrind: put its folder on PATH.")


def call(pid: int, command: str, wait_s: float | None = None) -> str:
    """`wait_s` is how long the program may take to accept the command, not to carry it out."""
    was_ours = not has_ended(pid)
    try:
        return _call(*reach.find(pid), command, wait_s)
    except (Failed, Unanswered):
        raise
    except (ReportError, OSError):
        # A program on its way out fails a call in many ways. Report only that it ended.
        if was_ours and _ends_within(pid, _EXIT_S):
            raise processes.Ended.before_answering(pid) from None
        raise


def _call(process: Process, pipes: reach.Pipes, command: str, wait_s: float | None) -> str:
    with _turn(process, pipes, wait_s or BUSY_S):
        process = processes.read(process.pid)
        obstacle = reach.why_no_ptrace(process)
        if obstacle and wait_s is None and not reach.runs_within(process, _WATCH_S):
            raise _connected(process) if _is_locked(pipes) else _blocked(process, obstacle)
        limit_s = math.ceil(wait_s or (_BLOCKED_S if obstacle else BUSY_S))
        options = [
            f"--pid={process.pid}",
            f"--vgdb-prefix={pipes.root}{pipes.prefix}",
            f"--cmd-time-out={limit_s}",
            f"--max-invoke-ms={0 if obstacle else 100}",
        ]
        answer, complaint = _run(process, pipes, [program(), *options, command], not obstacle)
    if not answer:
        raise _no_answer(process, complaint, obstacle, limit_s, wait_s is not None)
    return unless_failed(answer)


def unless_failed(answer: str) -> str:
    done, _, failure = ("\n" + answer).partition("\n" + _FAILURE)
    if failure:
        done = re.sub(r"(?m)^==\d+==.*", "", done)  # The tool's log says the same again.
        raise Failed(" ".join(f"{done.strip()}; {failure}".removeprefix("; ").split()))
    return answer


def _is_locked(pipes: reach.Pipes) -> bool:
    """Whether some vgdb is connected."""
    with open(pipes.shared, "rb") as shared:
        try:
            os.lockf(shared.fileno(), os.F_TEST, 1)
        except PermissionError:
            return True
    return False


def _connected(process: Process) -> ReportError:
    return ReportError(
        f"gdb or vgdb is connected to process {process.pid}: use its `monitor` command."
    )


def _blocked(process: Process, obstacle: str) -> ReportError:
    return Unanswered(
        f"all threads of process {process.pid} are blocked, and {obstacle}. Nothing was done. "
        "Add --wait=SECONDS, and the call is served when the program next wakes. "
        "Or read its latest checkpoint with heapthr_print."
    )


def _no_answer(
    process: Process, complaint: str, obstacle: str | None, limit_s: int, waited: bool
) -> ReportError:
    pid = process.pid
    if "Cannot acquire lock" in complaint:
        return _connected(process)
    if "did not handle a command" not in complaint:
        return ReportError(f"vgdb got no answer from process {pid}: {' '.join(complaint.split())}")
    if obstacle and not waited:
        return _blocked(process, obstacle)
    return Unanswered(f"process {pid} did not answer in {limit_s} s: try a longer --wait.")


@contextlib.contextmanager
def _turn(process: Process, pipes: reach.Pipes, wait_s: float) -> Iterator[None]:
    """vgdb fails while another is connected, so callers queue. Its own lock is of another kind."""
    deadline = time.monotonic() + wait_s
    with open(pipes.shared, "rb") as shared:
        while True:
            try:
                fcntl.flock(shared, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise Unanswered(
                        f"another call to process {process.pid} is under way: try a longer --wait."
                    ) from None
                time.sleep(0.05)
        yield


def has_ended(pid: int) -> bool:
    """Whether it is gone, or has replaced its program and left the tool behind."""
    try:
        return not processes.read(pid).is_profiled
    except processes.Ended:
        return True


def _ends_within(pid: int, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (ended := has_ended(pid)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return ended


def _run(process: Process, pipes: reach.Pipes, command: list[str], traces: bool) -> tuple[str, str]:
    def share_real_user() -> None:
        # The core only answers a vgdb that it may signal. The effective user keeps its rights.
        if os.geteuid() == 0:
            os.setresuid(process.users.effective, 0, 0)

    # A vgdb that dies while it holds the program under ptrace ends the program. So no signal from
    # the terminal reaches it, and one that traces is left to finish.
    vgdb = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "LC_ALL": "C"},
        start_new_session=True,
        preexec_fn=share_real_user,  # noqa: PLW1509 (there are no threads)
    )
    with contextlib.ExitStack() as until_done:
        if not traces:
            until_done.callback(vgdb.terminate)
        while True:
            try:
                answer, complaint = vgdb.communicate(timeout=1)
                return answer.decode(errors="surrogateescape"), complaint.decode(errors="replace")
            except subprocess.TimeoutExpired:
                if has_ended(process.pid):
                    vgdb.kill()
            with contextlib.suppress(OSError, processes.Ended):
                if processes.read(process.pid).users != process.users:
                    until_done.callback(os.close, _vouch(vgdb.pid, process, pipes))


def _vouch(vgdb_pid: int, process: Process, pipes: reach.Pipes) -> int:
    """Frees a call from its deadlock, if the program has changed user since vgdb was started.

    The core then takes vgdb for dead and won't open the FIFO that vgdb waits for. So it is given
    its own pid to check, and the FIFO is opened in its place: the result is that descriptor.
    """
    with open(os.open(pipes.shared, os.O_RDWR | os.O_NOFOLLOW), "r+b", buffering=0) as shared:
        if (place := shared.read().rfind(struct.pack("i", vgdb_pid))) >= 0:
            os.pwrite(shared.fileno(), struct.pack("i", process.pid), place)
    return os.open(pipes.root + pipes.fifos[1], os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
