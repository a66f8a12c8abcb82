"""A steady flow of writes with mixed TTLs, and the books on what has to come of them."""

import hashlib
import itertools
import json
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

from harness import OK, Cluster, Error, wait_until
from harness.resp import Client, Command, Reply

DATABASE = 1
PER_SECOND = 1000
BATCH = 100
VALUE_BYTES = 500
TTL_SECONDS = (2, 10, 60, 180)
# A tenth of the writes replace one of so many permanent keys.
SLOTS = 10_000
# Between our clock and the cluster's.
TOLERANCE_MS = 2000


def value_of(number: int) -> str:
    return f"{number}:" + hashlib.shake_128(b"%d" % number).hexdigest(VALUE_BYTES // 2)


def now_ms() -> int:
    return time.time_ns() // 10**6


def insist(client: Client, commands: list[Command]) -> list[Reply]:
    """Sends them again after an error, as a busy machine can bring on an election."""

    def attempt() -> list[Reply]:
        replies = client.pipeline(commands)
        return [] if any(isinstance(reply, Error) for reply in replies) else replies

    return wait_until(attempt, f"{commands[0][0]} is answered")


class Tide:
    def __init__(self, cluster: Cluster, seed: int) -> None:
        self.tally: Counter[str] = Counter()
        self._cluster, self._random, self._numbers = cluster, Random(seed), itertools.count()
        self._deadlines: dict[str, tuple[int, int]] = {}  # And the number of the write.
        self._slots: dict[str, int] = {}
        self._unknown: set[int] = set()  # They may take effect at any time.
        self._unfed: set[int] = set()
        self._fed_expiries: set[str] = set()

    @contextmanager
    def flowing(self) -> Iterator[None]:
        over = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            writing = pool.submit(self._write, over)
            try:
                yield
            finally:
                over.set()
            writing.result()

    def check_feed(self, directory: Path) -> None:
        """Every acknowledged write is in its files, of which all but the newest are deleted."""
        files = sorted(directory.glob("*.jsonl"))
        for file in files:
            for event in map(json.loads, file.read_bytes().split(b"\n")[:-1]):
                if event.get("keyspace") != f"redis-{DATABASE}":
                    continue
                if event["type"] == "put":
                    self._unfed.discard(int(event["value"].partition(":")[0]))
                elif event["key"] in self._deadlines:
                    assert event["time_ms"] == self._deadlines[event["key"]][0], event
                    self._fed_expiries.add(event["key"])
        assert not self._unfed, f"the feed lacks {len(self._unfed)} writes"
        for file in files[:-1]:
            file.unlink()

    def check_keys(self, fed_until_ms: int) -> None:
        """What is alive is there, and what has expired is gone, and was in the feed."""
        with self._connect() as client:
            for keys in itertools.batched([*self._deadlines, *self._slots], 500):
                asked = now_ms()
                values = insist(client, [["GET", key] for key in keys])
                for key, value in zip(keys, values, strict=True):
                    self._check_key(key, value, asked, now_ms(), fed_until_ms)

    def _check_key(self, key, value, asked: int, answered: int, fed_until: int) -> None:
        if key in self._slots:
            number = int(value.partition(b":")[0])
            assert number == self._slots[key] or number in self._unknown, (key, number)
            assert value.decode() == value_of(number)
            return
        deadline, number = self._deadlines[key]
        if deadline > answered + TOLERANCE_MS:
            assert value == value_of(number).encode(), f"{key} is lost: {value}"
            self.tally["found alive"] += 1
        elif deadline < min(asked, fed_until) - TOLERANCE_MS:
            assert value is None, f"{key} has outlived its deadline"
            assert key in self._fed_expiries, f"the feed lacks the expiry of {key}"
            self._fed_expiries.remove(key)
            del self._deadlines[key]
            self.tally["found expired"] += 1

    def _connect(self) -> Client:
        client = Client(self._random.choice(list(self._cluster.nodes.values())).redis_port)
        assert client.call("SELECT", DATABASE) == OK
        return client

    def _write(self, over: threading.Event) -> None:
        while not over.wait(0.05):
            with suppress(OSError), self._connect() as client:
                due = time.monotonic()
                while not over.wait(due - time.monotonic()):
                    due = time.monotonic() + BATCH / PER_SECOND
                    if not self._write_batch(client):
                        break

    def _write_batch(self, client: Client) -> bool:
        """False if any was refused."""
        writes = [self._choose(number) for number in itertools.islice(self._numbers, BATCH)]
        self._unknown.update(number for number, _, deadline in writes if deadline is None)
        replies = client.pipeline(
            ["SET", key, value_of(number), *(["PXAT", deadline] if deadline else [])]
            for number, key, deadline in writes
        )
        for (number, key, deadline), reply in zip(writes, replies, strict=True):
            if reply != OK:
                continue
            self.tally["acknowledged"] += 1
            self._unknown.discard(number)
            if deadline is None:
                self._slots[key] = number
            elif deadline > now_ms() + TOLERANCE_MS / 2:
                self._deadlines[key] = deadline, number
            else:
                continue  # If its deadline had passed by then, it was a delete.
            self._unfed.add(number)
        return all(reply == OK for reply in replies)

    def _choose(self, number: int) -> tuple[int, str, int | None]:
        if number % 10 == 0:
            return number, f"slot:{self._random.randrange(SLOTS)}", None
        key = f"{self._random.getrandbits(32):08x}:{number}"
        return number, key, now_ms() + 1000 * self._random.choice(TTL_SECONDS)
