# SPDX-License-Identifier: GPL-2.0-or-later
"""From a file to a checked Profile, or to one line that says what is wrong with the file.

The file is read as a stream, so a pipe will do, and the callgrind half costs only a search for the
first record. Nothing in it is trusted: memory and time stay in proportion to its size.
"""

from __future__ import annotations

import codecs
import contextlib
import json
import os
import re
import sys
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

from .. import progress
from ..errors import ReportError
from . import foreign, older
from .model import Counter, Header, Note, Profile
from .schema import MAX_TIME_US, DamageError, Tables

FORMAT_VERSION = 1
MAX_FILE_BYTES = 4 << 30  # After gunzip.
MAX_LINE_BYTES = 64 << 20
MAX_NESTING = 32
MAX_COUNTERS = 64
MAX_SPARE_ROWS = 200_000  # Beyond one row for each byte of records: left-out columns take no room.

_BLOCK_BYTES = 1 << 20
_MARK = b"#ht "
_CUT = "is cut short: it has no end record. Copy it again, or profile again"
_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"')
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


class _RefusalError(Exception):
    """Why a file can't be read. Its text completes a sentence that starts with the file's name."""


class _ForeignError(_RefusalError):
    """The same, for a file of another kind."""


class NoProfileError(ReportError):
    """The file is of another kind, as opposed to a profile that is damaged or out of reach."""


def read(path: str) -> Profile:
    """The profile in a file, plain or gzipped; `-` is standard input."""
    name = "standard input" if path == "-" else path
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            return _assemble(name, _record_lines(_text_blocks(file)))
    except OSError as error:
        raise ReportError(f"can't read {name}: {error.strerror}") from None
    except (DamageError, zlib.error, UnicodeError) as error:
        raise ReportError(f"{name} is damaged: {error}. Copy it again, or profile again.") from None
    except _RefusalError as error:
        kind = NoProfileError if isinstance(error, _ForeignError) else ReportError
        raise kind(f"{name} {error}.") from None


def _raw_blocks(file: BinaryIO) -> Iterator[bytes]:
    total, done = 0, 0
    with contextlib.suppress(OSError):
        total = os.fstat(file.fileno()).st_size
    while block := file.read(_BLOCK_BYTES):
        done += len(block)
        progress.step("reading", done, total)
        yield block


def _gunzip(blocks: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
    for block in blocks:
        while block:
            if inflater.eof:
                inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
            yield inflater.decompress(block, _BLOCK_BYTES)
            block = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    yield inflater.flush()
    if not inflater.eof:
        raise _RefusalError("is cut short: its gzip stream has no end. Copy it again")


def _text_blocks(file: BinaryIO) -> Iterator[bytes]:
    """The file's bytes in blocks: gunzipped, as UTF-8 and with Unix line ends."""
    blocks = _raw_blocks(file)
    first = next(blocks, b"")
    if first.startswith(b"\x1f\x8b"):
        blocks = _gunzip(chain([first], blocks))
        first = next(blocks)
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        blocks = (text.encode() for text in codecs.iterdecode(chain([first], blocks), "utf-16"))
        first = next(blocks, b"")
    start = first.removeprefix(codecs.BOM_UTF8)
    first = start.lstrip()
    if not first:
        raise _ForeignError("is empty")
    if not first.startswith((b"# callgrind format", _MARK)) and b"\n" + _MARK not in first:
        if b"# callgrind format".startswith(first):
            raise _RefusalError(_CUT)
        why = foreign.explain(start)
        raise _ForeignError("is not a heapthr profile" + (f": {why}" if why else ""))
    if b"\n" not in first:
        return (block.replace(b"\r", b"\n") for block in chain([first], blocks))
    return chain([first], blocks)


def _record_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    rest, size, other_tool, found = b"", 0, False, False
    for block in chain(blocks, [b"\n"]):
        if not size:
            creator = re.search(rb"^creator: *(.*)\n", block[:4096], re.MULTILINE)
            other_tool = creator is not None and creator[1].split()[:1] != [b"heapthr"]
        size += len(block)
        if size > MAX_FILE_BYTES:
            raise _RefusalError(f"is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
        if b"\n" not in block:
            rest += block
            if len(rest) > MAX_LINE_BYTES:
                raise _RefusalError(f"has a line over the limit of {MAX_LINE_BYTES >> 20} MiB")
            continue
        whole, _, rest = (rest + block).rpartition(b"\n")
        if _MARK in whole:
            for line in whole.split(b"\n"):
                if line.startswith(_MARK):
                    found = True
                    yield line[len(_MARK) :]
    if other_tool and not found:
        raise _ForeignError("is not a heapthr profile, but another tool's callgrind file")


def _check_nesting(line: bytes) -> None:
    if line.count(b"[") + line.count(b"{") <= MAX_NESTING:
        return
    depth = 0
    # An odd quote would make the search for strings quadratic, so the line gets one to close it.
    for bracket in _STRING.sub(b"", line + b' "').translate(None, _ALL_BUT_BRACKETS):
        depth += 1 if bracket in b"[{" else -1
        if depth > MAX_NESTING:
            raise _RefusalError(f"has a record nested deeper than the limit of {MAX_NESTING}")


def _field(record: dict[str, Any], key: str, kind: type, default: Any = ...) -> Any:
    """A key's value, which must be of that type. With a default it may be absent or null."""
    value = record.get(key)
    if value is None and default is not ...:
        return default
    if type(value) is not kind or (isinstance(value, int) and not 0 <= value < 2**64):
        raise DamageError(f"a {record.get('record', 'counters')} record has no valid '{key}'")
    return value


def _words(record: dict[str, Any], key: str) -> list[str]:
    words: list[str] = _field(record, key, list, [])
    if not all(isinstance(word, str) for word in words):
        raise DamageError(f"the header has no valid '{key}'")
    return words


def _header(record: dict[str, Any]) -> Header:
    version = _field(record, "version", int)
    if version > FORMAT_VERSION:
        raise _RefusalError(
            f"has format version {version}, newer than the {FORMAT_VERSION} that this"
            " heapthr_print reads. Use the heapthr_print that came with the tool"
        )
    times = {
        key: _field(record, key, int, 0)
        for key in ("start_unix_us", "start_monotonic_us", "time_us", "peak_time_us")
    }
    if version < 1 or max(times.values()) > MAX_TIME_US:
        raise DamageError("the header's version or one of its times is out of range")
    record = {**older.header_keys(_words(record, "options"), record.get("reason")), **record}
    return Header(
        version=version,
        signal=_field(record, "signal", int, None),
        **times,
        **{key: _field(record, key, int, 0) for key in ("pid", "parent_pid", "peak_bytes")},
        **{key: _field(record, key, str, "") for key in ("creator", "valgrind", "reason")},
        command=_words(record, "command"),
        options=_words(record, "options"),
        features=_words(record, "features"),
        recorder=_field(record, "recorder", str, "valgrind"),
        attached=_field(record, "attached", bool, False),
        sample_bytes=_field(record, "sample_bytes", int, None) or None,
        alloc_fns=_words(record, "alloc_fns"),
        final_search=_field(record, "final_search", bool),
        unnamed_note_percent=_field(record, "unnamed_note_percent", int),
    )


def _counters(record: dict[str, Any]) -> list[Counter]:
    entries = _field(record, "counters", list)
    if len(entries) > MAX_COUNTERS or not all(isinstance(entry, dict) for entry in entries):
        raise DamageError("its counters record has no valid 'counters'")
    counters = [Counter(*(_field(e, key, str) for key in Counter._fields)) for e in entries]
    for counter in counters:
        if not re.fullmatch(r"\w+ \w+", f"{counter.key} {counter.event}", re.ASCII):
            raise DamageError("a counter's key or event is not a word")
    return counters


class _Assembly:
    """The records of one write, from its header on."""

    def __init__(self, header: Header) -> None:
        self.header, self.tables = header, Tables()
        self.counters: list[Counter] = []
        self.notes: list[Note] = []
        self.records, self.spare_rows = 1, MAX_SPARE_ROWS

    def add(self, record: dict[str, Any], size: int) -> None:
        self.records += 1
        self.spare_rows += size
        if record["record"] == "counters":
            counters = _counters(record)
            self.tables.add_counters([counter.key for counter in counters])
            self.counters += counters
        elif record["record"] == "note":
            self.notes.append(Note(_field(record, "kind", str, ""), _field(record, "text", str)))
        elif record["record"] == "table" and _field(record, "name", str) in self.tables:
            table, rows = self.tables[record["name"]], _field(record, "rows", int)
            if _field(record, "first", int) != len(table):
                raise DamageError(f"a chunk of {table.name} is missing or out of order")
            self.spare_rows -= rows
            if self.spare_rows < 0:
                raise DamageError(f"table {table.name} claims more rows than the file can hold")
            table.add(rows, _field(record, "columns", dict, {}))

    def finish(self, name: str, end: dict[str, Any]) -> Profile:
        if _field(end, "records", int) != self.records:
            raise DamageError(f"it has {self.records} records, and should have {end['records']}")
        if not self.counters:
            raise DamageError("it has no counters record")
        progress.step("checking")
        self.tables.finish()
        return Profile(name, self.header, self.counters, self.notes, self.tables)


def _assemble(name: str, lines: Iterator[bytes]) -> Profile:
    """A pipe can carry several writes of a run, one after another: the last whole one counts."""
    assembly, profile, writes = None, None, 0
    for number, line in enumerate(lines, 1):
        _check_nesting(line)
        try:
            record = json.loads(line.decode("utf-8", "surrogateescape"))
        except ValueError:
            if next(lines, None) is None:
                break
            raise DamageError(f"record {number} is not JSON") from None
        if not isinstance(record, dict) or not isinstance(record.get("record"), str):
            raise DamageError(f"record {number} doesn't say what kind it is")
        if record["record"] == "header" and assembly is None:
            assembly, writes = _Assembly(_header(record)), writes + 1
        elif assembly is None:
            raise DamageError(f"record {number} has no header before it")
        elif record["record"] == "end":
            profile, assembly = assembly.finish(name, record), None
        else:
            assembly.add(record, len(line))
    if profile is None:
        raise _RefusalError(_CUT)
    if writes > 1:
        text = f"The file holds {writes} profiles in a row. This is the last whole one."
        profile.notes.append(Note("several-profiles", text))
    return profile
