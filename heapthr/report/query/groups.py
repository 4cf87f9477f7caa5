# SPDX-License-Identifier: GPL-2.0-or-later
"""Sites gathered as --by asks. Each site is in one group, so groups add up to the total.

There are two exceptions. With --inclusive a site is in the group of every frame of its stack. And
one site's blocks spread over several buckets of lifetime, which `lifetimes` sums.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable
from functools import cache, partial
from itertools import filterfalse, islice
from typing import NamedTuple

from .. import units
from ..options import FRAME_GROUPINGS, TABLE_FORMATS
from ..profile.model import Thread
from ..profile.processes import Process
from ..profile.stacks import CUT, Frame
from ..symbols import libraries, names
from ..symbols.names import printable
from . import labels
from .view import Span, View

_NO_OBJECT = "(no object)"


class Group(NamedTuple):
    key: Hashable  # A thread's row, a size bucket, a known type's name; else of no meaning.
    label: str  # Control characters are already escaped.
    rows: list[int]
    value: int  # Of the metric. For other counters, use view.sum(key, rows).


class Bucket(NamedTuple):
    """One bar of the histogram of lifetimes."""

    bucket: int
    label: str
    freed: bool  # False for blocks that are still live, which go by their age.
    blocks: int
    bytes: int
    spans: list[Span]


def group(view: View, by: str, rows: Iterable[int] | None = None) -> list[Group]:
    """The groups of the selected sites or of `rows`: the largest first, but sizes in order."""
    if view.options.inclusive and by in FRAME_GROUPINGS and view.options.format in TABLE_FORMATS:
        return _inclusive_groups(view, by, view.rows if rows is None else rows)
    key_of, label_of = _GROUPINGS[by](view)
    members: dict[Hashable, list[int]] = {}
    for row in view.rows if rows is None else rows:
        members.setdefault(key_of(row), []).append(row)
    value_of = view.values.__getitem__
    groups = [
        Group(key, label_of(part[0]), part, sum(map(value_of, part)))
        for key, part in members.items()
    ]
    if by == "size":
        return sorted(groups, key=lambda found: view.site_bucket[found.rows[0]])
    return sorted(groups, key=lambda found: -abs(found.value))


def _inclusive_groups(view: View, by: str, rows: Iterable[int]) -> list[Group]:
    """A function that is in a stack twice, as in recursion, is charged once.

    The layers of C++'s and Rust's library would crowd out the rest, so only --full-stacks has them.
    """
    numbers: dict[tuple[str, str | None], int] = {}

    @cache
    def number(row: int) -> int | None:
        frame = view.stacks.frames[row]
        key = _frame_key(frame, by, view.options.full_names)
        folded = (
            by != "object" and not view.options.full_stacks and libraries.is_standard_library(frame)
        )
        return None if folded or frame.kind == CUT else numbers.setdefault(key, len(numbers))

    members: dict[int | None, list[int]] = {}
    for row in rows:
        for found in set(map(number, view.stacks.frame_rows(view.site_node[row]))) - {None} or [
            None
        ]:
            members.setdefault(found, []).append(row)
    labels = [label for label, _ in numbers]
    groups = [
        Group(
            key,
            "(no frames of the program's own)" if key is None else labels[key],
            part,
            view.sum(view.metric.key, part) or 0,
        )
        for key, part in members.items()
    ]
    return sorted(groups, key=lambda found: (-abs(found.value), found.label))


def _frame_key(frame: Frame, by: str, full_names: bool) -> tuple[str, str | None]:
    """A frame's label, and for a line its file, since files of one name are in several folders."""
    if by == "object":
        return printable(frame.object.path) if frame.object else _NO_OBJECT, None
    if by == "line":
        return names.line_label(frame, full_names), frame.file
    return names.function_label(frame, full_names), None


def name_pattern(thread: Thread) -> str:
    return re.sub(r"\d+", "*", thread.name)


def thread_pools(threads: Iterable[Thread]) -> dict[str, list[Thread]]:
    """Threads whose names differ only in numbers: worker-1 and worker-2 are the thread pool
    `worker-*`."""
    alike: dict[str, list[Thread]] = {}
    for thread in threads:
        alike.setdefault(name_pattern(thread), []).append(thread)
    named = {}
    for pattern, members in alike.items():
        # Keep the numbers that all members share, as in `pool-3-thread-*`.
        parts = zip(*{tuple(re.split(r"(\d+)", thread.name)) for thread in members})
        name = "".join(part[0] if len(set(part)) == 1 else "*" for part in parts)
        named[pattern if name in named else name] = members
    return named


def thread_pool_label(name: str, members: list[Thread]) -> str:
    return f"{printable(name)} ({units.plural(sum(t.threads for t in members), 'thread')})"


def size_range(bucket: int) -> tuple[int, int]:
    """The least and the greatest size in a bucket."""
    return (8 << bucket) + 1 if bucket else 0, 16 << bucket


def size_label(bucket: int) -> str:
    power, rest = divmod(bucket + 4, 10)
    return f"up to {1 << rest} {('B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB')[power]}"


def lifetime_range_us(bucket: int) -> tuple[int, int]:
    """A bucket's shortest lifetime, and the shortest of the next bucket."""
    return 10**bucket if bucket else 0, 10 ** (bucket + 1)


def lifetime_label(bucket: int) -> str:
    power = min(2, (bucket + 1) // 3)
    return f"under {10 ** (bucket + 1 - 3 * power):,} {('us', 'ms', 's')[power]}"


def lifetimes(spans: Iterable[Span], ages: Iterable[Span] | None = None) -> list[Bucket]:
    """The histogram of view.lifetimes() and then of view.ages(), or of a part of them."""
    buckets = []
    for freed, source in ((True, spans), (False, ages or ())):
        members: dict[int, list[Span]] = {}
        for span in source:
            members.setdefault(span.bucket, []).append(span)
        for bucket, part in sorted(members.items()):
            label = f"{'freed in' if freed else 'live for'} {lifetime_label(bucket)}"
            blocks, size = sum(span.blocks for span in part), sum(span.bytes for span in part)
            buckets.append(Bucket(bucket, label, freed, blocks, size, part))
    return buckets


def named_share(view: View) -> tuple[int, int]:
    """How much of the metric has a known type, and how much there is."""
    values, types = view.values, view.site_types
    named = sum(abs(values[row]) for row in view.rows if types[row] is not None)
    return named, sum(abs(values[row]) for row in view.rows)


def telling_frames(view: View, row: int, most: int) -> list[Frame]:
    """The innermost frames of the user's own code, interpreted before native; or else of any."""
    stacks, node = view.stacks, view.site_node[row]
    frames = libraries.own_interpreted_frames(stacks, node)[:most]
    frames = frames or list(islice(filterfalse(libraries.is_library, stacks.walk(node)), most))
    return frames or list(islice(stacks.walk(node), most))


def site_label(view: View, row: int, lines: bool = True) -> str:
    """A site in few words."""
    label = names.line_label if lines else names.function_label
    frames = telling_frames(view, row, 1)
    return label(frames[0], view.options.full_names) if frames else names.NO_FRAMES


def stack_label(view: View, row: int, most: int) -> str:
    """A site with its callers: `grow (a.c:10) < load < main`."""
    callers = telling_frames(view, row, most)[1:]
    labels = [names.function_label(frame, view.options.full_names) for frame in callers]
    return " < ".join([site_label(view, row), *labels])


# A grouping gives two functions of a site's row: its group's key, and that group's label.
_Grouping = tuple[Callable[[int], Hashable], Callable[[int], str]]


def _by_thread(view: View) -> _Grouping:
    threads = view.site_thread
    return threads.__getitem__, lambda row: names.thread_label(view.all_threads[threads[row]])


def _by_process(view: View) -> _Grouping:
    def process(row: int) -> Process:
        found = view.all_threads[view.site_thread[row]].process
        assert found is not None  # --by=process always reads a joint profile.
        return found

    return process, lambda row: names.process_label(process(row))


def _by_thread_name(view: View) -> _Grouping:
    labels = {}
    for name, members in thread_pools(view.threads).items():
        labels.update(dict.fromkeys((t.row for t in members), thread_pool_label(name, members)))

    def label(row: int) -> str:
        return labels[view.site_thread[row]]

    return label, label


def _by_charged_frame(view: View, by: str) -> _Grouping:
    """Charges the user's innermost interpreted frame, or the first past C++'s or Rust's library."""
    stacks, own_node = view.stacks, libraries.past_standard_library(view.stacks)
    identity = cache(partial(_frame_key, by=by, full_names=view.options.full_names))

    def key(row: int) -> tuple[str, str | None]:
        node = view.site_node[row]
        if node is None:
            return names.NO_FRAMES, None
        interpreted = libraries.own_interpreted_frames(stacks, node)
        return identity(
            interpreted[0] if interpreted else stacks.frames[stacks.node_frame[own_node(node)]]
        )

    return key, lambda row: key(row)[0]


def _by_object(view: View) -> _Grouping:
    def label(row: int) -> str:
        node = view.site_node[row]
        frame = next(view.stacks.walk(node and view.stacks.outside_kernel(node)), None)
        return printable(frame.object.path) if frame and frame.object else _NO_OBJECT

    return label, label


def _by_type(view: View) -> _Grouping:
    """Blocks of no known type stay apart by site and size, which is what is known of them."""
    types = view.site_types
    sizes: dict[Hashable, int | None] = {}

    def key(row: int) -> Hashable:
        if types[row] is not None:
            return types[row]
        found, size = (site_label(view, row), view.site_bucket[row]), view.site_block_size[row]
        if sizes.setdefault(found, size) != size:
            sizes[found] = None
        return found

    def label(row: int) -> str:
        if (name := types[row]) is not None:
            return printable(name)
        size = sizes[key(row)]
        blocks = size_label(view.site_bucket[row]) if size is None else f"{size:,} B"
        return f"? {site_label(view, row)}, {blocks} each"

    return key, label


def _by_label(view: View) -> _Grouping:
    return view.site_labels.__getitem__, lambda row: labels.shown(view.site_labels[row])


def _by_size(view: View) -> _Grouping:
    return view.site_bucket.__getitem__, lambda row: size_label(view.site_bucket[row])


_GROUPINGS: dict[str, Callable[[View], _Grouping]] = {
    "thread": _by_thread,
    "thread-name": _by_thread_name,
    "process": _by_process,
    "function": partial(_by_charged_frame, by="function"),
    "line": partial(_by_charged_frame, by="line"),
    "object": _by_object,
    "type": _by_type,
    "label": _by_label,
    "size": _by_size,
}
