"""HEAPTHR_PUSH_FRAME and its kin, from a toy interpreter."""

import pytest
from harness import build, profile

pytestmark = pytest.mark.both_recorders
RUNS = {}  # With their sites, by recorder.


@pytest.fixture
def run(tmp_path_factory, recorder):
    if recorder not in RUNS:
        run = profile(tmp_path_factory.mktemp("pushed"), build("pushed_frames.c", "-O0"))
        RUNS[recorder] = run, {site["live_bytes"]: site for site in run.figures()["sites"]}
    return RUNS[recorder][0]


@pytest.fixture
def sites(run, recorder):
    return RUNS[recorder][1]


def stack(site):
    return [
        f"{frame['function']}:{frame['line']}"
        if frame["file"] == "toy.script"
        else frame["function"]
        for frame in site["frames"]
    ]


def test_each_frame_lies_inside_the_native_one_that_pushed_it(sites):
    expected = ["builtin", "inner:20", "evaluate_inner", "outer:11", "evaluate_outer", "main"]
    assert stack(sites[1001]) == expected


def test_line_moves_on_and_stays_with_a_block_that_gets_a_type(sites):
    assert stack(sites[1002]) == ["builtin", "outer:12", "evaluate_outer", "main"]
    assert sites[1002]["type"] == "Toy"


def test_popped_frame_is_gone(sites):
    assert stack(sites[1003]) == ["builtin", "evaluate_outer", "main"]


def test_thread_inherits_no_frame_from_the_one_before(sites):
    assert stack(sites[1005]) == stack(sites[1004])
    assert "left behind:1" not in stack(sites[1005])


def test_interpreter_is_hidden_only_under_pushed_frames(sites):
    assert stack(sites[1009]) == ["hiding:30", "main"]
    assert stack(sites[1010]) == ["builtin", "main"]


def test_bad_pointers_and_stray_pops_get_notes(run, sites):
    assert stack(sites[1006]) == ["(unnamed)", "main"]
    said = " ".join(word for word in run.stderr.split() if not word.startswith("=="))
    assert "can't be read to HEAPTHR_PUSH_FRAME" in said
    assert "no frame of its own to pop" in said


def test_endless_pushes_are_cut_and_still_pair_with_their_pops(run, sites):
    assert len(stack(sites[1007])) == 64 + 1
    assert stack(sites[1007])[-1] == "(stack cut)"
    assert stack(sites[1008]) == ["base:1", "main"]
    assert "262,144" in run.stderr
    assert "(other" in run.stderr
