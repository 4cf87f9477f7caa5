"""A window's own peak, and its survivors. The right values follow from programs/windows.c."""

import gzip
import itertools
import json
import random
from collections import Counter

import pytest
from harness import SOURCE, build, profile
from synthetic import call, figures, refusal, show, words

pytestmark = pytest.mark.both_recorders
OLD_FILE = SOURCE / "tests" / "samples" / "version1.profile"


FILES = {}  # By recorder and scene.


def record(factory, recorder, scene, *options):
    if (recorder, scene) not in FILES:
        run = profile(factory.mktemp(scene), *options, build("windows.c"), scene)
        FILES[recorder, scene] = run.file
    return FILES[recorder, scene]


@pytest.fixture
def peaks(tmp_path_factory, recorder):
    return record(tmp_path_factory, recorder, "peaks", "--snapshot-interval=5ms")


@pytest.fixture
def survivors(tmp_path_factory, recorder):
    return record(tmp_path_factory, recorder, "survivors", "--lifetimes=yes")


def by_function(found, key):
    sums = {}
    for site in found["sites"]:
        function = site["frames"][0]["function"] if site["frames"] else None
        sums[function] = sums.get(function, 0) + site[key]
    return {function: total for function, total in sums.items() if total}


def of_threads(found, key):
    return {thread["name"]: thread[key] for thread in found["threads"] if thread[key]}


@pytest.mark.parametrize(
    ("window", "sites"),
    [
        (["--to=a"], {"greedy": 50_000_000, "held": 1000}),
        (["--from=a", "--to=b"], {"spike": 9_000_000, "held": -1000}),
        (["--from=a"], {"spike": 9_000_000, "held": -1000}),
        (["--from=b", "--to=c"], {"spike": 20_000}),
        (["--from=b", "--to=d"], {"spike": 20_000}),
        (["--from=c", "--to=d"], {}),
    ],
)
def test_a_window_has_its_own_peak_and_the_sites_to_blame(peaks, window, sites):
    found = by_function(figures(peaks, "--metric=peak", *window), "peak_bytes")
    found.pop("calloc" if "calloc" in found else "allocate_dtv", None)  # The first thread's.
    assert found == sites


def test_each_thread_has_its_own_peak_in_a_window(peaks):
    found = figures(peaks, "--metric=thread-peak", "--from=a", "--to=b")
    assert of_threads(found, "thread_peak_bytes") == {"windows": 8_999_000, "helper": 700_000}
    assert found["totals"]["peak_bytes"] == 8_999_000
    assert by_function(found, "thread_peak_bytes")["helper_spike"] == 700_000


def test_windows_leave_the_runs_peak_alone(peaks):
    found = figures(peaks)
    assert by_function(found, "peak_bytes")["greedy"] == 50_000_000
    assert "spike" not in by_function(found, "peak_bytes")
    assert by_function(found, "thread_peak_bytes")["helper_spike"] == 700_000


def test_a_block_typed_after_a_snapshot_takes_its_share_of_the_peak(tmp_path_factory, recorder):
    sites = figures(record(tmp_path_factory, recorder, "typed_late"))["sites"]
    [late] = [site for site in sites if site["type"] == "Late"]
    assert (late["peak_bytes"], late["thread_peak_bytes"]) == (200, 200)
    assert sum(site["peak_bytes"] for site in sites) == 5300


def test_a_gate_sees_a_spike_below_the_runs_peak(peaks):
    window = [peaks, "--from=a", "--to=b", "-o", "/dev/null"]
    assert call(*window, "--fail-if=total:peak>8,999,000").status == 0
    done = call(*window, "--fail-if=total:peak>8,998,999")
    assert done.status == 1 and "spike (windows.c" in done.stderr and "greedy" not in done.stderr
    assert call(*window, "--thread=helper", "--fail-if=thread-peak>699,999").status == 1
    assert call(*window, f"--diff={peaks}", "--fail-if=total:peak>0%").status == 0


def test_a_window_from_a_timed_snapshot_has_an_exact_peak_without_sites(tmp_path_factory, recorder):
    file = record(tmp_path_factory, recorder, "timed", "--snapshot-interval=5ms")
    listed = figures(file, "--snapshots")["snapshots"]
    [a] = [snapshot for snapshot in listed if snapshot["name"] == "a"]
    after_greedy = next(s for s in listed if s["live_bytes"] == a["live_bytes"] + 1000)
    window = [file, f"--from={after_greedy['time_ms']}ms", "--to=b"]
    found = figures(*window, "--metric=peak")
    assert of_threads(found, "peak_bytes") == {"helper": 700_000}
    assert by_function(found, "peak_bytes") == {None: 700_000}
    assert "window-sites" in [note["kind"] for note in found["notes"]]
    found = figures(*window, "--metric=thread-peak")
    assert of_threads(found, "thread_peak_bytes") == {"windows": 4000, "helper": 700_000}
    assert by_function(found, "thread_peak_bytes") == {None: 4000, "helper_spike": 700_000}
    assert call(*window, "--fail-if=total:peak>699,999").status == 1
    assert "named snapshots" in refusal(*window, "--focus=spike", "--fail-if=total:peak>1")


@pytest.mark.parametrize(
    ("moments", "sites"),
    [
        (["--from=a", "--to=b", "--at=b"], {"cached": 80_000, "leaked": 14, "survivors": 300}),
        (["--from=a", "--to=b", "--at=c"], {"cached": 55_000, "leaked": 14, "survivors": 300}),
        (["--from=a", "--to=b"], {"cached": 45_000, "leaked": 7}),
        (["--from=a", "--to=middle", "--at=b"], {"cached": 50_000, "leaked": 7}),
        (["--to=a", "--at=c"], {"cached": 20_000}),
        (["--from=b"], {"cached": 55_000}),
    ],
)
def test_survivors_show_what_a_caches_turnover_hides(survivors, moments, sites):
    assert (
        by_function(figures(survivors, "--metric=survivors", *moments), "survivor_bytes") == sites
    )


def test_survivors_are_counted_in_blocks_and_gated(survivors):
    moments = [survivors, "--from=a", "--to=b", "--at=c"]
    found = figures(*moments, "--metric=survivors")
    assert (found["totals"]["survivor_blocks"], found["window"]["at"]["name"]) == (58, "c")
    assert "cached" not in by_function(found, "live_bytes")
    assert call(*moments, "--fail-if=total:survivors>55,314").status == 0
    assert "cached (windows.c" in call(*moments, "--fail-if=total:survivors>55,313").stderr


def test_narrowing_applies_to_a_windows_peak_and_survivors(peaks, survivors):
    found = figures(peaks, "--metric=peak", "--from=a", "--to=b", "--ignore-fn=spike")
    assert by_function(found, "peak_bytes") == {"held": -1000}
    found = figures(survivors, "--metric=survivors", "--from=a", "--to=b", "--focus=leaked")
    assert by_function(found, "survivor_bytes") == {"leaked": 7}


# What each format must hold, for the peak from a to b, and for the survivors of a to b at c.
IN_FORMATS = {
    "text": ("Peak +8.58 MiB", "Survivors 54.0 KiB in 58 blocks"),
    "csv": (",9000000,", ",30000,30,"),
    "folded": (";spike 9000000", ";leaked 14"),
    "svg": ("spike", "cached"),
    "html": ("peak_bytes", "survivor_bytes"),
    "callgrind": ("events: PeakGrew", "events: Survivors "),
    "massif": (": 9000000 0x", "mem_heap_B=55314"),
    "pprof": ("peak_bytes", "survivor_bytes"),
    "trace": ('"heap peak"', '"survivors bytes": 55314'),
}


@pytest.mark.parametrize("format", IN_FORMATS)
def test_every_format_shows_both(peaks, survivors, format):
    calls = [(peaks, "--metric=peak"), (survivors, "--metric=survivors", "--at=c")]
    for arguments, expected in zip(calls, IN_FORMATS[format]):
        done = call(*arguments, "--from=a", "--to=b", f"--format={format}")
        assert done.status == 0, done.stderr
        data = gzip.decompress(done.data) if format == "pprof" else done.data
        assert expected in words(data.decode(errors="replace"))


def test_the_peak_is_marked_within_its_window(peaks):
    events = json.loads(show(peaks, "--metric=peak", "--from=b", "--to=d", "--format=trace"))
    times = {event["name"]: event["ts"] for event in events["traceEvents"]}
    assert times["snapshot b"] <= times["heap peak"] <= times["snapshot c"]
    # The 50 MB came just before a, and most likely in the same bin of the timeline.
    events = json.loads(show(peaks, "--metric=peak", "--from=a", "--to=b", "--format=trace"))
    levels = [event["args"].get("live bytes", 0) for event in events["traceEvents"]]
    assert 9_000_000 <= max(levels) < 9_001_000


def replay(steps):
    """The live blocks before the first step and after each, and the steps before each snapshot."""
    states, named = [{}], {}
    for kind, key, *block in map(str.split, steps.splitlines()):
        if kind == "snapshot":
            named[key] = len(states) - 1
            continue
        state = {slot: kept for slot, kept in states[-1].items() if slot != key}
        if block:
            state[key] = int(block[0]), block[1], int(block[2]), len(states)
        states.append(state)
    return states, named


def sums(blocks, thread=None):
    found = Counter()
    for owner, function, size, _ in blocks:
        if thread in (None, owner):
            found[owner, function] += size
    return found


def rise(states, thread=None):
    """By thread and function, from the first state to the first highest."""
    levels = [sums(state.values(), thread) for state in states]
    top = max(levels, key=lambda level: sum(level.values()))
    return {site: top[site] - levels[0][site] for site in {*top, *levels[0]}}


def by_site(found, key):
    return {
        (site["thread"], site["frames"][0]["function"] if site["frames"] else None): site[key]
        for site in found["sites"]
        if site[key]
    }


def by_thread(sites):
    totals = Counter()
    for (thread, _), value in sites.items():
        totals[thread] += value
    return nonzero(totals)


def nonzero(values):
    return {key: value for key, value in values.items() if value}


@pytest.mark.slow
def test_random_windows_equal_a_replay_of_the_program(tmp_path):
    run = profile(tmp_path, "--lifetimes=yes", "--snapshot-interval=2ms", build("random_windows.c"))
    states, named = replay(run.stdout)
    listed = figures(run.file, "--snapshots")["snapshots"]
    names = [snapshot["name"] for snapshot in listed]
    listed = listed[names.index("s0") : names.index("s400") + 1]
    before = listed[0]["allocs"] + listed[0]["frees"]
    moments = [
        (s["name"] or f"{s['time_ms']}ms", s["allocs"] + s["frees"] - before) for s in listed
    ]
    times = Counter(snapshot["time_ms"] for snapshot in listed)
    moments = [m for m, s in zip(moments, listed) if s["name"] or times[s["time_ms"]] == 1]
    pairs = list(itertools.combinations(moments, 2))
    assert len(moments) > len(named) and set(named.items()) <= set(moments)

    for (a, first), (b, last) in [
        *itertools.combinations(named.items(), 2),
        *random.Random(1).sample(pairs, min(40, len(pairs))),
    ]:
        window = states[first : last + 1]
        own = {site: value for thread in (2, 3, 4) for site, value in rise(window, thread).items()}
        for metric, right in (("peak", rise(window)), ("thread-peak", own)):
            found = figures(run.file, f"--from={a}", f"--to={b}", f"--metric={metric}")
            sites = by_site(found, f"{metric}_bytes".replace("-", "_"))
            assert by_thread(sites) == by_thread(right), (a, b, metric)
            if not any(note["kind"] == "window-sites" for note in found["notes"]):
                assert sites == nonzero(right), (a, b, metric)
            else:
                assert a not in named or b not in named

    for (a, first), (b, last), (c, then) in itertools.combinations(named.items(), 3):
        found = figures(run.file, f"--from={a}", f"--to={b}", f"--at={c}", "--metric=survivors")
        right = sums(block for block in states[then].values() if first < block[3] <= last)
        assert by_site(found, "survivor_bytes") == nonzero(right), (a, b, c)
    timed = next(name for name, _ in moments if name not in named)
    assert "a timed one" in refusal(run.file, f"--from={timed}", "--metric=survivors")


@pytest.mark.slow
def test_survivors_past_their_limit_are_refused_and_earlier_ones_stay(tmp_path):
    options = ["--lifetimes=yes", "--snapshot-interval=no", build("windows.c"), "many_phases"]
    window = [profile(tmp_path, *options).file, "--metric=survivors", "--from=0", "--to=1"]
    assert "only up to 2000 " in refusal(*window)
    assert figures(*window, "--at=1100")["totals"]["survivor_blocks"] == 900


def test_what_is_not_recorded_is_refused_with_the_way_out(peaks, survivors):
    assert "--lifetimes=yes" in refusal(peaks, "--metric=survivors", "--from=a", "--to=b")
    assert "--from and --to" in refusal(survivors, "--metric=survivors")
    assert "comes before" in refusal(survivors, "--metric=survivors", "--to=b", "--at=a")
    assert "one or the other" in refusal(survivors, "--from=a", "--to=b", "--at=c")
    assert "older heapthr" in refusal(OLD_FILE, "--metric=peak", "--from=start")
    assert "older heapthr" in refusal(OLD_FILE, "--fail-if=peak>1G", "--from=start")
