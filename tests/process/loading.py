"""Fills a node with values that do not compress and that a test can work out again."""

import random
from collections.abc import Iterable
from itertools import batched

from harness import OK, Client
from harness.resp import Argument, Command

VALUE_BYTES = 4096
BATCH = 200
# A deadline that no test lives to see.
FAR_MS = 10**13


def value_of(key: str, size: int = VALUE_BYTES) -> bytes:
    return random.Random(key).randbytes(size)


def put(key: str, *options: Argument) -> Command:
    return ["SET", key, value_of(key), *options]


def load(client: Client, commands: Iterable[Command]) -> None:
    for batch in batched(commands, BATCH):
        assert set(client.pipeline(batch)) == {OK}


def damaged(client: Client, keys: Iterable[str]) -> list[str]:
    """Those of `keys` that do not hold what put() wrote."""
    return [
        key
        for batch in batched(keys, BATCH)
        for key, value in zip(batch, client.call("MGET", *batch), strict=True)
        if value != value_of(key)
    ]
