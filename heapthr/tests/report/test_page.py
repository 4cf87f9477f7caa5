# SPDX-License-Identifier: GPL-2.0-or-later
"""The HTML page and the SVG flame graph, clicked and dragged in headless Chromium.

All tests share one browser. viewer_samples.py has the right figures.
"""

import shutil
from xml.etree import ElementTree

import pytest
from browser import CONTROL, is_red
from harness import SOURCE, build, profile
from synthetic import Synthetic, refusal, show
from viewer_samples import HOSTILE, SECOND, counts, hostile, server

# isort: split
# synthetic has put the package on the path.
from report.formats import html, html_data, web

pytestmark = pytest.mark.xdist_group("browser")

LOADER, WORKER = "thread 2 loader (LWP 1001)", "thread 3 worker (LWP 1002)"


def test_page_opens_on_the_peak_with_every_section(page):
    made = server()
    made.note("partial", "Some figure is partial.")
    page.open(made)
    assert page.total == 41_000
    assert page.text("#notes") == "Some figure is partial."
    assert page.rows("threads") == [
        ["loader #2", "1001", 40_000, 40_000, 10_000, 10, 40_000, 40, 0, 0, 10_000],
        ["app #1", "1000", 1000, 1000, 1000, 1, 1000, 1, 0, 0, 1000],
        ["worker #3", "1002", 0, 8000, 8000, 80, 58_000, 580, 500, 2000, 6000],
    ]
    heights = page.band_heights(6.5)
    assert heights["loader"] / heights["worker"] == pytest.approx(20_000 / 4000, rel=0.15)
    assert (page.shares()[LOADER], page.shares()["read_config"]) == (0.98, 0.02)
    assert page.rows("sites")[0][:4] == [
        40_000,
        "97.6%",
        "loader #2",
        "grow b.c:20 \u2190 load \u2190 start_thread",
    ]
    assert page.rows("handoffs") == [["loader #2", "worker #3", 30_000, 30]]
    assert ["worker #3", 1500, 500, 0, 6000] in page.rows("leaks")
    [(size, blocks, thread, way)] = page.rows("kept")
    assert (size, blocks, thread) == (10_000, 10, "loader #2")
    assert way.startswith("the global row_cacheblocks from read_config")
    assert page.rows("types")[0] == ["Row", 40_000, 40]
    assert "97.6%" in page.text("#types h2")
    assert page.rows("sizes") == [["up to 128 B", 0, 580], ["up to 1 KiB", 41_000, 41]]
    assert page.rows("lifetimes") == [["under 100 us", 50_000, 500], ["under 10 s", 30_000, 30]]
    assert page.rows("ages") == [["under 10 s", 1000, 1]]
    assert "Apache License" in page.text("footer pre")

    page.click("#sizes tbody tr", "1 KiB")
    sites = [["grow (b.c:20)", 40_000, 40], ["read_config (a.c:10)", 1000, 1]]
    assert page.rows("sizes .details") == sites
    page.click("#sites tbody tr", "grow")
    assert page.text("#sites .stack li:last-child") == "start_thread  t.c:5"


def test_page_of_a_real_run_finds_the_examples_leak(page, tmp_path):
    """One upload in ten of 2,000 leaks 16 KiB; each has 8 KiB, which the encoder frees."""
    run = profile(tmp_path, "--leak-check=yes", build(SOURCE / "examples" / "uploads.c"))
    page.open(run.file)
    page.click("#metrics button", "Lost")
    assert page.total == 200 * 16384
    assert page.rows("sites")[0][2] == "encoder #3"
    assert page.shares()["buffer_new"] == 1
    assert page.rows("handoffs")[0] == ["receiver #2", "encoder #3", 2000 * 8192, 2000]


def test_metric_thread_and_order_update_the_rest(page):
    page.open(server())
    page.click("#metrics button", "Allocs")
    assert (page.total, page.shares()[WORKER]) == (621, 0.93)
    assert [row[0] for row in page.rows("threads")] == ["worker #3", "loader #2", "app #1"]
    page.click("#threads th button", "Live")
    assert [row[0] for row in page.rows("threads")] == ["loader #2", "worker #3", "app #1"]
    page.click("#threads th button", "Live")
    assert page.rows("threads")[0][0] == "app #1"

    page.click("#threads tbody tr", "app")
    assert (page.total, page.rows("handoffs"), page.rows("lifetimes")) == (1, [], [])
    assert list(page.band_heights(6.5)) == ["app"]
    assert ("read_config" in page.shares(), "grow" in page.shares()) == (True, False)
    row = page.find("#threads tbody tr", "loader")
    page.mouse().key_down(CONTROL).click(row).key_up(CONTROL).perform()
    assert page.total == 41
    page.click(".chip", "2 threads")
    assert page.total == 621


def test_drag_selects_the_window_between_the_nearest_snapshots(page):
    page.open(server())
    page.drag(4.4, 7.5)
    assert "from loaded (4 s) to served (8 s)" in page.text("#selection")
    assert (page.text("#metrics .chosen"), page.total) == ("Live", -24_000)
    assert not page.find("#metrics button", "Peak").is_enabled()
    boxes = page.boxes()
    assert (boxes["grow"][0], is_red(boxes["grow"]), is_red(boxes["parse"])) == (0.83, False, True)
    assert page.rows("lifetimes") == [["under 100 us", 30_000, 300], ["under 10 s", 30_000, 30]]
    page.click("#metrics button", "Allocs")
    assert page.total == 360

    page.drag(8.6, 8.2)  # Both ends are nearest to one snapshot.
    assert (page.total, page.rows("handoffs")) == (220, [])
    page.drag(4, 4)  # A click.
    assert (page.total, page.text(".chip")) == (41, "up to loaded (4 s) \u00d7")
    page.click(".chip")
    assert page.total == 621


def test_flame_graph_zooms_searches_and_turns(page):
    page.open(server(), "--metric=live")
    page.find("#search").send_keys("^pa.se")
    assert page.text("#matched") == "7.81 KiB matched (42.1%)"
    page.click("g.frame", "serve")
    assert (page.shares()["parse"], "grow" in page.shares()) == (1, False)
    assert [row[0] for row in page.rows("sites")] == [8000]
    page.click("#unzoom")
    page.click("#merge")
    assert (page.shares()["start_thread"], LOADER in page.shares()) == (0.95, False)
    page.click("#reverse")
    assert list(page.shares())[:4] == ["all", "grow", "parse", "read_config"]


def test_page_follows_the_command_lines_selection(page):
    page.open(server(), "--thread=worker", "--from=loaded", "--metric=allocated")
    assert (page.total, len(page.rows("threads"))) == (58_000, 1)
    assert page.rows("handoffs") == [[LOADER, "worker #3", 30_000, 30]]
    page.drag(7, 9.9)  # Of the way from 4 s to 10 s.
    assert page.total == 22_000
    page.open(server(), "--focus=load")
    assert (page.total, "under load" in page.text("#selection")) == (40_000, True)
    assert page.text("#facts dt") == "Held at the process's peak"
    assert "counting malloc blocks" in page.text("#origin")
    page.open(server(), "--at=served")
    assert (page.total, page.rows("leaks")) == (17_000, [])


@pytest.mark.parametrize("format", ["html", "svg"])
def test_diff_shows_growth_red_and_shrinkage_blue(page, tmp_path, format):
    base = server(config=9000, rows=35).write(tmp_path, "base")
    page.open(server(), f"--diff={base}", format=format)
    boxes = page.boxes()
    assert (boxes["grow"][0], is_red(boxes["grow"])) == (0.38, True)
    assert (boxes["read_config"][0], is_red(boxes["read_config"])) == (0.62, False)
    page.open(server(config=9000, rows=35), f"--diff={base}", format=format)
    assert page.boxes() == {}


def test_svg_zooms_and_searches(page):
    page.open(server(), "--metric=live", format="svg")
    assert (page.shares()[LOADER], page.shares()[WORKER]) == (0.53, 0.42)
    page.click("#boxes g", "serve")
    assert (page.shares()["parse"], page.shares()[WORKER], "grow" in page.shares()) == (1, 1, False)
    assert page.text("#details") == "serve (7.81 KiB, 42.1%)"
    page.click("#unzoom")
    assert page.shares()["grow"] == 0.53
    page.find("#search").click()
    page.browser.switch_to.alert.send_keys("parse|main")
    page.browser.switch_to.alert.accept()
    assert page.text("#search") == "Search: 47.4% in matching boxes"
    assert page.boxes()["parse"][1] == page.boxes()["main"][1] != page.boxes()["grow"][1]


@pytest.mark.parametrize("format", ["html", "svg"])
def test_names_stay_text(page, format):
    page.open(hostile(), "--full-names", format=format)
    assert {HOSTILE[0], HOSTILE[1], HOSTILE[4]} < set(page.boxes())
    assert any(name.startswith("\\x1b]0;owned\\x07\\u202e\\xff") for name in page.boxes())
    if format == "html":
        for section in ("sites", "types", "sizes"):
            page.click(f"#{section} tbody tr", "<img" * (section != "sizes"))
        page.mouse().move_to_element(page.find("g.frame", "<img")).perform()
        assert HOSTILE[1] in page.text("#tip")
        assert HOSTILE[0] in page.text("#notes")
    else:
        ElementTree.parse(page.folder / "page.svg")
    count = "return document.querySelectorAll('img, script').length"
    assert page.browser.execute_script(count) == (3 if format == "html" else 1)
    assert page.browser.title not in ("owned", "1")


def crowd():
    """20 threads, each with 30 sites of 10 to 300 bytes, one more at each of 30 snapshots."""
    made = Synthetic()
    for number in range(20):
        thread = made.thread(f"t{number}")
        for site in range(30):
            made.held(thread, f"leaf{site} < in{number} < run", 10 * (site + 1))
    for site in range(30):
        changes = {30 * number + site: counts(1, 10 * (site + 1)) for number in range(20)}
        made.snapshot("tenth" if site == 9 else None, (site + 1) * SECOND // 4, changes)
    return made


def test_pruning_keeps_totals_exact_and_says_what_it_cut(page, monkeypatch):
    budgets = {"SITES": 140, "TOP_SITES": 2, "CHANGES": 140, "THREADS": 5, "BREAKDOWN_ROWS": 9}
    for name, budget in budgets.items():
        monkeypatch.setattr(html_data, f"MOST_{name}", budget)
    page.open(crowd())
    notes = page.text("#notes")
    for cut in (
        "of 600 sites have frames replaced",
        "of 32 snapshots are kept",
        "all but 4 of the threads",
    ):
        assert cut in notes
    assert page.total == 20 * 4650
    assert page.rows("threads")[0][:2] == ["16 smaller threads", 16 * 4650]
    assert page.rows("sites")[0][0] == 300
    assert "(pruned stacks)" in page.boxes()
    assert sum(row[1] for row in page.rows("sizes")) == 20 * 4650
    page.drag(2.5, 2.5)
    assert page.total == 20 * 550


def test_detail_drops_until_the_page_fits(page, monkeypatch):
    monkeypatch.setattr(html_data, "MOST_SITES", 600)
    page.open(crowd())
    whole = len(page.text("#data"))
    assert page.text("#notes") == ""
    monkeypatch.setattr(html, "MOST_DATA_BYTES", whole * 3 // 4)
    page.open(crowd())
    assert len(page.text("#data")) <= whole * 3 // 4
    assert (page.total, page.text("#notes")[:6]) == (20 * 4650, "Pruned")


def test_page_of_a_run_with_no_allocation(page):
    made = Synthetic(time_us=0, peak_time_us=0)
    made.thread("idle")
    page.open(made)
    assert (page.total, page.boxes()) == (0, {})


def test_page_and_its_heading_round_alike(page):
    made = Synthetic()
    made.held(made.thread("app"), "main", 3200)  # 3.125 KiB
    page.open(made)
    assert page.text("#total") == page.text("#facts dd")[:8] == "3.12 KiB"


def test_missing_libraries_are_named_and_svg_needs_none(tmp_path, monkeypatch):
    shutil.copytree(web.FOLDER, tmp_path / "web", ignore=shutil.ignore_patterns("vendor"))
    monkeypatch.setattr(web, "FOLDER", tmp_path / "web")
    file = server().write(tmp_path)
    message = refusal("--format=html", file)
    assert "vendor/libraries.js is missing" in message
    assert "fetch-libraries.sh" in message
    assert show("--format=svg", file).endswith("</svg>\n")


def test_a_large_pool_is_one_row_until_it_is_opened(page):
    made = Synthetic()
    made.held(made.thread("app"), "main m.c:1", 5000)
    for number in range(20):
        made.held(made.thread(f"worker-{number}"), "work w.c:1", 1000 + number)
    page.open(made, "--metric=live")
    pool = "worker-* (20 threads)"
    assert [row[0] for row in page.rows("threads")] == [pool, "app #1"]
    assert (page.rows("sites")[0][0], page.shares()[pool]) == (20_190, 0.8)
    page.click("#threads tr", "worker-*")
    assert page.total == 20_190
    page.click("#threads tr", "worker-19")
    assert page.total == 1019
