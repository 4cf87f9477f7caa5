# SPDX-License-Identifier: GPL-2.0-or-later
"""The lines that open the text and the page, the page's views behind them, and the text's length."""

import pytest
from synthetic import Synthetic, figures, section, show, words
from viewer_samples import SECOND, counts, server

MIB = 1 << 20
browser_test = pytest.mark.xdist_group("browser")


def tenants():
    """Ten seconds. Each of two workers has a cache of 2 MiB from the start, and from 4 s on leaks
    1 MiB a second for one tenant, at the same line: 12 MiB that `audit` keeps."""
    made = Synthetic(features=["leak-check"], reason="checkpoint", peak_time_us=10 * SECOND)
    main = made.thread("app")
    config = made.held(main, "configure a.c:5 < main a.c:9", MIB, reachable_bytes=MIB)
    stack, sites, levels = "xmalloc x.c:1 < render a.c:20 < serve a.c:30", {}, {main: [MIB] * 10}
    roots = {name: made.add("roots", kind="global", name=name) for name in ("cache", "audit")}
    for worker in (made.thread("worker-1"), made.thread("worker-2")):
        for label, root, size in (("acme", "cache", 2), ("globex", "audit", 6)):
            site = made.held(worker, stack, MIB, size, label=label, reachable_bytes=size * MIB)
            made.add("kept", site=site, root=roots[root], blocks=size, bytes=size * MIB)
            sites[site] = label
        levels[worker] = [(2 + max(0, second - 3)) * MIB for second in range(10)]
    for step in range(1, 20):
        sizes = {"acme": 2 * MIB, "globex": max(0, step - 8) * MIB // 2}
        changes = {site: counts(1, sizes[label]) for site, label in sites.items()}
        made.snapshot(None, step * SECOND // 2, {config: counts(1, MIB), **changes})
    made.timeline(levels)
    return made


def opening(*arguments):
    return words(show(*arguments).split("\n\n")[0].partition("\n")[2])


def test_the_text_opens_on_what_grows_who_keeps_it_and_since_when(tmp_path):
    assert opening(tenants().write(tmp_path)) == words("""
        Growing  +12.0 MiB since 4 s, at 2.00 MiB/s: render (a.c:20) < serve,
                 in 2 threads `worker-*`, for globex.
        Kept by  the global `audit`: 12.0 MiB from that site.
        Largest  2 threads `worker-*`, with 16.0 MiB at the peak (94.1%);
                 all from render (a.c:20) < serve, for globex (75%).""")


def test_it_follows_the_selection(tmp_path):
    file = tenants().write(tmp_path)
    assert opening(file, "--thread=1") == words("""
        Growing  No site keeps growing.
        Largest  thread 1 `app`, with 1.00 MiB at the peak; all from configure (a.c:5) < main.""")
    assert "thread 2 `worker-1`, with 8.00 MiB at its own" in opening(file, "--metric=thread-peak")
    assert "Growing" not in show(file, "--by=function")


def test_a_short_run_claims_nothing_about_growth_and_names_its_leak(tmp_path):
    text = opening(server().write(tmp_path))
    assert "Growing" not in text
    assert "Leaked 1.95 KiB that no pointer leads to; all from parse (c.c:7) < parse" in text


def test_a_diff_opens_on_its_largest_change(tmp_path):
    text = opening(server(rows=35).write(tmp_path), f"--diff={server().write(tmp_path, 'base')}")
    assert text.startswith(
        "Changed thread 2 `loader`, with -4.88 KiB of the metric peak; all from grow"
    )


def test_many_sites_fit_two_screens_unless_a_threshold_is_given(tmp_path):
    made = Synthetic()
    thread = made.thread("app")
    callers = " < ".join(f"level{depth} a.c:{depth + 1}" for depth in range(30))
    made.held(thread, f"largest a.c:1 < {callers}", 40 * MIB)
    for number in range(40):
        made.held(thread, f"site{number} a.c:1 < from{number} a.c:2 < {callers}", 3 * MIB // 2)
    file = made.write(tmp_path)
    text = show(file)
    assert text.count("\n") <= 105
    assert "60.0% 60.0 MiB `- in 40 smaller places" in words(section(text, "Call trees"))
    assert "--threshold=1 shows more" in text
    assert all(f"site{number} " in show(file, "--threshold=1") for number in range(40))


@browser_test
def test_the_page_opens_on_the_same_lines_and_each_leads_to_its_view(page, tmp_path):
    page.open(tenants())
    shown = words(
        " ".join(page.run('return [...byId("opening").children].map((e) => e.textContent)'))
    )
    for link in ("Stack", "All keepers", "Stacks"):
        shown = shown.replace(f" {link} \u2192", "")
    assert shown == opening(tenants().write(tmp_path)).replace("`", "")

    page.click("#opening a", "Stack")
    page.wait(lambda: page.focus.startswith("Growing sites"))
    assert page.rows("growing", ".folded") == [
        [12 * MIB, "2.00 MiB/s", "4 s", "2 threads", "render (a.c:20) < serveglobex"]
    ]
    assert "xmalloc" in page.text("#growing .stack")
    page.click("#growing a")
    page.wait(lambda: page.focus.startswith("Flame graph"))
    assert (page.total, "[acme]" in page.shares()) == (12 * MIB, False)

    page.click("#opening a", "All keepers")
    page.wait(lambda: page.focus.startswith("Who keeps it"))
    assert [(row[0], row[3][:16]) for row in page.rows("kept")] == [
        (12 * MIB, "the global audit"),
        (4 * MIB, "the global cache"),
    ]
    page.click("#opening a", "Stacks")
    page.wait(lambda: page.total == 16 * MIB)


@browser_test
def test_the_timeline_marks_the_start_and_labels_are_a_level(page):
    page.open(tenants())
    assert [row[:2] for row in page.rows("labels")] == [
        ["globex", 12 * MIB],
        ["acme", 4 * MIB],
        ["(no label)", MIB],
    ]
    page.click("#merge")
    assert page.shares()["[globex]"] == round(12 / 17, 2)
    page.click(".mark", "grows: render")
    assert (page.total, "from 4 s to end" in page.text("#selection")) == (12 * MIB, True)


@browser_test
def test_the_page_has_a_samples_margins_as_json_has_them(page, tmp_path):
    made = Synthetic(recorder="native", sample_bytes=MIB // 2)
    made.held(made.thread("small"), "nodes a.c:1", 64, 819_200)
    made.held(made.thread("large"), "buffers a.c:2", 2 * MIB, 10)
    page.open(made)
    for metric, key in (("Peak", "peak_bytes"), ("Live blocks", "live_blocks")):
        page.click("#metrics button", metric)
        report = figures(made.write(tmp_path))
        expected = [[site[key], site["margins"][key]] for site in report["sites"]]
        assert [row[:2] for row in page.rows("sites")] == expected
        for row, thread in zip(page.rows("threads"), report["threads"]):
            assert thread["margins"][key] in row


def fragmented():
    """100 MiB are resident. `session` has 10 MiB live, between which 90 MiB lie unused."""
    made = Synthetic(recorder="native")
    thread = made.thread("app")
    pins = {"pinned_bytes": 90 * MIB, "pinned_page_bytes": 80 * MIB, "pinned_padding_bytes": 0}
    made.held(thread, "session a.c:1", 1024, 10_240, live_pages=5120, **pins)
    made.timeline({thread: [10 * MIB] * 10})
    made.add("resident_timeline", width_us=10 * SECOND, high=100 * MIB, end=100 * MIB)
    free = {"free_pages": 80 * MIB, "returnable": 80 * MIB}
    made.add("divisions", page_size=4096, live=10 * MIB, allocator_unused=90 * MIB, **free)
    return made


def test_much_unused_memory_gets_a_line(tmp_path):
    assert opening(fragmented().write(tmp_path)).endswith(
        "Unused 90.0 MiB of the 100 MiB that are resident, beside 10.0 MiB of live blocks;"
        " blocks from session (a.c:1) pin 100% of that."
    )


@browser_test
def test_the_page_draws_the_resident_set_and_what_pins_it(page):
    page.open(fragmented())
    assert [row[:2] for row in page.rows("resident")] == [
        ["held by the allocator, unused", 90 * MIB],
        ["wholly free pages", 80 * MIB],
        ["gaps within used pages", 10 * MIB],
        ["live blocks", 10 * MIB],
        [90 * MIB, 80 * MIB],
    ]
    assert page.rows("resident")[-1][3:] == ["5,120", "2,560", "app #1", "session (a.c:1)"]
    under_the_line = page.band_heights(5)["app"]
    page.click(".legend button", "resident set")
    assert page.band_heights(5)["app"] / under_the_line == pytest.approx(10, rel=0.15)


@browser_test
def test_the_page_names_kernel_time_to_save(page):
    made = Synthetic(recorder="native")
    costs = {"faults": 5000, "repeated_faults": 4900, "other_faults": 0}
    made.held(made.thread("app"), "frame a.c:1", MIB, kernel_time_us=2 * SECOND, **costs)
    page.open(made)
    [(time, faults, _, text)] = page.rows("kernel")
    assert (time, faults) == ("2 s", "5,000")
    assert text.startswith("frame (a.c:1)Here the same pages are given back")


@browser_test
def test_a_section_appears_only_when_the_profile_has_it(page):
    made = Synthetic()
    made.held(made.thread("app"), "main a.c:1", 100)
    page.open(made)
    ids = page.run('return [...document.querySelectorAll("section")].map(({id}) => id)')
    assert ids == ["timeline", "threads", "flame", "sites", "types", "sizes"]
