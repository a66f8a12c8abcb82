"""One MariaDB server with its clients: the source of real dumps."""

import os
import subprocess
from pathlib import Path
from typing import Self

from harness.ports import reserve_port
from harness.program import REPOSITORY
from harness.waiting import PATIENCE_SECONDS, wait_until


class MariaDB:
    """A new server that listens on a socket under `home` and, with `tcp`, on `port` of loopback."""

    def __init__(self, home: Path, *flags: str, tcp: bool = False) -> None:
        home.mkdir(parents=True, exist_ok=True)
        root = subprocess.check_output([REPOSITORY / "dev", "env", "mariadb"], text=True)
        self._env = os.environ | {"MARIADB_ROOT": root.strip()}
        self._script = [str(REPOSITORY / "tools/mariadb.sh"), str(home)]
        self._log, self._flags = home / "log", flags
        self._holder = reserve_port()
        self.port = self._holder.getsockname()[1]
        if tcp:
            self._flags += ("--skip-networking=0", f"--port={self.port}")

    def __enter__(self) -> Self:
        with self._log.open("w") as log:
            command = [*self._script, "serve", *self._flags]
            self._process = subprocess.Popen(command, env=self._env, stdout=log, stderr=log)
        try:
            wait_until(
                lambda: "ready for connections" in self._log.read_text(),
                lambda: f"MariaDB is ready:\n{self._log.read_text()}",
            )
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self._holder.close()

    def run(self, program: str, *arguments: object, stdin: bytes = b"") -> bytes:
        """What a client prints. It must succeed."""
        command = [*self._script, program, *map(str, arguments)]
        return subprocess.check_output(
            command, input=stdin, env=self._env, timeout=PATIENCE_SECONDS
        )

    def sql(self, statements: str) -> list[list[str]]:
        flags = ("--batch", "--skip-column-names", "--default-character-set=utf8mb4")
        printed = self.run("mariadb", *flags, stdin=statements.encode())
        return [line.split("\t") for line in printed.decode().splitlines()]
