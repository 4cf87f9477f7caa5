# SPDX-License-Identifier: GPL-2.0-or-later
"""The browsers, each started once for all the tests of the page."""

import browser
import pytest


@pytest.fixture(scope="session")
def chromium():
    driver = browser.chromium()
    yield driver
    driver.quit()


@pytest.fixture(scope="session")
def firefox():
    driver = browser.firefox()
    yield driver
    driver.quit()


@pytest.fixture
def page(request, tmp_path):
    """In Chromium, unless an indirect parameter names Firefox."""
    name = getattr(request, "param", "chromium")
    driver = request.getfixturevalue(name)
    yield browser.Page(driver, tmp_path)
    if name == "chromium":  # Firefox's driver keeps no log.
        assert driver.get_log("browser") == []  # An error, or a fetch that the policy refused.
