"""Tests of the scripts in tools/. They need no build."""

import pytest


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "slow: installs the linters, so only --all runs it")
