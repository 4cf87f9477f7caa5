# SPDX-License-Identifier: GPL-2.0-or-later
"""A call tree for each thread, from the allocator's callers outward, as in ms_print.

Stacks are deep and terminals narrow, so only a fork indents: a frame's only caller stands right
under it, with figures only where they differ. Unless --full-stacks asks for every frame, the middle
of a long run is folded, and so are the layers of C++'s and Rust's library, and outer frames that
were just shown.
"""

from __future__ import annotations

import shlex
from itertools import groupby

from ... import units
from ...profile.stacks import CUT, INLINED, INTERPRETED, Frame
from ...query import margins, snapshots, tree
from ...query.metrics import PEAKS, comes_from_search
from ...query.tree import Branch
from ...query.view import View
from ...symbols import libraries, names
from .figures import threshold
from .page import BOLD, CYAN, DIM, GREEN, RED, Page, width_of
from .thread_groups import ThreadGroups

_TREES = 12
# Without --threshold, the report stays about two screens long. Trees that are too long for that
# are drawn *briefly*, with fewer frames of each stack, and then at these thresholds in turn.
_COARSER_PERCENTS = (2, 3, 5, 7, 10)
_REPORT_LINES, _LEAST_LINES = 100, 32
_RUN_HEAD, _RUN_TAIL = 5, 2
_BRIEF_RUN = 3
_FORKS = 4  # Forks within forks, beyond which callers say little about a block.
_FIGURES = 19  # The width of a share and an amount.
_MARGIN = 12


def draw(page: Page, view: View, thread_groups: ThreadGroups) -> None:
    values, percent = view.values, threshold(view)
    parts = thread_groups.split(row for row in view.rows if values[row])
    if not parts or not view.weight:
        page.section("Call trees")
        page.paragraph(_why_empty(view))
        return
    weights = [sum(abs(values[row]) for row in rows) for _, rows in parts]
    given = view.options.threshold is not None
    # If no thread reaches the threshold, it applies to each thread's own sum.
    is_relative = not given and max(weights) < tree.minimum(view, percent)
    label = names.labeller(view.stacks, view.options.full_names, lines=True)
    start = int if view.options.full_stacks else libraries.past_standard_library(view.stacks)
    trees: list[tuple[int, Branch]] = []
    rest = []
    for (group, rows), weight in zip(parts, weights):
        least = (weight if is_relative else view.weight) * percent / 100
        if weight >= least and (given or len(trees) < _TREES):
            summed = view.metric.key == "thread_peak_bytes" and view.sums_peaks(group.members)
            name = "sum of " * summed + group.label
            root = tree.callers(view, rows, label, least, name, start=start)
            tree.add_margins(view, root, rows, label, start)
            trees += [(group.size, root)] * bool(root.weight)
        else:
            rest.append((group.size, sum(values[row] for row in rows)))

    first, fits = len(page.lines), not (given or view.options.full_stacks)
    room = max(_LEAST_LINES, _REPORT_LINES - first)
    unit = "process" if parts[0][0].by_process else "thread"
    largest = max((root.weight for _, root in trees), default=0)
    briefly = [(step, True) for step in (percent, *_COARSER_PERCENTS) if fits]
    for step, brief in [(percent, False), *briefly]:
        del page.lines[first:]
        for size, root in trees[:]:
            least = (root.weight if is_relative else view.weight) * step / 100
            root.prune(least)
            if root.weight < min(least, largest):
                trees.remove((size, root))
                rest.append((size, root.value))
        drawing = _Drawing(page, view, brief)
        drawing.section(step, [root for _, root in trees], rest, unit)
        if len(page.lines) - first <= room:
            break
    remarks = [f"--threshold={percent:g} shows more."] * brief
    remarks += ["--full-stacks shows the frames that are folded here."] * drawing.folded
    if cut := _cut_share(view):
        text = (
            f"{cut} of these {view.metric.unit} have a cut stack: raise --num-callers to see more."
        )
        remarks.append(text)
    if remarks:
        page.line()
        page.paragraph(" ".join(remarks), style=DIM)


def _why_empty(view: View) -> str:
    key, meaning = view.metric.key, view.metric.meaning
    if view.signed:
        return f"No site differs in {meaning}. Try another --metric."
    if key not in PEAKS and not comes_from_search(key):
        highest, sums = max(snapshots.totals(view, [key]), key=lambda entry: entry[1][key])
        if sums[key] > 0:
            when = names.printable(shlex.quote(highest.name or f"{highest.time_us / 10**6:.3f}s"))
            return (
                f"No site has {meaning} here. See --at={when}, which has {view.amount(sums[key])}."
            )
    return f"No site has {meaning}. Try another --metric."


def _cut_share(view: View) -> str | None:
    stacks, values = view.stacks, view.values
    marks = {row for row, frame in enumerate(stacks.frames) if frame.kind == CUT}
    if not marks:
        return None
    cut = bytearray()
    for up, frame in zip(stacks.node_up, stacks.node_frame):
        cut.append(cut[-up] if up else frame in marks)
    sites = ((row, view.site_node[row]) for row in view.rows)
    part = sum(abs(values[row]) for row, node in sites if node is not None and cut[node])
    return units.percent(part, sum(abs(values[row]) for row in view.rows)) if part else None


def _small(places: int) -> str:
    return units.plural(places, "smaller place")


class _Drawing:
    def __init__(self, page: Page, view: View, brief: bool) -> None:
        self.page, self.view, self.brief, self.folded = page, view, brief, False
        self._tails: set[tuple[str, ...]] = set()  # The outer ends of this tree's stacks so far.
        self.tee, self.corner = page.glyph("├─ ", "|- "), page.glyph("└─ ", "`- ")
        self._has_margins = bool(margins.of(view)) and view.metric.key in margins.ESTIMATED
        self._plus_minus = page.glyph("± ", "+-")
        self.bar, self.dots = page.glyph("│  ", "|  "), page.glyph("…", "...")

    def section(
        self, percent: float, roots: list[Branch], rest: list[tuple[int, int]], unit: str
    ) -> None:
        """`rest` has the size and the value of each thread group that gets no tree."""
        remark = f"allocating line first, then its callers; under {percent:g}% is summed"
        self.page.section("Call trees", remark)
        for root in roots:
            self._tree(root)
        if rest:
            self.page.line()
            count, value = map(sum, zip(*rest))
            self.line(value, "", f"in {units.plural(count, f'more {unit}')}; see --{unit}", DIM)

    def _tree(self, root: Branch) -> None:
        self._tails.clear()
        self.page.line()
        self.line(root.value, "", root.label, BOLD, margin=root.margin)
        pending = self._fork(root, "", 1)
        while pending:
            branch, lead, indent, forks = pending.pop()
            if branch.frame is None:
                self.line(branch.value, lead, branch.label, DIM)
                continue
            run = [branch]
            while len(run[-1].children) == 1:
                run.append(run[-1].children[0])
            self._run(run, lead, indent)
            if not run[-1].children:
                if run[-1].hidden:
                    self.line(None, indent, f"{self.dots} from {_small(run[-1].hidden)}", DIM)
                continue
            if forks < _FORKS or self.view.options.full_stacks or self._leads_to_interpreted(run):
                pending += self._fork(run[-1], indent, forks + 1)
            else:
                self.folded = True
                callers = len(run[-1].children) + run[-1].hidden
                self.line(None, indent, f"{self.dots} from {callers} callers", DIM)

    def _frame(self, branch: Branch) -> Frame:
        return self.view.stacks.frames[branch.frame or 0]

    def _leads_to_interpreted(self, run: list[Branch]) -> bool:
        """Whether a stack's first interpreted frame, which a reader wants to see, lies beyond this
        run."""
        kinds = (self._frame(branch).kind for _, branch in run[-1].walk())
        return all(self._frame(b).kind != INTERPRETED for b in run) and INTERPRETED in kinds

    def _fork(self, parent: Branch, indent: str, forks: int) -> list[tuple[Branch, str, str, int]]:
        """The branches to draw under one, in reverse order, each with its prefix, indent and
        depth."""
        branches = list(parent.children)
        if parent.own:
            text = names.NO_FRAMES if parent.frame is None else "(no caller)"
            branches.append(Branch(text, None, parent.own))
        if parent.hidden:
            branches.append(Branch(f"in {_small(parent.hidden)}", None, parent.hidden_value))
        entries = [
            (branch, indent + self.tee, indent + self.bar, forks) for branch in branches[:-1]
        ]
        entries += [
            (branch, indent + self.corner, indent + "   ", forks) for branch in branches[-1:]
        ]
        return entries[::-1]

    def _run(self, run: list[Branch], lead: str, indent: str) -> None:
        if not (self.view.options.full_stacks or run[-1].children or run[-1].hidden):
            run = self._without_start_up(run)
        repeated = 0 if self.brief else self._repeated(run)
        run = run[: len(run) - repeated]
        keep, value = self._kept(run), None
        for kept, part in groupby(zip(keep, run), key=lambda pair: pair[0]):
            branches = [branch for _, branch in part]
            if not kept and len(branches) > 1:
                self.folded = True
                self.line(None, indent, f"{self.dots} {len(branches)} frames", DIM)
                continue
            for branch in branches:
                self._frame_line(branch, branch.value != value, lead)
                value, lead = branch.value, indent
        if repeated:
            self.folded = True
            self.line(None, indent, f"{self.dots} called as above", DIM)

    def _without_start_up(self, run: list[Branch]) -> list[Branch]:
        """Drops the library's frames that every thread starts in."""
        for end in range(len(run), 0, -1):
            frame = self._frame(run[end - 1])
            if frame.kind == CUT or not libraries.is_library(frame):
                return run[:end]
        return run

    def _repeated(self, run: list[Branch]) -> int:
        """How many outer frames of a stack's last run were already shown for an earlier stack."""
        if self.view.options.full_stacks or run[-1].children or run[-1].hidden:
            return 0
        labels = tuple(branch.label for branch in run)
        tails = [labels[first:] for first in range(min(_RUN_HEAD, len(run) - _RUN_TAIL))]
        known = [len(tail) - 1 for tail in tails if tail in self._tails]
        self._tails.update(tails)
        return known[0] if known else 0

    def _kept(self, run: list[Branch]) -> list[bool]:
        if self.view.options.full_stacks:
            return [True] * len(run)
        frames = list(map(self._frame, run))
        library = [*map(libraries.is_standard_library, frames), False]
        # Of the library's layers, the outermost is the one that the program called.
        telling = [i for i in range(len(run)) if not (library[i] and library[i + 1])]
        interpreted = [i for i in telling if frames[i].kind == INTERPRETED]
        if self.brief:
            own = [i for i in interpreted if libraries.is_own_interpreted(frames[i])]
            named = [i for i in telling if frames[i].function]
            ends = {0, *(own or named)[:_BRIEF_RUN]}
            return [index in ends for index in range(len(run))]
        ends = {0, *telling[: _RUN_HEAD + library[0]], *telling[-_RUN_TAIL:]}
        ends.update([i for i in interpreted if libraries.is_own_interpreted(frames[i])][:_RUN_TAIL])
        ends.update(interpreted[: 2 * _RUN_HEAD], interpreted[-_RUN_TAIL:])
        return [index in ends for index in range(len(run))]

    def _frame_line(self, branch: Branch, with_figures: bool, lead: str) -> None:
        frame, full = self._frame(branch), self.view.options.full_names
        function, place = names.function_label(frame, full), names.place_label(frame, full)
        style = CYAN if frame.kind == INTERPRETED else DIM if libraries.is_library(frame) else ""
        if frame.kind == INLINED and not frame.function:
            function = "(inlined)"
        elif frame.kind == CUT:
            place = "raise --num-callers"
        elif frame.kind == INLINED and self.view.options.full_stacks:
            place += " (inlined)"
        self.line(
            branch.value if with_figures else None, lead, function, style, place, branch.margin
        )

    def line(
        self,
        value: int | None,
        lead: str,
        text: str,
        style: str,
        place: str = "",
        margin: int | None = None,
    ) -> None:
        page, view = self.page, self.view
        width = _FIGURES + _MARGIN * self._has_margins
        figures = " " * width
        if value is not None:
            figures = f"{units.percent(abs(value), view.weight):>7} {view.amount(value):>11}"
            figures = page.paint(figures, (RED if value > 0 else GREEN) if view.signed else "")
            if self._has_margins:
                shown = (
                    ""
                    if margin is None
                    else self._plus_minus + margins.shown(view.metric.key, margin)
                )
                figures += page.paint(f" {shown:<{_MARGIN - 1}}", DIM)
        room = page.width - width - 2
        if page.clips and len(lead) > room // 2:
            lead = self.dots + lead[len(lead) - room // 2 + len(self.dots) :]
        room -= len(lead)
        place = page.clip(place, max(room // 2, room - width_of(text) - 2))
        text = page.clip(text, room - (width_of(place) + 2 if place else 0))
        tail = f"  {page.paint(place, DIM)}" if place else ""
        page.lines.append(f"{figures}  {page.paint(lead, DIM)}{page.paint(text, style)}{tail}")
