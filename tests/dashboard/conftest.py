"""Headless Chromium, and a playground under load for it to look at."""

import os
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import Playground
from harness.program import REPOSITORY
from harness.waiting import PATIENCE_SECONDS

LAPTOP = {"width": 1280, "height": 720}

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@pytest.fixture(scope="session")
def browser():
    root = subprocess.check_output([REPOSITORY / "dev", "env", "chromium"], text=True).strip()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=REPOSITORY / "tools/chromium.sh",
            env=os.environ | {"CHROMIUM_ROOT": root},
        )


@pytest.fixture
def visit(browser, tmp_path):
    """`visit(address, "ring", **options)` opens a page of the dashboard.

    No page may throw, break its security policy, or load from elsewhere. A test that fails leaves
    screenshots in its directory.
    """
    faults, pages = [], []

    def open_page(address, path="", **options):
        page = browser.new_page(viewport=LAPTOP, **options)
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        pages.append(page)
        home = f"http://{address}/"
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(home) or faults.append(sent.url))
        page.goto(f"{home}#/{path}")
        return page

    yield open_page
    for number, page in enumerate(pages):
        page.screenshot(path=tmp_path / f"page-{number}.png")
        page.close()
    assert faults == []


@pytest.fixture(scope="module")
def playground(tmp_path_factory):
    """Four nodes under load, shared by the tests of a file."""
    flags = ["--nodes", 4, "--load", "--", "--label", "zone=west"]
    with Playground(tmp_path_factory.mktemp("playground"), *flags) as started:
        yield started
