# SPDX-License-Identifier: GPL-2.0-or-later
"""The live heap over time, stacked by thread. Each column shows its highest moment."""

from __future__ import annotations

from itertools import accumulate, groupby
from typing import NamedTuple

from ... import units
from ...findings import growth, resident_gap
from ...query.view import View
from .page import DIM, Page, width_of
from .thread_groups import ThreadGroups

_HEIGHT = 12
_WIDEST = 128
_MARGIN = 11
_SYMBOLS = "#o=x%+"
_COLOURS = ("34", "33", "32", "35", "36", "31")
_RESIDENT_COLOUR = "1"
_EIGHTHS = " ▁▂▃▄▅▆▇█"


class _Layer(NamedTuple):
    label: str
    symbol: str
    colour: str
    series: list[int]


def draw(page: Page, view: View, thread_groups: ThreadGroups) -> None:
    timeline = view.profile.timeline
    layers = _layers(view, thread_groups)
    totals = [sum(levels) for levels in zip(*(layer.series for layer in layers))]
    top = max(totals, default=0)
    if top <= 0:
        return
    outline = resident_gap.outline(view, top)
    top = max([top, *outline])
    width = min(_WIDEST, page.width - _MARGIN - 2)
    end_us = max(1, view.profile.header.time_us)
    columns = []
    for column in range(width):
        first, last = (
            min(timeline.bins - 1, time // timeline.width_us)
            for time in (end_us * column // width, max(0, end_us * (column + 1) // width - 1))
        )
        span = range(first, max(first, last) + 1 if column < width - 1 else timeline.bins)
        columns.append(_column(page, layers, max(span, key=totals.__getitem__), top))
        if highest := max(outline[span.start : span.stop], default=0):
            _mark_resident(page, columns[-1], highest * _HEIGHT / top)

    several = not view.whole_process and len(view.threads) > 1
    page.section("Live heap over time", "each thread at its highest in a time slice" * several)
    for level in reversed(range(_HEIGHT)):
        marked = level in (_HEIGHT - 1, _HEIGHT // 2 - 1)
        label = units.size(top * (level + 1) / _HEIGHT) if marked else ""
        runs = groupby((cells[level] for cells in columns), key=lambda cell: cell[1])
        row = "".join(page.paint("".join(c[0] for c in run), colour) for colour, run in runs)
        axis = page.glyph("┤" if marked else "│", "|")
        page.lines.append((page.paint(f"{label:>{_MARGIN - 1}} {axis}", DIM) + row).rstrip())
    _time_axis(page, view, width, end_us)
    _growth_marks(page, view, width, end_us)
    drawn = {colour for cells in columns for symbol, colour in cells if symbol != " "}
    layers += [_Layer("resident set", _resident_symbol(page), _RESIDENT_COLOUR, outline)]
    _legend(page, [layer for layer in layers if layer.colour in drawn])


def _resident_symbol(page: Page) -> str:
    return page.glyph("─", "-")


def _mark_resident(page: Page, cells: list[tuple[str, str]], height: float) -> None:
    """The heap's own cells stay, unless the resident set is well below its top."""
    level = max(0, min(_HEIGHT - 1, round(height) - 1))
    if cells[level][0] == " " or any(symbol != " " for symbol, _ in cells[level + 1 :]):
        cells[level] = _resident_symbol(page), _RESIDENT_COLOUR


def _layers(view: View, thread_groups: ThreadGroups) -> list[_Layer]:
    profile, timeline = view.profile, view.profile.timeline
    final = View(profile, view.options, view.metric, view.threads, None, profile.snapshots[-1])
    own_peaks = (view if view.at_end else final).thread_totals("thread_peak_bytes")
    own_peaks = own_peaks or [0] * len(view.all_threads)
    ranked = sorted(thread_groups.ranked, key=lambda group: -group.sum(own_peaks))
    # The process's highest moment may miss a spike of the chosen threads.
    figure = "at_high" if view.whole_process else "high"
    layers = []
    for group, symbol, colour in zip(ranked, _SYMBOLS, _COLOURS):
        series = timeline.series((thread.row for thread in group.members), figure)
        layers.append(_Layer(group.brief, symbol, colour, series))
    rest = [thread.row for group in ranked[len(_SYMBOLS) :] for thread in group.members]
    if rest:
        count = sum(group.size for group in ranked[len(_SYMBOLS) :])
        label = units.plural(count, "other process" if ranked[0].by_process else "other thread")
        layers.append(_Layer(label, ".", "37", timeline.series(rest, figure)))
    return layers


def _column(page: Page, layers: list[_Layer], position: int, top: int) -> list[tuple[str, str]]:
    """A character and its colour for each level. A cell goes to the layer that fills most of it."""
    edges = [0.0, *accumulate(max(0, layer.series[position]) * _HEIGHT / top for layer in layers)]
    cells = []
    for level in range(_HEIGHT):
        shares = [min(high, level + 1) - max(low, level) for low, high in zip(edges, edges[1:])]
        layer = layers[shares.index(max(shares))]
        filled = min(1.0, edges[-1] - level)
        if filled <= 0:
            cells.append((" ", ""))
        elif page.colour and page.unicode:
            cells.append((_EIGHTHS[max(not level, round(filled * 8))], layer.colour))
        elif filled >= 0.5:
            cells.append((layer.symbol, layer.colour))
        else:
            cells.append((" " if level else "_", ""))
    return cells


def _time_axis(page: Page, view: View, width: int, end_us: int) -> None:
    def column(time_us: int) -> int:
        return min(width - 1, time_us * width // end_us)

    axis = [page.glyph("─", "-")] * width
    if view.start is not None:
        first, last = column(view.start.time_us), column(view.end.time_us)
        axis[first : last + 1] = page.glyph("━", "=") * (last + 1 - first)
        if view.metric.name == "peak":
            axis[column(view.peak_time_us())] = "^"
        axis[first], axis[last] = "[", "]"
    elif not view.at_end:
        axis[column(view.end.time_us)] = "^"
    elif view.metric.name == "peak":
        axis[column(view.profile.header.peak_time_us)] = "^"
    page.line(f"{'0 B':>{_MARGIN - 1}} {page.glyph('└', '+')}{''.join(axis)}", DIM)
    steps = 4 if width >= 50 else 2
    ticks = "0 s"
    for step in range(1, steps + 1):
        label = units.duration(end_us * step / steps)
        start = width - len(label) if step == steps else width * step // steps - len(label) // 2
        ticks = ticks.ljust(start) + label
    page.line(" " * (_MARGIN + 1) + ticks, DIM)


def _growth_marks(page: Page, view: View, width: int, end_us: int) -> None:
    """A line for each of the largest growing sites, with a mark under the start of its growth."""
    for name, site in growth.onsets(view):
        column = min(width - 1, site.since.time_us * width // end_us)
        words = f" grows since {units.duration(site.since.time_us)}"
        room = max(column, width - 1 - column) - 1
        text = page.clip(name, room - len(words)) + words
        if width_of(text) > room:
            text = "growth"
        mark = page.glyph("▲", "^")
        if column + 2 + width_of(text) <= width:
            line = f"{' ' * column}{mark} {text}"
        else:
            line = f"{' ' * (column - 1 - width_of(text))}{text} {mark}"
        page.line(" " * (_MARGIN + 1) + line)


def _legend(page: Page, layers: list[_Layer]) -> None:
    room, used = page.width - _MARGIN - 1, page.width
    for layer in layers:
        is_filled = page.colour and page.unicode and layer.colour != _RESIDENT_COLOUR
        symbol = "█" if is_filled else layer.symbol
        label = page.clip(layer.label, room - 2)
        if used + width_of(label) + 5 > room:
            page.lines.append(" " * (_MARGIN - 2))
            used = -3
        page.lines[-1] += f"   {page.paint(symbol, layer.colour)} {label}"
        used += width_of(label) + 5
