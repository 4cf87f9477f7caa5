"""The file's first half, as callgrind_annotate and KCachegrind read it, and the exit summary."""

import re

import pytest
from harness import build, execute, need, profile, profile_once
from kcachegrind import kcachegrind_errors
from records import Records

pytestmark = pytest.mark.both_recorders


def annotate(file, *options):
    """The bytes at the peak, by function."""
    command = [need("callgrind_annotate"), "--show=Peak", "--threshold=100", "--auto=no"]
    done = execute([*command, *options, file])
    assert done.returncode == 0, done.stderr
    rows = re.findall(
        r"^ *([\d,]+) \( *[\d.]+%\) +(?:.*?:)?(.*?)(?: \[.*\])?$", done.stdout, re.MULTILINE
    )
    return {name: int(cost.replace(",", "")) for cost, name in rows}


def parts(file):
    """Each part as a file of its own, by its thread's number."""
    first_half = file.read_bytes().split(b"\ntotals:")[0]
    preamble, *bodies = re.split(rb"^(?=pid: )", first_half, flags=re.MULTILINE)
    found = {}
    for body in bodies:
        number = int(re.search(rb"^thread: (\d+)", body, re.MULTILINE)[1])
        found[number] = file.with_name(f"part-{number}")
        found[number].write_bytes(preamble + body)
    return found


@pytest.fixture
def frames(recorder, tmp_path_factory):
    hostile = "two\nlines\n#ht {}"
    return profile_once(recorder, tmp_path_factory, build("named_frames.c"), hostile)


@pytest.fixture
def crowd(recorder, tmp_path_factory):
    return profile_once(recorder, tmp_path_factory, build("wide_graph.c"), "threads", 40)


def test_own_and_inclusive_costs(frames):
    own, inclusive = annotate(frames.file), annotate(frames.file, "--inclusive=yes")
    assert own["PROGRAM TOTALS"] == frames.figures()["totals"]["peak_bytes"]
    assert (own["innermost"], own["shared"]) == (1001, 110_000)
    assert "middle" not in own
    assert (inclusive["middle"], inclusive["outer"], inclusive["work"]) == (1001, 1001, 110_000)


def test_recursion_is_counted_once(frames):
    inclusive = annotate(frames.file, "--inclusive=yes")
    assert inclusive["recurse"] == inclusive["recurse'3"] == 1002 + 1003
    assert inclusive["recurse'4"] == inclusive["recurse'64"] == inclusive["(stack cut)"] == 1003


def test_source_is_annotated(frames):
    listing = execute([need("callgrind_annotate"), "--show=Peak", frames.file]).stdout
    assert re.search(r"^ *1,001 .*kept = malloc\(1001\)", listing, re.MULTILINE)


def test_a_part_holds_one_threads_share_of_a_function(frames):
    shares = {number: annotate(part).get("shared") for number, part in parts(frames.file).items()}
    assert shares == {1: None, 2: 50_000, 3: 60_000}


def test_hostile_names_stay_text(frames):
    records = Records(frames.file)
    assert records.header["command"][1] == "two\nlines\n#ht {}"
    assert records.text(records.table("threads")[2]["name"]) == '\n#ht "\\\udcff\033é\nfn='
    assert 'thread 3 ?#ht "\\??é?fn= (LWP' in frames.file.read_text(encoding="utf-8")
    assert "\033" not in frames.stderr


def test_kcachegrind_loads_it(frames, crowd):
    assert kcachegrind_errors(frames.file) == []
    assert kcachegrind_errors(crowd.file) == []


def test_auto_gives_parts_to_the_32_highest_peaks(crowd):
    found = parts(crowd.file)
    assert list(found) == [*range(10, 42), 0]
    assert annotate(found[41])["keep"] == 40_000
    assert annotate(found[0])["keep"] == sum(range(1000, 9000, 1000))


@pytest.mark.parametrize("choice, n_parts, n_thread_lines", [("yes", 41, 41), ("no", 1, 0)])
def test_separate_threads(tmp_path, choice, n_parts, n_thread_lines):
    option = f"--separate-threads={choice}"
    done = profile(tmp_path, option, build("wide_graph.c"), "threads", 40)
    text = done.file.read_text()
    assert (text.count("\nevents: "), text.count("\nthread: ")) == (n_parts, n_thread_lines)
    inclusive = annotate(done.file, "--inclusive=yes")
    assert inclusive["keep"] == sum(range(1000, 41_000, 1000))
    assert [cost for name, cost in inclusive.items() if name.startswith("thread 8 ")] == [7000]


@pytest.mark.slow
def test_too_many_calls_are_folded_and_keep_their_bytes(tmp_path):
    done = profile(tmp_path, "--separate-threads=yes", build("wide_graph.c"), "calls", 45)
    part = parts(done.file)[2]
    inclusive = annotate(part, "--inclusive=yes")
    assert "Too many calls" in part.read_text()
    assert part.read_text().count("\ncalls=") < 10_000
    assert inclusive["call_all"] == annotate(part)["keep"] == 1_100_000
    assert (inclusive["heavy"], inclusive["(small stacks)"]) == (1_000_000, 100_000)


def test_summary_of_many_threads_is_short_and_adds_up(crowd):
    lines = [re.sub(r"^==\d+== ", "", line) for line in crowd.stderr.splitlines()]
    rows = [line.replace(",", "").split() for line in lines]
    worker = crowd.figures().thread(41)
    assert ["41", str(worker["lwp"]), "wide_graph", "40000", "40000", "40000", "1"] in rows
    [others] = [row for row in rows if row[:2] == ["31", "others"]]
    assert int(others[3]) == sum(range(1000, 31_000, 1000))
    assert re.search(r"820,000 bytes, 40 threads\n.* at keep .*\n.* by work ", crowd.stderr)
    assert f"heapthr_print {crowd.file.name}" in crowd.stderr
    assert len(lines) < 40 and max(map(len, lines[5:])) <= 92


def test_summary_cuts_no_figure_short(tmp_path):
    done = profile(tmp_path, "--max-thread-rows=1", build("wide_graph.c"), "threads", 4500)
    assert re.search(r" 4500 x wide_graph +(10,127,250,000 +){3}4,500\n", done.stderr)


@pytest.mark.valgrind_only("function triggers")
def test_quiet_run_prints_errors_alone(tmp_path):
    done = profile(tmp_path, "-q", "--snapshot-after=misspelt", build("named_frames.c"))
    [line] = done.stderr.splitlines()
    assert "misspelt" in line
