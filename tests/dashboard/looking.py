"""Finds the parts of a page by what a user sees."""

import re

from harness.program import REPOSITORY

AXE = REPOSITORY / "web/node_modules/axe-core/axe.min.js"
MARKUP = "<img src=x onerror=alert(1)>"


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def row(parent, head):
    return parent.get_by_role("row", name=re.compile(rf"^{head}\b"))


def confirm(page, verb):
    page.get_by_role("dialog").get_by_role("button", name=verb).click()


def layout_faults(page):
    """What axe objects to, and what is too wide for the window."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    violations = page.evaluate("axe.run()")["violations"]
    too_wide = "e => e.filter(one => one.scrollWidth > one.clientWidth).map(one => one.innerText)"
    return [
        *((one["id"], one["nodes"][0]["html"]) for one in violations),
        *(("too wide", text) for text in page.locator("html, .scrolls").evaluate_all(too_wide)),
    ]
