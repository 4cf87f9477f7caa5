# SPDX-License-Identifier: GPL-2.0-or-later
"""The table of formats. Each is the module of its name here, imported only when it is chosen.

A module has one entry point, `write(view: View, out: TextIO) -> None`, and finds the options in
`view.options`. A binary format writes to `out.buffer`. What a format can't express, it refuses
with a ReportError before it writes.
"""

from __future__ import annotations

import importlib
from typing import NamedTuple, TextIO

from ..query.view import View


class Format(NamedTuple):
    purpose: str
    binary: bool = False
    shows_notes: bool = False  # If not, the view's notes go to standard error.


FORMATS = {
    "text": Format("a report for the terminal", shows_notes=True),
    "json": Format("every figure, for scripts", shows_notes=True),
    "csv": Format("a table for spreadsheets"),
    "folded": Format("stacks for flamegraph.pl, inferno and speedscope"),
    "svg": Format("a flame graph"),
    "html": Format("one interactive page", shows_notes=True),
    "callgrind": Format("for KCachegrind"),
    "massif": Format("for ms_print and massif-visualizer"),
    "pprof": Format("for go tool pprof", binary=True),
    "trace": Format("counter tracks for Perfetto"),
}


def write(view: View, out: TextIO) -> None:
    importlib.import_module(f".{view.options.format}", __name__).write(view, out)
