# SPDX-License-Identifier: GPL-2.0-or-later
"""Fills the joint profile's tables with each image's own rows, one image after another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .. import progress
from ..profile.schema import CHANGES, Tables
from ..query.metrics import PEAKS
from . import shares
from .catalog import Catalog
from .history import History
from .image import Image
from .moments import Moment, States
from .timeline import Timeline

_Rows = dict[int, int]  # From an image's rows of a table to the joint ones.
_BY_OWN_SNAPSHOTS = ("highs", "phase_peaks", "late_frees")  # See windows.py.
_NOT_APPENDED = ("threads", "own_peaks", "shared_mappings", *CHANGES.values(), *_BY_OWN_SNAPSHOTS)


class _Part(NamedTuple):
    """A run of rows in a joint table that has snapshots."""

    history: History
    rows: _Rows
    states: list[int]  # At each moment.


class Builder:
    def __init__(
        self, keys: list[str], moments: list[Moment], timeline: Timeline, window_start: Moment
    ) -> None:
        self._window_start = window_start
        self.tables, self._keys = Tables(), keys
        self.tables.add_counters(keys)
        self._moments, self._timeline = moments, timeline
        self._parts: dict[str, list[_Part]] = {name: [] for name in CHANGES.values()}
        self.thread_rows: dict[Image, _Rows] = {}
        self.site_rows: dict[Image, _Rows] = {}
        self.states: dict[Image, States] = {}
        self.estimated_bytes = 0  # Of the peak, those whose sites are not known exactly.
        self._numbers: dict[object, int] = {}  # By process, the highest number of a thread.

    def add(self, image: Image) -> None:
        """A process's latest image must come before its others, to keep its threads' numbers."""
        states = self.states[image] = States(image)
        at = [states.at(moment) for moment in self._moments]
        maps = {"threads": self._add_threads(image)}
        own, adopted = self._add_own_sites(image, states, at), self._add_adopted_sites(image)
        self.site_rows[image] = {**adopted, **own}
        maps["sites"] = own
        for name in ("handoffs", "lifetimes"):
            history = image.own[name]
            rows = self._append(
                image, name, sorted(set(history.rows[1:])), maps, history, image.final
            )
            self._parts[name].append(_Part(history, rows, [min(s, image.final) for s in at]))
        # What keeps a block, and its age, are told by the image that answers for it at the end.
        held, left = (
            shares.live_bytes(image.own["sites"], s) for s in (image.final, states.at_end)
        )
        gained = shares.live_bytes(image.adopted, image.adopted_at_end)
        maps["sites"] = {row: joint for row, joint in own.items() if row in left or row not in held}
        maps["sites"].update((row, adopted[row]) for row in gained)
        for name, columns in image.tables.items():
            refers = {rule.rows_of for rule in self.tables[name].schema.values()}
            if name not in _NOT_APPENDED and refers - {None}:
                count = len(next(iter(columns.values())))
                maps[name] = self._append(image, name, range(count), maps)

    def _append(
        self,
        image: Image,
        name: str,
        rows: Sequence[int],
        maps: Mapping[str, _Rows],
        history: History | None = None,
        state: int = 0,
        **given: list[Any],
    ) -> _Rows:
        """Copies the rows, less those that need a row that was left out."""
        table, source = self.tables[name], image.tables.get(name, {})
        links = {
            key: maps.get(rule.rows_of, {})
            for key, rule in table.schema.items()
            if rule.rows_of not in (None, "strings", "objects", "frames", "nodes")
            if key in source and key not in given and rule.rows_of
        }
        for key, targets in links.items():
            if not table.schema[key].nullable:
                rows = [row for row in rows if source[key][row] in targets]
        columns = {key: list(map(column.__getitem__, rows)) for key, column in source.items()}
        columns.update({key: list(map(to.get, columns[key])) for key, to in links.items()})
        if "time_us" in columns:
            columns["time_us"] = self._joint_times(image, columns["time_us"])
        if history is not None:
            entries = history.between(0, state)
            picked = [entries.get(row, 0) for row in rows]
            keys = self._keys if name == "sites" else history.columns
            columns.update({key: history.values(key, picked) for key in keys})
        first = len(table)
        table.add(len(rows), {**columns, **given})
        return dict(zip(rows, range(first, len(table))))

    def _joint_times(self, image: Image, times: list[int]) -> list[int]:
        """A named snapshot's time becomes its moment's. One from before the fork has none."""
        by_name = {moment.name: moment.time_us for moment in self._moments}
        joint = {s.time_us: by_name[s.name] for s in image.snapshots if s.name}
        return [joint.get(time_us, 0) for time_us in times]

    def _add_threads(self, image: Image) -> _Rows:
        threads, before = image.threads, self._numbers.get(image.process, 0)
        self._numbers[image.process] = before + max((t.number for t in threads), default=0)

        def joint(time_us: int) -> int:
            return image.offset_us + max(image.birth_us, time_us)

        end_us = image.until_us - 1 if image.replaced else None
        peaks = [thread.peak_time_us for thread in threads]
        peaks[:1] = [image.peak_time_us] if image.fork and threads else peaks[:1]
        self.thread_rows[image] = self._append(
            image,
            "threads",
            [thread.row for thread in threads],
            {},
            number=[before + thread.number for thread in threads],
            creator=[thread.creator and before + thread.creator for thread in threads],
            start_us=[joint(thread.start_us) for thread in threads],
            end_us=[end_us if t.end_us is None else joint(t.end_us) for t in threads],
            peak_time_us=list(map(joint, peaks)),
        )
        return self.thread_rows[image]

    def _add_own_sites(self, image: Image, states: States, at: list[int]) -> _Rows:
        history, time_us = image.own["sites"], self._timeline.peak.time_us
        level = self._timeline.own[image].high(time_us)
        at_peak = self._scaled(shares.nearest(image, states, time_us, level), level)
        peaks = at_peak, image.peaks.get("thread_peak_bytes", {})
        # What a process held at its exit is no gain in a window that began after that.
        before_window = states.at(self._window_start) == states.gone
        at_end = states.gone if before_window else states.at_end
        return self._add_sites(image, history, at_end, at, peaks)

    def _add_adopted_sites(self, image: Image) -> _Rows:
        history, time_us = image.adopted, self._timeline.peak.time_us
        if not history.last:
            return {}
        level = self._timeline.adopted[image].high(time_us)
        height, own_peak_us = self._timeline.whole[image].highest(0, image.until_us)
        beside_own = max(0, height - sum(image.peaks.get("peak_bytes", {}).values()))
        peaks = (
            self._scaled(shares.live_bytes(history, history.at(time_us)), level),
            shares.scaled(shares.live_bytes(history, history.at(own_peak_us)), beside_own),
        )
        at = [history.at(moment.time_us) for moment in self._moments]
        return self._add_sites(image, history, image.adopted_at_end, at, peaks, adopted=True)

    def _add_sites(
        self,
        image: Image,
        history: History,
        at_end: int,
        at: list[int],
        peaks: Sequence[dict[int, int]],
        adopted: bool = False,
    ) -> _Rows:
        """What an heir holds, and what threads that the fork ended left, goes to the first thread."""
        rows = sorted({*history.rows[1:], *peaks[0], *peaks[1]})
        threads, owners = self.thread_rows[image], image.tables.get("sites", {}).get("thread", ())
        first = threads.get(image.leader)
        given: dict[str, Any] = {
            key: [of_row.get(row, 0) for row in rows] for key, of_row in zip(PEAKS, peaks)
        }
        given["thread"] = [first if adopted else threads.get(owners[row], first) for row in rows]
        given["inherited"] = [int(adopted)] * len(rows)
        joint = self._append(image, "sites", rows, {}, history, at_end, **given)
        self._parts["sites"].append(_Part(history, joint, at))
        return joint

    def _scaled(self, known: shares.Shares, total: int) -> shares.Shares:
        self.estimated_bytes += total * (sum(known.values()) != total)
        return shares.scaled(known, total)

    def add_snapshots(self, catalog: Catalog) -> None:
        moments = self._moments
        columns = {
            "name": [moment.name and catalog.text(moment.name) for moment in moments],
            "time_us": [moment.time_us for moment in moments],
            "searched": [int(moment.searched) for moment in moments],
        }
        for changes, name in CHANGES.items():
            columns[changes] = [self._add_changes(changes, name, i) for i in range(len(moments))]
        self.tables["snapshots"].add(len(moments), columns)

    def _add_changes(self, changes: str, name: str, index: int) -> int:
        progress.step("joining snapshots", index, len(self._moments))
        table, following = self.tables[changes], 0
        columns: dict[str, list[int]] = {key: [] for key in table.schema if key not in PEAKS}
        skips = columns.pop("skip")
        for history, rows, states in self._parts[name]:
            old = states[index - 1] if index else 0
            if old == states[index]:
                continue
            changed = sorted(e for e in history.between(old, states[index]).items() if e[0] in rows)
            for row, _ in changed:
                skips.append(rows[row] - following)
                following = rows[row] + 1
            entries = [entry for _, entry in changed]
            for key, column in columns.items():
                column += history.values(key, entries)
        table.add(len(skips), {**columns, "skip": skips})
        return len(skips)
