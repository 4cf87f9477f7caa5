# SPDX-License-Identifier: GPL-2.0-or-later
"""Finds an object's symbols on this machine, and asks binutils or elfutils about its addresses.

A file is chosen by its build ID alone, so a wrong build can never lend its names.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from itertools import chain

from .. import progress
from ..errors import ReportError
from . import elf
from .names import base_name

_TOOLS = ("addr2line", "eu-addr2line")
_PLACE = re.compile(r"(.*?):(\d+|\?)(?::\d+)?(?: \(discriminator \d+\))?")

Answer = list[tuple["str | None", "str | None", "int | None"]]  # Function, file, line; inner first.


def _candidates(build_ids: set[str], folders: Sequence[str]) -> Iterator[str]:
    """Files that may hold symbols. The `.build-id` paths come first, and may spare a walk through a
    large folder."""
    for folder in folders:
        for name in sorted(filter(str.isalnum, build_ids)):
            yield os.path.join(folder, ".build-id", name[:2], f"{name[2:]}.debug")
    for folder in folders:
        for parent, _, files in os.walk(folder):
            progress.step("looking for debug files")
            yield from (os.path.join(parent, name) for name in sorted(files))


def find_files(
    build_ids: set[str], folders: Sequence[str], paths: Sequence[str] = ()
) -> dict[str, str]:
    """For each build ID, the file with the most debug information among `paths` and under
    `folders`."""
    best: dict[str, tuple[int, str]] = {}
    open_ids = set(build_ids)
    for path in filter(os.path.isfile, chain(paths, _candidates(build_ids, folders))):
        if not open_ids:
            break
        build_id, detail = elf.identify(path) or ("", 0)
        if build_id in open_ids and detail > best.get(build_id, (0, ""))[0]:
            best[build_id] = detail, path
            if detail == 2:
                open_ids.remove(build_id)
    return {build_id: path for build_id, (_, path) in best.items()}


def ask(path: str, offsets: list[int]) -> tuple[dict[int, Answer], str | None]:
    """The answers, and what the tool complained of if they may be incomplete.

    Exit statuses tell nothing: addr2line gives up on a dwz file with 0, and eu-addr2line returns 1
    for a file with only symbols. So a tool has succeeded if it answers all and complains of nothing.
    """
    failure = "neither addr2line nor eu-addr2line is installed. Install binutils or elfutils"
    partial = None
    for tool in filter(None, map(shutil.which, _TOOLS)):
        done = subprocess.run(
            [tool, "-a", "-f", "-i", "-C", "-e", os.path.abspath(path)],
            input="".join(f"{offset:#x}\n" for offset in offsets),
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env={**os.environ, "DEBUGINFOD_URLS": "", "LC_ALL": "C"},
            check=False,
        )
        answers, complaint = _parse(done.stdout), done.stderr.strip().partition("\n")[0][:200]
        if answers.keys() != set(offsets):
            failure = f"{base_name(tool)} failed: {complaint or f'exit status {done.returncode}'}"
        elif not complaint:
            return answers, None
        else:
            partial = answers, complaint
    if partial is None:
        raise ReportError(f"can't read the symbols of {path}: {failure}.")
    return partial


def _parse(output: str) -> dict[int, Answer]:
    """Each address is followed by two lines for each frame: its function, and its place."""
    answers = {}
    _, *parts = re.split(r"^0x([0-9a-f]+)\n", output, flags=re.MULTILINE)
    for address, text in zip(parts[::2], parts[1::2]):
        lines, answer = text.split("\n"), Answer()
        for function, place in zip(lines[::2], lines[1::2]):
            found = _PLACE.fullmatch(place)
            line = int(found[2]) if found and found[2] != "?" else 0
            name = None if function == "??" else function.partition(" inlined at ")[0]
            answer.append((name, found[1] if found and line else None, line or None))
        answers[int(address, 16)] = answer
    return answers
