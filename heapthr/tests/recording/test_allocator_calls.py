"""Every allocator entry, with odd arguments and with bugs. The native run gives the right answer."""

import re

import pytest
from harness import build, execute, is_native, profile

pytestmark = pytest.mark.both_recorders

CXX = ["-std=c++17", "-Wno-sized-deallocation", "-Wno-mismatched-new-delete"]


def same_as_native(folder, *command):
    native = execute(command)
    done = profile(folder, *command)
    assert done.stdout == native.stdout != ""
    assert "Invalid" not in done.stderr
    return done


def test_odd_arguments_are_treated_as_by_glibc(tmp_path):
    done = same_as_native(tmp_path, build("allocation_edges.c"), "odd_arguments")
    assert done.figures()["totals"]["live_blocks"] == 0


def test_every_c_entry_is_counted_and_a_failed_call_is_not(tmp_path):
    figures = profile(tmp_path, build("allocation_edges.c"), "every_entry").figures()
    assert figures.sum_in("every_entry", "live_bytes") == 127 + 4096
    assert (figures["totals"]["allocs"], figures["totals"]["frees"]) == (9, 0)


@pytest.mark.valgrind_only("the tool's own heap")
def test_running_out_of_address_space(tmp_path):
    done = profile(tmp_path, build("allocation_edges.c"), "out_of_address_space")
    count = int(done.stdout)
    assert count > 8
    assert done.figures().sum_in("out_of_address_space", "allocs") == count + 1


@pytest.mark.parametrize("library", ["shared", "static", "loaded"])
def test_every_form_of_new_and_its_failure(tmp_path, library):
    command = {
        "shared": lambda: [build("operators.cpp", *CXX)],
        "static": lambda: [build("operators.cpp", *CXX, "-static-libstdc++")],
        "loaded": lambda: [build("run_plugin.c"), build("operators.cpp", *CXX, "-shared", "-fpic")],
    }[library]()
    done = same_as_native(tmp_path, *command)
    assert "new: thrown after 3 calls of the handler" in done.stdout
    figures = done.figures()
    assert figures.sum_in("every_form", "allocs") == figures.sum_in("every_form", "frees") == 12
    assert figures.sum_in("every_form", "allocated_bytes") == 12 * 64


@pytest.mark.parametrize("place", ["program", "plug-in"])
def test_own_operators_run_and_their_blocks_are_counted(tmp_path, place):
    source = ["operators.cpp", *CXX, "-DOWN_OPERATORS"]
    if place == "program":
        done = same_as_native(tmp_path, build(*source))
    else:
        done = same_as_native(tmp_path, build("run_plugin.c"), build(*source, "-shared", "-fpic"))
    assert "own operators: 6 and 6 calls" in done.stdout
    assert is_native() or "has its own operator new" in done.stderr
    figures = done.figures()
    assert figures.sum_in("every_form", "freed_bytes") == 12 * 64 + 6 * 16


@pytest.mark.valgrind_only("--soname-synonyms")
def test_own_operators_run_beside_an_own_malloc_that_is_left_alone(tmp_path):
    program = build("operators.cpp", *CXX, "-DOWN_OPERATORS", "-DOWN_MALLOC")
    done = profile(tmp_path, "--soname-synonyms=somalloc=nouserintercepts", program)
    assert done.stdout == execute([program]).stdout
    assert "own operators: 6 and 6 calls" in done.stdout


@pytest.mark.valgrind_only("the tool's own heap")
def test_invalid_frees_are_reported_and_ignored(tmp_path):
    done = profile(tmp_path, build("misuse.c"), "invalid_frees")
    reports = re.findall(r"Invalid (\w+) of .*\n.* at 0x\w+: invalid_frees \(misuse.c", done.stderr)
    assert reports == ["free"] * 6 + ["realloc"]
    assert "8 bytes inside a block of 100 bytes" in done.stderr
    totals = done.figures()["totals"]
    assert (totals["allocs"], totals["frees"], totals["live_bytes"]) == (2, 1, 5_000_000)


@pytest.mark.valgrind_only("the tool's own heap")
def test_reports_are_limited_in_number(tmp_path):
    done = profile(tmp_path, build("misuse.c"), "many_invalid_frees")
    assert done.stderr.count("Invalid free") == 20
    assert "5,000 invalid or double frees" in done.stderr


@pytest.mark.valgrind_only("the tool's own heap")
def test_overruns_and_stale_writes_leave_the_records_whole(tmp_path):
    done = profile(tmp_path, "--sanity-level=3", build("misuse.c"), "overruns_and_stale_writes")
    assert "Invalid" not in done.stderr
    figures = done.figures()
    assert figures.sum_in("take", "freed_bytes") == sum(range(3000))
    assert figures["totals"]["live_bytes"] == sum(range(0, 3000, 2))
