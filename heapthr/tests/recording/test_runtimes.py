"""Generated code gets its names from a perf map, and a stack that a runtime ends early says so."""

import os
import platform
from pathlib import Path

import pytest
from harness import PROGRAMS, Figures, build, execute, need, profile
from records import Records

pytestmark = [
    pytest.mark.both_recorders,
    pytest.mark.slow,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="needs amd64"),
]


def bytes_under(figures, text):
    return sum(
        site["peak_bytes"]
        for site in figures["sites"]
        if any(text in (frame["function"] or "") for frame in site["frames"])
    )


def remove_map(done):
    Path(f"/tmp/perf-{int(done.stdout)}.map").unlink()


def test_without_a_map_a_note_asks_for_one(tmp_path):
    done = profile(tmp_path, build("generated_code.c"))
    note = Records(done.file).notes["generated-code"]
    assert note.startswith("100% of the peak") and "/tmp/perf-PID.map" in note


def test_names_from_a_map_that_comes_late_are_stored(tmp_path):
    done = profile(tmp_path, "--heapthr-out-file=last", build("generated_code.c"), "early")
    os.unlink(done.stdout.strip())
    assert "generated-code" not in Records(tmp_path / "last").notes
    stacks = {
        site["live_bytes"]: [frame["function"] for frame in site["frames"]]
        for site in Figures(tmp_path / "last")["sites"]
    }
    assert stacks[1_000_000] == ["JS:*first /app/a.js:1:2", "main"]
    assert stacks[3_000_000] == ["void Second.run(int)", "main"]


@pytest.mark.native_only
def test_java(tmp_path):
    execute([need("javac"), "-d", tmp_path, PROGRAMS / "OffHeap.java"])
    compiled = ["-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:-Inline", "-XX:CompileCommand=quiet"]
    java = [need("java"), *compiled, "-XX:CompileCommand=compileonly,OffHeap::*"]
    profile(tmp_path, "--heapthr-out-file=bare", *java, "OffHeap")
    note = Records(tmp_path / "bare").notes["generated-code"]
    switches = [word.rstrip(",") for word in note.split() if word.startswith("-XX:")]
    done = profile(tmp_path, *java, *switches, "OffHeap")
    remove_map(done)
    assert 20_000_000 <= bytes_under(done.figures(), "OffHeap.reserve") < 21_000_000


@pytest.mark.native_only
def test_node(tmp_path):
    script = tmp_path / "keep.js"
    script.write_text(
        "function reserve() { return Buffer.alloc(200000) }\n"
        "globalThis.kept = Array.from({length: 100}, reserve); console.log(`${process.pid}`)\n"
    )
    profile(tmp_path, "--heapthr-out-file=bare", need("node"), "--always-sparkplug", script)
    note = Records(tmp_path / "bare").notes["generated-code"]
    switches = [word.rstrip(",") for word in note.split() if word.startswith("--")]
    done = profile(tmp_path, need("node"), *switches, script)
    remove_map(done)
    assert 20_000_000 <= bytes_under(done.figures(), "reserve") < 21_000_000


def test_a_stack_that_ends_at_cgo_says_so(tmp_path):
    program = tmp_path / "through_cgo"
    cache = Path(os.environ["HEAPTHR_WORK"]) / "go"
    command = [need("go"), "build", "-o", program, PROGRAMS / "through_cgo.go"]
    built = execute(command, env={**os.environ, "GOCACHE": str(cache)})
    assert built.returncode == 0, built.stderr
    done = profile(tmp_path, program)
    assert bytes_under(done.figures(), "runtime.asmcgocall") >= 400_000
    assert "stacks that end early, at cgo" in Records(done.file).notes["cgo"]
