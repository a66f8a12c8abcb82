"""One valkey-server process: the reference for our replies."""

import functools
import socket
import subprocess
from pathlib import Path
from typing import Self

from harness.program import REPOSITORY
from harness.waiting import wait_until

START_ATTEMPTS = 5


@functools.cache
def valkey_bin() -> Path:
    """The directory of valkey-server and valkey-cli, which are installed on first use."""
    prefix = subprocess.check_output([REPOSITORY / "dev", "env", "valkey"], text=True)
    return Path(prefix.strip()) / "bin"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Valkey:
    """A Valkey that saves nothing, on a free loopback port."""

    def __init__(self, home: Path, *flags: str) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self._log = home / "log"
        self._flags = ["--bind", "127.0.0.1", "--dir", str(home), "--save", "", *flags]

    def __enter__(self) -> Self:
        # Valkey cannot pick a port itself, and another process may take ours first.
        for _ in range(START_ATTEMPTS):
            self.redis_port = free_port()
            command = [str(valkey_bin() / "valkey-server"), "--port", str(self.redis_port)]
            with self._log.open("w") as log:
                self._process = subprocess.Popen(command + self._flags, stdout=log, stderr=log)
            try:
                wait_until(lambda: self._is_ready() or self._has_exited(), "Valkey is ready")
            except BaseException:
                self.__exit__()
                raise
            if not self._has_exited():
                return self
        raise AssertionError(f"Valkey did not start:\n{self._log.read_text()}")

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def _is_ready(self) -> bool:
        return "Ready to accept connections" in self._log.read_text()

    def _has_exited(self) -> bool:
        return self._process.poll() is not None
