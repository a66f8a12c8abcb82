"""One MariaDB or MySQL server with its clients: the source of real dumps and binlogs."""

import os
import subprocess
from pathlib import Path
from typing import Self

from harness.ports import reserve_port
from harness.program import REPOSITORY
from harness.waiting import PATIENCE_SECONDS, wait_until


class MariaDB:
    """A new server that listens on a socket under `home` and, with `tcp`, on `port` of loopback."""

    flavor = "mariadb"

    def __init__(self, home: Path, *flags: str, tcp: bool = False) -> None:
        home.mkdir(parents=True, exist_ok=True)
        root = subprocess.check_output([REPOSITORY / "dev", "env", self.flavor], text=True)
        self._env = os.environ | {f"{self.flavor.upper()}_ROOT": root.strip()}
        self._script = [str(REPOSITORY / f"tools/{self.flavor}.sh"), str(home)]
        self._log, self._flags = home / "log", flags
        self._holder = reserve_port()
        self.port = self._holder.getsockname()[1]
        if tcp:
            self._flags += ("--skip-networking=0", f"--port={self.port}")

    @property
    def url(self) -> str:
        return f"mysql://root@127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        return self.start()

    def start(self, *flags: str) -> Self:
        """With the data that it had."""
        with self._log.open("w") as log:
            command = [*self._script, "serve", *self._flags, *flags]
            self._process = subprocess.Popen(command, env=self._env, stdout=log, stderr=log)
        try:
            wait_until(
                lambda: "ready for connections" in self._log.read_text(),
                lambda: f"the server is ready:\n{self._log.read_text()}",
            )
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._holder.close()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def run(self, program: str, *arguments: object, stdin: bytes = b"") -> bytes:
        """What a client prints. It must succeed."""
        command = [*self._script, program, *map(str, arguments)]
        return subprocess.check_output(
            command, input=stdin, env=self._env, timeout=PATIENCE_SECONDS
        )

    def sql(self, statements: str) -> list[list[str]]:
        flags = ("--batch", "--skip-column-names", "--default-character-set=utf8mb4")
        printed = self.run(self.flavor, *flags, stdin=statements.encode())
        return [line.split("\t") for line in printed.decode().splitlines()]


class MySQL(MariaDB):
    """Oracle's."""

    flavor = "mysql"
