# SPDX-License-Identifier: GPL-2.0-or-later
"""The answer to `status json`, and its table of threads."""

from __future__ import annotations

import json
import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

from .. import units
from ..errors import ReportError
from ..symbols.names import printable
from . import call


@dataclass(frozen=True)
class Thread:
    number: int
    lwp: int | None
    name: str
    running: int
    collecting: int
    live_bytes: int
    live_blocks: int
    thread_peak_bytes: int
    allocs: int

    @property
    def state(self) -> str:
        return "ended" if not self.running else "on" if self.collecting else "off"

    def cells(self) -> list[str]:
        return [str(self.number), str(self.lwp or "-"), printable(self.name), self.state]


@dataclass(frozen=True)
class Caveat:
    """A note which says that the figures are partial, or estimates."""

    kind: str
    text: str


@dataclass(frozen=True)
class Status:
    HEADS: ClassVar[Sequence[str]] = ("thread", "LWP", "name", "collect")

    pid: int
    time_us: int
    live_bytes: int
    peak_bytes: int
    snapshots: int
    file: str
    threads: list[Thread]
    # In a forked child: what it still holds of what it inherited, and figures without that.
    inherited_bytes: int = 0
    inherited_blocks: int = 0
    own_peak_bytes: int = 0
    own_allocs: int = 0
    attached: bool = False
    sample_bytes: int | None = None
    notes: Sequence[Caveat] = ()

    def headline(self) -> str:
        running = sum(thread.running for thread in self.threads)
        collecting = sum(thread.collecting for thread in self.threads)
        state = {0: "off", running: "on"}.get(collecting, f"on in {collecting:,}")
        inherited = f" ({units.size(self.inherited_bytes)} inherited)" * bool(self.inherited_bytes)
        since = " after the attach, without older blocks" * self.attached
        return (
            f"process {self.pid} at {units.duration(self.time_us)}{since}: "
            f"{units.size(self.live_bytes)} live{inherited}, peak {units.size(self.peak_bytes)}, "
            f"{units.plural(running, 'thread')}, collection {state}"
        )

    def caveat_lines(self) -> list[str]:
        """The notes, less one that the headline covers, wrapped so that `top` cuts nothing off."""
        width = max(shutil.get_terminal_size().columns - 1, 1)
        texts = [n.text for n in self.notes if not (self.attached and n.kind == "attached")]
        return [line for text in texts for line in textwrap.wrap(printable(text), width)]


def _known(kind: type, values: dict[str, Any]) -> dict[str, Any]:
    return {field.name: values[field.name] for field in fields(kind) if field.name in values}


def ask(pid: int, wait_s: float | None) -> Status:
    answer = call.send(pid, "status json", wait_s)
    try:
        values = json.loads(answer)
        values["threads"] = [Thread(**_known(Thread, thread)) for thread in values["threads"]]
        values["notes"] = [Caveat(**_known(Caveat, note)) for note in values.get("notes", ())]
        return Status(**_known(Status, values))
    except (ValueError, KeyError, TypeError):
        raise ReportError(f"process {pid} gave a cut or unknown answer: try again.") from None


def table(rows: Sequence[Sequence[str]], left: Sequence[int] = (2, 3)) -> list[str]:
    """Lines of aligned columns. Those in `left` hold words, and the rest numbers."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return [
        "  ".join(
            cell.ljust(width) if index in left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths))
        ).rstrip()
        for row in rows
    ]


def holdings(heads: Sequence[str], threads: Sequence[Thread]) -> list[str]:
    rows = [[*heads, "live", "blocks", "own peak", "allocs"]]
    for thread in threads:
        figures = [units.size(thread.live_bytes), units.count(thread.live_blocks)]
        figures += [units.size(thread.thread_peak_bytes), units.count(thread.allocs)]
        rows.append(thread.cells() + figures)
    return table(rows)


def lines(status: Status) -> list[str]:
    largest_first = sorted(status.threads, key=lambda thread: -thread.live_bytes)
    written = f"last written to {printable(status.file)}" if status.file else "not written yet"
    profile = f"{units.plural(status.snapshots, 'named snapshot')}; profile {written}"
    head = [status.headline(), profile, *status.caveat_lines()]
    return [*head, "", *holdings(status.HEADS, largest_first)]
