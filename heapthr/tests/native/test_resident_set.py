"""Where the resident set is, who pins it, and whether the remedies recover what is predicted.

The right figures are the kernel's, which programs/fragments.c prints, or follow from its source.
"""

import os
import sys

import pytest
from attaching import Program, attached
from harness import (
    Figures,
    build,
    execute,
    missing,
    need,
    profile,
    program_environment,
    report,
)
from pytest import approx

pytestmark = [pytest.mark.native_only, pytest.mark.slow]

MIB = 2**20
PAGE = os.sysconf("SC_PAGE_SIZE")
RESIDENT = "--resident=yes"


def program(allocator="glibc"):
    if allocator == "glibc":
        return build("fragments.c")
    path = execute([need("gcc"), f"-print-file-name=lib{allocator}.so"]).stdout.strip()
    return build("fragments.c", "-Wl,--no-as-needed", path if "/" in path else missing(path))


# Or jemalloc would give pages back by the clock.
STEADY = {"MALLOC_CONF": "dirty_decay_ms:-1"}


def printed(output):
    return {name: int(size) for name, size in map(str.split, output.splitlines())}


def alone(allocator, *words, **variables):
    """The kernel's figure at the end of a run without heapthr."""
    done = execute([program(allocator), *words], env=program_environment(**STEADY, **variables))
    return printed(done.stdout)["freed"]


def predictions(folder, allocator, *words):
    done = profile(folder, RESIDENT, program(allocator), *words, env=STEADY)
    memory = done.figures("--at=freed")["memory"]
    assert memory["allocators"] == [allocator]
    return {remedy["kind"]: remedy["bytes"] for remedy in memory["remedies"]}


def notes_of(figures):
    return {note["kind"]: note["text"] for note in figures["notes"]}


def test_every_profile_has_the_resident_set_over_time_and_tells_of_a_gap(tmp_path):
    done = profile(tmp_path, program(), "arenas")
    figures = done.figures()
    assert max(figures["resident_timeline"]["bytes"]) == approx(printed(done.stdout)["freed"], 0.05)
    assert "memory" not in figures
    for text in (done.stderr, " ".join(report(done.file).split())):
        assert "far above the heap" in text and "--resident=yes" in text
    assert "resident set" in report(done.file).partition("over time")[2]
    assert "--native --resident=yes" in report("--metric=pinned", done.file, status=2)


def test_a_heap_that_fills_the_resident_set_gets_no_note_and_no_remedy(tmp_path):
    figures = profile(tmp_path, RESIDENT, program(), "sparse", "keep").figures()
    assert "resident-gap" not in notes_of(figures)
    assert figures["memory"]["remedies"] == []


def test_each_part_is_where_the_program_put_it_and_measuring_pages_nothing_in(tmp_path):
    done = profile(tmp_path, RESIDENT, program(), "parts")
    kernel = printed(done.stdout)
    for when in kernel:
        memory = done.figures(f"--at={when}")["memory"]
        assert sum(memory["parts"].values()) == memory["resident_bytes"]
        assert memory["resident_bytes"] == approx(kernel[when], abs=MIB / 2)
    assert kernel["again"] < kernel["freed"] + MIB / 2
    gained = done.figures("--from=empty", "--to=freed")["memory"]["parts"]
    mib = {"live": 8, "mappings": 12, "stacks": 5, "globals": 3, "files": 6, "shared": 7}
    with open("/sys/kernel/mm/transparent_hugepage/enabled") as setting:
        slack = 2.5 * MIB if "[always]" in setting.read() else 0.75 * MIB
    for part, size in gained.items():
        assert size == approx(mib.get(part, 0) * MIB, abs=slack), part


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
def test_the_survivors_pin_the_freed_memory_and_not_the_freed_blocks(tmp_path, allocator):
    done = profile(tmp_path, RESIDENT, program(allocator), "arenas", env=STEADY)
    figures = done.figures("--metric=pinned", "--at=freed")
    assert figures.sum_in("scratch", "pinned_bytes") == 0
    for thread in (2, 3, 4, 5):
        pinned = figures.sum_in("pin_session", "pinned_bytes", thread)
        assert pinned == approx(500 * 9 * 4000, 0.1 if allocator == "glibc" else 0.25)
    text = report("--metric=pinned", "--at=freed", done.file)
    assert "pin_session" in text and "scratch" not in text and "wholly free pages" in text


def test_gaps_are_told_from_free_pages_and_locality_from_the_fewest_pages(tmp_path):
    figures = profile(tmp_path, RESIDENT, program(), "small").figures()
    [site] = figures.sites_in("pin_session")
    # glibc takes 208 bytes for a block of 200, and nine of ten are freed.
    assert site["pinned_padding_bytes"] == 20000 * 8
    assert site["pinned_bytes"] - site["pinned_page_bytes"] == approx(20000 * (8 + 9 * 208), 0.01)
    assert site["pinned_page_bytes"] < MIB
    assert site["live_pages"] == approx(20000 * 10 * 208 / PAGE, 0.01)
    assert site["fewest_pages"] == -(-20000 * 200 // PAGE)
    assert [remedy["kind"] for remedy in figures["memory"]["remedies"]] == ["together"]


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
@pytest.mark.parametrize("scene", ["sparse", "arenas", "small"])
def test_a_trim_and_then_allocating_together_recover_what_is_predicted(tmp_path, allocator, scene):
    predicted = predictions(tmp_path, allocator, scene)
    before, trimmed = alone(allocator, scene), alone(allocator, scene, "trim")
    together = alone(allocator, scene, "trim", "together")
    slack = before / 12
    assert predicted.get("trim", 0) == approx(before - trimmed, abs=slack)
    assert predicted.get("together", 0) == approx(trimmed - together, abs=slack)
    assert before - together > 30 * MIB


def test_one_arena_recovers_what_is_predicted(tmp_path):
    recovered = alone("glibc", "arenas") - alone("glibc", "arenas", MALLOC_ARENA_MAX="1")
    assert recovered > 40 * MIB
    assert predictions(tmp_path, "glibc", "arenas")["arena-max"] == approx(recovered, 0.1)


def test_one_arena_is_not_advised_where_it_would_recover_nothing(tmp_path):
    assert alone("glibc", "holes") - alone("glibc", "holes", MALLOC_ARENA_MAX="1") < MIB
    assert "arena-max" not in predictions(tmp_path, "glibc", "holes")


def test_the_free_ends_of_thread_heaps_need_a_threshold_and_no_trim(tmp_path):
    predicted, before = predictions(tmp_path, "glibc", "tops"), alone("glibc", "tops")
    assert "trim" not in predicted and before - alone("glibc", "tops", "trim") < 2 * MIB
    recovered = before - alone("glibc", "tops", MALLOC_TRIM_THRESHOLD_="131072")
    assert predicted["trim-threshold"] == approx(recovered, 0.1)


def test_windows_diffs_narrowed_and_joint_reports(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir(), second.mkdir()
    done = profile(first, RESIDENT, "--snapshot-interval=1ms", program(), "sparse")
    trimmed = profile(second, RESIDENT, program(), "sparse", "trim")
    freed, sizes = 2000 * 39 * 600, [printed(run.stdout)["freed"] for run in (done, trimmed)]

    window = done.figures("--metric=pinned", "--from=full", "--to=freed")
    assert window["memory"]["parts"]["live"] == approx(-freed, 0.03)
    assert window.sum_in("pin_session", "pinned_bytes") == approx(freed, 0.03)
    assert window["memory"]["remedies"] == []
    timed = next(snapshot for snapshot in window["snapshots"] if not snapshot["name"])
    at = f"--at={timed['time_ms']}ms"
    assert "named snapshots" in report("--metric=pinned", at, done.file, status=2)
    assert "memory" not in done.figures(at) and done.figures(at)["totals"]["pinned_bytes"] is None

    diff = trimmed.figures("--metric=pinned", f"--diff={done.file}")
    assert diff["memory"]["resident_bytes"] == approx(sizes[1] - sizes[0], abs=MIB)
    assert diff.sum_in("pin_session", "pinned_bytes") == approx(sizes[1] - sizes[0], abs=MIB)

    narrowed = done.figures("--metric=pinned", "--focus=scratch")
    assert narrowed["totals"]["pinned_bytes"] == 0
    assert narrowed["memory"]["resident_bytes"] == approx(sizes[0], abs=MIB)
    assert "for the whole process" in report("--focus=scratch", done.file)

    joint = Figures(done.file, "--metric=pinned", "--at=freed", trimmed.file)
    assert joint["memory"]["resident_bytes"] == approx(sum(sizes), abs=2 * MIB)
    assert max(joint["resident_timeline"]["bytes"]) == approx(sizes[0], 0.05)
    for name in ("text", "html", "folded", "csv", "svg", "callgrind", "massif", "trace"):
        assert report(f"--format={name}", "--metric=pinned", done.file)


def test_a_killed_program_keeps_its_last_measurement_and_says_so(tmp_path):
    figures = profile(tmp_path, RESIDENT, program(), "sparse", "kill", status=-9).figures()
    assert figures.sum_in("pin_session", "pinned_bytes") == approx(2000 * 39 * 600, 0.03)
    assert "as they were after" in notes_of(figures)["resident"]


def test_a_forked_child_counts_the_pages_that_it_shares(tmp_path):
    done = profile(tmp_path, RESIDENT, program(), "sparse", "fork")
    [child] = [f for f in map(Figures, done.files) if "forked" in notes_of(f)]
    assert child["memory"]["resident_bytes"] == approx(printed(done.stdout)["freed"], abs=MIB)
    assert child.sum_in("pin_session", "pinned_bytes") == approx(2000 * 39 * 600, 0.03)
    joint = Figures(tmp_path)
    assert joint.sum_in("pin_session", "pinned_bytes") == approx(2000 * 39 * 600, 0.03)


def test_pages_that_processes_share_do_not_flatten_their_joint_graph(tmp_path):
    script = "import mmap, os, time; m = mmap.mmap(-1, 64 << 20); child = os.fork()\n"
    script += "m[::4096] = bytes(16384); time.sleep(0.3); child and os.wait()"
    files = profile(tmp_path, sys.executable, "-S", "-c", script).files
    assert "- resident set" in report(files[0])
    assert max(Figures(*files)["resident_timeline"]["bytes"]) >= 64 * MIB
    assert "- resident set" not in report(*files)


def test_a_program_whose_main_thread_has_ended_is_still_measured(tmp_path):
    done = profile(tmp_path, RESIDENT, program(), "outlive")
    figures = done.figures("--at=freed")
    assert figures["memory"]["resident_bytes"] == approx(printed(done.stdout)["freed"], abs=MIB)
    assert figures.sum_in("pin_session", "pinned_bytes") == approx(1000 * 9 * 4000, 0.03)


def test_sampling_gives_the_parts_that_need_no_block_and_refuses_the_rest(tmp_path):
    done = profile(tmp_path, "--sample", RESIDENT, program(), "sparse")
    memory = done.figures()["memory"]
    assert memory["resident_bytes"] == approx(printed(done.stdout)["freed"], abs=MIB)
    assert memory["parts"]["undivided"] == approx(2000 * 40 * 608, 0.03)
    assert memory["parts"]["allocator_unused"] == memory["parts"]["live"] == 0
    assert "weren't sampled" in report("--metric=pinned", done.file, status=2)


def test_an_attach_gives_parts_and_locality_and_refuses_the_rest(tmp_path):
    target = Program(program(), "sparse", "late", "wait")
    with target, attached(tmp_path, target.pid, RESIDENT) as recording:
        kernel = printed(target.ask("go") + "\n" + target.stdout.readline())
    file, figures = recording.file, recording.figures()
    assert figures["memory"]["resident_bytes"] == approx(kernel["freed"], abs=MIB)
    assert figures["memory"]["parts"]["live"] == approx(2000 * 600, 0.05)
    assert figures.sum_in("pin_session", "live_pages") > 2000 * 600 / PAGE * 5
    assert "resident-gap" not in notes_of(figures)
    assert "before the attach" in report("--metric=pinned", file, status=2)
