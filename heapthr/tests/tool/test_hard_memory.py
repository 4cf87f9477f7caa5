"""Memory that is advised, locked or short harms neither the program, the search nor the profile."""

import signal

import pytest
from harness import Figures, build, missing, profile, report

pytestmark = pytest.mark.slow

MIB = 1 << 20


def advised(folder, scenario, *options, status=0):
    run = profile(folder, *options, build("advised_memory.c"), scenario, status=None)
    if run.status == 77:
        pytest.skip("guard pages came with Linux 6.13")
    assert run.status == status, run.stderr
    return run


@pytest.mark.both_recorders
@pytest.mark.parametrize(("scenario", "n_files"), [("guard_pages", 1), ("left_out_of_a_fork", 2)])
def test_search_reads_around_pages_that_fault(tmp_path, scenario, n_files):
    run = advised(tmp_path, scenario, "--leak-check=yes")
    found = [Figures(file).sum_in("take", "reachable_bytes") for file in run.files]
    assert found == [600] * n_files


def test_search_reads_around_them_after_a_crash(tmp_path):
    run = advised(tmp_path, "guard_pages_and_a_crash", "--leak-check=yes", status=-signal.SIGSEGV)
    assert run.figures().sum_in("take", "reachable_bytes") == 600


@pytest.mark.both_recorders
@pytest.mark.parametrize("scenario", ["library_stacks", "stacks_with_guard_pages"])
def test_search_tells_each_stacks_dead_frames_from_its_neighbours(tmp_path, scenario):
    figures = advised(tmp_path, scenario, "--leak-check=yes").figures()
    assert figures.sum_in("in_dead_frame", "lost_bytes") == 3000
    assert figures.sum_in("take", "reachable_bytes") == 300


@pytest.mark.parametrize("scenario", ["reuse_after_guard", "reuse_after_other_changes"])
def test_reused_block_has_plain_pages(tmp_path, scenario):
    assert advised(tmp_path, scenario, "-q").stderr == ""


def test_profile_outlives_a_search_that_runs_out_of_memory(tmp_path):
    options = ["--leak-check=yes", "--checkpoints=no"]
    run = profile(tmp_path, *options, build("tight_memory.c"), "no_room_for_a_search", status=1)
    assert run.figures().sum_in("take", "live_blocks") == 3_000_000
    assert "the leak search did not" in " ".join(report(run.file).split())


@pytest.mark.parametrize(("size", "least_mib"), [("large", 170), ("small", 140)])
def test_limit_on_address_space_is_nearly_all_the_programs(tmp_path, size, least_mib):
    run = profile(tmp_path, build("tight_memory.c"), f"fill_with_{size}_blocks")
    assert least_mib <= int(run.stdout) <= run.figures()["totals"]["peak_bytes"] // MIB


def test_mlockall_sets_up_little_more_than_the_programs_blocks(tmp_path):
    run = profile(tmp_path, build("tight_memory.c"), "locked", status=None)
    if run.status == 77:
        missing("the right to lock memory")
    assert 40 <= int(run.stdout) < 70


@pytest.mark.both_recorders
def test_shared_memory_ends_the_mapping_that_it_replaces(tmp_path):
    figures = profile(tmp_path, build("tight_memory.c"), "shared_memory_over_a_mapping").figures()
    assert figures["totals"]["mapped_bytes"] == MIB


def test_trim_pays_only_for_the_pieces_that_it_ends(tmp_path):
    figures = profile(tmp_path, build("trimmed_pool.c")).figures()
    assert figures["totals"]["live_blocks"] == 1 + 10 + 2
