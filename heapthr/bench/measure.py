"""Runs one command under one profiler, and measures it.

SPDX-License-Identifier: GPL-2.0-or-later
"""

from __future__ import annotations

import ctypes
import gzip
import math
import os
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
WORK = Path(os.environ.get("HEAPTHR_WORK", tempfile.gettempdir())).resolve() / "bench"
VALGRIND = os.environ.get("HEAPTHR_VALGRIND", "valgrind")

# What goes before the program's own command line.
RUNNERS = {
    "alone": [],
    "none": [VALGRIND, "--tool=none"],
    "massif": [VALGRIND, "--tool=massif", "--depth=64"],
    "dhat": [VALGRIND, "--tool=dhat"],
    "heaptrack": ["heaptrack", "--raw"],
    "heapthr": [VALGRIND, "--tool=heapthr"],
}
# DHAT watches each read and write, and would take most of the benchmark's time. It is stopped at
# this multiple of heapthr's time.
DHAT_PATIENCE = 2
TIMED_OUT = 124
PR_SET_CHILD_SUBREAPER = 36


class RunError(SystemExit):
    """A command failed. Unless it is caught, the benchmark ends with its message."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: float  # resident: of the largest process, plus that of any collector
    file_bytes: float
    cpu_seconds: float  # of the command and the children that it waited for
    collector_seconds: float  # of CPU
    stopped: bool = False  # before its end, so that the figures are lower bounds


Rounds = list[dict[str, Cost]]  # For each round, the cost of each command.


def program(name: str) -> str:
    """Debian's own before any other, such as a Python shim."""
    found = shutil.which(name, path=os.pathsep.join(["/usr/bin", os.environ["PATH"]]))
    if not found:
        raise SystemExit(f"the benchmark needs {name}")
    return found


def compile_c(source: Path, *flags: str) -> str:
    output = WORK / "bin" / source.stem
    if not output.exists() or output.stat().st_mtime < source.stat().st_mtime:
        output.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cc", "-O2", "-g", "-pthread", source, *flags, "-o", output], check=True)
    return str(output)


def empty_folder(name: str) -> Path:
    folder = WORK / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _adopt_collectors() -> None:
    """A collector is no child of its program. From now on, it comes to us."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _reap_collectors() -> int:
    """Returns the sum of their peaks."""
    peak_bytes = 0
    while True:
        try:
            peak_bytes += os.wait4(-1, 0)[2].ru_maxrss * 1024
        except ChildProcessError:
            return peak_bytes


def _environment() -> dict[str, str]:
    environment = {**os.environ, "PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}
    if "HEAPTHR_LIB" in os.environ:
        environment["VALGRIND_LIB"] = os.environ["HEAPTHR_LIB"]
    return environment


def measure(command: Sequence[str], folder_name: str, limit_s: float = 0) -> Cost:
    """The command's files stay in WORK / folder_name, and its output in that name plus `.log`."""
    folder = empty_folder(folder_name)
    log, memory = WORK / f"{folder_name}.log", WORK / "peak"
    limited = [program("timeout"), "--foreground", f"{limit_s:.1f}"] if limit_s else []
    _adopt_collectors()
    cpu_before = _children_cpu_s()
    with log.open("wb") as output:
        started = time.perf_counter()
        # Through time(1), since a child of this process would start with our own peak as its own.
        done = subprocess.run(
            [program("time"), "--format=%M", f"--output={memory}", "--quiet", *limited, *command],
            cwd=folder,
            env=_environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            check=False,
        )
        seconds = time.perf_counter() - started
    cpu_after = _children_cpu_s()
    peak_bytes = int(memory.read_text()) * 1024 + _reap_collectors()
    collector_s = _children_cpu_s() - cpu_after
    stopped = bool(limit_s) and done.returncode == TIMED_OUT
    if done.returncode != 0 and not stopped:
        raise RunError(f"{' '.join(command)} ended with status {done.returncode}: see {log}")
    written = sum(file.stat().st_size for file in folder.iterdir())
    return Cost(seconds, peak_bytes, written, cpu_after - cpu_before, collector_s, stopped)


def _one_round(commands: dict[str, list[str]]) -> dict[str, Cost]:
    costs = {name: measure(c, name) for name, c in commands.items() if name != "dhat"}
    if "dhat" in commands:
        costs["dhat"] = measure(commands["dhat"], "dhat", DHAT_PATIENCE * costs["heapthr"].seconds)
    return costs


def in_turn(commands: dict[str, list[str]], runs: int) -> Rounds:
    """Runs the commands in turn, `runs` times over, so that a slow spell hits them all alike."""
    return [_one_round(commands) for _ in range(runs)]


def summed_up(rounds: Rounds) -> dict[str, Cost]:
    """The medians of each command."""
    return {
        name: Cost(
            statistics.median(costs[name].seconds for costs in rounds),
            statistics.median(costs[name].peak_bytes for costs in rounds),
            statistics.median(costs[name].file_bytes for costs in rounds),
            statistics.median(costs[name].cpu_seconds for costs in rounds),
            statistics.median(costs[name].collector_seconds for costs in rounds),
            any(costs[name].stopped for costs in rounds),
        )
        for name in rounds[0]
    }


def medians(commands: dict[str, list[str]], runs: int) -> dict[str, Cost]:
    return summed_up(in_turn(commands, runs))


def with_margin(ratios: Iterable[float]) -> str:
    """The geometric mean, and from two ratios on, two standard errors."""
    logarithms = [math.log(ratio) for ratio in ratios]
    mean = math.exp(statistics.mean(logarithms))
    if len(logarithms) < 2:
        return f"{mean:.3f}"
    error = statistics.stdev(logarithms) / math.sqrt(len(logarithms))
    return f"{mean:.3f} ± {2 * error * mean:.3f}"


def time_ratio(rounds: Rounds, name: str, base: str) -> str:
    return with_margin(costs[name].seconds / costs[base].seconds for costs in rounds)


def cpu_ratio_on_one_core(command: Sequence[str], base: Sequence[str]) -> float:
    """Both run at once and share a core, so that a slow spell of the machine hits both alike. That
    shows differences of one percent. A collector's time isn't counted."""
    folder, core = empty_folder("one core"), str(min(os.sched_getaffinity(0)))
    _adopt_collectors()
    processes = [
        subprocess.Popen(
            [program("taskset"), "--cpu-list", core, *words],
            cwd=folder,
            env=_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        for words in (command, base)
    ]
    seconds = []
    for process in processes:
        before = _children_cpu_s()
        if process.wait() != 0:
            raise RunError(f"{process.args!r} ended with status {process.returncode}")
        seconds.append(_children_cpu_s() - before)
    _reap_collectors()
    return seconds[0] / seconds[1]


def last_profile() -> Path:
    [file] = (WORK / "heapthr").glob("heapthr.out.*")
    return file


def logged(folder_name: str, pattern: str) -> str:
    [found] = re.findall(pattern, (WORK / f"{folder_name}.log").read_text(errors="replace"))
    return str(found)


def gzipped_size(file: Path) -> int:
    return len(gzip.compress(file.read_bytes(), compresslevel=6))
