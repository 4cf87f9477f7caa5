"""Memory from mmap and brk: beside the heap, as the heap, and how much of it is resident."""

import shutil

import pytest
from harness import SOURCE, Figures, build, need, profile, report

pytestmark = pytest.mark.both_recorders

QUICK_START = "--read-inline-info=no"

MIB, PAGE = 1 << 20, 4096
OUTSIDE = "mapped outside malloc"

# What each function of the scenario `every_call` holds at the end.
HELD = {
    "map_plain": MIB + PAGE,
    "map_to_punch": 7 * PAGE,
    "map_beneath": 7 * PAGE,
    "map_over": 3 * PAGE,
    "map_file": 0,
    "map_dev_zero": 5 * PAGE,
    "reserve": 0,
    "open_pages": 2 * MIB,
    "map_in_thread": 2 * MIB - MIB // 2,
    "raise_break": MIB,
    "map_to_remap": 0,
    "remap": 8 * MIB,
}


def held(figures, counter):
    return {function: figures.sum_in(function, counter) for function in HELD}


@pytest.fixture
def run(tmp_path):
    def run(scenario, *options, **keywords):
        return profile(tmp_path, QUICK_START, *options, build("mappings.c"), scenario, **keywords)

    return run


@pytest.fixture
def library(tmp_path):
    def library(name, mib):
        built = build("mapping_library.c", "-shared", "-fpic", f"-DMIB_MAPPED={mib}")
        return str(shutil.copy(built, tmp_path / name))

    return library


def test_mappings_count_apart_from_the_heap(run):
    done = run("every_call")
    figures = done.figures()
    assert held(figures, "mapped_bytes") == HELD
    assert figures["totals"]["mapped_bytes"] == sum(HELD.values())
    assert figures.thread(2)["mapped_bytes"] == HELD["open_pages"] + HELD["map_in_thread"]
    assert figures["totals"]["peak_bytes"] < PAGE
    warning = f"13.6 MiB more is {OUTSIDE}, mostly by mappings: try --pages-as-heap=yes"
    assert warning in done.stderr
    assert warning in " ".join(report(done.file).split())


def test_stacks_reservations_and_a_librarys_zeros_are_set_aside(run, library):
    done = run("only_stacks", env={"LD_PRELOAD": library("libzeros.so", 0)})
    assert done.figures()["totals"]["mapped_bytes"] == 0
    assert OUTSIDE not in done.stderr


def test_data_below_a_stack_and_a_memfd_count(run):
    done = run("stack_above_data")
    figures = done.figures()
    assert figures.sum_in("map_plain", "mapped_bytes") == (200 - 16) * MIB
    assert figures.sum_in("map_memfd", "mapped_bytes") == 30 * MIB
    assert OUTSIDE in done.stderr


def test_warning_outlasts_the_mapping(run):
    assert f"Up to 100.0 MiB more was {OUTSIDE}" in run("unmapped_again").stderr


def test_no_warning_beside_a_larger_heap(run):
    assert OUTSIDE not in run("beside_a_larger_heap").stderr


@pytest.mark.valgrind_only("pool annotations")
def test_no_warning_for_an_annotated_pool(run):
    assert OUTSIDE not in run("annotated_pool").stderr


def test_warning_names_the_library_and_its_switch(run, library):
    env = {"LD_PRELOAD": library("libarrow.so.2100.0.0", 1536)}
    stderr = run("only_stacks", env=env).stderr
    assert f"1.5 GiB more is {OUTSIDE}, mostly by libarrow.so:" in stderr
    assert "ARROW_DEFAULT_MEMORY_POOL=system" in stderr


def test_allocator_that_only_starts_up_raises_no_warning(run, library):
    assert (
        OUTSIDE not in run("only_stacks", env={"LD_PRELOAD": library("libmimalloc.so", 32)}).stderr
    )


@pytest.mark.slow
def test_pythons_switch_works(tmp_path):
    python = [QUICK_START, need("python3"), "-S", "-c", "kept = [bytes(400) for _ in range(25000)]"]
    assert "PYTHONMALLOC=malloc" in profile(tmp_path, "--heapthr-out-file=a", *python).stderr
    done = profile(tmp_path, *python, env={"PYTHONMALLOC": "malloc"})
    assert OUTSIDE not in done.stderr
    assert done.figures()["totals"]["peak_bytes"] > 25000 * 400


def test_a_hundred_thousand_mappings(run):
    assert run("many").figures().sum_in("map_over", "mapped_bytes") == 3 * PAGE


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
@pytest.mark.valgrind_only("--pages-as-heap")
def test_pages_as_heap(tmp_path, flags):
    program = build("mappings.c", *flags)
    figures = profile(tmp_path, "--pages-as-heap=yes", program, "every_call").figures()
    assert "pages-as-heap" in figures["header"]["features"]
    assert held(figures, "live_bytes") == held(figures, "peak_bytes") == HELD
    assert held(figures, "live_blocks") == {name: size // PAGE for name, size in HELD.items()}
    assert figures.sum_in("map_to_remap", "temporary") == 4 * MIB // PAGE
    assert figures.thread(2)["thread_peak_bytes"] == 5 * MIB
    moved = MIB + MIB // 2
    assert figures["handoffs"] == [{"from": 2, "to": 1, "blocks": moved // PAGE, "bytes": moved}]


@pytest.mark.valgrind_only("--pages-as-heap")
def test_traced_child_keeps_its_own_allocator(tmp_path):
    options = ["--pages-as-heap=yes", "--trace-children=yes", "--heapthr-out-file=out"]
    profile(tmp_path, *options, need("env"), build("mappings.c"), "beside_a_larger_heap")
    figures = Figures(tmp_path / "out")
    assert not figures.sites_in("large_block")
    [site] = [site for site in figures["sites"] if site["live_bytes"] >= 200 * MIB]
    assert "large_block" in [frame["function"] for frame in site["frames"]]


@pytest.mark.valgrind_only("--pages-as-heap")
def test_arenas_example(tmp_path):
    arenas = build(SOURCE / "examples" / "arenas.c")
    figures = profile(
        tmp_path, "--pages-as-heap=yes", arenas, env={"MALLOC_ARENA_MAX": "9"}
    ).figures()
    rows = 20000 * 1008  # glibc adds a word to each block, and rounds up to 16
    assert all(rows <= figures.thread(n)["live_bytes"] < rows + MIB for n in range(2, 10))


def test_resident_is_what_was_written(run, recorder):
    done = run("touched_in_part", "--resident=yes")

    def resident(*options):
        figures = done.figures(*options)
        names = ["map_plain", "large_block", "small_block"]
        return [figures.sum_in(name, "resident_bytes") for name in names]

    # glibc's header of 16 bytes makes the rest of the block's first page resident.
    first_page = 4096 - 16 if recorder == "native" else 0
    assert resident("--at=untouched") == [0, first_page, 0]
    mapped, block, small = resident("--at=touched")
    assert (mapped, small) == (10 * MIB, 0)
    assert 4 * MIB <= block <= 6 * MIB  # the kernel may use huge pages
    assert resident() == [8 * MIB, 0, 0]
    assert "8.00 MiB" in report("--metric=resident", done.file)


def test_resident_pages_that_a_fork_shares(run):
    files = run("shared_with_a_child", "--resident=yes").files
    assert [Figures(file).sum_in("map_plain", "resident_bytes") for file in files] == [3 * MIB] * 2
