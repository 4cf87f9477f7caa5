# SPDX-License-Identifier: GPL-2.0-or-later
# mypy: ignore-errors
"""Takes a snapshot before and after each test, and lists the limits for heap_gate.sh."""

import os

import pytest

DEFAULT_LIMIT = "1M"
LIMITS_FILE = os.environ.get("HEAP_LIMITS")  # Not set in a plain run of pytest.


def pytest_configure(config):
    config.addinivalue_line("markers", "heap_limit(size): the most that the heap may rise by")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item):
    if not LIMITS_FILE:
        yield
        return
    import heapthr  # There only under heapthr --python.

    marker = item.get_closest_marker("heap_limit")
    with open(LIMITS_FILE, "a", encoding="utf-8") as limits:
        print(marker.args[0] if marker else DEFAULT_LIMIT, item.nodeid, sep="\t", file=limits)
    heapthr.snapshot(f"before-{item.nodeid}")
    yield
    heapthr.snapshot(f"after-{item.nodeid}")
