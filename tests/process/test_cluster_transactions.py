"""Redis commands and transactions are atomic, whichever regions their keys are in."""

from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Event

from harness import OK, wait_until
from harness.resp import Null, encode
from process.observing import MIB, is_error

KEYS = [f"{letter}{number}" for letter in "amrz" for number in range(2)]
FAR = 4_000_000_000_000


def random_command(random):
    key, other = random.choices(KEYS, k=2)
    several = random.choices(KEYS, k=random.randint(1, 5))
    value = random.choice(["7", "1.5", "text", ""])
    pairs = [word for name in several for word in (name, value)]
    deadline = random.choice([1, FAR + random.randrange(3)])
    return random.choice(
        [
            ["MSET", *pairs],
            ["MSETNX", *pairs],
            ["MSETEX", len(several), *pairs, "XX", "KEEPTTL"],
            ["MSETEX", len(several), *pairs, "PXAT", deadline],
            ["MGET", *several],
            ["EXISTS", *several],
            ["DEL", *several],
            ["RENAME", key, other],
            ["RENAMENX", key, other],
            ["COPY", key, other, "DB", random.randrange(2), *random.choice([[], ["REPLACE"]])],
            ["SELECT", random.randrange(2)],
            ["SET", key, value, "GET"],
            ["SET", key, value, "IFEQ", "7"],
            ["DELIFEQ", key, "7"],
            ["GETDEL", key],
            ["INCR", key],
            ["INCRBYFLOAT", key, "0.5"],
            ["APPEND", key, value],
            ["STRLEN", key],
            ["GETRANGE", key, 0, 1],
            ["PEXPIREAT", key, deadline],
            ["PEXPIRETIME", key],
            ["PERSIST", key],
        ]
    )


def test_a_cluster_answers_as_a_node_alone_does(spread, node):
    # Database 1 starts in the region from q on, and gets a second one.
    spread.tools.text("region", "split", "--key", "n", "--keyspace", "redis-1")
    random, alone, member = Random(1), node.connect(), spread[2].connect()
    for _ in range(600):
        commands = [random_command(random) for _ in range(random.randint(1, 5))]
        if random.random() < 0.6:
            commands = [["MULTI"], *commands, ["EXEC"]]
        assert member.pipeline(commands) == alone.pipeline(commands), commands


def test_watch_guards_a_transaction_whose_keys_are_elsewhere(spread):
    client, rival = spread[1].connect(), spread[2].connect()

    def transaction(queued, *between):
        assert client.call("WATCH", "a", "z") == OK
        rival.pipeline(between)
        return client.pipeline([["MULTI"], *queued, ["EXEC"]])[-1]

    for queued, reply in (([["SET", "m", 1]], [OK]), ([["GET", "m"]], [b"1"]), ([], [])):
        assert transaction(queued, ["MSET", "b", 1, "y", 1], ["MGET", "a", "z"]) == reply
        assert transaction(queued, ["SET", "a", 1]) == Null.ARRAY
        assert transaction(queued, ["MSET", "b", 1, "z", 1]) == Null.ARRAY
        assert transaction(queued, ["MSET", "a", 1, "y", 1]) == Null.ARRAY


def test_readers_see_all_of_a_write_or_none_and_scans_all_that_was_answered(spread):
    keys = [f"{letter}{number:03}" for letter in "amz" for number in range(100)]
    over = Event()

    def write():
        with spread[1].connect() as writer:
            while not over.is_set():
                for value in ("x", "y"):
                    assert writer.call("MSET", *(w for key in keys for w in (key, value))) == OK

    reader = spread[2].connect()
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            for turn in range(50):
                assert len(set(reader.call("MGET", *keys))) == 1
                assert reader.call("MSET", f"b:{turn}", 1, f"z:{turn}", 1) == OK
                assert len(reader.call("KEYS", "?:*")) == 2 * (turn + 1)
        finally:
            over.set()
    writing.result()


def test_a_node_that_is_killed_leaves_its_clients_transactions_whole_or_undone(spread):
    spread.lead("m", 1)
    clients = [spread[2].connect() for _ in range(20)]
    for number, client in enumerate(clients):
        transfer = [["MULTI"], ["DECR", f"a{number}"], ["INCR", f"z{number}"], ["EXEC"]]
        client.send(b"".join(map(encode, transfer)) * 500)
    reader = spread[1].connect()
    wait_until(lambda: int(reader.call("GET", "z0") or 0) > 5, "transfers are under way")
    spread[2].kill()
    for number in range(20):
        balances = reader.call("MGET", f"a{number}", f"z{number}")
        assert sum(int(balance or 0) for balance in balances) == 0


def test_limits_are_named_and_nothing_is_done(spread):
    client = spread[2].connect()
    assert client.call("MSET", "a", 1, "z", 1) == OK
    for queued in (["FLUSHDB"], ["DBSIZE"]):
        reply = client.pipeline([["MULTI"], ["SET", "a", 2], queued, ["EXEC"]])[-1]
        assert is_error(reply, "nothing was done.*outside MULTI")
    assert is_error(client.call("DEL", "a", "z", *range(100_000)), "limit of 100000 keys")
    large = [word for number in range(5) for word in (f"a{number}", bytes(7 * MIB))]
    assert is_error(client.call("MSET", "z", 2, *large), "limit of 32.*split it up")
    assert is_error(client.call("MSET", "z", 2, "a" * 9000, 2), "shorter key")
    assert client.call("MGET", "a", "z", "a0") == [b"1", b"1", None]
    assert client.call("DEL", "a", "z", *range(20_000)) == 2
