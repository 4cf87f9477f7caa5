# SPDX-License-Identifier: GPL-2.0-or-later
"""Headless browsers on local files, and a Page that uses the HTML report as a reader does."""

import os
from contextlib import contextmanager

from harness import missing, need
from synthetic import Synthetic, show

# isort: split
# synthetic has put the package on the path.
from report.formats import web

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
FLAGS += ["--disable-background-networking", "--disable-component-update", "--window-size=1300,900"]
# Firefox looks up no host, and so fetches nothing by itself.
PREFERENCES = {"network.dns.disabled": True, "network.captive-portal-service.enabled": False}
PREFERENCES |= {"network.connectivity-service.enabled": False, "app.update.enabled": False}
# WebDriver's codes for keys.
TAB, ENTER, SHIFT, CONTROL, ESCAPE = "\ue004", "\ue007", "\ue008", "\ue009", "\ue00c"
LEFT, UP, RIGHT, DOWN = "\ue012", "\ue013", "\ue014", "\ue015"
# A figure's exact value is its title: "40,000 bytes".
READ_ROWS = """
    const exact = (cell) => cell.querySelector("[title]")?.title.match(/^(-?[\\d,]+) b/);
    const read = (cell) => exact(cell) ? Number(exact(cell)[1].replaceAll(",", "")) : cell.textContent;
    return [...document.querySelectorAll(arguments[0])].map((row) =>
        [...row.children].filter((cell) => cell.textContent).map(read));"""


def _webdriver():
    try:
        from selenium import webdriver
    except ImportError:
        missing("Selenium")
    return webdriver


def chromium():
    webdriver = _webdriver()
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(need("chromedriver"))
    return webdriver.Chrome(service=service, options=options)


def firefox():
    """Debian has no geckodriver, so HEAPTHR_GECKODRIVER may name one that is not on PATH."""
    webdriver = _webdriver()
    options = webdriver.FirefoxOptions()
    options.binary_location = need("firefox-esr")
    for flag in ("--headless", "--width=1300", "--height=900"):
        options.add_argument(flag)
    for name, value in PREFERENCES.items():
        options.set_preference(name, value)
    driver = os.environ.get("HEAPTHR_GECKODRIVER") or need("geckodriver")
    service = webdriver.firefox.service.Service(driver, log_path=os.devnull)
    return webdriver.Firefox(service=service, options=options)


def is_red(box):
    red, _, blue = box[1]
    return red > blue


class Page:
    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder

    def open(self, made, *options, format="html"):
        if format == "html" and not (web.FOLDER / "vendor").exists():
            missing("the libraries that report/web/fetch-libraries.sh fetches")
        file = self.folder / f"page.{format}"
        source = made.write(self.folder) if isinstance(made, Synthetic) else made
        show(f"--format={format}", "-o", file, source, *options)
        self.visit(file.as_uri())

    def visit(self, address):
        """Loads it afresh, also if only its fragment is new."""
        self.browser.get("about:blank")
        self.browser.get(address)

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def wait(self, condition):
        from selenium.webdriver.support.ui import WebDriverWait

        WebDriverWait(self.browser, 60, poll_frequency=0.02).until(lambda _: condition())

    def press(self, *keys):
        self.mouse().send_keys(*keys).perform()

    def tab_to(self, text):
        """Presses Tab until the focus is on an element with this text or label."""
        for _ in range(100):
            self.press(TAB)
            if text in self.focus:
                return
        raise AssertionError(f"Tab doesn't reach {text}")

    @property
    def focus(self):
        script = """
            const focused = document.activeElement;
            return focused === document.body ? "" : focused.ariaLabel ?? focused.textContent;"""
        return self.run(script)

    def point(self, selector, text=""):
        """The tip of an element."""
        self.mouse().move_to_element(self.find(selector, text)).perform()
        return self.text("#tip")

    def top(self, selector, text=""):
        """How far down the window an element is. Unlike `find`, it doesn't scroll."""
        script = """
            return [...document.querySelectorAll(arguments[0])].find((element) =>
                element.textContent.includes(arguments[1])).getBoundingClientRect().top;"""
        return self.run(script, selector, text)

    def styles(self, selector, name):
        script = """
            return [...document.querySelectorAll(arguments[0])].map((element) =>
                getComputedStyle(element)[arguments[1]]);"""
        return self.run(script, selector, name)

    @contextmanager
    def screen(self, width, dark=False):
        """Chromium only. Returns once the page has been fitted to the width."""
        send = self.browser.execute_cdp_cmd
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        send("Emulation.setEmulatedMedia", {"features": [scheme]})
        send("Emulation.setDeviceMetricsOverride", size)
        fitted = """
            const [plot, canvas] = [".plot", "canvas"].map((name) => document.querySelector(name));
            return innerWidth === arguments[0] && canvas.clientWidth === plot.clientWidth;"""
        try:
            self.wait(lambda: self.run(fitted, width))
            yield
        finally:
            send("Emulation.clearDeviceMetricsOverride", {})
            send("Emulation.setEmulatedMedia", {"features": []})

    def find(self, selector, text=""):
        """The first element that holds the text, in the middle of the window."""
        script = """
            const found = [...document.querySelectorAll(arguments[0])].find((element) =>
                (element.getAttribute("name") ?? element.textContent).includes(arguments[1]));
            found?.scrollIntoView({block: "center"});
            return found;"""
        found = self.run(script, selector, text)
        assert found, (selector, text)
        return found

    def mouse(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.browser, duration=0)

    def click(self, selector, text=""):
        self.mouse().click(self.find(selector, text)).perform()

    def drag(self, first_s, last_s):
        plot = self.find(".u-over")
        first, last = (round((s / 10 - 0.5) * plot.size["width"]) for s in (first_s, last_s))
        press = self.mouse().move_to_element_with_offset(plot, first, 0).click_and_hold()
        press.move_by_offset(last - first, 0).release().perform()

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def rows(self, section, kind=":not(.details)"):
        return self.run(READ_ROWS, f"#{section} tbody > tr{kind}")

    @property
    def total(self):
        return int(self.find("#total span").get_attribute("title").split()[0].replace(",", ""))

    def boxes(self):
        """The flame graph as {name: (share of the width, (red, green, blue))}."""
        script = """
            const boxes = [...document.querySelectorAll("g.frame, #boxes g")];
            const width = (box) => box.querySelector("rect").getBoundingClientRect().width;
            return boxes.map((box) => [
                box.getAttribute("name") ?? box.firstChild.textContent.replace(/ \\([^(]*$/, ""),
                width(box) / width(boxes[0]),
                getComputedStyle(box.querySelector("rect")).fill.match(/[\\d.]+/g).map(Number)]);"""
        found = self.run(script)
        return {name: (round(share, 2), colour) for name, share, colour in found if share}

    def shares(self):
        return {name: share for name, (share, _) in self.boxes().items()}

    def band_heights(self, second):
        """How many pixels of the timeline each entry of its legend has, at a second of ten."""
        script = """
            const canvas = document.querySelector("canvas"), heights = {};
            const plot = document.querySelector(".u-over");
            const x = plot.offsetLeft + plot.offsetWidth * arguments[0] / 10;
            const pixels = canvas.getContext("2d").getImageData(x, 0, 1, canvas.height).data;
            const names = new Map([...document.querySelectorAll(".legend .swatch")].map((swatch) =>
                [getComputedStyle(swatch).backgroundColor, swatch.nextSibling.textContent]));
            for (let i = 0; i < pixels.length; i += 4) {
                const name = names.get(`rgb(${pixels.slice(i, i + 3).join(", ")})`);
                if (name) heights[name] = (heights[name] || 0) + 1;
            }
            return heights;"""
        return self.run(script, second)
