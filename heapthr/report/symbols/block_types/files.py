# SPDX-License-Identifier: GPL-2.0-or-later
"""Finds the source file of a frame, and asks `source` about its line."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from ...profile.model import Header
from ...profile.stacks import CALL, INLINED, Frame
from .. import cxx, libraries
from .source import Allocation, Source

_MAX_FILE_BYTES = 16 << 20
_C_FILE = re.compile(r"\.([ch](c|h|pp|xx|\+\+)?|inc|inl|ipp|tcc)$", re.IGNORECASE)


class Sources:
    """Source files, each read once, and only if it is no newer than the program built from it."""

    def __init__(self, folders: Sequence[str], header: Header) -> None:
        self._folders, self._run_start_s = folders, header.start_unix_us // 10**6
        self._wrappers = header.alloc_fns
        self._files: dict[tuple[str, int], Source | None] = {}
        self.newer: set[str] = set()
        self.missing: set[str] = set()

    def allocation_at(self, frame: Frame) -> Allocation | None:
        source = self._source_of(frame)
        return source.allocation_at(frame.line or 0) if source else None

    def may_be_folded(self, frame: Frame, caller: Frame) -> bool:
        """Whether the caller's line names, in place of the frame's function, one that allocates.

        An optimiser keeps one of two functions whose code is the same, whatever their types.
        """
        source, calling = self._source_of(frame), self._source_of(caller)
        if not (source and calling and frame.line and caller.line):
            return False
        pieces = cxx.qualified_name(frame.function or "") or []
        own = next((piece.text for piece in reversed(pieces) if not piece.bracket), "")
        return source.has_twin_among(calling.calls_at(caller.line), frame.line, own.split(".")[0])

    def _source_of(self, frame: Frame) -> Source | None:
        if not (frame.file and frame.line and _C_FILE.search(frame.file)):
            return None
        if frame.kind not in (CALL, INLINED) or libraries.is_library(frame):
            return None
        key = frame.file, (frame.object and frame.object.mtime_s) or self._run_start_s
        if key not in self._files:
            self._files[key] = self._read(*key)
        return self._files[key]

    def _read(self, file: str, built_s: int) -> Source | None:
        parts = [part for part in file.split("/") if part]
        tails = ["/".join(parts[first:]) for first in range(min(len(parts), 64))]
        paths = [os.path.join(folder, tail) for tail in tails for folder in self._folders]
        # The recorded path comes first: under a folder, a short tail may be another file's.
        for path in filter(os.path.isfile, [file] * os.path.isabs(file) + paths):
            try:
                if int(os.path.getmtime(path)) > built_s:
                    self.newer.add(file)
                    if path == file:
                        continue
                    return None
                with open(path, encoding="utf-8", errors="replace") as source:
                    text = source.read(_MAX_FILE_BYTES)
            except OSError:
                continue
            self.newer.discard(file)
            return Source(path, text, self._wrappers)
        if file not in self.newer:
            self.missing.add(file)
        return None
