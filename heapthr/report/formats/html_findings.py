# SPDX-License-Identifier: GPL-2.0-or-later
"""The findings in the HTML page's data: its opening lines, the growing sites, and the keepers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .. import units
from ..findings import answer, growth, kept
from ..profile.model import Snapshot, Thread
from ..query import labels, wrappers
from ..query.view import View, snapshot_label
from .html_tables import Json, Source, ledger, merge

MOST_GROWING = 100


def places(threads: Iterable[Thread], page_thread: Sequence[int]) -> list[int]:
    """The page's threads that stand for these."""
    return [
        place
        for place in dict.fromkeys(page_thread[thread.row] for thread in threads)
        if place >= 0
    ]


def opening(view: View, page_thread: Sequence[int]) -> list[Json]:
    return [
        {**line._asdict(), "threads": places(line.threads, page_thread)}
        for line in answer.lines(view)
    ]


def growing(
    view: View, page_thread: Sequence[int], page_site: Sequence[int], moments: Sequence[Snapshot]
) -> list[Json]:
    """`span` has the page's moments from just before the growth to its top."""

    def span(found: growth.Growth) -> list[int]:
        first, last = (
            sum(moment.position <= end.position for moment in moments) - 1
            for end in (found.since, found.until)
        )
        return [max(0, min(first, last - 1)), max(1, last)]

    marked = {found.site: name for name, found in growth.onsets(view)}
    return [
        {
            "name": wrappers.stack_label(view, found.site),
            "site": page_site[found.site],
            "sites": sorted({page_site[row] for row in found.rows} - {-1}),
            "threads": places(found.threads, page_thread),
            "label": labels.naming(found.labels),
            "bytes": found.bytes,
            "margin": growth.margin(view, found),
            "pace": "doubles" if found.doubles else units.rate(found.bytes_per_second),
            "since": found.since.time_us,
            "span": span(found),
            "mark": marked.get(found.site),
        }
        for found in growth.by_reading(view)[:MOST_GROWING]
    ]


def keepers(whole: View, page_thread: Sequence[int], most: int) -> Json | None:
    """A ledger by thread and `key`, which is a row of `keys`. Past `most`, keepers share the last."""
    view = kept.before_shutdown(whole)
    found = kept.keepers(view)
    if not found:
        return None
    described: list[Json] = [
        {
            "root": keeper.root,
            "steps": [step.text for step in keeper.entries[0].path[1:]],
            "site": wrappers.stack_label(view, keeper.entries[0].site),
            "label": labels.naming(keeper.labels(view)),
            "possiblyLost": keeper.possibly_lost,
        }
        for keeper in found[:most]
    ]
    if found[most:]:
        described.append({"root": units.plural(len(found) - most, "smaller way"), "steps": []})
    entries = [(min(rank, most), e) for rank, keeper in enumerate(found) for e in keeper.entries]
    rows = merge([(page_thread[entry.thread.row], key) for key, entry in entries], "thread", "key")
    amounts = {key: [getattr(entry, key) for _, entry in entries] for key in ("blocks", "bytes")}
    return {
        **ledger(rows, Source(amounts, {}), []),
        "keys": described,
        "search": None if view is whole else snapshot_label(view.end),
    }
