"""Real clients, with their default settings, against the built program.

Run these with the pytest of `./dev env clients`, which has the Python clients.
"""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from tikv_drivers import CompiledDriver, Driver, PythonDriver

from harness import Certificates, Node
from harness.program import REPOSITORY

WITH_TOOLCHAINS = Path(__file__).with_name("with_toolchains.sh")
# A first run also downloads and compiles the libraries.
BUILD_TIMEOUT_SECONDS = 1200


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


def build(*command: object) -> str:
    return subprocess.check_output(
        [WITH_TOOLCHAINS, *command],
        stdin=subprocess.DEVNULL,
        text=True,
        timeout=BUILD_TIMEOUT_SECONDS,
    )


@pytest.fixture(scope="session")
def python() -> str:
    """The interpreter that has TiKV's Python client."""
    prefix = subprocess.check_output([REPOSITORY / "dev", "env", "tikv-python"], text=True)
    return f"{prefix.strip()}/bin/python"


@pytest.fixture(scope="session")
def go_driver(tmp_path_factory: pytest.TempPathFactory) -> Path:
    program = tmp_path_factory.mktemp("go") / "tikv_driver"
    build("go", "go", "build", "-buildvcs=false", "-o", program, "./tikv_driver")
    return program


@pytest.fixture(scope="session")
def rust_driver() -> Path:
    messages = build(
        "rust", "cargo", "build", "--quiet", "--locked", "--example=tikv_driver",
        "--message-format=json-render-diagnostics",
    )  # fmt: skip
    (program,) = filter(None, (json.loads(m).get("executable") for m in messages.splitlines()))
    return Path(program)


@pytest.fixture
def connect(request: pytest.FixtureRequest) -> Iterator[Callable[..., Driver]]:
    """`connect(language, node)` returns TiKV's client, with `node` as its placement driver.

    With a `keyspace` it speaks API V2.
    """
    with ExitStack() as drivers:

        def connect(
            language: str, node: Node, keyspace: str | None = None, tls: Certificates | None = None
        ) -> Driver:
            if language == "python":
                driver = PythonDriver(request.getfixturevalue("python"), node.grpc_addr)
                return drivers.enter_context(closing(driver))
            driver = CompiledDriver(language, request.getfixturevalue(f"{language}_driver"))
            drivers.callback(driver.close)
            files = tls and {"ca": tls.ca, "cert": tls.client_cert, "cert_key": tls.client_key}
            security = {name: str(path) for name, path in (files or {}).items()}
            driver.call("connect", address=node.grpc_addr, keyspace=keyspace, **security)
            return driver

        yield connect
