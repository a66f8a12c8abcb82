"""Crashes, cut links and failovers. `EBBKV_SEEDS="7 8"` picks other seeds."""

import os
from contextlib import closing

import pytest

from harness import wait_until
from sync.relay import Relay
from sync.sources import Sql, new_server, only, shop_script
from sync.workload import Workload

SEEDS = [int(seed) for seed in os.environ.get("EBBKV_SEEDS", "1").split()]
RULES = ("--exclude", "shop.no_pk")


def let_run(workload, sync, transactions=150):
    goal = workload.done["COMMIT"] + transactions
    sync.until(lambda: workload.done["COMMIT"] >= goal, "the load has gone on")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("follow_by", ["gtid", "file"])
def test_random_changes_through_kills(source, cluster, start_sync, follow_by, seed):
    source.run_sql("\n".join(shop_script(source.flavor)))
    cluster.split("shop:n", "shop:p")
    with Workload(source.port, seed) as workload:
        sync = start_sync("--from", source.url, "--follow-by", follow_by, *RULES, on=cluster[1])
        sync.until_logged("running sync")
        for _ in range(2):
            let_run(workload, sync)
            sync.kill()
            sync.start().following()

        let_run(workload, sync)
        victim = cluster[cluster.region_of("shop:o")["leader"]]
        victim.kill()
        let_run(workload, sync)
        victim.start()

        let_run(workload, sync)
        source.kill()
        source.start()
        let_run(workload, sync)
    assert {"ALTER", "RENAME", "INSERT", "UPDATE", "DELETE"} <= set(workload.done)
    assert sync.settle() > 0
    assert sync.record()["sources"][0]["rows"] > 100
    assert "do not suit" not in sync.log()


@only("mariadb")
def test_verify_is_not_misled_by_changes_under_way(source, follow):
    source.run_sql("\n".join(shop_script(source.flavor)))
    sync = follow(*RULES)
    with Workload(source.port, seed=1, ddl_share=0) as workload:
        let_run(workload, sync)
        assert sync.verify()["differences"] == []


@pytest.mark.parametrize("follow_by", ["gtid", "file"])
def test_the_link_is_cut_after_each_event(source, sql, start_sync, follow_by):
    sql("CREATE TABLE a (id INT PRIMARY KEY, v INT); CREATE TABLE b LIKE a; FLUSH BINARY LOGS")
    with Relay(source.port) as relay:
        sync = start_sync("--from", relay.url, "--follow-by", follow_by).following()
        sync.command("pause")
        for n in range(24):
            sql(f"""BEGIN; INSERT INTO a VALUES ({n}, 0);
                INSERT INTO b VALUES ({n}, 0), ({n + 100}, 0);
                    DELETE FROM b WHERE id = {n + 99}; COMMIT""")
        # Each stream gets one event further, until one has whole transactions.
        relay.cuts = iter(range(1, 19))
        sync.command("resume")
        sync.until(lambda: relay.cut_count == 18, "all the cuts are made")
        assert sync.settle() == 49
        assert sync.record()["sources"][0]["rows"] == 95
        assert sync.log().count("copied ") == 1


def replicate(flavor, sql, port):
    if flavor == "mariadb":
        sql(f"""SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos;
            CHANGE MASTER TO MASTER_HOST = '127.0.0.1',
                MASTER_PORT = {port}, MASTER_USER = 'root', MASTER_USE_GTID = slave_pos;
                START REPLICA""")
    else:
        sql(f"""CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {port},
                SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1; START REPLICA""")


@pytest.mark.parametrize("flavor", ["mariadb", "mysql"])
def test_a_failover_and_back_behind_one_address(flavor, start_sync, tmp_path):
    with (
        new_server(flavor, tmp_path / "a", server_id=1) as a,
        new_server(flavor, tmp_path / "b", server_id=2) as b,
        closing(Sql(a.port)) as on_a,
        closing(Sql(b.port)) as on_b,
        Relay(a.port) as relay,
    ):
        on_a(
            "\n".join(shop_script(flavor))
            + " CREATE TABLE mark (id INT PRIMARY KEY); DROP TABLE no_pk"
        )
        on_a("CREATE DATABASE own; RENAME TABLE mark TO own.mark")
        on_b("FLUSH BINARY LOGS; FLUSH BINARY LOGS")
        sync = start_sync("--from", relay.url).following()
        by_file = start_sync(
            "--from", relay.url, "--follow-by", "file", "--keyspace", "redis-1", name="file"
        ).following()
        for turn, (old, new) in enumerate([((a, on_a), (b, on_b)), ((b, on_b), (a, on_a))], 1):
            replicate(flavor, new[1], old[0].port)
            with Workload(old[0].port, turn) as workload:
                let_run(workload, sync)
            old[1](f"INSERT INTO own.mark VALUES ({turn})")
            # Before the new server has caught up.
            relay.switch(new[0].port)
            wait_until(
                lambda new=new, turn=turn: has_mark(new[1], turn), "the replica has caught up"
            )
            new[1]("STOP REPLICA; RESET REPLICA ALL")
            if flavor == "mariadb" and turn == 1:
                # The numbers go back, as after a switchover that is not strict.
                new[1]("SET gtid_seq_no = 2; INSERT INTO own.mark VALUES (100)")
            if turn == 1:
                assert "another server than before" in by_file.failure()
        with Workload(a.port, 3) as workload:
            let_run(workload, sync)
        assert sync.settle() > 0


def has_mark(sql, turn):
    return (
        sql("SHOW DATABASES LIKE 'own'")
        and sql("SHOW TABLES FROM own")
        and sql(f"SELECT 1 FROM own.mark WHERE id = {turn}")
    )
