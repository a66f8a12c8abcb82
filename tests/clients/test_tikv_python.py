"""TiKV's Python client: every raw call that it has. It has none for TTLs, CAS or TLS.

Its blocking client only waits on its asyncio client, so these tests cover both.
"""

import pytest
from tikv_bridge import ClientError, RemoteClient

from harness import OK, wait_until
from harness.resp import Null
from harness.waiting import PATIENCE_SECONDS

MIB = 1 << 20
# Sorts into the second region.
LAST_KEY = b"\xff" * 12


@pytest.fixture
def tikv(python, node):
    with RemoteClient(python, "RawClient", node.grpc_addr, PATIENCE_SECONDS) as client:
        yield client


def letters(keys: str) -> list[tuple[bytes, bytes]]:
    return [(key.encode(), key.upper().encode()) for key in keys]


def test_single_keys(tikv):
    for key in (b"k", bytes(range(256)), LAST_KEY):
        for value in (bytes(range(256)), b""):
            tikv.put(key, value)
            assert tikv.get(key) == value
        tikv.delete(key)
        assert tikv.get(key) is None


def test_batches_across_regions(tikv):
    pairs = {b"%04d" % number: b"v%d" % number for number in range(1000)} | {LAST_KEY: b"last"}
    tikv.batch_put(pairs)
    assert dict(tikv.batch_get([*pairs, b"absent"])) == pairs
    tikv.batch_delete([*list(pairs)[1:], b"absent"])
    assert tikv.batch_get(list(pairs)) == [(b"0000", b"v0")]


def test_scans(tikv):
    tikv.batch_put(dict(letters("abcde")) | {LAST_KEY: b"last"})
    assert tikv.scan(b"b", b"d", 10) == letters("bc")
    assert tikv.scan(b"b", b"d", 10, include_start=False, include_end=True) == letters("cd")
    assert tikv.scan(None, None, 2) == letters("ab")
    assert tikv.scan(b"d", None, 10) == [*letters("de"), (LAST_KEY, b"last")]
    assert tikv.scan(b"x", b"z", 10) == []
    assert tikv.scan_keys(b"b", None, 2) == [b"b", b"c"]


def test_delete_range(tikv):
    tikv.batch_put(dict(letters("abcdefg")) | {LAST_KEY: b"last"})
    tikv.delete_range(b"a", b"c", include_start=False, include_end=True)
    tikv.delete_range(b"d", b"e")
    tikv.delete_range(b"g")
    assert tikv.scan(None, None, 10) == letters("aef")


def test_only_the_default_column_family_is_shared_with_redis(tikv, client):
    families = ["default", "lock", "write"]
    for family in families:
        tikv.put(b"k", family.encode(), cf=family)
    assert [tikv.get(b"k", cf=family).decode() for family in families] == families
    assert client.pipeline([["GET", "k"], ["DEL", "k"]]) == [b"default", 1]
    assert [tikv.get(b"k", cf=family) for family in families] == [None, b"lock", b"write"]


def test_deadlines_are_shared_with_redis(tikv, client):
    tikv.batch_put(dict(letters("abc")))
    assert client.pipeline([["PEXPIRE", "b", 50], ["EXPIRE", "c", 3600]]) == [1, 1]
    wait_until(lambda: tikv.get(b"b") is None, "the key expires")
    assert tikv.scan(None, None, 2) == tikv.batch_get([b"a", b"b", b"c"]) == letters("ac")
    tikv.put(b"c", b"again")
    assert client.pipeline([["GET", "c"], ["TTL", "c"]]) == [b"again", -1]


def test_a_raw_write_breaks_a_redis_watch(tikv, client):
    for write in (lambda: tikv.put(b"k", b"v"), lambda: tikv.delete_range(b"a", b"z")):
        assert client.call("WATCH", "k") == OK
        write()
        assert client.pipeline([["MULTI"], ["SET", "k", "stale"], ["EXEC"]])[-1] == Null.ARRAY


def test_oversized_writes_change_nothing(tikv):
    with pytest.raises(ClientError, match="RaftEntryTooLarge"):
        tikv.put(b"k", bytes(8 * MIB + 1))
    with pytest.raises(ClientError, match="KeyTooLarge"):
        tikv.batch_put({b"a": b"v", b"k" * (8 * 1024 + 1): b"v"})
    assert tikv.scan(None, None, 10) == []


def test_the_client_cannot_read_a_reply_over_4_mib(tikv, client):
    tikv.put(b"k", bytes(4 * MIB))
    assert client.call("STRLEN", "k") == 4 * MIB
    with pytest.raises(ClientError, match="too large"):
        tikv.get(b"k")
