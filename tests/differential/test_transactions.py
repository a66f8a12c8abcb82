"""MULTI and WATCH, with a second connection in the way."""

import pytest

from differential.comparison import Comparison
from differential.equivalence import FAR_MS
from harness import wait_until

SCRIPTS = {
    "outside a transaction": "EXEC; DISCARD; UNWATCH; EXEC x; MULTI; EXEC; EXEC",
    "nested": "MULTI; SET k 1; MULTI; SET k 2; EXEC",
    "watch inside": "MULTI; SET k 1; WATCH k; EXEC",
    "unwatch inside": "WATCH k; MULTI; UNWATCH; other: SET k 1; EXEC",
    "isolation": "MULTI; SET k 1; other: GET k; other: SET k 5; INCR k; EXEC; other: GET k",
    "discard": "WATCH k; MULTI; SET k 1; SELECT 1; DISCARD; other: SET k 2; MULTI; GET k; EXEC",
    "unknown command": "MULTI; SET k 1; NOSUCH a; SET k 2; EXEC; EXEC; MULTI; PING; EXEC",
    "unknown subcommand": "MULTI; SET k 1; CLIENT NOSUCH; EXEC",
    "wrong arity": "MULTI; SET k 1; GET; EXEC; MULTI; SET k 1; CLIENT SETNAME; EXEC",
    "wrong arity of exec": "MULTI; SET k 1; EXEC now; EXEC",
    "wrong arity of discard": "MULTI; SET k 1; DISCARD now; EXEC",
    "run-time errors": """MULTI; SET k x; INCR k; SET k y BOGUS; MSET a 1 b; EXPIRE k x; SELECT 99
        RENAME none k; PING a b; SCAN x; FLUSHDB x; APPEND k z; EXEC""",
    "refused and spoiled": "WATCH k; other: SET k 1; MULTI; NOSUCH; EXEC; MULTI; GET k; EXEC",
    "select": "MULTI; SET k 0; SELECT 1; GET k; SET k 1; COPY k c DB 2; EXEC; GET k",
    "select in an aborted one": "SET k 0; WATCH k; DEL k; MULTI; SELECT 1; EXEC; SET where v",
    "listing sees earlier writes": """MSET a 1 b 2; MULTI; DBSIZE; SET c 3; DEL a; KEYS *; DBSIZE
        SCAN 0 MATCH c COUNT 1000; DEL b c; RANDOMKEY; SCAN 0; SET d 4; RANDOMKEY; EXEC""",
    "flushdb": """MSET a 1 b 2; MULTI; SET c 3; FLUSHDB; MGET a c; DBSIZE; SET b 4; INCR a; KEYS *
        SELECT 1; SET z 1; EXEC""",
    "flushall": "SET a 1; MULTI; SELECT 1; SET b 2; FLUSHALL; SET c 3; SELECT 0; DBSIZE; EXEC",
    "connection commands": """MULTI; CLIENT SETNAME n; CLIENT GETNAME; ECHO e; PING; TIME; INFO
        AUTH x; EXEC; CLIENT GETNAME""",
    "hello": "MULTI; GET k; HELLO 3; GET k; HELLO 2; GET k; EXEC; GET k",
    "reset": "SELECT 1; WATCH k; MULTI; SET k 1; RESET; EXEC; SET k 2; MULTI; GET k; GET z; EXEC",
    "unwatch": "WATCH a b; other: SET a 1; UNWATCH; other: SET b 1; MULTI; PING; EXEC",
    "watching again": "WATCH k; other: SET k 1; WATCH k; MULTI; PING; EXEC",
    "exec ends a watch": "WATCH k; MULTI; SET k 1; EXEC; other: SET k 2; MULTI; PING; EXEC",
    "a stray exec keeps a watch": "WATCH k; EXEC; DISCARD; other: SET k 2; MULTI; PING; EXEC",
    "watch keeps its database": "WATCH k; SELECT 1; other: SET k 1; MULTI; PING; EXEC",
    "two watchers": """WATCH k; other: WATCH k; MULTI; other: MULTI; INCR k; other: INCR k
        other: EXEC; EXEC""",
}

STATES = ["DEL k", "SET k 1", f"SET k 1 PXAT {FAR_MS}"]
# Some of these change nothing, and only some of those count as touching the key.
INTERFERENCE = [
    *["GET k", "TOUCH k", "SET z 1", "SET k 1", "SET k 1 NX", "SET k 1 XX", "SET k 2 IFEQ 0"],
    *["SET k 1 KEEPTTL", "SET k 1 PXAT 1", "SETNX k 1", "MSETNX k 1", "MSETEX 1 k 1 PXAT 1"],
    *["GETEX k", "GETEX k PERSIST", "GETEX k PXAT 1", "GETDEL k", "DEL k", "DELIFEQ k 0"],
    *["APPEND k ''", "SETRANGE k 0 ''", "INCRBY k 0", "INCRBY k x", "INCRBYFLOAT k 0", "PERSIST k"],
    *[f"PEXPIREAT k {FAR_MS}", f"PEXPIREAT k {FAR_MS} GT", "EXPIRE k -1", "RENAME k k"],
    *["RENAME k z", "COPY k z", "SET z 1; RENAME z k", "SET z 1; COPY z k", "SET k 2; DEL k"],
    *["FLUSHDB", "FLUSHALL", "SELECT 1; SET k 1", "SELECT 1; FLUSHDB", "SELECT 1; FLUSHALL"],
    *["SELECT 1; SET z 1; COPY z k DB 0", "MULTI; SET k 2; DISCARD", "MULTI; SET k 2; EXEC"],
]


@pytest.mark.parametrize("name", SCRIPTS)
def test_script(both: Comparison, name: str):
    both.script(SCRIPTS[name])


@pytest.mark.parametrize("interference", INTERFERENCE)
def test_what_spoils_a_watch(fresh: Comparison, interference: str):
    # EXISTS makes Valkey drop a key written already expired, which its DBSIZE would still count.
    steps = [*interference.split(";"), "SELECT 0", "EXISTS k"]
    rival = "; ".join(f"other: {step}" for step in steps)
    fresh.script("\n".join(f"{state}; WATCH k; {rival}; MULTI; PING; EXEC" for state in STATES))


def test_a_watched_key_that_expires_spoils_the_transaction(both: Comparison):
    twins = both.connection()

    def outcome(client):
        # The TTL grows until WATCH comes in time, however slow the machine is.
        for ttl_ms in (50, 500, 5_000, 50_000):
            steps = [["UNWATCH"], ["SET", "k", "v", "PX", ttl_ms], ["WATCH", "k"], ["EXISTS", "k"]]
            if client.pipeline(steps)[-1] == 1:
                break
        wait_until(lambda: client.call("EXISTS", "k") == 0, "the key has expired")
        spoiled = client.pipeline([["MULTI"], ["PING"], ["EXEC"]])
        watched_too_late = client.pipeline([["WATCH", "k"], ["MULTI"], ["PING"], ["EXEC"]])
        return spoiled, watched_too_late

    assert outcome(twins.ours) == outcome(twins.theirs)
