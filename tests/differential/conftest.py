"""One pair of servers serves the whole suite; each test finds it empty."""

from collections.abc import Iterator
from contextlib import closing

import pytest

from differential.comparison import Comparison
from harness import Node, Valkey


@pytest.fixture(scope="package")
def ports(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[int, int]]:
    home = tmp_path_factory.mktemp("servers")
    # An fsync for each of many thousand round trips would take most of the suite's time.
    with Node(home / "ebbkv", "--sync", "everysec") as node, Valkey(home / "valkey") as valkey:
        yield node.redis_port, valkey.redis_port


@pytest.fixture(params=[2, 3], ids=["resp2", "resp3"])
def both(request: pytest.FixtureRequest, ports: tuple[int, int]) -> Iterator[Comparison]:
    """Both servers, once in each version of the protocol."""
    greeting = [["HELLO", 3]] if request.param == 3 else []
    with closing(Comparison(*ports, greeting)) as comparison:
        comparison.call("FLUSHALL")
        yield comparison


@pytest.fixture
def fresh(ports: tuple[int, int]) -> Iterator[Comparison]:
    """Both servers, for tests that choose the protocol themselves."""
    with closing(Comparison(*ports)) as comparison:
        comparison.call("FLUSHALL")
        yield comparison
