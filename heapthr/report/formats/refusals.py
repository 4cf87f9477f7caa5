# SPDX-License-Identifier: GPL-2.0-or-later
"""Options that another viewer's format has no place for are refused, never ignored."""

from __future__ import annotations

from ..errors import ReportError
from ..query.view import View


def grouping(view: View, *possible: str) -> None:
    """Refuses any --by but these. Where threads are apart, so are processes."""
    options = view.options
    possible += ("process",) * ("thread" in possible and "process" not in possible)
    if options.by is not None and options.by not in possible:
        raise ReportError(
            f"--format={options.format} can't group by {options.by}, only by"
            f" {', '.join(possible)}. Use text, csv or json for --by={options.by}."
        )


def threshold(view: View) -> None:
    if view.options.threshold:
        raise ReportError(
            f"--format={view.options.format} leaves it to its viewer to hide what is small."
            " Leave out --threshold."
        )


def diff(view: View) -> None:
    if view.base is not None:
        raise ReportError(
            f"--format={view.options.format} follows one run through time, and two runs share no"
            " clock. For --diff use svg, html, callgrind or pprof."
        )
