"""What a real browser can and cannot get from a node."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from dashboard.api import Api
from harness import wait_until
from process.observing import PASSWORD

# The Chromium of these tests takes any name under .test for this machine.


@pytest.fixture
def blank(browser):
    with closing(browser.new_page()) as page:
        yield page


def test_the_pages_open_with_the_password(start_node, password_file, visit):
    node = start_node("--password-file", password_file)
    page = visit(node.http_addr, http_credentials={"username": "any", "password": PASSWORD})
    expect(page.get_by_role("main")).to_contain_text("alone, without Raft")
    expect(page.get_by_role("button", name="Drain")).to_have_count(0)
    page.get_by_role("link", name="Ring").click()
    expect(page.locator(".hub")).to_contain_text("1region")


def test_another_site_cannot_act_through_the_browser(node, start_node, blank):
    url = f"http://{node.http_addr}/api/v1/nodes/1/reclaim"
    # Any page of another origin will do, if it has no policy of its own.
    elsewhere = f"http://{start_node().http_addr}/"
    blank.route(
        elsewhere,
        lambda route: route.fulfill(
            body=f"<form method=post action={url}>", content_type="text/html"
        ),
    )
    blank.goto(elsewhere)
    with blank.expect_response(url) as posted:
        blank.evaluate("document.forms[0].submit()")
    assert posted.value.status == 403
    assert "reclaiming" not in node.log()
    Api(node.http_addr).post("/nodes/1/reclaim")
    wait_until(lambda: "reclaiming" in node.log(), "the same call from a program is logged")


def test_a_name_that_is_pointed_at_the_node_must_be_its_own(start_node, blank, visit):
    node = start_node("--http-host", "db.test")
    for path in ("", "api/v1/cluster", "metrics"):
        assert blank.goto(f"http://other.test:{node.http_port}/{path}").status == 403
    expect(visit(f"db.test:{node.http_port}").get_by_role("main")).to_contain_text("1 of 1")


def test_a_log_line_stays_text(start_node, tmp_path, visit):
    data = tmp_path / "<img src=x onerror=alert(1)>\u202e"
    page = visit(start_node("--data", data).http_addr)
    expect(page.get_by_role("main")).to_contain_text(r"<img src=x onerror=alert(1)>\xe2\x80\xae")
    assert page.locator("main img").count() == 0


def test_an_expired_key_leaves_the_page_even_if_the_node_is_gone(node, client, visit):
    client.call("SET", "brief", "v", "EX", 1000)
    client.call("SET", "kept", "v")
    page = visit(node.http_addr)
    page.clock.install()
    page.get_by_role("link", name="Keys").click()
    expect(page.get_by_role("rowheader")).to_have_text(["brief", "kept"])
    node.kill()
    page.clock.fast_forward(1_000_000)
    expect(page.get_by_role("rowheader")).to_have_text(["kept"])
