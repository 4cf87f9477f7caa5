"""The tool refuses an installation in which it would crash or see nothing, and says what to do."""

import os
import re
from pathlib import Path

import pytest
from harness import VALGRIND, execute, profile


@pytest.fixture
def library(tmp_path):
    """A folder for VALGRIND_LIB that a test may damage."""
    folder = tmp_path / "lib"
    folder.mkdir()
    for file in Path(os.environ["HEAPTHR_LIB"]).iterdir():
        (folder / file.name).symlink_to(file)
    return folder


def remove(library, pattern):
    for file in library.glob(pattern):
        file.unlink()


def run_in(library, status):
    return profile(library.parent, "echo", "ran", env={"VALGRIND_LIB": str(library)}, status=status)


def refusal(library):
    run = run_in(library, status=1)
    assert (run.stdout, run.files) == ("", [])
    return run.stderr


# The file is read in pieces of 16,384 bytes, and the version may lie across two.
@pytest.mark.parametrize("offset", [0, 16384 - 10, 16384 - 30])
def test_upgraded_valgrind_asks_for_a_rebuild(library, offset):
    version = re.search(r"\d\S+", execute([VALGRIND, "--version"]).stdout)[0]
    for tool in list(library.glob("none-*")):
        tool.unlink()
        tool.write_bytes(b"W" * offset + b"Welcome to Valgrind version 9.1.0 debug logging" * 2)
    message = refusal(library)
    assert f"built for Valgrind {version}, but the installed Valgrind is now 9.1.0" in message
    assert "Rebuild and reinstall heapthr" in message


def test_valgrind_of_unknown_version_is_trusted(library):
    remove(library, "none-*")
    assert run_in(library, status=0).stdout == "ran\n"


def test_moved_valgrind_asks_for_a_rebuild(library):
    remove(library, "vgpreload_core-*")
    assert re.search(r"can't read \S+/vgpreload_core-.*\nRebuild", refusal(library))


def test_missing_preload_is_refused(library):
    remove(library, "vgpreload_heapthr-*")
    assert re.search(r"can't read \S+/vgpreload_heapthr-.*\nReinstall", refusal(library))


@pytest.mark.parametrize("name", ["my lib", "my:lib"])
def test_path_that_cannot_be_preloaded_points_to_the_launcher(library, name):
    assert "Run heapthr" in refusal(library.rename(library.with_name(name)))
