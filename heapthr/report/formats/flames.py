# SPDX-License-Identifier: GPL-2.0-or-later
"""What --by means to a flame graph, be it folded stacks or a picture."""

from __future__ import annotations

from collections.abc import Sequence

from ..query import groups, processes, thread_groups
from ..query.tree import Label
from ..query.view import View
from ..symbols import names
from . import refusals


def roots(view: View) -> list[tuple[str | None, Sequence[int]]]:
    """Each root's label and sites. By function or line, stacks stand under no root."""
    refusals.grouping(
        view, "thread", "thread-name", "label", "function", "line", "object", "type", "size"
    )
    if view.options.by is None and processes.shown_by_process(view):
        return _process_groups(view)
    by = view.options.by or "thread"
    if by in ("function", "line"):
        return [(None, view.rows)]
    return [(group.label, group.rows) for group in groups.group(view, by)]


def _process_groups(view: View) -> list[tuple[str | None, Sequence[int]]]:
    """Like workers share a root, so that their stacks merge."""
    sites = {group.key: group.rows for group in groups.group(view, "thread")}
    return [
        (group.label, [row for thread in group.members for row in sites.get(thread.row, ())])
        for group in thread_groups.form(view)
    ]


def by_label(view: View, rows: Sequence[int]) -> list[tuple[str | None, Sequence[int]]]:
    """The level below a root: each label's box and sites. Blocks with no label have no box."""
    if not view.has_labels or view.options.by == "label":
        return [(None, rows)]
    found = groups.group(view, "label", rows)
    return [(None if group.key is None else f"[{group.label}]", group.rows) for group in found]


def labeller(view: View) -> Label:
    return names.labeller(view.stacks, view.options.full_names, lines=view.options.by == "line")
