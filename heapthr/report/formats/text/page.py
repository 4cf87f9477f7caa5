# SPDX-License-Identifier: GPL-2.0-or-later
"""Lines for a terminal, or for a pipe: widths, colour, paragraphs and tables.

A pipe gets plain ASCII drawing and whole names, so that it can be searched and mailed. A terminal,
or a width given in COLUMNS, gets lines that fit.
"""

from __future__ import annotations

import contextlib
import os
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, TextIO

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "31", "32", "33", "36"

_USUAL_WIDTH = 80
_LEAST_WIDTH = 40
_WIDEST_PARAGRAPH = 110
_LEAST_NAME = 16
_GAP = "  "


class Heading(NamedTuple):
    """A table's column. Text is aligned left and may be clipped; figures are aligned right."""

    title: str
    text: bool = False
    spare: int = 0  # Where the table is too wide, the columns with the highest `spare` go first.


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(bool(unicodedata.combining(character)) for character in text)


class Page:
    def __init__(self, out: TextIO, whole_names: bool) -> None:
        terminal = out.isatty()
        given = os.environ.get("COLUMNS", "")
        columns = int(given) if given.isdecimal() and len(given) < 5 else 0
        if terminal and not columns:
            with contextlib.suppress(OSError):
                columns = os.get_terminal_size(out.fileno()).columns
        self.width = max(_LEAST_WIDTH, columns or _USUAL_WIDTH)
        self.clips = (terminal or columns > 0) and not whole_names
        self.colour = terminal and not os.environ.get("NO_COLOR") and os.getenv("TERM") != "dumb"
        self.unicode = terminal and (out.encoding or "").lower().replace("-", "") == "utf8"
        self.lines: list[str] = []

    def glyph(self, fancy: str, plain: str) -> str:
        return fancy if self.unicode else plain

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style and text else text

    def clip(self, text: str, room: int) -> str:
        """Shortens a text to a width: first by the callers in `f < g < h`, then in the middle,
        since a name's ends say most."""
        if not self.clips or width_of(text) <= room:
            return text
        if " < " in text:
            text = text[: max(text.find(" < "), text.rfind(" < ", 0, room + 3))]
            if width_of(text) <= room:
                return text
        dots = self.glyph("…", "..")
        for keep in range(room - len(dots), 0, -1):
            tail = keep * 3 // 5
            clipped = text[: keep - tail] + dots + text[max(0, len(text) - tail) :]
            if width_of(clipped) <= room:
                return clipped
        return dots[: max(0, room)]

    def line(self, text: str = "", style: str = "") -> None:
        self.lines.append(self.paint(self.clip(text.rstrip(), self.width), style))

    def section(self, title: str, aside: str = "") -> None:
        self.lines.append("")
        if aside and width_of(f"{title}  {aside}") <= self.width:
            self.lines.append(f"{self.paint(title, BOLD)}  {self.paint(aside, DIM)}")
        else:
            self.line(title, BOLD)
            self.paragraph(aside, style=DIM)

    def paragraph(self, text: str, lead: str = "  ", style: str = "") -> None:
        """Wrapped text; its first line starts with `lead`, and the others line up under it."""
        room = min(self.width, _WIDEST_PARAGRAPH) - len(lead)
        room = max(room // 2, room - (width_of(text) - len(text)))
        for part in textwrap.wrap(text, room, break_long_words=self.clips, break_on_hyphens=False):
            self.lines.append(self.paint(lead + part, style))
            lead = " " * len(lead)

    def table(self, headings: Sequence[Heading], rows: Sequence[Sequence[str] | str]) -> None:
        """A row that is one string is a remark, and runs across the columns."""
        cells = [[heading.title for heading in headings]]
        cells += [list(row) for row in rows if not isinstance(row, str)]
        widths = self._fit(headings, [max(map(width_of, column)) for column in zip(*cells)])
        for index, row in enumerate([cells[0], *rows]):
            if isinstance(row, str):
                self.line(_GAP + row, DIM)
                continue
            text = ""
            for column, width in widths.items():
                cell = self.clip(row[column], width)
                padding = " " * (width - width_of(cell))
                text += _GAP + (cell + padding if headings[column].text else padding + cell)
            self.line(text, "" if index else DIM)

    def _fit(self, headings: Sequence[Heading], wanted: list[int]) -> dict[int, int]:
        """The widths of the columns that fit. Columns marked `spare` are dropped before names are
        clipped."""
        widths = dict(enumerate(wanted))

        def excess() -> int:
            return sum(widths.values()) + len(_GAP) * len(widths) - self.width

        def narrow_text(least: int) -> None:
            texts = [column for column in widths if headings[column].text]
            for column in texts:
                widths[column] = min(widths[column], self.width)
            while texts and excess() > 0:
                widest = max(texts, key=widths.__getitem__)
                if widths[widest] <= least:
                    break
                widths[widest] -= 1

        if not self.clips:
            return widths
        for column in sorted(widths, key=lambda column: -headings[column].spare):
            narrow_text(self.width // 2)
            if excess() <= 0 or not headings[column].spare:
                break
            del widths[column]
            widths.update({kept: wanted[kept] for kept in widths})
        narrow_text(_LEAST_NAME // 2)
        return widths
