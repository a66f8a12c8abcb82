"""`ebbkv feed` to standard output, and its subcommands."""

import json
import subprocess
from types import SimpleNamespace

import pytest

from harness import OK, Tools, program, wait_until
from harness.feed import brief, bytes_of, firsts
from process.bulk import FAR_MS
from process.loading import load, put
from process.observing import error_of, metrics, peak_resident_bytes, problems


def test_each_kind_of_change_is_an_event(node, client, tools, start_feed):
    client.call("SET", "before", "1")
    feed = start_feed(node)
    client.call("SET", "k", "vé\n", "PXAT", FAR_MS)
    client.call("SET", b"\xff\0", b"\0")
    client.call("PERSIST", "k")
    client.call("SET", "k", "unheard", "NX")
    client.call("RENAME", "k", "j")
    client.pipeline([["SELECT", 3], ["INCR", "n"], ["FLUSHDB"]])
    first, binary, persisted, renamed, old, counted, flushed = feed.changes(7)

    assert first | {"stamp": 0, "id": 0, "time_ms": 0} == {
        "type": "put",
        "keyspace": "redis-0",
        "key": "k",
        "value": "vé\n",
        "deadline_ms": FAR_MS,
        "stamp": 0,
        "id": 0,
        "time_ms": 0,
    }
    assert first["time_ms"] == int(first["stamp"]) >> 18
    assert (binary["key_base64"], binary["value_base64"]) == ("/wA=", "AA==")
    assert "deadline_ms" not in persisted
    assert brief([renamed, old]) == ["put j=vé\n", "delete k"]
    assert renamed["transaction"] == old["transaction"]
    assert (counted["keyspace"], flushed["keyspace"]) == ("redis-3", "redis-3")
    assert (brief([flushed]), "end" in flushed) == (["delete_range "], False)
    assert len(firsts(feed.events())) == 7


def test_a_prefix_and_a_keyspace_narrow_it_and_the_watermark_still_moves(node, client, start_feed):
    narrow = start_feed(node, "--prefix", "s:", "--keyspace", "redis-0", name="narrow")
    wide = start_feed(node, name="wide")
    client.pipeline([["MSET", "r", 1, "s:1", 2, "t", 3], ["SELECT", 1], ["SET", "s:2", 4]])
    client.call("FLUSHALL")
    kept, flushed = narrow.changes(2)
    assert (brief([kept]), flushed["key"], flushed["end"]) == (["put s:1=2"], "s:", "s;")
    assert kept == wide.changes(4)[1]

    client.call("SET", "other", "1")
    now = narrow.catch_up()
    assert narrow.events()[-1]["time_ms"] > now
    assert len(narrow.changes(2)) == 2


def test_an_expiry_is_told_from_a_delete_and_has_the_last_value(node, client, start_feed):
    client.call("SET", "s:early", "from before the feed", "PX", 600_000)
    feed = start_feed(node, "--expirations", "--prefix", "s:")
    client.call("PEXPIRE", "s:early", 300)
    client.pipeline(
        [
            ["MULTI"],
            *(
                ["SET", key, "old", "PX", 200]
                for key in ("s:deleted", "s:renewed", "s:unread", "x")
            ),
            ["DEL", "s:deleted"],
            ["PERSIST", "s:renewed"],
            ["EXEC"],
        ]
    )
    wait_until(lambda: client.call("EXISTS", "s:early", "x") == 0, "they expire")
    feed.catch_up()
    expired = [event for event in firsts(feed.events()) if event["type"] == "expire"]
    assert sorted(brief(expired)) == ["expire s:early=from before the feed", "expire s:unread=old"]
    assert all(event["time_ms"] == event["deadline_ms"] for event in expired)


def test_expiries_wait_for_a_feed_that_is_away_though_the_leader_dies(spread, start_feed):
    feed = start_feed(spread[1], "--expirations")
    feed.kill()
    keys = [f"{'amz'[number % 3]}{number}" for number in range(10_000)]
    load(spread[1].connect(), (["SET", key, key, "PX", 1500] for key in keys))
    spread[3].kill()
    wait_until(lambda: spread[1].connect().call("DBSIZE") == 0, "they expire")
    feed.start().catch_up()
    expired = [event for event in firsts(feed.events()) if event["type"] == "expire"]
    assert sorted((event["key"], event["value"]) for event in expired) == sorted(
        zip(keys, keys, strict=True)
    )


def test_keys_expire_in_regions_that_have_split_and_merged_since(cluster, start_feed):
    client = cluster[1].connect()
    cluster.split("t")
    load(client, (["SET", key, "v", "EX", 600] for key in "amz"))
    feed = start_feed(cluster[2], "--expirations")
    deadline = feed.catch_up() + 4000
    assert client.pipeline([["PEXPIREAT", key, deadline] for key in "amz"]) == [1, 1, 1]
    cluster.split("h")
    cluster.lead("m", 3)
    left = cluster.region_of("m")["id"]
    wait_until(lambda: cluster.tools.run("region", "merge", left).returncode == 0, "they merge")
    assert sorted(brief(feed.changes(6)[3:])) == ["expire a=v", "expire m=v", "expire z=v"]
    assert len(firsts(feed.events())) == 6


def test_a_command_across_regions_comes_together_and_each_key_in_order(spread, start_feed):
    feed = start_feed(spread[1])
    clients = [node.connect() for node in spread.nodes.values()]
    for turn in range(100):
        client = clients[turn % 3]
        assert client.pipeline([["MULTI"], ["INCR", "a"], ["INCR", "z"], ["EXEC"]])[-1]
        client.call("INCR", "a")
    events = feed.changes(300)
    assert [int(event["value"]) for event in events if event["key"] == "a"] == [*range(1, 201)]
    for first, second in zip(events[::3], events[1::3], strict=True):
        assert (first["stamp"], first["transaction"]) == (second["stamp"], second["transaction"])
    assert len(firsts(feed.events())) == 300


def test_an_import_is_announced_and_its_keys_follow_and_expire(node, tools, start_feed, tmp_path):
    feed = start_feed(node, "--expirations", "--prefix", "k")
    (tmp_path / "in.csv").write_text("key,value,ttl\nk1,1,\nk2,2,3\nother,3,\n")
    tools.text("import", tmp_path / "in.csv")
    events = feed.changes(4)
    assert brief(events) == ["import k1", "put k1=1", "put k2=2", "expire k2=2"]
    assert (events[0]["keys"], bytes_of(events[0], "end")) == (2, b"k2\0")


def test_a_snapshot_has_every_keyspace_and_comes_once(node, client, tools, start_feed):
    tools.text("keyspace", "create", "named")
    tools.text("put", "k", "in named", "--keyspace", "named")
    client.call("SET", "k", "v", "PXAT", FAR_MS)
    feed = start_feed(node, "--snapshot")
    announced, *keys = feed.changes(3)
    assert announced["type"] == "snapshot"
    assert [(key["keyspace"], key.get("deadline_ms"), key["snapshot"]) for key in keys] == [
        ("redis-0", FAR_MS, True),
        ("named", None, True),
    ]
    feed.catch_up()
    feed.stop()
    tools.text("put", "j", "late", "--keyspace", "named")
    tools.text("keyspace", "drop", "named", "--yes")
    later = feed.start().changes(6)[3:]
    assert brief(later) == ["put j=late", "delete_range ", "delete_range "]
    assert {event["keyspace"] for event in later} == {"named"}


def test_a_feed_of_one_keyspace_ends_after_its_drop(node, tools, start_feed):
    tools.text("keyspace", "create", "named")
    feed = start_feed(node, "--keyspace", "named")
    tools.text("keyspace", "drop", "named")
    tools.text("keyspace", "create", "named")
    assert "has been dropped" in feed.failure()
    assert brief(feed.events()) == ["delete_range "] * 2
    assert "add --restart" in error_of(tools.run("feed", "--name", "test", "--keyspace", "named"))


def test_the_copy_for_feeds_counts_against_a_clusters_limit_on_a_write(cluster, start_feed):
    start_feed(cluster[1])
    value = "v" * (6 << 20)
    reply = cluster[1].connect().call("MSET", *(word for key in "abc" for word in (key, value)))
    assert "feeds would need another" in reply.text


def test_the_largest_values_and_requests_pass(node, client, start_feed):
    feed = start_feed(node)
    value = "v" * (8 << 20)
    assert client.call("MSET", *(word for key in "abc" for word in (key, value))) == OK
    events = feed.changes(3)
    assert [event["value"] == value for event in events] == [True] * 3
    assert len({event["transaction"] for event in events}) == 1
    between = feed.events()[feed.events().index(events[0]) :][:3]
    assert between == events


def test_it_loses_nothing_when_the_node_is_killed_or_grows(new_cluster, start_feed):
    cluster = new_cluster()
    node = cluster.add()
    feed = start_feed(node, "--expirations")
    node.connect().call("SET", "k", "1", "PX", 3000)
    node.kill()
    node.start().connect().call("SET", "j", "2")
    cluster.grow(3).split("k")
    cluster[3].connect().call("SET", "z", "3")
    feed.changes(4)
    feed.catch_up()
    assert sorted(brief(firsts(feed.events()))) == ["expire k=1", "put j=2", "put k=1", "put z=3"]


def test_pause_resume_and_remove(node, client, tools, start_feed):
    feed = start_feed(node, "--prefix", "k")
    tools.text("feed", "pause", "test")
    wait_until(lambda: feed.record()["lag_ms"] > 1500, "it falls behind")
    client.call("SET", "k", "v")
    wait_until(lambda: metrics(node).get('ebbkv_feed_lag_seconds{feed="test"}', 0) > 2, "it shows")
    assert (brief(feed.events()), feed.record()["state"]) == ([], "paused")
    assert tools.text("feed", "list").splitlines()[1].split()[:2] == ["test", "paused"]

    tools.text("feed", "resume", "--name", "test")
    assert brief(feed.changes(1)) == ["put k=v"]
    tools.text("feed", "remove", "test")
    assert "has been removed" in feed.failure()
    assert tools.json("feed", "list") == {"feeds": []}
    assert "no feed 'test'" in error_of(tools.run("feed", "pause", "test"))


def test_a_second_process_takes_over_but_only_with_the_same_keys(node, client, tools, start_feed):
    first = start_feed(node, "--prefix", "k")
    assert "another --prefix" in error_of(tools.run("feed", "--name", "test"))
    second = start_feed(node, "--prefix", "k")
    assert "has taken feed test over" in first.failure()
    client.call("SET", "k", "v")
    assert brief(second.changes(1)) == ["put k=v"]


@pytest.mark.parametrize("limit", [("--max-lag", "5s"), ("--max-history", "1MiB")])
def test_a_cursor_that_is_too_old_is_refused_and_a_snapshot_starts_again(
    start_node, start_feed, limit
):
    node = start_node("--reclaim-after", "2s")
    feed = start_feed(node, *limit)
    feed.stop()
    client = node.connect()
    load(client, (put("k") for _ in range(10)))
    load(client, (put(f"gone{number}", "PX", 1) for number in range(3000)))
    wait_until(lambda: "feed" in problems(node), "the node gives the feed up")
    assert metrics(node)['ebbkv_feed_lost{feed="test"}'] == 1
    error = error_of(Tools(node).run("feed", "--name", "test"))
    assert all(words in error for words in ("too old", limit[0], "--restart --snapshot"))
    wait_until(lambda: node.audit()["live_bytes"] < 100_000, "its history is deleted")

    assert [event["type"] for event in feed.start("--restart", "--snapshot").changes(2)] == [
        "snapshot",
        "put",
    ]
    wait_until(lambda: "feed" not in problems(node), "the problem is over")


def test_history_is_deleted_once_it_has_been_sent(node, client, start_feed):
    feed = start_feed(node)
    load(client, (put("k") for _ in range(3000)))
    feed.changes(3000)
    wait_until(lambda: node.audit()["live_bytes"] < 100_000, "the history is deleted")


def test_a_reader_that_stalls_holds_up_only_the_feed(node, client):
    command = [program(), "feed", "--name", "slow", "--addr", node.grpc_addr]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as feed:
        try:
            assert json.loads(feed.stdout.readline())["type"] == "watermark"
            value = "v" * (1 << 20)
            for _ in range(300):
                assert client.call("SET", "k", value) == OK
            for _ in range(300):
                while not feed.stdout.readline().startswith(b'{"type":"put"'):
                    assert feed.poll() is None
            assert peak_resident_bytes(SimpleNamespace(process=feed)) < 150 << 20
        finally:
            feed.kill()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "needs a name"),
        (["--name", "../a"], "no name for a feed"),
        (["--name", "a", "--to", "kafka"], "no sink"),
        (["--name", "a", "--to", "redis://h"], "no sink"),
        (["--name", "a", "--to", "kafka://h:1"], "lacks a broker or a topic"),
        (["--name", "a", "--to", "kafka://h:1/t?no.such=1"], "no.such"),
        (["--name", "a", "--to", "kafka://h:1/t?enable.idempotence=false"], "order of each key"),
        (["--name", "a", "--to", "mysql://u:se/cret@h/db"], "%2F"),
        (["--name", "a", "--to", "mysql://u@h"], "names no database"),
        (["--name", "a", "--to", "mysql://u@h/db", "--format", "json"], "leave out --format"),
        (["--name", "a", "--to", "file:///proc/none?rotate=1"], "no setting 'rotate'"),
        (["--name", "a", "--to", "/proc/none"], "cannot open"),
        (["--name", "a", "--keyspace", "none"], "does not exist"),
        (["--name", "a", "--max-lag", "1ms"], "out of range"),
        (["--name", "a", "list"], "after"),
    ],
)
def test_a_slip_is_named_and_leaves_no_feed(tools, flags, cause):
    error = error_of(tools.run("feed", *flags))
    assert cause in error
    assert "cret" not in error
    assert tools.json("feed", "list") == {"feeds": []}


def test_a_sink_that_does_not_answer_leaves_no_feed_and_shows_no_password(tools, vacant_addr):
    for sink in (f"mysql://u:secret@{vacant_addr}/db", f"ebbkv://{vacant_addr}"):
        error = error_of(tools.run("feed", "--name", "a", "--to", sink))
        assert vacant_addr in error
        assert "secret" not in error
    assert tools.json("feed", "list") == {"feeds": []}
