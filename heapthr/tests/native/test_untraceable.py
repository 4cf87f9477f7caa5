"""A traced program that the agent can't get into runs as it would, and a note names it."""

import os
import shutil
from pathlib import Path

import pytest
from harness import build, execute, need, profile
from records import Records

pytestmark = pytest.mark.native_only
KIND = "unrecorded-programs"


def program(*flags, compiler=None):
    return build("starter.c", *flags, compiler=compiler)


def notes_after(folder, way, child, **keywords):
    """The note in the first process's profile."""
    options = ["-q", "--trace-children=yes", "--heapthr-out-file=out"]
    done = profile(folder, *options, program("-DFILTER"), way, child, **keywords)
    assert (done.stdout, done.stderr) == ("ran\n", "")
    first = folder / "out" if (folder / "out").exists() else folder / "exec1.out"
    return Records(first).notes.get(KIND, "")


@pytest.mark.parametrize(
    "way", ["by_exec", "by_fork", "by_slow_fork", "by_vfork", "by_spawn", "by_descriptor"]
)
def test_static_program_is_noted_however_it_is_started(tmp_path, way):
    note = notes_after(tmp_path, way, program("-static"))
    assert "is statically linked" in note
    assert way == "by_descriptor" or "/starter " in note


def test_program_is_looked_for_on_the_path_and_a_script_is_judged_by_its_interpreter(tmp_path):
    script = tmp_path / "own-script"
    script.write_text(f"#!{program('-static-pie')}\n")
    script.chmod(0o755)
    path = {"PATH": f"{os.environ['PATH']}:{tmp_path}"}
    assert "script is statically linked" in notes_after(
        tmp_path, "by_spawn", "own-script", env=path
    )


def test_other_loaders_are_not_given_the_agent(tmp_path):
    assert "uses musl" in notes_after(tmp_path, "by_fork", program(compiler="musl-gcc"))
    if os.uname().machine == "x86_64":
        assert "32-bit" in notes_after(tmp_path, "by_spawn", program("-m32"))


def test_program_with_a_sanitizer_is_noted_as_a_child_and_refused_as_the_first(tmp_path):
    sanitized = program("-fsanitize=address")
    assert "Sanitizer" in notes_after(tmp_path, "by_fork", sanitized)
    assert "-fsanitize" in profile(tmp_path, program("-fsanitize=thread"), status=1).stderr


def test_no_collector_is_started_under_a_filter_that_would_kill_for_it(tmp_path):
    assert "seccomp filter" in notes_after(tmp_path, "under_filter", program())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can do that")
def test_setuid_program_is_noted(tmp_path):
    child = Path(shutil.copy(program(), tmp_path))
    os.chown(child, 65534, -1)
    child.chmod(0o4700)
    if os.statvfs(child).f_flag & os.ST_NOSUID:
        pytest.skip("this disk ignores the setuid bit")
    assert "gains rights" in notes_after(tmp_path, "by_fork", child)


def test_ordinary_program_and_the_loader_get_no_note(tmp_path):
    assert notes_after(tmp_path, "by_fork", program()) == ""
    headers = execute([need("readelf"), "-l", program()]).stdout
    loader = headers.partition("interpreter: ")[2].partition("]")[0]
    done = profile(tmp_path, "--trace-children=yes", loader, need("env"), loader, program())
    assert [KIND in Records(file).notes for file in done.files] == [False, False]
