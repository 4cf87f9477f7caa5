# SPDX-License-Identifier: GPL-2.0-or-later
"""Taking demangled C++ names apart: to shorten them, and to read their template arguments."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

_MAX_NAME = 20_000
_SHORT_ARGUMENTS = 24
_OPERATOR = r"\boperator(?:\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[<>]=?| (?:new|delete)(?: ?\[\])?| )"
_TOKEN = re.compile(rf"{_OPERATOR}|\(anonymous namespace\)|->|::|[][<>(){{}}, ]")
_CLOSERS = {"<": ">", "(": ")", "[": "]", "{": "}"}
_NOISE = re.compile(r"\[abi:\w+\]| \[clone [^]]*\]|(?<=std::)__(?:cxx11|1|ndk1)::")
_STRING = re.compile(r"std::basic_string<char, std::char_traits<char>, std::allocator<char> ?>")
_DEFAULT_ARGUMENT = re.compile(
    r", std::(?:allocator|less|hash|equal_to|default_delete|char_traits)<"
)
_PLAIN = re.compile(r"(?!std::|.*operator)([\w:~]+)(?:\([^()]*\)(?: const)?)?")
_ANGLE = re.compile("[<>]")


class Piece(NamedTuple):
    """Plain text, or a whole bracketed group with its brackets."""

    text: str
    bracket: str = ""


def pieces(name: str) -> list[Piece] | None:
    """A name's top level, or None if its brackets don't match."""
    found: list[Piece] = []
    expected: list[str] = []
    start = 0
    for match in _TOKEN.finditer(name):
        token = match[0]
        if not expected and match.start() > start:
            found.append(Piece(name[start : match.start()]))
        if token in _CLOSERS:
            if not expected:
                start = match.start()
            expected.append(_CLOSERS[token])
        elif token in _CLOSERS.values():
            if not expected or expected.pop() != token:
                return None
            if not expected:
                found.append(Piece(name[start : match.end()], name[start]))
                start = match.end()
        elif not expected:
            found.append(Piece(token))
            start = match.end()
    if expected:
        return None
    return [*found, Piece(name[start:])] if name[start:] else found


def arguments(group: str) -> list[str]:
    """The comma-separated parts of a bracketed group."""
    parts = [""]
    for piece in pieces(group[1:-1]) or ():
        if piece.text == ",":
            parts.append("")
        else:
            parts[-1] += piece.text
    return [part.strip() for part in parts]


def tidy(name: str) -> str:
    """The name as a programmer writes it: no ABI tags, inline namespaces or default arguments."""
    if len(name) > _MAX_NAME:
        return name
    name = _STRING.sub("std::string", _NOISE.sub("", name))
    name = re.sub(r"(?<!operator>)(?<!operator>>) >", ">", name)
    for default in reversed(list(_DEFAULT_ARGUMENT.finditer(name))):
        depth = 1
        for bracket in _ANGLE.finditer(name, default.end()):
            depth += 1 if bracket[0] == "<" else -1
            if not depth:
                if name.startswith(">", bracket.end()):
                    name = name[: default.start()] + name[bracket.end() :]
                break
    return name


def qualified_name(function: str) -> list[Piece] | None:
    """A function's name, without return type, parameters and qualifiers."""
    parts = pieces(tidy(function)) if len(function) <= _MAX_NAME else None
    if not parts:
        return None
    calls = [index for index, piece in enumerate(parts) if piece.bracket == "("]
    if calls and calls[-1] and Piece("::") not in parts[calls[-1] :]:
        parts = parts[: calls[-1]]
    start = 0
    for index, piece in enumerate(parts[:-1]):
        if piece.text == "operator ":
            break
        after = parts[index + 1]
        qualifier = after.text == "const" and index and parts[index - 1].bracket == "("
        if piece.text == " " and not after.bracket and not qualifier:
            start = index + 1
    return parts[start:]


@lru_cache(maxsize=1 << 16)
def shorten(function: str) -> str:
    """`void ns::Cache<A, B>::put<int>(Key const&) const` becomes `ns::Cache<A, B>::put<int>`.

    Long template arguments become `<...>`. Any other language's name stays as it is.
    """
    if plain := _PLAIN.fullmatch(function):
        return plain[1]
    if function.startswith(("<", "(")) and not function.startswith("(anonymous namespace)"):
        return function
    parts = qualified_name(function) if re.search(r"::|\w[(<]|operator", function) else None
    if not parts:
        return function
    text = ""
    for piece in parts:
        if piece.bracket == "<" and len(piece.text) > _SHORT_ARGUMENTS:
            text += "<...>"
        elif piece.bracket == "(":
            text += "()"
        elif piece.text.startswith("{lambda("):
            text += "{lambda" + piece.text.rpartition(")")[2]
        else:
            text += piece.text
    return text.replace("(anonymous namespace)::", "").replace("() const::", "()::")
