"""Several profiles as one report, on files written from docs/file-format.md."""

import gzip
import json
import lzma
import os

import pytest
from report import progress
from report.formats import FORMATS
from synthetic import Synthetic, call, figures, refusal, show

MB, SECOND = 1_000_000, 1_000_000


def counters(size):
    return {"allocs": int(size > 0), "allocated_bytes": size}


def parent(size=10 * MB, **header):
    """Process 1000, which holds `size` bytes from `load` for its ten seconds."""
    made = Synthetic(**header)
    made.held(made.thread("app", lwp=made.header["pid"]), "load a.c:1 < main a.c:9", size)
    made.timeline({0: [size] * 10})
    made.add("process", run=made.header["start_unix_us"], parent_pid=made.header["parent_pid"])
    return made


def child(pid, own, start_s=1, end_s=9, keeps=10 * MB, title="app: worker", low=None, **header):
    """Holds `own` bytes from `serve` from its fork on, and `keeps` of its parent's at its end."""
    made = Synthetic(**{"pid": pid, "parent_pid": 1000, "time_us": end_s * SECOND, **header})
    thread, fork_us = made.thread("app", lwp=pid), start_s * SECOND
    freed = {"freed_bytes": 10 * MB - keeps, "frees": int(not keeps)}
    old = made.site(thread, "load a.c:1 < main a.c:9", inherited=1, **counters(10 * MB), **freed)
    new = made.held(thread, "serve a.c:2 < main a.c:9", own)
    made.snapshot("fork", fork_us, {old: counters(10 * MB)})
    run = made.header["start_unix_us"]
    made.add("process", title=title, run=run, parent_pid=1000, own_peak_time_us=fork_us)
    made.add("forks", pid=1000, time_us=fork_us, thread=thread)
    made.add("own_peaks", site=new, peak_bytes=own, thread_peak_bytes=own)
    levels = {"high": own, "low": own if low is None else low, "end": own, "inherited": keeps}
    made.add("own_timeline", start_us=fork_us, width_us=SECOND, **levels)
    return made


def write(folder, *profiles):
    folder.mkdir(exist_ok=True)
    for made in profiles:
        made.write(folder, f"heapthr.out.{made.header['pid']}")
    return folder


@pytest.fixture
def server(tmp_path):
    workers = [child(1001 + i, MB, title=f"app: worker {i}") for i in range(4)]
    return write(tmp_path / "run", parent(), *workers, child(1005, 7 * MB, title="app: worker 4"))


def by_pid(report, key="live_bytes"):
    return {process["pid"]: process[key] for process in report["processes"]}


def notes(report):
    return {note["kind"]: note["text"] for note in report["notes"]}


def test_each_process_has_its_own_blocks(server):
    report = figures(server)
    assert by_pid(report) == {1000: 10 * MB, **dict.fromkeys(range(1001, 1005), MB), 1005: 7 * MB}
    assert report["totals"]["peak_bytes"] == report["totals"]["allocated_bytes"] == 21 * MB
    assert report["processes"][1]["parent_pid"] == 1000
    assert {(s["pid"], s["frames"][0]["function"]) for s in report["sites"] if s["pid"] < 1002} == {
        (1000, "load"),
        (1001, "serve"),
    }
    assert "is exact" in notes(report)["joint-peak"]
    assert figures(*server.iterdir())["sites"] == report["sites"]


def test_text_folds_workers_and_names_the_outlier(server):
    text = " ".join(show(server).split())
    assert "app: worker * (4 processes) 3.81 MiB" in text
    assert "Outlier: process 1005 has 6.68 MiB at its own peak" in text
    assert "1003 app: worker 2" in " ".join(show(server, "--by=process").split())
    assert f"app: worker * (4 processes);main;serve {4 * MB}\n" in show(server, "--format=folded")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("options", [[], ["--by=process"], ["--from=2s"], ["--focus=serve"]])
def test_every_format(server, format, options):
    done = call(server, f"--format={format}", "--metric=allocated", *options)
    assert done.status == 0, done.stderr
    assert options == ["--from=2s"] or b"app: worker" in done.data or format == "pprof"


@pytest.mark.parametrize("format", FORMATS)
def test_a_windows_peak_in_every_format(server, format):
    done = call(server, f"--format={format}", "--metric=peak", "--from=start")
    assert done.status == 0, done.stderr


@pytest.mark.slow
def test_the_page_has_pools_of_processes(page, server):
    page.open(server)
    assert page.total == 21 * MB
    names = ["./app", "app: worker * (4 processes)", "app: worker 4outlier"]
    assert [row[0] for row in page.rows("processes")] == names
    assert page.rows("threads") == []  # Each process has one.
    assert page.shares()["load"] == pytest.approx(10 / 21, abs=0.01)
    page.click("#processes tbody tr", "4 processes")
    assert [row[1] for row in page.rows("processes", ".chosen")[1:]] == [
        str(pid) for pid in range(1001, 1005)
    ]


def test_choosing_processes(server):
    assert by_pid(figures(server, "--process=1005", "--process=1000"), "peak_bytes") == {
        1000: 10 * MB,
        1005: 7 * MB,
    }
    assert figures(server, "--process=*worker*")["totals"]["live_bytes"] == 11 * MB
    assert "Did you mean '*worker*'" in refusal(server, "--process=worker")
    assert "matches no process" in refusal(server, "--process=7")


def test_workers_that_never_meet_do_not_add_up(tmp_path):
    write(tmp_path, parent(), child(1001, 5 * MB, 1, 3), child(1002, 6 * MB, 4, 6))
    report = figures(tmp_path)
    assert by_pid(report, "peak_bytes") == {1000: 10 * MB, 1001: 0, 1002: 6 * MB}
    assert by_pid(report, "own_peak_bytes")[1001] == 5 * MB
    assert report["header"]["peak_time_us"] == 4 * SECOND


def test_a_peak_that_may_be_lower_says_by_how_much(tmp_path):
    write(tmp_path, *(child(pid, 4 * MB, 1, 1, keeps=10 * MB, low=MB) for pid in (1001, 1002)))
    report = figures(tmp_path)
    assert (report["least_peak_bytes"], report["totals"]["peak_bytes"]) == (15 * MB, 18 * MB)
    assert "up to 2.86 MiB (16.7%) lower" in notes(report)["joint-peak"]
    assert "parent (1000)" in notes(report)["missing-parent"]


def test_the_oldest_that_still_holds_it_inherits(tmp_path):
    heirs = [child(1001, MB, 1, 20, keeps=0), child(1002, MB, 2, 18), child(1003, MB, 3, 19)]
    report = figures(write(tmp_path, parent(), *heirs))
    assert by_pid(report) == {1000: 0, 1001: MB, 1002: 11 * MB, 1003: MB}
    assert report["totals"]["peak_bytes"] == report["totals"]["allocated_bytes"] == 13 * MB


def test_a_window_leaves_out_what_ended_before_it(tmp_path):
    first = parent()
    first.snapshot("later", 5 * SECOND, {0: counters(10 * MB)})
    write(tmp_path, first, child(1001, 5 * MB, 1, 3), child(1002, 6 * MB, 6, 8))
    assert by_pid(figures(tmp_path, "--from=later")) == {1000: 0, 1001: 0, 1002: 6 * MB}
    peak = figures(tmp_path, "--from=later", "--metric=peak")
    assert by_pid(peak, "peak_bytes") == {1000: 0, 1001: 0, 1002: 6 * MB}
    assert figures(tmp_path, "--at=later")["totals"]["live_bytes"] == 10 * MB


@pytest.mark.parametrize("end_s", [10, 9])  # A worker ends before its server does.
def test_growth_is_found_in_its_process(tmp_path, end_s):
    leaking = child(1001, (end_s - 1) * MB, end_s=end_s)
    for second in range(2, end_s):
        leaking.snapshot(None, second * SECOND, {1: counters((second - 1) * MB)})
    leaking.tables["own_timeline"] = [
        {
            "start_us": s * SECOND,
            "width_us": 1,
            **dict.fromkeys(("high", "low", "end"), (s - 1) * MB),
        }
        for s in range(1, end_s + 1)
    ]
    server = parent()
    server.snapshot(None, 9_600_000, {0: counters(10 * MB)})
    [growing] = figures(write(tmp_path, server, leaking, child(1002, MB)))["growing"]
    assert (growing["name"], growing["pids"][0]) == ("serve (a.c:2)", 1001)


def test_diff_and_gates_match_processes_by_kind(tmp_path, server):
    later = {"start_unix_us": 1_800_000_000_000_000}
    workers = [child(2001 + i, 4 * MB, title=f"app: worker {i}", **later) for i in range(3)]
    new = write(tmp_path / "new", parent(**later), *workers)
    pools = figures(new, f"--diff={server}")["processes"]
    assert [(p["title"], p["processes"], p["live_bytes"]) for p in pools] == [
        ("./app", 1, 0),
        ("app: worker *", 3, MB),
    ]
    assert "app: worker * (3 processes)" in show(new, f"--diff={server}")
    assert call(new, f"--diff={server}", "--fail-if=total:peak>5%").status == 0
    assert call(new, f"--diff={server}", "--fail-if=total:peak>4%").status == 1
    assert "process 1005 app: worker 4" in call(server, "--fail-if=live>5M").stderr


def test_a_folder_as_users_have_it(server):
    clean = figures(server)
    (server / "copy.gz").write_bytes(gzip.compress((server / "heapthr.out.1001").read_bytes()))
    child(1005, 3 * MB, end_s=4, reason="request").write(server, "z.numbered.1")
    (server / "valgrind.log").write_text("==1000== heapthr\n")
    (server / "empty.log").touch()
    (server / ".heapthr-1001-0000abcd.tmp").write_text("# callgrind format\n")
    (server / "older").mkdir()
    os.mkfifo(server / "pipe")
    show(server, "--format=callgrind", "-o", server / "report.callgrind")
    report = figures(server)
    assert by_pid(report) == by_pid(clean)
    assert set(notes(report)) == {"other-files", "joint-peak"}
    assert "valgrind.log" in notes(report)["other-files"]
    assert "would overwrite" in refusal(server, "-o", server / "heapthr.out.1002")


@pytest.mark.parametrize("spoil", [lambda data: data[:-40], lambda data: b"", lzma.compress])
def test_a_profile_that_cannot_be_read_is_named_and_voids_a_gate(server, spoil):
    file = server / "heapthr.out.1005"
    file.write_bytes(spoil(file.read_bytes()))
    assert "heapthr.out.1005" in notes(figures(server))["unread-files"]
    assert "heapthr.out.1005" in refusal(server, "--fail-if=total:live>1G")


def test_folders_without_a_profile(tmp_path):
    write(tmp_path / "run", parent())
    assert "Subfolders" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "run", tmp_path / "gone")
    assert figures(tmp_path / "run") == figures(tmp_path / "run" / "heapthr.out.1000")


def test_unrelated_runs_get_a_note(tmp_path):
    next_day = {"start_unix_us": 1_700_086_400_000_000}
    parent().write(tmp_path, "one")
    parent(3 * MB, **next_day).write(tmp_path, "two")
    report = figures(tmp_path)
    assert "2 unrelated runs" in notes(report)["unrelated-runs"]
    assert (report["totals"]["peak_bytes"], report["totals"]["live_bytes"]) == (10 * MB, 13 * MB)


def test_old_files_count_what_a_child_added(tmp_path):
    first, second = parent(), Synthetic(pid=1001, parent_pid=1000, time_us=9 * SECOND)
    del first.tables["process"]
    second.held(second.thread("app", lwp=1001), "load a.c:1 < main a.c:9", 12 * MB)
    second.snapshot("fork", SECOND, {0: counters(10 * MB)})
    second.timeline({0: [10 * MB] + [12 * MB] * 8})
    report = figures(write(tmp_path, first, second))
    assert by_pid(report) == by_pid(report, "peak_bytes") == {1000: 10 * MB, 1001: 2 * MB}
    assert set(notes(report)) == {"old-files", "joint-peak"}


def test_a_childs_own_report_keeps_its_totals(server):
    report = figures(server / "heapthr.out.1005")
    assert report["totals"]["live_bytes"] == 17 * MB and "processes" not in report
    assert "child of process 1000" in notes(report)["forked"]
    assert "inherited: 9.54 MiB" in notes(report)["forked"]


def test_titles_stay_text(tmp_path):
    write(tmp_path, parent(), child(1001, MB, title="=a;\x1b[2J\n</script>"))
    for format in ("text", "csv", "folded", "svg", "callgrind", "massif"):
        assert "\x1b" not in show(tmp_path, f"--format={format}")
    assert json.loads(show(tmp_path, "--format=trace"))["traceEvents"]


def test_progress_counts_files(server, monkeypatch):
    monkeypatch.setattr(progress, "start", lambda: setattr(progress, "_due", 0))
    monkeypatch.setattr(progress, "_PAUSE_S", 0)
    assert "reading 6 files... 50%" in call(server).stderr
