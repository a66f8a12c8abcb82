"""Listing keys, moving them, and keys that have expired."""

import random

import pytest

from differential import vocabulary as words
from differential.comparison import Comparison
from differential.equivalence import FAR_MS
from harness import Client, wait_until

GLOB_KEYS = [*words.KEYS, b"abc", b"acb", b"-", b"]", b"[", b"^", b"!", b"\\", b"a\\", b"\xff\xffz"]

SCRIPTS = {
    "rename": f"""RENAME a b; RENAME a a; RENAMENX a a; SET a 1 PXAT {FAR_MS}; RENAME a a
        RENAMENX a a; SET b 2; RENAMENX a b; RENAME a b; SET c 3; RENAME c b; RENAMENX b ''""",
    "repeated keys": """MSET a 1 a 2; MSETNX b 1 b 2; MSETNX c 1 a 3; EXISTS a a z; TOUCH a a z
        MGET a a z; DEL a a z; UNLINK b b; MSETEX 2 d 1 d 2 NX""",
    "msetex": f"""MSETEX 0 a 1; MSETEX -1 a 1; MSETEX x a 1; MSETEX 2 a 1; MSETEX 2 a 1 b
        MSETEX 1 a 1 b 2; MSETEX {2**31} a 1; MSETEX {2**62} a 1; MSETEX 2 a 1 EX 50000
        MSETEX 2 a 1 b 2 XX; MSETEX 2 a 1 b 2 NX; MSETEX 2 a 1 b 2 PXAT {FAR_MS}
        MSETEX 2 a 3 c 3 KEEPTTL; MSETEX 2 b 4 c 4 XX""",
    "databases": """SET k 0; SELECT 1; GET k; SET k 1; SELECT 15; SET k 15; COPY k c DB 7
        SELECT 16; SELECT -1; SELECT x; SELECT 01; SELECT 4294967296; GET k; other: GET k
        SELECT 1; FLUSHDB; DBSIZE; RANDOMKEY; other: RANDOMKEY""",
    "flush options": """SET k v; FLUSHDB x; FLUSHDB SYNC ASYNC; FLUSHALL x; FLUSHALL sync sync
        GET k; FLUSHDB async; SET k v; SELECT 3; SET k v; FLUSHALL Async; SET after v""",
    "scan errors": """SCAN x; SCAN ''; SCAN 18446744073709551616; SCAN 0 COUNT 0; SCAN 0 COUNT -1
        SCAN 0 COUNT x; SCAN 0 COUNT; SCAN 0 MATCH; SCAN 0 TYPE; SCAN 0 BOGUS 1; SCAN 0 NOVALUES
        SCAN 0 TYPE nosuch; SCAN 0; SCAN 0 count 5 COUNT 6 match a MATCH b""",
    # Valkey, too, reads its clock once for a transaction, so these replies hold no clock.
    "one time": """MULTI; SET k v PX 1; GET k; INCR n; PEXPIRE n 1; INCR n; KEYS *; DBSIZE
        DEL k n; EXEC""",
}

ON_AN_EXPIRED_KEY = """GET k; GETDEL k; GETEX k PERSIST; GETSET k v; MGET k; STRLEN k; APPEND k v
    GETRANGE k 0 -1; SETRANGE k 1 v; INCR k; DECRBY k 2; INCRBYFLOAT k 0.5; SET k v NX; SET k v XX
    SET k v GET; SET k v KEEPTTL; SET k v IFEQ 10; SETNX k v; MSETNX k v; MSETEX 1 k v XX
    DELIFEQ k 10; DEL k; UNLINK k; EXISTS k; TOUCH k; TYPE k; TTL k; PEXPIRETIME k; PERSIST k
    EXPIRE k 50000; RENAME k r; COPY k r; COPY live k; RENAMENX live k"""


def scan_all(client: Client, *options: bytes | str | int) -> set[bytes]:
    cursor, found = b"0", set()
    while True:
        cursor, keys = client.call("SCAN", cursor, *options)
        found.update(keys)
        if cursor == b"0":
            return found


@pytest.mark.parametrize("name", SCRIPTS)
def test_script(both: Comparison, name: str):
    both.script(SCRIPTS[name])


def test_glob_patterns(fresh: Comparison):
    rng = random.Random(1)
    invented = [bytes(rng.choices(b"ab*?[]^-\\", k=rng.randint(1, 6))) for _ in range(1000)]
    fresh.pipeline(["SET", key, "v"] for key in GLOB_KEYS)
    fresh.pipeline(["KEYS", pattern] for pattern in words.PATTERNS + invented)


def test_a_pattern_of_many_stars_is_answered(fresh: Comparison):
    fresh.pipeline([["SET", "a" * 200, "v"], ["KEYS", "a*" * 40 + "b"]])


@pytest.mark.parametrize("count", [1, 7, 1000])
def test_a_whole_scan_finds_the_same_keys(both: Comparison, count: int):
    both.pipeline([["SET", "elsewhere", "v"], ["SELECT", 1], *[["SET", k, "v"] for k in GLOB_KEYS]])
    twins = both.connection()
    filters = [[], ["TYPE", "string"], ["type", "STRING"], ["TYPE", "hash"]]
    for options in filters + [["MATCH", pattern] for pattern in words.PATTERNS]:
        ours = scan_all(twins.ours, *options, "COUNT", count)
        assert ours == scan_all(twins.theirs, *options, "COUNT", count), options


def test_randomkey_reaches_every_key_of_its_database(fresh: Comparison):
    fresh.script("SET elsewhere v; SELECT 1; MSET a 1 b 2 c 3 gone 4; DEL gone")
    drawn = fresh.connection().ours.pipeline([["RANDOMKEY"]] * 2000)
    assert set(drawn) == set(fresh.call("KEYS", "*"))


def test_ttl_rounds_alike(fresh: Comparison):
    twins = fresh.connection()
    steps = [
        c for ms in (1, 499, 500, 1499, 1500) for c in (["PSETEX", "k", ms, "v"], ["TTL", "k"])
    ]
    transaction = [["MULTI"], *steps, ["PTTL", "k"], ["EXEC"]]
    assert twins.ours.pipeline(transaction) == twins.theirs.pipeline(transaction)


def test_commands_on_keys_that_expired_unread(both: Comparison):
    commands = [line.split() for line in ON_AN_EXPIRED_KEY.replace("\n", ";").split(";")]
    keys = [f"k{number}" for number in range(len(commands))]
    both.pipeline([["SET", "live", "v"], *[["SET", key, 10, "PX", 20] for key in [*keys, "last"]]])
    twins = both.connection()
    wait_until(
        lambda: twins.ours.call("EXISTS", "last") == twins.theirs.call("EXISTS", "last") == 0,
        "the keys have expired",
    )
    both.pipeline(
        [key if word == "k" else word for word in command]
        for key, command in zip(keys, commands, strict=True)
    )
    both.call("KEYS", "*")
    both.pipeline([read, key] for key in keys for read in ("GET", "TTL"))
