# SPDX-License-Identifier: GPL-2.0-or-later
"""Names the member at an offset of a global or a heap block, from its object's debug information.

The program in member_finder/ reads that information, and its main.c has the protocol. Without the
program, or without a file of the object's build ID, every answer is None.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import progress
from ..profile.stacks import Object
from . import addr2line, cxx, elf

ELEMENT = "[]"

_LIBRARY_TYPE = re.compile(r"(std|__gnu_cxx|boost|absl|folly|core|alloc|hashbrown)::|[(&*]")
_SYSTEM_DEBUG_FILE = "/usr/lib/debug/.build-id/{}/{}.debug"


def is_library_type(name: str) -> bool:
    """Whether a type's members are the inner workings of a container or a smart pointer."""
    return bool(_LIBRARY_TYPE.match(name))


class Member(NamedTuple):
    owner: str  # A qualified name; empty for an array.
    name: str  # ELEMENT for an array.


class _Finder:
    """The program, running on one file."""

    def __init__(self, program: str, path: str) -> None:
        self._answers: dict[str, list[str]] = {}
        self._process = subprocess.Popen(
            [program, path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            errors="surrogateescape",
        )
        weakref.finalize(self, self._process.communicate)

    def ask(self, *words: str | int) -> list[str]:
        question = " ".join(map(str, words)).replace("\n", " ")
        if question not in self._answers:
            progress.step("naming members")
            assert self._process.stdin and self._process.stdout
            with suppress(BrokenPipeError):  # It then answers nothing, which means "unknown".
                self._process.stdin.write(f"{question}\n")
                self._process.stdin.flush()
            line = self._process.stdout.readline().rstrip("\n")
            self._answers[question] = line.split("\t") if line else []
        return self._answers[question]

    def type(self, *words: str | int) -> Type | None:
        answer = self.ask(*words)
        return Type(self, int(answer[0]), int(answer[1]), answer[2]) if len(answer) == 3 else None


class Type(NamedTuple):
    finder: _Finder
    number: int
    size: int
    name: str

    def members_at(self, offset: int) -> list[Member]:
        """The outermost first."""
        fields = self.finder.ask("members", self.number, offset)
        return list(map(Member, fields[::2], fields[1::2]))

    def pointee_at(self, offset: int) -> Type | None:
        return self.finder.type("pointee", self.number, offset)


def _program() -> str | None:
    """`make install` leaves a link beside the scripts; the tests name the build's folder."""
    folders = [os.environ.get("HEAPTHR_LIB"), str(Path(__file__).resolve().parents[2] / "scripts")]
    return shutil.which("heapthr-members", path=os.pathsep.join(filter(None, folders)))


class Layouts:
    """The types in the debug information of some objects."""

    def __init__(self, objects: Sequence[Object], debug_dirs: Sequence[str]) -> None:
        self.program = _program()
        build_ids = {o.build_id for o in objects if o.build_id and o.build_id.isalnum()}
        paths = [o.path for o in objects]
        paths += [_SYSTEM_DEBUG_FILE.format(name[:2], name[2:]) for name in sorted(build_ids)]
        self._files = addr2line.find_files(build_ids, debug_dirs, paths) if self.program else {}
        self._finders: dict[str, _Finder | None] = {}

    def _finder(self, place: Object | None) -> _Finder | None:
        path = self._files.get(place.build_id or "") if place else None
        if not (path and self.program):
            return None
        if path not in self._finders:
            _, detail = elf.identify(path) or ("", 0)
            self._finders[path] = _Finder(self.program, path) if detail == 2 else None
        return self._finders[path]

    def has(self, place: Object | None) -> bool:
        return self._finder(place) is not None

    def of_variable(self, place: Object | None, address: int) -> Type | None:
        finder = self._finder(place)
        return finder.type("variable", address) if finder else None

    def allocated_at(self, place: Object | None, call: int) -> Type | None:
        """What the C++ allocator that made this call hands out, such as a container's node."""
        finder = self._finder(place)
        return finder.type("allocated", call) if finder else None

    def named(self, place: Object | None, call: int, name: str) -> Type | None:
        finder = self._finder(place)
        pieces = cxx.qualified_name(f"{name.removeprefix('struct ')}()") or ()
        last = ""
        for piece in pieces:
            last = "" if piece.text == "::" else last + piece.text
        return finder.type("named", call, last) if finder else None
