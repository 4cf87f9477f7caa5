"""Programs that are linked with jemalloc, tcmalloc or mimalloc."""

import pytest
from harness import build, execute, is_native, missing, need, profile

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]

LIBRARIES = {
    "jemalloc": ("libjemalloc.so", "-DJEMALLOC"),
    "static jemalloc": ("libjemalloc_pic.a", "-DJEMALLOC"),
    "tcmalloc": ("libtcmalloc_minimal.so", "-DTCMALLOC"),
    "mimalloc": ("libmimalloc.so", "-DMIMALLOC"),
}


def path_of(allocator):
    library = LIBRARIES[allocator][0]
    path = execute([need("g++"), f"-print-file-name={library}"]).stdout.strip()
    if path == library:
        missing(library)
    return path


def linked_with(allocator, *flags):
    macro = LIBRARIES[allocator][1]
    return build("other_allocators.cpp", macro, *flags, "-Wl,--no-as-needed", path_of(allocator))


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc", "mimalloc"])
def test_standard_entries_are_counted(tmp_path, allocator):
    done = profile(tmp_path, linked_with(allocator), "plain")
    figures = done.figures()
    assert figures.sum_in("plain", "allocated_bytes") == 1000 + 200 + 10 + 30 + 8
    assert figures.sum_in("plain", "live_bytes") == 1200
    assert "Invalid" not in done.stderr
    assert "bypasses" not in done.stderr


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc"])
@pytest.mark.valgrind_only("the tool's own heap")
def test_failing_new_runs_the_handler_and_throws(tmp_path, allocator):
    done = profile(tmp_path, linked_with(allocator), "no_room")
    assert done.stdout.split() == ["handler", "thrown"]
    assert done.figures().sum_in("no_room", "live_bytes") == 2 << 30


def test_new_is_counted_where_malloc_is_bound_to_a_stub_in_the_program(tmp_path):
    program = linked_with("jemalloc", "-fno-pie", "-no-pie")
    assert profile(tmp_path, program, "plain").figures().sum_in("plain", "live_bytes") == 1200


@pytest.mark.parametrize("allocator", ["jemalloc", "mimalloc"])
@pytest.mark.valgrind_only("the tool's own heap")
def test_bypassing_calls_are_noted_and_mix_with_ours(tmp_path, allocator):
    done = profile(tmp_path, linked_with(allocator), "bypass")
    assert "Invalid" not in done.stderr
    figures = done.figures()
    [note] = [note["text"] for note in figures["notes"] if note["kind"] == "bypass"]
    assert "--pages-as-heap=yes" in note
    assert "bypasses" in done.stderr
    assert figures.sum_in("bypass", "allocs") == figures.sum_in("bypass", "frees") > 0


@pytest.mark.valgrind_only("--pages-as-heap")
def test_pages_are_a_way_out(tmp_path):
    figures = profile(tmp_path, "--pages-as-heap=yes", linked_with("jemalloc"), "bypass").figures()
    in_bypass = [s for s in figures["sites"] if "bypass()" in [f["function"] for f in s["frames"]]]
    assert sum(site["live_bytes"] for site in in_bypass) >= 50_000_000


def test_allocator_in_the_program_is_counted_or_noted(tmp_path):
    figures = profile(tmp_path, linked_with("static jemalloc"), "plain").figures()
    notes = [note["text"] for note in figures["notes"] if note["kind"] == "bypass"]
    if is_native():
        assert "under the Valgrind recorder" in notes[0]
    else:
        assert (figures.sum_in("plain", "live_bytes"), notes) == (1200, [])


@pytest.mark.native_only
@pytest.mark.parametrize("flags", [[], ["-Wl,-z,now", "-fno-plt"]], ids=["lazy", "now"])
@pytest.mark.parametrize(
    "allocator, sizes",
    [
        ("jemalloc", [100, 100, 100_000, 50_000_000, 10, 20, 9000, 10, 10]),
        ("mimalloc", [100, 100, 100_000, 50_000_000, 10, 1000, 9000, 10_000, 10, 99]),
    ],
)
def test_own_entries_are_counted(tmp_path, allocator, sizes, flags):
    """xallocx can't grow a block of 10 bytes to 20, so that call counts for nothing."""
    figures = profile(tmp_path, linked_with(allocator, *flags), "bypass").figures()

    def total(counter):
        return figures.sum_in("bypass", counter) + figures.sum_in("own_block", counter)

    assert (total("allocs"), total("allocated_bytes")) == (len(sizes), sum(sizes))
    assert total("live_bytes") == 50_000_000
    assert not figures["notes"]


@pytest.mark.native_only
@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc"])
def test_operators_of_a_preloaded_allocator_serve_a_plug_in(tmp_path, allocator):
    flags = ["-std=c++17", "-Wno-sized-deallocation", "-Wno-mismatched-new-delete"]
    command = [build("run_plugin.c"), build("operators.cpp", *flags, "-shared", "-fpic")]
    environment = {"LD_PRELOAD": path_of(allocator)}
    done = profile(tmp_path, *command, env=environment)
    assert done.stdout == execute(command, env=environment).stdout
    figures = done.figures()
    assert figures.sum_in("every_form", "allocs") == figures.sum_in("every_form", "frees") == 12


@pytest.mark.native_only
def test_mimallocs_entries_for_strings_and_pointers(tmp_path):
    done = profile(tmp_path, linked_with("mimalloc"), "rare_entries", env={"SETTING": "on"})
    figures = done.figures()
    sizes = [len("/dev") + 1, len("/dev/null") + 1, 3 * 2, len("on") + 1, 100, 1000]
    assert figures.sum_in("rare_entries", "allocated_bytes") == sum(sizes)
    within = [
        s for s in figures["sites"] if "rare_entries()" in [f["function"] for f in s["frames"]]
    ]
    assert sum(site["live_bytes"] for site in within) == 5 + 6 + 3 + 1000


@pytest.mark.native_only
@pytest.mark.parametrize("allocator, search", [("jemalloc", "no"), ("tcmalloc", "yes")])
def test_deeply_bound_library_keeps_libcs_allocator_and_is_counted(tmp_path, allocator, search):
    library = build("hazards_library.c", "-shared", "-fpic")
    command = [f"--leak-check={search}", build("hazards.c"), "two_allocators", library]
    figures = profile(tmp_path, *command, env={"LD_PRELOAD": path_of(allocator)}).figures()
    assert figures.sum_in("library_take", "allocated_bytes") == 7010
    assert figures.sum_in("library_take", "live_bytes") == 7000
    assert figures.sum_in("library_resize", "freed_bytes") == 500


@pytest.mark.native_only
@pytest.mark.parametrize("allocator", ["libjemalloc_pic.a", "libtcmalloc_minimal.a"])
def test_allocator_in_a_stripped_program_is_noted(tmp_path, allocator):
    """The version script hides malloc, as the prefix of Rust's or Redis's jemalloc does."""
    (tmp_path / "hidden").write_text("{ local: *; };")
    flags = ["-s", f"-Wl,--version-script={tmp_path / 'hidden'}", f"-l:{allocator}"]
    program = build("other_allocators.cpp", *flags)
    assert " malloc" not in execute([need("nm"), "-D", "--defined-only", program]).stdout
    [note] = [
        n for n in profile(tmp_path, program, "plain").figures()["notes"] if n["kind"] == "bypass"
    ]
    assert allocator[3:11] in note["text"]
