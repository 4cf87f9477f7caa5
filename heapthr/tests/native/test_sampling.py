"""--sample: estimates without bias, margins that hold, and a program that never waits.

Every run and thread draws other samples. So a single estimate is allowed three margins, and a share
of estimates some room below 95%: either fails by chance in far less than one run in a million.
"""

import os
import re
import signal
import statistics

import pytest
from attaching import Program, attached
from collectors import collector_of
from controlled import control, status_of
from harness import (
    NATIVE,
    PRINT,
    Figures,
    Run,
    build,
    execute,
    program_environment,
    report,
)

pytestmark = pytest.mark.native_only

THREADS = range(2, 202)
MIXED = range(1, 6001, 50)
# For each function of a thread in `many`: its allocations, their bytes, and the bytes left live.
MANY = {
    "tiny": (8000, 8000 * 24, 8000 * 24),
    "empty": (2000, 0, 0),
    "mixed": (len(MIXED), sum(MIXED), sum(MIXED)),
    "rare": (1, 3000, 3000),
    "nearly_large": (10, 57_000, 57_000),
    "large": (1, 8192, 8192),
    "resized": (100, 505_000, 10_000),
    "replace": (8100, 8100 * 500, 400 * 500),
}
COUNTERS = "allocs", "allocated_bytes", "live_bytes"
LIVE = sum(live for *_, live in MANY.values())
KEPT = 20_000 * 100


def sample(folder, load, *options, status=0, **keywords):
    done = execute([NATIVE[0], *options, build("sampled.c"), load], cwd=folder, **keywords)
    assert done.returncode == status, done.stderr
    return Run(folder, status, done.stdout, done.stderr)


def run_many(folder, **keywords):
    return sample(folder, "many", "--sample=8K", "--lifetimes=yes", **keywords)


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    return run_many(tmp_path_factory.mktemp("many"))


@pytest.fixture(scope="module")
def of_many(many):
    return many.figures()


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    return sample(folder, "handed_over", "--sample=4K")


def is_near(entry, key, right):
    return abs(entry[key] - right) <= 3 * entry["margins"][key]


def assert_margins_hold(entries, key, right):
    held = [abs(entry[key] - right) <= entry["margins"][key] for entry in entries]
    assert statistics.mean(held) >= 0.86, key


def assert_no_bias(estimates, right):
    error = statistics.stdev(estimates) / len(estimates) ** 0.5
    assert abs(statistics.mean(estimates) - right) <= 6.5 * error


def of_each_thread(figures, function, key):
    sums = dict.fromkeys(THREADS, 0)
    for site in figures.sites_in(function):
        sums[site["thread"]] += site[key]
    return list(sums.values())


def assert_many_has_no_bias(figures):
    for function, rights in MANY.items():
        for key, right in zip(COUNTERS, rights):
            # Among mixed sizes, a count hangs on a few rare samples, and its error is unknown.
            if key != "allocs" or function not in ("mixed", "resized"):
                assert_no_bias(of_each_thread(figures, function, key), right)


def test_estimates_have_no_bias_and_large_blocks_are_exact(of_many):
    assert of_many["header"]["sample_bytes"] == 8192
    assert_many_has_no_bias(of_many)
    assert set(of_each_thread(of_many, "large", "live_bytes")) == {8192}
    assert set(of_each_thread(of_many, "resized", "live_bytes")) == {10_000}


@pytest.mark.slow
@pytest.mark.parametrize("library", ["jemalloc.so.2", "tcmalloc_minimal.so.4", "mimalloc.so.2"])
def test_another_allocator_adds_no_bias(tmp_path, library):
    done = run_many(tmp_path, env=program_environment(LD_PRELOAD=f"lib{library}"))
    assert "cannot be preloaded" not in done.stderr
    assert_many_has_no_bias(done.figures())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compiler", "flags", "preload", "reached"),
    [
        ("g++", [], "", "heapthr_agent"),
        ("g++", ["-fno-plt", "-Wl,-z,now"], "", "heapthr_agent"),
        ("clang++", ["-stdlib=libc++", "-fsized-deallocation"], "", "heapthr_agent"),
        ("g++", ["-DOWN_DELETE"], "", "libstdc++"),
        ("g++", ["-DOWN_MALLOC"], "", "libstdc++"),
        ("g++", [], "libjemalloc.so.2", "heapthr_agent"),
        ("g++", [], "libtcmalloc_minimal.so.4", "heapthr_agent"),
        ("g++", [], "libmimalloc.so.2", "heapthr_agent"),
    ],
)
def test_operators_add_no_bias_and_skip_no_function_of_the_program(
    tmp_path, compiler, flags, preload, reached
):
    program = build("sampled_operators.cpp", "-ldl", *flags, compiler=compiler)
    environment = program_environment(LD_PRELOAD=preload)
    throws = [] if "mimalloc" in preload else ["throw"]  # Its `new` aborts instead.
    done = execute([NATIVE[0], "--sample=2K", program, *throws], cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    assert "cannot be preloaded" not in done.stderr
    assert os.path.basename(done.stdout).startswith(reached)
    figures = Run(tmp_path, 0, done.stdout, done.stderr).figures()
    for function, n_kept in (("objects", 40_000), ("arrays", 0)):
        [site] = figures.sites_in(function)
        assert is_near(site, "allocated_bytes", 100_000 * 48)
        assert is_near(site, "live_bytes", n_kept * 48)
    assert figures.sites_in("arrays")[0]["live_bytes"] == 0


def test_margins_hold_over_many_seeds_and_are_not_much_wider(of_many):
    threads = of_many["threads"][1:]
    for key, *rights in list(zip(COUNTERS, *MANY.values()))[1:]:
        assert_margins_hold(threads, key, sum(rights))
    for function in ("nearly_large", "replace"):
        assert_margins_hold(of_many.sites_in(function), "allocs", MANY[function][0])
    for function in ("mixed", "rare", "nearly_large", "resized", "replace"):
        for key, right in zip(COUNTERS[1:], MANY[function][1:]):
            assert_margins_hold(of_many.sites_in(function), key, right)
    spread = statistics.stdev(thread["live_bytes"] for thread in threads)
    assert statistics.mean(thread["margins"]["live_bytes"] for thread in threads) < 5 * spread


def test_peak_reads_high_within_its_margin_and_the_report_says_so(many):
    threads = many.figures("--to=middle", "--metric=thread-peak")["threads"][1:]
    right = LIVE - 4000 * 24
    assert statistics.mean(thread["thread_peak_bytes"] for thread in threads) > 1.05 * right
    assert_margins_hold(threads, "thread_peak_bytes", right)
    assert "A peak reads high" in many.stderr


@pytest.mark.slow
def test_windows_survivors_and_labels(many):
    threads = many.figures("--from=middle", "--metric=survivors")["threads"][1:]
    rights = {"live_bytes": 96_000, "freed_bytes": 50_000, "survivor_bytes": 146_000}
    for key, right in rights.items():
        assert_no_bias([thread[key] for thread in threads], right)
        assert_margins_hold(threads, key, right)
    groups = {group["name"]: group for group in many.figures("--by=label")["groups"]}
    assert is_near(groups["late"], "live_bytes", len(THREADS) * 96_000)


@pytest.mark.slow
def test_diff_of_two_seeds_is_within_its_margin(many, of_many, tmp_path):
    diff = Figures(run_many(tmp_path).file, f"--diff={many.file}", "--metric=live")["totals"]
    assert is_near(diff, "live_bytes", 0)
    alone = of_many["totals"]["margins"]["live_bytes"]
    assert diff["margins"]["live_bytes"] == pytest.approx(2**0.5 * alone, rel=0.1)


def test_text_gives_the_margins_of_the_json(many, of_many):
    text = report("--thread=2", "--metric=live", many.file, env={**os.environ, "COLUMNS": "200"})
    margin = of_many.thread(2)["margins"]["live_bytes"]
    shown = f"{margin / 1024:.0f} KiB"
    assert "These figures are estimates" in text
    assert re.search(rf"margin.*\n +2 .* KiB +{shown} ", text)
    assert re.search(rf"(\+-|± ){shown} +thread 2 ", text)
    assert re.search(r"(\+-|± )[\d.]+ KiB +\S+ replace ", text)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["csv", "svg", "html", "callgrind", "massif", "trace", "pprof"])
def test_every_format_says_that_it_estimates(small, tmp_path, name):
    out = tmp_path / "out"
    done = execute([*PRINT, f"--format={name}", "-o", out, small.file])
    assert done.returncode == 0
    assert b"are estimates" in done.stderr.encode() + out.read_bytes()


def test_gate_within_the_margin_is_undecided(small):
    totals = small.figures()["totals"]
    value, margin = totals["allocated_bytes"], totals["margins"]["allocated_bytes"]
    report(f"--fail-if=total:allocated>{value + 2 * margin}", small.file)
    report(f"--fail-if=total:allocated>{value - 2 * margin}", small.file, status=1)
    for limit in (f"total:allocated>{value + margin // 2}", f"allocated>{value - margin // 2}"):
        assert "within the margin" in report(f"--fail-if={limit}", small.file, status=2)


def test_what_a_sample_cannot_tell_is_null_or_refused(of_many, small, tmp_path):
    assert of_many["totals"]["temporary"] is None
    for metric in ("temporary", "lost"):
        assert "is a sample" in report(f"--metric={metric}", small.file, status=2)
    for option in ("--leak-check=yes", "--log-allocs=log"):
        assert "one of the two" in sample(tmp_path, "many", "--sample", option, status=1).stderr
    for size in ("", "0", "1023", "2G", "lots"):
        assert "from 1K to 1G" in sample(tmp_path, "many", f"--sample={size}", status=1).stderr


def test_handoffs_and_types_are_scaled_and_frees_take_all_back(small):
    figures = small.figures()
    [site] = [site for site in figures.sites_in("keep") if site["allocs"]]
    assert is_near(site, "allocated_bytes", KEPT)
    assert (site["type"], site["live_bytes"], site["live_blocks"]) == ("Item", 0, 0)
    [handoff] = figures["handoffs"]
    assert (handoff["from"], handoff["to"], handoff["bytes"]) == (2, 1, site["allocated_bytes"])
    assert [note["kind"] for note in figures["notes"]] == ["sampled"]


def test_only_the_frames_that_start_a_thread_lack_their_lines(small, tmp_path):
    def frames(run, function):
        [site] = [site for site in run.figures().sites_in(function) if site["allocs"]]
        return [(frame["function"], frame["line"]) for frame in site["frames"]]

    def served(option):
        (tmp_path / option).mkdir()
        return frames(sample(tmp_path / option, "serve", option), "_IO_file_doallocate")

    own, *below = frames(sample(tmp_path, "handed_over", "--native"), "keep")
    assert len(below) == 2
    assert frames(small, "keep") == [own, *((function, None) for function, _ in below)]
    # The buffer of scanf is large enough to be sampled for sure.
    assert served("--sample=1K") == served("--native")


def test_forked_child_frees_inherited_samples_and_joins_its_parent(tmp_path):
    files = sample(tmp_path, "forked", "--sample=4K").files
    assert len(files) == 2
    for file in files:
        assert is_near(Figures(file)["totals"], "live_bytes", KEPT)
    joint = Figures(tmp_path, "--metric=live")
    assert is_near(joint["totals"], "live_bytes", 2 * KEPT)
    assert all(is_near(process, "live_bytes", KEPT) for process in joint["processes"])


def test_growth_is_found_and_the_drift_of_a_sample_is_not(tmp_path):
    figures = sample(tmp_path, "drifting", "--sample=8K", "--snapshot-interval=30ms").figures(
        "--from=filled"
    )
    found = figures["growing"] + figures["doubling"]
    assert [entry["name"].split()[0] for entry in found] == ["leak"]


def words_of(*call):
    return " ".join(control(*call).split())


@pytest.mark.parametrize(("options", "size"), [(["--sample=8K"], 8192), ([], None)])
def test_live_figures_say_whether_they_are_estimates(tmp_path, options, size):
    with Program(*NATIVE, *options, build("sampled.c"), "serve", cwd=tmp_path) as program:
        status = status_of(program.pid)
        assert status["sample_bytes"] == size
        assert [note["kind"] for note in status["notes"]] == ["sampled"] * bool(size)
        for call in (["status"], ["status", "--tree"], ["top", "--count=1"]):
            assert ("are estimates" in words_of(*call, program.pid)) == bool(size)
        program.finish()


def test_program_never_waits_for_a_stopped_collector_and_drops_are_counted(tmp_path):
    with Program(*NATIVE, "--sample=1K", build("sampled.c"), "serve", cwd=tmp_path) as program:
        collector = collector_of(program)
        os.kill(collector, signal.SIGSTOP)
        try:
            assert [program.ask(word) for word in ("libm.so.6", "flood")] == ["ok"] * 2
        finally:
            os.kill(collector, signal.SIGCONT)
        assert "were dropped" in words_of("status", program.pid)
        program.finish()
    [file] = tmp_path.glob("heapthr.out.*")
    figures = Figures(file)
    notes = {note["kind"]: note["text"] for note in figures["notes"]}
    assert notes.keys() == {"sampled", "dropped"}
    dropped = int(re.search(r"([\d,]+) samples", notes["dropped"])[1].replace(",", ""))
    assert figures.sum_in("flood", "allocs") + dropped == 200_000
    assert figures.sum_in("flood", "live_bytes") == 0
    assert "were dropped" in report("--fail-if=total:live>1G", file, status=2)


def test_attach_samples_and_a_later_one_is_exact(tmp_path):
    with Program(build("sampled.c"), "serve") as program:
        with attached(tmp_path, program.pid, "--sample=1K") as recording:
            program.ask("tiny")
        assert is_near(recording.figures()["totals"], "live_bytes", 96_000)
        with attached(tmp_path, program.pid, "--sample=1G"):
            program.ask("tiny")
        with attached(tmp_path, program.pid) as recording:
            program.ask("tiny")
        assert recording.figures().sum_in("tiny", "live_bytes") == 96_000
        program.finish()
