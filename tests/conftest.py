"""Fixtures for the suites that drive the built program ($EBBKV, by default build/ebbkv)."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest

from harness import Certificates, Client, Cluster, Node, Tools
from harness.feed import Feed
from process.observing import PASSWORD


@pytest.fixture
def start_node(tmp_path: Path) -> Iterator[Callable[..., Node]]:
    """`start_node(*flags)` returns a serving node with fresh data and free loopback ports.

    For example: `start_node("--sync", "everysec")`. When the test ends, each node that it has
    not stopped itself must still be running, and must stop cleanly.
    """
    homes = (tmp_path / f"node-{number}" for number in count())
    with ExitStack() as nodes:

        def start(*flags: object, launcher: Sequence[str] = ()) -> Node:
            return nodes.enter_context(Node(next(homes), *flags, launcher=launcher))

        yield start


@pytest.fixture
def node(start_node: Callable[..., Node]) -> Node:
    """An empty node with default settings, on 127.0.0.1 at `.redis_port` and `.http_port`."""
    return start_node()


@pytest.fixture
def client(node: Node) -> Client:
    """A raw RESP connection to `node`."""
    return node.connect()


@pytest.fixture
def tools(node: Node) -> Tools:
    """The command-line tools, pointed at `node`."""
    return Tools(node)


@pytest.fixture
def new_cluster(tmp_path: Path) -> Iterator[Callable[..., Cluster]]:
    """`new_cluster(*flags)` returns a cluster with no nodes yet. They end as `start_node`'s do."""
    homes = (tmp_path / f"cluster-{number}" for number in count())
    with ExitStack() as clusters:

        def new(*flags: object, tool_flags: Sequence[str] = ()) -> Cluster:
            return clusters.enter_context(Cluster(next(homes), *flags, tool_flags=tool_flags))

        yield new


@pytest.fixture
def cluster(new_cluster: Callable[..., Cluster]) -> Cluster:
    """Three healthy nodes with default settings, and no keys."""
    return new_cluster().grow(3)


@pytest.fixture
def start_feed(tmp_path: Path) -> Iterator[Callable[..., Feed]]:
    """`start_feed(node, *flags, name="test")` returns a feed that has started."""
    homes = (tmp_path / f"feed-{number}" for number in count())
    with ExitStack() as feeds:

        def start(node: Node, *flags: object, name: str = "test") -> Feed:
            return feeds.enter_context(Feed(next(homes), node.grpc_addr, *flags, name=name))

        yield start


@pytest.fixture(scope="session")
def certificates(tmp_path_factory: pytest.TempPathFactory) -> Certificates:
    """For mutual TLS, as in `start_node(*certificates.serve_flags)`."""
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def password_file(tmp_path: Path) -> Path:
    path = tmp_path / "password"
    path.write_text(PASSWORD + "\n")
    path.chmod(0o600)
    return path
