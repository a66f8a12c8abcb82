"""A feed into a real MariaDB: as one table of keys, and as rows of their own tables."""

import json
import signal

import pytest

from harness import wait_until
from harness.mariadb import MariaDB
from process.bulk import DUMPS, FAR_MS, exported
from process.loading import load
from process.observing import error_of

pytestmark = pytest.mark.slow

TABLES = ("numbers", "order_lines", "strings", "times", "users")


@pytest.fixture
def server(tmp_path_factory):
    with MariaDB(tmp_path_factory.mktemp("db"), "--default-time-zone=+05:30", tcp=True) as server:
        server.sql("CREATE USER feed IDENTIFIED BY 'p@ss'; GRANT ALL ON *.* TO feed")
        yield server


def url(server, rest):
    return f"mysql://feed:p%40ss@127.0.0.1:{server.port}/{rest}"


def test_a_table_of_keys_stays_equal(node, client, tools, server, start_feed, tmp_path):
    def table():
        rows = server.sql("SELECT HEX(`key`), HEX(value), deadline_ms FROM `a b`.`my``keys`")
        return {
            bytes.fromhex(key): (bytes.fromhex(value), None if end == "NULL" else int(end))
            for key, value, end in rows
        }

    server.sql("CREATE DATABASE `a b`")
    long_keys = [b"x" * 8000 + end for end in (b"a", b"b")]
    hostile = [b"'; DROP TABLE `my``keys`; --", b"\xff\0", b"", b"k", b"K", b"k "]
    load(client, (["SET", key, key] for key in long_keys + hostile))
    (tmp_path / "password").write_text("p@ss\n")
    sink = f"mysql://feed@127.0.0.1:{server.port}/a%20b?table=my`keys"
    feed = start_feed(node, "--to", sink, "--password-file", tmp_path / "password", "--snapshot")
    client.pipeline([["DEL", "k", long_keys[0]], ["SET", "far", "v" * 100_000, "PXAT", FAR_MS]])
    client.call("SET", "brief", "v", "PX", 300)
    wait_until(lambda: client.call("GET", "brief") is None, "it expires")
    feed.catch_up()
    assert table() == exported(tools)

    server.sql("KILL USER feed")
    client.pipeline([["FLUSHDB"], ["SET", "after", "v"]])
    feed.catch_up()
    assert table() == {b"after": (b"v", None)}

    feed.stop()
    client.pipeline([["DEL", "after"], ["SET", "anew", "v"]])
    feed.start("--restart").catch_up()
    assert table() == {b"anew": (b"v", None)}
    assert "check the user" in error_of(tools.run("feed", "--name", "b", "--to", sink))


@pytest.fixture
def migrated(server, tools):
    """The shop is in the server and in the node."""
    server.run("mariadb", stdin=(DUMPS / "mariadb-dump.sql").read_bytes())
    tools.text("import", DUMPS / "mariadb-dump.sql", "--exclude", "*.no_pk")


def dumped(server):
    flags = ("--hex-blob", "--compact", "--skip-extended-insert", "--order-by-primary")
    return server.run("mariadb-dump", *flags, "--no-create-info", "shop", *TABLES)


@pytest.mark.usefixtures("migrated")
def test_every_type_returns_to_its_table_as_it_was(node, server, start_feed):
    before = dumped(server)
    server.sql("SET foreign_key_checks = 0;" + "".join(f"TRUNCATE shop.{t};" for t in TABLES))
    feed = start_feed(node, "--to", url(server, "?rows"), "--snapshot")
    feed.catch_up()
    assert dumped(server) == before
    assert "p%40ss" not in json.dumps(feed.record()) + feed.log()


@pytest.mark.usefixtures("migrated")
def test_changes_to_row_keys_change_the_rows(node, client, tools, server, start_feed):
    def count(table):
        return int(server.sql(f"SELECT COUNT(*) FROM shop.{table}")[0][0])

    feed = start_feed(node, "--to", url(server, "?rows"))
    for table in TABLES:
        before = count(table)
        first, *_, last = exported(tools, "--prefix", f"shop:{table}:")
        client.call("DEL", first, last)
        feed.catch_up()
        assert count(table) == before - 2, table

    key, (value, _) = next(iter(exported(tools, "--prefix", "shop:users:").items()))
    row = json.loads(value) | {"email": "'); DROP TABLE users; --"}
    client.pipeline([["SET", key, json.dumps(row)], ["SET", "session:1:x", "no row"]])
    feed.catch_up()
    assert server.sql("SELECT email FROM shop.users").count([row["email"]]) == 1
    assert "passing over keys like 'session:1:x'" in feed.log()

    client.call("FLUSHDB")
    feed.catch_up()
    assert ([count(table) for table in TABLES], count("no_pk") > 0) == ([0] * len(TABLES), True)
    client.call("SET", key, json.dumps({"id` = 1; --": 1}))
    assert "is no row of shop.users" in feed.failure()


@pytest.mark.usefixtures("migrated")
def test_a_table_imported_later_is_followed_and_the_key_names_the_row(
    node, client, tools, server, start_feed, tmp_path
):
    table = "CREATE TABLE late (id INT AUTO_INCREMENT PRIMARY KEY, n INT);"
    server.sql(f"USE shop; {table}")
    feed = start_feed(node, "--to", url(server, "?rows"))
    client.call("SET", "cache:a:b", "no row")
    feed.catch_up()
    (tmp_path / "late.sql").write_text(f"{table} INSERT INTO late VALUES (1, 1);")
    tools.text("import", tmp_path / "late.sql", "--database", "shop")
    client.call("SET", "shop:late:7", '{"n": 2}')
    feed.catch_up()
    client.call("SET", "shop:late:7", '{"id": 1, "n": 3}')
    assert "differ in id" in feed.failure()
    assert server.sql("SELECT * FROM shop.late") == [["1", "1"], ["7", "2"]]


def test_a_second_process_waits_for_the_connection_of_the_first(node, client, server, start_feed):
    server.sql("CREATE DATABASE db")
    first = start_feed(node, "--to", url(server, "db"))
    first.catch_up()
    first.process.send_signal(signal.SIGSTOP)
    second = start_feed(node, "--to", url(server, "db"))
    client.call("SET", "k", "v")
    second.until(lambda: "still connected" in second.record()["trouble"], "it waits")
    first.process.send_signal(signal.SIGCONT)
    assert "has taken feed test over" in first.failure()
    second.catch_up()
    assert server.sql("SELECT `key`, value FROM db.test") == [["k", "v"]]
