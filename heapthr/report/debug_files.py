# SPDX-License-Identifier: GPL-2.0-or-later
"""--debug-dir: names the frames of stripped objects afterwards, from files with their build IDs.

A file is chosen by its build ID alone, so a wrong build can never lend its names. One address may
turn into several inlined frames, so the stack tree is made anew.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from array import array
from collections.abc import Iterator, Sequence

from . import elf, progress
from .errors import ReportError
from .names import base_name
from .profile import Note, Profile
from .stacks import CALL, INLINED, Frame, Stacks

_TOOLS = ("addr2line", "eu-addr2line")
_PLACE = re.compile(r"(.*?):(\d+|\?)(?::\d+)?(?: \(discriminator \d+\))?")

_Answer = list[
    tuple["str | None", "str | None", "int | None"]
]  # Function, file, line; inner first.


def name_frames(profile: Profile, folders: Sequence[str]) -> None:
    frames = profile.stacks.frames
    wanted: dict[str, list[int]] = {}
    for row, frame in enumerate(frames):
        bare = frame.kind == CALL and frame.offset is not None and not frame.file
        if bare and frame.object and frame.object.build_id:
            wanted.setdefault(frame.object.build_id, []).append(row)
    files = _find(set(wanted), folders)
    named: dict[int, list[Frame]] = {}
    for done, (build_id, path) in enumerate(files.items()):
        progress.step("naming frames", done, len(files))
        answers = _ask(path, sorted({frames[row].offset or 0 for row in wanted[build_id]}))
        for row in wanted[build_id]:
            if answer := answers.get(frames[row].offset or 0):
                named[row] = _frames(frames[row], answer)
    if named:
        _replace(profile, named)
    unmatched = {
        f"{base_name(frame.object.path)} (build ID {frame.object.build_id or 'unknown'})": None
        for frame in frames
        if not frame.function and frame.object and frame.object.build_id not in files
    }
    if unmatched:
        more = f" and {len(unmatched) - 3} more" * (len(unmatched) > 3)
        text = f"--debug-dir has no symbols for {', '.join(list(unmatched)[:3])}{more}."
        profile.notes.append(Note("debug-dir", text))


def _candidates(build_ids: set[str], folders: Sequence[str]) -> Iterator[str]:
    """The usual places first, which spares the walk through a large folder."""
    for folder in folders:
        for name in sorted(filter(str.isalnum, build_ids)):
            yield os.path.join(folder, ".build-id", name[:2], f"{name[2:]}.debug")
    for folder in folders:
        for parent, _, files in os.walk(folder):
            progress.step("looking for debug files")
            yield from (os.path.join(parent, name) for name in sorted(files))


def _find(build_ids: set[str], folders: Sequence[str]) -> dict[str, str]:
    best: dict[str, tuple[int, str]] = {}
    open_ids = set(build_ids)
    for path in filter(os.path.isfile, _candidates(build_ids, folders)):
        if not open_ids:
            break
        build_id, detail = elf.identify(path) or ("", 0)
        if build_id in open_ids and detail > best.get(build_id, (0, ""))[0]:
            best[build_id] = detail, path
            if detail == 2:
                open_ids.remove(build_id)
    return {build_id: path for build_id, (_, path) in best.items()}


def _ask(path: str, offsets: list[int]) -> dict[int, _Answer]:
    """Binutils may not know another machine's files, so elfutils gets the next try."""
    failure = "neither addr2line nor eu-addr2line is installed. Install binutils or elfutils"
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
        if not done.returncode:
            return _parse(done.stdout)
        failure = f"{base_name(tool)} failed: {done.stderr.strip()[:200]}"
    raise ReportError(f"can't read the symbols of {path}: {failure}.")


def _parse(output: str) -> dict[int, _Answer]:
    """Each address is followed by two lines for each frame: its function, and its place."""
    answers = {}
    _, *parts = re.split(r"^0x([0-9a-f]+)\n", output, flags=re.MULTILINE)
    for address, text in zip(parts[::2], parts[1::2]):
        lines, answer = text.split("\n"), _Answer()
        for function, place in zip(lines[::2], lines[1::2]):
            found = _PLACE.fullmatch(place)
            line = int(found[2]) if found and found[2] != "?" else 0
            name = None if function == "??" else function.partition(" inlined at ")[0]
            answer.append((name, found[1] if found and line else None, line or None))
        answers[int(address, 16)] = answer
    return answers


def _frames(bare: Frame, answer: _Answer) -> list[Frame]:
    """Outermost first."""
    (function, file, line), *inlined = reversed(answer)
    real = bare._replace(function=function or bare.function, file=file, line=line)
    return [real, *(Frame(*inner, bare.object, bare.offset, INLINED) for inner in inlined)]


def _replace(profile: Profile, named: dict[int, list[Frame]]) -> None:
    old = profile.stacks
    frames, inlined = list(old.frames), {}
    for row, (real, *inner) in named.items():
        frames[row] = real
        inlined[row] = range(len(frames), len(frames) + len(inner))
        frames += inner
    ups, node_frames, moved = array("q"), array("q"), array("q")
    for up, row in zip(old.node_up, old.node_frame):
        ups.append(len(ups) - moved[-up] if up else 0)
        node_frames.append(row)
        for extra in inlined.get(row, ()):
            ups.append(1)
            node_frames.append(extra)
        moved.append(len(ups) - 1)
    profile.stacks = Stacks(frames, ups, node_frames)
    profile.site_node = [None if node is None else moved[node] for node in profile.site_node]
    profile.threads = [
        t if t.creation_node is None else t._replace(creation_node=moved[t.creation_node])
        for t in profile.threads
    ]
