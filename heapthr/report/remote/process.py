# SPDX-License-Identifier: GPL-2.0-or-later
"""What /proc tells of a process. Nothing here touches the process itself."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import ReportError

_TOOL_FILE = re.compile(r"([\w-]+)-\w+-linux(?: \(deleted\))?")
_TITLE_FILE = re.compile(r"/memfd:heapthr-title:(.+) \(deleted\)", re.DOTALL)


class Ended(ReportError):
    """The process is not there, or no longer."""

    @classmethod
    def before_answering(cls, pid: int) -> Ended:
        return cls(f"process {pid} ended before it answered.")


class Ids(NamedTuple):
    real: int
    effective: int
    saved: int
    file_system: int


@dataclass(frozen=True)
class Process:
    """A process as it stood when it was read."""

    pid: int
    status: dict[str, str]
    words: list[str]  # Under Valgrind, its command line, which the program can't change
    control_sockets: list[str]  # The names of those that claim to be its collector's

    @property
    def folder(self) -> Path:
        return Path("/proc", str(self.pid))

    @property
    def parent_pid(self) -> int:
        return int(self.status["PPid"])

    @property
    def title(self) -> str:
        """What ps would show without Valgrind, which hides a title that the program has set. The
        tool keeps it as a memory file's name, which only the process's user and root may see."""
        if self.is_native:
            return " ".join(self.words).strip()
        with contextlib.suppress(OSError):
            for link in (self.folder / "fd").iterdir():
                with contextlib.suppress(OSError):
                    if found := _TITLE_FILE.fullmatch(os.readlink(link)):
                        return found[1]
        return shlex.join(self.command)

    @property
    def is_profiled(self) -> bool:
        return self.tool == "heapthr" or self.is_native

    @property
    def is_native(self) -> bool:
        return bool(self.control_sockets) and self.tool is None

    @property
    def users(self) -> Ids:
        return Ids(*map(int, self.status["Uid"].split()))

    @property
    def groups(self) -> set[int]:
        return {int(self.status["Gid"].split()[3]), *map(int, self.status["Groups"].split())}

    @property
    def command(self) -> list[str]:
        return self.words[self._program_index() :]

    def _program_index(self) -> int:
        for index, word in enumerate(self.words[1:], 1):
            if not word.startswith("-"):
                return index
        return len(self.words)

    def option(self, name: str) -> str | None:
        """The value of one of Valgrind's options, if the command line gives it."""
        options = reversed(self.words[1 : self._program_index()])
        return next((o.partition("=")[2] for o in options if o.startswith(name + "=")), None)

    @property
    def tool(self) -> str | None:
        """The Valgrind tool that it runs under, or is about to."""
        try:
            if found := _TOOL_FILE.fullmatch(os.path.basename(os.readlink(self.folder / "exe"))):
                return found[1]
        except OSError:
            pass  # Only those who may trace a process see its executable.
        if self.words and os.path.basename(self.words[0]).startswith("valgrind"):
            return self.option("--tool") or "memcheck"
        return None

    def age_s(self) -> float:
        started = int(_stat_fields(self.folder)[19]) / os.sysconf("SC_CLK_TCK")
        return float(Path("/proc/uptime").read_text().split()[0]) - started

    def activity(self) -> list[str]:
        """A value that changes whenever one of its threads runs."""
        marks = []
        for task in self.folder.glob("task/*"):
            try:
                switches = _status(task)["voluntary_ctxt_switches"]
                marks += [switches, *_stat_fields(task)[11:13]]
            except OSError:
                marks.append("ended")
        return marks


def _stat_fields(folder: Path) -> list[str]:
    """The fields of /proc/PID/stat after the name, which may itself hold spaces and brackets."""
    return (folder / "stat").read_bytes().rpartition(b")")[2].decode().split()


def _status(folder: Path) -> dict[str, str]:
    lines = os.fsdecode((folder / "status").read_bytes()).split("\n")
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def _control_sockets() -> dict[int, list[str]]:
    """The native recorder's sockets, by the pid that each serves."""
    found: dict[int, list[str]] = {}
    with contextlib.suppress(OSError):
        pattern = rf"(?m) @(heapthr-control-{os.stat('/proc/self/ns/pid').st_ino}-(\d+)-\w+)$"
        listing = os.fsdecode(Path("/proc/net/unix").read_bytes())
        for name, pid in set(re.findall(pattern, listing, re.ASCII)):
            found.setdefault(int(pid), []).append(name)
    return found


def read(pid: int, sockets: dict[int, list[str]] | None = None) -> Process:
    """The process with this pid, or with a thread that has it as its LWP."""
    folder = Path("/proc", str(pid))
    try:
        status = _status(folder)
        if status["State"][0] in "ZX":
            # A main thread that has ended stays as a zombie while the others run.
            others = [task for task in folder.glob("task/*") if task.name != str(pid)]
            if not others:
                raise Ended(f"process {pid} has ended.")
            folder = others[0]
        words = os.fsdecode((folder / "cmdline").read_bytes()).split("\0")[:-1]
    except OSError:
        raise Ended(f"there is no process {pid}. See `heapthr_control list`.") from None
    if int(status["Tgid"]) != pid:
        return read(int(status["Tgid"]))
    sockets = _control_sockets() if sockets is None else sockets
    return Process(pid, status, words, sockets.get(pid, []))


def everyone() -> list[Process]:
    found, sockets = [], _control_sockets()
    for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
        with contextlib.suppress(Ended):
            found.append(read(pid, sockets))
    return found


def user_name(user: int) -> str:
    try:
        return pwd.getpwuid(user).pw_name
    except KeyError:
        return str(user)
