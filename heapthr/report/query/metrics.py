# SPDX-License-Identifier: GPL-2.0-or-later
"""The metrics that --metric names, each one counter of the profile."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..options import Options


class Metric(NamedTuple):
    name: str
    key: str
    unit: str  # "bytes", "blocks", "faults" or "microseconds".
    meaning: str


METRICS = {
    metric.name: metric
    for metric in (
        Metric("peak", "peak_bytes", "bytes", "bytes held at the process's peak"),
        Metric("thread-peak", "thread_peak_bytes", "bytes", "bytes held at each thread's own peak"),
        Metric("live", "live_bytes", "bytes", "bytes allocated and not freed"),
        Metric("live-blocks", "live_blocks", "blocks", "blocks allocated and not freed"),
        Metric("allocated", "allocated_bytes", "bytes", "bytes allocated, freed or not"),
        Metric("allocs", "allocs", "blocks", "allocations"),
        Metric("temporary", "temporary", "blocks", "blocks freed before the next allocation"),
        Metric("survivors", "survivor_bytes", "bytes", "bytes of a window that are still live"),
        Metric("lost", "lost_bytes", "bytes", "bytes definitely or indirectly lost"),
        Metric("reachable", "reachable_bytes", "bytes", "bytes still reachable"),
        Metric("suppressed", "suppressed_bytes", "bytes", "bytes that a leak suppression matched"),
        Metric("mapped", "mapped_bytes", "bytes", "bytes mapped outside malloc"),
        Metric("resident", "resident_bytes", "bytes", "bytes of large blocks and mappings in RAM"),
        Metric("pinned", "pinned_bytes", "bytes", "unused resident bytes beside live blocks"),
        Metric("faults", "faults", "faults", "page faults in blocks and mappings"),
        Metric("kernel-time", "kernel_time_us", "microseconds", "time in the kernel on memory"),
    )
}

# Counters that no snapshot records. A window has its own: see windows.py.
PEAKS = ("peak_bytes", "thread_peak_bytes")
SURVIVORS = ("survivor_bytes", "survivor_blocks")
# Counters that only a named snapshot or a write measures.
PINNING = ("pinned_bytes", "pinned_page_bytes", "pinned_padding_bytes", "live_pages")


def asked_keys(options: Options) -> set[str]:
    """The counters that --metric and --fail-if name."""
    names = [options.metric, *re.findall(r"[\w-]+(?=\s*>)", ",".join(options.fail_if))]
    return {METRICS[name].key for name in names if name in METRICS}


def in_snapshots(key: str) -> bool:
    """Whether a counter is known at every snapshot."""
    return key not in (*PEAKS, *SURVIVORS, *PINNING) and not comes_from_search(key)


def comes_from_search(key: str) -> bool:
    """Whether a counter is one that a leak search sets."""
    return "lost_" in key or key.startswith(("reachable_", "suppressed_"))
