"""Allocator calls skip the scheduler, and no other client request is lost on the way."""

import platform
import re

from harness import build, profile


def test_allocator_calls_skip_the_scheduler_and_other_requests_reach_it(tmp_path):
    run = profile(tmp_path, "--stats=yes", build("shortcut_requests.c"))
    assert run.stdout == "1 1034 77\n"
    assert "printed by the core" in run.stderr
    assert run.figures().sum_in("main", "allocs") == 300000
    if platform.machine() == "x86_64":
        [visits] = re.findall(r"/([\d,]+) major/minor sched events", run.stderr)
        assert int(visits.replace(",", "")) < 50000  # without the shortcut, over 500,000
