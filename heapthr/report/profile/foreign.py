# SPDX-License-Identifier: GPL-2.0-or-later
"""Says what a file is that heapthr_print was given by mistake, and which program reads it."""

from __future__ import annotations

import re

_PROFILE_HERE = "give the heapthr.out file that the run left"
_HEAPTRACK = "heaptrack's output: read it with heaptrack_print or heaptrack_gui"

# Patterns for a file's first bytes, after any gunzip. The first that matches counts.
_KINDS = (
    (rb"desc:", "it looks like Massif's output: read it with ms_print"),
    (rb'\{\s*"dhatFileVersion', "it looks like DHAT's output: read it with dh_view.html"),
    (rb"v [0-9a-f]+(?: [0-9a-f]+)?\r?\n[xXI] ", f"it looks like {_HEAPTRACK}"),
    # memray compresses with LZ4, which leaves the first bytes as they are, behind its own header.
    (
        rb"(?:\x04\x22\x4d\x18.{8,24})?memray\0",
        "it looks like memray's output: read it with memray",
    ),
    # gperftools and Go's debug pages write text. profile.proto starts with a sample_type, whose
    # type and unit are numbers, or from Go with its time_nanos or its period_type.
    (
        rb"heap profile: |heap_v2/|(?:\x48[\x80-\xff]{8}.)?[\x0a\x5a][\x04-\x08]\x08.{1,3}\x10",
        "it looks like a pprof profile: read it with go tool pprof",
    ),
    (
        rb"\x7fELF",
        "it is a program: run it with valgrind --tool=heapthr, and give the profile here",
    ),
    (rb"\s*\{", f"it looks like JSON: {_PROFILE_HERE}"),
    (rb"\s*==", f"it looks like Valgrind's log: {_PROFILE_HERE}"),
    (rb"\xfd7zXZ", "it is compressed with xz: unpack it first"),
    # heaptrack's usual file. Python has no zstd with which to look inside.
    (
        rb"\x28\xb5\x2f\xfd",
        f"it is compressed with zstd, like {_HEAPTRACK}. If it is heapthr's, unpack it first",
    ),
    (rb"BZh", "it is compressed with bzip2: unpack it first"),
    (rb"PK\x03\x04", "it is a zip archive: unpack it first"),
)


def explain(start: bytes) -> str | None:
    return next((text for magic, text in _KINDS if re.match(magic, start, re.DOTALL)), None)
