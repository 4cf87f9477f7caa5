"""The benchmark: prints the tables of docs/performance.md. Run it alone on the machine.

SPDX-License-Identifier: GPL-2.0-or-later
"""

from __future__ import annotations

import argparse
import re
import statistics
import sys
from collections.abc import Callable, Iterable
from fnmatch import fnmatch

import libraries
from measure import (
    RUNNERS,
    SOURCE,
    WORK,
    Cost,
    RunError,
    compile_c,
    gzipped_size,
    last_profile,
    measure,
    medians,
    program,
)

WORKLOADS = SOURCE / "tests" / "workloads"
BENCH = SOURCE / "bench"
MB = 1e6


def deep(*arguments: int) -> list[str]:
    return [compile_c(WORKLOADS / "deep.c"), *map(str, arguments)]


def shape(name: str, count: int) -> list[str]:
    return [compile_c(BENCH / "shapes.c"), name, str(count)]


def deep_at_a_million_a_second() -> list[str]:
    """One thread, with the WORK that makes an allocation take a microsecond on this machine."""
    idle, busy = (measure(deep(1_000_000, 100_000, 1, w), "native").seconds for w in (0, 1000))
    return deep(4_000_000, 100_000, 1, round(1000 * (1 - idle) / (busy - idle)))


LOADS: dict[str, Callable[[], list[str]]] = {
    "deep": lambda: deep(4_000_000, 100_000, 4, 0),
    "deep, 1M/s": deep_at_a_million_a_second,
    "objects.py": lambda: [program("python3"), str(WORKLOADS / "objects.py")],
    "hashes.pl": lambda: [program("perl"), str(WORKLOADS / "hashes.pl")],
    "rows.sql": lambda: [program("sqlite3"), ":memory:", f".read '{WORKLOADS / 'rows.sql'}'"],
    "cmake": lambda: [program("cmake"), "-P", str(BENCH / "containers.cmake")],
    "deep, 10M live": lambda: deep(10_000_000, 10_000_000, 4, 0),
    "700 libraries": lambda: libraries.command(500_000),
}

# Its runs are short enough for one slow spell of the machine to decide a median of three.
MORE_RUNS = {"deep": 3}

# Each gives a command for a size, and the sizes to compare.
SCALES: dict[str, tuple[Callable[[int], list[str]], tuple[int, ...]]] = {
    "allocations": (lambda n: deep(n, 100_000, 4, 0), (4_000_000, 40_000_000, 400_000_000)),
    "growing heap": (lambda n: deep(n, n, 1, 0), (1_000_000, 10_000_000)),
    "threads at once": (lambda n: shape("threads-at-once", n), (4, 400)),
    "idle threads": (lambda n: shape("idle-threads", n), (4, 400)),
    "threads in deep": (lambda n: deep(4_000_000, 100_000, n, 0), (4, 400)),
    "short threads": (lambda n: shape("short-threads", n), (10_000, 100_000)),
    "untouched GiB": (lambda n: shape("untouched-gibibytes", n), (6, 64)),
    "256 KiB blocks": (lambda n: shape("every-second-freed", n), (10_000, 100_000)),
    "sizes in turn": (lambda n: shape("size-after-size", n), (1, 10)),
}


def row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(columns)
    row("---" for _ in columns)


def relative(cost: Cost, base: Cost) -> str:
    time, memory = cost.seconds / base.seconds, cost.peak_bytes / base.peak_bytes
    return f"> {time:.0f}" if cost.stopped else f"{time:.1f}, {memory:.2f}"


def compare(names: list[str], runners: list[str], runs: int) -> None:
    heading("Time and peak memory, as multiples of native", "load", *runners)
    extras = []
    for name in names:
        command = LOADS[name]()
        commands = {runner: [*RUNNERS[runner], *command] for runner in runners}
        costs = medians(commands, runs * MORE_RUNS.get(name, 1))
        native, ours = costs.pop("native"), costs["heapthr"]
        ratios = (relative(cost, native) for cost in costs.values())
        row([name, f"{native.seconds:.2f} s, {native.peak_bytes / MB:.0f} MB", *ratios])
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
    for name, runner in {"native": [], **fair}.items():
        lengths = []
        for _ in range(runs):
            measure([*runner, compile_c(BENCH / "queue.c")], "scheduling")
            lengths.append(int(logged("scheduling", r"longest queue: (\d+)")))
        row([name, f"{statistics.median(lengths):,.0f}"])


def logged(folder_name: str, pattern: str) -> str:
    [found] = re.findall(pattern, (WORK / f"{folder_name}.log").read_text(errors="replace"))
    return str(found)


def main() -> None:
    parts = ["peers", "scale", "python", "unwind", "scheduling"]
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
        compare(chosen(LOADS), ["native", *options.peers, "heapthr"], options.runs)
    if "scale" in options.parts:
        scale(chosen(SCALES), options.runs)
    if "python" in options.parts:
        python_frames(options.runs)
    if "unwind" in options.parts:
        check_unwinding(chosen(LOADS))
    if "scheduling" in options.parts:
        scheduling(options.runs)


if __name__ == "__main__":
    main()
