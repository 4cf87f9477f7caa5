# SPDX-License-Identifier: GPL-2.0-or-later
"""The notes that a report adds to the file's own: what makes its figures partial or its names poor."""

from __future__ import annotations

from .. import units
from ..options import TABLE_FORMATS
from ..profile.model import Note
from ..profile.stacks import INLINED
from ..symbols import names
from .view import View, snapshot_label

_TYPED_FORMATS = ("json", "html", "csv", "pprof")


def notes(view: View) -> list[Note]:
    """The notes that apply to a view, except for any kind of note that the file already has."""
    kinds = {
        "checkpoint": _checkpoint,
        "forked": _forked,
        "shared-rows": _shared_rows,
        "unnamed": _unnamed,
        "earlier-search": _earlier_search,
        "retyped": _retyped,
        "namesakes": _namesakes,
        "inclusive": _inclusive,
    }
    present = {note.kind for note in view.profile.notes}
    texts = {kind: find(view) for kind, find in kinds.items() if kind not in present}
    return [Note(kind, text) for kind, text in texts.items() if text]


def _checkpoint(view: View) -> str | None:
    header = view.profile.header
    if header.reason != "checkpoint":
        return None
    return (
        f"This is a checkpoint, written {units.duration(header.time_us)} into the run."
        " The program was still running, and what it did later is not here."
    )


def _forked(view: View) -> str | None:
    profile, forks = view.profile, view.profile.tables["forks"]
    fork = profile.fork_snapshot
    if fork is None or not view.has("live_bytes") or not view.has("mapped_bytes"):
        return None
    live, mapped = (sum(profile.column_at(fork, key)) for key in ("live_bytes", "mapped_bytes"))
    text = (
        f"This is a child of process {forks['pid'][-1] if len(forks) else profile.header.parent_pid},"
        f" forked at {units.duration(fork.time_us)}. Its figures include what it inherited:"
        f" {units.size(live)} live" + f" and {units.size(mapped)} mapped" * bool(mapped)
    )
    if len(forks):
        sites = profile.tables["sites"]
        held = sum(size for size, old in zip(sites["live_bytes"], sites["inherited"]) if old)
        text += f"; {units.size(held)} of those blocks are still live"
    return f"{text}. Give its parent's profile too, or their folder, to see its own blocks alone."


def _inclusive(view: View) -> str | None:
    name = view.options.format
    if not view.options.inclusive or name in TABLE_FORMATS:
        return None
    why = (
        "has no stacks"
        if name == "trace"
        else "has whole stacks, and so each frame's inclusive sum"
    )
    return f"--inclusive changes nothing in --format={name}, which {why}."


def _shared_rows(view: View) -> str | None:
    shared = [thread.threads for thread in view.threads if thread.threads > 1]
    if not shared:
        return None
    return (
        f"{sum(shared):,} threads are counted in {units.plural(len(shared), 'shared row')}, by the"
        " stack that created them. Totals are exact. Raise --max-thread-rows to tell them apart."
    )


def _earlier_search(view: View) -> str | None:
    """A note if the leak figures come from a search before the end, and so may be out of date."""
    search = view.profile.latest_search
    if search is None or search == view.end or view.end != view.profile.snapshots[-1]:
        return None
    return f"What is lost and kept is as the search {snapshot_label(search)} found it."


def _retyped(view: View) -> str | None:
    """A note on negative allocation counts, which arise when a block is moved to another site."""
    allocs = view.column("allocs") if view.start is not None else None
    if allocs is None or min(map(allocs.__getitem__, view.rows), default=0) >= 0:
        return None
    return (
        "HEAPTHR_SET_TYPE named blocks that are older than this window. Each shows as an allocation"
        " of its new type, and minus one of what it was before. Threads' sums are exact."
    )


def _namesakes(view: View) -> str | None:
    """A note on different types of one name. It is made only where types are shown, since finding
    them reads the source."""
    if view.options.by != "type" and view.options.format not in _TYPED_FORMATS:
        return None
    namesakes = view.types.namesakes
    shown = namesakes and sorted(namesakes.keys() & {view.site_types[row] for row in view.rows})
    if not shown:
        return None
    sizes = sorted(namesakes[shown[0]])
    more = f" So may {units.plural(len(shown) - 1, 'other name')}." * (len(shown) > 1)
    return (
        f"The type {names.printable(shown[0])} may stand for several of that name: the source"
        f" gives it to objects of {sizes[0]:,} and of {sizes[-1]:,} bytes.{more} --by=line tells"
        " them apart."
    )


def _unnamed(view: View) -> str | None:
    """As the recorder judges the peak, but for this view: by each stack's first real frame outside
    the runtime, since the name `strdup` doesn't tell what a block is for."""
    frames, values = view.stacks.frames, view.values
    real = [f.kind != INLINED and not (f.object and f.object.runtime) for f in frames]
    unnamed = {
        row: frame.object.path
        for row, frame in enumerate(frames)
        if real[row] and frame.object and not frame.function
    }
    sums: dict[str, int] = {}
    for row in view.rows if unnamed else ():
        node = view.site_node[row] if values[row] else None
        while node is not None and not real[view.stacks.node_frame[node]]:
            node = view.stacks.caller(node)
        if node is not None and (path := unnamed.get(view.stacks.node_frame[node])):
            sums[path] = sums.get(path, 0) + abs(values[row])
    part = sum(sums.values())
    whole = sum(abs(values[row]) for row in view.rows) if part else 0
    if not part or part * 100 < view.profile.header.unnamed_note_percent * whole:
        return None
    path = max(sums, key=sums.__getitem__)
    return (
        f"{units.percent(part, whole)} of these {view.metric.unit} come from frames with no name,"
        f"{' mostly' * (len(sums) > 1)} in {names.printable(path)}, which has no symbols. Build it"
        " with -g or install its debug package (such as a -dbgsym one), and profile again; or"
        " give this report the unstripped file's folder with --debug-dir=DIR."
    )
