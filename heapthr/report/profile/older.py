# SPDX-License-Identifier: GPL-2.0-or-later
"""What a recorder now writes down, worked out for the profiles of releases that didn't.

These rules describe files that exist, so they never change.
"""

from __future__ import annotations

import re
from typing import Any

_RUNTIME = re.compile(r"(libc|libstdc\+\+|libc\+\+|libc\+\+abi)[-.]|ld-|vgpreload_")


def is_runtime(path: str, recorded: int | None) -> bool:
    return bool(_RUNTIME.match(path.rpartition("/")[2]) if recorded is None else recorded)


def header_keys(options: list[str], reason: object) -> dict[str, Any]:
    """Defaults for a header, from Valgrind's command line."""
    given = [word.replace("--heapthr:", "--", 1).partition("=") for word in options]
    leak_check = ["no", *(value for name, _, value in given if name == "--leak-check")][-1]
    return {
        "alloc_fns": [value for name, _, value in given if name == "--alloc-fn"],
        "final_search": reason in ("exit", "signal") and leak_check != "no",
        "unnamed_note_percent": 10,
    }
