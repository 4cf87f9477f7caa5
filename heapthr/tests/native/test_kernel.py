"""--kernel=yes: page faults by site, and the kernel's time on memory.

A count's right value is a size in kernel_work.c over the size of a page.
"""

import gzip
import mmap
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from attaching import Program, attached
from collectors import collector_of
from harness import (
    NATIVE,
    Figures,
    Run,
    build,
    execute,
    need,
    profile,
    profile_once,
    program_environment,
    report,
    tool_command,
)

pytestmark = [pytest.mark.native_only, pytest.mark.slow]

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def sees_kernel():
    """By the rules of perf_event_open(2), and by whether a container's filter may be in the way."""
    status = dict(
        line.partition(":\t")[::2] for line in Path("/proc/self/status").read_text().splitlines()
    )
    is_admin = int(status["CapEff"], 16) >> 21 & 1
    return is_admin or (PARANOID <= 1 and status["Seccomp"] == "0")


privileged = pytest.mark.skipif(not sees_kernel(), reason="the kernel's stacks are hidden here")


def pages(mebibytes):
    return pytest.approx((mebibytes << 20) // mmap.PAGESIZE, rel=0.01)


def notes(figures):
    return {note["kind"]: note["text"] for note in figures["notes"]}


def own_frames(site):
    return [frame["function"] for frame in site["frames"] if frame["object"] != "[kernel]"]


def time_of(figures, function, thread=None, work=None):
    return sum(
        site["kernel_time_us"]
        for site in figures["sites"]
        if own_frames(site)[:1] == [function]
        and thread in (None, site["thread"])
        and work in (None, *(frame["function"] for frame in site["frames"]))
    )


@pytest.fixture
def recorded(recorder, tmp_path_factory):
    """Runs one mode of the program, once for all tests."""

    def run(mode, *options):
        program = build("kernel_work.c")
        return profile_once(recorder, tmp_path_factory, "--kernel=yes", *options, program, mode)

    return run


@privileged
def test_faults_go_to_the_site_of_the_block_or_mapping(recorded):
    figures = recorded("fill").figures("--metric=faults")
    assert figures.sum_in("table", "faults", thread=1) == pages(100)
    assert figures.sum_in("region", "faults") == pages(16)
    assert figures.sum_in("input", "faults") == pages(8)  # Within read.
    assert figures.sum_in("untouched", "faults") <= 2
    assert figures["totals"]["faults"] == pages(124)
    assert not {"kernel", "kernel-lost"} & notes(figures).keys()


@privileged
def test_all_faults_are_about_those_that_the_kernel_counts(tmp_path):
    command = tool_command("--kernel=yes", build("kernel_work.c"), "churn")
    done = execute([need("time"), "--format=%R", *command], cwd=tmp_path)
    totals = Run(tmp_path, 0, "", "").figures()["totals"]
    # The command's own start comes before the recording.
    assert 0 <= int(done.stderr.split()[-1]) - totals["faults"] - totals["other_faults"] < 4000


@privileged
def test_sites_that_take_turns_at_an_address_are_told_apart(recorded):
    figures = recorded("turns").figures()
    for thread in (2, 3, 4):
        # malloc's header takes a page of each block, and pushes the last bytes onto one more.
        assert figures.sum_in("untouched", "faults", thread) == pytest.approx(1000, abs=10)
        written = 1000 * ((40 << 12) // mmap.PAGESIZE + 1)
        assert figures.sum_in("buffer", "faults", thread) == pytest.approx(written, abs=10)
    assert time_of(figures, "buffer", work="(munmap)") > 0


@privileged
def test_pages_that_the_allocator_touches_go_to_the_new_block(recorded):
    figures = recorded("small").figures()
    assert figures.sum_in("node", "faults") == pages(64)  # With their headers, 64 bytes each.
    assert figures.sum_in("cleared", "faults") == pages(16)


@privileged
def test_time_goes_to_the_thread_that_spent_it_under_the_stack_of_the_block(recorded):
    figures = recorded("fill").figures("--metric=kernel-time")
    filler = figures.thread("filler")["number"]
    assert time_of(figures, "table", filler, "(page fault)") > 0
    assert time_of(figures, "table", filler, "handle_mm_fault") > 0
    assert time_of(figures, "table", 1, "handle_mm_fault") <= 1000  # malloc's header.
    assert time_of(figures, "table", filler, "(munmap)") == 0
    assert time_of(recorded("churn").figures(), "buffer", 1, "(munmap)") > 0
    frames = [frame for site in figures["sites"] for frame in site["frames"]]
    assert {frame["offset"] for frame in frames if frame["object"] == "[kernel]"} == {None}


@privileged
def test_windows_and_diffs(recorded):
    run = recorded("fill")
    assert run.figures("--to=filled", "--metric=faults")["totals"]["faults"] == pages(100)
    assert run.figures("--from=filled", "--metric=faults")["totals"]["faults"] == pages(24)
    diff = recorded("churn").figures(f"--diff={run.file}", "--metric=faults")
    assert diff["totals"]["faults"] == pages(400 - 124)
    assert diff["kernel_advice"] == []


@privileged
@pytest.mark.parametrize(
    ("mode", "function", "remedy"),
    [("churn", "buffer", "reuse"), ("fill", "table", "huge-pages"), ("small", "node", "huge-heap")],
)
def test_the_report_names_the_site_and_its_remedy(recorded, mode, function, remedy):
    first, *others = recorded(mode).figures()["kernel_advice"]
    assert (first["name"].split()[0], first["remedy"]) == (function, remedy)
    assert not any(other["name"].startswith("untouched") for other in others)
    lines = report(recorded(mode).file).splitlines()
    assert any(f" {remedy} " in line and function in line for line in lines)


@privileged
def test_the_remedy_for_churn_works(tmp_path):
    settings = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}
    run = profile(tmp_path, "--kernel=yes", build("kernel_work.c"), "churn", env=settings)
    figures = run.figures()
    assert figures.sum_in("buffer", "faults") == pages(40)
    assert "reuse" not in [found["remedy"] for found in figures["kernel_advice"]]


@privileged
def test_every_format_has_the_kernel_frames(recorded, tmp_path):
    file = recorded("churn").file
    for name in ("text", "folded", "svg", "csv", "callgrind", "pprof"):
        report(file, "--metric=kernel-time", f"--format={name}", "-o", tmp_path / name)
        content = (tmp_path / name).read_bytes()
        assert b"handle_mm_fault" in (gzip.decompress(content) if name == "pprof" else content)
    assert ";main;churn;buffer;(page fault);" in (tmp_path / "folded").read_text()
    assert "kernel-time microseconds" in report(file, "--metric=kernel-time", "--format=trace")
    assert "counts faults" in report(file, "--metric=faults", "--format=massif", status=2)


@privileged
def test_groups_filters_and_limits_look_past_the_kernel_frames(recorded):
    run = recorded("churn")
    whole = time_of(run.figures(), "buffer")
    first = run.figures("--metric=kernel-time", "--by=function")["groups"][0]
    assert (first["name"], first["kernel_time_us"]) == ("buffer", whole)
    assert time_of(run.figures("--alloc-fn=buffer"), "churn", work="(page fault)") == time_of(
        run.figures(), "buffer", work="(page fault)"
    )
    assert time_of(run.figures("--ignore-fn=buffer"), "buffer") == 0
    assert "buffer" in report(run.file, "--fail-if=kernel-time>1ms", status=1)
    report(run.file, "--fail-if=kernel-time>1h", "--fail-if=faults>1M")
    assert "not a time" in report(run.file, "--fail-if=kernel-time>1M1", status=2)


@privileged
def test_a_forked_child_has_its_own_faults(recorded):
    run = recorded("family")
    assert len(run.files) == 2  # The child that only execs leaves none.
    joint = Figures(run.folder, "--metric=faults")
    parent, child = sorted(joint["processes"], key=lambda process: process["start_ms"])
    assert (parent["faults"], child["faults"]) == (pages(16), pages(12))
    assert joint.sum_in("table", "faults") == pages(24)


@privileged
def test_an_attach_counts_older_blocks_apart(tmp_path):
    with Program(build("kernel_work.c"), "on-demand") as program:
        program.ask("before")
        with attached(tmp_path, program.pid, "--kernel=yes") as recording:
            program.ask("during")
    figures = recording.figures()
    assert figures["totals"]["faults"] == figures.sum_in("buffer", "faults") == pages(16)
    assert (8 << 20) <= figures["totals"]["other_faults"] * mmap.PAGESIZE < (12 << 20)
    assert "older than the attach" in notes(figures)["kernel-blocks"]


@privileged
def test_sampling_counts_large_blocks_exactly_and_small_ones_apart(recorded):
    assert recorded("fill", "--sample").figures().sum_in("table", "faults") == pages(100)
    figures = recorded("small", "--sample").figures()
    assert figures["totals"]["faults"] == 0
    assert figures["totals"]["other_faults"] * mmap.PAGESIZE >= 80 << 20
    assert "smaller blocks" in notes(figures)["kernel-blocks"]


@privileged
def test_lost_samples_are_noted(tmp_path):
    command = tool_command("--kernel=yes", build("kernel_work.c"), "flood")
    with Program(*command, cwd=tmp_path) as program:
        collector = collector_of(program)
        os.kill(collector, signal.SIGSTOP)
        try:
            program.ask("now")
        finally:
            os.kill(collector, signal.SIGCONT)
        program.communicate()
    assert "too low" in notes(Run(tmp_path, 0, "", "").figures())["kernel-lost"]


@privileged
@pytest.mark.skipif(os.geteuid() or PARANOID != 2, reason="needs root, and the usual sysctl")
def test_an_unprivileged_user_gets_faults_and_their_time():
    with tempfile.TemporaryDirectory() as name:
        folder, tools = Path(name), Path(os.environ["HEAPTHR_LIB"])
        folder.chmod(0o777)
        for file in (tools / "heapthr-native", tools / "heapthr_agent.so", build("kernel_work.c")):
            shutil.copy(file, folder)
        command = [folder / "heapthr-native", "--kernel=yes", "./kernel_work", "fill"]
        nobody = {"user": 65534, "group": 65534, "extra_groups": []}
        done = execute(command, cwd=folder, env=program_environment(), **nobody)
        figures = Run(folder, 0, "", "").figures()
    assert "kernel.perf_event_paranoid" in done.stderr
    assert "kernel.perf_event_paranoid" in notes(figures)["kernel"]
    assert figures.sum_in("table", "faults") == pages(100)
    assert figures.sum_in("input", "faults") <= 2
    assert time_of(figures, "table", figures.thread("filler")["number"], "(page fault)") > 0


@pytest.mark.parametrize("action", ["refuses", "kills"])
def test_where_it_is_forbidden_the_rest_is_recorded(tmp_path, action):
    without_perf = build("without_call.c", "-DFORBIDDEN=SYS_perf_event_open")
    command = [without_perf, action, *NATIVE, "--kernel=yes", build("kernel_work.c")]
    done = execute([*command, "small"], cwd=tmp_path)
    assert done.returncode == 0
    assert "perf_event_open failed" in done.stderr
    run = Run(tmp_path, 0, "", "")
    assert run.figures().sum_in("cleared", "allocs") == 256
    assert "seccomp" in report(run.file, "--metric=faults", status=2)


def test_a_profile_without_it_names_the_option(tmp_path):
    file = profile(tmp_path, need("true")).file
    assert "--kernel=yes" in report(file, "--metric=kernel-time", status=2)
