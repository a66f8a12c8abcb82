"""Seeded random calls through TiKV's clients, each checked against a dictionary."""

import random
from functools import cache, reduce
from itertools import count
from operator import xor
from typing import Any

from tikv_drivers import CALLS, Driver, retried

HOUR = 3600
NO_LIMIT = 10_240

# They share their first eight bytes, so API V1 takes them for one region however they are split.
CROWD = [b"user:123%04d" % number for number in range(1300)]
# Where tests may split.
BOUNDS = [b"c", b"eightbyt", b"m:longer than sixteen bytes", CROWD[100], CROWD[1200], b"w"]
# No bound is in this range.
UNSPLIT = CROWD[500], CROWD[540]
# In the region that a cluster shows beyond its last.
TAIL_KEY = b"\xff" * 12


def memcomparable(key: bytes) -> bytes:
    groups = (key[at : at + 8] for at in range(0, len(key) + 1, 8))
    return b"".join(group.ljust(8, b"\0") + bytes([247 + len(group)]) for group in groups)


# Keys at and on both sides of each bound, as it is and as API V1 sees it.
EDGES = sorted(
    {b"a", b"z"}
    | {
        key
        for bound in [*BOUNDS, *map(memcomparable, BOUNDS)]
        for key in (bound[:-1] + bytes([bound[-1] - 1]), bound, bound + b"\0")
    }
)
KEYS = sorted({*CROWD, *EDGES, TAIL_KEY})


@cache
def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ (0xC96C5795D7870F42 if crc & 1 else 0)
    return crc


def crc64(data: bytes) -> int:
    crc = ones = 2**64 - 1
    for byte in data:
        crc = crc >> 8 ^ _crc_of_byte(crc & 0xFF ^ byte)
    return crc ^ ones


class Model:
    """One keyspace, shared by `clients`. `prefix` is what API V2 puts before its keys.

    A call that fails is a fault, unless it is `forgiving`: then the call is made again, as an
    application would. A wrong answer is always a fault.
    """

    def __init__(self, clients: list[Driver], prefix: bytes = b"") -> None:
        self.clients = clients
        self.forgiving = False
        self._prefix = prefix
        self._values: dict[bytes, bytes] = {}
        self._ttls: dict[bytes, int] = {}
        self._random = random.Random(1)
        self._serials = count()

    def check(self) -> None:
        """Makes every call of every client. The order varies, as the first meets stale routes."""
        for client in self.clients:
            calls = sorted(CALLS[client.language])
            for call in self._random.sample(calls, len(calls)):
                self.check_call(client, call)
            self._expect_rows(client, "batch_get", self._rows(b"", None), keys=KEYS)

    def check_call(self, client: Driver, call: str) -> None:
        getattr(self, f"_{call}")(client)

    def fill(self) -> None:
        self._write(self.clients[0], KEYS)

    def _call(self, client: Driver, call: str, **arguments: object) -> Any:
        def renew_routes() -> None:
            """Only in Go does a scan that fails look its region up again."""
            if call.endswith("scan"):
                retried(client, "batch_get", keys=[*EDGES, TAIL_KEY])

        if self.forgiving:
            return retried(client, call, renew_routes, **arguments)
        return client.call(call, **arguments)

    def _expect(self, client: Driver, call: str, wanted: object, **arguments: object) -> None:
        got = self._call(client, call, **arguments)
        assert got == wanted, f"{client.language}'s {call} of {arguments!r:.200}"

    def _expect_rows(self, client: Driver, call: str, wanted: list, **arguments: object) -> None:
        """For the calls that promise no order."""
        got = sorted(self._call(client, call, **arguments))
        assert got == wanted, f"{client.language}'s {call} of {arguments!r:.200}"

    def _rows(self, start: bytes, end: bytes | None) -> list[list[bytes]]:
        inside = (key for key in KEYS if start <= key and (end is None or key < end))
        return [[key, self._values[key]] for key in inside if key in self._values]

    def _some_keys(self) -> list[bytes]:
        return self._random.sample([*EDGES, TAIL_KEY], 4)

    def _some_ranges(self) -> list[tuple[bytes, bytes]]:
        return [(b"", b"\xff"), *(tuple(sorted(self._random.sample(EDGES, 2))) for _ in range(2))]

    def _some_limit(self) -> int:
        return self._random.choice([1, 7, 30, 150, 1250])

    def _some_ttl(self, client: Driver) -> int:
        return self._random.randrange(4) * HOUR if "ttl" in CALLS[client.language] else 0

    def _new_value(self) -> bytes:
        return b"%d" % next(self._serials)

    def _note(self, key: bytes, value: bytes, ttl: int) -> None:
        self._values[key], self._ttls[key] = value, ttl

    def _forget(self, keys: list[bytes]) -> None:
        for key in keys:
            self._values.pop(key, None)

    def _write(self, client: Driver, keys: list[bytes]) -> None:
        values, ttl = [self._new_value() for _ in keys], self._some_ttl(client)
        self._call(client, "batch_put", keys=keys, values=values, ttl=ttl)
        for key, value in zip(keys, values, strict=True):
            self._note(key, value, ttl)

    def _get(self, client: Driver) -> None:
        for key in self._some_keys():
            self._expect(client, "get", self._values.get(key), key=key)

    def _ttl(self, client: Driver) -> None:
        for key in self._some_keys():
            left = self._call(client, "ttl", key=key)
            if key in self._values:
                assert self._ttls[key] - HOUR < left <= self._ttls[key], key
            else:
                assert left is None, key

    def _put(self, client: Driver) -> None:
        for key in self._some_keys():
            value, ttl = self._new_value(), self._some_ttl(client)
            self._call(client, "put", key=key, value=value, ttl=ttl)
            self._note(key, value, ttl)

    def _delete(self, client: Driver) -> None:
        for key in self._some_keys():
            self._call(client, "delete", key=key)
            self._forget([key])

    def _swap(self, client: Driver) -> None:
        for key in self._some_keys():
            old, new = self._values.get(key), self._new_value()
            outcome = self._call(client, "swap", key=key, expected=old, value=new)
            # One that is sent again can find that it has been made already.
            assert outcome == [old, True] or (self.forgiving and outcome == [new, False]), key
            self._note(key, new, 0)
            self._expect(client, "swap", [new, False], key=key, expected=old, value=b"refused")

    def _batch_get(self, client: Driver) -> None:
        keys = self._random.sample(KEYS, 1200)
        rows = sorted([key, self._values[key]] for key in keys if key in self._values)
        self._expect_rows(client, "batch_get", rows, keys=keys)

    def _batch_put(self, client: Driver) -> None:
        self._write(client, self._random.sample(KEYS, 1200))

    def _batch_delete(self, client: Driver) -> None:
        keys = self._random.sample(KEYS, self._random.choice([100, 100, 1100]))
        self._call(client, "batch_delete", keys=keys)
        self._forget(keys)

    def _delete_range(self, client: Driver) -> None:
        start, end = self._some_ranges()[-1]
        self._call(client, "delete_range", start=start, end=end)
        gone = [key for key, _ in self._rows(start, end)]
        self._forget(gone)
        self._expect_rows(client, "batch_get", self._rows(b"", None), keys=KEYS)
        # Or the calls that follow could find little to read.
        self._write(client, [start, *gone[1:]])

    def _scan(self, client: Driver) -> None:
        # test_tikv_cluster_limits.py shows what Rust makes of a scan without an end.
        endless = [] if client.language == "rust" and not self._prefix else [(b"b", None)]
        for start, end in self._some_ranges() + endless:
            for limit in (NO_LIMIT, self._some_limit()):
                rows = self._rows(start, end)[:limit]
                self._expect(client, "scan", rows, start=start, end=end, limit=limit)

    def _reverse_scan(self, client: Driver) -> None:
        for start, end in self._some_ranges():
            limit = self._some_limit()
            if client.language == "rust":
                # Likewise: across regions it has the rows right, but not their order.
                rows = self._rows(start, end)
                self._expect_rows(
                    client, "reverse_scan", rows, start=start, end=end, limit=NO_LIMIT
                )
                start, end = UNSPLIT
            rows = self._rows(start, end)[::-1][:limit]
            self._expect(client, "reverse_scan", rows, start=start, end=end, limit=limit)

    def _batch_scan(self, client: Driver) -> None:
        for start, end in [*self._some_ranges(), (b"b", None)]:
            # The limit holds for each region.
            limit = self._some_limit()
            got = self._call(client, "batch_scan", start=start, end=end, limit=limit)
            assert got[:limit] == self._rows(start, end)[:limit], (start, end, limit)

    def _checksum(self, client: Driver) -> None:
        for start, end in [self._some_ranges()[-1], (b"", None)]:
            pairs = [self._prefix + key + value for key, value in self._rows(start, end)]
            wanted = [reduce(xor, map(crc64, pairs), 0), len(pairs), sum(map(len, pairs))]
            self._expect(client, "checksum", wanted, start=start, end=end)

    def _count(self, client: Driver) -> None:
        for start, end in [*self._some_ranges(), (b"", None)]:
            self._expect(client, "count", len(self._rows(start, end)), start=start, end=end)

    def _filter(self, client: Driver) -> None:
        start, end = self._some_ranges()[-1]
        self._expect_rows(client, "filter", self._rows(start, end), start=start, end=end, limit=400)
