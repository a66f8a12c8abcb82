"""`ebbkv keyspace`, and what becomes of the keys in one."""

import random

import pytest

from harness import OK, Node, Tools, wait_until
from process.observing import MIB, directory_bytes, error_of

HOUR_MS = 3_600_000
PROMPT = ["--reclaim-after", "1s", "--reclaim-slack", "10%"]
BULK_KEYS = 8
# What may stay on disk beyond the live data.
OVERHEAD = 10 * MIB


def created(tools: Tools) -> dict[str, tuple[int, int | None]]:
    """The id and default TTL of each keyspace that is not built in."""
    spaces = tools.json("keyspace", "list")
    assert spaces[0] == {"name": "DEFAULT", "id": 0, "default_ttl_ms": None}
    return {s["name"]: (s["id"], s["default_ttl_ms"]) for s in spaces if s["id"] >= 16}


def test_keyspaces_keep_their_keys_apart(node, tools, client):
    names = ["a", "B-2_" * 16]
    for name in names:
        tools.text("keyspace", "create", name)
        tools.text("put", "k", name, "--keyspace", name)
        assert name in tools.text("keyspace", "list")
    for name in names:
        inside = Tools(node, "--keyspace", name)
        assert (
            inside.rows("scan") == inside.rows("scan", "--reverse") == [{"key": "k", "value": name}]
        )
        assert inside.json("query", "bytes")["value_bytes"] == len(name)
    assert client.call("KEYS", "*") == []


def test_redis_databases_are_keyspaces(tools, client):
    for database, name in [(1, "redis-1"), (15, "redis-15")]:
        tools.text("put", "k", name, "--keyspace", name)
        assert client.pipeline([["SELECT", database], ["GET", "k"]]) == [OK, name.encode()]
    tools.text("put", "k", "v", "--keyspace", "DEFAULT")
    assert tools.text("scan") == ""


def test_flushall_leaves_created_keyspaces_alone(tools, client):
    tools.text("keyspace", "create", "app")
    tools.text("put", "k", "v", "--keyspace", "app")
    assert client.call("FLUSHALL") == OK
    assert tools.text("get", "k", "--keyspace", "app") == "v\n"


def test_keyspaces_survive_kill_and_ids_are_never_reused(node, tools):
    tools.text("keyspace", "create", "sessions", "--default-ttl", "1h")
    tools.text("keyspace", "create", "brief")
    assert created(tools) == {"sessions": (16, HOUR_MS), "brief": (17, None)}
    sessions, brief = (Tools(node, "--keyspace", name) for name in ("sessions", "brief"))
    sessions.text("put", "own", "v", "--ttl", "5h")
    brief.text("put", "k", "v")
    assert "--yes" in error_of(tools.run("keyspace", "drop", "brief"))
    tools.text("keyspace", "drop", "brief", "--yes")
    node.kill()

    node.start()
    assert created(tools) == {"sessions": (16, HOUR_MS)}
    assert "brief" in error_of(brief.run("get", "k"))
    tools.text("keyspace", "create", "brief")
    assert created(tools)["brief"] == (18, None)
    assert brief.text("scan") == ""
    sessions.text("put", "default", "v")
    hours = [sessions.json("ttl", key)["ttl_ms"] / HOUR_MS for key in ("default", "own")]
    assert hours == pytest.approx([1, 5], abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        ("create app --default-ttl 1h", "app"),
        ("create DEFAULT", "DEFAULT"),
        ("create redis-3", "redis-3"),
        ("create a/b", "a/b"),
        (f"create {'x' * 65}", "64"),
        ("create new --default-ttl soon", "default-ttl"),
        ("drop nosuch --yes", "nosuch"),
        ("drop DEFAULT --yes", "DEFAULT"),
        ("drop redis-3 --yes", "redis-3"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(tools, arguments, culprit):
    tools.text("keyspace", "create", "app")
    assert culprit in error_of(tools.run("keyspace", *arguments.split()))
    assert created(tools) == {"app": (16, None)}


def put_bulk(tools: Tools, *flags: str) -> None:
    """Writes much more than OVERHEAD, in values that do not compress."""
    for number in range(BULK_KEYS):
        value = random.Random(number).randbytes(4 * MIB).decode(errors="surrogateescape")
        tools.text("put", f"bulk:{number}", *flags, stdin=value)


def wait_until_reclaimed(node: Node) -> None:
    wait_until(
        lambda: directory_bytes(node.data) <= OVERHEAD,
        lambda: f"{directory_bytes(node.data)} bytes fall to {OVERHEAD}: {node.status()}",
        interval=0.1,
    )
    # The last value written is small enough to pass the wait above while it is still live.
    wait_until(lambda: node.audit()["live_bytes"] < MIB, lambda: f"no bulk is live: {node.audit()}")
    audit = node.audit()
    assert audit["within_promise"], audit


@pytest.mark.parametrize("interruption", [None, "kill"])
def test_a_dropped_keyspace_leaves_the_disk(start_node, interruption):
    node = start_node(*PROMPT)
    tools = Tools(node)
    for name in ("doomed", "kept"):
        tools.text("keyspace", "create", name)
    tools.text("put", "k", "v", "--keyspace", "kept")
    put_bulk(tools, "--keyspace", "doomed")
    assert node.audit()["live_bytes"] > 3 * OVERHEAD
    tools.text("keyspace", "drop", "doomed", "--yes")
    if interruption:
        node.kill()
        node.start()
    wait_until_reclaimed(node)
    assert tools.text("get", "k", "--keyspace", "kept") == "v\n"


@pytest.mark.parametrize("flags", ["--ttl 1s", "--keyspace brief"], ids=["V1", "default TTL in V2"])
def test_expired_raw_puts_leave_the_disk(start_node, flags):
    node = start_node(*PROMPT)
    tools = Tools(node)
    tools.text("keyspace", "create", "brief", "--default-ttl", "1s")
    tools.text("put", "bulk:3-kept", "v")
    put_bulk(tools, *flags.split())
    assert node.status()["written"]["user_bytes"] > 3 * OVERHEAD
    wait_until_reclaimed(node)
    assert tools.text("scan") == "bulk:3-kept\tv\n"
