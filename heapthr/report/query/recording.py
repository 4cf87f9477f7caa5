# SPDX-License-Identifier: GPL-2.0-or-later
"""What a profile counted and which recorder made it, in the words that every report uses."""

from __future__ import annotations

from .. import units
from ..profile.model import Header, Note
from ..symbols.names import printable

_RECORDERS = {"valgrind": "the Valgrind tool", "native": "the native recorder"}


def counted(header: Header) -> str:
    return "pages" if "pages-as-heap" in header.features else "malloc blocks"


def describe(header: Header) -> str:
    """`malloc blocks, by the native recorder, sampled every 512 KiB`."""
    what = "pages from mmap and brk" if counted(header) == "pages" else counted(header)
    parts = [what, f"by {_RECORDERS.get(header.recorder) or printable(header.recorder)}"]
    if header.sample_bytes:
        parts.append(f"sampled every {units.size(header.sample_bytes)}")
    if header.attached:
        parts.append("since it attached")
    return ", ".join(parts)


def unlike(new: Header, base: Header) -> list[Note]:
    """A note for a diff of two profiles that were not recorded in the same way."""
    if describe(new) == describe(base):
        return []
    if counted(new) != counted(base):
        effect = (
            "Pages hold the blocks and much else, so the difference is no change in the program."
        )
    else:
        effect = "Part of the difference may come from that, and not from the program."
    text = f"This profile counts {describe(new)}; the base counts {describe(base)}. {effect}"
    return [Note("unlike-profiles", text)]
