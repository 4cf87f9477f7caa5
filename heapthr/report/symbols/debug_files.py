# SPDX-License-Identifier: GPL-2.0-or-later
"""--debug-dir: names the code of stripped objects afterwards, from files with their build IDs.

One address may turn into several inlined frames, so the stack tree is made anew.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Sequence

from .. import progress
from ..profile.model import Note, Profile
from ..profile.stacks import CALL, INLINED, Frame, Stacks
from . import addr2line
from .names import base_name

_PLACE = re.compile(r"(.+)\+0x([0-9a-f]+)")


def name_frames(profile: Profile, folders: Sequence[str]) -> None:
    frames = profile.stacks.frames
    wanted: dict[str, list[int]] = {}
    for row, frame in enumerate(frames):
        bare = (
            not frame.file if frame.kind == CALL else frame.kind == INLINED and not frame.function
        )
        if bare and frame.offset is not None and frame.object and frame.object.build_id:
            wanted.setdefault(frame.object.build_id, []).append(row)
    bare_starts = _bare_starts(profile)
    files = addr2line.find_files({*wanted, *bare_starts}, folders)
    named: dict[int, list[Frame]] = {}
    functions: dict[str | None, str | None] = {}
    for done, (build_id, path) in enumerate(files.items()):
        progress.step("naming frames", done, len(files))
        rows, starts = wanted.get(build_id, []), bare_starts.get(build_id, {})
        offsets = sorted({*starts, *(frames[row].offset or 0 for row in rows)})
        answers, complaint = addr2line.ask(path, offsets)
        if complaint:
            text = f"Names and lines from {path} may be missing ({complaint})."
            advice = " If dwz made the file, install elfutils, whose eu-addr2line can read it."
            profile.notes.append(Note("debug-dir", text + advice))
        for row in rows:
            if answer := answers.get(frames[row].offset or 0):
                named[row] = _frames(frames[row], answer)
        for offset, place in starts.items():
            if answer := answers.get(offset):
                functions[place] = answer[-1][0]
    profile.threads = [
        thread._replace(
            start_function=functions.get(thread.start_function) or thread.start_function
        )
        for thread in profile.threads
    ]
    if named:
        _replace(profile, named)
        profile.notes = [note for note in profile.notes if note.kind != "unnamed"]
    unmatched = {
        f"{base_name(frame.object.path)} (build ID {frame.object.build_id or 'unknown'})": None
        for frame in frames
        if not (frame.function or frame.file)
        and frame.object
        and frame.object.build_id not in files
    }
    if unmatched:
        more = f" and {len(unmatched) - 3} more" * (len(unmatched) > 3)
        text = f"--debug-dir has no symbols for {', '.join(list(unmatched)[:3])}{more}."
        profile.notes.append(Note("debug-dir", text))


def _bare_starts(profile: Profile) -> dict[str, dict[int, str]]:
    """Threads' start functions that are spelled OBJECT+0xOFFSET, by build ID and offset."""
    builds: dict[str, set[str | None]] = {}
    for loaded in profile.objects:
        builds.setdefault(base_name(loaded.path), set()).add(loaded.build_id)
    starts: dict[str, dict[int, str]] = {}
    for start in {thread.start_function or "" for thread in profile.threads}:
        if (place := _PLACE.fullmatch(start)) and place[1] in builds:
            build_id, *others = builds[place[1]]
            if build_id and not others:
                starts.setdefault(build_id, {})[int(place[2], 16)] = start
    return starts


def _frames(bare: Frame, answer: addr2line.Answer) -> list[Frame]:
    """The frames that take the place of an unnamed one, outermost first."""
    if bare.kind == INLINED:  # Older cores can't name some of these, but do know their lines.
        functions = {function for function, _, line in answer[:-1] if line == bare.line}
        return [bare._replace(function=functions.pop() if len(functions) == 1 else None)]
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
