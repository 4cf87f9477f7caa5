"""A profile opens, whole, in every later release.

samples/ has one real profile for each format version, and none is ever made again. The right
figures are worked out from samples/app.c. Version 1 came, with the program's folder as /srv, from:

    gcc -O0 -g -pthread app.c -o app
    valgrind --tool=heapthr --leak-check=yes --lifetimes=yes --resident=yes /srv/app
"""

import gzip
import json
import re

import pytest
from harness import SOURCE, TESTS, execute, missing
from records import Records
from report import formats
from report.formats import web
from synthetic import call, figures, show

SAMPLE = TESTS / "samples" / "version1.profile"
MIB = 1 << 20
PRODUCER = "producer of messages"
TABLES = (
    "strings objects frames nodes threads sites handoffs lifetimes ages timeline snapshots"
    " site_changes handoff_changes lifetime_changes roots kept"
)


def by_function(key, *options):
    """A counter's sum for each function of app.c that has any."""
    sums = {}
    for site in figures(SAMPLE, *options)["sites"]:
        frame = next(frame for frame in site["frames"] if frame["kind"] != "interpreted")
        if frame["file"] == "/srv/app.c" and site[key]:
            sums[frame["function"]] = sums.get(frame["function"], 0) + site[key]
    return sums


def test_the_sample_has_rows_in_every_table_and_ships():
    records = Records(SAMPLE)
    assert records.header["version"] == 1
    assert [table for table in TABLES.split() if not records.table(table)] == []
    shipped = execute(["sh", SOURCE / "scripts" / "sources.sh", "list", "tests/samples"]).stdout
    assert shipped.split() == ["tests/samples/app.c", "tests/samples/version1.profile"]


LIVE = {"remember": 7 * 64, "lose": 3 * 120, "point_inside": 500, "load_image": 2 * MIB}
FREED = {"produce": 10 * 1000, "consume": 5 * 300, "interpret": 77}


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("allocated_bytes", {**LIVE, **FREED}),
        ("live_bytes", LIVE),
        ("freed_bytes", FREED),
        ("live_blocks", {"remember": 7, "lose": 6, "point_inside": 1, "load_image": 1}),
        ("frees", {"produce": 10, "consume": 5, "interpret": 1}),
        ("temporary", {"consume": 5, "interpret": 1}),
        ("peak_bytes", {"remember": 3 * 64, "lose": 120, "load_image": 2 * MIB, "produce": 10_000}),
        ("thread_peak_bytes", {**LIVE, "produce": 10_000, "consume": 300, "interpret": 77}),
        ("lost_bytes", {"lose": 3 * 120}),
        ("indirectly_lost_bytes", {"lose": 3 * 20}),
        ("possibly_lost_bytes", {"point_inside": 500}),
        ("reachable_bytes", {"remember": 7 * 64, "load_image": 2 * MIB}),
        ("mapped_bytes", {"map_table": 4 * MIB}),
        ("resident_bytes", {"map_table": MIB, "load_image": 2 * MIB}),
    ],
)
def test_counters(key, expected):
    assert by_function(key) == expected


def test_threads_handoffs_stacks_and_types():
    found = figures(SAMPLE)
    threads = [(t["number"], t["name"], t["start_function"]) for t in found["threads"]]
    assert threads == [(1, "app", "main"), (2, PRODUCER, "produce"), (3, "consumer", "consume")]
    assert found["handoffs"] == [{"from": 2, "to": 3, "blocks": 10, "bytes": 10_000}]
    [messages] = [site for site in found["sites"] if site["type"] == "Message"]
    assert (messages["thread"], messages["allocs"], messages["block_size"]) == (2, 10, 1000)
    line = (SAMPLE.parent / "app.c").read_text().split("\n")[messages["frames"][0]["line"] - 1]
    assert "malloc(1000)" in line


def test_interpreter_frames():
    [site] = [site for site in figures(SAMPLE)["sites"] if site["allocated_bytes"] == 77]
    frames = [(frame["function"], frame["kind"]) for frame in site["frames"]]
    assert frames == [("handle", "interpreted"), ("interpret", "call"), ("main", "call")]
    assert (site["frames"][0]["file"], site["frames"][0]["line"]) == ("script.lua", 7)


def test_snapshots_and_windows():
    snapshots = figures(SAMPLE)["snapshots"]
    named = [(s["name"], s["searched"]) for s in snapshots if s["name"]]
    assert named == [("first", True), ("produced", False), ("second", True)]
    assert len(snapshots) > len(named)
    assert by_function("live_bytes", "--at=first") == {"remember": 3 * 64, "lose": 120}
    assert by_function("live_bytes", "--from=produced")["produce"] == -10_000
    assert by_function("lost_bytes", "--from=first", "--to=second") == {"lose": 2 * 120}
    assert figures(SAMPLE, "--to=produced")["handoffs"] == []


def test_roots():
    kept = {}
    for entry in figures(SAMPLE)["kept"]:
        kept[entry["root"]["name"]] = kept.get(entry["root"]["name"], 0) + entry["bytes"]
    assert kept == {"image": 2 * MIB, "cache": 7 * 64}


def test_lifetimes_and_ages():
    def blocks(freed, *options):
        groups = figures(SAMPLE, "--by=lifetime", *options)["groups"]
        return sum(group["blocks"] for group in groups if group["freed"] == freed)

    assert (blocks(True, "--thread=2"), blocks(False)) == (10, 7 + 6 + 1 + 1)
    assert blocks(True, "--thread=2", "--to=produced") == 0


def test_the_timeline_has_the_producer_s_rise_and_fall():
    trace = json.loads(show(SAMPLE, "--format=trace", "--thread=2"))
    counters = [event for event in trace["traceEvents"] if event["ph"] == "C"]
    levels = [level for event in counters for level in event["args"].values()]
    assert (max(levels), levels[-1]) == (10_000, 0)


# How each format spells the producer's 10,000 bytes at the peak.
SPELLINGS = {
    "text": r"9\.77 KiB  `- produce  app\.c",
    "json": r'"peak_bytes": 10000\b',
    "csv": r",10000,.*produce \(app\.c",
    "folded": r";produce 10000\n",
    "svg": r"produce\b[^<]*9\.77 KiB",
    "html": r"\b10000\b",
    "callgrind": r"\ntotals: 10000\b",
    "massif": r" 10000 0x\w+: produce \(app\.c",
    "pprof": r"\x90\x4e",  # As a varint.
    "trace": r": ?10000\b",
}


@pytest.mark.parametrize("format", formats.FORMATS)
def test_it_opens_in_every_format(format):
    if format == "html" and not (web.FOLDER / "vendor").exists():
        missing("the libraries that report/web/fetch-libraries.sh fetches")
    assert call(SAMPLE, f"--format={format}").status == 0
    done = call(SAMPLE, f"--format={format}", "--thread=2")
    text = (gzip.decompress(done.data) if format == "pprof" else done.data).decode("latin-1")
    assert PRODUCER in text and re.search(SPELLINGS[format], text)
