# SPDX-License-Identifier: GPL-2.0-or-later
"""The tables of a profile file (docs/file-format.md), and the checks that make them safe to index.

A table is a set of columns. Once `Tables.finish` has passed, every column is as long as its table,
every value has its column's type, and every row number names a row, so no other module checks.
"""

from __future__ import annotations

from array import array
from collections.abc import MutableSequence, Sequence
from itertools import repeat
from operator import mul
from typing import Any, NamedTuple

MAX_STACK_DEPTH = 10_000
MAX_TIME_US = 2**53
MAX_BUCKET = 63
ALLOCATORS = ("glibc", "jemalloc", "tcmalloc", "mimalloc")
PARTS = (
    *("live", "allocator_unused", "mappings", "stacks", "globals", "files", "shared", "heapthr"),
    *("other", "undivided"),
)


class DamageError(Exception):
    """What is wrong with a record or a table; the reader adds the file's name."""


class Column(NamedTuple):
    nullable: bool = False
    rows_of: str | None = None  # The table whose row numbers the column holds.
    most: int | None = None  # With a limit, values are from 0 to that.


_NUMBER, _OPTIONAL = Column(), Column(nullable=True)
_TIME, _COUNT = Column(most=MAX_TIME_US), Column(most=2**62)
_OPTIONAL_COUNT = Column(nullable=True, most=2**62)
_BUCKET = Column(most=MAX_BUCKET)
_TEXT, _OPTIONAL_TEXT = Column(rows_of="strings"), Column(nullable=True, rows_of="strings")
_AMOUNTS = {"blocks": _NUMBER, "bytes": _NUMBER}
_HISTOGRAM = {"site": Column(rows_of="sites"), "bucket": _BUCKET, **_AMOUNTS}
_KEPT = {
    "site": Column(rows_of="sites"),
    "root": Column(rows_of="roots"),
    "via": Column(nullable=True, rows_of="sites"),
    "way": Column(nullable=True, rows_of="ways"),
    "gap": Column(most=1),
    **_AMOUNTS,
}

_SCHEMA: dict[str, dict[str, Column]] = {
    "strings": {"text": Column()},
    "objects": {
        "path": _TEXT,
        "build_id": _OPTIONAL_TEXT,
        "mtime_s": _OPTIONAL,
        "runtime": _OPTIONAL,
    },
    "frames": {
        "function": _OPTIONAL_TEXT,
        "file": _OPTIONAL_TEXT,
        "line": Column(nullable=True, most=2**32),
        "object": Column(nullable=True, rows_of="objects"),
        "offset": Column(nullable=True, most=2**64),
        "kind": _COUNT,
    },
    "nodes": {"up": _NUMBER, "frame": Column(rows_of="frames")},
    "threads": {
        "number": Column(most=2**32),
        "lwp": Column(nullable=True, most=2**32),
        "name": _TEXT,
        "start_function": _OPTIONAL_TEXT,
        "creator": _OPTIONAL,
        "creation_node": Column(nullable=True, rows_of="nodes"),
        "start_us": _TIME,
        "end_us": Column(nullable=True, most=MAX_TIME_US),
        "threads": _COUNT,
        "peak_time_us": _TIME,
    },
    "sites": {
        "thread": Column(rows_of="threads"),
        "node": Column(nullable=True, rows_of="nodes"),
        "type": _OPTIONAL_TEXT,
        "label": _OPTIONAL_TEXT,
        "size_bucket": _BUCKET,
        "block_size": Column(nullable=True, most=2**64),
        "inherited": _COUNT,
    },
    "handoffs": {"from": Column(rows_of="threads"), "to": Column(rows_of="threads"), **_AMOUNTS},
    "lifetimes": _HISTOGRAM,
    "ages": _HISTOGRAM,
    "timeline": {
        "thread": Column(nullable=True, rows_of="threads"),
        "start_us": _TIME,
        "width_us": _TIME,
        "high": _NUMBER,
        "at_high": _NUMBER,
        "end": _NUMBER,
        "low": _OPTIONAL_COUNT,
    },
    "resident_timeline": {"start_us": _TIME, "width_us": _TIME, "high": _COUNT, "end": _COUNT},
    "divisions": {
        "time_us": _TIME,
        **dict.fromkeys(("named_before", "allocator", "page_size", "thread_heaps"), _COUNT),
        **dict.fromkeys(("peak_bytes", "thread_peaks_bytes"), _COUNT),
        **dict.fromkeys(("padding", "free_pages", "returnable", "heap_tops"), _COUNT),
        **dict.fromkeys(PARTS, _COUNT),
    },
    "process": {
        "title": _OPTIONAL_TEXT,
        "run": _TIME,
        "parent_pid": _COUNT,
        "own_peak_time_us": _TIME,
    },
    "forks": {"pid": _COUNT, "time_us": _TIME, "thread": Column(rows_of="threads")},
    "own_peaks": {
        "site": Column(rows_of="sites"),
        "peak_bytes": _NUMBER,
        "thread_peak_bytes": _NUMBER,
    },
    "own_timeline": {
        "start_us": _TIME,
        "width_us": _TIME,
        **dict.fromkeys(("high", "low", "end", "inherited"), _COUNT),
    },
    "shared_mappings": {
        "site": Column(rows_of="sites"),
        **dict.fromkeys(("device", "inode", "offset", "bytes"), _COUNT),
    },
    "snapshots": {
        "name": _OPTIONAL_TEXT,
        "time_us": _TIME,
        "searched": _NUMBER,
        "site_changes": _COUNT,
        "handoff_changes": _COUNT,
        "lifetime_changes": _COUNT,
    },
    "site_changes": {"skip": _COUNT},
    "handoff_changes": {"skip": _COUNT, **_AMOUNTS},
    "lifetime_changes": {"skip": _COUNT, **_AMOUNTS},
    "highs": {
        "snapshot": _COUNT,
        "thread": Column(nullable=True, rows_of="threads"),
        **dict.fromkeys(("start", "high", "at_high", "end"), _NUMBER),
        "time_us": _TIME,
    },
    "phase_peaks": {
        "snapshot": _COUNT,
        "site": Column(rows_of="sites"),
        "peak_bytes": _NUMBER,
        "thread_peak_bytes": _NUMBER,
    },
    "phases": {"with_late_frees": _COUNT},
    "late_frees": {"site": Column(rows_of="sites"), "born": _COUNT, "freed": _COUNT, **_AMOUNTS},
    "roots": {
        "kind": _TEXT,
        "name": _OPTIONAL_TEXT,
        "object": Column(nullable=True, rows_of="objects"),
        "thread": Column(nullable=True, rows_of="threads"),
        "address": Column(nullable=True, most=2**64),
    },
    "ways": {
        "up": _COUNT,
        "example": Column(nullable=True, rows_of="sites"),
        "block_size": _OPTIONAL_COUNT,
        "offset": _OPTIONAL_COUNT,
        "many": Column(most=1),
    },
    "kept": _KEPT,
    "earlier_kept": {"time_us": _TIME, **_KEPT},
    "possibly_kept": _KEPT,
    "earlier_possibly_kept": {"time_us": _TIME, **_KEPT},
}

# A chunk of counters may leave these out when they are the difference of two others.
_DERIVED = {"live_blocks": ("allocs", "frees"), "live_bytes": ("allocated_bytes", "freed_bytes")}
CHANGES = {
    "site_changes": "sites",
    "handoff_changes": "handoffs",
    "lifetime_changes": "lifetimes",
}


class Table:
    """Columns of one length. One that holds only numbers is a packed array."""

    def __init__(self, name: str, schema: dict[str, Column]) -> None:
        self.name, self.schema, self.rows = name, schema, 0
        self._columns: dict[str, MutableSequence[Any]] = {}

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, key: str) -> Sequence[Any]:
        return self._filled(key)

    def _filled(self, key: str) -> MutableSequence[Any]:
        """A column, with the rows that chunks left out."""
        nullable = self.schema[key].nullable
        column = self._columns.setdefault(key, [] if nullable or key == "text" else array("q"))
        column.extend(repeat(None if nullable else 0, self.rows - len(column)))
        return column

    def add(self, rows: int, columns: dict[str, Any]) -> None:
        if self.name == "strings" and "text" not in columns:
            raise DamageError("a chunk of strings has no text")
        known = {key: values for key, values in columns.items() if key in self.schema}
        for key, values in known.items():
            if not isinstance(values, list) or len(values) != rows:
                raise DamageError(f"column {self.name}.{key} doesn't have its chunk's {rows} rows")
            self._extend(key, values)
        for key, (gained, lost) in _DERIVED.items():
            if key in self.schema and key not in known:
                pairs = zip(known.get(gained, repeat(0, rows)), known.get(lost, repeat(0, rows)))
                self._extend(key, [more - less for more, less in pairs])
        self.rows += rows

    def _extend(self, key: str, values: list[Any]) -> None:
        column = self._filled(key)
        if isinstance(column, array):
            try:
                column.fromlist(values)
                return
            except (TypeError, OverflowError):
                pass
        elif set(map(type, values)) <= ({str} if key == "text" else {int, type(None)}):
            column.extend(values)
            return
        raise DamageError(f"column {self.name}.{key} holds a value of the wrong kind")

    def clear_figures(self, keep: Sequence[bool]) -> None:
        """Sets the counters, blocks and bytes of all other rows to zero."""
        for key, rule in self.schema.items():
            if rule is _NUMBER:
                self._columns[key] = array("q", map(mul, self[key], keep))

    def check_ranges(self, tables: Tables) -> None:
        for key, rule in self.schema.items():
            most = len(tables[rule.rows_of]) - 1 if rule.rows_of else rule.most
            if most is None:
                continue
            values = [v for v in self[key] if v is not None] if rule.nullable else self[key]
            if values and (min(values) < 0 or max(values) > most):
                fault = f"names no row of {rule.rows_of}" if rule.rows_of else "is out of range"
                raise DamageError(f"a value in column {self.name}.{key} {fault}")


class Tables(dict[str, Table]):
    """Every table that this version knows, empty at first."""

    def __init__(self) -> None:
        super().__init__({name: Table(name, dict(schema)) for name, schema in _SCHEMA.items()})

    def add_counters(self, keys: Sequence[str]) -> None:
        for table in (self["sites"], self["site_changes"]):
            if len(table) or not table.schema.keys().isdisjoint([*keys]) or "text" in keys:
                raise DamageError("its counters come late, twice, or under another column's name")
            table.schema.update(dict.fromkeys(keys, _NUMBER))

    def finish(self) -> None:
        for table in self.values():
            table.check_ranges(self)
        self._check_stacks()
        self._check_snapshots()
        numbers = self["threads"]["number"]
        if len(set(numbers)) < len(numbers):
            raise DamageError("two threads have the same number")

    def _check_stacks(self) -> None:
        """A caller comes before its callees, which rules out a cycle."""
        ups = self["nodes"]["up"]
        if ups and min(ups) < 0:
            raise DamageError("its stack tree has a cycle, or a caller after its callee")
        depths: list[int] = []
        append = depths.append
        try:
            for up in ups:
                append(depths[-up] + 1 if up else 1)
        except IndexError:
            raise DamageError("its stack tree has a caller before the first node") from None
        if max(depths, default=0) > MAX_STACK_DEPTH:
            raise DamageError(f"a stack is deeper than the limit of {MAX_STACK_DEPTH:,} frames")

    def _check_snapshots(self) -> None:
        snapshots = self["snapshots"]
        if list(snapshots["time_us"]) != sorted(snapshots["time_us"]):
            raise DamageError("its snapshots are not in order of time")
        for name in ("highs", "phase_peaks"):
            ends = list(self[name]["snapshot"])
            if ends != sorted(ends) or max(ends, default=0) > len(snapshots):
                raise DamageError(f"the rows of {name} don't follow its snapshots")
        for changes, target in CHANGES.items():
            skips, first = self[changes]["skip"], 0
            if sum(snapshots[changes]) != len(skips):
                raise DamageError(f"its snapshots don't own exactly the rows of {changes}")
            for rows in snapshots[changes]:
                if rows + sum(skips[first : first + rows]) > len(self[target]):
                    raise DamageError(f"a row of {changes} names no row of {target}")
                first += rows
