"""--alloc-fn and --ignore-fn."""

import pytest
from harness import build, profile

pytestmark = pytest.mark.both_recorders

TAKE, GROW = "take", "pool::grow(unsigned long)"


@pytest.fixture
def stacks(tmp_path):
    """The functions of each of the program's own sites, by its bytes."""

    def stacks(*options):
        figures = profile(tmp_path, *options, build("wrappers.cpp")).figures()
        return {
            site["allocated_bytes"]: [frame["function"] for frame in site["frames"]]
            for site in figures["sites"]
            if 100 <= site["allocated_bytes"] <= 107
        }

    return stacks


@pytest.mark.valgrind_only("--soname-synonyms")
def test_own_operator_new_is_left_out_where_it_is_not_replaced(stacks):
    found = stacks("--soname-synonyms=somalloc=nouserintercepts")
    assert found[107] == ["main"]
    assert found[103] == [TAKE, GROW, "parse", "noisy", "main"]


def test_wildcard_takes_a_chain_of_wrappers_and_a_name_an_inlined_one(stacks):
    found = stacks("--alloc-fn=x*", "--alloc-fn=pool::take(unsigned long)")
    assert found[101] == found[102] == ["parse", "noisy", "main"]
    assert found[103] == [GROW, "parse", "noisy", "main"]
    assert found[106] == ["main"]


def test_wrapper_goes_only_from_the_top_and_with_what_it_inlines(stacks):
    found = stacks("--alloc-fn=xstrdup", "--alloc-fn=pool::grow", "--alloc-fn=zalloc")
    assert found[100] == ["main"]
    assert found[101] == ["xmalloc", "xstrdup", "parse", "noisy", "main"]
    assert found[103] == ["parse", "noisy", "main"]


def test_ignored_function_loses_only_its_direct_allocations(stacks):
    found = stacks("--alloc-fn=xmalloc", "--ignore-fn=n?isy")
    assert set(found) == {100, 101, 102, 103, 106, 107}


def test_ignored_function_may_be_inlined(stacks):
    assert set(stacks("--ignore-fn=take")) == {100, 101, 104, 105, 106, 107}


def test_stack_with_no_frame_left_is_counted(tmp_path):
    done = profile(tmp_path, "--alloc-fn=*", build("named_frames.c"))
    sites = done.figures()["sites"]
    assert not any(site["frames"] for site in sites)
    assert {site["thread"]: site["live_bytes"] for site in sites} == {1: 3006, 2: 50000, 3: 60000}
    assert "no frame is left" in done.stderr
