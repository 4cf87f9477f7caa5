# SPDX-License-Identifier: GPL-2.0-or-later
"""The tree of processes under heapthr, for `list`, and calls to a whole branch, for --tree."""

from __future__ import annotations

import os
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO, Generic, NamedTuple, TypeVar

from .. import units
from ..errors import ReportError
from ..symbols.names import printable
from . import process as processes
from . import status
from .process import Process

_CALLS_AT_ONCE = 16

_Answer = TypeVar("_Answer")


class Member(NamedTuple):
    process: Process
    depth: int  # How many of its ancestors are members too.

    @property
    def indented_title(self) -> str:
        return "  " * self.depth + printable(self.process.title)


def members(root: int | None = None) -> list[Member]:
    """Those under heapthr, parents first: all of them, or `root` and its descendants."""
    everyone = {found.pid: found for found in processes.everyone()}
    children: dict[int, list[Process]] = {}
    for found in everyone.values():
        children.setdefault(found.parent_pid if found.parent_pid in everyone else 0, []).append(
            found
        )
    tops = children.get(0, []) if root is None else [processes.read(root)]
    pending, result = [Member(top, 0) for top in reversed(tops)], []
    while pending:
        found, depth = member = pending.pop()
        if found.is_profiled:
            result.append(member)
        below = reversed(children.pop(found.pid, []))
        pending += [Member(child, depth + found.is_profiled) for child in below]
    if root is not None and not result:
        raise ReportError(
            f"neither process {root} nor a descendant runs under heapthr. See `heapthr_control list`."
        )
    return result


@dataclass
class Answers(Generic[_Answer]):
    """A process that ends during the call is in neither list."""

    given: list[tuple[Member, _Answer]]
    refused: list[tuple[Member, ReportError]]


def call(root: int, ask: Callable[[int], _Answer]) -> Answers[_Answer]:
    branch = members(root)
    answers: Answers[_Answer] = Answers([], [])
    for member, outcome in zip(branch, _side_by_side(ask, [m.process.pid for m in branch])):
        if not isinstance(outcome, ReportError):
            answers.given.append((member, outcome))
        elif not isinstance(outcome, processes.Ended):
            answers.refused.append((member, outcome))
    if not answers.given and not answers.refused:
        raise processes.Ended.before_answering(root)
    return answers


def _side_by_side(
    ask: Callable[[int], _Answer], pids: Sequence[int]
) -> Iterator[_Answer | ReportError]:
    """A call may wait long for its process. Each runs in a fork, where Ctrl-C reaches it."""
    calls: list[tuple[int, int, BinaryIO]] = []

    def finish() -> _Answer | ReportError:
        pid, child, pipe = calls.pop(0)
        with pipe:
            data = pipe.read()
        os.waitpid(child, 0)
        return pickle.loads(data) if data else ReportError(f"the call to process {pid} was cut.")

    for pid in pids:
        if len(calls) == _CALLS_AT_ONCE:
            yield finish()
        read_end, write_end = os.pipe()
        if (child := os.fork()) == 0:
            try:
                with open(write_end, "wb") as pipe:
                    pickle.dump(_outcome(ask, pid), pipe)
            finally:
                os._exit(0)
        os.close(write_end)
        calls.append((pid, child, os.fdopen(read_end, "rb")))
    while calls:
        yield finish()


def _outcome(ask: Callable[[int], _Answer], pid: int) -> _Answer | ReportError:
    try:
        return ask(pid)
    except ReportError as error:
        return error
    except OSError as error:
        return ReportError(f"process {pid}: {error}")


@dataclass(frozen=True)
class _ProcessRow(status.Thread):
    """A process in the place of a thread: `number` is its pid."""

    def cells(self) -> list[str]:
        return [str(self.number), str(self.running), self.name, self.state]


@dataclass(frozen=True)
class TreeStatus(status.Status):
    HEADS = ("PID", "threads", "title", "collect")

    unanswered: int = 0

    def headline(self) -> str:
        count = units.plural(len(self.threads), "process")
        text = f"tree of process {self.pid}: {units.size(self.live_bytes)} live in {count}"
        return text + f"; {self.unanswered:,} more did not answer" * bool(self.unanswered)


def _caveats(statuses: Sequence[status.Status]) -> list[status.Caveat]:
    """Each note once. Unless all processes have it, it begins with the pids of those that do."""
    holders: dict[status.Caveat, list[str]] = {}
    for found in statuses:
        for note in found.notes:
            holders.setdefault(note, []).append(str(found.pid))
    return [
        note
        if len(pids) == len(statuses)
        else replace(note, text=f"{', '.join(pids)}: {note.text}")
        for note, pids in holders.items()
    ]


def summed(root: int, answers: Answers[status.Status]) -> TreeStatus:
    """A row for each process. What one inherited is its parent's, unless it has none here."""
    rows: list[status.Thread] = []
    for member, found in answers.given:
        own = bool(member.depth)
        row = _ProcessRow(
            number=found.pid,
            lwp=None,
            name=member.indented_title,
            running=sum(thread.running for thread in found.threads),
            collecting=sum(thread.collecting for thread in found.threads),
            live_bytes=found.live_bytes - own * found.inherited_bytes,
            live_blocks=sum(t.live_blocks for t in found.threads) - own * found.inherited_blocks,
            thread_peak_bytes=found.own_peak_bytes if own else found.peak_bytes,
            allocs=found.own_allocs,
        )
        rows.append(row)
    live_bytes, now_us = sum(row.live_bytes for row in rows), time.monotonic_ns() // 1000
    notes, unanswered = _caveats([found for _, found in answers.given]), len(answers.refused)
    return TreeStatus(root, now_us, live_bytes, 0, 0, "", rows, notes=notes, unanswered=unanswered)


def ask(root: int, wait_s: float | None) -> TreeStatus:
    answers = call(root, lambda pid: status.ask(pid, wait_s))
    if not answers.given:
        raise answers.refused[0][1]
    return summed(root, answers)
