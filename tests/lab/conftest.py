"""A browser, for the tests of pages."""

import os
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Open a page at a phone's width. It may raise no error, dialog or request, nor overflow."""
    page, trouble = browser.new_page(viewport={"width": 390, "height": 800}, offline=True), []
    page.on("console", lambda line: line.type in ("error", "warning") and trouble.append(line.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.is_navigation_request() or trouble.append(r.url))

    def go(path):
        page.goto(path.resolve().as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    yield go
    page.close()
    assert trouble == []
