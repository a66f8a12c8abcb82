"""`ebbkv backup` and `ebbkv restore`. tests/clients has the keys of transactions."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import pytest

from harness import OK, Tools, run, wait_until
from process.bulk import (
    DUMPS,
    FAR_MS,
    SMALL,
    Stepped,
    big_key,
    check_big_rows,
    exported,
    jobs,
    write_big_csv,
)
from process.observing import error_of, file_contents

COUNT = 80_000


def everything(tools):
    keyspaces = [(one["name"], one["default_ttl_ms"]) for one in tools.json("keyspace", "list")]
    names = ["redis-3", *(name for name, _ in sorted(keyspaces))]
    keys = [exported(tools), *(exported(tools, "--keyspace", name) for name in names)]
    return sorted(keyspaces), keys, tools.json("schema", "list")


@pytest.fixture
def small_backup(tools, tmp_path):
    tools.text("keyspace", "create", "logins", "--default-ttl", "1h")
    tools.text("put", "a", "1", "--keyspace", "logins")
    tools.text("put", "b", "2")
    tools.text("backup", tmp_path / "backup")
    return tmp_path / "backup"


@pytest.mark.parametrize("direction", ["cluster to node", "node to cluster"])
def test_all_keyspaces_come_back_with_their_deadlines(cluster, node, tmp_path, direction):
    cluster.split("m", "shop:order_lines:5")
    source, target = (cluster[2], node) if direction == "cluster to node" else (node, cluster[3])
    tools, client = Tools(source), source.connect()
    tools.text("keyspace", "create", "logins", "--default-ttl", "1h")
    tools.text("keyspace", "create", "unused")
    tools.text("put", "alice", "1", "--keyspace", "logins")
    tools.text("import", DUMPS / "mydumper-plain", "--exclude", "shop.no_pk")
    puts = [["SET", b"\0\xff", b"\xfe", "PXAT", FAR_MS], ["SET", "", ""], ["SET", "gone", "1"]]
    client.pipeline([*puts, ["DEL", "gone"], ["SELECT", 3], ["SET", "third", "3"]])
    before = everything(tools)
    assert client.call("SET", "brief", "1", "PX", 4000) == OK

    copied = tools.json("backup", tmp_path / "backup")["keys"]
    assert tools.json("safe-point", "show")["holds"] == []
    wait_until(lambda: client.call("EXISTS", "brief") == 0, "the key has expired")
    # So the keyspaces get other ids.
    Tools(target).text("keyspace", "create", "unused")
    report = Tools(target).json("restore", tmp_path / "backup")
    assert (report["keys"], report["expired"]) == (328, copied - 328)
    assert everything(Tools(target)) == before


def test_each_region_is_copied_as_of_one_moment(cluster, start_node, tmp_path):
    cluster.tools.text("import", write_big_csv(tmp_path / "big.csv", 30_000))
    client, stop = cluster[2].connect(), Event()

    # The two keys are at the ends of one region, many pages apart.
    def write():
        for number in count():
            assert client.call("MSET", "a", number, "z", number) == OK
            if stop.is_set():
                return

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            wait_until(lambda: cluster.tools.run("get", "a").returncode == 0, "it writes")
            assert cluster.tools.json("backup", tmp_path / "backup")["files"] > 2
        finally:
            stop.set()
    writing.result()
    target = start_node()
    Tools(target).text("restore", tmp_path / "backup")
    first, last = target.connect().call("MGET", "a", "z")
    assert first == last
    assert int(first) < int(client.call("GET", "a"))


def test_a_backup_outlasts_a_node_and_a_restore_resumes(new_cluster, tmp_path):
    cluster = new_cluster("--region-size", "32MiB").grow(3)
    cluster.tools.text("import", write_big_csv(tmp_path / "big.csv", COUNT))
    backup = tmp_path / "backup"
    with Stepped(cluster[1], "backup", backup) as copier:
        copier.run_until(lambda: list(backup.glob("*.sst")), "a file is written")
        assert "another backup" in error_of(cluster.tools.run("backup", backup))
        assert "has finished" in error_of(run("restore", backup, "--dry-run"))
        cluster[cluster.region_of(big_key(0))["leader"]].kill()
        report = copier.finish()
    assert (report["keys"], report["files"]) == (COUNT, len(list(backup.glob("*.sst"))))

    target = new_cluster("--region-size", "32MiB").grow(2)
    client = target[1].connect()
    with Stepped(target[1], "restore", backup, *SMALL) as restorer:
        restorer.run_until(lambda: client.call("EXISTS", big_key(0)) == 1, "a table is loaded")
    assert 0 < target.tools.json("restore", backup)["resumed_keys"] < COUNT
    check_big_rows(target.tools, COUNT)
    assert len(target.regions()) >= 3
    assert "has keys" in error_of(target.tools.run("restore", backup))


def test_a_restore_begins_anew_in_a_cluster_that_was_emptied(tools, start_node, tmp_path):
    tools.text("import", write_big_csv(tmp_path / "big.csv", COUNT))
    tools.text("backup", tmp_path / "backup")
    target = start_node()
    client = target.connect()
    with Stepped(target, "restore", tmp_path / "backup", *SMALL) as restorer:
        restorer.run_until(lambda: client.call("EXISTS", big_key(0)) == 1, "a table is loaded")
    target.kill()  # So that no table is still on its way.
    assert target.start().connect().call("FLUSHALL") == OK
    assert Tools(target).json("restore", tmp_path / "backup")["resumed_keys"] == 0
    check_big_rows(Tools(target), COUNT)


def test_a_killed_backup_can_be_run_again(node, tools, tmp_path):
    tools.text("import", write_big_csv(tmp_path / "big.csv", COUNT))
    backup = tmp_path / "backup"
    with Stepped(node, "backup", backup) as copier:
        copier.run_until(lambda: list(backup.glob("*.sst")), "a file is written")
    assert tools.json("backup", backup)["keys"] == COUNT
    assert f"whole: {COUNT} keys" in run("restore", backup, "--dry-run").stdout


def test_a_backup_overwrites_nothing(tools, small_backup, tmp_path):
    before = file_contents(small_backup)
    assert "not empty" in error_of(tools.run("backup", small_backup))
    assert "check the path" in error_of(tools.run("backup", small_backup / "manifest.json"))
    assert "ebbkv restore" in error_of(tools.run("import", small_backup))
    assert file_contents(small_backup) == before


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def edit(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_damage_is_refused_before_any_change(start_node, small_backup, tmp_path):
    target = Tools(start_node())
    for name, damage, cause in [
        ("000002.sst", flip_a_byte, "000002.sst has another checksum"),
        ("000002.sst", lambda path: path.write_bytes(b""), "another size"),
        ("000001.sst", lambda path: path.unlink(), "is missing"),
        ("manifest.json", flip_a_byte, "is damaged"),
        ("manifest.json", lambda path: edit(path, files=[]), "checksum differs"),
        ("manifest.json", lambda path: edit(path, version=2), "newer ebbkv"),
        ("manifest.json", lambda path: path.write_text("[" * 100_000), "is damaged"),
    ]:
        copy = shutil.copytree(small_backup, tmp_path / "copy", dirs_exist_ok=True)
        damage(copy / name)
        assert cause in error_of(target.run("restore", copy))
        assert (exported(target), len(target.json("keyspace", "list"))) == ({}, 1)
    edit(small_backup / "manifest.json")
    assert target.json("restore", small_backup)["keys"] == 2
    assert (jobs(target)[0]["kind"], jobs(target)[0]["state"]) == ("restore", "done")


def test_a_target_that_is_in_use_is_refused(start_node, small_backup):
    target = Tools(start_node())
    target.text("keyspace", "create", "logins")
    target.text("put", "k", "v", "--keyspace", "logins")
    assert "has keys" in error_of(target.run("restore", small_backup))
    target.text("del", "k", "--keyspace", "logins")
    assert "another default TTL" in error_of(target.run("restore", small_backup))
    assert exported(target) == {}
