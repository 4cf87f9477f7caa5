# SPDX-License-Identifier: GPL-2.0-or-later
"""The way from a root to the blocks that it keeps, as the steps that a reader needs.

The file has a chain of blocks, each with the offset at which its holder points to it. Here the
offsets become members, where the holder's type is known, and what tells nothing is folded: a hash
table's buckets, a container's links between its own nodes, and an interpreter's own start-up.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from ..profile.stacks import Frame
from ..query import groups
from ..query.view import View
from ..symbols import libraries, members
from ..symbols.block_types import library
from ..symbols.cxx import tidy
from ..symbols.names import printable

_MOST_SHOWN = 4


class Step(NamedTuple):
    """A holder on the way, and the place in it that leads on. The first step is the root."""

    member: str | None = None  # Such as `audit_`, or `workers[].queue`.
    offset: int | None = None  # None where there are many, and in a root that is no global.
    type: str | None = None
    container: str | None = None  # Such as "map nodes".
    site: int | None = None  # Of one of these blocks.
    origin: str | None = None  # That site in few words.
    by_offset: bool = False  # The member could not be looked up, so the offset stands for it.

    @property
    def key(self) -> Step:
        """A key that is equal for steps that print the same."""
        return self._replace(site=None, offset=self.offset if self.by_offset else None)

    @property
    def text(self) -> str:
        """`body` of `Response` from render (app.cpp:13)"""
        what = self.container or "blocks"
        if self.type and (self.member or not self.container):
            what = f"`{printable(tidy(self.type))}`{f' in {what}' * bool(self.container)}"
        if self.member:
            what = f"`{printable(self.member)}` of {what}"
        elif self.by_offset:
            what = f"offset {self.offset} of {what}"
        return f"{what} from {self.origin}" if self.origin else what


GAP = Step(container="more blocks")  # Stands for the steps that the recorder left out.

Path = tuple[Step, ...]


def through(steps: Sequence[Step]) -> str:
    """The steps after the root, as the end of a sentence."""
    texts = [step.text for step in steps]
    if len(texts) > _MOST_SHOWN:
        telling = sorted(range(len(steps)), key=lambda i: (not steps[i].member, -i))[:_MOST_SHOWN]
        texts = [text if i in telling else "..." for i, text in enumerate(texts)]
        texts = [text for text, before in zip(texts, ["", *texts]) if text != before]
    plain = "blocks from "
    texts = [
        text.removeprefix(plain) if before.startswith(plain) else text
        for text, before in zip(texts, ["", *texts])
    ]
    if len(texts) > 1:
        texts[-2:] = [f"{texts[-2]} and {texts[-1]}"]
    return f", through {', '.join(texts)}" if texts else ""


def _own_members(found: Iterable[members.Member], many: bool) -> list[members.Member]:
    """The members that belong to the user's types, and not to the standard library's.

    `many` means that the pointers lie at several offsets. The path is then certain only as far as
    the array that holds them.
    """
    own: list[members.Member] = []
    in_library = False
    for member in found:
        if member.name != members.ELEMENT:
            in_library = members.is_library_type(member.owner)
        if not in_library:
            own.append(member)
        if many and member.name == members.ELEMENT:
            return own
    return [] if many else own


def _spelled(own: Iterable[members.Member]) -> str | None:
    path = ".".join(member.name for member in own).replace(f".{members.ELEMENT}", members.ELEMENT)
    return path if path.strip("[]") else None


def _adds_nothing(step: Step, after: Step) -> bool:
    if step.member or step.by_offset:
        return False
    is_alike = (step.type, step.container) == (after.type, after.container)
    unknown = not (step.type or step.container)
    return (step.origin == after.origin and (is_alike or unknown)) or (
        step.container is not None and step.container == after.container
    )


class Ways:
    def __init__(self, view: View) -> None:
        self._view, self._roots = view, view.profile.tables["roots"]
        self._ways = view.profile.tables["ways"]
        self._type_of = cache(self._find_type)
        self._blocks_of = cache(self._describe_blocks)
        self.path = cache(self._path)

    def _holder(self, way: int) -> int | None:
        up = self._ways["up"][way]
        return way - up if 0 < up <= way else None

    def _frames(self, site: int) -> list[Frame]:
        return list(self._view.stacks.walk(self._view.site_node[site]))

    @cached_property
    def _layouts(self) -> members.Layouts:
        view, objects = self._view, self._view.profile.objects
        nodes = {view.site_node[site] for site in self._ways["example"] if site is not None}
        used = {next(view.stacks.walk(node)).object for node in nodes - {None}}
        used.update(objects[row] for row in self._roots["object"] if row is not None)
        return members.Layouts([o for o in objects if o in used], view.options.debug_dirs)

    def _find_type(self, root: int, way: int | None) -> members.Type | None:
        """The type of a way's blocks, if one fits their size; with no way, the root's type."""
        if way is None:
            place, address = self._roots["object"][root], self._roots["address"][root]
            if place is None or address is None:
                return None
            return self._layouts.of_variable(self._view.profile.objects[place], address)
        site, size = self._ways["example"][way], self._ways["block_size"][way]
        frame = next(iter(self._frames(site)), None) if site is not None else None
        if frame is None:
            return None
        if name := self._view.site_types[site]:
            found = self._layouts.allocated_at(frame.object, frame.offset or 0)
            found = found or self._layouts.named(frame.object, frame.offset or 0, name)
            if found and found.size and (size or 0) % found.size == 0:
                return found
        # By the pointer that leads here. In C++ a larger block may be a derived class, not an array.
        holder, offset = self._type_of(root, self._holder(way)), self._ways["offset"][way]
        found = holder.pointee_at(offset % holder.size) if holder and holder.size else None
        if found and size and found.size:
            in_c = (frame.file or "").endswith((".c", ".h"))
            return found if size == found.size or (in_c and size % found.size == 0) else None
        return None

    def _describe_blocks(self, site: int | None) -> Step:
        if site is None:
            return Step(container="blocks that are not counted")
        name = self._view.site_types[site]
        container = library.container_of(self._frames(site))
        is_own = name and not (container or members.is_library_type(name))
        origin = groups.site_label(self._view, site)
        return Step(type=name if is_own else None, container=container, site=site, origin=origin)

    def _step(self, root: int, way: int | None, onward: int | None) -> Step:
        """The step for a way's blocks (with no way, the root), which point to those of `onward`."""
        step = Step() if way is None else self._blocks_of(self._ways["example"][way])
        if onward is None or (offset := self._ways["offset"][onward]) is None:
            return step
        many, found = bool(self._ways["many"][onward]), self._type_of(root, way)
        step = step._replace(offset=None if many else offset)
        # A block's pointer may tell only its head's type, as a PyObject* does: that is no array.
        is_guess = found is not None and step.type is None and way is not None
        if found is None or not found.size or (is_guess and not many and offset >= found.size):
            return step._replace(
                by_offset=not many and (bool(step.type) or way is None and offset > 0)
            )
        own = _own_members(found.members_at(offset % found.size), many)
        owner = next((member.owner for member in own if member.owner), None)
        whole = None if members.is_library_type(found.name) or step.container else found.name
        return step._replace(member=_spelled(own), type=step.type or whole or owner)

    def _path(self, root: int, way: int | None, gap: bool, site: int) -> Path:
        """`way` ends at the blocks of `site`; or with a gap, at the last holder that is known."""
        chain: list[int | None] = [None] * gap
        while way is not None:
            chain.insert(0, way)
            way = self._holder(way)
        steps = [self._step(root, *link) for link in zip([None, *chain], chain)] or [Step()]
        folded = [self._blocks_of(site), *[GAP] * gap]
        for step in reversed(self._telling(steps[1:], site)):
            if not _adds_nothing(step, folded[-1]) and all(step.key != s.key for s in folded[1:]):
                folded.append(step)
        return (steps[0], *reversed(folded[1:]))

    def _telling(self, steps: list[Step], site: int) -> list[Step]:
        """The steps worth showing. Under an interpreter, only blocks from the user's own lines."""

        def is_scripted(row: int | None) -> bool:
            node = None if row is None else self._view.site_node[row]
            frames = libraries.own_interpreted_frames(self._view.stacks, node)
            return any(map(libraries.is_own_interpreted, frames))

        steps = [step for step in steps if step.container != library.BUCKETS]
        scripted = [step for step in steps if is_scripted(step.site)]
        return scripted if scripted or is_scripted(site) else steps
