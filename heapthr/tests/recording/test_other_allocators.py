"""Programs that are linked with jemalloc, tcmalloc or mimalloc."""

import pytest
from harness import build, execute, missing, need, profile

LIBRARIES = {
    "jemalloc": ("libjemalloc.so", "-DJEMALLOC"),
    "static jemalloc": ("libjemalloc_pic.a", "-DJEMALLOC"),
    "tcmalloc": ("libtcmalloc_minimal.so", "-DTCMALLOC"),
    "mimalloc": ("libmimalloc.so", "-DMIMALLOC"),
}


def linked_with(allocator, *flags):
    library, macro = LIBRARIES[allocator]
    path = execute([need("g++"), f"-print-file-name={library}"]).stdout.strip()
    if path == library:
        missing(library)
    return build("other_allocators.cpp", macro, *flags, "-Wl,--no-as-needed", path)


@pytest.mark.parametrize("allocator", LIBRARIES)
def test_standard_entries_are_counted(tmp_path, allocator):
    done = profile(tmp_path, linked_with(allocator), "plain")
    figures = done.figures()
    assert figures.sum_in("plain", "allocated_bytes") == 1000 + 200 + 10 + 30 + 8
    assert figures.sum_in("plain", "live_bytes") == 1200
    assert "Invalid" not in done.stderr
    assert "bypasses" not in done.stderr


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc"])
def test_failing_new_runs_the_handler_and_throws(tmp_path, allocator):
    done = profile(tmp_path, linked_with(allocator), "no_room")
    assert done.stdout.split() == ["handler", "thrown"]
    assert done.figures().sum_in("no_room", "live_bytes") == 2 << 30


def test_new_is_counted_where_malloc_is_bound_to_a_stub_in_the_program(tmp_path):
    program = linked_with("jemalloc", "-fno-pie", "-no-pie")
    assert profile(tmp_path, program, "plain").figures().sum_in("plain", "live_bytes") == 1200


@pytest.mark.parametrize("allocator", ["jemalloc", "mimalloc"])
def test_bypassing_calls_are_noted_and_mix_with_ours(tmp_path, allocator):
    done = profile(tmp_path, linked_with(allocator), "bypass")
    assert "Invalid" not in done.stderr
    figures = done.figures()
    [note] = [note["text"] for note in figures["notes"] if note["kind"] == "bypass"]
    assert "--pages-as-heap=yes" in note
    assert "bypasses" in done.stderr
    assert figures.sum_in("bypass", "allocs") == figures.sum_in("bypass", "frees") > 0


def test_pages_are_a_way_out(tmp_path):
    figures = profile(tmp_path, "--pages-as-heap=yes", linked_with("jemalloc"), "bypass").figures()
    in_bypass = [s for s in figures["sites"] if "bypass()" in [f["function"] for f in s["frames"]]]
    assert sum(site["live_bytes"] for site in in_bypass) >= 50_000_000
