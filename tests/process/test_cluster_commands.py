"""Any node serves any Redis client, whichever regions its keys are in."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

from harness import OK, Error, wait_until
from harness.resp import Null, encode
from process.loading import load, put
from process.observing import MIB, Scan, error_of, is_error, peak_resident_bytes

KEYS = [f"{letter}{number:03}" for letter in "amz" for number in range(500)]


def test_reads_and_flushes_span_regions(spread):
    load(spread[1].connect(), (["SET", key, key] for key in KEYS))
    other = spread[1].connect()
    assert other.pipeline([["SELECT", 1], ["SET", "kept", "v"]]) == [OK, OK]
    expected = [key.encode() for key in KEYS]
    for node in spread.running():
        client = node.connect()
        assert client.call("MGET", *reversed(KEYS), "none") == [*reversed(expected), None]
        assert client.call("EXISTS", *KEYS, "none") == len(KEYS)
        assert client.call("DBSIZE") == len(KEYS)
        assert client.call("KEYS", "*") == expected
        assert client.call("KEYS", "?007") == [b"a007", b"m007", b"z007"]
        assert Scan(client, "COUNT", 7).finish() == set(expected)
        assert {client.call("RANDOMKEY")[:1] for _ in range(80)} == {b"a", b"m", b"z"}
    assert client.call("FLUSHDB") == OK
    assert [client.call("DBSIZE"), client.call("RANDOMKEY"), other.call("DBSIZE")] == [0, None, 1]
    assert [client.call("FLUSHALL"), other.call("DBSIZE")] == [OK, 0]


def test_a_long_read_within_one_region_sees_no_half_of_a_write(spread):
    keys = [f"z{number:04}" for number in range(3000)]
    writer, reader = spread[1].connect(), spread[2].connect()
    for turn in range(40):
        writer.send(encode(["MSET", *(word for key in keys for word in (key, turn))]))
        assert len(set(reader.call("MGET", *keys))) == 1
        assert writer.read() == OK


def test_watch_holds_across_nodes_and_fails_when_the_leader_changes(spread):
    client, rival = spread[1].connect(), spread[2].connect()

    def transaction(between):
        assert client.call("WATCH", "z") == OK
        between()
        return client.pipeline([["MULTI"], ["INCR", "z"], ["EXEC"]])[-1]

    assert transaction(lambda: rival.call("SET", "zz", 1)) == [1]
    assert transaction(lambda: rival.call("SET", "z", 1)) == Null.ARRAY
    # The new leader cannot know whether the old one saw a write.
    assert transaction(lambda: spread.lead("z", 1)) == Null.ARRAY
    assert transaction(lambda: spread.lead("z", 3)) == Null.ARRAY
    assert transaction(lambda: None) == [2]


def test_a_pipeline_keeps_each_keys_order_through_splits_and_transfers(spread):
    keys = KEYS[::100]
    over = Event()

    def append():
        client, counts = spread[3].connect(), dict.fromkeys(keys, 0)
        while not over.is_set():
            replies = client.pipeline([["INCR", key] for _ in range(8) for key in keys])
            for key, reply in zip(keys * 8, replies, strict=True):
                if is_error(reply, "may or may not"):
                    counts[key] = None
                else:
                    assert not isinstance(reply, Error), reply
                    assert counts[key] in (None, reply - 1)
                    counts[key] = reply

    with ThreadPoolExecutor() as pool:
        appending = pool.submit(append)
        try:
            spread.split("a250", "m250", "z250")
            spread.lead("m300", 1)
        finally:
            over.set()
    appending.result()


def test_a_write_that_its_leader_never_answers_says_so_and_is_not_sent_again(spread):
    client = spread[1].connect()
    assert client.call("INCR", "z") == 1
    with spread[3].paused():
        reply = client.call("INCR", "z")
        # If the node was missed before the write was sent, the next leader has served it.
        assert reply == 2 or is_error(reply, "may or may not be kept")
        assert client.call("GET", "z") == (b"2" if reply == 2 else b"1")


def test_a_deposed_leader_does_not_vouch_for_a_watched_key(spread):
    watchers = [spread[3].connect() for _ in range(8)]
    for watcher in watchers:
        assert watcher.pipeline([["WATCH", "z"], ["MULTI"]]) == [OK, OK]
    with spread[3].paused():
        rival = spread[1].connect()
        wait_until(lambda: rival.call("SET", "z", 1) == OK, "the next leader has written it")
        for watcher in watchers:
            watcher.send(encode(["EXEC"]))
    assert [watcher.read() for watcher in watchers] == [Null.ARRAY] * 8


def test_replies_do_not_pile_up_behind_a_region_that_has_no_leader(spread):
    client = spread[1].connect()
    assert client.call("SET", "a", bytes(4 * MIB)) == OK
    before = peak_resident_bytes(spread[1])
    spread[3].kill()
    client.send(encode(["GET", "z"]) + encode(["GET", "a"]) * 200)
    assert client.read() is None
    assert all(len(client.read()) == 4 * MIB for _ in range(200))
    # The rest is what --max-unread-replies allows, and its buffer's growth.
    assert peak_resident_bytes(spread[1]) - before < 400 * MIB


def test_the_largest_value_is_forwarded_and_a_larger_write_is_refused(spread):
    value = bytes(range(256)) * (8 * MIB // 256)
    client = spread[1].connect()
    # On a busy machine, so large a write can cost the region its leader.
    wait_until(lambda: client.call("SET", "z", value) == OK, "it is written")
    assert client.call("GET", "z") == value
    for count in (5, 9):
        pairs = [word for number in range(count) for word in (f"z{number}", value)]
        assert is_error(client.call("MSET", *pairs), "limit of .*split it up")
    assert client.call("DBSIZE") == 1


def test_keyspaces_are_the_same_on_every_node(cluster):
    tools = {number: cluster.tools_at(number) for number in cluster.nodes}
    tools[1].text("keyspace", "create", "app", "--default-ttl", "1h")
    assert "already exists" in error_of(tools[2].run("keyspace", "create", "app"))
    tools[2].text("region", "split", "--key", "m", "--keyspace", "app")
    for number, key in ((2, "a"), (3, "z")):
        tools[number].text("put", key, "v", "--keyspace", "app")
    assert tools[1].text("scan", "--keyspace", "app", "--reverse") == "z\tv\na\tv\n"
    assert tools[1].json("ttl", "z", "--keyspace", "app")["ttl_ms"] <= 3_600_000

    tools[3].text("keyspace", "drop", "app", "--yes")
    assert "does not exist" in error_of(tools[1].run("get", "a", "--keyspace", "app"))
    assert tools[2].json("keyspace", "create", "app")["id"] == 17
    for node in cluster.running():
        wait_until(lambda node=node: node.audit()["live_keys"] == 0, "its keys are gone")


def test_the_tools_scan_and_query_where_published_bounds_differ_from_the_keys(cluster):
    keys = [f"session:{number:04}" for number in range(300)]
    load(cluster[1].connect(), map(put, keys))
    cluster.split("session:0100", "session:0200")
    for node_id, key in enumerate(keys[::100], 1):
        cluster.lead(key, node_id)
    tools = cluster.tools
    assert tools.text("scan", "--keys-only").split() == keys
    backward = tools.text("scan", "--keys-only", "--reverse", "--limit", 150, "--to", keys[260])
    assert backward.split() == keys[259:109:-1]
    assert tools.text("query", "count") == "300\n"
    tools.text("del", *keys[50:250])
    assert tools.text("query", "count") == "100\n"
