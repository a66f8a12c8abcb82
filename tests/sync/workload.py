"""Random DML and DDL over the tables of the shop."""

import random
import threading
from collections import Counter

import pymysql

from sync.sources import Sql
from sync.values import random_literal

NEW_TYPES = ["int", "varchar(12)", "decimal(9,3)", "datetime(2)", "enum('x','y')", "blob", "double"]
LIST_COLUMNS = """SELECT table_name, column_name, column_type, column_key = 'PRI'
    FROM information_schema.columns WHERE table_schema = 'shop' AND table_name != 'no_pk'
    ORDER BY table_name, ordinal_position"""
CONNECTION_ERRORS = (0, 1053, 1927, 2003, 2006, 2013)


class Workload:
    """Runs on a thread. `done` counts the statements that the server has taken, by their verb."""

    def __init__(self, port, seed, ddl_share=0.02):
        self.done = Counter()
        self._sql, self._rng, self._ddl_share = Sql(port), random.Random(seed), ddl_share
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._tables = {}

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        was_running = self._thread.is_alive()
        self._stop.set()
        self._thread.join()
        self._sql.close()
        assert was_running

    def _run(self):
        while not self._stop.wait(0.002):
            try:
                self._step()
            except pymysql.Error as error:
                self._tables = {}
                self._sql.close()
                if error.args[0] in CONNECTION_ERRORS:
                    self._stop.wait(0.1)

    def _step(self):
        if not self._tables:
            for table, *column in self._sql(LIST_COLUMNS):
                self._tables.setdefault(table, []).append(column)
        if self._rng.random() < self._ddl_share:
            statements = [self._ddl()]
            self._tables = {}
        else:
            statements = ["BEGIN", *(self._dml() for _ in range(self._rng.randint(1, 4))), "COMMIT"]
        self._sql(";".join(["USE shop", *statements]))
        self.done.update(statement.split()[0] for statement in statements)

    def _value(self, column):
        _, column_type, is_key = column
        if is_key == "1":
            return str(self._rng.randrange(40))
        return "NULL" if self._rng.random() < 0.1 else random_literal(self._rng, column_type)

    def _dml(self):
        rng = self._rng
        table, columns = rng.choice(sorted(self._tables.items()))
        key = next(name for name, _, is_key in columns if is_key == "1")
        some = f"WHERE {key} >= '{rng.randrange(40)}' LIMIT {rng.choice([1, 1, 5])}"
        choice = rng.random()
        if choice < 0.45:
            rows = ",".join(
                f"({','.join(map(self._value, columns))})" for _ in range(rng.randint(1, 3))
            )
            return f"{rng.choice(['REPLACE', 'INSERT IGNORE'])} INTO {table} VALUES {rows}"
        if choice < 0.85:
            column = rng.choice(columns)
            return f"UPDATE IGNORE {table} SET {column[0]} = {self._value(column)} {some}"
        return f"DELETE FROM {table} {some}"

    def _ddl(self):
        rng = self._rng
        (table, columns), (other, _) = rng.sample(sorted(self._tables.items()), 2)
        name, column_type, _ = rng.choice(
            [each for each in columns if each[2] == "0"] or [("x", "int", "0")]
        )
        new, new_type = f"n{rng.randrange(10**6)}", rng.choice(NEW_TYPES)
        is_spare = len(self._tables) > 6
        return rng.choice(
            [
                f"ALTER TABLE {table} ADD {new} {new_type} NOT NULL FIRST",
                f"ALTER TABLE {table} ADD {new} INT DEFAULT 7",
                f"ALTER TABLE {table} DROP {name}",
                f"ALTER TABLE {table} MODIFY {name} {column_type} FIRST",
                f"ALTER TABLE {table} CHANGE {name} {new} {new_type}",
                f"ALTER TABLE {table} ADD INDEX ({name})",
                f"RENAME TABLE {table} TO {new}",
                f"RENAME TABLE {table} TO {new}, {other} TO {table}, {new} TO {other}",
                f"TRUNCATE {table}",
                *[f"DROP TABLE {table}" if is_spare else f"CREATE TABLE {new} LIKE {table}"] * 2,
            ]
        )
