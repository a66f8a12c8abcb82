"""Rules, several sources, and merged shards."""

import json
import time
import zlib
from hashlib import sha256

import pytest

from harness import wait_until
from process.bulk import exported, rows_of
from process.observing import error_of
from sync.sources import only

SHARD = "CREATE TABLE {0} (id INT PRIMARY KEY, v VARCHAR(9))"
MERGE = ("--rename", "d.t*=all.t")


def values_of(tools):
    return {key: row["v"] for key, row in rows_of(tools).items()}


def test_one_file_for_two_sources(empty_server, start_sync, tools, tmp_path):
    eu, us = empty_server("mariadb"), empty_server("mysql")
    schema = """CREATE DATABASE shop_1; USE shop_1; CREATE TABLE log (line TEXT);
        CREATE TABLE orders (id INT PRIMARY KEY, mail VARCHAR(30), secret TEXT,
        price DECIMAL(6,2), n INT, made DATETIME);"""
    order = "INSERT INTO orders VALUES ({}, 'a@example.com', 'x', 1.25, 3, '2090-01-01 01:00:00')"
    for server in (eu, us):
        server.run_sql(schema + order.format(1))
    config = tmp_path / "shops.toml"
    config.write_text(f"""
        time_zone = "+01:00"
        exclude = "*.log"
        rename = ["shop_*.orders=shop.orders"]
        shard-column = "*.orders=shard"
        drop-columns = "*.orders=secret"
        rename-column = "*.orders=n:count"
        expire = "*.orders=made+1d"
        compute = [
          "*.orders=total:price * n + 1",
          "*.orders=mail:sha256(mail)",
          "*.orders=label:concat(source(), '/', table(), '#', id)",
          "*.orders=bucket:crc32(id) % 16",
        ]

        [[source]]
        name = "eu"
        from = "{eu.url}"
        compute = "*.orders=currency:'EUR'"

        [[source]]
        name = "us"
        from = "{us.url}/shop_1"
        follow-by = "file"
    """)
    sync = start_sync("--config", config).following(2)
    us.run_sql(order.format(2))
    assert sync.settle() == 3
    found = exported(tools)
    assert set(found) == {
        b"shop:orders:eu.shop_1.orders:1",
        b"shop:orders:us.shop_1.orders:1",
        b"shop:orders:us.shop_1.orders:2",
    }
    value, deadline = found[b"shop:orders:us.shop_1.orders:2"]
    assert json.loads(value) == {
        "id": 2,
        "mail": sha256(b"a@example.com").hexdigest(),
        "price": "1.25",
        "count": 3,
        "made": "2090-01-01 01:00:00",
        "total": "4.75",
        "label": "us/orders#2",
        "bucket": zlib.crc32(b"2") % 16,
        "shard": "us.shop_1.orders",
    }
    assert deadline == 3_786_998_400_000
    assert json.loads(found[b"shop:orders:eu.shop_1.orders:1"][0])["currency"] == "EUR"
    assert "shop:orders:eu.shop_1.orders:" in sync.command("tables")

    # One shard's delete leaves the other's row, and one that is down holds no other up.
    eu.run_sql("TRUNCATE orders")
    assert sync.settle() == 2
    sync.stop()
    eu.kill()
    try:
        us.run_sql("DELETE FROM orders WHERE id = 2")
        sync.start().until(lambda: len(exported(tools)) == 1, "the other source is followed")
        sync.until(lambda: sync.record()["sources"][0]["trouble"], "it names the trouble")
    finally:
        eu.start()
    assert sync.following(2).settle() == 1


@only("mariadb")
class TestMergedShards:
    @pytest.fixture
    def sync(self, sql, follow):
        sql(f"{SHARD.format('t1')}; {SHARD.format('t2')}")
        sql("INSERT INTO t1 VALUES (1, 'one'); INSERT INTO t2 VALUES (2, 'two')")
        return follow(*MERGE)

    def test_a_collision_is_reported_and_can_be_mended_in_the_source(self, sql, sync, tools):
        sync.settle()
        before = sync.record()["sources"][0]["gtid"]
        sql("INSERT INTO t2 VALUES (1, 'rival')")
        assert "the key 'all:t:1' is in both d.t1 and d.t2" in sync.failure()
        assert sync.record()["sources"][0]["gtid"] == before
        assert {"kind": "duplicate", "key": "all:t:1", "table": "d.t1 and d.t2"} in sync.verify()[
            "differences"
        ]
        sql("DELETE FROM t2 WHERE id = 1")
        sync.start().following().settle()
        assert values_of(tools) == {"all:t:1": "one", "all:t:2": "two"}
        assert "copied" not in sync.log()

    def test_a_collision_in_the_snapshot_can_be_mended_by_a_shard_column(self, sql, sync, tools):
        sync.stop()
        sql("INSERT INTO t2 VALUES (1, 'rival')")
        assert "is in both d.t1 and d.t2" in sync.start("--restart").failure()
        sync.start("--shard-column", "d.*=shard").following().settle()
        assert values_of(tools) == {
            "all:t:d.t1:1": "one",
            "all:t:d.t2:1": "rival",
            "all:t:d.t2:2": "two",
        }

    def test_rows_move_between_shards(self, sql, sync, tools):
        sql("INSERT INTO t2 VALUES (1, 'moved')")
        sync.until(lambda: sync.record()["sources"][0]["trouble"], "it waits")
        sql(
            "DELETE FROM t1; BEGIN; DELETE FROM t2 WHERE id = 2; "
            "INSERT INTO t1 VALUES (2, 'back'); COMMIT"
        )
        sync.settle()
        assert values_of(tools) == {"all:t:1": "moved", "all:t:2": "back"}
        # The copy after the ALTER finds a key that t2 still has at that place in the binlog.
        sync.stop()
        sql("ALTER TABLE t1 MODIFY v TEXT; DELETE FROM t2; INSERT INTO t1 VALUES (1, 'again')")
        sync.start().following().settle()
        assert values_of(tools) == {"all:t:1": "again", "all:t:2": "back"}

    def test_a_shard_takes_only_its_own_rows_with_it(self, sql, sync, tools):
        sql(f"{SHARD.format('t3')}; INSERT INTO t3 VALUES (3, 'three'); TRUNCATE t1")
        sync.settle()
        assert values_of(tools) == {"all:t:2": "two", "all:t:3": "three"}
        sql("RENAME TABLE t3 TO t4; DROP TABLE t2; INSERT INTO t1 VALUES (2, 'freed')")
        sync.settle()
        assert values_of(tools) == {"all:t:2": "freed", "all:t:3": "three"}
        sync.stop()
        sync.start("--exclude", "d.t4").following().settle()
        assert values_of(tools) == {"all:t:2": "freed"}
        assert "stop that and its standbys" in error_of(tools.run("sync", "remove", sync.name))
        sync.stop()
        assert "ebbkv-owners-test" in tools.text("keyspace", "list")
        sync.command("remove")
        assert "ebbkv-owners" not in tools.text("keyspace", "list")
        assert (sync.record(), values_of(tools)) == (None, {"all:t:2": "freed"})

    def test_shards_are_altered_at_different_times(self, sql, sync, tools):
        sql(
            "ALTER TABLE t1 ADD c INT DEFAULT 1 FIRST; INSERT INTO t1 VALUES (5, 3, 'x'); "
            "INSERT INTO t2 VALUES (4, 'y')"
        )
        sync.settle()
        assert [list(row) for row in rows_of(tools).values()] == [["c", "id", "v"], ["id", "v"]] * 2
        sync.kill()
        sql(
            "ALTER TABLE t2 ADD c INT DEFAULT 2; UPDATE t2 SET c = 6; ALTER TABLE t1 DROP v; "
            "UPDATE t1 SET c = 7"
        )
        assert sync.start().following().settle() == 4

    def test_a_second_shard_comes_later(self, sql, follow, tools):
        sql(f"{SHARD.format('t1')}; INSERT INTO t1 VALUES (1, 'one')")
        sync = follow(*MERGE)
        sql(f"{SHARD.format('t2')}; INSERT INTO t2 VALUES (2, 'two')")
        sync.settle()
        assert sync.log().count("copied d.t1") == 1
        sql("DROP TABLE t1")
        sync.settle()
        assert values_of(tools) == {"all:t:2": "two"}


@only("mariadb")
def test_a_rule_that_no_longer_suits_a_shard_is_mended_without_a_reload(sql, follow, tools):
    sql(
        f"{SHARD.format('t1')}; {SHARD.format('t2')}; INSERT INTO t1 VALUES (1, 'a'); "
        "INSERT INTO t2 VALUES (2, 'b')"
    )
    sync = follow(
        *MERGE, "--compute", "d.t1=w:concat(v, '!')", "--compute", "d.t2=w:concat(v, '!')"
    )
    sql("ALTER TABLE t2 RENAME COLUMN v TO u")
    assert "does not suit d.t2: there is no column v" in sync.failure()
    sync.flags[sync.flags.index("d.t2=w:concat(v, '!')")] = "d.t2=w:concat(u, '!')"
    sync.start().following().settle()
    assert [row["w"] for row in rows_of(tools).values()] == ["a!", "b!"]
    assert "copied d.t2 " in sync.log()


@only("mariadb")
def test_an_archive_ignores_deletes(sql, follow, tools):
    sql(
        f"{SHARD.format('t')}; {SHARD.format('u')}; INSERT INTO t VALUES (1, 'a'); "
        "INSERT INTO u VALUES (1, 'a')"
    )
    sync = follow("--ignore", "d.t=delete,TRUNCATE,drop", "--ignore", "d.u=update")
    sync.stop()
    sql(
        "TRUNCATE t; ALTER TABLE t ADD c INT; INSERT INTO t VALUES (2, 'b', 0), (3, 'c', 0); "
        "DELETE FROM t WHERE id = 2"
    )
    sql("UPDATE u SET v = 'z'")
    sync.start().following().settle()
    sql("DROP TABLE t")
    sync.settle()
    assert values_of(tools) == {"d:t:1": "a", "d:t:2": "b", "d:t:3": "c", "d:u:1": "a"}


@only("mariadb")
def test_synced_rows_expire_and_give_their_disk_back(sql, source, start_node, start_sync):
    node = start_node("--reclaim-after", "1s", "--reclaim-slack", "0%")
    sql(
        "CREATE TABLE t (id INT PRIMARY KEY, ends BIGINT, v BLOB); "
        "INSERT INTO t VALUES (0, NULL, 'stays')"
    )
    sync = start_sync("--from", source.url, "--expire", "d.t=ends", on=node).following()
    fill = "INSERT INTO t SELECT seq, {}, RANDOM_BYTES(1000) FROM seq_{}"
    sql(fill.format(4_000_000_000_000, "1_to_12000"))
    assert sync.settle() == 12001
    assert node.audit()["live_bytes"] > 12_000_000
    sql(f"UPDATE t SET ends = {int(time.time() * 1000) + 1500} WHERE id > 0")
    wait_until(lambda: node.connect().call("DBSIZE") == 1, "the rows have expired")
    wait_until(lambda: node.audit()["dead_bytes"] < 100_000, "their bytes have left the disk")
    assert sync.settle() == 1


@only("mariadb")
def test_two_syncs_cannot_have_the_same_keys(sql, source, follow, start_sync):
    sql(f"{SHARD.format('t')}; INSERT INTO t VALUES (1, 'a')")
    first = follow()
    second = start_sync("--from", source.url, name="second")
    assert "would lie among those of d.t in sync test" in second.failure()
    assert second.start("--rename", "d.*=e.*").following().settle() == first.settle() == 1


@only("mariadb")
def test_nor_can_they_come_to_have_them(sql, source, follow, start_sync):
    sql("CREATE DATABASE e; CREATE TABLE e.first (id INT PRIMARY KEY); CREATE TABLE x LIKE e.first")
    first = follow("--include", "d.*")
    rules = ("--include", "e.*", "--rename", "e.*=d.*")
    second = start_sync("--from", source.url, *rules, name="second").following()
    sql(f"{SHARD.format('t')}; INSERT INTO t VALUES (1, 'a')")
    first.settle()
    sql(SHARD.format("e.t"))
    assert "would lie among those of d.t in sync test" in second.failure()
    first.stop()
    assert first.start().following().settle() == 1


def test_an_archive_decodes_no_row_by_a_later_schema(sql, follow, tools):
    sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT)")
    sync = follow("--ignore", "d.t=delete")
    sync.stop()
    sql("ALTER TABLE t MODIFY b INT NOT NULL; INSERT INTO t VALUES (2, 20, 200)")
    sql("ALTER TABLE t MODIFY a INT FIRST; INSERT INTO t VALUES (30, 3, 300)")
    sql("DELETE FROM t WHERE id = 3")
    sync.start().following().settle()
    assert set(rows_of(tools)) == {"d:t:2", "d:t:3"}
    assert "cannot be read by its later columns" in sync.log()
    assert sync.verify()["ignored"] == 1
    sync.stop()
    del sync.flags[2:4]
    sync.start().following().settle()
    assert set(rows_of(tools)) == {"d:t:2"}
