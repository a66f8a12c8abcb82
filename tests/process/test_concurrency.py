"""Clients on different network threads see one order of events."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import OK
from harness.resp import Null

CLIENTS = 6


@pytest.fixture
def at_once(start_node):
    """`at_once(work)` runs `work(client)` on several connections, and lists the results."""
    node = start_node("--threads", 3)
    with ThreadPoolExecutor(CLIENTS) as pool:
        yield lambda work: list(pool.map(work, [node.connect() for _ in range(CLIENTS)]))


def test_no_two_increments_give_the_same_number(at_once):
    results = at_once(lambda c: [n for _ in range(50) for n in c.pipeline([["INCR", "n"]] * 10)])
    assert all(numbers == sorted(numbers) for numbers in results)
    assert sorted(n for numbers in results for n in numbers) == list(range(1, CLIENTS * 500 + 1))


def test_watch_loses_no_update(at_once):
    def add_thirty(client):
        written = []
        while len(written) < 30:
            number = int(client.pipeline([["WATCH", "n"], ["GET", "n"]])[1] or 0) + 1
            outcome = client.pipeline([["MULTI"], ["SET", "n", number], ["EXEC"]])[-1]
            assert outcome in ([OK], Null.ARRAY)
            if outcome == [OK]:
                written.append(number)
        return written

    numbers = sorted(number for written in at_once(add_thirty) for number in written)
    assert numbers == list(range(1, CLIENTS * 30 + 1))


def test_no_read_sees_half_a_transaction(at_once):
    def torn_reads(client):
        reads = []
        for _ in range(100):
            client.pipeline([["MULTI"], ["INCR", "a"], ["INCR", "z"], ["EXEC"]])
            reads += client.pipeline([["MGET", "a", "z"]] * 5)
        return [(a, z) for a, z in reads if a != z or a is None]

    assert at_once(torn_reads) == [[]] * CLIENTS
