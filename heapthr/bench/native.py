"""The benchmark's tables for the native recorder.

SPDX-License-Identifier: GPL-2.0-or-later
"""

from __future__ import annotations

import os
import statistics
from collections.abc import Callable, Iterable

from loads import LOADS, MORE_RUNS, SCALES, WORKLOADS, deep, shape
from markdown import MB, heading, row
from measure import (
    RUNNERS,
    SOURCE,
    compile_c,
    in_turn,
    logged,
    measure,
    medians,
    program,
    summed_up,
    time_ratio,
)

NATIVE = [str(SOURCE / "scripts" / "heapthr"), "--native"]
SAMPLED = [*NATIVE, "--sample"]
LEAST_CLOSE_RUNS = 9  # For times that differ by a few percent.

Chosen = Callable[[Iterable[str]], list[str]]  # Keeps the loads that --loads names.


def peers(chosen: Chosen, runs: int) -> None:
    times = "time", "against heaptrack", "program's CPU", "collector's CPU"
    heading("--native, as multiples of the program alone", "load", "alone", *times, "memory")
    for name in chosen(LOADS):
        command = LOADS[name]()
        runners = {"alone": [], "heaptrack": RUNNERS["heaptrack"], "heapthr": NATIVE}
        commands = {runner: [*words, *command] for runner, words in runners.items()}
        rounds = in_turn(commands, runs * MORE_RUNS.get(name, 1))
        alone, _, ours = summed_up(rounds).values()
        walls = (time_ratio(rounds, "heapthr", other) for other in ("alone", "heaptrack"))
        ratios = (
            ours.cpu_seconds / alone.cpu_seconds,
            ours.collector_seconds / alone.cpu_seconds,
            ours.peak_bytes / alone.peak_bytes,
        )
        base = f"{alone.seconds:.2f} s, {alone.peak_bytes / MB:.0f} MB"
        row([name, base, *walls, *(f"{ratio:.2f}" for ratio in ratios)])


def scale(chosen: Chosen, runs: int) -> None:
    heading(
        "--native, by the size of the job", "load", "size", "alone", "heapthr", "memory", "file"
    )
    beyond_valgrind = {"threads at once": (2000,), "untouched GiB": (200,)}
    for name in chosen(SCALES):
        command, sizes = SCALES[name]
        for size in (*sizes, *beyond_valgrind.get(name, ())):
            commands = {"alone": command(size), "heapthr": [*NATIVE, *command(size)]}
            alone, ours = medians(commands, runs).values()
            times = f"{alone.seconds:.2f} s", f"{ours.seconds:.2f} s"
            sizes_mb = f"{ours.peak_bytes / MB:.0f} MB", f"{ours.file_bytes / MB:.1f} MB"
            row([name, f"{size:,}", *times, *sizes_mb])


def limits(_: Chosen, runs: int) -> None:
    heading("--native, at its limits", "measure", "alone", "heapthr")
    pauses = []
    for runner in ([], NATIVE):
        longest = []
        for _run in range(runs):
            measure([*runner, *shape("longest-pause", 10_000_000)], "pause")
            longest.append(float(logged("pause", r"longest pause: ([\d.]+) ms")))
        pauses.append(f"{statistics.median(longest):.1f} ms")
    row(["longest pause while the heap grows to ten million blocks", *pauses])
    count = 40_000_000
    cost = medians({"heapthr": [*NATIVE, *deep(count, 100_000, 1, 0)]}, runs)["heapthr"]
    rate = count / cost.collector_seconds / 1e6
    row(
        [
            "allocations, each with its free, in a second of the collector's CPU",
            "",
            f"{rate:.1f} million",
        ]
    )


def resident(_: Chosen, runs: int) -> None:
    heading("--native --resident=yes", "live blocks", "one measurement")
    executable = compile_c(SOURCE / "bench" / "resident.c")
    for count in (1_000_000, 10_000_000):
        times = []
        for _run in range(runs):
            measure([*NATIVE, "--resident=yes", executable, str(count)], "resident")
            times.append(float(logged("resident", r"a measurement: (\S+) s")))
        row([f"{count:,}", f"{statistics.median(times):.2f} s"])


def kernel(chosen: Chosen, runs: int) -> None:
    runs = max(runs, LEAST_CLOSE_RUNS)
    heading(
        f"--kernel=yes, by {runs} runs",
        "load",
        "--native",
        "with --kernel=yes",
        "ratio",
    )
    for name in chosen(LOADS):
        command = LOADS[name]()
        commands = {"without": [*NATIVE, *command], "with": [*NATIVE, "--kernel=yes", *command]}
        rounds = in_turn(commands, runs)
        times = (f"{cost.seconds:.2f} s" for cost in summed_up(rounds).values())
        row([name, *times, time_ratio(rounds, "with", "without")])


def search(_: Chosen, runs: int) -> None:
    heading("A leak search on demand", "load", "--native", "under Valgrind")
    executable = compile_c(SOURCE / "bench" / "search.c")
    for count, kind in ((10_000_000, "ordered"), (10_000_000, "shuffled"), (400, "threads")):
        cells = []
        for runner in (NATIVE, RUNNERS["heapthr"]):
            times = []
            for _run in range(runs):
                measure([*runner, executable, str(count), kind], "search")
                times.append(float(logged("search", r"a search: (\S+) s")))
            cells.append(f"{statistics.median(times):.2f} s")
        row([f"{count:,} {kind}", *cells])


def labels(_: Chosen, runs: int) -> None:
    """The second column includes sending the label, which waits for the thread's next block."""
    heading("The program's CPU time for HEAPTHR_LABEL", "under", "no block", "one block for each")
    executable = compile_c(SOURCE / "bench" / "labels.c")
    for name, runner in {
        "nothing": [],
        "--native": NATIVE,
        "--sample": SAMPLED,
    }.items():
        cells = []
        for n_blocks in ("0", "1"):
            costs = []
            for _run in range(runs):
                measure([*runner, executable, "5000000", n_blocks], "labels")
                costs.append(float(logged("labels", r"a label: (\S+) ns")))
            cells.append(f"{statistics.median(costs):.1f} ns")
        row([name, *cells])


def python_frames(_: Chosen, runs: int) -> None:
    """Both profile the Python that memray is installed in."""
    heading("Python and native frames", "load", "alone", "memray --native", "heapthr", "ratio")
    prefix = os.environ.get("HEAPTHR_VIZTRACER")
    memray = f"{prefix}/bin/memray" if prefix else program("memray")
    python, script = os.path.join(os.path.dirname(memray), "python"), str(WORKLOADS / "objects.py")
    commands = {
        "alone": [python, script],
        "memray": [python, memray, "run", "--native", "--quiet", "--output=memray.bin", script],
        "heapthr": [*NATIVE, f"--python={python}", script],
    }
    times = [cost.seconds for cost in medians(commands, runs).values()]
    row(["objects.py", *(f"{time:.2f} s" for time in times), f"{times[2] / times[1]:.2f}"])


PARTS: dict[str, Callable[[Chosen, int], None]] = {
    "native": peers,
    "native-scale": scale,
    "native-limits": limits,
    "native-resident": resident,
    "native-kernel": kernel,
    "native-search": search,
    "native-labels": labels,
    "native-python": python_frames,
}
