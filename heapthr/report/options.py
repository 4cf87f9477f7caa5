# SPDX-License-Identifier: GPL-2.0-or-later
"""What the command line asked for, already checked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

GROUPINGS = (
    *("thread", "thread-name", "process", "label"),
    *("function", "line", "object", "type", "size", "lifetime"),
)
FRAME_GROUPINGS = ("function", "line", "object")
TABLE_FORMATS = ("text", "json", "csv")  # They list groups; the others hold whole stacks.


@dataclass(frozen=True)
class Options:
    files: Sequence[str] = ("-",)  # Profiles, or folders of them.
    output: str | None = None
    format: str = "text"
    metric: str | None = None
    by: str | None = None
    threads: Sequence[str] = ()
    processes: Sequence[str] = ()
    labels: Sequence[str] = ()
    focus: Sequence[str] = ()
    ignore_fns: Sequence[str] = ()
    alloc_fns: Sequence[str] = ()
    inclusive: bool = False
    at: str | None = None
    start: str | None = None  # --from
    end: str | None = None  # --to
    diff: str | None = None
    fail_if: Sequence[str] = ()
    separate_threads: str = "auto"
    full_names: bool = False
    full_stacks: bool = False
    threshold: float | None = None  # In percent; None leaves it to the format.
    snapshots: bool = False
    source_dirs: Sequence[str] = ()
    debug_dirs: Sequence[str] = ()

    def threshold_or(self, default: float) -> float:
        """--threshold in percent, or the format's default if it wasn't given."""
        return default if self.threshold is None else self.threshold

    @property
    def drops_sites(self) -> bool:
        """Whether some of the chosen threads' blocks are left out."""
        return bool(self.labels or self.focus or self.ignore_fns)
