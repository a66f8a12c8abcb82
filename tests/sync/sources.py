"""The servers that the tests of `ebbkv sync` read from, and a client for them."""

import re
from pathlib import Path

import pymysql
import pytest
from pymysql.constants import CLIENT

from harness.mariadb import MariaDB, MySQL
from process.bulk import DUMPS

OWN_DATABASES = {"information_schema", "mysql", "performance_schema", "sys"}


class Sql:
    """`sql(statements)` gives the rows of the last. The connection is made anew if it was lost."""

    def __init__(self, port):
        self._port, self._connection = port, None

    def __call__(self, statements):
        if self._connection is None or not self._connection.open:
            self._connection = pymysql.connect(
                host="127.0.0.1",
                port=self._port,
                user="root",
                autocommit=True,
                client_flag=CLIENT.MULTI_STATEMENTS,
                init_command="SET time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO'",
                ssl_disabled=True,
                conv={},
            )
        with self._connection.cursor() as cursor:
            cursor.execute(statements)
            while True:
                rows = cursor.fetchall()
                if not cursor.nextset():
                    return list(rows)

    def close(self):
        if self._connection is not None and self._connection.open:
            self._connection.close()
        self._connection = None


def new_server(flavor: str, home: Path, *flags: str, server_id: int = 1) -> MariaDB:
    """With a binlog of rows and with GTIDs. It has yet to be entered."""
    common = ("--log-bin=binlog", f"--server-id={server_id}", "--skip-name-resolve=OFF")
    # Enough to outlast kill -9, and much quicker.
    common += ("--innodb-flush-log-at-trx-commit=2", "--sync-binlog=0")
    if flavor == "mariadb":
        own = ("--binlog-format=ROW", "--log-slave-updates", "--character-set-server=utf8mb4")
        return MariaDB(home, *common, *own, *flags, tcp=True)
    own = ("--gtid-mode=ON", "--enforce-gtid-consistency", "--tls-version=")
    return MySQL(home, *common, *own, *flags, tcp=True)


def wipe(sql):
    for (name,) in sql("SHOW DATABASES"):
        if name not in OWN_DATABASES:
            sql(f"DROP DATABASE `{name}`")


def shop_script(flavor):
    """Its statements that make the tables, and those that fill them."""
    text = (DUMPS / "source.sql").read_text()
    if flavor == "mysql":
        # It has no tables of sequences.
        text = re.sub(
            r"seq_0_to_(\d+)",
            r"(WITH RECURSIVE s(seq) AS (SELECT 0 UNION ALL SELECT seq + 1 FROM s WHERE seq < \1)"
            r" SELECT seq FROM s) s",
            text,
        )
    statements = re.split(r"(?<=;)\n", re.sub(r"(?m)^--.*\n", "", text))
    fills = [each for each in statements if each.lstrip().startswith("INSERT")]
    return "\n".join(each for each in statements if each not in fills).strip(), "\n".join(fills)


def only(flavor):
    """For a test that one kind of `source` is enough for."""
    return pytest.mark.parametrize("source", [flavor], indirect=True)
