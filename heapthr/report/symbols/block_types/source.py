# SPDX-License-Identifier: GPL-2.0-or-later
"""The type that an allocating line of C or C++ spells out, as `new T` or `malloc(sizeof(T))`.

This reads text and compiles nothing, so it answers only when there is one reading: every allocation
in the statements that touch the line names the same type, and that name is no variable, macro or
template parameter, nor an alias that depends on one.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from .. import cxx

_MAX_STATEMENT = 2000

_NOT_CODE = re.compile(
    r"""//(?:\\\n|.)*|/\*[\s\S]*?(?:\*/|\Z)|R"(\w*)\([\s\S]*?(?:\)\1"|\Z)|"(?:\\[\s\S]|[^"\\\n])*"?"""
    r"""|'(?:\\.[^'\n]{0,8}|[^'\\\n])'|^[ \t]*#(?:\\\n|.)*""",
    re.MULTILINE,
)
_BUILT_IN = r"(?:unsigned|signed|long|short|int|char|float|double|bool|_Bool|void)\b"
_TYPE_START = re.compile(
    r"\s*(?:(?:const|volatile)\s+)*"
    rf"(?P<name>{_BUILT_IN}(?:\s+{_BUILT_IN})*|(?:(?:struct|union|enum|class)\s+)?(?:::)?[A-Za-z_]\w*)"
)
_TYPE_GOES_ON = re.compile(r"\s*::\s*\w+|\s*\*|\s+const\b")
_NEW = re.compile(r"(?<!operator )\bnew\b(?:\s*\(\s*(?:std::)?nothrow\s*\))?")
_ALLOCATOR = re.compile(r"\b(?!alloca\b)(\w*alloc\w*|\w*memalign|operator new(?:\[\])?)\s*\(")
# Any other, such as `pool_alloc`, may take a chunk of its own size.
_PLAIN_ALLOCATOR = re.compile(
    r"\w*(?:[mcz]|re|aligned_)alloc(?:array|0|_n)?|\w*memalign|operator.*"
)
_SIZEOF = re.compile(r"\bsizeof\b\s*")
_CALL = re.compile(r"\b(?!(?:sizeof|if|while|for|switch|return)\b)\w+\s*\(")
_BRANCH = re.compile(
    r"\?|\b(?:else|case|default|return|goto|break|continue)\b.*;\s*[^\s}]|\belse\b"
)
_DEFINITION = re.compile(r"\b(\w+)\s*\([^;{}()]*\)[\w\s]{0,80}(?={)")
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\\\n|.)*)", re.MULTILINE)
_USING = re.compile(r"\busing\s+(?P<name>\w+)\s*=(?P<meaning>[^;]{1,400});")
_TYPEDEF = re.compile(r"\btypedef\b(?P<meaning>[^;{]{1,400}?)\b(?P<name>\w+)\s*;")
_ALIGNED = ("aligned_alloc", "memalign", "posix_memalign")  # Their size comes last.


class Allocation(NamedTuple):
    type: str
    single: bool  # One object, and no array.
    # How many calls of an allocator the text accounts for, if it has other calls too. A macro or a
    # tail call leaves no frame, so it may be one of those that allocated.
    most_calls: int | None = None


class Source:
    def __init__(self, path: str, text: str, wrappers: Sequence[str]) -> None:
        """`wrappers` are the patterns of --alloc-fn."""
        self._wrappers = wrappers
        self._is_c = path.endswith(".c")
        self._code = _NOT_CODE.sub(lambda found: " " + "\n" * found[0].count("\n"), text)
        self._starts = [0, *accumulate(len(line) + 1 for line in self._code.split("\n"))]
        self._verdicts: dict[str, bool] = {}
        self._bodies: dict[str, list[tuple[int, int]]] = {}
        macros = _MACRO.findall(text)
        self._allocating_macros = _dependent(
            {name for name, body in macros if _ALLOCATOR.search(body) or _NEW.search(body)}, macros
        )
        aliases = [
            (alias["name"], alias["meaning"])
            for form in (_USING, _TYPEDEF)
            for alias in form.finditer(self._code)
        ]
        self._stand_ins = _dependent(_template_parameters(self._code), aliases)
        self._stand_ins |= {*dict(macros), "auto", "decltype", "typename", "typeof"}

    def allocation_at(self, line: int) -> Allocation | None:
        text = self._statements(line)
        calls = list(_ALLOCATOR.finditer(text))
        found = [self._called(text, call) for call in calls]
        if not self._is_c:
            found += [_newed(text, new.end()) for new in _NEW.finditer(text)]
        first = found[0] if found else None
        if first is None or any(other is None or other.type != first.type for other in found):
            return None
        if self._stand_ins & _words(first.type):
            return None
        if self._allocating_macros & _words(text) - {call[1] for call in calls}:
            return None
        others = _called_names(text) - {"new", *_words(first.type), *(call[1] for call in calls)}
        if others and _BRANCH.search(text):
            return None  # Perhaps only the other branch ever ran.
        single = len(found) == 1 and first.single
        return Allocation(first.type, single, len(found) if others else None)

    def calls_at(self, line: int) -> set[str]:
        return _called_names(self._statements(line))

    def has_twin_among(self, called: set[str], line: int, name: str) -> bool:
        """Whether a call of these reaches the line, in function `name`, only by way of a twin."""
        if name in called and not self._bodies_of(name):
            return False
        bodies = [body for function in called for body in self._bodies_of(function)]
        first, last = self._starts[line - 1], self._starts[line]
        if any(start < last and first <= end for start, end in bodies):
            return False
        texts = (self._code[start:end] for start, end in bodies)
        return any(
            (_ALLOCATOR.search(text) or _NEW.search(text)) and name not in _words(text)
            for text in texts
        )

    @cached_property
    def _definitions(self) -> dict[str, list[int]]:
        """Where the bodies of each function start."""
        starts: dict[str, list[int]] = {}
        for head in _DEFINITION.finditer(self._code):
            starts.setdefault(head[1], []).append(head.end())
        return starts

    def _bodies_of(self, function: str) -> list[tuple[int, int]]:
        if function not in self._bodies:
            self._bodies[function] = [
                (start, start + 1 + len(_bracketed(self._code, start, "{}") or ""))
                for start in self._definitions.get(function, ())
            ]
        return self._bodies[function]

    def _statements(self, line: int) -> str:
        """The whole statements that touch a line, since a call is placed on any of its lines."""
        if line >= len(self._starts):
            return ""
        code, start, end = self._code, self._starts[line - 1], self._starts[line] - 1
        if not code[start:end].strip():
            return ""
        end = start + len(code[start:end].rstrip())
        floor = max(0, start - _MAX_STATEMENT)
        start = max(floor, *(code.rfind(mark, floor, start) + 1 for mark in ";{}"))
        rest = re.search(r"[;{}]", code[end - 1 : end + _MAX_STATEMENT])
        text = code[start : end - 1 + rest.end()] if rest else ""
        return text if len(text) < _MAX_STATEMENT else ""

    def _called(self, text: str, call: re.Match[str]) -> Allocation | None:
        """An allocator's call whose size is one sizeof, alone or as a factor."""
        inside = _bracketed(text, call.end() - 1)
        sizes = list(_SIZEOF.finditer(inside or ""))
        declared = any(fnmatchcase(call[1], pattern) for pattern in self._wrappers)
        if (
            inside is None
            or len(sizes) != 1
            or not (declared or _PLAIN_ALLOCATOR.fullmatch(call[1]))
        ):
            return None
        before, after = inside[: sizes[0].start()], inside[sizes[0].end() :]
        if (operand := _bracketed(after, 0)) is not None:
            after = after[len(operand) + 2 :]
        elif bare := re.match(r"\*\s*\w+\b(?!\s*[-.[])", after):
            operand, after = bare[0], after[bare.end() :]
        else:
            return None
        if not _is_size(
            call[1], first="," not in _flatten(before), last="," not in _flatten(after)
        ):
            return None
        size = _flatten(before).rpartition(",")[2] + "@" + _flatten(after).partition(",")[0]
        if not re.fullmatch(r"[\w\s.:*@]*", size.replace("->", ".")):
            return None
        name = self._operand_type(operand.strip(), text[: call.start()])
        alone = size.strip() == "@" and call[1] in ("malloc", "operator new")
        return Allocation(name, alone) if name else None

    def _operand_type(self, operand: str, before_call: str) -> str | None:
        if pointer := re.fullmatch(r"\*\s*(\w+)", operand):
            # `T *p = malloc(sizeof *p)` declares the type on the spot.
            statement = re.split(r"[;{}]", before_call)[-1]
            declared = re.fullmatch(rf"(.*)\*\s*{pointer[1]}\s*=[^=,]*", statement, re.DOTALL)
            name, end = _type_at(declared[1], 0) if declared else (None, 0)
            return name if declared and not declared[1][end:].strip() else None
        name, end = _type_at(operand, 0)
        if name is None or end < len(operand):
            return None
        if re.search(rf"^{_BUILT_IN}|_t$|[ *]|>$", name):
            return name
        if name not in self._verdicts:
            self._verdicts[name] = self._is_type(name)
        return name if self._verdicts[name] else None

    def _is_type(self, name: str) -> bool:
        """Whether the file uses a plain name as a type, and never as a variable."""
        word = re.escape(name)
        as_variable = (
            rf"\b(?!(?:struct|union|enum|class|using|new|const)\b)\w+[\s*&]+{word}\s*[=;,)[]"
        )
        if re.search(as_variable, _TYPEDEF.sub("", self._code)):
            return False
        # In C, a tag is not the name of a type.
        as_type = rf"\b(?:struct|union|enum|class|using)\s+{word}\b|" * (not self._is_c) + (
            rf"\btypedef\b(?:[^;{{]{{1,200}}|[^;{{]{{1,200}}{{[^{{}}]*}}\s*)\b{word}\s*;"
            rf"|[(<]\s*{word}\s*\*+\s*[)>]|(?:[;{{}}(,]|\bconst|\bstatic)\s*{word}\s*\*+\s*\w+\s*[=;([]"
        )
        return bool(re.search(as_type, self._code))


def _is_size(allocator: str, first: bool, last: bool) -> bool:
    """Whether the argument in this place is a size, and not an alignment or one part of a sum."""
    if allocator.startswith("operator"):
        return first
    if "align" in allocator:
        return last and allocator in _ALIGNED
    return last or "calloc" in allocator


def _called_names(text: str) -> set[str]:
    return {call[0].rstrip("( \t\n") for call in _CALL.finditer(text)}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _template_parameters(code: str) -> set[str]:
    found = set()
    for start in re.finditer(r"(?:\btemplate|\])\s*(?=<[^<=])", code):
        inside = _bracketed(code[start.end() : start.end() + _MAX_STATEMENT], 0, "<>") or ""
        if start[0].startswith("template") or re.match(r"\s*(typename|class)\b", inside):
            found.update(re.findall(r"[\w>.*&]\s*\b(\w+)\s*(?=[,=]|$)", inside))
    return found


def _dependent(names: set[str], definitions: list[tuple[str, str]]) -> set[str]:
    """These names, and all that are defined by way of them."""
    users: dict[str, list[str]] = {}
    for name, meaning in definitions:
        for word in _words(meaning):
            users.setdefault(word, []).append(name)
    found, waiting = set(), list(names)
    while waiting:
        found.add(waiting[-1])
        waiting += users.pop(waiting.pop(), ())
    return found


def _bracketed(text: str, start: int, pair: str = "()") -> str | None:
    """What the bracket at `start` encloses."""
    depth = 0
    for position in range(start, len(text) if text.startswith(pair[0], start) else 0):
        depth += (text[position] == pair[0]) - (text[position] == pair[1])
        if not depth:
            return text[start + 1 : position]
    return None


def _flatten(text: str) -> str:
    """An expression with each bracketed part as one word."""
    count = 1
    while count:
        text, count = re.subn(r"\([^()]*\)|\[[^][]*\]", "x", text)
    return text


def _type_at(text: str, position: int) -> tuple[str | None, int]:
    """The type's name that starts here, spelled as a demangler would, and where it ends."""
    start = _TYPE_START.match(text, position)
    if not start:
        return None, position
    end = start.end()
    while True:
        opening = end + len(text[end:]) - len(text[end:].lstrip())
        if more := _TYPE_GOES_ON.match(text, end):
            end = more.end()
        elif (arguments := _bracketed(text, opening, "<>")) is not None:
            end = opening + len(arguments) + 2
        else:
            break
    name = " ".join(text[start.start("name") : end].split()).removeprefix("::")
    name = re.sub(r" ?([<,]|::) ?| ([*>])", lambda found: found[1] or found[2], name)
    name = re.sub(r"(?<=\w)\(", " (", name.replace(",", ", "))
    return cxx.tidy(name), end


def _newed(text: str, position: int) -> Allocation | None:
    name, end = _type_at(text, position)
    return Allocation(name, not text[end:].lstrip().startswith("[")) if name else None
