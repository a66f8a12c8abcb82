"""These tests need root, and the packages that `./dev package` has built."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from containers import Image, build_image
from lab import Lab, environment, sh

from harness.program import REPOSITORY


def built(pattern: str) -> Path:
    found = list((REPOSITORY / "build/package").glob(pattern))
    assert len(found) == 1, f"build/package has no {pattern}; run ./dev package"
    return found[0]


@pytest.fixture(scope="session", autouse=True)
def _own_mounts() -> None:
    """No other process sees what the tests mount, and it all ends with them."""
    for name in ("hosts", "plain", "server", "prometheus", "deploy"):
        environment(name)
    os.unshare(os.CLONE_NEWNS)
    sh("mount", "--make-rprivate", "/")


@pytest.fixture(scope="session")
def tarball() -> Path:
    return built("*.tar.gz")


@pytest.fixture(scope="session")
def deb() -> Path:
    return built("*.deb")


@pytest.fixture(scope="session")
def image(tmp_path_factory: pytest.TempPathFactory, tarball: Path) -> Iterator[Image]:
    with build_image(tmp_path_factory.mktemp("image"), tarball) as made:
        yield made


@pytest.fixture
def lab(tmp_path: Path) -> Iterator[Lab]:
    """Its files end with it, but for the logs."""
    (home := tmp_path / "lab").mkdir()
    with Lab(home) as entered:
        yield entered
        for log in [*home.glob("*.log"), *home.glob("*/console")]:
            shutil.copy(log, tmp_path / "-".join(log.relative_to(home).parts))
