# SPDX-License-Identifier: GPL-2.0-or-later
"""Just enough of ELF to tell which build a file belongs to, and whether it can name addresses."""

from __future__ import annotations

import struct
from typing import BinaryIO, NamedTuple

_SYMBOL_TABLE, _NOTE = 2, 7
_BUILD_ID_NOTE = 3
_MAX_READ = 1 << 20


class Identity(NamedTuple):
    build_id: str
    detail: int  # 2 with debug information, 1 with only a symbol table, 0 if stripped.


def identify(path: str) -> Identity | None:
    """None for a file that isn't ELF, is damaged, or has no build ID."""
    try:
        with open(path, "rb") as file:
            return _identify(file)
    except (OSError, OverflowError, ValueError, IndexError, struct.error):
        return None


def _identify(file: BinaryIO) -> Identity | None:
    def read(offset: int, size: int) -> bytes:
        file.seek(offset)
        return file.read(min(size, _MAX_READ))

    head = read(0, 64)
    if not head.startswith(b"\x7fELF"):
        return None
    order, word = "<>"[head[5] - 1], "IQ"[head[4] - 1]
    _, _, table, size, count, names_row = struct.unpack_from(f"{order}24x3{word}10x3H", head)
    layout = struct.Struct(f"{order}2I4{word}")
    sections = [layout.unpack(read(table + row * size, layout.size)) for row in range(count)]
    names = read(*sections[names_row][4:])
    build_id, detail = None, 0
    for name, kind, _, _, offset, length in sections:
        if names.startswith((b".debug_info\0", b".zdebug_info\0"), name):
            detail = 2
        elif kind == _SYMBOL_TABLE:
            detail = max(detail, 1)
        elif kind == _NOTE:
            build_id = build_id or _build_id(read(offset, length), order)
    return Identity(build_id, detail) if build_id else None


def _build_id(notes: bytes, order: str) -> str | None:
    position = 0
    while position + 12 <= len(notes):
        name_size, size, kind = struct.unpack_from(f"{order}3I", notes, position)
        start = position + 12 + (name_size + 3 & ~3)
        if kind == _BUILD_ID_NOTE and notes.startswith(b"GNU\0", position + 12):
            return notes[start : start + size].hex()
        position = start + (size + 3 & ~3)
    return None
