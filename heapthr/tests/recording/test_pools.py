"""Memcheck's annotations for pools: every counter, and no byte twice."""

import pytest
from harness import build, profile

QUICK_START = "--read-inline-info=no"


@pytest.fixture
def run(tmp_path):
    def run(scenario, *options, is_right=True):
        done = profile(tmp_path, QUICK_START, *options, build("pools.c"), scenario)
        assert ("annotation" not in done.stderr) == is_right, done.stderr
        return done

    return run


def by_function(figures, functions, counter="live_bytes"):
    return [figures.sum_in(function, counter) for function in functions.split()]


@pytest.fixture(scope="module")
def malloclike(tmp_path_factory):
    folder = tmp_path_factory.mktemp("malloclike")
    done = profile(folder, "--lifetimes=yes", build("pools.c"), "malloclike")
    assert "annotation" not in done.stderr
    return done


def test_pieces_take_their_bytes_from_the_chunk(malloclike):
    held = [10000 - 100 - 500 - 600 - 8, 100 + 70 + 8, 500, 600]
    functions = "chunk cut cut_in_thread double_up"
    assert by_function(malloclike.figures("--at=cut"), functions) == held
    end = malloclike.figures()
    assert by_function(end, functions, "peak_bytes") == held
    assert by_function(end, functions) == [10000 - 600 - 8, 70 + 8, 0, 600]


def test_a_thread_has_every_counter_for_its_pieces(malloclike):
    figures = malloclike.figures()
    counters = ["allocs", "allocated_bytes", "frees", "temporary", "thread_peak_bytes"]
    assert [figures.thread(2)[key] for key in counters] == [3, 1500, 3, 1, 1500]
    assert {"from": 2, "to": 1, "blocks": 2, "bytes": 1000} in figures["handoffs"]
    assert by_function(figures, "cut double_up", "allocs") == [5, 1]
    assert by_function(figures, "cut double_up", "freed_bytes") == [400, 0]


def test_pieces_have_lifetimes(malloclike):
    groups = malloclike.figures("--by=lifetime", "--thread=2", "--metric=allocs")["groups"]
    assert sum(group["bytes"] for group in groups if group["freed"]) == 1500


def test_mempool_trim_change_move_and_destroy(run):
    done = run("mempool")
    functions = "chunk take trim change"
    assert by_function(done.figures("--at=filled"), functions) == [9100, 900, 0, 0]
    assert by_function(done.figures("--at=trimmed"), functions) == [9430, 500, 50 + 20, 0]
    assert by_function(done.figures("--at=changed"), functions) == [9280, 400, 70, 250]
    end = done.figures()
    assert by_function(end, functions) == [10000, 0, 0, 0]
    assert end["totals"]["peak_bytes"] == 10000


def test_nested_pools_and_auto_free(run):
    done = run("nested")
    functions = "chunk take cut take_inner"
    assert by_function(done.figures("--at=nested"), functions) == [6000, 4000 - 930, 430, 500]
    assert by_function(done.figures(), functions) == [9100, 0, 400, 500]


def test_chunk_resized_freed_or_unmapped_before_the_pool_says_so(run):
    done = run("memory_goes_first")
    functions = "regrow take change take_inner"
    assert by_function(done.figures("--at=moved"), functions) == [1000000, 0, 3000000, 0]
    assert by_function(done.figures("--at=shrunk"), functions) == [990000, 0, 3000000, 0]
    assert by_function(done.figures("--at=freed"), functions) == [0, 0, 0, 0]
    assert by_function(done.figures("--at=unmapped"), functions) == [0, 0, 0, 0]
    totals = done.figures()["totals"]
    assert (totals["peak_bytes"], totals["allocs"], totals["frees"]) == (4000000, 6, 6)


def test_piece_that_is_not_counted_leaves_its_bytes_with_the_chunk(run):
    assert by_function(run("stopped").figures(), "chunk cut") == [1000, 0]


def test_types_of_a_piece_and_its_chunk(run):
    done = run("typed")
    for options, expected in [
        (["--at=typed"], {"Chunk": 700, "Piece": 300}),
        ([], {"Chunk": 1000}),
    ]:
        sites = done.figures(*options)["sites"]
        assert {s["type"]: s["live_bytes"] for s in sites if s["live_bytes"]} == expected


def test_wrong_annotations_warn_and_leave_sound_figures(run):
    done = run("wrong", "--sanity-level=3", is_right=False)
    assert done.stderr.count("Wrong annotation VALGRIND_") == 12
    assert "12 pool annotations were wrong" in done.stderr
    figures = done.figures()
    assert by_function(figures, "chunk cut") == [800, 200]
    assert figures["totals"]["peak_bytes"] == 1000


def test_warnings_are_limited(run):
    stderr = run("often_wrong", is_right=False).stderr
    assert stderr.count("Wrong annotation VALGRIND_FREELIKE_BLOCK") == 20
    assert "3,000 pool annotations were wrong" in stderr


def test_many_pieces_freed_out_of_order(run):
    assert by_function(run("many_pieces").figures(), "chunk take") == [
        300000 * 16 - 150000 * 10,
        150000 * 10,
    ]


def test_pages_as_heap_leaves_pieces_out(run):
    assert not run("mempool", "--pages-as-heap=yes").figures().sites_in("take")


@pytest.mark.parametrize(
    "options, source, scenario",
    [([], "pools.c", "nested"), (["--pages-as-heap=yes"], "mappings.c", "every_call")],
)
def test_ages_cover_each_live_byte_once(tmp_path, options, source, scenario):
    done = profile(tmp_path, QUICK_START, "--lifetimes=yes", *options, build(source), scenario)
    totals, groups = done.figures()["totals"], done.figures("--by=lifetime")["groups"]
    for unit in ["bytes", "blocks"]:
        assert sum(group[unit] for group in groups if not group["freed"]) == totals[f"live_{unit}"]
