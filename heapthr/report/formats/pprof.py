# SPDX-License-Identifier: GPL-2.0-or-later
"""pprof's profile.proto, gzipped: a sample for each site, with a value for each counter.

Each sample is labelled with its thread. The messages are few and flat, so they are encoded here;
a field goes by its number in profile.proto, with its name in a comment.
"""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from functools import cache
from typing import TextIO

from ..profile.stacks import Frame, Object
from ..query.view import View
from ..symbols import names
from . import refusals


def _varint(number: int) -> bytes:
    number &= (1 << 64) - 1
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return bytes([number << 3]) + _varint(value)
    return bytes([number << 3 | 2]) + _varint(len(value)) + value


def _message(fields: dict[int, int | bytes]) -> bytes:
    return b"".join(_field(number, value) for number, value in fields.items() if value)


class _Encoder:
    """Numbers strings, mappings, functions and locations as the samples come to need them."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._strings = {"": 0}
        self._mappings: dict[Object | None, int] = {}
        self._functions: dict[tuple[int, int, int], int] = {}
        self._locations: dict[Frame, int] = {}

    def _string(self, text: str | None) -> int:
        return self._strings.setdefault(names.printable(text or ""), len(self._strings))

    def _location(self, frame: Frame) -> bytes:
        return _varint(self._locations.setdefault(frame, len(self._locations) + 1))

    def _label(self, key: str, text: str) -> bytes:
        return _field(3, _message({1: self._string(key), 2: self._string(text)}))  # label: key, str

    def _number_label(self, key: str, number: int) -> bytes:
        """As a number for `-tagfocus=thread=3`, which pprof reads as a range; and as text too."""
        numeric = _field(3, _message({1: self._string(key), 3: number}))  # label: key, num
        return numeric + self._label(key, str(number))

    def _thread_labels(self, row: int) -> bytes:
        thread = self._view.all_threads[row]
        labels = self._number_label("thread", thread.number) + self._label(
            "thread_name", thread.name
        )
        if thread.process is not None:
            labels += self._label("pid", str(thread.process.pid))
            labels += self._label("process", thread.process.title)
        return labels if thread.lwp is None else labels + self._number_label("lwp", thread.lwp)

    def _samples(self) -> Iterator[bytes]:
        view = self._view
        columns = []
        for counter in view.counters:
            if (column := view.column(counter.key)) is not None:
                unit = counter.unit if counter.unit in ("bytes", "microseconds") else "count"
                kind = _message({1: self._string(counter.key), 2: self._string(unit)})
                columns.append(column)
                yield _field(1, kind)  # sample_type
        location = cache(lambda row: self._location(view.stacks.frames[row]))
        thread_labels, varint = cache(self._thread_labels), cache(_varint)
        for rows in view.sites():
            values = [sum(map(column.__getitem__, rows)) for column in columns]
            if not any(values):
                continue
            row = rows[0]
            stack = b"".join(map(location, view.stacks.frame_rows(view.site_node[row])))
            stack = stack or self._location(Frame(names.NO_FRAMES, None, None, None, None, 0))
            sample = _field(1, stack) + _field(
                2, b"".join(map(varint, values))
            )  # location_id, value
            sample += thread_labels(view.site_thread[row])
            if (block_type := view.site_types[row]) is not None:
                sample += self._label("type", block_type)
            if (label := view.site_labels[row]) is not None:
                sample += self._label("label", label)
            yield _field(2, sample)  # sample

    def _symbols(self) -> Iterator[bytes]:
        """The mappings, locations and functions. pprof takes the first mapping for the program's,
        and leaves alone any mapping that is marked as having names."""
        program = names.program_name(self._view.profile)
        objects = dict.fromkeys(frame.object for frame in self._locations)
        for found in sorted(objects, key=lambda o: not o or names.base_name(o.path) != program):
            number = self._mappings[found] = len(self._mappings) + 1
            path, build_id = (found.path, found.build_id) if found else (None, None)
            # id, memory_limit, filename, build_id; has functions, files, lines and inlined frames
            mapping = {1: number, 3: 1 << 62, 5: self._string(path), 6: self._string(build_id)}
            yield _field(3, _message({**mapping, 7: 1, 8: 1, 9: 1, 10: 1}))  # mapping
        for frame, number in self._locations.items():
            name = self._string(names.function_label(frame, self._view.options.full_names))
            key = name, self._string(frame.function), self._string(frame.file)
            function = self._functions.setdefault(key, len(self._functions) + 1)
            line = _message({1: function, 2: frame.line or 0})  # function_id, line
            # id, mapping_id, address, line
            place = _message(
                {1: number, 2: self._mappings[frame.object], 3: frame.offset or 0, 4: line}
            )
            yield _field(4, place)  # location
        for (name, whole_name, file), number in self._functions.items():
            # pprof shortens a name that equals its system_name, so give that only if it differs.
            system_name = whole_name if whole_name != name else 0
            yield _field(5, _message({1: number, 2: name, 3: system_name, 4: file}))  # function

    def fields(self) -> Iterator[bytes]:
        view = self._view
        yield from self._samples()
        yield from self._symbols()
        start_us = view.start.time_us if view.start else 0
        yield _field(9, (view.profile.header.start_unix_us + start_us) * 1000)  # time_nanos
        yield _field(10, (view.end.time_us - start_us) * 1000)  # duration_nanos
        about = f"heapthr, {view.title}", f"Counted: {view.counted}"
        for comment in (*about, *(note.text for note in view.notes)):
            yield _field(13, self._string(comment))  # comment
        yield _field(14, self._string(view.metric.key))  # default_sample_type
        for text in self._strings:
            yield _field(6, text.encode())  # string_table


def write(view: View, out: TextIO) -> None:
    refusals.grouping(view, "thread", "label")
    refusals.threshold(view)
    out.buffer.write(gzip.compress(b"".join(_Encoder(view).fields()), compresslevel=6, mtime=0))
