"""A MariaDB with a binlog, and the changes that are made in it."""

from pathlib import Path
from typing import Self

from bench.mariadb import MariaDB
from bench.process import run
from bench.servers import free_ports
from bench.settings import HOST, Settings

TABLES = 4
CHANGES_PER_TRANSACTION = 4
TICK_SECONDS = 0.01

_COLUMNS = "id INT PRIMARY KEY, k INT NOT NULL, c CHAR(120) NOT NULL, pad CHAR(60) NOT NULL"
_ROW = "FLOOR(RAND() * 1e6), LEFT(SHA2(RAND(), 512), 120), LEFT(SHA2(RAND(), 256), 60)"


class Source(MariaDB):
    """Its tables are those of sysbench, without the secondary index."""

    def __init__(self, settings: Settings, rows_per_table: int) -> None:
        (self.port,) = free_ports(1)
        self.url = f"mysql://root@{HOST}:{self.port}"
        self._rows = rows_per_table
        binlog = ("--log-bin=binlog", "--binlog-format=ROW", "--server-id=1")
        listening = ("--skip-networking=0", f"--port={self.port}")
        super().__init__(settings, *binlog, *listening, "--innodb-flush-log-at-trx-commit=0")

    def __enter__(self) -> Self:
        super().__enter__()
        self.ask("CREATE DATABASE b; CREATE TABLE b.probe (id INT PRIMARY KEY, made DOUBLE)")
        self.ask("INSERT INTO b.probe VALUES (1, 0)")
        for table in range(TABLES):
            self.ask(f"USE b; CREATE TABLE t{table} ({_COLUMNS})")
            self.ask(f"USE b; INSERT INTO t{table} SELECT seq, {_ROW} FROM seq_1_to_{self._rows}")
        return self

    def gtid(self) -> str:
        return self.ask("SELECT @@gtid_binlog_pos")

    def dump(self, path: Path) -> None:
        flags = ("--single-transaction", "--master-data=2", "--gtid", f"--result-file={path}")
        run(self.command("mariadb-dump", *flags, "--databases", "b"), timeout=None)

    def make_backlog(self, transactions: int) -> None:
        """Each changes random rows, as sysbench's oltp_write_only does."""
        pick = f"SET picked = 1 + FLOOR(RAND() * {self._rows})"
        self.ask(
            self._script(f"""
            DECLARE picked INT;
            FOR n IN 1 .. {transactions} DO
              START TRANSACTION;
              {pick}; UPDATE t0 SET k = k + 1 WHERE id = picked;
              {pick}; UPDATE t1 SET c = LEFT(SHA2(RAND(), 512), 120) WHERE id = picked;
              {pick};
              IF n MOD 2 THEN
                DELETE FROM t2 WHERE id = picked; INSERT INTO t2 VALUES (picked, {_ROW});
              ELSE
                DELETE FROM t3 WHERE id = picked; INSERT INTO t3 VALUES (picked, {_ROW});
              END IF;
              COMMIT;
            END FOR;""")
        )

    def paced_load(self, per_second: float, seconds: int) -> list[str]:
        """The command for it. Each transaction also puts its time into the probe's row."""
        rows = min(round(per_second * TICK_SECONDS), self._rows // 2)
        script = self._script(f"""
            DECLARE first INT;
            DECLARE due DOUBLE DEFAULT UNIX_TIMESTAMP(SYSDATE(6));
            FOR n IN 1 .. {round(per_second * seconds / rows)} DO
              SET first = FLOOR(RAND() * {self._rows - rows}), due = due + {rows / per_second};
              START TRANSACTION;
              UPDATE t0 SET k = k + 1 WHERE id > first AND id <= first + {rows - 1};
              UPDATE probe SET made = UNIX_TIMESTAMP(SYSDATE(6));
              COMMIT;
              DO SLEEP(GREATEST(0, due - UNIX_TIMESTAMP(SYSDATE(6))));
            END FOR;""")
        return self.command("mariadb", "--execute", script)

    @staticmethod
    def _script(body: str) -> str:
        return f"USE b;\nDELIMITER //\nBEGIN NOT ATOMIC {body} END//"
