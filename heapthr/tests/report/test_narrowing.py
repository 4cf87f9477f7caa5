"""--focus, --ignore-fn, --alloc-fn, --inclusive and the hint on wrappers, on made-up profiles."""

import csv
import gzip
import io
import json

import pytest
from synthetic import Synthetic, call, figures, refusal, show
from viewer_samples import SECOND, server

FORMATS = ["text", "json", "csv", "folded", "svg", "html", "callgrind", "massif", "pprof"]
CUT, INTERPRETED = 3, 2


def made_of(tmp_path, stacks, name="made"):
    made = Synthetic()
    thread = made.thread("app")
    for stack, size in stacks.items():
        made.held(thread, stack, size)
    return made.write(tmp_path, name)


def by_function(*arguments):
    return {g["name"]: g["peak_bytes"] for g in figures("--by=function", *arguments)["groups"]}


def notes(kind, *arguments):
    return [note["text"] for note in figures(*arguments)["notes"] if note["kind"] == kind]


@pytest.fixture
def store(tmp_path):
    stacks = {
        "zmalloc < add < setCommand < call < main": 1000,
        "zmalloc < setCommand < call < main": 200,
        "zmalloc < add < getCommand < call < main": 30,
        "walk < walk < walk < main": 4,
    }
    return made_of(tmp_path, stacks)


def test_options_combine(store):
    assert by_function(store, "--focus=setCommand") == {"zmalloc": 1200}
    assert by_function(store, "--focus=?etCommand", "--focus=walk") == {"zmalloc": 1230, "walk": 4}
    wrapper = "--alloc-fn=zmalloc"
    assert by_function(store, wrapper, "--focus=zmalloc") == {"add": 1030, "setCommand": 200}
    assert by_function(store, wrapper, "--ignore-fn=setCommand") == {"add": 1030, "walk": 4}


def test_inclusive_charges_every_frame_and_a_recursion_once(store):
    expected = {"main": 1234, "call": 1230, "zmalloc": 1230, "setCommand": 1200, "add": 1030}
    expected.update(getCommand=30, walk=4)
    assert by_function(store, "--inclusive") == expected
    rows = csv.DictReader(io.StringIO(show(store, "--inclusive", "--format=csv")))
    assert {row["function"]: int(row["peak_bytes"]) for row in rows} == expected
    text = " ".join(show(store, "--inclusive").split())
    assert "1.17 KiB 97.2% 2 setCommand" in text and "the rows overlap" in text
    text = show(store, "--inclusive", "--threshold=90")
    assert ("setCommand" in text, " add" in text) == (True, False)
    assert figures(store, "--inclusive", "--by=object")["groups"][0]["peak_bytes"] == 1234
    assert "--by=function" in refusal(store, "--inclusive", "--by=size")


def test_inclusive_counts_nothing_twice_in_a_format_of_whole_stacks(store):
    done = call(store, "--inclusive", "--by=object", "--format=folded")
    assert done.data.decode() == show(store, "--by=object", "--format=folded")
    assert "--inclusive changes nothing" in done.stderr


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_narrowed(store, name):
    def printed(*options):
        data = call(f"--format={name}", *options, store).data
        return gzip.decompress(data) if name == "pprof" else data

    assert b"setCommand" in printed() and b"zmalloc" in printed()
    assert b"setCommand" not in printed("--focus=getCommand")
    assert b"setCommand" not in printed("--ignore-fn=zm*")
    assert b"zmalloc" not in printed("--alloc-fn=zm*")


def test_snapshots_windows_lifetimes_and_roots_are_narrowed(tmp_path):
    profile = server().write(tmp_path)
    found = figures(profile, "--focus=serve", "--snapshots")
    assert [snapshot["live_bytes"] for snapshot in found["snapshots"]] == [0, 6000]
    assert (found["kept"], found["handoffs"], found["totals"]["lost_bytes"]) == ([], [], 2000)
    window = "--from=loaded", "--to=served"
    assert figures(profile, "--ignore-fn=parse", *window)["totals"]["live_bytes"] == -30_000
    groups = figures(profile, "--focus=load", "--by=lifetime", *window)["groups"]
    assert [group["blocks"] for group in groups] == [30]


def test_heap_over_time_follows_the_snapshots_and_the_peak(tmp_path):
    events = json.loads(show("--format=trace", "--focus=load", server().write(tmp_path)))
    track = [e for e in events["traceEvents"] if e["name"] == "heap of all threads:"]
    levels = [(e["ts"] // SECOND - 5, e["args"]["live bytes"]) for e in track]
    assert levels == [(0, 0), (3, 40_000), (9, 10_000), (10, 10_000)]


def test_a_diff_narrows_both_sides_and_warns_only_of_what_neither_has(tmp_path):
    base = made_of(tmp_path, {"xmalloc < load < main": 100, "old < main": 7}, "base")
    new = made_of(tmp_path, {"xmalloc < load < main": 150, "other < main": 9})
    options = f"--diff={base}", "--focus=load", "--focus=old", "--alloc-fn=xmalloc"
    assert by_function(new, *options) == {"load": 50, "old": -7}
    assert notes("unmatched", new, *options) == []


@pytest.mark.parametrize("option", ["--focus", "--ignore-fn", "--alloc-fn"])
def test_a_name_that_matches_nothing_gets_a_warning(store, option):
    done = call(store, "--format=folded", f"{option}=setcommand")
    assert done.status == 0
    assert f"{option}=setcommand matched no function" in done.stderr
    assert "Did you mean 'setCommand'?" in done.stderr


@pytest.mark.parametrize("option", ["--ignore-fn", "--alloc-fn"])
def test_a_function_that_never_calls_the_allocator_gets_a_warning(store, option):
    [text] = notes("unmatched", store, f"{option}=call")
    assert "only through other functions" in text


def test_a_gate_on_a_focus_holds_or_is_refused_but_never_passes_blindly(store):
    assert call(store, "--focus=getCommand", "--fail-if=total:live>30").status == 0
    assert call(store, "--focus=setCommand", "--fail-if=total:live>30").status == 1
    assert "is in no stack" in refusal(store, "--focus=renamed", "--fail-if=total:live>30")


def test_focus_says_when_cut_stacks_may_hide_its_function(tmp_path):
    made = Synthetic()
    thread = made.thread("app")
    made.held(thread, "grow < main", 10)
    made.held(thread, ["grow", made.frame("(stack cut)", path=None, kind=CUT)], 2048)
    [text] = notes("focus-cut", made.write(tmp_path), "--focus=main")
    assert "2.00 KiB" in text
    assert notes("focus-cut", made.write(tmp_path), "--focus=grow") == []


def test_interpreted_functions_are_filtered_past_their_native_frames(tmp_path):
    made = Synthetic()
    thread = made.thread("app")
    for size, functions in ((1, ["helper", "load"]), (20, ["load"]), (300, ["serve"])):
        pushed = [made.frame(name, "app.py", 1, None, kind=INTERPRETED) for name in functions]
        made.held(thread, ["PyMem_Malloc", *(f for p in pushed for f in (p, "eval"))], size)
    profile = made.write(tmp_path)
    assert by_function(profile, "--alloc-fn=helper") == {"serve": 300, "load": 21}
    assert by_function(profile, "--ignore-fn=load") == {"serve": 300, "helper": 1}


@pytest.mark.parametrize(
    ("inner", "hinted"),
    [
        ("get_memory", ["get_memory"]),
        ("try_get < get_memory", ["try_get", "get_memory"]),
        ("ns::xmalloc(unsigned long) < xstrdup", ["ns::xmalloc", "xstrdup"]),
    ],
)
def test_the_hint_gives_options_that_charge_the_callers(tmp_path, inner, hinted):
    callers = {f"caller{n}": 100 * n for n in range(1, 7)}
    stacks = {f"{inner} < {caller} < main": size for caller, size in callers.items()}
    profile = made_of(tmp_path, {**stacks, "direct < main": 50})
    [text] = notes("wrapper", profile)
    options = text.partition("add: ")[2].split()
    assert options == [f"--alloc-fn={name}" for name in hinted]
    assert by_function(profile, *options) == {**callers, "direct": 50}
    assert notes("wrapper", profile, *options) == []


def test_the_hint_covers_a_family_of_wrappers_whose_largest_has_one_caller(tmp_path):
    stacks = {f"zmalloc < caller{n} < main": 100 for n in range(6)}
    [text] = notes("wrapper", made_of(tmp_path, {**stacks, "zmalloc_usable < new_string": 5000}))
    assert text.endswith("--alloc-fn=zmalloc_usable --alloc-fn=zmalloc")


def test_no_hint_for_few_callers_or_few_bytes(store, tmp_path):
    assert notes("wrapper", store) == []
    stacks = {f"xmalloc < caller{n} < main": 100 for n in range(6)}
    assert notes("wrapper", made_of(tmp_path, {**stacks, "direct < main": 601})) == []
