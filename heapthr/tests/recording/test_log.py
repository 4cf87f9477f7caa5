"""--log-allocs: a replay gives the profile's figures, wherever the log goes."""

import json
import os
import signal
import subprocess
from collections import Counter, defaultdict

import pytest
from harness import TIMEOUT_S, Run, build, profile, tool_command, tool_environment

pytestmark = pytest.mark.both_recorders

QUICK_START = "--read-inline-info=no"

COUNTERS = ["allocs", "allocated_bytes", "frees", "freed_bytes", "live_bytes", "peak_bytes"]


def read(text):
    """The lines for blocks, each with the name of its stack's innermost function."""
    stacks, changes = {}, []
    for line in map(json.loads, text.splitlines()):
        if line["event"] == "start":
            stacks[line["pid"]] = {}
        elif line["event"] == "stack":
            assert line["stack"] not in stacks[line["pid"]]
            stacks[line["pid"]][line["stack"]] = line["frames"][0]["function"]
        else:
            changes.append({**line, "function": stacks[line["pid"]][line["stack"]]})
    return changes


def replay(changes):
    """The counters of each thread and function, and the handoffs."""
    sites, handoffs, live, peak = defaultdict(Counter), Counter(), {}, 0
    for line in changes:
        if line["event"] != "alloc":
            site, size = live.pop(line.get("old_address", line["address"]))
            assert (line["owner"], line.get("old_size", line["size"])) == (site[0], size)
            sites[site].update(frees=1, freed_bytes=size, live_bytes=-size)
            if line["owner"] != line["thread"]:
                handoffs[line["owner"], line["thread"]] += size
        if line["event"] != "free":
            site, size = live[line["address"]] = (line["thread"], line["function"]), line["size"]
            sites[site].update(allocs=1, allocated_bytes=size, live_bytes=size)
        total = sum(site["live_bytes"] for site in sites.values())
        if total > peak:
            peak = total
            for site in sites.values():
                site["peak_bytes"] = site["live_bytes"]
    return {key: +site for key, site in sites.items()}, handoffs


@pytest.fixture
def run(tmp_path):
    def run(scenario, *options, **keywords):
        return profile(tmp_path, QUICK_START, *options, build("logged.c"), scenario, **keywords)

    return run


def test_replay_gives_the_profiles_figures(run, tmp_path):
    figures = run("mix", "--log-allocs=log").figures()
    changes = read((tmp_path / "log").read_text())
    sites, handoffs = replay(changes)
    expected = defaultdict(Counter)
    for site in figures["sites"]:
        counts = Counter({key: site[key] for key in COUNTERS})
        expected[site["thread"], site["frames"][0]["function"]] += counts
    assert sites == expected
    assert handoffs == {(each["from"], each["to"]): each["bytes"] for each in figures["handoffs"]}
    assert sum(line["thread"] > 1 for line in changes) >= 3000
    times = [line["time_us"] for line in changes]
    assert times == sorted(times) and times[0] < times[-1]


def test_min_size_leaves_a_log_that_agrees_with_itself(run, tmp_path):
    run("mix", "--log-allocs=log", "--log-min-size=1K")
    changes = read((tmp_path / "log").read_text())
    replay(changes)
    assert min(min(line["size"], line.get("old_size", 1024)) for line in changes) == 1024
    assert {line["event"] for line in changes} == {"alloc", "realloc", "free"}


@pytest.mark.parametrize(
    "source, arguments",
    [("pool", ["pools.c", "mempool"]), ("pages", ["mappings.c", "every_call"])],
)
@pytest.mark.valgrind_only("--pages-as-heap and pool annotations")
def test_pieces_and_pages(tmp_path, source, arguments):
    options = ["--log-allocs=log", f"--pages-as-heap={'yes' if source == 'pages' else 'no'}"]
    totals = profile(tmp_path, *options, build(arguments[0]), arguments[1]).figures()["totals"]
    changes = read((tmp_path / "log").read_text())
    assert changes[-1]["source"] == source
    allocated = sum(line["size"] for line in changes if line["event"] != "free")
    freed = sum(line.get("old_size", line["size"]) for line in changes if line["event"] != "alloc")
    assert (allocated, freed) == (totals["allocated_bytes"], totals["freed_bytes"])


def allocations_by_process(changes):
    counts = defaultdict(Counter)
    for line in changes:
        if line["event"] == "alloc":
            counts[line["pid"]][line["function"]] += 1
    return sorted(counts.values(), key=len)


FAMILY = [{"after_fork": 2000}] * 2 + [{"before_fork": 1, "after_fork": 2000, "after_exec": 1}]


@pytest.mark.parametrize("name", ["log", "%p.log"])
def test_each_process_has_a_file_and_an_exec_continues_it(run, tmp_path, name):
    run("family", f"--log-allocs={name}", "--trace-children=yes")
    logs = [read(path.read_text()) for path in tmp_path.glob("*log")]
    assert [len({line["pid"] for line in log}) for log in logs] == [1, 1, 1]
    assert allocations_by_process(line for log in logs for line in log) == FAMILY


def start_on_fifo(folder, *arguments):
    os.mkfifo(folder / "fifo")
    command = tool_command("--log-allocs=fifo", "-q", *arguments)
    return subprocess.Popen(command, cwd=folder, env=tool_environment(), stdin=subprocess.PIPE)


def test_processes_share_a_pipe_in_whole_lines(tmp_path):
    with start_on_fifo(tmp_path, "--trace-children=yes", build("logged.c"), "family") as program:
        text = (tmp_path / "fifo").read_text()
    assert program.returncode == 0
    assert allocations_by_process(read(text)) == FAMILY


def test_reader_that_leaves_does_not_end_the_program(tmp_path):
    with start_on_fifo(tmp_path, "--checkpoints=no", build("logged.c"), "waits") as program:
        with open(tmp_path / "fifo") as reader:
            assert any(json.loads(line).get("size") == 444 for line in reader)
        program.communicate(b"\n", timeout=TIMEOUT_S)
    assert program.returncode == 0
    figures = Run(tmp_path, 0, "", "").figures()
    assert figures.sum_in("fresh", "allocs") > 100
    assert "its reader left" in json.dumps(figures["notes"])


def test_log_is_whole_after_a_fatal_signal(run, tmp_path):
    run("aborts", "--log-allocs=log", status=-signal.SIGTERM)
    assert [line["size"] for line in read((tmp_path / "log").read_text())] == [555]


def test_full_disk_ends_the_log_alone(run):
    done = run("mix", "--log-allocs=/dev/full")
    assert "The log of allocations ends early: No space left on device" in done.stderr


@pytest.mark.parametrize(
    "name, why", [("no/such/folder", "No such file or directory"), ("heapthr.out.%p", "profile's")]
)
def test_unusable_name_is_refused_at_the_start(run, name, why):
    done = run("mix", f"--log-allocs={name}", status=1)
    assert why in done.stderr and not done.files
