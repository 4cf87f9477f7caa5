# SPDX-License-Identifier: GPL-2.0-or-later
"""--fail-if: limits for a build to keep, and whom to blame when it doesn't."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from .. import units
from ..errors import ReportError, suggest
from ..profile.model import Thread
from ..query import groups, margins, selection
from ..query.diff import Diff
from ..query.metrics import METRICS, Metric
from ..query.view import View
from ..symbols import names

_THREADS_SHOWN = 10
_SITES_SHOWN = 3
_FRAMES_SHOWN = 3


# The kinds of note which say that blocks are missing from the figures for certain, so that a pass
# would prove nothing. A note voids a gate only if its text also holds the words given here.
VOIDING_NOTES = {
    "static": "",  # The program's malloc can't be replaced.
    "bypass": "",  # It allocates past the recorder's hooks.
    "cut": "",  # Recording stopped while the program ran on.
    "dropped": "",  # Samples found no room, and no margin allows for them.
    "unread-files": "",  # Of several profiles, one is damaged.
    "unmatched": "--toggle-collect=",  # The other triggers only take snapshots.
}
# Mappings are seen at the system call, whichever allocator makes them.
_ABOUT_MALLOC = ("static", "bypass")


class Limit(NamedTuple):
    text: str
    total: bool
    metric: Metric
    inclusive: bool  # Written with >=.
    amount: Fraction
    relative: bool  # If so, `amount` is a percentage of the base's figure.

    def is_met(self, value: int, base: int) -> bool:
        bound = self.amount * abs(base) / 100 if self.relative else self.amount
        if self.relative and self.amount and value <= 0:
            return False  # Any share of 0 is 0, but what stayed at 0 has not grown.
        return value >= bound if self.inclusive else value > bound


def parse(text: str) -> Limit:
    found = re.fullmatch(r"\s*(total\s*:)?\s*([\w-]+)\s*(>=?)(.*)", text, re.DOTALL)
    if not found:
        quotes = " Quote it, or the shell takes > for a redirection." * set("<=>").isdisjoint(text)
        raise ReportError(f"--fail-if={text} is not METRIC>SIZE or total:METRIC>SIZE.{quotes}")
    total, name, comparison, size = found.groups()
    if name not in METRICS:
        raise ReportError(f"--fail-if names no metric '{name}'. {suggest(name, METRICS)}")
    relative = "%" in size
    amount = _percentage(size) if relative else Fraction(units.parse_size(size, METRICS[name].unit))
    return Limit(text, bool(total), METRICS[name], comparison == ">=", amount, relative)


def _percentage(text: str) -> Fraction:
    found = re.fullmatch(r"\s*\+?(\d{1,9}\.?\d{0,9}|\.\d{1,9})\s*%\s*", text, re.ASCII)
    if not found:
        raise ReportError(f"'{text}' is not a percentage. Write it like 5% or 0.5%.")
    return Fraction(found[1])


def _require_evidence(view: View, limit: Limit) -> None:
    selection.require(view, limit.metric)
    if limit.relative and view.base is None:
        raise ReportError(
            f"--fail-if='{limit.text}' is relative to another profile: give that with --diff=BASE."
        )
    for side in (view, view.base or view):
        for note in side.profile.notes:
            if note.kind in _ABOUT_MALLOC and limit.metric.key == "mapped_bytes":
                continue
            if note.kind in VOIDING_NOTES and VOIDING_NOTES[note.kind] in note.text:
                raise ReportError(f"--fail-if can't judge {side.profile.name}. {note.text}")


def _doubt(view: View, limit: Limit, threads: list[Thread], value: int, base: int) -> str | None:
    """Words for an estimate whose margin reaches to both sides of the limit."""
    sampled = margins.of(view)
    margin = sampled.of_threads(limit.metric.key, threads) if sampled else 0
    # A relative limit moves with the base's error.
    reach = math.ceil(margin * (1 + limit.relative * limit.amount / 100))
    if limit.is_met(value - reach, base) == limit.is_met(value + reach, base):
        return None
    unit = limit.metric.unit
    return f"{units.amount(value, unit, view.signed)}, give or take {units.amount(margin, unit)}"


def _undecided(limit: Limit, whose: str, doubt: str) -> ReportError:
    return ReportError(
        f"--fail-if='{limit.text}' can't be judged from this sample: {whose} is {doubt}, so the"
        " limit lies within the margin. Profile again with a smaller --sample=SIZE, or --native."
    )


def check(view: View, limit: Limit) -> list[str]:
    """The lines that tell how the limit was broken; none if it was kept."""
    _require_evidence(view, limit)
    totals = view.thread_totals(limit.metric.key) or []
    bases = view.base_totals(limit.metric.key) if isinstance(view, Diff) else [0] * len(totals)
    threads = sorted(view.threads, key=lambda thread: -totals[thread.row])
    head = f"--fail-if='{names.printable(limit.text)}' is met"
    head += "" if limit.relative else f" (limit {_exact(limit, int(limit.amount))})"
    if limit.total:
        total, base = (sum(column[t.row] for t in threads) for column in (totals, bases))
        if doubt := _doubt(view, limit, threads, total, base):
            raise _undecided(limit, "the total", doubt)
        if not limit.is_met(total, base):
            return []
        lines = [f"{head}: the total is {_figure(limit, total, base)}"]
        threads = [thread for thread in threads if totals[thread.row] > 0]
    else:
        doubts = {
            t: d for t in threads if (d := _doubt(view, limit, [t], totals[t.row], bases[t.row]))
        }
        threads = [
            t for t in threads if t not in doubts and limit.is_met(totals[t.row], bases[t.row])
        ]
        if not threads:
            for thread, doubt in doubts.items():
                raise _undecided(limit, f"the figure of {names.thread_label(thread)}", doubt)
            return []
        lines = [f"{head} by {units.plural(len(threads), 'thread')}"]
    for thread in threads[:_THREADS_SHOWN]:
        figure = _figure(limit, totals[thread.row], bases[thread.row])
        lines.append(f"  {names.thread_label(thread)}: {figure}")
        lines += _blame(view, limit, [r for r in view.rows if view.site_thread[r] == thread.row])
    if len(threads) > _THREADS_SHOWN:
        lines.append(f"  and {len(threads) - _THREADS_SHOWN:,} more")
    return lines


def _figure(limit: Limit, value: int, base: int) -> str:
    if not limit.relative:
        return _exact(limit, value)
    share = f", or {units.percent(value, abs(base))}," if base else ""
    return f"{_exact(limit, value)}{share} over the base's {units.amount(base, limit.metric.unit)}"


def _exact(limit: Limit, value: int) -> str:
    exact = units.plural(value, limit.metric.unit[:-1])
    return (
        f"{units.size(value)} = {exact}" if limit.metric.unit == "bytes" and value > 1023 else exact
    )


def _blame(view: View, limit: Limit, rows: Sequence[int]) -> list[str]:
    sums: dict[str, int] = {}
    column = view.column(limit.metric.key) or ()
    for row in rows:
        if column[row]:
            label = groups.stack_label(view, row, _FRAMES_SHOWN)
            sums[label] = sums.get(label, 0) + column[row]
    worst = sorted(sums.items(), key=lambda item: -item[1])[:_SITES_SHOWN]
    return [
        f"    {units.amount(value, limit.metric.unit, view.signed):>10}  {label}"
        for label, value in worst
        if value > 0
    ]
