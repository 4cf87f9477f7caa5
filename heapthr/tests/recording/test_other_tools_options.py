"""A command line of Massif, Memcheck or Valgrind's core works, or says what to use instead."""

import re

import pytest
from harness import VALGRIND, build, execute, profile

pytestmark = pytest.mark.both_recorders


def options_of(tool):
    """The names in the tool's own part of Valgrind's help."""
    text = execute([VALGRIND, f"--tool={tool}", "--help"]).stdout
    own = re.split(rf"user options for {tool}:", text, flags=re.IGNORECASE)[1]
    return re.findall(r"^    (--[-a-z0-9]+)=", own, re.MULTILINE)


@pytest.mark.native_only
@pytest.mark.parametrize("tool", ["massif", "memcheck"])
def test_no_option_of_the_other_tool_is_unknown(tmp_path, tool):
    names = options_of(tool)
    assert len(names) > 10
    for name in names:
        run = profile(tmp_path, f"{name}=", "/bin/true", status=None)
        assert "no such option" not in run.stderr, name


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("--massif-out-file=m", "--heapthr-out-file"),
        ("--threshold=0.1", "heapthr_print"),
        ("--xml=yes", "--format=json"),
        ("--xtree-leak=yes", "kcachegrind"),
        ("--errors-for-leak-kinds=lost", "definite,indirect"),
        ("--suppressions=missing", "missing: No such file"),
    ],
)
def test_refusal_names_the_way_out(tmp_path, option, advice):
    run = profile(tmp_path, option, "/bin/echo", "ran", status=1)
    assert run.stdout == ""
    assert advice in run.stderr


def test_options_without_effect_warn_at_the_start_even_when_quiet(tmp_path):
    options = ["--xtree-memory=full", "--trace-malloc=yes", "--error-exitcode=9"]
    run = profile(tmp_path, "-q", *options, "/bin/sh", "-c", "echo ran >&2")
    *warnings, last = run.stderr.splitlines()
    assert last == "ran"
    for warning, advice in zip(warnings, ["kcachegrind", "--log-allocs", "--leak-check=full"]):
        assert "has no effect" in warning and advice in warning
    assert len(warnings) == 3


@pytest.mark.parametrize(
    "option", ["--show-leak-kinds=all", "--show-reachable=yes", "--show-possibly-lost=yes"]
)
def test_a_warning_names_the_option_that_was_typed(tmp_path, option):
    run = profile(tmp_path, "-q", option, "/bin/true")
    assert f"{option.partition('=')[0]} has no effect" in run.stderr


def test_massifs_options_with_the_same_meaning(tmp_path):
    options = ["--depth=2", "--heap=yes", "--stacks=no", "--time-unit=ms", "--peak-inaccuracy=0.0"]
    run = profile(tmp_path, "-q", *options, build("suppressed.cpp"), "definite", status=3)
    assert run.stderr == ""
    [site] = run.figures().sites_in("inlined")
    names = [frame["function"] for frame in site["frames"]]
    assert names == ["inlined", "recurse", "recurse", "(stack cut)"]
