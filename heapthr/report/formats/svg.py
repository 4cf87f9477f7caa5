# SPDX-License-Identifier: GPL-2.0-or-later
"""A flame graph in one SVG file, with threads as roots. web/svg.js adds zoom and search.

In a difference a box is as wide as what grew and what shrank below it together. It is red if more
grew and blue if more shrank, and the paler the more they cancel.
"""

from __future__ import annotations

import colorsys
import re
import textwrap
import zlib
from collections.abc import Iterator
from html import escape
from typing import TextIO

from .. import units
from ..query import tree
from ..query.tree import Branch
from ..query.view import View
from ..symbols import names
from . import flames, moments, web

DEFAULT_THRESHOLD = 0.01  # Percent: a tenth of a pixel, which a zoom can still bring out.

_WIDTH_PX, _ROW_PX, _LINE_PX = 1200, 18, 17
_CHARACTER_PX = 7.3  # As in svg.js.
_GREY, _ROOT_COLOUR = "#d9dde2", "#a9c6ee"
_UNNAMED = re.compile(r"0x[0-9a-f]+$")
_UNNAMED_COLOUR = "#f1e3d0"  # Pale, so that the frames with names stand out.
_STYLE = """
text { font: 12px "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: #1d2430; }
#title { font: bold 16px system-ui, sans-serif; }
.remark, #details { fill: #5b6573; }
.button { display: none; fill: #2563c9; text-anchor: end; cursor: pointer; }
#boxes rect { rx: 2px; stroke: #fff; stroke-width: .5; cursor: pointer; }
#boxes rect:hover { stroke: #1d2430; stroke-width: 1; }
#boxes text { pointer-events: none; }
#boxes .found rect { fill: #e879f9; stroke: #c026d3; stroke-width: 1; }
.above { opacity: .55; }
"""


def _attach(parent: Branch, child: Branch, minimum: float) -> None:
    parent.value += child.value
    parent.weight += child.weight
    if child.weight and child.weight >= minimum:
        parent.children.append(child)
        parent.children.sort(key=lambda branch: -branch.weight)
    elif child.weight:
        parent.hide(child.value, child.weight)


def _tree(view: View, minimum: float) -> tuple[Branch, set[Branch]]:
    """The whole tree, and which of its branches are threads, labels or other groups."""
    label, whole = flames.labeller(view), Branch("all")
    boxes = set()
    for name, rows in flames.roots(view):
        parts = dict(flames.by_label(view, rows))
        root = tree.callees(view, parts.pop(None, ()), label, minimum, name or "all")
        for box, sites in parts.items():
            boxes.add(branch := tree.callees(view, sites, label, minimum, box or ""))
            _attach(root, branch, minimum)
        if name is None:
            return root, boxes
        _attach(whole, root, minimum)
    return whole, boxes.union(whole.children)


def _layout(whole: Branch, minimum: float) -> Iterator[tuple[int, int, Branch]]:
    """Each box with its depth and start, parents first and from left to right."""
    pending = [(0, 0, whole)] if whole.weight else []
    while pending:
        depth, start, branch = pending.pop()
        yield depth, start, branch
        children = list(branch.children)
        if branch.hidden and branch.hidden_weight >= minimum:
            label = f"({branch.hidden:,} smaller)"
            children.append(Branch(label, None, branch.hidden_value, branch.hidden_weight))
        end = start + sum(child.weight for child in children)
        for child in reversed(children):
            end -= child.weight
            pending.append((depth + 1, end, child))


def _hsl(hue: float, saturation: float, lightness: float) -> str:
    channels = colorsys.hls_to_rgb(hue / 360, lightness / 100, saturation / 100)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def _colour(branch: Branch, signed: bool, is_root: bool) -> str:
    if signed:
        lightness = 92 - 17 * abs(branch.value) / branch.weight
        return _hsl(6 if branch.value > 0 else 212, 85, lightness) if branch.value else _GREY
    if branch.frame is None:
        return _ROOT_COLOUR if is_root else _GREY
    if _UNNAMED.search(branch.label):
        return _UNNAMED_COLOUR
    scatter = zlib.crc32(branch.label.encode())
    return _hsl(16 + scatter % 32, 88, 70 + scatter % 11)


def _fitted(label: str, share: float) -> str:
    room = int((share * _WIDTH_PX * 0.98 - 6) / _CHARACTER_PX)
    if len(label) <= room:
        return label
    return "" if room < 3 else label[: room - 1] + "\u2026"


def _file(view: View, branch: Branch) -> str:
    """For the search: the file of a box's function, or else its object."""
    if branch.frame is None:
        return ""
    return names.place_label(view.stacks.frames[branch.frame]._replace(line=None))


def _figures(view: View, branch: Branch, whole: Branch) -> str:
    """A box's figures. They hold no bracket, so that svg.js can find where the name ends."""
    text = f"{view.amount(branch.value)}, {units.percent(branch.weight, whole.weight)}"
    if abs(branch.value) == branch.weight:
        return text
    grew = (branch.weight + branch.value) // 2
    return f"{text}: {view.amount(grew)} and {view.amount(branch.value - grew)}"


def _remarks(view: View, whole: Branch, percent: float) -> list[str]:
    remarks = [f"{view.title}. In all: {view.amount(whole.value)}.", f"Counted: {view.counted}."]
    if not whole.weight:
        remarks[0] += " Nothing changed." if view.signed else " There is nothing to draw."
    elif moments.is_change(view, view.metric.key):
        remarks[0] += " Red grew and blue shrank."
    if any(branch.hidden for _, branch in whole.walk()):
        remarks[0] += f" Boxes under {percent:g}% are left out."
    remarks += [f"Note: {names.printable(note.text)}" for note in view.notes]
    return [line for remark in remarks for line in textwrap.wrap(remark, 158)]


def write(view: View, out: TextIO) -> None:
    script = web.read("svg.js")
    percent = view.options.threshold_or(DEFAULT_THRESHOLD)
    minimum = tree.minimum(view, percent)
    whole, roots = _tree(view, minimum)
    boxes, remarks = list(_layout(whole, minimum)), _remarks(view, whole, percent)
    signed = moments.is_change(view, view.metric.key)
    top = 36 + _LINE_PX * (len(remarks) + 1)
    height = top + _ROW_PX * (max((depth for depth, _, _ in boxes), default=0) + 2)
    command = view.command
    command = escape(command if len(command) <= 70 else command[:69] + "\u2026")

    out.write(
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH_PX}" height="{height}">\n'
        f"<title>{command}</title>\n<style>{_STYLE}</style>\n"
        '<rect width="100%" height="100%" fill="#fff"/>\n'
        f'<text id="title" x="1%" y="22">{command}</text>\n'
        '<text id="search" class="button" x="99%" y="22">Search</text>\n'
        '<text id="next" class="button" x="99%" dx="-270" y="22">Next match</text>\n'
        '<text id="unzoom" class="button" x="99%" dx="-360" y="22">Zoom out</text>\n'
    )
    for number, remark in enumerate(remarks):
        y = 42 + _LINE_PX * number
        out.write(f'<text class="remark" x="1%" y="{y}">{escape(remark)}</text>\n')
    out.write(f'<text id="details" x="1%" y="{top - 10}"></text>\n')
    out.write(f'<svg id="boxes" x="1%" y="{top}" width="98%">\n')
    for depth, start, branch in boxes:
        x, y, share = f"{start / whole.weight:.4%}", depth * _ROW_PX, branch.weight / whole.weight
        colour = _colour(branch, signed, branch in roots)
        out.write(
            f'<g data-depth="{depth}" data-start="{start}" data-weight="{branch.weight}"'
            f' data-file="{escape(_file(view, branch))}">'
            f"<title>{escape(branch.label)} ({escape(_figures(view, branch, whole))})</title>"
            f'<rect x="{x}" y="{y}" width="{share:.4%}" height="{_ROW_PX - 1}" fill="{colour}"/>'
            f'<text x="{x}" dx="4" y="{y + 13}">{escape(_fitted(branch.label, share))}</text></g>\n'
        )
    out.write(f"</svg>\n<script><![CDATA[\n{script}]]></script>\n</svg>\n")
