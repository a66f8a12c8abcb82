"""Rows from a snapshot and from the binlog have the bytes that import gives them."""

import json
import random

from process.bulk import DUMPS, exported, rows_of
from sync.sources import only, shop_script
from sync.values import random_literal

TYPES = [
    *(
        f"{name}{sign}"
        for name in ("tinyint", "smallint", "mediumint", "int", "bigint")
        for sign in ("", " unsigned")
    ),
    *("int(7) unsigned zerofill", "bit(1)", "bit(13)", "bit(64)", "year", "date"),
    *("decimal(1,0)", "decimal(9,9)", "decimal(18,9)", "decimal(21,2)", "decimal(65,30)"),
    *("float", "double", "float(12,3)", "double(20,6)"),
    *(f"{name}({decimals})" for name in ("time", "datetime", "timestamp") for decimals in range(7)),
    *("char(3)", "char(200)", "varchar(9)", "varchar(400)", "binary(5)", "varbinary(300)"),
    *("tinytext", "text", "mediumtext", "tinyblob", "blob", "mediumblob", "longblob"),
    *(
        f"{name} charset {charset}"
        for name in ("char(9)", "text")
        for charset in ("latin1", "utf16", "gbk")
    ),
    *(
        "enum('a','it''s','é','\\\\') charset latin1",
        "set('x','y','z')",
        "json",
        "geometry",
        "point",
    ),
    "enum(" + ",".join(f"'m{n}'" for n in range(300)) + ")",
    "set(" + ",".join(f"'m{n}'" for n in range(64)) + ")",
]
OWN_TYPES = {
    "mariadb": ["uuid", "inet4", "inet6", "varchar(400) compressed", "blob compressed"],
    "mysql": [],
}


def fill_randomly(sql, table, types, ids, seed):
    rng = random.Random(seed)
    rows = ",".join(
        f"({n},"
        + ",".join("NULL" if rng.random() < 0.1 else random_literal(rng, each) for each in types)
        + ")"
        for n in ids
    )
    sql(f"REPLACE INTO {table} VALUES {rows}")


def create(sql, table, types):
    columns = ",".join(f"c{n} {each} NULL" for n, each in enumerate(types))
    sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, {columns})")


def from_binlog_alone(sync):
    """Checks the copy, and that no table was copied a second time."""
    rows = sync.settle()
    assert sync.log().count("copied ") == 1, sync.log()
    return rows


def spelled_rows(tools):
    found = exported(tools).items()
    return {key: json.loads(value, parse_int=str, parse_float=str) for key, (value, _) in found}


def check_against_a_snapshot(sync, tools, count):
    """As from_binlog_alone(), but a failure shows the columns."""
    verdict = sync.verify()
    assert sync.log().count("copied ") == 1, sync.log()
    decoded = spelled_rows(tools)
    sync.stop()
    assert sync.start("--restart").following().settle() == count
    differences = [
        (column, decoded[key][column], value)
        for key, row in spelled_rows(tools).items()
        for column, value in row.items()
        if decoded[key][column] != value
    ]
    assert not differences, "\n".join(map(str, differences[:20]))
    assert verdict["differences"] == []


def test_the_shop_is_the_same_from_a_dump_a_snapshot_and_the_binlog(source, follow, tools):
    tables, rows = shop_script(source.flavor)
    source.run_sql(tables)
    rules = ("--exclude", "shop.no_pk")
    followed = follow(*rules)
    source.run_sql(rows)
    assert from_binlog_alone(followed) == 324
    followed.stop()
    from_binlog = exported(tools)

    followed.start("--restart").following().settle()
    assert exported(tools) == from_binlog
    # The samples are MariaDB's, and MySQL spells JSON in its own way.
    dump = DUMPS / "mariadb-dump.sql"
    if source.flavor == "mysql":
        dump = followed.home / "dump.sql"
        dump.write_bytes(source.run("mysqldump", "--single-transaction", "--databases", "shop"))
    tools.text("import", dump, *rules, "--keyspace", "redis-1")
    assert exported(tools, "--keyspace", "redis-1") == from_binlog


def test_every_type(source, sql, follow, tools):
    types = TYPES + OWN_TYPES[source.flavor]
    create(sql, "t", types)
    sync = follow()
    fill_randomly(sql, "t", types, range(400), seed=1)
    fill_randomly(sql, "t", types, range(300, 500), seed=2)
    sql("DELETE FROM t WHERE id < 20")
    check_against_a_snapshot(sync, tools, 480)


@only("mariadb")
def test_the_times_of_old_tables(sql, follow):
    types = ["time", "datetime", "timestamp"]
    sql("SET GLOBAL mysql56_temporal_format = OFF")
    try:
        create(sql, "t", types)
    finally:
        sql("SET GLOBAL mysql56_temporal_format = ON")
    sync = follow()
    fill_randomly(sql, "t", types, range(100), seed=1)
    assert from_binlog_alone(sync) == 100


@only("mysql")
def test_binary_json(sql, follow, tools):
    create(sql, "t", ["json"])
    sync = follow()
    fill_randomly(sql, "t", ["json"], range(3000), seed=1)
    sql("""INSERT INTO t VALUES
        (-1, JSON_ARRAY(1.50, -0.001, DATE '2031-02-03', TIME '-12:34:56.7',
        TIMESTAMP '2031-02-03 04:05:06',
                        x'ff00', b'101', CAST(REPEAT('z', 200) AS BINARY), 18446744073709551615)),
        (-2, JSON_OBJECT('large', REPEAT('x', 70000), 'inlined', 70000, 'in',
        JSON_ARRAY(REPEAT('y', 70000), -70000))),
        (-3, CONCAT(REPEAT('[', 99), REPEAT(']', 99)))""")
    sql("UPDATE t SET c0 = JSON_REMOVE(JSON_SET(c0, '$.large', 'short'), '$.in[0]') WHERE id = -2")
    sql("INSERT INTO t SELECT -4, JSON_ARRAY(REPEAT('x', 70000), 70000, 4000000000)")
    check_against_a_snapshot(sync, tools, 3004)
    assert rows_of(tools)["d:t:-2"]["c0"] == '{"in": [-70000], "large": "short", "inlined": 70000}'


def test_hidden_and_generated_columns(source, sql, follow, tools):
    index = {"mariadb": "UNIQUE (note)", "mysql": "INDEX ((n + 1))"}[source.flavor]
    sql(f"""CREATE TABLE t (id INT PRIMARY KEY, virt INT AS (n + 1) VIRTUAL, n INT,
        unseen INT DEFAULT 7 INVISIBLE,
            kept INT AS (n * 2) STORED, note TEXT, {index})""")
    sync = follow()
    sql(
        "INSERT INTO t (id, n, note) VALUES (1, 2, 'a'), (2, 3, 'b'); UPDATE t SET n = 5; "
        "DELETE FROM t WHERE id = 2"
    )
    from_binlog_alone(sync)
    assert rows_of(tools) == {"d:t:1": {"id": 1, "n": 5, "unseen": 7, "note": "a"}}


def test_a_new_primary_key_moves_the_row(sql, follow, tools):
    sql("CREATE TABLE t (id INT, part VARCHAR(9), v INT, PRIMARY KEY (id, part))")
    sql("INSERT INTO t VALUES (1, 'a', 10), (2, 'a', 20), (3, 'a:', 30)")
    sync = follow()
    sql("UPDATE t SET id = id + 1 ORDER BY id DESC; UPDATE t SET part = 'A' WHERE id = 2")
    from_binlog_alone(sync)
    assert {key: row["v"] for key, row in rows_of(tools).items()} == {
        "d:t:2:A": 10,
        "d:t:3:a": 20,
        "d:t:4:a\\:": 30,
    }
    assert sync.record()["sources"][0]["rows"] == 4


def test_compression_that_begins_in_mid_stream(source, sql, follow):
    sql("CREATE TABLE t (id INT PRIMARY KEY, v LONGTEXT); CREATE TABLE u (id INT PRIMARY KEY)")
    sync = follow()
    setting = {"mariadb": "GLOBAL log_bin_compress", "mysql": "binlog_transaction_compression"}
    sql(f"SET {setting[source.flavor]} = ON")
    try:
        sql(
            "INSERT INTO t VALUES (1, REPEAT('ab', 400000)), (2, REPEAT('c', 500)), (3, "
            "REPEAT('c', 500))"
        )
        sql(
            "BEGIN; UPDATE t SET v = REPEAT('d', 600) WHERE id = 2; INSERT INTO u VALUES (1); "
            "COMMIT"
        )
        sql("DELETE FROM t WHERE id = 3")
        assert from_binlog_alone(sync) == 3
        sql(f"TRUNCATE u /* {'long' * 200} */")
    finally:
        sql(f"SET {setting[source.flavor]} = OFF")
    assert sync.settle() == 2
    last = sql("SHOW BINARY LOGS")[-1][0]
    kinds = {event[2] for event in sql(f"SHOW BINLOG EVENTS IN '{last}'")}
    assert kinds & {"Query_compressed", "Transaction_payload"}


def test_a_transaction_that_is_larger_than_a_batch(sql, follow):
    sql(
        "CREATE TABLE t (id INT PRIMARY KEY, v LONGTEXT); "
        "INSERT INTO t VALUES (0, REPEAT('x', 4000))"
    )
    sync = follow()
    doublings = "".join(f"INSERT INTO t SELECT id + {2**n}, v FROM t;" for n in range(12))
    sql(
        f"BEGIN; {doublings} UPDATE t SET v = REPEAT('y', 7000000) WHERE id < 2; "
        "DELETE FROM t WHERE id > 4000; COMMIT"
    )
    assert from_binlog_alone(sync) == 4001


def test_checksums_and_files_that_change(sql, follow):
    sql("CREATE TABLE t (id INT PRIMARY KEY)")
    sync = follow("--follow-by", "file")
    sql("SET GLOBAL binlog_checksum = NONE; INSERT INTO t VALUES (1); FLUSH BINARY LOGS")
    sync.stop()
    sql("INSERT INTO t VALUES (2); SET GLOBAL binlog_checksum = CRC32; INSERT INTO t VALUES (3)")
    assert sync.start().following().settle() == 3
    assert "by file" in sync.log()
    assert "copied" not in sync.log()


@only("mysql")
def test_tagged_gtids(sql, follow):
    sql("CREATE TABLE t (id INT PRIMARY KEY)")
    sync = follow()
    sql("SET gtid_next = 'AUTOMATIC:night_job'; INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")
    sync.settle()
    sync.stop()
    assert ":night_job:1-2" in sync.record()["sources"][0]["gtid"]
    sql("INSERT INTO t VALUES (3); SET gtid_next = 'AUTOMATIC'")
    assert sync.start().following().settle() == 3
    assert sync.record()["sources"][0]["rows"] == 3


def test_what_the_binlog_has_before_it_is_committed_or_undone(source, sql, follow, tools):
    sql("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE m (id INT PRIMARY KEY) ENGINE=MyISAM")
    sql("INSERT INTO m VALUES (1)")
    sync = follow()
    xa = "XA START '{0}'; INSERT INTO t VALUES ({0}); XA END '{0}';"
    sql(xa.format(1) + "XA PREPARE '1'; XA ROLLBACK '1'")
    sql(xa.format(2) + "XA COMMIT '2' ONE PHASE")
    sync.settle()
    sql(xa.format(3) + "XA PREPARE '3'")
    end = sql("SHOW BINARY LOGS")[-1]
    sync.until(
        lambda: sync.record()["sources"][0]["position"] == f"{end[0]}:{end[1]}", "it has read all"
    )
    sync.stop()
    assert set(rows_of(tools)) == {"d:m:1", "d:t:2"}
    sql("XA COMMIT '3'")
    sync.start().following()
    if source.flavor == "mariadb":
        sql("""BEGIN; INSERT INTO t VALUES (4); SAVEPOINT s; INSERT INTO t VALUES (5);
            INSERT INTO m VALUES (2);
               ROLLBACK TO s; DELETE FROM t WHERE id = 4; COMMIT; DELETE FROM m WHERE id = 2""")
    sync.settle()
    assert set(rows_of(tools)) == {"d:m:1", "d:t:2", "d:t:3"}
