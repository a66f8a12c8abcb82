"""`ebbkv recover`, after real nodes have been killed."""

import json
import os
import shutil

import pytest

from harness import OK, Tools, run, wait_until
from harness.program import output_of
from process.observing import error_of, file_contents

KEYS = [f"{letter}{number}" for letter in "amx" for number in range(100)]


def recover(*words):
    return json.loads(output_of("recover", *words, "--json"))


def wait_caught_up(cluster, node_id):
    """A new leader has all that was acknowledged."""
    for region in cluster.tools.json("region", "list"):
        cluster.tools.text("region", "transfer", region["id"], node_id)


def test_one_survivor_becomes_a_cluster_again(cluster, new_cluster, tmp_path):
    cluster.split("m", "x")
    cluster.tools.text("keyspace", "create", "logins", "--default-ttl", "1h")
    cluster.tools.text("put", "alice", "token", "--keyspace", "logins")
    client = cluster[1].connect()
    assert client.pipeline(["SET", key, key, "EX", 3600] for key in KEYS) == [OK] * len(KEYS)
    assert client.call("MSET", "a0", "both", "x0", "both") == OK
    deadline = client.call("PEXPIRETIME", "m5")
    wait_caught_up(cluster, 3)
    for node in cluster.nodes.values():
        node.kill()
    shutil.rmtree(cluster[1].data)
    shutil.rmtree(cluster[2].data)

    target = tmp_path / "recovered"
    assert "writes after 20" in output_of("recover", cluster[3].data, "--data", target, "--dry-run")
    assert not target.exists()
    report = recover(cluster[3].data, "--data", target)
    assert report["survivors"] == [3]
    assert [(r["placement"], r["fate"]) for r in report["ranges"]] == [
        (True, "at-risk"),
        (False, "at-risk"),
    ]
    assert any("--restart --snapshot" in warning for warning in report["warnings"])

    again = new_cluster()
    again.add("--data", target)
    again.grow(3)
    again[1].kill()
    wait_until(lambda: again.tools.run("get", "a1").returncode == 0, "the two others serve")
    client = again[2].connect()
    expected = [b"both" if key in ("a0", "x0") else key.encode() for key in KEYS]
    assert client.call("MGET", *KEYS) == expected
    assert client.call("PEXPIRETIME", "m5") == deadline
    assert again.tools.text("get", "alice", "--keyspace", "logins") == "token\n"
    assert set(again.members()) == {1, 2, 3}


def test_with_a_majority_it_says_that_nothing_is_lost(cluster, start_node, tmp_path):
    assert cluster[1].connect().pipeline(["SET", key, "v"] for key in KEYS) == [OK] * len(KEYS)
    for node in cluster.nodes.values():
        node.kill()
    report = recover(cluster[2].data, cluster[3].data, "--data", tmp_path / "recovered")
    assert ({r["fate"] for r in report["ranges"]}, report["warnings"]) == ({"whole"}, [])
    assert start_node("--data", tmp_path / "recovered").connect().call("DBSIZE") == len(KEYS)


def test_keys_whose_keyspace_is_forgotten_get_one_of_their_own(new_cluster, start_node, tmp_path):
    cluster = new_cluster("--replicas", 1)
    cluster.add()
    cluster.tools.text("keyspace", "create", "logins")
    cluster.tools.text("put", "alice", "token", "--keyspace", "logins")
    cluster.grow(2)

    def holder():
        homes = [region["voters"] for region in cluster.tools.json("region", "list")]
        return sorted(homes) == [[1], [2]] and homes[1][0]

    survivor = cluster[wait_until(holder, "placement and the keys are on different nodes")]
    for node in cluster.nodes.values():
        node.kill()
    report = recover(survivor.data, "--data", tmp_path / "recovered")
    assert "recovered-16" in report["warnings"][-1]
    tools = Tools(start_node("--data", tmp_path / "recovered"))
    assert tools.text("get", "alice", "--keyspace", "recovered-16") == "token\n"
    tools.text("keyspace", "create", "fresh")
    assert tools.rows("scan", "--keyspace", "fresh") == []


@pytest.mark.privileged
def test_it_leaves_another_users_directory_alone(node):
    node.stop()
    os.chown(node.data / "db", 65534, 65534)
    before = file_contents(node.data)
    assert "runuser" in error_of(run("recover", node.data, "--dry-run"))
    assert file_contents(node.data) == before


def test_mistakes_are_refused_and_nothing_is_touched(new_cluster, node, tmp_path):
    ours, theirs = new_cluster().grow(2), new_cluster().grow(2)
    target = tmp_path / "recovered"

    def refusal(*survivors, data=target):
        return error_of(run("recover", *survivors, "--data", data))

    assert "stop its node" in refusal(ours[1].data)
    for running in (node, *ours.running(), *theirs.running()):
        running.stop()
    assert "different clusters" in refusal(ours[1].data, theirs[2].data)
    assert "name each directory once" in refusal(ours[1].data, ours[1].data)
    assert "needs no recovery" in refusal(node.data)
    assert "check the path" in refusal(tmp_path / "mistyped")
    before = file_contents(ours[2].data)
    assert "has a node's data already" in refusal(ours[1].data, data=ours[2].data)
    assert file_contents(ours[2].data) == before
    assert "--dry-run" in error_of(run("recover", ours[1].data))
    assert not target.exists()
    assert not (tmp_path / "mistyped").exists()
