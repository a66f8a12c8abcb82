"""Real clients, with their default settings, against the built program.

Run these with the pytest of `./dev env clients`, which has the Python clients.
"""

from collections.abc import Callable
from pathlib import Path

import pytest

from harness import Node


@pytest.fixture
def password() -> str:
    return "open-sesame"


@pytest.fixture
def guarded_node(start_node: Callable[..., Node], tmp_path: Path, password: str) -> Node:
    """An empty node that asks for `password`."""
    file = tmp_path / "password"
    file.touch(mode=0o600)
    file.write_text(f"{password}\n")
    return start_node("--password-file", file)
