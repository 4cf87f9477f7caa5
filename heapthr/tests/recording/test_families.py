"""Real families of processes as one report. The right figures are in programs/families.c."""

import json
import subprocess

import pytest
from controlled import control
from harness import TIMEOUT_S, Figures, build, need, profile, report, tool_command, tool_environment

pytestmark = [pytest.mark.both_recorders, pytest.mark.slow]

MB, MIB = 1_000_000, 1 << 20


@pytest.fixture
def run(tmp_path):
    def run(scenario, *options):
        # Output is read to its end, which waits for the children that outlive their parent.
        profile(tmp_path, *options, build("families.c"), scenario)
        return Figures(tmp_path)

    return run


def column(figures, key):
    return [process[key] for process in figures["processes"]]


def kinds(figures):
    return {note["kind"] for note in figures["notes"]}


def test_inherited_blocks_and_shared_mappings_count_once(run, tmp_path):
    figures = run("prefork")
    assert column(figures, "live_bytes") == [10 * MB, MB, MB, MB, 7 * MB]
    assert column(figures, "mapped_bytes") == [100 * MIB, 0, 0, 0, 0]
    assert column(figures, "frees") == [0] * 5
    assert column(figures, "title")[1:] == [f"shop: worker {i}" for i in range(4)]
    assert column(figures, "parent_pid")[1:] == column(figures, "pid")[:1] * 4
    assert figures["totals"]["peak_bytes"] == 20 * MB
    assert kinds(figures) <= {"joint-peak", "mapped"}
    last = figures["processes"][-1]
    assert f"Outlier: process {last['pid']}" in report(tmp_path)
    alone = Figures(last["files"][0])
    assert (alone["totals"]["allocated_bytes"], alone["totals"]["live_bytes"]) == (17 * MB, 7 * MB)
    assert "forked" in kinds(alone)


def test_a_childs_own_peak_is_exact_below_what_its_parent_once_held(run, tmp_path):
    figures = run("in_turn")
    assert column(figures, "own_peak_bytes") == [30 * MB, 5 * MB, 5 * MB, 5 * MB]
    assert [t["thread_peak_bytes"] for t in figures["threads"]] == column(figures, "own_peak_bytes")
    children = Figures(tmp_path, *(f"--process={pid}" for pid in column(figures, "pid")[1:]))
    assert children["totals"]["peak_bytes"] == children.sum_in("spike", "peak_bytes") == 5 * MB
    assert children["least_peak_bytes"] == 5 * MB


def test_what_a_daemon_still_holds_of_its_parents_counts_under_it(run):
    figures = run("daemon")
    assert column(figures, "live_bytes") == [0, 11 * MB, 0, 0]
    assert column(figures, "parent_pid")[1] == column(figures, "pid")[0]
    assert figures["totals"]["allocated_bytes"] == 14 * MB
    assert [t["thread_peak_bytes"] for t in figures["threads"]] == column(figures, "own_peak_bytes")
    assert figures["least_peak_bytes"] == 13 * MB <= figures["totals"]["peak_bytes"] <= 14 * MB


def test_a_memory_file_that_each_process_maps_counts_once(run):
    assert column(run("shared_file"), "mapped_bytes") == [8 * MIB, 0, 0]


@pytest.mark.valgrind_only("it counts pages")
def test_a_shared_mapping_counts_once_as_pages(run):
    figures = run("shared_file", "--pages-as-heap=yes")
    assert figures["totals"]["peak_bytes"] == figures["totals"]["live_bytes"] == 8 * MIB


def test_snapshots_of_one_name_make_a_window(run, tmp_path):
    whole = run("window", "--lifetimes=yes")
    assert whole.sum_in("keep", "live_bytes") == 10 * MB + 1000
    window = Figures(tmp_path, "--from=before", "--to=after")
    assert [window.sum_in("keep", "live_bytes", thread) for thread in (1, 2)] == [
        2 * MB - 1400,
        4 * MB,
    ]
    first, second = (f"--process={pid}" for pid in column(whole, "pid")[1:])
    survivors = Figures(
        tmp_path, "--from=before", "--to=after", "--metric=survivors", first, second
    )
    assert survivors.sum_in("keep", "survivor_bytes") == 6 * MB
    peak = Figures(tmp_path, "--from=before", "--to=after", "--metric=peak", first)
    assert (peak["totals"]["peak_bytes"], peak.sum_in("spike", "peak_bytes")) == (
        5 * MB - 700,
        5 * MB,
    )
    typed = Figures(whole["processes"][1]["files"][0])["sites"]
    assert [site["live_bytes"] for site in typed if site["type"] == "Table"] == [4 * MB]


@pytest.mark.parametrize(
    ("scenario", "live"),
    [("prefork", [10 * MB, MB, MB, MB, 7 * MB]), ("daemon", [0, 11 * MB, 0, 0])],
)
def test_a_search_counts_an_inherited_block_once(run, scenario, live):
    figures = run(scenario, "--leak-check=yes")
    found = zip(column(figures, "lost_bytes"), column(figures, "reachable_bytes"))
    assert list(map(sum, found)) == live
    assert sum(entry["bytes"] for entry in figures["kept"]) == figures["totals"]["reachable_bytes"]


def test_a_process_that_execs_is_one_process(run):
    figures = run("exec_child", "--trace-children=yes")
    assert column(figures, "live_bytes") == [2 * MB, MB]
    assert column(figures, "allocated_bytes") == [2 * MB, 7 * MB]
    assert figures["totals"]["peak_bytes"] == 8 * MB
    assert kinds(figures) == {"joint-peak"}


def test_the_summary_tells_of_children_that_were_not_followed(tmp_path):
    assert "--trace-children=yes" in profile(tmp_path, build("families.c"), "exec_child").stderr
    assert "--trace-children" not in profile(tmp_path, build("families.c"), "in_turn").stderr


def test_multiprocessing_gets_the_hint(tmp_path):
    script = (
        "import multiprocessing as m; p = m.get_context('spawn').Process(); p.start(); p.join()"
    )
    assert "--trace-children=yes" in profile(tmp_path, need("python3"), "-c", script).stderr


def test_control_of_a_tree(tmp_path):
    command = tool_command("-q", build("families.c"), "serve")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, env=tool_environment(), **pipes) as server:
        assert server.stdout.readline() == b"ready\n"
        status = json.loads(control("status", server.pid, "--tree", "--json"))
        pids = [str(process["pid"]) for process in status["processes"]]
        assert (len(pids), status["live_bytes"]) == (3, 12 * MB)
        listed = [line for line in control("list").splitlines() if line.split()[0] in pids]
        assert listed[0].endswith("families serve")
        assert [line.index("shop: worker") for line in listed[1:]] == [listed[0].index("/") + 2] * 2
        top = control("top", server.pid, "--tree", "--count=1")
        assert "11.4 MiB live in 3 processes" in top and top.count("shop: worker") == 2
        assert control("snapshot", server.pid, "now", "--tree").count("took snapshot now") == 3
        assert Figures(tmp_path, "--at=now")["totals"]["live_bytes"] == 12 * MB
        server.communicate(timeout=TIMEOUT_S)
    assert "no process" in control("stop", server.pid, "--tree", status=2)
