"""Fixtures for tests of how the program starts, or refuses to."""

import socket
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from harness import Node, run
from process.observing import error_of


@pytest.fixture
def refusal(tmp_path: Path) -> Callable[..., str]:
    """`refusal(*flags)` returns the error with which `ebbkv serve` refuses to start."""
    return lambda *flags: error_of(run("serve", *Node(tmp_path / "refused", *flags).flags))


@pytest.fixture
def taken_port() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture
def vacant_addr() -> Iterator[str]:
    """Nothing listens there, and nothing can begin to while the test runs."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def spread(cluster):
    """Keys from a, m and z on are led by nodes 1, 2 and 3. The region from q on stays empty."""
    cluster.split("m", "q", "z")
    for node_id, key in enumerate("amz", 1):
        cluster.lead(key, node_id)
    return cluster
