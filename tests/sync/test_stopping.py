"""What a sync cannot apply, pauses, and standbys."""

import json
import signal

import pytest

from harness import wait_until
from process.bulk import rows_of
from sync.sources import only

TABLE = """CREATE TABLE t (id INT PRIMARY KEY, v INT, doc JSON);
    INSERT INTO t VALUES (1, 0, '[1, 2, "three"]')"""


def checkpoint_of(sync):
    return sync.record()["sources"][0]["gtid"]


@pytest.mark.parametrize(
    ("source", "setting", "statement", "cause"),
    [
        ("mariadb", "binlog_row_image = MINIMAL", "UPDATE t SET v = 1", "only some columns"),
        ("mysql", "binlog_row_image = MINIMAL", "UPDATE t SET v = 1", "only some columns"),
        ("mariadb", "binlog_format = STATEMENT", "UPDATE t SET v = 1", "a statement in place"),
        ("mysql", "binlog_format = STATEMENT", "DELETE FROM t", "a statement in place"),
        (
            "mysql",
            "binlog_row_value_options = PARTIAL_JSON",
            "UPDATE t SET doc = JSON_SET(doc, '$[0]', 5)",
            "the changed part",
        ),
        (
            "mariadb",
            "sql_mode = ''",
            "UPDATE t SET doc = JSON_ARRAY(REPEAT('x', 9000000))",
            "the limit is 8",
        ),
    ],
    indirect=["source"],
)
def test_it_stops_before_what_it_cannot_apply(sql, follow, tools, setting, statement, cause):
    sql(f"{TABLE}; CREATE TABLE other (id INT PRIMARY KEY)")
    sync = follow()
    sql("INSERT INTO other VALUES (1)")
    sync.settle()
    before, rows = checkpoint_of(sync), rows_of(tools)
    sql(f"SET {setting}; {statement}")
    sql.close()
    sql("INSERT INTO d.other VALUES (2); UPDATE d.t SET doc = '1'")
    for _ in range(2):
        error = sync.failure()
        assert cause in error
        assert "table d.t at binlog." in error
        assert (checkpoint_of(sync), rows_of(tools)) == (before, rows)
        sync.start()
    assert "--recopy 'd.t'" in sync.failure()
    sync.start("--recopy", "d.t").following().settle()


@only("mariadb")
def test_statements_about_other_tables_pass(sql, follow):
    sql(f"{TABLE}; CREATE TABLE sums (n INT)")
    sync = follow("--exclude", "d.sums")
    sql(
        "SET binlog_format = STATEMENT; INSERT INTO sums SELECT COUNT(*) FROM t; "
        "UPDATE sums SET n = 2"
    )
    sync.settle()
    assert sync.log().count("if that is a view or has triggers") == 1
    sql("UPDATE sums, t SET v = n")
    assert "table d.t at" in sync.failure()


@only("mariadb")
@pytest.mark.parametrize("bad", [1, 2, 3])
def test_a_failure_at_each_row_of_an_event_loses_no_other(sql, follow, bad):
    sql("CREATE TABLE t (id INT PRIMARY KEY, ends INT)")
    sync = follow("--expire", "d.t=ends")
    before = checkpoint_of(sync)
    sql(f"INSERT INTO t SELECT seq, IF(seq = {bad}, 5, NULL) FROM seq_1_to_3")
    assert "column ends has 5" in sync.failure()
    assert checkpoint_of(sync) == before
    del sync.flags[2:4]
    assert sync.start().following().settle() == 3


def test_a_purged_binlog_is_a_clear_stop(sql, follow):
    sql(TABLE)
    sync = follow()
    sync.stop()
    sql("UPDATE t SET v = 1; FLUSH BINARY LOGS")

    def purge():
        sql(f"PURGE BINARY LOGS TO '{sql('SHOW BINARY LOGS')[-1][0]}'")
        return len(sql("SHOW BINARY LOGS")) == 1

    wait_until(purge, "the old files are gone")
    error = sync.start().failure()
    assert "purged" in error
    assert "--restart" in error
    sync.start("--restart").following().settle()


@only("mariadb")
def test_pause_and_resume(sql, follow, tools, node):
    sql(TABLE)
    sync = follow()
    sync.command("pause")
    assert sync.record()["state"] == "paused"
    sql("UPDATE t SET v = 1")
    # A new process is paused too.
    sync.stop()
    sync.start().until_logged("paused")
    wait_until(lambda: sync.record()["state"] == "paused", "the new process says that it is paused")
    verdict = sync.verify()
    assert (verdict["differing"], rows_of(tools)["d:t:1"]["v"]) == (1, 0)
    assert "the sync is paused" in verdict["notes"][0]
    sync.command("resume")
    sync.settle()
    sample = 'ebbkv_sync_rows_total{sync="test",source=""} 1'
    wait_until(lambda: sample in node.http("/metrics").text, "the metrics count the row")
    assert "following" in tools.text("sync", "list")


def test_verify_waits_for_a_sync_that_has_no_tables(sql, follow):
    sync = follow()
    sync.command("pause")
    sql(f"{TABLE}; DROP TABLE t")
    (note,) = sync.verify()["notes"]
    assert "the sync is paused, and has not caught up" in note
    sync.command("resume")
    assert sync.settle() == 0


@only("mariadb")
def test_a_standby_takes_over_and_the_old_process_cannot_write(
    source, sql, follow, start_sync, node, start_feed
):
    sql(TABLE)
    old = follow()
    new = start_sync("--from", source.url).until_logged("standing by")
    feed = start_feed(node)
    old.process.send_signal(signal.SIGSTOP)
    # The source sends this to the old process, which reads it once it wakes.
    sql("UPDATE t SET v = 1")
    new.following()
    sql("UPDATE t SET v = 2")
    new.settle()
    old.process.send_signal(signal.SIGCONT)
    old.until_logged("standing by")
    feed.catch_up()
    values = [json.loads(event["value"])["v"] for event in feed.events() if event["type"] == "put"]
    assert values in ([1, 2], [2])
    new.stop()
    sql("UPDATE t SET v = 3")
    old.following(2).settle()


@only("mariadb")
def test_a_standby_refuses_what_only_the_running_process_could_do(source, sql, follow, start_sync):
    sql(TABLE)
    follow()
    assert "stop that" in start_sync("--from", source.url, "--recopy", "d.t").failure()


@only("mariadb")
def test_a_keyspace_that_is_dropped_is_filled_again(sql, follow, tools):
    sql(TABLE)
    tools.text("keyspace", "create", "copy")
    sync = follow("--keyspace", "copy")
    tools.text("keyspace", "drop", "copy", "--yes")
    tools.text("keyspace", "create", "copy")
    assert "keyspace copy has been dropped" in sync.failure()
    assert sync.start().following().settle() == 1
