# SPDX-License-Identifier: GPL-2.0-or-later
"""The strings, objects, frames and nodes of all files, each stored once."""

from __future__ import annotations

from array import array
from collections.abc import Mapping, Sequence
from typing import Any

from ..profile.schema import Table, Tables

SHARED = ("strings", "objects", "frames", "nodes")

Columns = dict[str, Sequence[Any]]


def renumbered(table: Table, maps: Mapping[str, Sequence[int]]) -> Columns:
    """A table's columns, with new row numbers for the tables in `maps`."""
    columns: Columns = {}
    for key, rule in table.schema.items():
        rows = maps.get(rule.rows_of or "")
        columns[key] = (
            table[key]
            if rows is None
            else [row if row is None else rows[row] for row in table[key]]
        )
    return columns


class Catalog:
    def __init__(self) -> None:
        self._rows: dict[str, dict[Any, int]] = {name: {} for name in SHARED}

    def text(self, text: str) -> int:
        strings = self._rows["strings"]
        return strings.setdefault((text,), len(strings))

    def add(self, tables: Tables) -> dict[str, Sequence[int]]:
        """For each shared table, the row here of each of the file's rows."""
        maps: dict[str, Sequence[int]] = {}
        for name in SHARED[:-1]:
            known, rows = self._rows[name], zip(*renumbered(tables[name], maps).values())
            maps[name] = [known.setdefault(row, len(known)) for row in rows]
        nodes, known, frames = array("q"), self._rows["nodes"], maps["frames"]
        for up, frame in zip(tables["nodes"]["up"], tables["nodes"]["frame"]):
            key = (nodes[-up] + 1 if up else 0) << 32 | frames[frame]
            nodes.append(known.setdefault(key, len(known)))
        return {**maps, "nodes": nodes}

    def fill(self, tables: Tables) -> None:
        for name in SHARED[:-1]:
            rows = self._rows[name]
            if rows:
                tables[name].add(len(rows), dict(zip(tables[name].schema, map(list, zip(*rows)))))
        nodes = self._rows["nodes"]
        ups = [key >> 32 and node + 1 - (key >> 32) for node, key in enumerate(nodes)]
        tables["nodes"].add(len(nodes), {"up": ups, "frame": [key & 0xFFFFFFFF for key in nodes]})
