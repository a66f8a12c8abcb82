"""MariaDB with as much memory as a node of EbbKV, and its usual durability."""

import shutil
import tempfile
from pathlib import Path
from typing import Self

from bench import machine
from bench.process import Process, run, wait_for
from bench.servers import MEMORY_MIB
from bench.settings import ROOT, Settings


class MariaDB:
    """As a context manager: a server that is ready, in a scratch directory of its own."""

    def __init__(self, settings: Settings, *flags: str) -> None:
        self._flags = flags
        self._home = Path(tempfile.mkdtemp(dir=settings.scratch))
        root = machine.environment("mariadb").parent
        script = ROOT / "tools/mariadb.sh"
        self._launcher = ["env", f"MARIADB_ROOT={root}", str(script), str(self._home)]

    def __enter__(self) -> Self:
        log = self._home / "log"
        # The usual redo log of 96 MiB would hold a load back.
        sizes = [f"--innodb-{what}-size={MEMORY_MIB}M" for what in ("buffer-pool", "log-file")]
        self.process = Process([*self._launcher, "serve", *sizes, *self._flags], log)
        try:
            wait_for(lambda: "ready for connections" in log.read_text(), "MariaDB")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        shutil.rmtree(self._home)

    def command(self, program: str, *arguments: str) -> list[str]:
        return [*self._launcher, program, *arguments]

    def ask(self, query: str) -> str:
        command = self.command("mariadb", "--skip-column-names", "--execute", query)
        return run(command, timeout=None).strip()
