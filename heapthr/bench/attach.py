"""The longest pause that a program sees, from before an attach until after its end.

SPDX-License-Identifier: GPL-2.0-or-later
"""

from __future__ import annotations

import shutil
import statistics
import subprocess
import time
from pathlib import Path

from markdown import heading, row
from measure import SOURCE, compile_c, empty_folder

RECORDING_S = 0.3


def _longest_pause_ms(command: list[str], folder: Path, attaches: bool) -> float:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdout
        program.stdout.readline()
        if attaches:
            options = f"--attach={program.pid}", f"--duration={RECORDING_S * 1000:.0f}ms", "-q"
            subprocess.run([SOURCE / "scripts" / "heapthr", *options], cwd=folder, check=True)
        time.sleep(0.05 if attaches else RECORDING_S)
        output, _ = program.communicate()
    return int(output) / 1000


def pauses(runs: int) -> None:
    heading("The pause of --attach", "libraries", "alone, median", "median", "longest")
    folder = empty_folder("attach")
    program = compile_c(SOURCE / "bench" / "pauses.c", "-ldl")
    library = compile_c(SOURCE / "tests/programs/attached_plugin.c", "-shared", "-fpic")
    for count in (0, 700):
        copies = [str(shutil.copy(library, folder / f"{n}.so")) for n in range(count)]
        alone, ours = (
            [_longest_pause_ms([program, *copies], folder, attaches) for _ in range(5 * runs)]
            for attaches in (False, True)
        )
        figures = statistics.median(alone), statistics.median(ours), max(ours)
        row([f"libc and {count} more", *(f"{ms:.1f} ms" for ms in figures)])
