"""Threads that run at once give exact totals, and no peak that the program never had."""

import pytest
from harness import build, profile

pytestmark = pytest.mark.native_only


def figures_of(folder, scenario, *options):
    """The figures of a scenario, once its totals have matched the program's own count."""
    done = profile(folder, *options, build("native_races.c"), scenario)
    figures = done.figures()
    blocks, size = map(int, done.stdout.split())
    assert figures.sum_in("take", "allocs") == figures.sum_in("take", "frees") == blocks
    assert (
        figures.sum_in("take", "allocated_bytes") == figures.sum_in("take", "freed_bytes") == size
    )
    assert figures["header"]["reason"] == "exit"
    return figures


@pytest.mark.parametrize("lifetimes", ["no", "yes"])
def test_threads_that_swap_blocks(tmp_path, lifetimes):
    figures = figures_of(tmp_path, "swap_blocks", f"--lifetimes={lifetimes}")
    assert figures.sum_in("take", "allocs") == 1_000_000
    assert 8 * 1000 < figures.sum_in("take", "peak_bytes") <= (8 + 4) * 2000


def test_two_thousand_threads_at_once_on_the_smallest_stacks(tmp_path):
    figures = figures_of(tmp_path, "many_at_once")
    assert figures.sum_in("take", "peak_bytes") == 2000 * 1000
    assert len({thread["lwp"] for thread in figures["threads"]}) == 2001
    assert {thread["creator"] for thread in figures["threads"][1:]} == {1}


@pytest.mark.slow
def test_a_hundred_thousand_short_threads(tmp_path):
    figures = figures_of(tmp_path, "many_short_ones", "--max-thread-rows=100")
    assert sum(thread["threads"] for thread in figures["threads"]) == 100_001
    assert figures.sum_in("take", "freed_bytes") == 100_000 * 1000
    assert {thread["thread_peak_bytes"] for thread in figures["threads"][1:]} == {1000}


def test_signal_handlers_that_allocate_in_the_middle_of_an_event(tmp_path):
    sites = figures_of(tmp_path, "handlers").sites_in("take")
    in_handler = [s for s in sites if s["frames"][1]["function"] == "allocate_in_handler"]
    assert sum(site["allocs"] for site in in_handler) >= 2000


@pytest.mark.slow
def test_threads_that_stop_in_the_middle_of_an_event_hold_up_no_other(tmp_path):
    assert figures_of(tmp_path, "frozen_threads").sum_in("take", "allocs", thread=1) == 400_000
