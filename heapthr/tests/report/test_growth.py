"""Growing sites: which are named, and since when."""

import random

import histories
import pytest
from synthetic import Synthetic, figures, section, show, words

MIB = 1 << 20


def run_of(folder, shapes, seconds=60, steps=60, **header):
    """Each shape gives a site's live bytes for a time from 0 to 1. All is freed at the very end."""
    made = Synthetic(time_us=int(seconds * 10**6), **header)
    thread = made.thread("app")
    sites = {made.site(thread, name): shape for name, shape in shapes.items()}
    for step in range(1, steps):
        levels = {site: {"live_bytes": int(shape(step / steps))} for site, shape in sites.items()}
        made.snapshot(None, int(seconds * 10**6 * step / steps), levels)
    return made.write(folder)


def test_only_what_keeps_growing_is_named(tmp_path):
    noise = random.Random(1)
    growing = {
        "leak": lambda t: 60 * MIB * t,
        "leak_under_churn": lambda t: 20 * MIB * t + noise.randrange(MIB),
        "late_leak": lambda t: 20 * MIB * max(0, t - 0.4),
        "leak_in_steps": lambda t: MIB * int(t * 9),
        "leak_after_a_load": lambda t: 200 * MIB * min(t, 0.05) * 20 + 10 * MIB * t,
        "slow_leak": lambda t: 10_000 * t,
    }
    level = {
        "cache": lambda t: 90 * MIB * min(t, 0.3),
        "slow_cache": lambda t: 90 * MIB * min(t, 0.75),
        "random_cache": lambda t: 90 * MIB * (1 - 0.001**t),
        "busy_cache": lambda t: 90 * MIB * min(t, 0.6) + noise.randrange(MIB // 4),
        "loaded_cache": lambda t: 90 * MIB * min(t, 0.05) * 20 + 500 * t,
        "sawtooth": lambda t: 90 * MIB * (t * 4 % 1),
        "hill": lambda t: 90 * MIB * min(t, 1.4 - t),
        "last_moment": lambda t: 90 * MIB * (t > 0.9),
        **{f"noise{index}": lambda _: noise.randrange(MIB) for index in range(50)},
    }
    file = run_of(tmp_path, {**growing, **level})
    found = figures(file)["growing"]
    assert {site["name"].split()[0] for site in found} == set(growing)
    assert (found[0]["threads"], round(found[0]["bytes_per_second"])) == ([1], MIB)
    assert "+59.0 MiB 1.00 MiB/s 0 s 1 app leak" in words(section(show(file), "Growing sites"))
    assert "slow_cache" in section(show(file, "--from=10s", "--to=40s"), "Growing sites")


def test_bursts_between_sleeps_are_growth(tmp_path):
    """A sleeping program gets a snapshot only when it wakes, before its next burst."""
    made = Synthetic(time_us=5_410_000)
    site = made.held(made.thread("app"), "burst b.c:2", 5 * MIB)
    for second in range(6):
        made.snapshot(None, 400_000 + second * 10**6, {site: {"live_bytes": second * MIB}})
    [found] = figures(made.write(tmp_path))["growing"]
    assert found["bytes"] == 5 * MIB


def test_a_buffer_that_doubles_is_named_apart_until_its_next_step_is_overdue(tmp_path):
    def vector(size):
        return 1 << int(size).bit_length()

    shapes = {f"filling{n}": lambda t, n=n: vector(n * MIB * t) for n in (9, 12, 15)}
    shapes["copying"] = lambda t: vector(12 * MIB * t) * (1.5 if 0.335 < t < 0.355 else 1)
    full = {f"full{n}": lambda t, n=n: vector(n * MIB * min(t, 0.4)) for n in (11, 15, 19)}
    full["burst"] = lambda t: vector(4096 + 90 * MIB * max(0, t - 0.85))
    file = run_of(tmp_path, {**shapes, **full})
    found = figures(file)
    assert {site["name"].split()[0] for site in found["doubling"]} == set(shapes)
    assert not found["growing"]
    assert "+16.0 MiB" in section(show(file), "Doubling buffers")


@pytest.mark.parametrize(
    ("seconds", "steps", "size"), [(0.3, 60, MIB), (60, 3, MIB), (2, 60, 20_000)]
)
def test_a_short_run_shows_no_growth(tmp_path, seconds, steps, size):
    assert (
        figures(run_of(tmp_path, {"start_up": lambda t: size * t}, seconds, steps))["growing"] == []
    )


def test_a_slow_start_and_a_teardown_hide_no_growth(tmp_path):
    shapes = {"leak": lambda t: 100 * MIB * max(0, t - 0.7) * (t < 0.96)}
    [site] = figures(run_of(tmp_path, shapes, seconds=100, steps=100))["growing"]
    assert round(site["bytes"] / MIB) == 25


def test_short_threads_that_each_leak_once_are_one_growing_site(tmp_path):
    made = Synthetic(time_us=50_000_000)
    made.thread("app")
    for second in range(1, 51):
        site = made.held(made.thread("job"), "handle h.c:2", 2048)
        made.snapshot(None, second * 10**6, {site: {"live_bytes": 2048}})
    text = words(section(show(made.write(tmp_path)), "Growing sites"))
    assert "+100 KiB 2.00 KiB/s 0 s job (50 threads) handle (h.c:2)" in text


def test_each_growing_site_says_since_when(tmp_path):
    shapes = {
        "after_a_plateau": lambda t: 2 * MIB + 100 * MIB * max(0, t - 0.55),
        "after_a_warm_up": lambda t: 900 * MIB * min(t, 0.3) + 50 * MIB * max(0, t - 0.5),
        "incident": lambda t: 50 * MIB + 100 * MIB * max(0, t - 0.85),
        "late_cache": lambda t: 100 * MIB * min(max(0, t - 0.6), 0.2),
    }
    found = figures(run_of(tmp_path, shapes, seconds=100, steps=100))["growing"]
    assert [(s["name"].split()[0], s["since_ms"], round(s["bytes"] / MIB, 1)) for s in found] == [
        ("after_a_plateau", 55_000, 44),
        ("after_a_warm_up", 50_000, 24.5),
        ("incident", 85_000, 14),
    ]


@pytest.mark.parametrize("start", [0.1, 0.85])
def test_the_graph_marks_where_growth_began(tmp_path, monkeypatch, start):
    monkeypatch.setenv("COLUMNS", "113")  # 100 columns for 100 s, after a margin of 12.
    made = Synthetic(time_us=100 * 10**6, reason="checkpoint")
    levels = [MIB * max(1, second + 1 - round(100 * start)) for second in range(101)]
    site = made.site(made.thread("app"), "leak", live_bytes=levels[100])
    for second in range(1, 100):
        made.snapshot(None, second * 10**6, {site: {"live_bytes": levels[second]}})
    made.timeline({0: levels[1:]})
    [line] = [line for line in show(made.write(tmp_path)).splitlines() if "grows since" in line]
    assert line.index("^") == 12 + round(100 * start)
    assert f"leak grows since {100 * start:.0f} s" in line


def test_the_thread_that_grows_is_blamed_and_not_the_one_that_holds_most(tmp_path):
    made = Synthetic(time_us=50 * 10**6)
    holder, leaker = (made.site(made.thread(name), "put") for name in ("holder", "leaker"))
    for second in range(1, 50):
        levels = {holder: 900 * MIB, leaker: MIB * max(0, second - 30)}
        made.snapshot(None, second * 10**6, {s: {"live_bytes": n} for s, n in levels.items()})
    [found] = figures(made.write(tmp_path))["growing"]
    assert (found["threads"], found["since_ms"]) == ([2], 30_000)


def test_a_small_late_leak_is_found_among_thousands_of_larger_level_sites(tmp_path):
    made = Synthetic(time_us=50 * 10**6)
    thread = made.thread("app")
    level = {made.site(thread, f"table{n}"): {"live_bytes": 10 * MIB} for n in range(2500)}
    leak = made.site(thread, "leak")
    made.snapshot(None, 10**6, level)
    for second in range(2, 50):
        made.snapshot(None, second * 10**6, {leak: {"live_bytes": 9000 * max(0, second - 40)}})
    assert "leak" in section(show(made.write(tmp_path)), "Growing sites")


@pytest.mark.slow
def test_misses_and_false_alarms_stay_rare(tmp_path):
    outcomes = histories.judge(histories.REPORTED_SEEDS, tmp_path)
    assert histories.wrong_share([o for o in outcomes if o.start is not None]) < 0.05
    assert histories.wrong_share([o for o in outcomes if o.start is None]) < 0.05
    assert histories.near_share(outcomes) > 0.85
