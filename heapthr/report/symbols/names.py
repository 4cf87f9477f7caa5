# SPDX-License-Identifier: GPL-2.0-or-later
"""How threads and frames are named in every format.

Every label from here is printable: one line, no control character, valid as UTF-8. What is special
in a format (markup, separators, formulas) is still that format's to escape.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from ..profile.model import Profile, Thread
from ..profile.processes import Process
from ..profile.stacks import INLINED, Frame, Stacks
from .cxx import shorten

NO_FRAMES = "(no frames)"
_LONGEST_TITLE = 72


def printable(text: str) -> str:
    """Spells out control characters, and bytes that weren't UTF-8, as \\x1b or \\u202e."""
    return text if text.isprintable() else "".join(map(_spell, text))


def _spell(character: str) -> str:
    code = ord(character)
    if character.isprintable():
        return character
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def program_name(profile: Profile) -> str:
    """The profiled program's file name. After an attach the command may be a title, such as
    `redis-server unixsocket:/run/redis.sock`. The main thread's name is then the better one."""
    first_word = next(iter(profile.header.command), "")
    if profile.header.attached and " " in first_word:
        main = (thread.name for thread in profile.threads if thread.lwp == profile.header.pid)
        return next(main, None) or base_name(first_word)
    return base_name(first_word)


def process_label(process: Process) -> str:
    """`process 1234 postgres: checkpointer`."""
    if process.count > 1:
        return process_pool_label(process.title, process.count)
    return f"process {process.pid} {title(process.title)}"


def process_pool_label(pattern: str, count: int) -> str:
    return f"{title(pattern)} ({count:,} processes)"


def title(text: str) -> str:
    """A process's title, which is its whole command unless it has set one."""
    program, space, rest = text.partition(" ")
    text = (base_name(program) if program.startswith("/") else program) + space + rest
    return printable(text if len(text) <= _LONGEST_TITLE else f"{text[: _LONGEST_TITLE - 3]}...")


def thread_name(thread: Thread) -> str:
    """A thread's name. A joint profile puts its process first, and for a main thread only that."""
    name = printable(thread.name)
    if thread.process is None:
        return name
    return process_label(thread.process).removeprefix("process ") + f", {name}" * (
        thread.number > 1
    )


def thread_label(thread: Thread) -> str:
    """As in the tool's own file: `thread 2 worker (LWP 1235)`."""
    label = f"thread {thread.number} {printable(thread.name)}"
    if thread.process is not None:
        label = f"{process_label(thread.process)}, {label}"
    if thread.threads > 1:
        return f"{label} ({thread.threads} threads)"
    return label if thread.lwp is None else f"{label} (LWP {thread.lwp})"


def function_label(frame: Frame, full: bool = False) -> str:
    """A frame's function. A real frame with no name goes by its object and offset, to keep it apart
    from others."""
    if frame.function:
        return printable(frame.function if full else shorten(frame.function))
    if frame.kind == INLINED and frame.file:
        return f"(inlined from {printable(base_name(frame.file))})"
    offset = "???" if frame.offset is None else f"{frame.offset:#x}"
    return f"{printable(base_name(frame.object.path))}+{offset}" if frame.object else offset


def place_label(frame: Frame, full: bool = False) -> str:
    """`a.c:10`, or failing that a named frame's object, or nothing."""
    if frame.file:
        file = printable(frame.file if full else base_name(frame.file))
        return f"{file}:{frame.line}" if frame.line else file
    return printable(base_name(frame.object.path)) if frame.object and frame.function else ""


def line_label(frame: Frame, full: bool = False) -> str:
    """`grow (a.c:10)`."""
    function, place = function_label(frame, full), place_label(frame, full)
    return f"{function} ({place})" if place else function


def labeller(stacks: Stacks, full: bool = False, lines: bool = False) -> Callable[[int], str]:
    """A cached function from an index of `stacks.frames` to its function or line label."""
    label = line_label if lines else function_label
    return cache(lambda row: label(stacks.frames[row], full))
