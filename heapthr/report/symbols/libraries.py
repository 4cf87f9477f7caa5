# SPDX-License-Identifier: GPL-2.0-or-later
"""Which frames are the user's own code, and which a runtime's or a library's.

Every report asks here. Whether a whole object is the C or C++ runtime is the recorder's decision,
`Object.runtime`. The libraries that are compiled into the user's objects, and an interpreter's, are
known by the names of their functions and files, which --debug-dir may supply after the run.
engine/frames/libraries.c has the same rule for the summary at exit, and
tests/unit/test_function_names.py holds both to one table of cases.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from ..profile.stacks import CALL, CUT, INTERPRETED, Frame, Stacks
from .cxx import shorten

_RUST_CRATE = r"(?:std|core|alloc|hashbrown|std_detect|__rustc)::"
_RUST_REFERENCE = r"(?:&(?:mut )?|\*(?:const|mut) |dyn )*"
_RUST_PATH = re.compile(rf"<*{_RUST_REFERENCE}{_RUST_CRATE}|__(?:rust|rdl|rg)_")
# A method of a type that has no path: a primitive, a slice, a tuple or a type parameter.
_RUST_PATHLESS = re.compile(rf"<{_RUST_REFERENCE}(?:\w+[ >]|[\[(])")
_RUST_TRAIT = re.compile(rf" as {_RUST_CRATE}")
_RUST_SOURCE = re.compile(r"^/rustc/|^/rust/deps/|(?:^|/)library/(?:std|core|alloc)/src/")
_PARAMETERS = re.compile(r"\)(?: const| volatile| &+| \[clone [^]]*\])*$")

_PYTHON_PACKAGE = re.compile(r"/(?:site|dist)-packages/")
_PYTHON_ITSELF = re.compile(r"^<frozen |/lib(?:64)?/python\d[\d.]*t?/")
_LAUNCHER = re.compile(r"(?:^|/)bin/[^/.]+$")  # What pip writes to start an installed program.
_OWN, _INSTALLED_PACKAGE, _INTERPRETERS = range(3)


def _is_rust_library(function: str) -> bool:
    """By the name alone. A C++ program may have a namespace `core`, but its names end in `(...)`."""
    if _PARAMETERS.search(function):
        return False
    if _RUST_PATH.match(function) or _RUST_PATHLESS.match(function):
        # The user's trait for a library's type is the user's code.
        return (
            not function.startswith("<")
            or " as " not in function
            or bool(_RUST_TRAIT.search(function))
        )
    return False


@cache
def is_standard_library(frame: Frame) -> bool:
    """Whether a frame is one of the layers that C++'s or Rust's library puts around an allocation."""
    if frame.kind == INTERPRETED:
        return False
    name, file = frame.function or "", frame.file or ""
    if "std::" in name or "__gnu_cxx::" in name or "/c++/" in file:
        name = shorten(name)  # Drops any return type. It is slow, and most names don't need it.
    if name.startswith(("std::", "__gnu_cxx::")) or _RUST_SOURCE.search(file):
        return True
    if not file or file.endswith(".rs"):
        return _is_rust_library(frame.function or "")
    # Where Valgrind misses an inlined call, the user's own function has a header's line.
    is_users = frame.kind == CALL and name and not name.startswith(("_", "operator"))
    return "/c++/" in file and not is_users


def is_library(frame: Frame) -> bool:
    """Whether a native frame is a runtime's or a standard library's, and says little of a block."""
    in_runtime = frame.object is not None and frame.object.runtime
    return frame.kind == CUT or in_runtime or is_standard_library(frame)


def past_standard_library(stacks: Stacks) -> Callable[[int], int]:
    """Maps a stack to its innermost node outside the kernel and C++'s and Rust's library, if it
    has one."""
    in_library = cache(lambda frame: is_standard_library(stacks.frames[frame]))
    ups, frames = stacks.node_up, stacks.node_frame

    def own_node(innermost: int) -> int:
        node = innermost = stacks.outside_kernel(innermost)
        while in_library(frames[node]):
            if not ups[node]:
                return innermost
            node -= ups[node]
        return node

    return own_node


@cache
def _origin(file: str | None) -> int:
    if _PYTHON_PACKAGE.search(file or ""):
        return _INSTALLED_PACKAGE
    return _INTERPRETERS if _PYTHON_ITSELF.search(file or "") else _OWN


def is_own_interpreted(frame: Frame) -> bool:
    return frame.kind == INTERPRETED and _origin(frame.file) == _OWN


def own_interpreted_frames(stacks: Stacks, node: int | None) -> list[Frame]:
    """The user's frames among those that an interpreter pushed, innermost first.

    A stack with none, as when the program itself is installed, gives those of installed packages,
    or else those of the interpreter's own library.
    """
    if not stacks.interpreted:
        return []
    frames = [frame for frame in stacks.walk(node) if frame.kind == INTERPRETED]
    if (
        len(frames) > 1
        and _LAUNCHER.search(frames[-1].file or "")
        and frames[-1].function == "<module>"
        and _origin(frames[-2].file) == _INSTALLED_PACKAGE
    ):
        frames.pop()
    nearest = min((_origin(frame.file) for frame in frames), default=_OWN)
    return [frame for frame in frames if _origin(frame.file) == nearest]
