"""Runs the Node and Go suites, each in its own test runner, against a node at $EBBKV_URL."""

import os
import subprocess
from pathlib import Path

import pytest

WITH_TOOLCHAINS = Path(__file__).with_name("with_toolchains.sh")
# A first run also downloads and compiles the libraries.
SUITE_TIMEOUT_SECONDS = 900
NODE_TEST = ["node", "node", "--test", "--test-timeout=60000", "--test-force-exit"]
SUITES = {
    "node-redis": [*NODE_TEST, "redis.test.js"],
    "connect-redis": [*NODE_TEST, "session.test.js"],
    "go-redis": ["go", "go", "test", "-count=1", "-timeout=5m", "-v", "."],
}


@pytest.fixture(params=["open", "password"])
def url(request, password):
    if request.param == "open":
        return f"redis://{request.getfixturevalue('node').redis_addr}"
    return f"redis://:{password}@{request.getfixturevalue('guarded_node').redis_addr}"


@pytest.mark.parametrize("suite", SUITES)
def test_suite_passes(suite, url):
    result = subprocess.run(
        [WITH_TOOLCHAINS, *SUITES[suite]],
        env={**os.environ, "EBBKV_URL": url},
        stdin=subprocess.DEVNULL,
        timeout=SUITE_TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, "see the suite's own report in the captured output"
