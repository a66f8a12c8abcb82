"""Dumps of a real MariaDB, taken in many ways, against what its SELECT gives."""

import base64
import random

import pytest

from harness.mariadb import MariaDB
from process.bulk import exported, rows_of

pytestmark = pytest.mark.slow

SCHEMA = """
CREATE DATABASE `my shop`; USE `my shop`; SET time_zone = '+00:00';
CREATE TABLE `odd:name` (
  `key` VARCHAR(40) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL COMMENT 'a, (b; ''c',
  part BINARY(2) NOT NULL, bytes BLOB, bits BIT(20), doc JSON, spot POINT,
  cyrillic VARCHAR(9) CHARACTER SET koi8r, wide VARCHAR(9) CHARACTER SET utf16,
  padded INT(6) ZEROFILL, hidden INT INVISIBLE DEFAULT 7, twice INT AS (padded * 2) STORED,
  seen TIMESTAMP(3) NULL, UNIQUE KEY (`key`, part), CONSTRAINT positive CHECK (padded >= 0)
);
CREATE VIEW a_view AS SELECT bits FROM `odd:name`;
CREATE TABLE log (id INT PRIMARY KEY);
DELIMITER $$
CREATE TRIGGER note AFTER DELETE ON `odd:name` FOR EACH ROW BEGIN INSERT INTO log VALUES (1); END$$
CREATE PROCEDURE fill() BEGIN INSERT INTO log VALUES (2); DELETE FROM log; END$$
DELIMITER ;
"""
# Around the night on which Berlin's clocks go forward.
MOMENTS = ["2037-03-29 00:59:59.250", "2037-03-29 01:00:00.000"]
FIRST_MS = 2_121_901_199_250


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    flags = ("--log-bin=binlog", "--server-id=3", "--default-time-zone=+05:30")
    with MariaDB(tmp_path_factory.mktemp("mariadb"), *flags) as server:
        seeded = random.Random(3)
        rows = ",".join(
            f"('a:\\\\😀{n}', x'{n:04x}', x'{seeded.randbytes(n).hex()}', {seeded.getrandbits(20)},"
            f"""'{{"n": "it''s {n}"}}', POINT({n}, 2), 'щука', 'ü😀', {n}, '{MOMENTS[n % 2]}')"""
            for n in range(200)
        )
        columns = "`key`, part, bytes, bits, doc, spot, cyrillic, wide, padded, seen"
        server.sql(f"{SCHEMA} INSERT INTO `odd:name` ({columns}) VALUES {rows};")
        yield server


def selected(source):
    def packed(digits):
        return base64.b64encode(bytes.fromhex(digits)).decode()

    rows = source.sql(
        "SET time_zone = '+00:00'; SELECT HEX(`key`), HEX(part), HEX(bytes), bits + 0, doc,"
        "HEX(spot), cyrillic, wide, padded, hidden, seen FROM `my shop`.`odd:name`"
    )
    return {
        rf"my shop:odd\:name:a\:\\😀{int(padded)}:{part.lower()}": {
            "key": bytes.fromhex(key).decode(),
            "part": packed(part),
            "bytes": packed(blob),
            "bits": int(bits),
            "doc": doc,
            "spot": packed(spot),
            "cyrillic": cyrillic,
            "wide": wide,
            "padded": int(padded),
            "hidden": int(hidden),
            "seen": seen,
        }
        for key, part, blob, bits, doc, spot, cyrillic, wide, padded, hidden, seen in rows
    }


def check(source, tools, path, *flags):
    report = tools.json("import", path, "--expire", "*.odd*=seen+1h", *flags)
    assert rows_of(tools) == selected(source)
    assert (report["keys"], report["tables"]) == (200, 2)
    assert {ends - 3_600_000 for _, ends in exported(tools).values()} == {FIRST_MS, FIRST_MS + 750}
    ((file, position, *_),) = source.sql("SHOW MASTER STATUS")
    assert [(one["file"], one["position"]) for one in report["binlog"].values()] == [
        (file, int(position))
    ]


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--databases --routines --events --add-drop-database --gtid",
        "--hex-blob --skip-extended-insert --complete-insert --replace",
        "--compatible=ansi --insert-ignore --no-autocommit",
        "--skip-comments --databases --default-character-set=binary",
    ],
)
def test_mariadb_dump(source, tools, tmp_path, monkeypatch, flags):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    usual = ("--master-data=2", "--default-character-set=utf8mb4")
    path = tmp_path / "dump"
    path.write_bytes(source.run("mariadb-dump", *usual, *flags.split(), "my shop"))
    check(source, tools, path)


def test_a_dump_in_the_zone_of_its_server(source, tools, tmp_path):
    path = tmp_path / "dump.sql"
    flags = ("--master-data", "--skip-tz-utc", "--default-character-set=utf8mb4")
    path.write_bytes(source.run("mariadb-dump", *flags, "my shop"))
    assert "--time-zone" in tools.run("import", path).stderr
    check(source, tools, path, "--time-zone", "Asia/Kolkata")


@pytest.mark.parametrize("flags", ["", "--compress --statement-size=5000 --triggers --routines"])
def test_mydumper(source, tools, tmp_path, flags):
    path = tmp_path / "dump"
    source.run("mydumper", "--database", "my shop", "--outputdir", path, *flags.split())
    check(source, tools, path)
