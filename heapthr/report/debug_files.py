# SPDX-License-Identifier: GPL-2.0-or-later
"""--debug-dir: names the frames of stripped objects afterwards, from files with their build IDs.

One address may turn into several inlined frames, so the stack tree is made anew.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from . import addr2line, progress
from .names import base_name
from .profile import Note, Profile
from .stacks import CALL, INLINED, Frame, Stacks


def name_frames(profile: Profile, folders: Sequence[str]) -> None:
    frames = profile.stacks.frames
    wanted: dict[str, list[int]] = {}
    for row, frame in enumerate(frames):
        bare = (
            not frame.file if frame.kind == CALL else frame.kind == INLINED and not frame.function
        )
        if bare and frame.offset is not None and frame.object and frame.object.build_id:
            wanted.setdefault(frame.object.build_id, []).append(row)
    files = addr2line.find_files(set(wanted), folders)
    named: dict[int, list[Frame]] = {}
    for done, (build_id, path) in enumerate(files.items()):
        progress.step("naming frames", done, len(files))
        answers = addr2line.ask(path, sorted({frames[row].offset or 0 for row in wanted[build_id]}))
        for row in wanted[build_id]:
            if answer := answers.get(frames[row].offset or 0):
                named[row] = _frames(frames[row], answer)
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


def _frames(bare: Frame, answer: addr2line.Answer) -> list[Frame]:
    """Outermost first."""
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
