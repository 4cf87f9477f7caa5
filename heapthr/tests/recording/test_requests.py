"""The client requests of heapthr.h."""

import os
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, SOURCE, VALGRIND, Figures, build, execute, need, profile


def named(figures):
    names = [snapshot["name"] for snapshot in figures["snapshots"]]
    return [name for name in names if name not in (None, "start", "end")]


@pytest.mark.both_recorders
def test_snapshots_names_types_and_a_write(tmp_path, recorder):
    options = ["--heapthr-out-file=profile", "--checkpoints=no"]
    profile(tmp_path, *options, build("requests.c"), "windows")
    figures = Figures(tmp_path / "requested")
    assert named(figures) == ["load", "load.2"]
    assert figures.thread("a name of more than fifteen characters")["live_bytes"] == 50
    typed = {site["type"]: site["live_bytes"] for site in figures["sites"] if site["type"]}
    pooled = {"Piece": 30, "Chunk": 70} if recorder == "valgrind" else {"Chunk": 100}
    assert typed == {"Node": 24, **pooled}
    assert figures.sum_in("typed", "live_bytes") == 48

    window = Figures(tmp_path / "requested", "--from=load", "--to=load.2")
    assert window.sum_in("counted", "live_bytes", thread=1) == -1000
    assert window.sum_in("counted", "allocated_bytes", thread=2) == 350


def test_start_and_stop_reach_all_threads_and_combine_with_a_toggle(tmp_path):
    run = profile(tmp_path, "--toggle-collect=toggled", build("requests.c"), "part")
    figures = run.figures()
    assert figures.sum_in("uncounted", "allocs") == 0
    assert figures.sum_in("counted", "allocated_bytes", thread=1) == 3 * 4000 + 300
    assert figures.sum_in("counted", "allocated_bytes", thread=2) == 20
    assert figures["totals"]["freed_bytes"] == 300
    assert "Collection was off" in run.stderr


@pytest.mark.both_recorders
def test_bad_pointers_and_unterminated_strings_do_no_harm(tmp_path):
    run = profile(tmp_path, build("requests.c"), "bad_arguments")
    figures = run.figures()
    unnamed = ["snapshot", *(f"snapshot.{n}" for n in range(2, 7))]
    *names, longest = named(figures)
    assert names == [*unnamed, "xxx"]
    assert 200 < len(longest) <= 255
    assert figures.thread(1)["name"] == "requests"
    assert [site["type"] for site in figures.sites_in("typed")] == [None]
    assert "can't be read" in " ".join(run.stderr.split())


def test_a_program_built_with_the_released_header_still_works(tmp_path):
    assert named(profile(tmp_path, build("released_header.c")).figures()) == ["old"]


def test_our_leak_requests_and_memchecks(tmp_path):
    run = profile(tmp_path, "--leak-check=yes", build("requests.c"), "searches")
    assert named(run.figures()) == ["leak-check", "second", "leak-check.2"]
    assert run.stdout == "700 bytes in 1\n"


@pytest.mark.parametrize(
    "flags",
    [
        "gcc -std=c89",
        "gcc -std=c89 -DNVALGRIND",
        "g++ -std=c++98 -xc++",
        "g++ -std=c++17 -xc++ -DNVALGRIND",
    ],
)
def test_header_is_clean_under_a_prefix_of_its_own_and_idle_outside_the_tool(tmp_path, flags):
    (tmp_path / "valgrind").mkdir()
    shutil.copy(SOURCE / "client" / "heapthr.h", tmp_path / "valgrind")
    system = tmp_path / "system"
    system.mkdir()
    (system / "valgrind").symlink_to(Path(os.environ["HEAPTHR_INCLUDE"]).resolve())
    compiler, *language = flags.split()
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-I", tmp_path, "-isystem", system]
    program = tmp_path / "program"
    done = execute(
        [need(compiler), *language, *strict, PROGRAMS / "every_request.c", "-o", program]
    )
    assert (done.returncode, done.stderr) == (0, "")
    for runner in [[], [VALGRIND, "-q", "--tool=none"]][: 2 if flags == "gcc -std=c89" else 1]:
        done = execute([*runner, program], cwd=system)
        assert (done.returncode, done.stderr) == (0, "")
    assert os.listdir(system) == ["valgrind"]


@pytest.mark.both_recorders
def test_type_takes_the_pointer_that_new_returned_and_no_other(tmp_path):
    def declared(*arguments):
        run = profile(tmp_path, "--heapthr-out-file=out", build("declared_types.cpp"), *arguments)
        sites = Figures(tmp_path / "out")["sites"]
        sizes = [site["allocated_bytes"] for site in sites if site["type"] == "Declared"]
        return sizes, "not the start of a live block" in " ".join(run.stderr.split())

    assert declared() == ([8 + 10 * 24], False)
    assert declared("second") == ([], True)
