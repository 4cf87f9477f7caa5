# SPDX-License-Identifier: GPL-2.0-or-later
"""The HTML page in a reader's hands: addresses, keys, spikes, searches, pools and small screens.

test_page.py checks the sections' figures. viewer_samples.py describes `server`.
"""

import re

import pytest
from browser import DOWN, ENTER, ESCAPE, RIGHT, SHIFT, TAB, UP, is_red
from synthetic import Synthetic, show
from viewer_samples import SECOND, counts, server

# isort: split
# synthetic has put the package on the path.
from report.formats import html_data

pytestmark = pytest.mark.xdist_group("browser")
also_in_firefox = pytest.mark.parametrize(
    "page", ["chromium", pytest.param("firefox", marks=pytest.mark.slow)], indirect=True
)
slow = pytest.mark.slow
MIB = 1 << 20
BLUE = "rgb(92, 155, 230)"


def test_a_box_above_the_zoom_keeps_its_own_figure(page, tmp_path):
    def run(cache, index):
        made = Synthetic()
        thread = made.thread("app")
        made.held(thread, "cache < main", cache)
        made.held(thread, "index < main", index)
        return made

    page.open(run(1000, 9000), f"--diff={run(5000, 2000).write(tmp_path, 'base')}")
    page.click("g.frame", "cache")
    assert "-4,000 bytes" in page.point("g.frame", "cache")
    for above in ("main", "thread 1", "all"):
        assert "+2.93 KiB 3,000 bytes, 100.0%" in page.point("g.frame", above)
    boxes = page.boxes()
    assert (is_red(boxes["main"]), is_red(boxes["cache"]), "index" in boxes) == (True, False, False)


def view_of(page):
    controls = """
        return [...document.querySelectorAll("input, select")].map((control) =>
            control.type === "checkbox" ? control.checked : control.value);"""
    return page.text("#bar"), page.run(controls), page.shares(), page.rows("sites", "")


@also_in_firefox
def test_reload_back_and_a_sent_address_give_the_same_view(page):
    page.open(server())
    first = view_of(page)
    page.click("#metrics button", "Allocs")
    page.click("#threads tbody tr", "worker")
    page.drag(4.4, 7.5)
    page.click("#merge")
    page.click("g.frame", "serve")
    unsearched = view_of(page)
    page.find("#search").send_keys("c.c & ")
    searched = view_of(page)
    page.browser.back()
    page.wait(lambda: view_of(page) == unsearched)
    page.browser.forward()
    page.wait(lambda: view_of(page) == searched)
    page.browser.back()
    page.wait(lambda: view_of(page) == unsearched)
    page.click("#sites tbody tr")
    chosen, address = view_of(page), page.browser.current_url
    assert (page.total, len(chosen[3])) == (360, 2)
    page.browser.refresh()
    assert view_of(page) == chosen
    page.run("history.go(-5)")
    page.wait(lambda: view_of(page) == first)
    page.visit(address)
    assert view_of(page) == chosen


@slow
def test_a_link_leads_to_its_view_and_names_what_it_cannot_show(page):
    page.open(server())
    address = page.browser.current_url
    page.visit(f"{address}#metric=live&thread=99&snapshots=2-1&zoom=x&merge=%")
    assert page.total == 19_000
    assert "thread=99, snapshots=2-1, zoom=x, merge=%" in page.text("#notes")
    script = """
        const view = {metric: "allocs", threads: new Set([1]), show: "sites"};
        byId("head").append(link(view, "the worker"));"""
    page.run(script)
    page.click("#head a", "the worker")
    page.wait(lambda: page.focus.startswith("Top sites"))
    assert page.browser.current_url == f"{address}#show=sites&metric=allocs&thread=3"
    assert 0 < page.top("#sites") < 200
    assert (page.total, page.text("#notes")) == (580, "")


@slow
@also_in_firefox
def test_the_keyboard_does_it_all_and_the_focus_stays(page):
    page.open(server())
    page.tab_to("Allocs")
    page.press(ENTER)
    assert (page.total, page.focus) == (621, "Allocs")
    page.tab_to("From")
    page.press(DOWN)
    assert (page.total, page.focus) == (580, "From")
    page.press(TAB, UP)
    assert (page.total, page.focus) == (360, "to")
    page.press(ESCAPE)
    page.tab_to("Timeline")
    page.press(*[RIGHT] * 8, ENTER)
    assert "up to served" in page.text("#selection")
    assert page.focus.startswith("Timeline")
    page.press(ESCAPE)
    page.tab_to("loader #21001")
    top = page.top("#threads tr", "loader")
    page.press(" ")
    assert (page.top("#threads tr", "loader"), page.total, page.focus[:6]) == (top, 40, "loader")
    page.press(" ")
    page.tab_to("Find function")
    page.press(TAB, DOWN, RIGHT, DOWN, DOWN, ENTER)
    assert (page.focus, page.shares()["grow"]) == ("load", 1)
    page.mouse().key_down(SHIFT).send_keys(TAB, TAB).key_up(SHIFT).send_keys(ENTER).perform()
    assert (page.focus, "parse" in page.shares()) == ("all", True)
    page.tab_to("parse c.c:7")
    page.press(ENTER)
    assert "parse c.c:7" in page.focus
    assert page.text("#sites .stack li") == "parse  c.c:7"


def pool(workers=32):
    """Workers hold 1 MiB in turn, and then the indexer 10 MiB. Only worker-0 keeps 100 bytes."""
    made = Synthetic()
    made.held(made.thread("app"), "main m.c:1", 500, type="Job")
    indexer = made.thread("indexer")
    made.held(indexer, "index i.c:1", 10 * MIB, frees=1, freed_bytes=10 * MIB)
    levels = {0: [500] * 10, indexer: [0] * 9 + [10 * MIB]}
    for number in range(workers):
        thread, kept = made.thread(f"worker-{number}"), 100 * (number == 0)
        churn = {"allocs": 2, "allocated_bytes": MIB, "freed_bytes": MIB - kept}
        made.site(thread, "work w.c:1", thread_peak_bytes=MIB, type="Job", **churn)
        levels[thread] = [MIB * (second == number % 9) for second in range(10)]
    made.timeline(levels)
    return made


def test_thread_peaks_rank_by_the_largest_and_a_sum_is_called_one(page):
    page.open(pool(), "--metric=thread-peak")
    for section in ("threads", "sites"):
        assert "indexer" in page.text(f"#{section} tbody tr")
        assert "max 1.00 MiB" in page.text(f"#{section} tbody tr:nth-child(2)")
    assert page.text("#selection").startswith("Sum of separate peaks")
    assert list(page.shares())[:3] == [
        "sum of the threads' separate peaks",
        "thread 2 indexer (LWP 1001)",
        "sum of worker-* (32 threads)",
    ]
    page.click("#threads tbody tr", "indexer")
    assert page.text("#selection").startswith("10.0 MiB")


def test_text_and_svg_treat_thread_peaks_and_pools_alike(tmp_path):
    file = pool().write(tmp_path)
    text = show(file, "--metric=thread-peak")
    rows = text[text.index("\nThreads") :].splitlines()[3:5]
    assert re.search(r"indexer +10.0 MiB", rows[0])
    assert re.search(r"worker-\* \(32 threads\) +max 1.00 MiB", rows[1])
    assert re.search(r"32.0 MiB +sum of worker-\*", text)
    assert "sums of separate peaks" in show(file, "--metric=thread-peak", "--format=svg")
    assert "sums of" not in show(file, "--metric=thread-peak", "--format=svg", "--thread=indexer")
    assert re.search(r"100 B +\S+ +64 .* in worker-", show(file, "--metric=live", "--by=type"))


def test_a_pools_site_counts_members_that_hold_nothing(page):
    page.open(pool(), "--metric=live")
    assert page.rows("sites")[1][2:] == ["worker-* (32 threads)", "work w.c:1", 32 * MIB, 64]


@slow
def test_a_pool_has_one_colour_and_threads_can_be_searched(page, monkeypatch):
    monkeypatch.setattr(html_data, "MOST_THREADS", 20)  # The pool alone would fill the page.
    page.open(pool())
    colours = page.styles(".legend .swatch", "backgroundColor")
    assert (len(colours), len(set(colours))) == (4, 4)
    assert "app #1" in page.text(".legend")
    page.find("#find").send_keys("work*-1 ")
    assert len(page.rows("threads")) == 8  # worker-1, and worker-10 to worker-16
    page.press(ENTER)
    assert page.text(".chip").startswith("8 of worker-*")
    page.press(ESCAPE, "1001")
    assert [row[0] for row in page.rows("threads")] == ["indexer #2"]


@slow
def test_a_diff_is_blue_where_it_shrank_and_says_no_change(page, tmp_path):
    def run(lost, handed):
        made = Synthetic(features=["leak-check"])
        threads = made.thread("app"), made.thread("worker")
        made.held(threads[0], "main", 100, lost // 100, lost_bytes=lost)
        made.handoff(*threads, 1, handed)
        return made

    base = run(9000, 800).write(tmp_path, "base")
    page.open(run(1000, 100), f"--diff={base}")
    for section in ("threads", "sites", "handoffs", "leaks", "types"):
        parts = f"#{section} .bar > span"
        assert set(page.styles(parts, "backgroundColor")) == {BLUE}
    page.open(run(9000, 800), f"--diff={base}")
    for section in ("flame", "sites", "handoffs", "leaks", "types", "sizes"):
        assert page.text(f"#{section} .body") == "No change in the selection."


def spiky():
    """500 bins. Between snapshots, `burst` holds 6,000 bytes at 2 s and 3,000 at 4 s, and `flush`
    makes the peak at 7 s. `late` takes 2,000 bytes at 5.2 s, just after a snapshot, for good."""
    made = Synthetic(peak_time_us=7 * SECOND)
    app = made.thread("app")
    burst = made.thread("burst", peak_time_us=2 * SECOND)
    flush = made.thread("flush", peak_time_us=7 * SECOND)
    late = made.thread("late", peak_time_us=5_200_000)
    base = made.held(app, "main", 1000)
    big = made.site(burst, "big", **counts(1, 6000, 1), thread_peak_bytes=6000)
    small = made.site(burst, "small", **counts(1, 3000, 1))
    made.held(flush, "write", 9000, frees=1, freed_bytes=9000)
    kept = made.held(late, "keep", 2000)
    made.snapshot(None, SECOND, {base: counts(1, 1000)})
    made.snapshot(None, 3 * SECOND, {big: counts(1, 6000, 1)})
    made.snapshot(None, 5 * SECOND, {small: counts(1, 3000, 1)})
    made.snapshot(None, 6_500_000, {kept: counts(1, 2000)})

    def series(spikes):
        return [spikes.get(number, 0) for number in range(500)]

    levels = {burst: series({100: 6000, 200: 3000}), flush: series({350: 9000})}
    made.timeline({app: [1000] * 500, late: [0] * 260 + [2000] * 240, **levels})
    return made


@also_in_firefox
def test_a_click_on_a_spike_shows_who_held_it(page):
    page.open(spiky(), "--metric=live")

    def click(second):
        page.press(ESCAPE)
        page.drag(second, second)
        return page.text("#metrics .chosen"), page.total, page.rows("sites")[0][3].split()[0]

    assert click(1.99) == ("Thread peak", 6000, "big")  # A pixel or two beside it.
    assert page.text("#spike").startswith("6.84 KiB at 2 s:burst #2 5.86 KiBapp #1 1000 B")
    assert click(4.01) == ("Allocated", 3000, "small")
    assert "burst #2 2.93 KiB" in page.text("#spike")
    assert click(7.01) == ("Peak", 12_000, "write")
    assert click(5.3) == ("Live", 3000, "keep")
    page.click(".mark", "peak")
    assert (page.text("#metrics .chosen"), page.total) == ("Peak", 12_000)
    page.press(ESCAPE)
    assert page.text("#metrics .chosen") == "Live"


def test_leaving_a_window_returns_to_the_metric_that_was_chosen(page):
    page.open(server())
    for leave in (lambda: page.press(ESCAPE), lambda: page.click(".chip")):
        page.drag(4.4, 7.5)
        assert page.text("#metrics .chosen") == "Live"
        leave()
        assert (page.text("#metrics .chosen"), page.total) == ("Peak", 41_000)


def tall():
    """Two stacks of 81 frames that differ only in the 61st, and a function with 10 bytes."""
    made = Synthetic()
    thread = made.thread("a-thread-with-a-long-name")
    for size, caller in ((600_000, "on_read r.c:1"), (400_000, "on_write w.c:1")):
        frames = [f"layer{depth} layers.c:{depth + 1}" for depth in range(80)]
        made.held(thread, " < ".join([*frames[:60], caller, *frames[60:]]), size)
    made.held(thread, "tiny tiny.c:3 < layer79 layers.c:80", 10)
    return made


@slow
def test_what_is_being_read_stays_in_view(page):
    page.open(tall())
    page.point("g.frame", "layer10")
    top = page.top("g.frame", "layer10")
    page.mouse().click().perform()
    assert "on_write" not in page.shares()
    assert page.top("g.frame", "layer10") == pytest.approx(top, abs=1)
    page.visit(page.browser.current_url)
    assert 0 < page.top("g.frame", "layer10") - page.top(".graph") < 600
    page.click("#sites tbody tr")
    page.find(".stack li", "layer40")
    page.browser.execute_async_script(
        "requestAnimationFrame(arguments[0])"
    )  # Scrolls are reported.
    top = page.top(".stack li", "layer40")
    with page.screen(640):
        assert page.top(".stack li", "layer40") == pytest.approx(top, abs=2)


@slow
def test_search_finds_files_and_tiny_functions_and_leads_to_them(page):
    page.open(tall())
    for typed in ("w.c ", " src/w.c", "ON_WRITE "):
        page.find("#search").send_keys(ESCAPE, typed)
        assert page.text("#matched") == "391 KiB matched (40.0%)"
        assert [row[0] for row in page.rows("sites")] == [400_000]
    marked = page.boxes()["on_write"][1]
    page.press(ESCAPE, "tiny")
    assert (page.text("#matched"), "tiny" in page.boxes()) == ("10 B matched (<0.1%)", False)
    assert page.text("g.frame:has(circle)") == "layer79"
    page.click(".matches button", "tiny")
    assert page.boxes()["tiny"] == (1, marked)
    page.find("#search").send_keys("x")
    assert page.text("#matched") == "No function or file matches."


@slow
def test_svg_finds_files_and_leads_to_the_matches(page):
    page.open(tall(), "--threshold=0", format="svg")
    page.press("/")
    page.browser.switch_to.alert.send_keys("tiny.c ")
    page.browser.switch_to.alert.accept()
    assert page.text("#search") == "Search: <0.1% in matching boxes"
    page.press("n")
    assert page.shares()["tiny"] == 1


def test_rows_that_differ_deep_in_the_stack_are_told_apart(page):
    made = tall()
    for line in (5, 6):
        made.held(0, f"grow g.c:1 < a < b < c < load l.c:{line}", 100 * line)
    page.open(made)
    names = [row[3].replace("\u2190", "<").replace("\u2026", "...") for row in page.rows("sites")]
    assert names[:4] == [
        "layer0 layers.c:1 < layer1 < layer2 < ... < on_read",
        "layer0 layers.c:1 < layer1 < layer2 < ... < on_write",
        "grow g.c:1 < a < b < ... < load l.c:6",
        "grow g.c:1 < a < b < ... < load l.c:5",
    ]


# For each piece of text in view, its colour and the colour behind it, both as painted.
READ_COLOURS = """
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    const paint = (layers) => {
        for (const [colour, alpha] of layers) {
            Object.assign(canvas, {fillStyle: colour, globalAlpha: alpha});
            canvas.fillRect(0, 0, 1, 1);
        }
        return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    };
    const hasText = (element) => [...element.childNodes].some((node) => node.data?.trim());
    return [...document.querySelectorAll("body *")]
        .filter((element) => hasText(element) && element.checkVisibility())
        .map((element) => {
            const line = [];
            for (let outer = element; outer; outer = outer.parentElement) line.unshift(outer);
            let alpha = 1;
            const layers = line.map((outer) => {
                const box = outer.matches("g.frame") && outer.querySelector("rect");
                const style = getComputedStyle(outer);
                alpha *= style.opacity;
                return [box ? getComputedStyle(box).fill : style.backgroundColor, alpha];
            });
            const ink = [getComputedStyle(element).color, alpha];
            return [element.textContent, paint([...layers, ink]), paint(layers)];
        });"""


def contrast(*colours):
    """As WCAG 2 defines it."""

    def luminance(colour):
        levels = (channel / 255 for channel in colour)
        linear = (v / 12.92 if v <= 0.04045 else ((v + 0.055) / 1.055) ** 2.4 for v in levels)
        return sum(weight * v for weight, v in zip((0.2126, 0.7152, 0.0722), linear))

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


@slow
@pytest.mark.parametrize("dark", [False, True])
def test_a_narrow_page_is_readable_in_both_colour_schemes(page, dark):
    made = server()
    made.tables["threads"][1]["name"] = "loader-of-the-tenants-large-tables"
    page.open(made)
    with page.screen(640, dark):
        page.click("#threads tbody tr", "loader")
        page.drag(4.4, 7.5)
        page.click("g.frame", "grow")
        page.click("#sites tbody tr")
        pieces = page.run(READ_COLOURS)
        assert len(pieces) > 100
        assert [text for text, *colours in pieces if contrast(*colours) < 4.5] == []
        cut = """
            return [...document.querySelectorAll("html, .table, td, td > span, .legend button")]
                .filter((element) => element.scrollWidth > element.clientWidth + 1)
                .filter((element) => element.clientWidth).map((element) => element.textContent);"""
        assert page.run(cut) == []
