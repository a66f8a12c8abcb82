"""Runs each module of the Rust suite, in its own test runner, against a node of its own."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import Node, program

WITH_TOOLCHAINS = Path(__file__).with_name("with_toolchains.sh")
CARGO_TEST = [WITH_TOOLCHAINS, "rust", "cargo", "test", "--quiet", "--locked", "--"]
# A first run also downloads and compiles the libraries.
SUITE_TIMEOUT_SECONDS = 1200


def run_module(module: str, node: Node, **settings: object) -> None:
    settings |= {"EBBKV": program(), "EBBKV_ADDR": node.grpc_addr}
    result = subprocess.run(
        [*CARGO_TEST, "--test-threads=1", f"{module}::"],
        env=os.environ | {name: str(value) for name, value in settings.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        timeout=SUITE_TIMEOUT_SECONDS,
    )
    print(result.stdout)
    assert result.returncode == 0, "see the suite's own report in the captured output"
    assert re.search(r"ok\. [1-9]\d* passed", result.stdout), f"no test is in {module}"


@pytest.mark.parametrize(
    "module", ["raw", "coprocessor", "keyspaces", "client_bugs", "transactions"]
)
def test_api_v1(node, module):
    run_module(module, node)


@pytest.mark.parametrize("module", ["raw", "coprocessor", "resume", "transactions"])
def test_api_v2(node, tools, module):
    tools.text("keyspace", "create", "app")
    run_module(module, node, EBBKV_KEYSPACE="app")


@pytest.mark.parametrize("module", ["raw", "tls"])
def test_mutual_tls(start_node, certificates, module):
    files = ["ca", "client_cert", "client_key", "stranger_cert", "stranger_key"]
    paths = {f"EBBKV_{file.upper()}": getattr(certificates, file) for file in files}
    run_module(module, start_node(*certificates.serve_flags), **paths)
