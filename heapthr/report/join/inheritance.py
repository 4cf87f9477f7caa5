# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes what several processes hold count once: inherited blocks, and shared mappings.

A site has the same row in the files of the image that made it, its *origin*, and of all its
descendants. While the origin lives, only its own file counts. After that, the site is taken to hold
as much as its largest copy, and each descendant answers for what no older one has.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import progress
from ..query.metrics import comes_from_search
from .history import History, Values, is_level
from .image import Identity, Image

_Amounts = dict[tuple[int, str], int]  # By row and counter.


class _Heir(NamedTuple):
    image: Image
    history: History  # The history of the sites that it inherited from one origin.


class _Copies:
    """One counter of one site, in the descendants that hold any of it, the oldest first."""

    __slots__ = ("counted", "held", "most", "shares")

    def __init__(self) -> None:
        self.held: dict[int, int] = {}
        self.shares: dict[int, int] = {}
        self.counted = self.most = 0

    def set(self, heir: int, value: int) -> dict[int, int]:
        """Returns the shares that have changed."""
        old = self.held.get(heir, 0)
        if value == old:
            return {}
        if value:
            self.held[heir], self.most = value, max(self.most, value)
        else:
            del self.held[heir]
        if heir not in self.shares and value <= self.counted:
            return {}
        before, self.shares, self.counted = self.shares, {}, 0
        for holder, amount in self.held.items():
            if amount > self.counted:
                self.shares[holder], self.counted = amount - self.counted, amount
                if amount == self.most:
                    break
        return {**dict.fromkeys(before, 0), **self.shares}


def pass_on(images: Sequence[Image]) -> None:
    """Sets each image's `adopted`, and adds two states to its own sites: see `_close`."""
    by_identity = {image.identity: image for image in images}
    heirs: dict[Identity, list[_Heir]] = {}
    outlived = set()
    for image in images:
        for generation, ancestor in enumerate(image.ancestors, 1):
            origin = by_identity.get(ancestor)
            if origin is None or (origin.ended and origin.until_us < image.until_us):
                outlived.add(ancestor)
                if generation in image.inherited:
                    heirs.setdefault(ancestor, []).append(_Heir(image, image.inherited[generation]))

    changes: dict[Image, dict[int, _Amounts]] = {}
    at_end: dict[Image, _Amounts] = {}
    passed: dict[Identity, _Amounts] = {}
    for done, (ancestor, candidates) in enumerate(heirs.items()):
        progress.step("finding what was inherited", done, len(heirs))
        origin = by_identity.get(ancestor)
        for time_us, image, key, share in _shares(candidates, origin.until_us if origin else 0):
            changes.setdefault(image, {}).setdefault(time_us, {})[key] = share
        last = [h for h in candidates if h.image.identity not in outlived and not h.image.replaced]
        passed[ancestor] = _share_at_end(last, at_end)
    for image in images:
        _adopt(image, changes.get(image, {}), at_end.get(image, {}))
        _close(image, passed.get(image.identity, {}))


def _amounts(history: History, old: int, new: int) -> Iterator[tuple[tuple[int, str], int]]:
    state = history.between(old, new)
    for key, column in history.columns.items():
        if any(column):
            yield from zip(((row, key) for row in state), history.values(key, state.values()))


def _shares(heirs: list[_Heir], since_us: int) -> Iterator[tuple[int, Image, tuple[int, str], int]]:
    """Each change in the inherited amount that is charged to a descendant, in order of time."""
    events = []
    for rank, (image, history) in enumerate(heirs):
        first = max(1, history.at(since_us - image.offset_us))
        events.append((max(since_us, image.start_us), rank, 0, first))
        for state in range(first + 1, history.last + 1):
            events.append((image.offset_us + history.times[state], rank, state - 1, state))
        events.append((image.until_us, rank, history.last, 0))
    sites: dict[tuple[int, str], _Copies] = {}
    for time_us, rank, old, new in sorted(events):
        for key, value in _amounts(heirs[rank].history, old, new):
            if value and key not in sites:
                sites[key] = _Copies()
            for holder, share in sites[key].set(rank, value).items() if key in sites else ():
                yield time_us, heirs[holder].image, key, share


def _share_at_end(heirs: list[_Heir], shares: dict[Image, _Amounts]) -> _Amounts:
    """Divides what the heirs held at their last writes, and returns what they were given."""
    counted: _Amounts = {}
    given: _Amounts = {}
    for image, history in heirs:
        for key, value in _amounts(history, 0, history.last):
            if value > counted.get(key, 0):
                shares.setdefault(image, {})[key] = value - counted.get(key, 0)
                counted[key] = value
        for key, value in _amounts(history, 0, 1):
            given[key] = max(value, given.get(key, 0))
    return given


def _adopt(image: Image, changes: dict[int, _Amounts], at_end: _Amounts) -> None:
    if not changes and not at_end:
        return
    history = image.adopted = History(filter(is_level, image.own["sites"].columns))
    amounts: _Amounts = {}

    def add(time_us: int, changed: _Amounts) -> int:
        amounts.update(changed)
        rows = sorted({row for row, _ in changed})
        values = {key: [amounts.get((row, key), 0) for row in rows] for key in history.columns}
        return history.add(time_us, rows, values)

    for time_us in sorted(changes):
        add(time_us, changes[time_us])
    image.adopted_at_end = add(2**62, {**dict.fromkeys(amounts, 0), **at_end})


def _close(image: Image, passed: _Amounts) -> None:
    """After `final` come what counts at the joint end, and what is left once the image is gone."""
    history = image.own["sites"]
    state = history.between(0, image.final)
    values = {key: history.values(key, state.values()) for key in history.columns}
    events: Values = {key: column for key, column in values.items() if not is_level(key)}
    if image.replaced:
        history.add(image.last_write_us, list(state), events)
    elif passed:
        for key in filter(is_level, sorted(values, key=comes_from_search)):
            if comes_from_search(key):
                values[key] = list(map(min, values[key], values[f"live_{key.rpartition('_')[2]}"]))
            else:
                values[key] = [
                    max(0, v - passed.get((r, key), 0)) for r, v in zip(state, values[key])
                ]
        history.add(image.last_write_us, list(state), values)
    else:
        history.add(image.last_write_us, [], {})
    history.add(image.last_write_us, list(state), events)


def count_shared_mappings_once(images: Sequence[Image]) -> None:
    """Takes from each own site the part of its shared mappings that an older image also has."""
    ranges: dict[tuple[object, int, int], list[tuple[int, int]]] = {}
    for image in images:
        table = image.tables.get("shared_mappings")
        repeats: dict[int, int] = {}
        if table is None:
            continue
        keys = "site", "device", "inode", "offset", "bytes"
        for site, device, inode, start, size in zip(*(table[key] for key in keys)):
            known = ranges.setdefault((image.run, device, inode), [])
            overlap = sum(max(0, min(end, start + size) - max(at, start)) for at, end in known)
            repeats[site] = repeats.get(site, 0) + overlap
            if overlap < size:
                known[:] = _union([*known, (start, start + size)])
        inherited = image.tables["sites"]["inherited"]
        if repeats := {
            site: size for site, size in repeats.items() if size and not inherited[site]
        }:
            _discount(image, repeats)


def _discount(image: Image, repeats: dict[int, int]) -> None:
    """Under --pages-as-heap, mappings are live bytes, and so also part of the peaks and the curve."""
    history, paged = image.own["sites"], "pages-as-heap" in image.header.features
    column = history.columns.get("live_bytes" if paged else "mapped_bytes", array("q"))
    for entry, (row, value) in enumerate(zip(history.rows, column)):
        column[entry] = max(0, value - repeats.get(row, 0))
    if paged:
        for shares in image.peaks.values():
            shares.update(
                {row: max(0, shares[row] - repeats[row]) for row in repeats.keys() & shares}
            )
        total = sum(repeats.values())
        for levels in (image.curve.highs, image.curve.lows):
            levels[:] = array("q", (level - total * (level >= total) for level in levels))


def _union(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
