"""Where heapthr meets other profilers: their files given to us, and ours as their readers take them."""

import gzip
import os
import re
import shutil
from pathlib import Path

import perfetto
import pytest
from harness import VALGRIND, build, execute, missing, need, profile
from synthetic import call, figures, refusal, show
from viewer_samples import HOSTILE, SECOND, hostile, server

pytestmark = pytest.mark.slow

GO_PROFILES = """package main
import ("os"; "runtime/pprof")
func main() {
    for name, debug := range map[string]int{"heap.pb.gz": 0, "heap.txt": 1} {
        file, _ := os.Create(name)
        pprof.Lookup("heap").WriteTo(file, debug)
    }
}
"""


def run(folder, *command):
    done = execute(command, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done


def test_heaptrack_s_file_is_named_packed_and_unpacked(tmp_path):
    run(tmp_path, need("heaptrack"), "-o", "out", need("true"))
    [file] = tmp_path.glob("out.*")
    assert "heaptrack_print" in refusal(file)
    text = run(tmp_path, "zstdcat" if file.suffix == ".zst" else "zcat", file).stdout
    (tmp_path / "old.gz").write_bytes(gzip.compress(text.encode()))
    assert "looks like heaptrack's output" in refusal(tmp_path / "old.gz")


def test_dhat_s_file_is_named(tmp_path):
    run(tmp_path, VALGRIND, "--tool=dhat", "--dhat-out-file=out", need("true"))
    assert "DHAT's output" in refusal(tmp_path / "out")


@pytest.mark.parametrize("options", [[], ["--no-compress"], ["--aggregate"]])
def test_memray_s_file_is_named(tmp_path, options):
    prefix = Path(os.environ.get("HEAPTHR_VIZTRACER") or missing("HEAPTHR_VIZTRACER"))
    run(tmp_path, prefix / "bin" / "memray", "run", *options, "-o", "out", "-c", "pass")
    assert "memray's output" in refusal(tmp_path / "out")


def test_pprof_s_files_are_named(tmp_path):
    (tmp_path / "main.go").write_text(GO_PROFILES)
    run(tmp_path, need("go"), "run", "main.go")
    show("--format=pprof", "-o", tmp_path / "ours", server().write(tmp_path))
    for name in ("heap.pb.gz", "heap.txt", "ours"):
        assert "a pprof profile" in refusal(tmp_path / name)


@pytest.mark.parametrize("label", ["thread=3", "lwp=1002", "thread=3:"])
def test_pprof_selects_a_thread_by_its_plain_number(tmp_path, label):
    show("--format=pprof", "-o", tmp_path / "out", server().write(tmp_path))
    options = "-top", "-sample_index=allocs", f"-tagfocus={label}"
    text = run(tmp_path, need("go"), "tool", "pprof", *options, "out").stdout
    assert "accounting for 580," in text and "grow" not in text


def test_massif_visualizer_would_chart_each_thread_in_every_tree(tmp_path):
    """It drops leaves of 0 bytes as it reads, and then charts an only child in its parent's place."""
    text = show("--format=massif", server().write(tmp_path))
    threads = re.findall(r"^ n(\d+): \d+ thread.*\n((?:  .*\n)*)", text, re.MULTILINE)
    assert sum(count != "0" for count, _ in threads) >= 4
    for _, below in threads:
        assert len(re.findall(r"^  n(?!0: 0 )", below, re.MULTILINE)) != 1


def test_perfetto_reads_the_tracks_and_marks(tmp_path):
    trace = call("--format=trace", server().write(tmp_path)).data
    tracks = "FROM counter JOIN process_counter_track AS track ON track.id = track_id"
    highest, worker, marks, threads, faults = perfetto.query(
        trace,
        ("name, max(value)", f"{tracks} GROUP BY name"),
        ("ts / 1000, value", f"{tracks} WHERE name GLOB '*worker*' ORDER BY ts"),
        ("name, ts / 1000", "FROM slice"),
        ("tid, name", "FROM thread WHERE tid > 0"),
        ("name", "FROM stats WHERE severity IN ('error', 'data_loss') AND value > 0"),
    )
    assert dict(highest) == {
        "heap of all threads: live bytes": 41_000,
        "heap of thread 1 app (LWP 1000): live bytes": 1000,
        "heap of thread 2 loader (LWP 1001): live bytes": 40_000,
        "heap of thread 3 worker (LWP 1002): live bytes": 8000,
    }
    levels = [(5, 0), (10, 2000), (11, 4000), (12, 6000), (14, 8000), (15, 8000)]
    assert worker == [[seconds * SECOND, size] for seconds, size in levels]
    seconds = {name: time_us / SECOND for name, time_us in marks}
    assert seconds == {"heap peak": 8, "snapshot loaded": 9, "snapshot served": 13}
    assert dict(threads) == {1000: "app", 1001: "loader", 1002: "worker"}
    assert faults == []


def test_perfetto_reads_hostile_names(tmp_path):
    trace = call("--format=trace", hostile().write(tmp_path)).data
    [tracks] = perfetto.query(trace, ("name", "FROM process_counter_track"))
    assert len(tracks) == len(HOSTILE) + 1


@pytest.mark.parametrize(
    "name", ["text", "csv", "folded", "svg", "html", "callgrind", "massif", "pprof", "trace"]
)
def test_every_report_says_what_was_counted_and_by_which_recorder(tmp_path, name):
    def printed(made):
        data = call(f"--format={name}", made.write(tmp_path)).data
        return b" ".join((gzip.decompress(data) if name == "pprof" else data).split())

    assert b"malloc blocks, by the Valgrind tool" in printed(server())
    pages = server(recorder="native", sample_bytes=4096)
    pages.header["features"].append("pages-as-heap")
    assert b"pages from mmap and brk, by the native recorder, sampled" in printed(pages)


def test_json_says_what_was_counted_and_a_diff_of_unlike_kinds_has_a_note(tmp_path):
    old, native = server().write(tmp_path, "old"), server(recorder="native", attached=True)
    found = figures(native.write(tmp_path), f"--diff={old}")
    for side, expected in (("header", ["native", True, None]), ("base", ["valgrind", False, None])):
        assert [found[side][key] for key in ("recorder", "attached", "sample_bytes")] == expected
    assert [note["kind"] for note in found["notes"]] == ["unlike-profiles"]
    pages = server()
    pages.header["features"].append("pages-as-heap")
    found = figures(pages.write(tmp_path), f"--diff={old}")
    assert found["counted"] == "pages" and "base counts malloc" in found["notes"][0]["text"]
    assert figures(old, f"--diff={old}")["notes"] == []


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    """A stripped program's profile, beside the folders `symbols` and `dwz` of its debug files."""
    folder = tmp_path_factory.mktemp("stripped")
    for name, flags in (("app", []), ("other", ["-O2"])):
        shutil.copy(build("wrappers.cpp", "-Wl,--build-id", *flags), folder / name)
    (folder / "symbols").mkdir()
    (folder / "dwz").mkdir()
    run(folder, need("strip"), "-o", "bare", "app")
    run(folder, need("strip"), "-g", "-o", "symbols/app", "app")
    run(folder, need("dwz"), "-m", folder / "dwz" / "shared", "app", "other")
    run(folder, need("objcopy"), "--only-keep-debug", "app", "dwz/app.debug")
    return profile(folder, "./bare").file


def frames_of_103(found):
    [site] = [site for site in found["sites"] if site["allocated_bytes"] == 103]
    return [(frame["function"], frame["line"]) for frame in site["frames"][:2]]


def test_debug_dir_reads_a_dwz_file_or_says_that_it_could_not(stripped, tmp_path, monkeypatch):
    need("eu-addr2line")
    option = f"--debug-dir={stripped.parent / 'dwz'}"
    (take, line), (grow, _) = expected = frames_of_103(figures(stripped, option))
    assert ("take" in take, line, grow) == (True, 26, "pool::grow(unsigned long)")
    (tmp_path / "addr2line").symlink_to(need("addr2line"))
    monkeypatch.setenv("PATH", str(tmp_path))
    found = figures(stripped, option)
    assert frames_of_103(found) == expected or "install elfutils" in str(found["notes"])


def test_debug_dir_takes_bare_symbols_from_elfutils(stripped, tmp_path, monkeypatch):
    (tmp_path / "eu-addr2line").symlink_to(need("eu-addr2line"))
    monkeypatch.setenv("PATH", str(tmp_path))
    found = figures(stripped, f"--debug-dir={stripped.parent / 'symbols'}")
    assert frames_of_103(found) == [("pool::grow(unsigned long)", None), ("parse", None)]
