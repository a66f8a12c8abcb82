"""The comparison itself must notice differences, or the rest of the suite proves nothing."""

import pytest

from differential.comparison import Comparison, DifferenceError
from differential.equivalence import FAR_MS, equivalent
from harness.resp import OK, Error, Null, Typed


@pytest.mark.parametrize(
    ("tampering", "probe"),
    [
        ("SET k other KEEPTTL", "GET k"),
        ("PERSIST k", "TTL k"),
        (f"PEXPIREAT k {FAR_MS + 1}", "PEXPIRETIME k"),
        ("SET k other", "MULTI; PING; GET k; EXEC"),
        ("HELLO 3", "GET missing"),
        ("COPY k stray DB 15", ""),
        ("APPEND k x", ""),
    ],
)
def test_tampering_with_one_server_is_noticed(fresh: Comparison, tampering: str, probe: str):
    fresh.script(f"SET k v PXAT {FAR_MS}; {probe}")
    fresh.connection().ours.call(*tampering.split())
    with pytest.raises(DifferenceError, match="SET k v PXAT"):
        fresh.script(probe)


@pytest.mark.parametrize(
    ("command", "ours", "theirs"),
    [
        (b"SET k v", b"OK", OK),
        (b"INCR k", b"1", 1),
        (b"EXEC", None, Null.ARRAY),
        (b"INCR k", Error("ERR one"), Error("ERR another")),
        (b"MGET a b", [b"1", b"2"], [b"2", b"1"]),
        (b"KEYS *", [b"a", b"a"], [b"a"]),
        (b"TTL k", -1, -2),
        (b"TTL k", 102, 100),
        (b"PTTL k", 5101, 5000),
        (b"RANDOMKEY", None, b"k"),
        (b"INFO", b"text", Typed(b"=", b"txt:text")),
        (b"HELLO", [b"proto", 3], [b"proto", 2]),
    ],
)
def test_near_misses_are_not_equivalent(command: bytes, ours: object, theirs: object):
    assert not equivalent(command.split(), ours, theirs, tolerance_ms=100)
