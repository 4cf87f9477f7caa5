"""The programs that the benchmark runs.

SPDX-License-Identifier: GPL-2.0-or-later
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import libraries
from measure import SOURCE, compile_c, measure, program

WORKLOADS = SOURCE / "tests" / "workloads"
BENCH = SOURCE / "bench"


def deep(*arguments: int) -> list[str]:
    return [compile_c(WORKLOADS / "deep.c"), *map(str, arguments)]


def shape(name: str, count: int) -> list[str]:
    return [compile_c(BENCH / "shapes.c"), name, str(count)]


@cache
def deep_at_a_million_a_second() -> list[str]:
    """One thread, with the WORK that makes an allocation take a microsecond on this machine."""
    idle, busy = (measure(deep(1_000_000, 100_000, 1, w), "alone").seconds for w in (0, 1000))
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
