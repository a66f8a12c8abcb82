"""Runs each test in go/tikv against a node of its own, which it can have stopped and started."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import Node, program

WITH_TOOLCHAINS = Path(__file__).with_name("with_toolchains.sh")
SOURCES = Path(__file__).parent / "go/tikv"
# A first run also downloads and compiles the libraries.
BUILD_TIMEOUT_SECONDS = 900


def go_tests(pattern: str) -> list[str]:
    sources = "".join(path.read_text() for path in sorted(SOURCES.glob(pattern)))
    names = re.findall(r"^func (Test\w+)\(", sources, re.MULTILINE)
    assert names, f"{SOURCES / pattern} has no tests"
    return names


ONLY_WITH_TLS = go_tests("tls_test.go")
WITHOUT_RECLAIM = go_tests("expired_test.go")
PLAIN = [name for name in go_tests("*_test.go") if name not in ONLY_WITH_TLS + WITHOUT_RECLAIM]


def obey(node: Node, action: str) -> None:
    """Carries out a test's tellNode()."""
    match action:
        case "stop":
            assert node.stop() == 0, node.log()
        case "kill":
            assert node.process.poll() is None, node.log()
            node.kill()
        case "start":
            node.flags[node.flags.index("--grpc-addr") + 1] = node.grpc_addr
            node.start()
        case _:
            pytest.fail(f"a node cannot {action}")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """`run(name, node, **environment)` fails unless the Go test of that name passes."""
    suite = tmp_path_factory.mktemp("go") / "tikv.test"
    build = [WITH_TOOLCHAINS, "go", "go", "test", "-c", "-vet=off", "-o", suite, "./tikv"]
    subprocess.run(build, stdin=subprocess.DEVNULL, timeout=BUILD_TIMEOUT_SECONDS, check=True)

    def run(name, node, **environment):
        command = [suite, f"-test.run=^{name}$", "-test.v", "-test.parallel=3", "-test.timeout=3m"]
        environment |= {
            "EBBKV": program(),
            "EBBKV_GRPC_ADDR": node.grpc_addr,
            "EBBKV_REDIS_ADDR": node.redis_addr,
            "EBBKV_PID": str(node.process.pid),
        }
        passed = False
        with subprocess.Popen(
            command,
            env=os.environ | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            errors="replace",
        ) as test:
            for line in test.stdout:
                print(line, end="")
                passed |= line.startswith(f"--- PASS: {name} ")
                if line.startswith("node: "):
                    obey(node, line.split()[1])
                    print("done", file=test.stdin, flush=True)
        assert test.returncode == 0, "see the test's own report in the captured output"
        assert passed, "the test did not run"

    return run


@pytest.mark.parametrize("name", PLAIN)
def test_plain(run, name, node):
    run(name, node)


@pytest.mark.parametrize("name", go_tests("txn_*_test.go"))
def test_transactions_across_nodes(run, name, cluster):
    cluster.split("h", "p")
    for node_id, key in enumerate("ahp", start=1):
        cluster.lead(key, node_id)
    run(name, cluster[2])


@pytest.mark.parametrize("name", WITHOUT_RECLAIM)
def test_without_reclaim(run, name, start_node):
    run(name, start_node("--no-reclaim"))


@pytest.mark.parametrize("name", ONLY_WITH_TLS + go_tests("rawkv_*_test.go"))
def test_over_mutual_tls(run, name, start_node, certificates):
    run(
        name,
        start_node(*certificates.serve_flags),
        EBBKV_TEST_CA=certificates.ca,
        EBBKV_TEST_CERT=certificates.client_cert,
        EBBKV_TEST_KEY=certificates.client_key,
        EBBKV_TEST_STRANGER_CERT=certificates.stranger_cert,
        EBBKV_TEST_STRANGER_KEY=certificates.stranger_key,
    )
