# SPDX-License-Identifier: GPL-2.0-or-later
"""The folded, massif, pprof and trace formats, each through its real reader where one is packaged.

viewer_samples.py has the right figures. test_page.py has the formats that need a browser.
"""

import json
import re
import shutil
import time
from pathlib import Path
from xml.etree import ElementTree

import harness
import pytest
from harness import execute, missing, need
from synthetic import Synthetic, call, refusal, show
from viewer_samples import HOSTILE, SECOND, hostile, server

APP, LOADER = "thread 1 app (LWP 1000)", "thread 2 loader (LWP 1001)"
WORKER = "thread 3 worker (LWP 1002)"
FORMATS = ["folded", "svg", "massif", "callgrind", "pprof", "trace"]


@pytest.fixture
def profile(tmp_path):
    return server().write(tmp_path)


@pytest.fixture
def diff(tmp_path):
    """Against this base, read_config shrank by 8,000 bytes and grow grew by 5,000."""
    return f"--diff={server(config=9000, rows=35).write(tmp_path, 'base')}"


def read_with(command, **keywords):
    done = execute(command, **keywords)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def flamegraph(*arguments):
    """The boxes that flamegraph.pl draws, as {name: value}."""
    debians = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
    script = shutil.which("flamegraph.pl") or (debians.exists() and debians)
    picture = read_with(
        [need("perl"), script or missing("flamegraph.pl")],
        input=show("--format=folded", *arguments),
    )
    boxes = ElementTree.fromstring(picture).iter("{http://www.w3.org/2000/svg}title")
    found = (re.fullmatch(r"(.*) \(([\d,]+) samples, [\d.]+%\)", box.text) for box in boxes)
    return {match[1]: int(match[2].replace(",", "")) for match in found}


def test_flamegraph_pl_draws_threads_as_roots(profile):
    assert flamegraph(profile) == {
        "all": 41_000,
        **dict.fromkeys([APP, "main", "read_config"], 1000),
        **dict.fromkeys([LOADER, "start_thread", "load", "grow"], 40_000),
    }
    assert flamegraph(profile, "--thread=worker", "--metric=allocs", "--from=served")["all"] == 220


def test_folded_puts_what_shrank_under_its_own_root(profile, diff):
    boxes = flamegraph(profile, diff)
    assert (boxes["[shrank]"], boxes["read_config"], boxes["grow"]) == (8000, 8000, 5000)
    assert show("--format=folded", profile, "--from=loaded", "--to=served").splitlines() == [
        f"[shrank];{LOADER};start_thread;load;grow 30000",
        f"{WORKER};start_thread;serve;parse;parse 6000",
        (
            "[live: change in bytes allocated and not freed, from loaded (4 s) to served (8 s),"
            " counting malloc blocks, by the Valgrind tool] 0"
        ),
    ]


@pytest.mark.parametrize(
    ("option", "line"),
    [
        ("--by=function", "start_thread;load;grow 40000"),
        ("--by=line", "start_thread (t.c:5);load (b.c:30);grow (b.c:20) 40000"),
        ("--by=type", "Row;start_thread;load;grow 40000"),
        ("--threshold=5", f"{APP};(below the threshold) 1000"),
    ],
)
def test_folded_follows_grouping_and_threshold(profile, option, line):
    assert line in show("--format=folded", option, profile).splitlines()


def test_folded_names_forge_no_frame_and_no_value(tmp_path):
    made = hostile().write(tmp_path)
    *stacks, _ = show("--format=folded", made).splitlines()
    assert [stack.count(";") for stack in stacks] == [2] * len(HOSTILE)
    assert flamegraph(made)["all"] == 100 * len(HOSTILE)


def ms_print(tmp_path, *arguments):
    """Its text, and its table as [(milliseconds, bytes)]."""
    show("--format=massif", "-o", tmp_path / "massif.out", *arguments)
    text = read_with([need("ms_print"), tmp_path / "massif.out"])
    rows = re.findall(r"^ *\d+ +(\d+) +(\d+) +\d+ +0 +0$", text.replace(",", ""), re.MULTILINE)
    return text, [(int(ms), int(size)) for ms, size in rows]


def test_ms_print_shows_threads_at_the_top_of_the_peak(tmp_path, profile):
    text, table = ms_print(tmp_path, profile)
    peak = int(re.search(r"(\d+) \(peak\)", text)[1])
    assert table[peak] == (3000, 41_000)
    assert (table[0], table[-1], table) == ((0, 0), (10_000, 19_000), sorted(table))
    assert f"\n->97.56% (40,000B) {LOADER}\n| ->97.56% (40,000B) 0x0: grow (b.c:20)\n" in text
    assert f"\n->42.11% (8,000B) {WORKER}\n" in text


def test_massif_follows_thread_metric_and_window(tmp_path, profile):
    text, table = ms_print(tmp_path, profile, "--thread=worker", "--metric=thread-peak")
    assert table[int(re.search(r"(\d+) \(peak\)", text)[1])] == (9000, 8000)
    assert "loader" not in text
    text, table = ms_print(tmp_path, profile, "--from=loaded", "--to=served")
    assert (table[0], table[-1]) == ((4000, 41_000), (8000, 17_000))
    assert "(peak)" not in text
    _, table = ms_print(tmp_path, profile, "--metric=allocated")
    assert table == [(0, 0), (4000, 41_000), (8000, 77_000), (10_000, 99_000)]
    _, table = ms_print(tmp_path, profile, "--metric=lost")
    assert table == [(0, 0), (10_000, 2000)]


def test_massif_names_forge_no_line_and_are_not_cut(tmp_path):
    text, table = ms_print(tmp_path, hostile().write(tmp_path))
    assert max(size for _, size in table) == 100 * len(HOSTILE)
    assert "{lambda\uff031} ends in 12 (LWP 1004)" in text
    # massif-visualizer allows no other line.
    line = r"#-{11}|(desc|cmd|time_unit): .*|[a-zA-Z_]+=\w+| *n\d+: \d+ [^#]+"
    for found in (tmp_path / "massif.out").read_text().splitlines():
        assert re.fullmatch(line, found)


def pprof(tmp_path, arguments, *options):
    file = tmp_path / "heap.pb.gz"
    show("--format=pprof", "-o", file, *arguments)
    return read_with([need("go"), "tool", "pprof", *options, file])


def pprof_top(tmp_path, arguments, *options):
    """{function: (flat, cumulative)}"""
    text = pprof(tmp_path, arguments, "-top", "-unit=B", "-nodefraction=0", *options)
    rows = re.findall(r"^ *(-?\d+)B? +\S+% +\S+% +(-?\d+)B? +\S+%  (.*)$", text, re.MULTILINE)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def test_pprof_opens_on_the_metric_and_selects_by_thread_label(tmp_path, profile):
    top = pprof_top(tmp_path, [profile])
    assert (top["grow"], top["load"], top["main"]) == ((40_000, 40_000), (0, 40_000), (0, 1000))
    for label in ("thread_name=worker", "thread=^3$", "lwp=^1002$"):
        top = pprof_top(tmp_path, [profile], "-sample_index=allocs", f"-tagfocus={label}")
        assert top == {"parse": (580, 580), "serve": (0, 580), "start_thread": (0, 580)}
    assert pprof_top(tmp_path, [profile], "-lines")["grow b.c:20"] == (40_000, 40_000)


def test_pprof_keeps_the_sign_of_windows_and_diffs(tmp_path, profile, diff):
    top = pprof_top(tmp_path, [profile, "--from=loaded"])
    assert (top["grow"][0], top["parse"][0], top["start_thread"][1]) == (-30_000, 8000, -22_000)
    top = pprof_top(tmp_path, [profile, diff, "--thread=app"])
    assert top == {"read_config": (-8000, -8000), "main": (0, -8000)}


def test_pprof_names_stay_on_their_line(tmp_path):
    top = pprof_top(tmp_path, [hostile().write(tmp_path), "--full-names"])
    assert sorted(top.values()) == [(0, 500), *[(100, 100)] * len(HOSTILE)]


def trace(*arguments):
    """The events, and the tracks as Perfetto's importer names them: {name: [(ts, value)]}."""
    events, tracks = json.loads(show("--format=trace", *arguments))["traceEvents"], {}
    for event in events:
        assert all(type(event[key]) is int for key in ("pid", "tid", "ts"))
        assert "id" not in event  # It would be added to the track's name.
        for series, value in event["args"].items() if event["ph"] == "C" else ():
            tracks.setdefault(f"{event['name']} {series}", []).append((event["ts"], value))
    return events, tracks


def test_trace_has_a_track_for_each_thread_on_the_monotonic_clock(tmp_path):
    events, tracks = trace(server(start_monotonic_us=500 * SECOND).write(tmp_path))
    expected = [(500, 0), (505, 2000), (506, 4000), (507, 6000), (509, 8000), (510, 8000)]
    assert tracks[f"heap of {WORKER}: live bytes"] == [(s * SECOND, v) for s, v in expected]
    assert (503 * SECOND, 41_000) in tracks["heap of all threads: live bytes"]
    assert len(tracks) == 4
    assert {(e["pid"], e["tid"]) for e in events if WORKER in e["name"]} == {(1000, 1002)}
    threads = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert threads == {1000: "app", 1001: "loader", 1002: "worker"}
    instants = {e["name"]: (e["ts"] // SECOND, e["s"]) for e in events if e["ph"] == "i"}
    assert instants == {
        "heap peak": (503, "p"),
        "snapshot loaded": (504, "p"),
        "snapshot served": (508, "p"),
    }


def test_trace_of_a_real_run_lies_on_this_machines_clock(tmp_path):
    before_us = time.clock_gettime_ns(time.CLOCK_MONOTONIC) // 1000
    run = harness.profile(tmp_path, need("sh"), "-c", "echo $$")
    after_us = time.clock_gettime_ns(time.CLOCK_MONOTONIC) // 1000
    events, tracks = trace(run.file)
    assert len(tracks) == 2
    assert {(event["pid"], event["tid"]) for event in events} == {(int(run.stdout),) * 2}
    assert all(before_us <= event["ts"] <= after_us for event in events)


@pytest.mark.parametrize("name", ["massif", "trace"])
def test_levels_in_a_window_are_not_called_a_change(profile, name):
    text = show(f"--format={name}", "--from=served", profile)
    assert "as they stood from served" in text and "change in" not in text


@pytest.mark.parametrize("name", ["svg", "json", "csv"])
def test_the_output_s_suffix_chooses_the_format_unless_one_is_given(profile, tmp_path, name):
    output = tmp_path / f"report.{name}"
    for given, format in (([], name), (["--format=text"], "text")):
        show(*given, "-o", output, profile)
        assert output.read_bytes().decode() == show(f"--format={format}", profile)


@pytest.mark.parametrize(
    ("options", "words"),
    [(["--by=lifetime", "--metric=peak"], "allocs"), (["--by=type", "--snapshots"], "--at")],
)
def test_an_option_that_would_have_no_effect_is_refused(profile, options, words):
    assert words in refusal(profile, *options)


def test_trace_follows_thread_metric_and_window(profile):
    _, tracks = trace(profile, "--thread=worker", "--metric=allocs", "--from=served")
    points = [(13 * SECOND, 360), (15 * SECOND, 580)]
    assert tracks == {
        "heap of selected threads: allocs blocks": points,
        f"heap of {WORKER}: allocs blocks": points,
    }


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "pprof"])
def test_no_control_character_or_bad_byte_is_written(tmp_path, name):
    text = show(f"--format={name}", hostile().write(tmp_path))
    assert text.replace("\n", "").isprintable()
    assert "\\x1b]0" in text


@pytest.mark.parametrize("name", FORMATS)
def test_a_run_with_no_allocation_is_written(tmp_path, name):
    made = Synthetic(time_us=0, peak_time_us=0, command=[])
    made.thread("idle")
    done = call(f"--format={name}", made.write(tmp_path))
    assert (done.status, done.stderr) == (0, "")
    assert done.data


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--format=massif DIFF", "two runs share no clock"),
        ("--format=trace DIFF", "two runs share no clock"),
        ("--format=massif --metric=allocs", "counts blocks"),
        ("--format=massif --metric=thread-peak", "Choose one with --thread"),
        ("--format=svg --by=lifetime", "can't group by lifetime"),
        ("--format=callgrind --by=size", "can't group by size"),
        ("--format=pprof --threshold=2", "Leave out --threshold"),
    ],
)
def test_what_a_format_cannot_express_is_refused(profile, diff, options, reason):
    assert reason in refusal(*(diff if o == "DIFF" else o for o in options.split()), profile)
