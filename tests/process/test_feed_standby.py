"""Another cluster as a feed's sink."""

import shutil

from harness import OK, Tools, wait_until
from harness.feed import Feed
from process.bulk import FAR_MS, exported
from process.loading import load
from process.observing import error_of, metrics


def to(node, settings=""):
    return "--to", f"ebbkv://{node.grpc_addr}{settings}"


def test_a_standby_ends_equal_with_the_same_deadlines(node, client, tools, spread, start_feed):
    tools.text("keyspace", "create", "named", "--default-ttl", "1h")
    tools.text("put", "k", "v", "--keyspace", "named")
    load(client, (["SET", f"{letter}{n}", n, "EX", 600 + n] for letter in "amz" for n in range(99)))
    feed = start_feed(node, *to(spread[1]), "--snapshot")
    feed.catch_up()
    spread[2].kill()
    client.pipeline([["DEL", "a1"], ["SET", b"\xff", "v" * (8 << 20), "PXAT", FAR_MS]])
    client.pipeline([["SELECT", 5], ["SET", "a", 1], ["FLUSHDB"], ["SET", "z", 2]])
    feed.catch_up()
    for flags in ((), ("--keyspace", "named"), ("--keyspace", "redis-5")):
        assert exported(spread.tools, *flags) == exported(tools, *flags) != {}
    assert spread.tools.json("keyspace", "list") == tools.json("keyspace", "list")


def test_its_keys_expire_by_the_watermark_until_it_is_promoted(
    node, client, start_node, start_feed
):
    standby = start_node("--reclaim-after", "1s")
    standby.keep_ports()
    feed = start_feed(node, *to(standby))
    deadline = feed.catch_up() + 6000
    load(client, (["SET", key, "v", "PXAT", deadline] for key in ("renewed", "lapsed", "clock")))
    feed.catch_up()
    feed.stop()
    assert client.call("PERSIST", "renewed") == 1
    wait_until(lambda: client.call("GET", "clock") is None, "the deadline passes")
    standby.kill()
    reader = standby.start().connect()
    assert reader.call("MGET", "renewed", "lapsed") == [b"v", b"v"]
    assert reader.call("PTTL", "lapsed") > 0
    assert metrics(standby)["ebbkv_standby_lag_seconds"] > 0

    feed.start().catch_up()
    wait_until(lambda: reader.call("MGET", "renewed", "lapsed") == [b"v", None], "it follows")
    Tools(standby).text("feed", "promote")
    assert "has been promoted" in feed.failure()
    assert reader.call("SET", "own", "v", "PX", 100) == OK
    wait_until(lambda: reader.call("GET", "own") is None, "it goes by its own clock")


def test_a_new_snapshot_removes_what_was_deleted_meanwhile(node, client, start_node, start_feed):
    standby = start_node()
    feed = start_feed(node, *to(standby))
    client.call("MSET", "kept", 1, "deleted", 2)
    feed.catch_up()
    feed.stop()
    client.call("DEL", "deleted")
    feed.start("--restart", "--snapshot").catch_up()
    assert exported(Tools(standby)) == {b"kept": (b"1", None)}


def test_a_cluster_in_use_is_no_standby_but_can_take_a_copy(
    node, client, tools, start_node, start_feed
):
    used, taken = start_node(), start_node()
    used.connect().call("SET", "own", "v")
    start_feed(node, *to(taken), name="first").catch_up()
    for target, cause in ((used, "has keys"), (taken, "standby of feed first"), (node, "the same")):
        assert cause in error_of(tools.run("feed", "--name", "second", *to(target)))
    assert "no standby" in error_of(tools.run("feed", "promote"))

    client.call("SET", "copied", "v")
    start_feed(node, *to(used, "?standby=false"), "--snapshot").catch_up()
    assert sorted(exported(Tools(used))) == [b"copied", b"own"]


def test_a_standby_that_is_down_is_waited_for(start_node, certificates, tmp_path):
    source, standby = start_node(), start_node(*certificates.serve_flags)
    standby.keep_ports()
    files = f"?tls-ca={certificates.ca}&tls-cert={certificates.client_cert}"
    sink = to(standby, f"{files}&tls-key={certificates.client_key}")
    with Feed(tmp_path / "feed", source.grpc_addr, *sink, "--timeout", "2s") as feed:
        feed.catch_up()
        standby.kill()
        assert source.connect().call("SET", "k", "v") == OK
        feed.until(lambda: standby.grpc_addr in feed.record()["trouble"], "it says why")
        standby.start()
        feed.catch_up()
        feed.until(lambda: feed.record()["trouble"] == "", "the trouble is over")
    assert exported(Tools(standby, *certificates.client_flags)) == {b"k": (b"v", None)}


def test_a_standby_that_lost_its_data_is_noticed(node, client, start_node, start_feed):
    standby = start_node()
    standby.keep_ports()
    feed = start_feed(node, *to(standby))
    client.call("SET", "a", "1")
    feed.catch_up()
    standby.kill()
    shutil.rmtree(standby.data)
    standby.start()
    assert "--restart --snapshot" in feed.failure()
    assert "--restart --snapshot" in feed.start().failure()
    feed.start("--restart", "--snapshot").catch_up()
    assert exported(Tools(standby)) == {b"a": (b"1", None)}
    refused = Tools(standby).run("feed", "--name", "chained", "--expirations")
    assert "from its source" in error_of(refused)
