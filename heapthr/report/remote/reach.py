# SPDX-License-Identifier: GPL-2.0-or-later
"""Whether a call can reach a process, found out without touching it.

Valgrind ends a program that can't open its vgdb pipes during a call, so every doubt is a refusal.
"""

from __future__ import annotations

import ctypes
import errno
import glob
import os
import re
import shlex
import stat
import time
from dataclasses import dataclass
from pathlib import Path

from ..errors import ReportError
from . import process as processes
from .process import Process, user_name

_STARTUP_S = 10
_LAUNCH_S = 1
_SHARED = "-shared-mem-vgdb-"
_READ_WRITE, _SEARCH = 0o6, 0o1
_ELSE = "Or read its latest checkpoint with heapthr_print."


@dataclass(frozen=True)
class Pipes:
    """vgdb's three files: two FIFOs and a page of shared memory."""

    root: str  # the process's / as we can name it
    prefix: str
    suffix: str

    def inside(self, role: str) -> str:
        return f"{self.prefix}{role}{self.suffix}"

    @property
    def shared(self) -> str:
        return self.root + self.inside(_SHARED)

    @property
    def fifos(self) -> list[str]:
        """The paths of vgdb's two FIFOs, as seen from inside the process's root."""
        return [self.inside("-from-vgdb-to-"), self.inside("-to-vgdb-from-")]

    def are_there(self) -> bool:
        return all(map(os.path.lexists, [self.shared, *(self.root + f for f in self.fifos)]))


def once_started(pid: int) -> Process:
    """The process, once it has a recorder or is too old to be getting one."""
    while True:
        process = processes.read(pid)
        if process.is_native or process.tool or not _may_be_starting(process):
            return process
        time.sleep(0.05)


def find(pid: int) -> tuple[Process, Pipes]:
    """A process that is safe to call. One that is still starting gets time to."""
    while True:
        process = processes.read(pid)
        candidates = _candidates(process) if process.tool == "heapthr" else []
        pipes = next((pipes for pipes in candidates if pipes.are_there()), None)
        lost = any(not os.path.lexists(pipes.shared) for pipes in candidates)
        if pipes or lost or not _may_be_starting(process):
            break
        time.sleep(0.05)
    _check_process(process)
    if pipes is None:
        raise ReportError(_why_no_pipes(process))
    _check_pipes(process, pipes)
    return process, pipes


def _may_be_starting(process: Process) -> bool:
    if process.option("--vgdb") == "no" or process.tool not in (None, "heapthr"):
        return False
    if process.tool and not _is_ours(process):
        return False
    is_launcher = process.tool or "--native" in process.words
    try:
        return process.age_s() < (_STARTUP_S if is_launcher else _LAUNCH_S)
    except OSError:
        return True  # It has just ended, as the next look will tell.


def _is_ours(process: Process) -> bool:
    return os.geteuid() in (0, process.users.real, process.users.saved)


def _check_process(process: Process) -> None:
    pid, users = process.pid, process.users
    if process.tool != "heapthr":
        what = f"runs under {process.tool}, not" if process.tool else "does not run under"
        raise ReportError(f"process {pid} {what} heapthr. See `heapthr_control list`.")
    if not _is_ours(process):
        owner = user_name(users.real)
        raise ReportError(f"process {pid} belongs to {owner}: call it as {owner} or as root.")
    if len(inner := process.status.get("NSpid", "").split()) > 1:
        raise ReportError(f"process {pid} is in a container: call it from there, as {inner[-1]}.")
    if process.status["State"].startswith("T"):
        raise ReportError(f"process {pid} is stopped: let it go on with `kill -CONT {pid}`.")


def _why_no_pipes(process: Process) -> str:
    if process.option("--vgdb") == "no":
        return f"process {process.pid} takes no calls: start it without --vgdb=no. {_ELSE}"
    return (
        f"process {process.pid} has no vgdb pipes that it can reach: they were deleted or never "
        "made, or it has changed its root. Start it with --vgdb=yes, and with --vgdb-prefix "
        f"in a folder that it keeps. {_ELSE}"
    )


def _candidates(process: Process) -> list[Pipes]:
    mark = f"{_SHARED}{process.pid}-by-"
    try:
        root = str(process.folder / "root")
        os.stat(root)
        maps = os.fsdecode((process.folder / "maps").read_bytes())
        paths = re.findall(rf" (/.*{mark}.*)", maps)
    except OSError:
        # Only those who may trace a process see its map.
        root = ""
        folders = [os.environ.get("TMPDIR") or "/tmp", "/tmp"]
        given = process.option("--vgdb-prefix")
        prefixes = [given] if given else [os.path.join(f, "vgdb-pipe") for f in folders]
        paths = [path for prefix in prefixes for path in glob.glob(f"{glob.escape(prefix)}{mark}*")]
    return [Pipes(root, *path.rsplit(_SHARED, 1)) for path in paths]


def _may(process: Process, path: str, rights: int) -> bool:
    found, user = os.stat(path), process.users.file_system
    shift = 6 if found.st_uid == user else 3 if found.st_gid in process.groups else 0
    return user == 0 or found.st_mode >> shift & rights == rights


def _check_pipes(process: Process, pipes: Pipes) -> None:
    pid, user = process.pid, user_name(process.users.file_system)
    kinds = {pipes.shared: stat.S_IFREG, **{pipes.root + f: stat.S_IFIFO for f in pipes.fifos}}
    for path, kind in kinds.items():
        found = os.lstat(path)
        if stat.S_IFMT(found.st_mode) != kind or found.st_uid not in (0, *process.users):
            raise ReportError(f"{path} is not the file that process {pid} made. {_ELSE}")
        if not os.access(path, os.R_OK | os.W_OK, effective_ids=True):
            raise ReportError(f"can't open {path}: call as {user_name(found.st_uid)} or as root.")
    for folder in Path(pipes.prefix + _SHARED).parents:
        if not _may(process, pipes.root + str(folder), _SEARCH):
            raise ReportError(
                f"a call would end process {pid}: as {user}, it can't reach its pipes in {folder}. "
                f"Open the way with `chmod o+x {shlex.quote(str(folder))}`."
            )
    if not all(_may(process, pipes.root + fifo, _READ_WRITE) for fifo in pipes.fifos):
        raise ReportError(
            f"a call would end process {pid}: as {user}, it can't open its pipes. If {user} may be "
            f"trusted with all of its rights, run `{shlex.join(['chown', user, *pipes.fifos])}`."
        )


def why_no_ptrace(process: Process) -> str | None:
    """What keeps vgdb from waking the process while all its threads are blocked, if anything."""
    if process.status["State"].startswith("Z"):
        return "its main thread has ended, so ptrace can't wake it"
    if (tracer := process.status["TracerPid"]) != "0":
        return f"process {tracer} traces it, so ptrace can't wake it"
    try:
        # The kernel asks for the same right here as for an attach.
        os.close(os.open(process.folder / "mem", os.O_RDONLY))
    except OSError:
        return "ptrace is forbidden (it takes root with CAP_SYS_PTRACE, or the same user)"
    return None if _may_call_ptrace() else "ptrace is forbidden by a seccomp filter"


def _may_call_ptrace() -> bool:
    if processes.read(os.getpid()).status.get("Seccomp", "0") == "0":
        return True
    # In a child, since a filter may answer by killing. Nothing traces the child's parent, so a
    # call that gets through fails with ESRCH.
    peek_data = 2
    if (child := os.fork()) == 0:
        try:
            ctypes.CDLL(None, use_errno=True).ptrace(peek_data, os.getppid(), None, None)
        finally:
            os._exit(ctypes.get_errno() != errno.ESRCH)
    return os.waitpid(child, 0)[1] == 0


def runs_within(process: Process, seconds: float) -> bool:
    before, deadline = process.activity(), time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(0.02)
        if process.activity() != before:
            return True
    return False
