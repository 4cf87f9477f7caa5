"""The accounting rules, on programs whose figures follow from their source."""

import json

import pytest
from harness import build, profile

pytestmark = pytest.mark.both_recorders


@pytest.fixture
def run(tmp_path):
    return lambda scenario, *options: profile(tmp_path, *options, build("accounting.c"), scenario)


def handoffs(figures):
    return {(h["from"], h["to"]): (h["blocks"], h["bytes"]) for h in figures["handoffs"]}


def test_peaks_at_different_times(run):
    figures = run("peaks_at_different_times").figures()
    first, second = figures.thread(2), figures.thread(3)
    assert (first["peak_bytes"], first["thread_peak_bytes"]) == (10_000_000, 10_000_000)
    assert (second["peak_bytes"], second["thread_peak_bytes"]) == (0, 6_000_000)
    assert figures["totals"]["peak_bytes"] == 10_000_000 + figures.thread(1)["peak_bytes"]
    assert figures.thread(1)["peak_bytes"] < 1000


def test_peak_is_the_first_maximum(run):
    figures = run("peak_is_the_first_maximum").figures()
    for counter in ("peak_bytes", "thread_peak_bytes"):
        assert figures.sum_in("take", counter) == 1_000_000
        assert figures.sum_in("keep", counter) == 0


def test_handoff_to_consumer(run):
    figures = run("handoff_to_consumer").figures()
    assert handoffs(figures)[2, 3] == (1000, 100_000)
    producer, consumer = figures.thread(2), figures.thread(3)
    assert (producer["frees"], producer["freed_bytes"], producer["live_bytes"]) == (
        1000,
        100_000,
        0,
    )
    assert (consumer["allocs"], consumer["frees"]) == (0, 0)


def test_free_after_owner_exits(run):
    figures = run("free_after_owner_exits").figures()
    owner = figures.thread(2)
    assert (owner["live_bytes"], owner["live_blocks"], owner["freed_bytes"]) == (300, 1, 5000)
    assert handoffs(figures)[2, 1] == (1, 5000)


def test_realloc_from_another_thread(run):
    figures = run("realloc_from_another_thread").figures()
    assert (figures.thread(2)["live_bytes"], figures.thread(2)["peak_bytes"]) == (300, 300)
    assert figures.sum_in("grow", "live_bytes", thread=3) == 3_000_000
    assert figures.sum_in("grow", "peak_bytes", thread=3) == 3_000_000
    assert handoffs(figures)[2, 3] == (1, 2_000_000)


def test_threads_one_after_another(run):
    done = run("threads_one_after_another")
    kept = {thread["number"]: thread["live_bytes"] for thread in done.figures()["threads"]}
    assert kept == {1: 0} | {number: number for number in range(2, 1002)}
    assert len(done.stderr.splitlines()) < 60


def test_names_and_lwps(run):
    done = run("names")
    lwps = dict(map(int, line.split()) for line in done.stdout.splitlines())
    names = {1: "accounting", 2: "by itself", 3: "accounting", 4: "by itself", 5: "by another"}
    threads = done.figures()["threads"]
    assert {thread["number"]: thread["lwp"] for thread in threads} == lwps
    assert {thread["number"]: thread["name"] for thread in threads} == names


def test_name_given_before_a_thread_first_runs(run):
    threads = run("named_at_birth", "--fair-sched=no").figures()["threads"]
    assert [thread["name"] for thread in threads] == ["family"] * 301


def test_start_functions_and_creators(run):
    threads = run("names").figures()["threads"]
    assert [(thread["start_function"], thread["creator"]) for thread in threads] == [
        ("main", None),
        ("name_self", 1),
        ("print_lwp", 2),
        ("wait_to_be_named", 2),
        ("wait_to_be_named", 1),
    ]


def test_more_than_32_bits(run):
    figures = run("more_than_32_bits").figures()
    assert figures.sum_in("take", "allocated_bytes") == 5 << 30
    assert figures["totals"]["freed_bytes"] == 5 << 30
    assert figures["totals"]["peak_bytes"] == 1 << 30


def test_temporaries(run):
    figures = run("temporaries").figures()
    assert figures.sum_in("take_briefly", "temporary") == 8
    assert figures.sum_in("take", "temporary") == 0


def test_timeline_keeps_a_brief_spike(run):
    lines = run("brief_spike").file.read_text().splitlines()
    records = [json.loads(line[4:]) for line in lines if line.startswith("#ht ")]
    [timeline] = [record["columns"] for record in records if record.get("name") == "timeline"]
    highs = list(zip(timeline["thread"], timeline["high"]))
    assert min(timeline["width_us"]) > 1000, "the bins were never merged"
    assert max(high for row, high in highs if row == 1) == 50_000_000
    assert max(high for row, high in highs if row is None) > 50_001_000
    assert sum(row is None for row, _ in highs) <= 512
