# SPDX-License-Identifier: GPL-2.0-or-later
"""Frames, and the tree of nodes that strings them into stacks.

A stack is named by its innermost node. Nodes are two columns and never objects, since there may be
millions. A node's caller always has a lower number.
"""

from __future__ import annotations

from array import array
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

CALL, INLINED, INTERPRETED, CUT = range(4)
KERNEL = "[kernel]"  # The path of the object that stands for it.


class Object(NamedTuple):
    path: str
    build_id: str | None
    mtime_s: int | None
    runtime: bool = False  # The C or C++ library, the dynamic loader, or heapthr's own code.


class Frame(NamedTuple):
    function: str | None
    file: str | None
    line: int | None
    object: Object | None
    offset: int | None
    kind: int


class Stacks:
    def __init__(self, frames: list[Frame], up: Sequence[int], frame: Sequence[int]) -> None:
        self.frames = frames
        self.node_up = up  # How many nodes back the caller is; 0 for an outermost frame.
        self.node_frame = frame  # An index of `frames`.

    def caller(self, node: int) -> int | None:
        up = self.node_up[node]
        return node - up if up else None

    def frame_rows(self, node: int | None) -> list[int]:
        """A stack as indexes of `frames`, from the allocator's caller outward."""
        rows: list[int] = []
        up, frame, step = self.node_up, self.node_frame, 1
        while node is not None and step:
            rows.append(frame[node])
            step = up[node]
            node -= step
        return rows

    def walk(self, node: int | None) -> Iterator[Frame]:
        """A stack's frames, from the allocator's caller outward, made one at a time."""
        while node is not None:
            yield self.frames[self.node_frame[node]]
            node = self.caller(node)

    @cached_property
    def interpreted(self) -> bool:
        """Whether an interpreter pushed any frame."""
        return any(frame.kind == INTERPRETED for frame in self.frames)

    @cached_property
    def kernel_frames(self) -> frozenset[int]:
        """Under --kernel=yes, a site of kernel time has these inside the stack of its block."""
        rows = enumerate(self.frames)
        return frozenset(row for row, frame in rows if frame.object and frame.object.path == KERNEL)

    def outside_kernel(self, innermost: int) -> int:
        """A stack's innermost node in the program, if it has one."""
        node = innermost
        while self.node_frame[node] in self.kernel_frames:
            if not self.node_up[node]:
                return innermost
            node -= self.node_up[node]
        return node

    def look_alikes(self) -> Sequence[int]:
        """For each node, the first whose stack has the same functions, files and lines."""
        keys = [f._replace(offset=None) if f.function else f for f in self.frames]
        if len(set(keys)) == len(keys):
            return range(len(self.node_up))
        merger = Merger()
        merged = merger.add(self, keys)
        first: dict[int, int] = {}
        return array("q", [first.setdefault(same, node) for node, same in enumerate(merged)])


class Merger:
    """Builds one tree from the nodes of others, taking frames with equal keys for the same."""

    def __init__(self) -> None:
        self.up = array("q")
        self._keys: dict[Hashable, int] = {}
        self._nodes: dict[int, int] = {}

    def add(self, stacks: Stacks, keys: Sequence[Hashable]) -> Sequence[int]:
        """The merged node for each node of `stacks`, whose frames have these keys."""
        numbers = [self._keys.setdefault(key, len(self._keys)) for key in keys]
        merged, nodes, ups = array("q"), self._nodes, self.up
        for up, frame in zip(stacks.node_up, stacks.node_frame):
            caller = merged[-up] if up else -1
            node = nodes.setdefault(caller << 32 | numbers[frame], len(ups))
            if node == len(ups):
                ups.append(node - caller if up else 0)
            merged.append(node)
        return merged
