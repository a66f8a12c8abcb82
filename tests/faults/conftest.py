"""Builds the programs that these tests need beside ebbkv."""

import subprocess
from pathlib import Path

import pytest

from faults.recorder import go
from harness.program import REPOSITORY


@pytest.fixture(scope="session")
def shim(tmp_path_factory: pytest.TempPathFactory) -> Path:
    toolchain = subprocess.check_output([REPOSITORY / "dev", "env", "build"], text=True).strip()
    library = tmp_path_factory.mktemp("shim") / "shim.so"
    flags = ["-O2", "-Wall", "-Werror", "-shared", "-fPIC"]
    source = Path(__file__).with_name("shim.c")
    subprocess.run([f"{toolchain}/bin/gcc", *flags, "-o", library, source, "-ldl"], check=True)
    return library


@pytest.fixture(scope="session")
def histories(tmp_path_factory: pytest.TempPathFactory) -> Path:
    program = tmp_path_factory.mktemp("histories") / "histories"
    go("build", "-buildvcs=false", "-o", program)
    return program


@pytest.fixture(scope="session")
def txn_workloads(tmp_path_factory: pytest.TempPathFactory) -> Path:
    program = tmp_path_factory.mktemp("txn_workloads") / "txn_workloads"
    go("build", "-buildvcs=false", "-o", program, "./txn_workloads", module="tests/clients/go")
    return program
