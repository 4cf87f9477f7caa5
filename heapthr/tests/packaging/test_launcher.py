"""The `heapthr` command."""

import os

import pytest
from harness import SOURCE, Figures, build, execute

LAUNCHER = SOURCE / "scripts" / "heapthr"


def launch(folder, *arguments, **environment):
    return execute([LAUNCHER, *arguments], cwd=folder, env={**os.environ, **environment})


@pytest.fixture
def awkward(tmp_path):
    """The environment of an install whose path LD_PRELOAD can't hold."""
    library = tmp_path / "my tools: R&D"
    library.symlink_to(os.environ["HEAPTHR_LIB"])
    return {"HEAPTHR_LIB": str(library), "TMPDIR": str(tmp_path)}


def test_adds_no_option_and_leaves_the_programs_alone(tmp_path):
    valgrind = tmp_path / "valgrind"
    valgrind.write_text('#!/bin/sh\nprintf "%s\\n" "$VALGRIND_LIB" "$@"\nexit 7\n')
    valgrind.chmod(0o755)
    arguments = ["-q", "./my app", "", "--help", "--version"]
    done = launch(tmp_path, *arguments, HEAPTHR_VALGRIND=str(valgrind), HEAPTHR_LIB="/lib")
    assert done.stdout.splitlines() == ["/lib", "--tool=heapthr", *arguments]
    assert done.returncode == 7


def test_install_with_a_space_in_its_path_sees_allocations(tmp_path, awkward):
    scenes = build(SOURCE / "tests" / "regtest" / "scenes.c")
    for _first_and_later_use in range(2):
        done = launch(tmp_path, "--heapthr-out-file=out", scenes, "handoff", **awkward)
        assert done.returncode == 0, done.stderr
        assert Figures(tmp_path / "out").thread(2)["allocated_bytes"] == 1000 * 100


@pytest.mark.parametrize("fault", ["writable", "link"])
def test_link_is_not_made_where_others_could_change_it(tmp_path, awkward, fault):
    links = tmp_path / f"heapthr-{os.getuid()}"
    if fault == "link":
        links.symlink_to(tmp_path)
    else:
        links.mkdir()
        links.chmod(0o777)
    done = launch(tmp_path, "true", **awkward)
    assert done.returncode == 1
    assert "Set TMPDIR" in done.stderr


def test_valgrind_that_is_gone_is_named(tmp_path):
    done = launch(tmp_path, "true", HEAPTHR_VALGRIND=str(tmp_path / "valgrind"))
    assert done.returncode == 1
    assert f"{tmp_path}/valgrind, which heapthr was built for, is gone" in done.stderr


def test_without_a_program_shows_the_usage(tmp_path):
    done = launch(tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("usage: heapthr ")
