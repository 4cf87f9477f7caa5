# SPDX-License-Identifier: GPL-2.0-or-later
"""heapthr_print: read, select, write, and turn the outcome into an exit status."""

from __future__ import annotations

import contextlib
import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from typing import TextIO

from . import arguments, formats, progress
from .errors import ReportError
from .findings import gate
from .join import joint
from .options import Options
from .profile.model import Profile
from .query import narrowing, selection
from .symbols import debug_files, entry_functions
from .symbols.names import printable

DONE, LIMIT_MET, REFUSED, INTERRUPTED = 0, 1, 2, 130


def main(words: Sequence[str] | None = None) -> int:
    gc.disable()  # Millions of objects and no cycles: collecting would only take time.
    progress.start()
    try:
        status, messages = _run(arguments.parse(sys.argv[1:] if words is None else words))
    except ReportError as error:
        status, messages = REFUSED, [f"heapthr_print: {error}"]
    except MemoryError:
        status, messages = REFUSED, ["heapthr_print: out of memory. Try a larger machine."]
    except KeyboardInterrupt:
        status, messages = INTERRUPTED, []
    finally:
        progress.stop()
        gc.enable()
    with contextlib.suppress(BrokenPipeError):
        for message in messages:
            print(printable(message), file=sys.stderr)
    return status


def _run(options: Options) -> tuple[int, list[str]]:
    limits = [gate.parse(text) for text in options.fail_if]
    profiles = joint.read(options)
    for profile in profiles:
        _name(profile, options)
    narrowing.narrow(profiles, options)
    view = selection.select(profiles[0], options, *profiles[1:])
    _protect(profiles, options.output)
    broken = [lines for limit in limits if (lines := gate.check(view, limit))]
    with _output(options) as out:
        formats.write(view, out)
    messages = []
    # A gate's report often goes unread, and a pass on partial figures must not look like any other.
    unread = bool(limits) and options.output not in (None, "-")
    if unread or not formats.FORMATS[options.format].shows_notes:
        messages += [f"heapthr_print: note: {note.text}" for note in view.notes]
    for first, *rest in broken:
        messages += [f"heapthr_print: {first}", *rest]
    return LIMIT_MET if broken else DONE, messages


def _name(profile: Profile, options: Options) -> None:
    if options.debug_dirs:
        debug_files.name_frames(profile, options.debug_dirs)
    entry_functions.name_entries(profile)


def _protect(profiles: Sequence[Profile], output: str | None) -> None:
    if output is None or output == "-" or not os.path.exists(output):
        return
    for source in (file for profile in profiles for file in profile.files):
        if os.path.exists(source) and os.path.samefile(output, source):
            raise ReportError(f"-o {output} would overwrite the profile: choose another name.")


@contextlib.contextmanager
def _output(options: Options) -> Iterator[TextIO]:
    path = None if options.output == "-" else options.output
    try:
        with _standard_output(options) if path is None else _file(path) as out:
            yield out
    except BrokenPipeError:
        pass  # The output was piped to a program, such as head, that has closed it.
    except OSError as error:
        raise ReportError(f"can't write {path or 'the report'}: {error.strerror}") from None


@contextlib.contextmanager
def _standard_output(options: Options) -> Iterator[TextIO]:
    out = sys.stdout
    if out is None:
        raise ReportError("standard output is closed: use -o FILE.")
    if out.isatty():
        if formats.FORMATS[options.format].binary:
            raise ReportError(f"{options.format} is a binary format: use -o FILE.")
        if options.format != "text":
            progress.stop()
    if isinstance(out, io.TextIOWrapper):
        encoding = out.encoding if options.format == "text" else "utf-8"
        out.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        yield out
        out.flush()
    except OSError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), out.fileno())
        raise


@contextlib.contextmanager
def _file(path: str) -> Iterator[TextIO]:
    """A regular file appears whole or not at all, and an older one stays until then."""
    exists = os.path.exists(path)
    direct = exists and (not os.path.isfile(path) or path.startswith(("/dev/std", "/dev/fd/")))
    target = os.path.realpath(path)
    draft = path if direct else os.path.join(os.path.dirname(target), f".heapthr.{os.getpid()}")
    mode = "w" if direct else "x"
    try:
        with open(draft, mode, encoding="utf-8", errors="backslashreplace", newline="") as out:
            if exists and not direct:
                os.chmod(draft, os.stat(target).st_mode & 0o777)
            yield out  # type: ignore[misc]
        if not direct:
            os.replace(draft, target)
    finally:
        if not direct:
            with contextlib.suppress(OSError):
                os.unlink(draft)
