"""tools/env.sh finds an installer, or downloads one: here from a release page on loopback."""

import hashlib
import shutil
import socket
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from harness.program import REPOSITORY
from harness.waiting import PATIENCE_SECONDS

# What env.sh may rely on. The tests' PATH has nothing else, and so no installer.
UTILITIES = "bash chmod curl cut flock grep mkdir mktemp mv rm sed sha256sum tail touch uname"
# Makes the prefix, and leaves its own arguments there.
INSTALLER = b'#!/bin/sh\nmkdir -p "$4" && echo "$@" >"$4/arguments"\n'


class ReleasePage(HTTPServer):
    """Like GitHub, redirects a download to where the file really is."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), ReleaseHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asset = INSTALLER
        self.downloads = 0


class ReleaseHandler(BaseHTTPRequestHandler):
    server: ReleasePage

    def do_GET(self) -> None:
        if self.path == "/micromamba":
            self.send_response(302)
            self.send_header("Location", "/asset")
            self.end_headers()
        elif self.path == "/asset":
            self.server.downloads += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(self.server.asset)
        else:
            self.send_error(404)


class Machine:
    """A new machine: a bare PATH and an empty cache."""

    def __init__(self, home: Path, url: str) -> None:
        self.bin, self.cache = home / "bin", home / "cache"
        self.bin.mkdir()
        for name in UTILITIES.split():
            utility = shutil.which(name)
            assert utility, f"these tests need {name} on PATH"
            (self.bin / name).symlink_to(utility)
        self.variables = {
            "HOME": str(home),
            "PATH": str(self.bin),
            "EBBKV_CACHE": str(self.cache),
            "EBBKV_MICROMAMBA_URL": url,
            "EBBKV_MICROMAMBA_SHA256": hashlib.sha256(INSTALLER).hexdigest(),
        }

    def install(self, name: str, script: bytes = INSTALLER) -> None:
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).write_bytes(script)
        (self.bin / name).chmod(0o755)

    def call(self, *function: str | Path) -> subprocess.CompletedProcess[str]:
        script = 'set -euo pipefail; source "$0"; "$@"'
        return subprocess.run(
            [self.bin / "bash", "-c", script, REPOSITORY / "tools/env.sh", *function],
            env=self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    def path_from(self, *function: str | Path) -> Path:
        result = self.call(*function)
        assert result.returncode == 0, result.stderr
        return Path(result.stdout.removesuffix("\n"))

    def assert_finds_no_installer(self, cause: str) -> None:
        result = self.call("find_installer")
        assert (result.returncode, result.stdout) == (1, "")
        assert cause in result.stderr
        assert "put micromamba, mamba or conda on PATH" in result.stderr
        assert [path for path in self.cache.rglob("*") if path.is_file()] == []


@pytest.fixture
def page() -> Iterator[ReleasePage]:
    with ReleasePage() as page:
        threading.Thread(target=page.serve_forever, args=(0.01,)).start()
        yield page
        page.shutdown()


@pytest.fixture
def machine(tmp_path: Path, page: ReleasePage) -> Machine:
    return Machine(tmp_path, f"{page.url}/micromamba")


@pytest.fixture
def environment_file(tmp_path: Path) -> Path:
    file = tmp_path / "tools.yml"
    file.write_text("channels: [conda-forge]\ndependencies:\n  - a=1 # Why.\n  # - b\n  - c=2.3\n")
    return file


def test_an_installer_on_path_is_used_and_the_fastest_wins(machine, page):
    for name in ("conda", "mamba", "micromamba"):
        machine.install(name)
        assert machine.path_from("find_installer") == machine.bin / name
    assert page.downloads == 0


def test_micromamba_is_downloaded_into_the_cache_once(machine, page):
    program = machine.path_from("find_installer")
    assert program.is_relative_to(machine.cache)
    assert program.read_bytes() == INSTALLER
    assert machine.path_from("find_installer") == program
    assert page.downloads == 1


def test_a_download_with_the_wrong_sum_is_discarded(machine, page):
    page.asset = INSTALLER + b"# altered\n"
    machine.assert_finds_no_installer("SHA-256")

    page.asset = INSTALLER
    assert machine.path_from("find_installer").read_bytes() == INSTALLER


def test_the_pinned_sum_holds_for_a_mirror_too(machine):
    del machine.variables["EBBKV_MICROMAMBA_SHA256"]
    machine.assert_finds_no_installer("SHA-256")


def test_an_unreachable_page_is_reported(machine):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/micromamba"
        machine.variables["EBBKV_MICROMAMBA_URL"] = url
        machine.assert_finds_no_installer(f"could not download {url}")


def test_a_missing_release_is_reported(machine, page):
    machine.variables["EBBKV_MICROMAMBA_URL"] = f"{page.url}/withdrawn"
    machine.assert_finds_no_installer("could not download")


def test_an_unsupported_processor_is_named(machine):
    machine.install("uname", b"#!/bin/sh\necho Linux riscv64\n")
    machine.assert_finds_no_installer("Linux riscv64")


def test_the_download_creates_an_environment_from_conda_forge_alone(machine, environment_file):
    prefix = machine.path_from("ensure_env", "tools", environment_file)
    arguments = (prefix / "arguments").read_text()
    assert arguments.endswith(" --override-channels --channel conda-forge a=1 c=2.3\n")


def test_a_failed_installation_says_why_and_is_tried_again(machine, environment_file):
    machine.install("conda", b'#!/bin/sh\nmkdir -p "$4"\necho no such package\nexit 1\n')
    result = machine.call("ensure_env", "tools", environment_file)
    assert (result.returncode, result.stdout) == (1, "")
    assert "no such package" in result.stderr
    assert f"could not install {environment_file}" in result.stderr

    machine.install("conda")
    assert (machine.path_from("ensure_env", "tools", environment_file) / "arguments").exists()
