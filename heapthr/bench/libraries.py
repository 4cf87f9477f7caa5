"""Builds the program with 700 libraries: 40 layers of 140 functions, dealt out among them.

SPDX-License-Identifier: GPL-2.0-or-later
"""

from __future__ import annotations

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import SOURCE, WORK, compile_c

LIBRARIES = 700  # these two are also in libraries.c
FUNCTIONS_EACH = 8

# A route is the list of functions left to call. Frames differ in size.
FUNCTION = """
void function_{number}(void (**route)(void*))
{{
   volatile char frame[{frame_bytes}];
   frame[0] = 0;
   (*route)(route + 1);
   (void)frame[0];
}}
"""


def _build_library(folder: Path, library: int) -> None:
    output = folder / f"lib{library}.so"
    if not output.exists():
        source = folder / f"lib{library}.c"
        numbers = range(library, LIBRARIES * FUNCTIONS_EACH, LIBRARIES)
        source.write_text(
            "".join(FUNCTION.format(number=n, frame_bytes=8 + n % 13 * 16) for n in numbers)
        )
        subprocess.run(["cc", "-O2", "-g", "-shared", "-fpic", source, "-o", output], check=True)


def command(stacks: int) -> list[str]:
    folder = WORK / "libraries.d"
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda library: _build_library(folder, library), range(LIBRARIES)))
    return [compile_c(SOURCE / "bench" / "libraries.c", "-ldl"), str(folder), str(stacks)]
