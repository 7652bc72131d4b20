# SPDX-License-Identifier: GPL-2.0-only
"""The browsers, for the tests of pages."""

import pytest
from browser import Chromium, Firefox
from forge import output
from pages import Page


@pytest.fixture(scope="session", params=[Chromium, Firefox], ids=lambda kind: kind.__name__)
def browser(request, tmp_path_factory):
    browser = request.param(tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of a command. It must raise no error, and ask for no other file."""

    def show(*command, width=1500, fragment=""):
        output(*command, "-o", tmp_path / "page.html")
        browser.open("about:blank")
        browser.resize(width, 700)
        browser.open((tmp_path / "page.html").as_uri() + fragment)
        return Page(browser)

    browser.problems.clear()
    yield show
    assert [one for one in browser.problems if "willReadFrequently" not in str(one)] == []
