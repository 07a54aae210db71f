"""A finished study's pages in a browser, which must ask for nothing and raise nothing."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

LAPTOP = {"width": 1280, "height": 720}


@contextmanager
def visiting(chromium, study):
    """Playwright keeps an event loop running, so no study can run meanwhile."""
    with sync_playwright() as playwright:
        yield from _visits(playwright.chromium.launch(executable_path=chromium), study)


def _visits(browser, study):
    page, trouble = browser.new_page(viewport=LAPTOP), []
    own = ("file:", "data:", "blob:")
    page.on("request", lambda it: it.url.startswith(own) or trouble.append(it.url))
    page.on("console", lambda it: it.type == "error" and trouble.append(it.text))
    page.on("pageerror", trouble.append)

    def visit(address):
        page.goto(f"{study.output.as_uri()}/{address}")
        if address.startswith("review"):
            expect(page.locator("#count")).not_to_be_empty()
        return page

    yield visit
    page.close()
    assert not trouble


def expect_found(page, count):
    expect(page.locator("#count")).to_have_text(f"{count:,} found")
