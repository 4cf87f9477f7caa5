"""The leak search: its classes against Memcheck's, its roots, and memory that is hard to read."""

import functools
import os
import re
import struct
from collections import Counter

import pytest
from harness import MEMCHECK, Figures, build, execute, profile, profile_once, report

pytestmark = pytest.mark.both_recorders

POINTER = struct.calcsize("P")
LOSS_RECORD = re.compile(
    r"== ([\d,]+) (?:\(([\d,]+) direct, [\d,]+ indirect\) )?bytes in ([\d,]+) blocks are "
    r"(\w+ \w+) in loss record.*\n(?:.*(?:vgpreload|vg_replace|: calloc ).*\n)*.*: (\w+)"
)


def number(text):
    return int(text.replace(",", ""))


def memcheck_classes(*command):
    """Bytes and blocks by the allocator's caller and the class."""
    options = ["--leak-check=full", "--show-leak-kinds=all"]
    classes = Counter()
    for size, direct, blocks, kind, caller in LOSS_RECORD.findall(
        execute([*MEMCHECK, *options, *command]).stderr
    ):
        classes[caller, kind, "bytes"] += number(direct or size)
        classes[caller, kind, "blocks"] += number(blocks)
    return +classes


def our_classes(figures):
    classes = Counter()
    for site in figures["sites"]:
        caller = re.match(r"\w*", site["frames"][0]["function"] or "")[0]
        for unit in ("bytes", "blocks"):
            indirect = site[f"indirectly_lost_{unit}"]
            classes[caller, "definitely lost", unit] += site[f"lost_{unit}"] - indirect
            classes[caller, "indirectly lost", unit] += indirect
            classes[caller, "possibly lost", unit] += site[f"possibly_lost_{unit}"]
            classes[caller, "still reachable", unit] += site[f"reachable_{unit}"]
    return +classes


@pytest.mark.parametrize("level, ending", [("-O0", []), ("-O2", ["exit"])])
def test_classes_equal_memchecks(tmp_path, recorder, level, ending):
    program = build("leak_classes.cpp", level)
    expected = memcheck_classes(program, *ending)
    assert expected["lost_list", "indirectly lost", "blocks"] == 999
    assert expected["second_base_class", "still reachable", "blocks"] == 1

    run = profile(tmp_path, "--leak-check=yes", program, *ending)
    found = our_classes(run.figures())
    only_ours, only_memchecks = found - expected, expected - found
    assert only_memchecks == {}
    # While a thread runs, only Valgrind can have the libraries free their own blocks: libstdc++'s
    # pool for exceptions, and the table of thread-local storage in the ended thread's cached stack.
    unfreed = sorted((kind, n) for (_, kind, unit), n in only_ours.items() if unit == "blocks")
    assert unfreed == (
        [("possibly lost", 1), ("still reachable", 1)] if recorder == "native" else []
    )
    assert len(only_ours) == 2 * len(unfreed)
    expected += only_ours
    for kind in ("definitely lost", "indirectly lost", "possibly lost", "still reachable"):
        size, blocks = (
            sum(figure for key, figure in expected.items() if key[1:] == (kind, unit))
            for unit in ("bytes", "blocks")
        )
        assert f"{kind}: {size:,} bytes in {blocks:,} blocks" in run.stderr


@pytest.mark.valgrind_only("annotated pools")
def test_pieces_of_pools_are_classed_as_by_memcheck(tmp_path):
    program = build("leak_pieces.c")
    expected = memcheck_classes(program)
    assert expected["lost_list", "indirectly lost", "blocks"] == 2
    assert our_classes(profile(tmp_path, "--leak-check=yes", program).figures()) == expected


figures_of = functools.cache(Figures)


@pytest.fixture(params=["at exit", "on demand"])
def roots_run(request, recorder, tmp_path_factory):
    options = ["--leak-check=yes"] if request.param == "at exit" else []
    run = profile_once(recorder, tmp_path_factory, *options, build("leak_roots.cpp"))
    return run, figures_of(run.file), bool(options)


def keepers(figures, function, thread=1):
    """(kind, name or thread, bytes) for each root that keeps the function's blocks."""
    sites = figures.sites_in(function, thread)
    return [
        (entry["root"]["kind"], entry["root"]["name"] or entry["root"]["thread"], entry["bytes"])
        for entry in figures["kept"]
        if figures["sites"][entry["site"]] in sites
    ]


def test_each_kind_of_root_is_named(roots_run):
    _, figures, _ = roots_run
    assert keepers(figures, "in_data") == [("global", "initialised", 11)]
    assert keepers(figures, "in_bss") == [("global", "far_in_bss", 12)]
    for thread in (1, 2):
        assert keepers(figures, "in_tls", thread) == [("tls", thread, 14)]
        assert keepers(figures, "in_key", thread) == [("tls", thread, 15)]
    assert keepers(figures, "in_mapping") == [("mapping", None, 16)]
    assert keepers(figures, "on_stack", 2) == [("stack", 2, 17)]


def test_memory_that_was_a_stack_is_a_root_again(roots_run):
    _, figures, _ = roots_run
    assert keepers(figures, "where_a_stack_was") == [("mapping", None, 19)]


def test_block_with_several_roots_is_counted_once(roots_run):
    _, figures, _ = roots_run
    [(kind, name, size)] = keepers(figures, "in_two_globals")
    assert (kind, size) == ("global", 13) and name in ("first_owner", "second_owner")
    assert keepers(figures, "insert", 2) == [("global", "app::image_cache", 50 * 2 * POINTER)]
    assert sum(entry["bytes"] for entry in figures["kept"]) == figures["totals"]["reachable_bytes"]


def test_report_names_the_way_from_the_root(roots_run):
    run, figures, _ = roots_run
    [images] = [entry for entry in figures["kept"] if entry["bytes"] == 50 * 1000]
    assert (images["root"]["name"], images["via"]) == ("app::image_cache", "insert")
    sentence = "thread 2 `loader`, kept by the global `app::image_cache`, through "
    assert sentence in " ".join(report(run.file).split())
    assert images["path"][-1]["origin"].startswith("insert (leak_roots.cpp:")


def test_window_between_searches_shows_what_was_newly_lost(roots_run):
    run, _, prepared = roots_run
    window = run.figures("--from=before", "--to=after")
    assert window.sum_in("to_be_lost", "reachable_bytes") == -window["totals"]["lost_bytes"]
    if prepared:
        assert window["totals"]["lost_bytes"] == 18


def test_search_without_the_option_says_that_it_may_miss_leaks(roots_run):
    _, figures, prepared = roots_run
    assert ("stale-pointers" in [note["kind"] for note in figures["notes"]]) != prepared


def test_hard_memory_neither_faults_nor_is_paged_in(tmp_path):
    run = profile(tmp_path, "--leak-check=yes", build("leak_hard_memory.c"))
    assert run.stdout.split() == ["1", "1", "1"]
    figures = run.figures("--at=search")
    assert figures.sum_in("at_the_far_end", "reachable_bytes") == 30
    assert figures.sum_in("past_the_end_of_a_file", "reachable_bytes") == 20
    assert figures.sum_in("past_the_end_of_a_file", "possibly_lost_bytes") == 100
    assert figures.sum_in("unreadable_block", "possibly_lost_bytes") == 65536
    assert figures.sum_in("long_list", "reachable_blocks") == 300000
    assert figures.sum_in("long_list", "lost_blocks") == 300000


@pytest.mark.parametrize(
    ("ending", "recorder"),
    [(ending, "valgrind") for ending in ("main-first", "signal", "fork", "no-page-map")]
    + [("main-first", "native")],
    indirect=["recorder"],
)
@pytest.mark.valgrind_only("but for one ending: native/test_native_search.py has the others")
@pytest.mark.slow
def test_search_holds_however_the_process_ends(tmp_path, recorder, ending):
    options = [f"--leak-check={'no' if ending == 'no-page-map' else 'yes'}"]
    if recorder == "valgrind":
        # The C library's clean-up would unmap the stacks that a child has inherited.
        options.append("--run-libc-freeres=no")
    run = profile(tmp_path, *options, build("leak_endings.c"), ending, status=None)
    assert len(run.files) == (2 if ending == "fork" else 1)
    for figures in map(Figures, run.files):
        assert keepers(figures, "on_stack", 2) == [("stack", 2, 10)]
        assert figures.sum_in("in_dead_frame", "lost_bytes") == 20
        assert figures.sum_in("behind_a_big_block", "reachable_bytes") == 1000030


def corner(folder, scenario):
    return profile(folder, "--leak-check=yes", build("leak_corners.c"), scenario)


def test_a_child_finds_pointers_in_shared_memory(tmp_path, recorder):
    if recorder == "native" and os.geteuid() != 0:
        pytest.skip("only root can see which pages of a large shared mapping are in memory")
    files = corner(tmp_path, "shared_with_a_child").files
    assert [Figures(file).sum_in("take", "reachable_bytes") for file in files] == [2000, 2000]


def test_realloc_brings_no_old_pointer_back(tmp_path):
    figures = corner(tmp_path, "cut_off_and_regrown").figures()
    assert figures.sum_in("take", "lost_blocks") == 6


def test_bytes_that_were_given_up_with_a_guard_page_are_cleared_without_a_fault(tmp_path):
    figures = corner(tmp_path, "given_up_with_a_guard_page").figures()
    assert figures["totals"]["reachable_bytes"] == 20_000 + 11_000


def test_search_of_an_empty_heap(tmp_path):
    assert "still reachable: 0 bytes in 0 blocks" in corner(tmp_path, "nothing").stderr


def test_text_report_has_every_class_by_thread_and_site(tmp_path):
    text = " ".join(report(corner(tmp_path, "each_class").file).split())
    assert "lost blocks indirectly threads site 300 B 3 200 B 1 leak_corners take" in text
    assert "bytes blocks threads site 77 B 1 1 leak_corners take" in text
