# SPDX-License-Identifier: GPL-2.0-or-later
"""What --by means to a flame graph, be it folded stacks or a picture."""

from __future__ import annotations

from collections.abc import Sequence

from ..query import groups
from ..query.tree import Label
from ..query.view import View
from ..symbols import names
from . import refusals


def roots(view: View) -> list[tuple[str | None, Sequence[int]]]:
    """Each root's label and sites. By function or line, stacks stand under no root."""
    refusals.grouping(view, "thread", "thread-name", "function", "line", "object", "type", "size")
    by = view.options.by or "thread"
    if by in ("function", "line"):
        return [(None, view.rows)]
    return [(group.label, group.rows) for group in groups.group(view, by)]


def labeller(view: View) -> Label:
    return names.labeller(view.stacks, view.options.full_names, lines=view.options.by == "line")
