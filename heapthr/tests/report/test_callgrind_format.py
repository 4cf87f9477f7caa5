# SPDX-License-Identifier: GPL-2.0-or-later
"""heapthr_print --format=callgrind, against the tool's own file and through the real readers."""

import re
from collections import Counter

import pytest
from harness import WORKLOADS, build, execute, need, profile
from kcachegrind import kcachegrind_errors
from synthetic import show
from viewer_samples import HOSTILE, hostile, server


def convert(folder, *arguments):
    show("--format=callgrind", "-o", folder / "converted", *arguments)
    return folder / "converted"


def annotate(file, event, *options):
    """One event's costs by function, as callgrind_annotate gives them."""
    chosen = [f"--show={event}", f"--sort={event}", "--threshold=100", "--auto=no"]
    done = execute([need("callgrind_annotate"), *chosen, *options, file])
    assert done.returncode == 0, done.stderr
    row = r"^ *([\d,]+) \( *[\d.]+%\) +(?:.*?:)?(.*?)(?: \[.*\])?$"
    rows = re.findall(row, done.stdout, re.MULTILINE)
    return {name: int(cost.replace(",", "")) for cost, name in rows}


def without_thread_name(function):
    """The tool writes ? for a control character, which heapthr_print spells out."""
    return re.sub(r"^(thread \d+) .* (\(.*\))$", r"\1 \2", function)


def costs(file):
    """Every cost of every line and call, by part and event. No reader prints them all."""
    found, spelled, now, events = Counter(), {}, {}, []
    for line in file.read_text().splitlines():
        if match := re.fullmatch(r"(c?)(ob|f[lin])=(\(\d+\))(?: (.*))?", line):
            callee, kind, number, name = match.groups()
            kind, name = kind.replace("fi", "fl"), name and without_thread_name(name)
            now[callee + kind] = spelled.setdefault((now["part"], kind, number), name)
        elif line.startswith("pid:"):
            now = {"part": None}
        elif line.startswith("thread:"):
            now["part"] = line
        elif line.startswith("events:"):
            events = line.split()[1:]
        elif line[:1].isdigit():
            number, *values = map(int, line.split())
            caller = [now.get(kind) for kind in ("ob", "fl", "fn")]
            callee = "cfn" in now and [now.pop(f"c{k}", now[k]) for k in ("ob", "fl", "fn")]
            place = now["part"], *caller, number, *(callee or ())
            for event, value in zip(events, values):
                found[place, event] += value
    return +found


@pytest.mark.parametrize(
    ("program", "arguments", "parts"),
    [
        (WORKLOADS / "deep.c", [300, 50, 3, 0], "no"),
        ("named_frames.c", [], "yes"),
        ("wide_graph.c", ["threads", 40], "auto"),
    ],
)
def test_unselected_costs_equal_the_tools_own(tmp_path, program, arguments, parts):
    option = f"--separate-threads={parts}"
    own = profile(tmp_path, option, build(program), *arguments).file
    converted = convert(tmp_path, option, own)
    expected, found = costs(own), costs(converted)
    assert len(expected) > 100
    assert not [*(found - expected), *(expected - found)][:5]
    own_sums, sums = (annotate(file, "Peak", "--inclusive=yes") for file in (own, converted))
    assert sorted(sums.values()) == sorted(own_sums.values()) != []


def test_window_and_threads_with_the_metric_first(tmp_path):
    selection = ["--from=served", "--thread=worker", "--metric=allocs"]
    file = convert(tmp_path, server().write(tmp_path), *selection)
    assert re.findall(r"^(?:thread|events): (\w+)", file.read_text(), re.MULTILINE) == [
        "3",
        "Allocs",
    ]
    assert annotate(file, "Allocs") == {"PROGRAM TOTALS": 220, "parse'2": 220}
    assert annotate(file, "LiveBytesGrew", "--inclusive=yes")["parse"] == 2000


def test_diff_has_events_for_what_grew_and_what_shrank(tmp_path):
    base = server(config=9000, rows=35).write(tmp_path, "base")
    file = convert(tmp_path, server().write(tmp_path), f"--diff={base}")
    assert annotate(file, "PeakBytesGrew") == {"PROGRAM TOTALS": 5000, "grow": 5000}
    assert annotate(file, "PeakBytesShrank") == {"PROGRAM TOTALS": 8000, "read_config": 8000}
    assert kcachegrind_errors(file) == []  # The worker's part has no cost.


def test_names_forge_no_function_and_no_cost(tmp_path):
    file = convert(tmp_path, hostile().write(tmp_path))
    assert sorted(annotate(file, "PeakBytes").values()) == [*[100] * len(HOSTILE), 500]
    assert kcachegrind_errors(file) == []
