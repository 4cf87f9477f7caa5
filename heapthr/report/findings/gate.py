# SPDX-License-Identifier: GPL-2.0-or-later
"""--fail-if: limits for a build to keep, and whom to blame when it doesn't."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from .. import units
from ..errors import ReportError, suggest
from ..query import groups, selection
from ..query.metrics import METRICS, Metric
from ..query.view import View
from ..symbols import names

_THREADS_SHOWN = 10
_SITES_SHOWN = 3
_FRAMES_SHOWN = 3


class Limit(NamedTuple):
    text: str
    total: bool
    metric: Metric
    most: int  # The highest value that passes.
    typed: int


def parse(text: str) -> Limit:
    found = re.fullmatch(r"\s*(total\s*:)?\s*([\w-]+)\s*(>=?)(.*)", text, re.DOTALL)
    if not found:
        quotes = " Quote it, or the shell takes > for a redirection." * set("<=>").isdisjoint(text)
        raise ReportError(f"--fail-if={text} is not METRIC>SIZE or total:METRIC>SIZE.{quotes}")
    total, name, comparison, size = found.groups()
    if name not in METRICS:
        raise ReportError(f"--fail-if names no metric '{name}'. {suggest(name, METRICS)}")
    typed = units.parse_size(size, METRICS[name].unit)
    return Limit(text, bool(total), METRICS[name], typed - (comparison == ">="), typed)


def check(view: View, limit: Limit) -> list[str]:
    """The lines that tell how the limit was broken; none if it was kept."""
    selection.require(view, limit.metric)
    for note in view.profile.notes:
        if note.kind == "static" and limit.metric.key != "mapped_bytes":
            raise ReportError(f"--fail-if can't judge this profile. {names.printable(note.text)}")
    totals = view.thread_totals(limit.metric.key) or []
    threads = sorted(view.threads, key=lambda thread: -totals[thread.row])
    head = f"--fail-if='{names.printable(limit.text)}' is met (limit {_exact(limit, limit.typed)})"
    if limit.total:
        total = sum(totals[thread.row] for thread in threads)
        if total <= limit.most:
            return []
        lines = [f"{head}: the total is {_exact(limit, total)}"]
        threads = [thread for thread in threads if totals[thread.row] > 0]
    else:
        threads = [thread for thread in threads if totals[thread.row] > limit.most]
        if not threads:
            return []
        lines = [f"{head} by {units.plural(len(threads), 'thread')}"]
    for thread in threads[:_THREADS_SHOWN]:
        lines.append(f"  {names.thread_label(thread)}: {_exact(limit, totals[thread.row])}")
        lines += _blame(view, limit, [r for r in view.rows if view.site_thread[r] == thread.row])
    if len(threads) > _THREADS_SHOWN:
        lines.append(f"  and {len(threads) - _THREADS_SHOWN:,} more")
    return lines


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
