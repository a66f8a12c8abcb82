"""Keys and values that can be made again, to check what a server returns."""

import hashlib
from collections.abc import Callable, Sequence

from bench.resp import Client
from bench.settings import BenchError, progress

# valkey-benchmark turns this into what numbered_key gives.
NUMBERED_KEY_PATTERN = "key:__rand_int__"


def numbered_key(number: int) -> bytes:
    return b"key:%012d" % number


def scattered_key(number: int) -> bytes:
    """24 bytes, distinct for each number, and in no order, as session ids are."""
    return b"key:%020d" % (number * 0x9E3779B97F4A7C15 % 2**64)


def shuffled(number: int, count: int) -> int:
    """Maps the numbers below `count` onto themselves, as it shares no factor with this prime."""
    return number * 2_654_435_761 % count


def value_of(key: bytes, size: int) -> bytes:
    """Random bytes, which no compression can shrink."""
    return hashlib.shake_128(key).digest(size)


def check_values(client: Client, keys: Sequence[bytes], size: int) -> None:
    for key, reply in zip(keys, client.pipeline(("GET", key) for key in keys), strict=True):
        if reply != value_of(key, size):
            raise BenchError(f"live key {key.decode()} is {'wrong' if reply else 'missing'}")


def check_gone(client: Client, keys: Sequence[bytes]) -> None:
    for key, reply in zip(keys, client.pipeline(("GET", key) for key in keys), strict=True):
        if reply is not None:
            raise BenchError(f"expired key {key.decode()} can still be read")


class ExpiredEarlyError(BenchError):
    """Keys began to expire before the set-up had ended, which spoils the measurement."""

    def __init__(self, setup_seconds: float) -> None:
        super().__init__(f"loading took {setup_seconds:.0f} s, longer than the keys' TTL")
        self.setup_seconds = setup_seconds


def with_enough_ttl[T](measure: Callable[[int], T], ttl_seconds: int) -> T:
    """Calls measure(ttl), and once more with a longer TTL if this machine loads too slowly."""
    try:
        return measure(ttl_seconds)
    except ExpiredEarlyError as early:
        progress(f"  {early}; starting again with a longer one")
        return measure(round(early.setup_seconds * 1.5) + 2)
