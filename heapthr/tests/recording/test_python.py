"""`heapthr --python`, with each way that CPython has to report frames."""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import (
    NATIVE,
    PROGRAMS,
    SOURCE,
    Figures,
    build,
    execute,
    is_native,
    missing,
    need,
    program_environment,
)

pytestmark = pytest.mark.slow

SCENES = PROGRAMS / "python_scenes.py"
TABLES = SOURCE / "examples" / "tables.py"
LINES = {
    found[1]: number
    for number, text in enumerate(SCENES.read_text("utf-8").splitlines(), 1)
    if (found := re.search(r"  # (.+)$", text))
}
NAMES = {number: name for name, number in LINES.items()}


def python_from(variable):
    return os.environ.get(variable) or missing(f"a Python named by {variable}")


def launch(folder, *arguments, **environment):
    command = [*NATIVE[: 1 + is_native()], "--heapthr-out-file=out", *arguments]
    return execute(command, cwd=folder, env=program_environment(**environment))


def extension():
    return build("python_extension.c", "-shared", "-fpic")


def story(site):
    """The frames in our own sources: the script's by their lines' comments."""
    return [
        NAMES.get(frame["line"]) if frame["file"] == str(SCENES) else f"C {frame['function']}"
        for frame in site["frames"]
        if (frame["file"] or "").endswith(("python_scenes.py", "python_extension.c"))
    ]


def holding(figures, size, counter="live_bytes"):
    [site] = [site for site in figures["sites"] if site[counter] == size]
    return site


# One test for each version, so that parallel workers don't each repeat the run.
@pytest.mark.parametrize(
    "variable",
    [
        None,
        "HEAPTHR_OLD_PYTHON",
        "HEAPTHR_ARROW_PYTHON",
    ],
)
@pytest.mark.both_recorders
def test_stacks_tell_the_scripts_story(tmp_path, variable):
    python = python_from(variable) if variable else need("python3")
    # The imports would make most of the sites, and so of the test's time.
    done = launch(tmp_path, f"--python={python}", "--collect-atstart=no", "-S", SCENES, extension())
    assert done.returncode == 0, done.stderr
    figures = Figures(tmp_path / "out")

    delegators = 1 if variable == "HEAPTHR_OLD_PYTHON" else 2  # As in that version's f_back.
    stories = {
        100_001: ["first", "lines"],
        100_002: ["second", "lines"],
        100_003: ["called back", "C call_back", "through c", "to c"],
        100_004: ["resumed", "sender", "generators"],
        100_005: ["resumed", "resumer", "to resumer", "generators"],
        100_006: ["thrown into", "thrower", "generators"],
        100_007: ["handler", "exceptions"],
        100_008: ["awaited", "one task", "asyncio"],
        100_009: ["awaited", "other task", "asyncio"],
        100_010: ["recurse"] * 63,
        100_011: ["work"],
        100_015: ["after tracer", "tracer"],
        100_016: ["last"],
        100_017: ["caught", *["delegator"] * delegators, "through", "thrown through"],
        100_018: ["through", "thrown through"],
    }
    for size, callers in stories.items():
        assert story(holding(figures, size)) == ["C grab", "grab", *callers], size
    assert holding(figures, 100_010)["frames"][-1]["function"] == "(stack cut)"
    assert story(holding(figures, 3 << 20, "mapped_bytes")) == ["C map", "map", "lines"]

    foreign = [story(site) for site in figures["sites"] if site["live_bytes"] == 50_007]
    assert foreign == [["C grab", "grab", "foreign", "C foreign_thread"]] * 2

    # No frame of the interpreter stands before, between or after the script's.
    [array] = [site for site in figures["sites"] if site["allocated_bytes"] >= 7_000_000]
    assert [(frame["function"], frame["line"]) for frame in array["frames"]] == [
        ("lines", LINES["bytearray"]),
        ("<module>", LINES["lines"]),
    ]

    names = ["a name longer than fifteen, ü", "renamed by itself", "renamed by another"]
    for size, name in zip([100_011, 100_012, 100_013, 100_016], [*names, "MainThread"]):
        assert figures.thread(holding(figures, size)["thread"])["name"] == name


def test_pages_have_python_frames_too(tmp_path):
    code = "import mmap\ndef reserve():\n    return mmap.mmap(-1, 77 << 20)\nkept = reserve()"
    done = launch(tmp_path, "--pages-as-heap=yes", f"--python={need('python3')}", "-Sc", code)
    assert done.returncode == 0, done.stderr
    frames = holding(Figures(tmp_path / "out"), 77 << 20, "allocated_bytes")["frames"]
    script = [(f["function"], f["line"]) for f in frames if f["file"] == "<string>"]
    assert script == [("reserve", 3), ("<module>", 4)]


@pytest.mark.both_recorders
def test_interpreters_own_mappings_are_put_down_to_it(tmp_path):
    python = os.path.realpath(need("python3"))
    # With -E, small objects come from arenas that the interpreter maps.
    code = "kept = [bytes(400) for _ in range(100_000)]"
    done = launch(tmp_path, f"--python={python}", "-ESc", code)
    assert f"mostly by {os.path.basename(python)}" in done.stderr
    assert "Run it without -E and -I" in done.stderr
    assert "For exact counts, run without --python" in done.stderr


@pytest.mark.both_recorders
def test_script_runs_as_it_does_alone(tmp_path):
    (tmp_path / "app.py").write_text(
        "import sys\n"
        "print(sys.argv, sys.path, __name__, sorted(sys.modules), sys.gettrace())\n"
        "def fail():\n"
        "    raise KeyError(sys.prefix)\n"
        "fail()\n"
    )
    arguments = ["-S", "app.py", "--python", "", "a b"]
    alone = execute([need("python3"), *arguments], cwd=tmp_path)
    done = launch(tmp_path, f"--python={need('python3')}", "-q", *arguments)
    assert "KeyError" in alone.stderr
    assert (done.returncode, done.stdout, done.stderr) == (1, alone.stdout, alone.stderr)


@pytest.fixture
def stand_ins(tmp_path):
    """An environment whose python3 is a shim, and whose valgrind prints its arguments."""
    scripts = {
        "python3": f'exec "{sys.executable}" "$@"',
        "valgrind": 'printf "%s\\n" "$PYTHONMALLOC" "$@"',
    }
    for name, body in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    return {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HEAPTHR_VALGRIND": "valgrind"}


@pytest.mark.parametrize(
    ("given", "run"),
    [
        ("--python a.py --python", "PYTHON a.py --python"),
        ("-q --python --lifetimes=yes -m a -q", "-q --lifetimes=yes PYTHON -m a -q"),
        ("--python -c code", "PYTHON -c code"),
        ("--python -- -q a.py", "PYTHON -q a.py"),
        ("--python -v", "-v PYTHON"),
    ],
)
def test_real_interpreter_goes_after_valgrinds_options(tmp_path, stand_ins, given, run):
    done = launch(tmp_path, *given.split(), **stand_ins)
    words = [sys.executable if word == "PYTHON" else word for word in run.split()]
    assert done.stdout.splitlines() == [
        "malloc",
        "--tool=heapthr",
        "--heapthr-out-file=out",
        *words,
    ]


@pytest.mark.parametrize(
    ("python", "cause"), [("./absent", "there is no"), ("", "there is no"), ("true", "no CPython")]
)
def test_what_is_no_python_is_refused(tmp_path, python, cause):
    done = launch(tmp_path, f"--python={python}", "a.py")
    assert done.returncode == 1
    assert cause in done.stderr
    assert "--python=PATH" in done.stderr


@pytest.mark.both_recorders
def test_arrow_walk_through_leads_to_the_line_and_the_thread(tmp_path):
    python = python_from("HEAPTHR_ARROW_PYTHON")
    done = launch(tmp_path, f"--python={python}", TABLES, ARROW_DEFAULT_MEMORY_POOL="system")
    assert done.returncode == 0, done.stderr
    figures = Figures(tmp_path / "out", "--thread=summariser", "--thread=auditor*")
    top = max(figures["sites"], key=lambda site: site["thread_peak_bytes"])
    assert figures.thread(top["thread"])["name"] == "auditor-of-readings"
    assert top["thread_peak_bytes"] == pytest.approx(12 * 2 * 500_000 * 8, rel=0.001)
    source = TABLES.read_text().splitlines()
    lines = [source[f["line"] - 1].strip() for f in top["frames"] if f["file"] == str(TABLES)]
    assert lines == ["readings = pyarrow.concat_arrays([half, half])", "table = load(batch)"]
    assert "libarrow" in top["frames"][0]["object"]


@pytest.mark.both_recorders
def test_arrow_walk_through_with_the_default_pool_names_the_switch(tmp_path):
    done = launch(tmp_path, f"--python={python_from('HEAPTHR_ARROW_PYTHON')}", TABLES)
    assert done.returncode == 0, done.stderr
    assert "ARROW_DEFAULT_MEMORY_POOL=system" in done.stderr


@pytest.mark.parametrize("variable", [None, "HEAPTHR_ARROW_PYTHON"])
@pytest.mark.both_recorders
def test_each_greenlet_has_its_own_callers(tmp_path, variable):
    python = python_from(variable) if variable else need("python3")
    script = PROGRAMS / "python_greenlets.py"
    done = launch(tmp_path, f"--python={python}", script)
    assert done.returncode == 0, done.stderr
    sites = Figures(tmp_path / "out")["sites"]

    def callers_of(n_blocks, size):
        """A bytearray's block has a few bytes more than its size."""
        [site] = [s for s in sites if s["live_bytes"] // n_blocks // 100 == size // 100]
        return [frame["function"] for frame in site["frames"] if frame["file"] == str(script)]

    assert callers_of(1, 300_000) == ["big_job"]
    assert callers_of(1, 200_000) == ["small_job"]
    assert callers_of(10, 500_000) == ["fetch", "big_job"]
    assert callers_of(10, 100_000) == ["fetch", "small_job"]
    if variable:  # Up to 3.11, no event comes between a switch and the end of its line.
        assert callers_of(10, 501_000) == ["fetch", "big_job"]


@pytest.mark.both_recorders
def test_an_event_may_have_any_object_for_its_code(tmp_path):
    code = (
        "import _testcapi as t\n"
        "like = t.CodeLike(1)\n"
        "t.monitoring_enter_scope(like, 0)\n"
        "t.fire_event_py_start(like, 0)\n"
        "t.monitoring_exit_scope()\n"
        "print('ok')"
    )
    done = launch(tmp_path, f"--python={python_from('HEAPTHR_ARROW_PYTHON')}", "-Sc", code)
    assert (done.returncode, done.stdout) == (0, "ok\n"), done.stderr


@pytest.mark.native_only
def test_the_unused_mimalloc_in_cpython_is_no_bypass(tmp_path):
    """That note would make every gate exit with 2."""
    python = python_from("HEAPTHR_ARROW_PYTHON")
    assert b"mimalloc: warning: " in Path(python).read_bytes()
    done = launch(tmp_path, python, "-Sc", "pass")
    assert done.returncode == 0, done.stderr
    assert "bypass" not in [note["kind"] for note in Figures(tmp_path / "out")["notes"]]


@pytest.mark.both_recorders
def test_a_script_takes_snapshots(tmp_path):
    code = (
        "import heapthr\n"
        "heapthr.snapshot('vor')\n"
        "kept = bytearray(3_000_000)\n"
        "heapthr.snapshot('später')\n"
        "heapthr.snapshot(5)"
    )
    done = launch(tmp_path, f"--python={need('python3')}", "-Sc", code)
    assert "TypeError: heapthr.snapshot() takes one argument, a str" in done.stderr
    window = Figures(tmp_path / "out", "--from=vor", "--to=später")
    assert window["totals"]["live_bytes"] == pytest.approx(3_000_000, abs=1000)
