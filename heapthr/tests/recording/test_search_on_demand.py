"""Leak searches from outside, in a run that makes none at its exit."""

import subprocess

import pytest
from controlled import control
from harness import TIMEOUT_S, Figures, build, report, tool_command, tool_environment

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]


@pytest.fixture(scope="module")
def files():
    return {}


@pytest.fixture
def file(files, recorder, tmp_path_factory):
    if recorder not in files:
        files[recorder] = searched_rounds(tmp_path_factory.mktemp(recorder))
    return files[recorder]


def searched_rounds(folder):
    """One round comes before the search `one`, two before `two`, and one after both."""
    command = tool_command("-q", build("leaky_rounds.c", "-O0"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, cwd=folder, env=tool_environment(), **pipes) as program:
        for rounds, search in ((1, "one"), (2, "two"), (1, None)):
            for _ in range(rounds):
                program.stdin.write(b".")
                assert program.stdout.read(1) == b"."
            if search:
                assert f"took snapshot {search}\n" in control("leak-check", program.pid, search)
        program.stdin.close()
        assert program.wait(TIMEOUT_S) == 0
    return folder / f"heapthr.out.{program.pid}"


def test_two_searches_show_what_is_newly_lost_and_kept(file):
    totals = Figures(file, "--from=one", "--to=two")["totals"]
    assert (totals["lost_bytes"], totals["reachable_bytes"]) == (2 * 1000, 2 * 50_000)


@pytest.mark.parametrize(
    ("moments", "blocks"), [(["--at=one"], 1), (["--at=two"], 3), (["--from=one", "--to=two"], 2)]
)
def test_each_search_and_the_window_between_them_name_their_roots(file, moments, blocks):
    kept = Figures(file, *moments)["kept"]
    assert {entry["root"]["name"] for entry in kept} == {"newest"}
    assert sum(entry["bytes"] for entry in kept) == blocks * 50_000
    assert "kept by the global `newest`" in report(*moments, file)


def test_the_end_is_not_taken_for_a_search(file):
    listed = [line for line in report("--snapshots", file).split("\n") if "leak search" in line]
    assert [line.split()[0] for line in listed] == ["one", "two"]
    assert Figures(file, "--from=two")["totals"]["lost_bytes"] is None
    assert "only where a leak search" in report("--from=two", "--fail-if=lost>0", file, status=2)
    assert "as the search two" in report(file)


def test_a_window_tells_of_a_type_that_came_late(file):
    notes = {note["kind"] for note in Figures(file, "--from=two")["notes"]}
    assert "retyped" in notes
    assert "HEAPTHR_SET_TYPE" not in report("--from=one", "--to=two", file)
