# SPDX-License-Identifier: GPL-2.0-or-later
"""Whether a pattern from the command line names a frame's function.

These are the recorders' rules (engine/frames/function_names.c), so that a name means
the same while recording and afterwards. tests/unit/test_function_names.py holds both to one
table of cases.
"""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from ..profile.stacks import CUT, INLINED, Frame

_CLONE = re.compile(
    r"(?<=.)(?: \[clone |@|\.(?:(?:part|isra|constprop|lto_priv|llvm)\.|localalias|cold))"
)
_ABI_TAG = re.compile(r"\[abi:[^]]*\]")
_OPERATOR = re.compile(r"operator[ <>(-]")
_BRACKETS = {")": re.compile(r"[()]"), ">": re.compile(r"[<>]")}


class Spellings(NamedTuple):
    """The ways to write one demangled symbol. A compiler's clone has those of its original."""

    full: str  # int Cache::get<char>(char const*) const
    plain: str  # Cache::get<char>
    bare: str  # Cache::get


def _openings(name: str, closer: str) -> dict[int, int]:
    """Where each closing bracket was opened, unless nowhere (`operator->`) or at the very start."""
    found, opened = {}, []
    for bracket in _BRACKETS[closer].finditer(name):
        if bracket[0] != closer:
            opened.append(bracket.start())
        elif opened and (start := opened.pop()):
            found[bracket.start()] = start
    return found


def _without_parameters(name: str) -> str:
    return name[: _openings(name, ")").get(name.rfind(")"))]


def _after_last(separator: str, name: str) -> str:
    """What follows the last separator that stands outside all brackets."""
    start, depth = 0, 0
    for token in re.finditer(f"[<>()]|{separator}", name):
        depth += (token[0] in "<(") - (token[0] in ">)")
        if token[0] == separator and not depth:
            start = token.end()
    return name[start:]


def _without_return_type(name: str) -> str:
    """An operator's name may hold spaces and unpaired brackets, so the search stops before it."""
    operator = _OPERATOR.search(name)
    end = operator.start() if operator else len(name)
    return _after_last(" ", name[:end]) + name[end:]


def _without_template_arguments(name: str) -> str:
    pieces, end = [], len(name)
    for closing, opening in reversed(_openings(name, ">").items()):
        if closing < end:
            pieces.append(name[closing + 1 : end])
            end = opening
    return name[:end] + "".join(reversed(pieces))


@cache
def spellings(symbol: str) -> Spellings:
    full = _CLONE.split(symbol, maxsplit=1)[0]
    plain = _without_parameters(_ABI_TAG.sub("", full))
    if plain.endswith(">"):  # Only a template function's name starts with its return type.
        plain = _without_return_type(plain)
    bare = _without_template_arguments(plain.replace("(anonymous namespace)::", ""))
    return Spellings(full, plain, bare)


def own_name(name: str) -> str:
    """A name without its scope: `get` for `Pool::get`."""
    return _after_last("::", name)


class Pattern:
    """Any spelling of a function's name, with the wildcards * and ?."""

    def __init__(self, text: str) -> None:
        self.text = text
        # Debug information may know an inlined function by its own name alone. That is compared
        # literally: with a wildcard, it couldn't tell one function from another.
        self._own = own_name(spellings(text).plain)
        self._glob = text.partition("@")[0].replace("[", "[[]")  # Frames have no symbol versions.
        # Most of a large program's names lack this word, and need not be taken apart.
        self._word = max(re.findall(r"\w+", self._own), key=len, default="")

    def names(self, symbol: str, inlined: bool = False) -> bool:
        if self._word not in symbol:
            return False
        known = spellings(symbol)
        if inlined and self._own in (known.plain, known.bare):
            return True
        return any(fnmatchcase(spelling, self._glob) for spelling in known)

    def matches(self, frame: Frame) -> bool:
        if frame.function is None or frame.kind == CUT:
            return False
        return self.names(frame.function, frame.kind == INLINED)
