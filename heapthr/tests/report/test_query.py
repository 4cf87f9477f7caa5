"""Threads, metrics, moments and groups, on profiles whose answers are worked out here."""

import csv
import io

import pytest
from synthetic import Synthetic, figures, refusal, show


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """main allocates once. Two workers allocate in both halves of the run, and main frees some."""
    made = Synthetic(features=["lifetimes"])
    main, first, second = map(made.thread, ["app", "worker-1", "worker-2"])
    setup = made.held(main, "setup a.c:5 < main a.c:50", 1000)
    stack = "grow src/a.c:10 < serve a.c:20"
    early = {"allocs": 10, "allocated_bytes": 100}
    late = {"allocs": 30, "allocated_bytes": 300, "frees": 25, "freed_bytes": 250}
    small = made.site(first, stack, block_size=10, peak_bytes=200, thread_peak_bytes=250, **late)
    large = made.held(first, stack, 4096, 2)
    other = made.held(second, "parse b.c:7 < serve a.c:21", 17, 3, type="Token")
    handoff = made.handoff(first, main, 25, 250)
    lifetime = made.add("lifetimes", site=small, bucket=2, blocks=25, bytes=250)
    made.add("ages", site=large, bucket=6, blocks=2, bytes=8192)
    made.snapshot("ready", 1_000_000, {setup: {"allocs": 1, "allocated_bytes": 1000}, small: early})
    middle = {"allocs": 20, "allocated_bytes": 200, "frees": 15, "freed_bytes": 150}
    freed = {"blocks": 15, "bytes": 150}
    changed = {small: middle, other: {"allocs": 3, "allocated_bytes": 51}}
    made.snapshot(None, 4_000_000, changed, {handoff: freed}, {lifetime: freed})
    return made.write(tmp_path_factory.mktemp("server"))


def test_json_holds_the_contract(server):
    found = figures(server)
    assert found["metric"] == "peak"
    assert found["totals"] == {
        "allocs": 36,
        "allocated_bytes": 9543,
        "frees": 25,
        "freed_bytes": 250,
        "live_blocks": 11,
        "live_bytes": 9293,
        "peak_bytes": 9443,
        "temporary": 0,
        "mapped_bytes": 0,
    }
    threads = [(t["number"], t["lwp"], t["name"], t["thread_peak_bytes"]) for t in found["threads"]]
    assert threads == [
        (1, 1000, "app", 1000),
        (2, 1001, "worker-1", 8442),
        (3, 1002, "worker-2", 51),
    ]
    assert found["handoffs"] == [{"from": 2, "to": 1, "blocks": 25, "bytes": 250}]
    assert [(s["name"], s["time_ms"]) for s in found["snapshots"]] == [
        ("ready", 1000),
        (None, 4000),
    ]


def test_size_buckets_of_one_stack_are_one_site(server):
    grow, _, parse = figures(server)["sites"]
    assert (grow["thread"], grow["allocs"], grow["block_size"], grow["type"]) == (2, 32, None, None)
    places = [(f["function"], f["file"], f["line"], f["object"]) for f in grow["frames"]]
    assert places == [("grow", "src/a.c", 10, "/bin/app"), ("serve", "a.c", 20, "/bin/app")]
    assert (parse["type"], parse["block_size"]) == ("Token", 17)


def test_two_calls_on_one_line_are_one_site(tmp_path):
    made = Synthetic()
    thread = made.thread("app")
    for offset in (16, 32):
        made.held(thread, [made.frame("unrolled", "a.c", 3, offset=offset), "main"], 10)
        made.held(thread, [made.frame(None, offset=offset), "main"], 1)
    assert [site["live_bytes"] for site in figures(made.write(tmp_path))["sites"]] == [20, 1, 1]


@pytest.mark.parametrize(
    ("patterns", "numbers", "live"),
    [
        (["2"], [2], 8242),
        (["lwp:1002"], [3], 51),
        (["worker-*"], [2, 3], 8293),
        (["app", "3", "*-2"], [1, 3], 1051),
    ],
)
def test_thread_selection(server, patterns, numbers, live):
    found = figures(server, *(f"--thread={pattern}" for pattern in patterns))
    assert [thread["number"] for thread in found["threads"]] == numbers
    assert {site["thread"] for site in found["sites"]} == set(numbers)
    assert found["totals"]["live_bytes"] == live
    assert bool(found["handoffs"]) == (numbers != [3])


def test_a_moment_has_no_peaks(server):
    found = figures(server, "--at=ready")
    assert (found["metric"], found["totals"]["live_bytes"]) == ("live", 1100)
    assert found["totals"]["peak_bytes"] is found["threads"][0]["thread_peak_bytes"] is None
    assert found["handoffs"] == []
    assert figures(server, "--at=end")["totals"]["peak_bytes"] == 9443


def test_a_window_is_a_signed_difference(server):
    found = figures(server, "--from=ready", "--to=4s", "--thread=2")
    [site] = found["sites"]
    assert (site["allocs"], site["frees"], site["live_bytes"]) == (10, 15, -50)
    assert found["handoffs"] == [{"from": 2, "to": 1, "blocks": 15, "bytes": 150}]
    assert figures(server, "--from=4s")["totals"]["allocs"] == 12
    assert figures(server, "--to=4s")["totals"]["allocs"] == 24


@pytest.mark.parametrize("time", ["3s", "3000ms", "0.1m", "0m3.5s", "4.2 S"])
def test_a_time_moves_to_the_nearest_snapshot_and_says_so(server, time):
    assert figures(server, f"--at={time}")["window"]["to"]["time_ms"] == 4000
    assert "nearest snapshot, 4 s" in " ".join(show(server, f"--at={time}").split())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--thread=wroker-1", "Did you mean 'worker-1'?"),
        ("--thread=2 --thread=9", "--thread=9 matches no thread"),
        ("--thread=1001", "Did you mean 'lwp:1001'?"),
        ("--from=3.9s --to=4.1s", "--snapshot-interval"),
        ("--from=end --to=ready", "swap"),
        ("--at=redy", "Did you mean 'ready'?"),
        ("--at=5", "needs its unit"),
        ("--at=ready --to=end", "one or the other"),
        ("--at=ready --metric=peak", "snapshots don't record"),
        ("--metric=lost", "--leak-check=yes, or see all that was never freed with --metric=live"),
        ("--metric=resident", "--resident=yes"),
        ("--metric=alocs", "Did you mean 'allocs'?"),
        ("--metric=live_bytes", "Did you mean 'live"),
        ("--format=JSON", "Did you mean 'json'?"),
        ("--by=xyzzy", "Choose from: thread, thread-name"),
        ("--treshold=1", "Did you mean '--threshold'?"),
        ("--threshold=nan", "not a percentage"),
        ("--source-dir=/no/such/folder", "no folder"),
        ("another-file", "No such file"),
    ],
)
def test_a_bad_call_gets_one_line_with_the_way_out(server, options, words):
    assert words in refusal(server, *options.split())


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("thread-name", {"worker-* (2 threads)": 8443, "app (1 thread)": 1000}),
        ("function", {"grow": 8392, "setup": 1000, "parse": 51}),
        ("line", {"grow (a.c:10)": 8392, "setup (a.c:5)": 1000, "parse (b.c:7)": 51}),
        ("object", {"/bin/app": 9443}),
        ("size", {"up to 16 B": 200, "up to 32 B": 51, "up to 1 KiB": 1000, "up to 4 KiB": 8192}),
        (
            "type",
            {
                "? grow (a.c:10), 4,096 B each": 8192,
                "? setup (a.c:5), 1,000 B each": 1000,
                "? grow (a.c:10), 10 B each": 200,
                "Token": 51,
            },
        ),
    ],
)
def test_groups_agree_in_json_csv_and_text(server, by, expected):
    groups = figures(server, f"--by={by}")["groups"]
    assert [(group["name"], group["peak_bytes"]) for group in groups] == list(expected.items())
    rows = csv.DictReader(io.StringIO(show(server, f"--by={by}", "--format=csv")))
    assert {row[by.replace("-", "_")]: int(row["peak_bytes"]) for row in rows} == expected
    text = show(server, f"--by={by}")
    assert all(name.removesuffix(" (1 thread)") in text for name in expected)


def test_a_size_bucket_names_its_threads_and_sites(server):
    found = figures(server, "--by=size")
    bucket = found["groups"][1]
    assert (bucket["min_size"], bucket["max_size"]) == (17, 32)
    assert [(part["thread"], part["allocs"]) for part in bucket["threads"]] == [(3, 3)]
    assert [found["sites"][site]["type"] for site in bucket["sites"]] == ["Token"]


def test_lifetimes_and_ages(server, tmp_path):
    def buckets(*options):
        groups = figures(server, "--by=lifetime", *options)["groups"]
        return [(group["name"], group["blocks"], group["bytes"]) for group in groups]

    assert buckets() == [("freed in under 1 ms", 25, 250), ("live for under 10 s", 2, 8192)]
    assert buckets("--from=4s") == [("freed in under 1 ms", 10, 100)]
    assert buckets("--thread=app") == []
    assert "25  grow (a.c:10)" in show(server, "--by=lifetime")
    assert "--lifetimes=yes" in refusal(Synthetic().write(tmp_path), "--by=lifetime")


def test_the_list_of_snapshots_follows_the_selection(server):
    rows = csv.DictReader(io.StringIO(show(server, "--snapshots", "--format=csv", "--thread=2")))
    expected = [("start", "0"), ("ready", "100"), ("", "50"), ("end", "8242")]
    assert [(row["name"], row["live_bytes"]) for row in rows] == expected
    assert "ready 1.000s 1.07 KiB +1.07 KiB 11 11 0" in " ".join(
        show(server, "--snapshots").split()
    )


def test_csv_has_a_row_for_each_site_and_empty_cells_for_no_record(server):
    [row] = csv.DictReader(
        io.StringIO(show(server, "--format=csv", "--from=ready", "--to=4s", "--thread=2"))
    )
    assert (row["metric"], row["thread_name"], row["line"]) == ("live", "worker-1", "10")
    assert (row["live_bytes"], row["peak_bytes"]) == ("-50", "")
    assert row["stack"] == "grow (a.c:10) < serve (a.c:20)"


def test_lost_bytes_are_known_only_at_searches(tmp_path):
    made = Synthetic(options=["--heapthr:leak-check=full"], features=["leak-check"])
    site = made.held(made.thread("app"), "leak", 10, 9, lost_bytes=90, lost_blocks=9)
    made.snapshot("first", 1000, {site: {"lost_bytes": 20}}, searched=1)
    made.snapshot("between", 2000, {site: {"lost_bytes": 20, "allocs": 5}})
    file = made.write(tmp_path)
    assert figures(file, "--from=first", "--metric=lost")["totals"]["lost_bytes"] == 70
    assert not figures(file)["notes"]
    assert figures(file, "--at=between")["totals"]["lost_bytes"] is None
    assert "Choose from: first" in refusal(file, "--at=between", "--metric=lost")
    made.header["options"] = []
    notes = figures(made.write(tmp_path))["notes"]
    assert "as the search first (1 ms) found it" in notes[0]["text"]
