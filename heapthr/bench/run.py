"""The benchmark: prints the tables of docs/performance.md. Run it alone on the machine.

SPDX-License-Identifier: GPL-2.0-or-later
"""

from __future__ import annotations

import argparse
import statistics
import sys
from collections.abc import Iterable
from fnmatch import fnmatch

import attach
import native
import sampling
from loads import BENCH, LOADS, MORE_RUNS, SCALES, WORKLOADS
from markdown import MB, heading, row
from measure import (
    RUNNERS,
    SOURCE,
    Cost,
    RunError,
    compile_c,
    gzipped_size,
    last_profile,
    logged,
    measure,
    medians,
    program,
)


def relative(cost: Cost, base: Cost) -> str:
    time, memory = cost.seconds / base.seconds, cost.peak_bytes / base.peak_bytes
    return f"> {time:.0f}" if cost.stopped else f"{time:.1f}, {memory:.2f}"


def compare(names: list[str], runners: list[str], runs: int) -> None:
    heading("Time and peak memory, as multiples of the program alone", "load", *runners)
    extras = []
    for name in names:
        command = LOADS[name]()
        commands = {runner: [*RUNNERS[runner], *command] for runner in runners}
        costs = medians(commands, runs * MORE_RUNS.get(name, 1))
        alone, ours = costs.pop("alone"), costs["heapthr"]
        ratios = (relative(cost, alone) for cost in costs.values())
        row([name, f"{alone.seconds:.2f} s, {alone.peak_bytes / MB:.0f} MB", *ratios])
        peers = [costs[runner] for runner in runners[1:-1]]
        against = [f"{'< ' * peer.stopped}{ours.seconds / peer.seconds:.2f}" for peer in peers]
        report = measure(
            [sys.executable, str(SOURCE / "scripts" / "heapthr_print"), str(last_profile())],
            "report",
        )
        extras.append(
            [
                name,
                f"{ours.seconds:.2f} s",
                *against,
                f"{gzipped_size(last_profile()) / MB:.1f} MB",
                f"{report.seconds:.1f} s",
            ]
        )
    title = "heapthr's time, and as a multiple of each peer's"
    heading(title, "load", "heapthr", *runners[1:-1], "file, gzipped", "default report")
    for cells in extras:
        row(cells)


def scale(names: list[str], runs: int) -> None:
    heading("Cost by the size of the job", "load", "size", "none", "heapthr", "memory", "file")
    for name in names:
        command, sizes = SCALES[name]
        for size in sizes:
            ours = medians({"heapthr": [*RUNNERS["heapthr"], *command(size)]}, runs)["heapthr"]
            try:
                none = medians({"none": [*RUNNERS["none"], *command(size)]}, runs)["none"]
                floor = f"{none.seconds:.2f} s"
            except RunError:  # glibc's own way with large blocks can reach the limit on segments
                floor = "fails"
            cost = f"{ours.seconds:.2f} s", f"{ours.peak_bytes / MB:.0f} MB"
            row([name, f"{size:,}", floor, *cost, f"{ours.file_bytes / MB:.1f} MB"])


def python_frames(runs: int) -> None:
    heading("The cost of Python frames", "load", "without", "with --python", "ratio")
    launcher, python = str(SOURCE / "scripts" / "heapthr"), program("python3")
    for script in (WORKLOADS / "objects.py", BENCH / "calls.py"):
        commands = {
            "without": [launcher, python, str(script)],
            "with": [launcher, f"--python={python}", str(script)],
        }
        without, with_frames = (cost.seconds for cost in medians(commands, runs).values())
        row(
            [
                script.name,
                f"{without:.2f} s",
                f"{with_frames:.2f} s",
                f"{with_frames / without:.2f}",
            ]
        )


def check_unwinding(names: list[str]) -> None:
    heading("Stacks compared with the core's unwinder", "load", "result")
    for name in names:
        measure([*RUNNERS["heapthr"], "--check-unwind=yes", *LOADS[name]()], "heapthr")
        row([name, logged("heapthr", r"unwind check: (.*)")])


def scheduling(runs: int) -> None:
    heading("The longest queue between a producer and a consumer", "run", "items")
    fair = {f"--fair-sched={v}": [*RUNNERS["heapthr"], f"--fair-sched={v}"] for v in ("no", "yes")}
    for name, runner in {"alone": [], **fair}.items():
        lengths = []
        for _ in range(runs):
            measure([*runner, compile_c(BENCH / "queue.c")], "scheduling")
            lengths.append(int(logged("scheduling", r"longest queue: (\d+)")))
        row([name, f"{statistics.median(lengths):,.0f}"])


def main() -> None:
    native_parts = native.PARTS | sampling.PARTS
    parts = ["peers", "scale", "python", "unwind", "scheduling", *native_parts, "attach"]
    peers = list(RUNNERS)[1:-1]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3, help="of each command; the median counts")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    parser.add_argument("--loads", nargs="+", default=["*"], metavar="GLOB")
    options = parser.parse_args()

    def chosen(names: Iterable[str]) -> list[str]:
        return [name for name in names if any(fnmatch(name, glob) for glob in options.loads)]

    if "peers" in options.parts:
        compare(chosen(LOADS), ["alone", *options.peers, "heapthr"], options.runs)
    if "scale" in options.parts:
        scale(chosen(SCALES), options.runs)
    if "python" in options.parts:
        python_frames(options.runs)
    if "unwind" in options.parts:
        check_unwinding(chosen(LOADS))
    if "scheduling" in options.parts:
        scheduling(options.runs)
    for name, part in native_parts.items():
        if name in options.parts:
            part(chosen, options.runs)
    if "attach" in options.parts:
        attach.pauses(options.runs)


if __name__ == "__main__":
    main()
