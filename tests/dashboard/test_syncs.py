"""Syncs from a real MariaDB, in the REST API and on the jobs page."""

import re

import pytest
from playwright.sync_api import expect

from dashboard.api import Api
from dashboard.looking import MARKUP, card, confirm, layout_faults, row
from harness.mariadb import MariaDB
from harness.sync import Sync

# One more than a page of the dashboard holds.
SHARDS = [f"log_{number:02}" for number in range(51)]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Each test has a database of its own. The last kills the server."""
    flags = ("--log-bin=binlog", "--binlog-format=ROW", "--server-id=1")
    with MariaDB(tmp_path_factory.mktemp("mariadb"), *flags, tcp=True) as server:
        yield server


def test_the_api_tells_of_a_sync_and_pauses_it(node, source, tmp_path):
    source.sql("""
        CREATE DATABASE crm; USE crm;
        CREATE TABLE people (team INT, id INT, PRIMARY KEY (team, id));
        CREATE VIEW summary AS SELECT COUNT(*) AS people FROM people;
        CREATE TABLE visits (id INT PRIMARY KEY, began DATETIME);
        INSERT INTO people VALUES (1, 1), (1, 2)""")
    api = Api(node.http_addr)
    assert api.get("/syncs") == {"syncs": []}

    def record():
        (only,) = api.get("/syncs")["syncs"]
        return only

    flags = ["--from", f"{source.url}/crm", "--source-name", "east"]
    flags += ["--expire", "crm.visits=began+30d"]
    with Sync(tmp_path / "sync", node.grpc_addr, *flags, name="crm") as sync:
        sync.following()
        source.sql("INSERT INTO crm.people VALUES (2, 1)")
        ((file, offset, *_),) = source.sql("SHOW MASTER STATUS")
        end = f"{file}:{offset}"
        sync.until(lambda: record()["sources"][0]["position"] == end, f"it is at {end}")
        assert (record()["name"], record()["state"]) == ("crm", "running")
        expected = {
            "name": "east",
            "phase": "following",
            "gtid": source.sql("SELECT @@gtid_binlog_pos")[0][0],
            "rows": 1,
            "tables": 2,
            "tables_to_copy": 0,
            "copied_rows": 2,
            "trouble": "",
        }
        (east,) = record()["sources"]
        assert {field: east[field] for field in expected} == expected

        tables, resume = [], {}
        while resume.get("after", "") is not None:
            page = api.get("/syncs/tables", name="crm", limit=1, **resume)
            assert len(page["tables"]) <= 1
            tables += page["tables"]
            resume = {"after": page["next"]}
        assert [(one["table"], one["prefix"], one["key"], one["rules"]) for one in tables] == [
            ("people", "crm:people:", ["team", "id"], []),
            ("visits", "crm:visits:", ["id"], ["expire crm.visits=began+30d"]),
        ]

        assert api.post("/syncs/pause", name="crm") == {}
        sync.until(lambda: record()["state"] == "paused", "it has paused")
        sync.stop()
        assert record()["state"] == "paused"
        assert api.post("/syncs/resume", name="crm") == {}
        assert record()["state"] == "stopped"


def test_the_jobs_page_follows_a_sync_to_its_failure(node, client, source, visit, tmp_path):
    source.sql(f"""
        CREATE DATABASE shop; USE shop;
        CREATE TABLE `{MARKUP}` (`<b>` INT PRIMARY KEY);
        INSERT INTO `{MARKUP}` VALUES (1)""")
    page = visit(node.http_addr, "jobs")
    syncs = card(page, "Syncs")
    expect(syncs).to_contain_text("No syncs yet")
    with Sync(
        tmp_path / "sync", node.grpc_addr, "--from", f"{source.url}/shop", name="shop"
    ) as sync:
        shop = row(syncs, "shop")
        expect(shop).to_contain_text(
            re.compile(rf"Running.*:{source.port}.*Following · 1 of 1 table copied.*binlog\.\d+:")
        )

        shop.get_by_role("button", name="Pause").click()
        confirm(page, "Pause")
        expect(shop).to_contain_text("Paused")
        expect(shop).not_to_contain_text("Following")
        source.sql(f"INSERT INTO shop.`{MARKUP}` VALUES (2), (3)")
        lag, changes = shop.locator(".number").nth(0), shop.locator(".number").nth(1)
        expect(lag).to_have_text(re.compile(r"\d s$"))
        assert (changes.inner_text(), client.call("DBSIZE")) == ("0", 1)
        shop.get_by_role("button", name="Resume").click()
        confirm(page, "Resume")
        expect(changes).to_have_text("2")

        source.sql(f"SET binlog_format = STATEMENT; DELETE FROM shop.`{MARKUP}`")
        assert MARKUP in sync.failure()
    expect(shop).to_contain_text("Failed")
    expect(syncs).to_contain_text(re.compile(f"failed: .*{re.escape(MARKUP)}.*binlog_format"))
    shop.get_by_role("link", name="Tables").click()
    expect(row(card(page, "Tables of shop"), "shop")).to_contain_text(
        re.compile(f"{re.escape(MARKUP)}.*Copied.*<b>")
    )
    assert page.locator("main img, main b").count() == 0
    assert layout_faults(page) == []


def test_the_tables_of_a_sync_are_paged_and_lead_to_their_keys(node, source, visit, tmp_path):
    creates = (f"CREATE TABLE {name} (id INT PRIMARY KEY);" for name in SHARDS)
    source.sql(f"CREATE DATABASE app; USE app; {''.join(creates)} INSERT INTO log_50 VALUES (7)")
    flags = ("--from", f"{source.url}/app", "--rename", "app.log_*=app.log")
    with Sync(tmp_path / "sync", node.grpc_addr, *flags, name="logs") as sync:
        sync.following()
        page = visit(node.http_addr, "jobs?sync=logs")
        tables = card(page, "Tables of logs")
        expect(tables.get_by_role("rowheader")).to_have_text([f"app.{n}" for n in SHARDS[:50]])
        tables.get_by_role("button", name="Next page").click()
        expect(tables.get_by_role("rowheader")).to_have_text(["app.log_50"])
        expect(tables.get_by_role("button", name="Next page")).to_be_disabled()
        expect(row(tables, "app")).to_contain_text(
            re.compile(r"Copied.*app:log:merged.*id.*rename app\.log_\*=app\.log")
        )

        tables.get_by_role("link", name="app:log:").click()
        expect(card(page, "Keys").get_by_role("rowheader")).to_have_text(["app:log:7"])
        page.go_back()
        tables.get_by_role("button", name="First page").click()
        expect(tables.get_by_role("rowheader")).to_have_count(50)
        tables.get_by_role("button", name="Close").click()
        expect(tables).to_have_count(0)


def test_a_source_that_has_gone_is_shown_with_its_trouble(node, source, visit, tmp_path):
    source.sql("CREATE DATABASE hr; CREATE TABLE hr.staff (id INT PRIMARY KEY)")
    flags = ("--from", f"{source.url}/hr", "--source-name", "west")
    with Sync(tmp_path / "sync", node.grpc_addr, *flags, name="hr") as sync:
        sync.following()
        source.kill()
        expect(row(visit(node.http_addr, "jobs"), "hr")).to_contain_text(
            re.compile(rf"Running.*west.*:{source.port}.*Connecting.*Held up: .+")
        )
