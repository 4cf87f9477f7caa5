# SPDX-License-Identifier: GPL-2.0-or-later
"""Folded stacks, `root;caller;callee value`, for flamegraph.pl, inferno and speedscope.

Those readers know no negative value and no comment. So what shrank stands under a root of its own,
and the metric and the recorder are named by a last line whose value is 0.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TextIO

from ..query import tree
from ..query.view import View
from ..symbols import names
from . import flames

SHRANK = "[shrank]"

# flamegraph.pl takes a number at the end of a stack for the first column of a comparison.
_LAST_NUMBER = re.compile(r" (?=\d+(\.\d*)?$)")


def _step(label: str) -> str:
    return _LAST_NUMBER.sub("_", label.replace(";", ":").strip()) or "_"


def _stacks(view: View, rows: Sequence[int], step: tree.Label) -> Counter[str]:
    stacks: Counter[str] = Counter()
    values = view.values
    for row in rows:
        if values[row]:
            frames = reversed(view.stacks.frame_rows(view.site_node[row]))
            stacks[";".join(map(step, frames)) or names.NO_FRAMES] += values[row]
    return stacks


def _prefixes(view: View) -> Iterator[tuple[str, Sequence[int]]]:
    for root, sites in flames.roots(view):
        for label, rows in flames.by_label(view, sites):
            yield "".join(f"{_step(box)};" for box in (root, label) if box is not None), rows


def write(view: View, out: TextIO) -> None:
    label = flames.labeller(view)
    step = cache(lambda frame: _step(label(frame)))
    minimum = tree.minimum(view, view.options.threshold or 0)
    for prefix, rows in _prefixes(view):
        lines: Counter[str] = Counter()
        for stack, value in _stacks(view, rows, step).items():
            shown = stack if abs(value) >= minimum else "(below the threshold)"
            lines[f"{SHRANK};{prefix}{shown}" if value < 0 else prefix + shown] += abs(value)
        out.writelines(f"{line} {value}\n" for line, value in sorted(lines.items()) if value)
    out.write(f"[{_step(view.title)}, counting {_step(view.counted)}] 0\n")
