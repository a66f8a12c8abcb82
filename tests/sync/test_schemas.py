"""Statements that change tables."""

import json

from process.bulk import rows_of
from sync.sources import only

TABLE = "CREATE TABLE {0} (id INT PRIMARY KEY, a INT, b INT); INSERT INTO {0} VALUES (1, 10, 100)"


def test_alter_changes_the_rows_that_the_binlog_does_not_name(sql, follow, tools):
    sql(TABLE.format("t"))
    sync = follow()
    for statement, expected in [
        ("ADD c VARCHAR(9) DEFAULT 'new' FIRST", {"c": "new", "id": 1, "a": 10, "b": 100}),
        ("DROP a, MODIFY b DECIMAL(5,1)", {"c": "new", "id": 1, "b": "100.0"}),
        ("RENAME COLUMN c TO d", {"d": "new", "id": 1, "b": "100.0"}),
    ]:
        sql(f"ALTER TABLE t {statement}")
        sync.settle()
        assert list(rows_of(tools)["d:t:1"].items()) == list(expected.items())
    sql("ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (d, id)")
    sync.settle()
    assert list(rows_of(tools)) == ["d:t:new:1"]
    assert [table["key"] for table in tools.json("schema", "list")["tables"]] == [["d", "id"]]


def test_no_row_of_a_backlog_is_decoded_by_a_later_schema(sql, follow, node, start_feed):
    sql(TABLE.format("t"))
    sync = follow()
    sync.stop()
    feed = start_feed(node)
    sql("INSERT INTO t VALUES (2, 20, 200)")
    sql("ALTER TABLE t MODIFY a INT AFTER b; INSERT INTO t (id, a, b) VALUES (3, 30, 300)")
    sql("ALTER TABLE t MODIFY b INT FIRST; INSERT INTO t (id, a, b) VALUES (4, 40, 400)")
    assert sync.start().following().settle() == 4
    feed.catch_up()
    seen = [json.loads(event["value"]) for event in feed.events() if event["type"] == "put"]
    assert list(seen[0].items()) == [("id", 2), ("a", 20), ("b", 200)]
    assert all((row["a"], row["b"]) == (10 * row["id"], 100 * row["id"]) for row in seen)
    assert sync.log().count("copied d.t") == 1


def test_what_leaves_the_rows_alone_copies_nothing(sql, follow):
    sql(TABLE.format("t"))
    sync = follow()
    sql("""ALTER TABLE t ADD INDEX i (a), COMMENT 'drop column a', ALGORITHM=INPLACE;
           CREATE UNIQUE INDEX u ON t (b); DROP INDEX i ON t; ALTER TABLE t ALTER a SET DEFAULT 5;
           CREATE TABLE IF NOT EXISTS t (id INT); ANALYZE TABLE t; OPTIMIZE TABLE t;
           CREATE VIEW v AS SELECT * FROM t; CREATE TEMPORARY TABLE x (id INT); DROP TABLE x;
           CREATE PROCEDURE p() DELETE FROM t; INSERT INTO t (id) VALUES (2); DROP VIEW v""")
    assert sync.settle() == 2
    assert sync.log().count("copied ") == 1


def test_tables_come_and_go(sql, follow, tools):
    sql(TABLE.format("t") + ";" + TABLE.format("`a:b`"))
    sync = follow("--exclude", "d.*b")
    for statement, keys in [
        ("CREATE TABLE t$2 (PRIMARY KEY (id)) SELECT id + 1 AS id FROM t", {"d:t:1", "d:t$2:2"}),
        ("RENAME TABLE t TO x, t$2 TO t, x TO t$2", {"d:t:2", "d:t$2:1"}),
        ("RENAME TABLE t TO t_b, `a:b` TO t", {"d:t:1", "d:t$2:1"}),
        ("TRUNCATE t$2; INSERT INTO t$2 (id) VALUES (5)", {"d:t:1", "d:t$2:5"}),
        ("CREATE DATABASE e; ALTER TABLE t RENAME e.`é t`", {"e:é t:1", "d:t$2:5"}),
        ("SET NAMES latin1; DROP TABLE d.t$2; SET NAMES utf8mb4", {"e:é t:1"}),
        (b"SET NAMES latin1; TRUNCATE e.`\xe9 t`; SET NAMES utf8mb4", set()),
        ("INSERT INTO e.`é t` (id) VALUES (7); DROP DATABASE e", set()),
    ]:
        sql(statement)
        sync.settle()
        assert set(rows_of(tools)) == keys, statement
    assert tools.json("schema", "list")["tables"] == []
    assert tools.json("sync", "tables", sync.name) == {"tables": []}
    assert sync.record()["sources"][0]["tables"] == 0


def test_partitions_lose_rows_without_events(sql, follow):
    sql("""CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY RANGE (id)
           (PARTITION p0 VALUES LESS THAN (10), PARTITION p1 VALUES LESS THAN (20),
           PARTITION p2 VALUES LESS THAN (30));
           CREATE TABLE other (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (11), (21)""")
    sync = follow()
    for clause, rows in [
        ("DROP PARTITION p0", 2),
        ("EXCHANGE PARTITION p1 WITH TABLE other", 2),
        ("TRUNCATE PARTITION p2", 1),
    ]:
        sql(f"ALTER TABLE t {clause}")
        assert sync.settle() == rows


@only("mariadb")
def test_an_alter_that_is_not_in_the_binlog(sql, follow):
    sql(TABLE.format("t") + "; CREATE SEQUENCE s NOCACHE")
    sync = follow()
    sql("SET sql_log_bin = 0; ALTER TABLE t ADD c INT; SET sql_log_bin = 1")
    sql("INSERT INTO t (id) VALUES (NEXTVAL(s) + 1)")
    assert sync.settle() == 2
    assert "the rows of d.t at binlog." in sync.log()


@only("mariadb")
def test_a_new_table_without_a_key_stops_it_until_it_has_one(sql, follow):
    sync = follow()
    sql("CREATE TABLE log (line TEXT); INSERT INTO log VALUES ('a')")
    error = sync.failure()
    assert "d.log has no primary or unique key" in error
    assert "The checkpoint stays at binlog." in error
    assert sync.record()["state"] == "failed"
    sql(error.partition("or run: ")[2].partition("\n")[0])
    assert sync.start().following().settle() == 1
