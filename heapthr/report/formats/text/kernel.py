# SPDX-License-Identifier: GPL-2.0-or-later
"""What --kernel=yes recorded: its totals, the sites that could save time, and the kernel's tree."""

from __future__ import annotations

from ... import units
from ...findings import kernel
from ...query import groups, kernel_tree, tree
from ...query.view import View
from ...symbols import names
from .page import BOLD, DIM, Heading, Page
from .thread_groups import ThreadGroups

_CALLERS = 3
_LEAST_PERCENT = 3  # Of a branch, unless --threshold is given: the samples are few.


def facts(view: View) -> dict[str, str]:
    """The summary's line."""
    if not view.has(kernel.TIME):
        return {}
    diff = view.base is not None
    time = units.amount(view.sum(kernel.TIME) or 0, "microseconds", diff)
    faults, others = (units.count(view.sum(key) or 0, diff) for key in ("faults", "other_faults"))
    return {
        "Kernel": f"{time} on memory; {faults} faults in blocks and mappings, {others} elsewhere"
    }


def advice(page: Page, view: View, thread_groups: ThreadGroups) -> None:
    found = kernel.advice(view)
    if not found:
        return
    page.section("Kernel time to save", "--metric=kernel-time shows all of it")
    figures = [Heading("time"), Heading("faults", spare=1), Heading("repeated", spare=2)]
    texts = [Heading(title, text=True) for title in ("remedy", "threads", "site")]
    rows = [
        [
            units.duration(each.time_us),
            units.count(each.faults),
            units.count(each.repeated_faults),
            each.remedy,
            thread_groups.naming(view.site_thread[row] for row in each.rows),
            groups.stack_label(view, each.rows[0], _CALLERS),
        ]
        for each in found
    ]
    page.table([*figures, *texts], rows)
    for remedy in dict.fromkeys(each.remedy for each in found):
        page.paragraph(kernel.REMEDIES[remedy], f"  {remedy}: ", DIM)


def stacks(page: Page, view: View) -> None:
    """Prints the tree of kernel functions. As in the call trees, only a branching indents."""
    if view.metric.key != kernel.TIME or not view.weight:
        return
    percent = view.options.threshold_or(_LEAST_PERCENT)
    page.section("In the kernel", f"outermost function first; under {percent:g}% is left out")
    label = names.labeller(view.stacks, view.options.full_names, lines=False)
    root = kernel_tree.build(view, label)
    minimum = tree.minimum(view, percent)

    def large(parent: tree.Branch) -> list[tree.Branch]:
        return [child for child in reversed(parent.children) if child.weight >= minimum]

    pending = [(branch, 0, True) for branch in large(root)]
    while pending:
        branch, depth, with_figures = pending.pop()
        figures = f"{units.percent(branch.weight, root.weight):>7} {view.amount(branch.value):>11}"
        text = f"{figures if with_figures else '':<19}  {'  ' * depth}{branch.label}"
        page.line(text, "" if depth else BOLD)
        forks = len(large(branch)) > 1
        pending += [
            (child, depth + (forks or not depth), forks or child.value != branch.value)
            for child in large(branch)
        ]
