"""An invented table of orders, as mydumper would dump it and as the SETs that import stands for."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bench.resp import encode

PREAMBLE = "/*!40101 SET NAMES binary*/;\n/*!40103 SET TIME_ZONE='+00:00' */;\n"
SCHEMA = """CREATE TABLE `orders` (
  `id` bigint(20) unsigned NOT NULL,
  `user_id` int(11) NOT NULL,
  `token` char(32) NOT NULL,
  `status` enum('open','paid','sent') NOT NULL,
  `amount` decimal(10,2) NOT NULL,
  `note` varchar(255) NOT NULL,
  `created_at` datetime NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;
"""
KEEP_DAYS = 90
ROWS_PER_INSERT = 4500  # About 1 MB, as mydumper has it.
FILE_BYTES = 50_000_000


@dataclass(frozen=True)
class Chunk:
    sql: Path
    sets: Path
    rows: int


class Orders:
    """Rows of about 220 bytes, in the order of their ids."""

    def __init__(self) -> None:
        self._random = random.Random(1)
        letters = "eeettaaooiinnsshrdlcumwfgypb"
        words = ["".join(self._random.choices(letters, k=3 + n % 7)) for n in range(5000)]
        self._text = " ".join(self._random.choices(words, k=1_000_000))
        now = int(datetime.now(UTC).timestamp())
        self._times = [
            (f"{datetime.fromtimestamp(at, UTC):%F %T}", (at + KEEP_DAYS * 86_400) * 1000)
            for at in range(now - 30 * 86_400, now, 37)
        ]
        self._count = 0

    def _next_row(self) -> tuple[str, bytes]:
        self._count += 1
        number, bits = self._count, self._random.getrandbits
        user, token = bits(24), f"{bits(128):032x}"
        status, amount = ("open", "paid", "sent")[bits(8) % 3], f"{bits(16) / 100:.2f}"
        start = bits(22)
        note = self._text[start : start + 60 + bits(7)]
        created, deadline = self._times[number // 200 % len(self._times)]
        row = f'({number},{user},"{token}","{status}",{amount},"{note}","{created}")'
        value = (
            f'{{"id":{number},"user_id":{user},"token":"{token}","status":"{status}",'
            f'"amount":"{amount}","note":"{note}","created_at":"{created}"}}'
        )
        return row, encode(("SET", f"shop:orders:{number}", value, "PXAT", deadline))

    def write_chunk(self, stem: Path, size: int) -> Chunk:
        chunk, before = (Path(f"{stem}.sql"), Path(f"{stem}.resp")), self._count
        with chunk[0].open("w") as sql, chunk[1].open("wb") as sets:
            sql.write(PREAMBLE)
            while sql.tell() < size:
                rows, commands = zip(
                    *(self._next_row() for _ in range(ROWS_PER_INSERT)), strict=True
                )
                sql.write("INSERT INTO `orders` VALUES\n" + ",\n".join(rows) + ";\n")
                sets.write(b"".join(commands))
        return Chunk(*chunk, self._count - before)


def write_chunks(directory: Path, total_bytes: int) -> list[Chunk]:
    count, orders = max(10, total_bytes // FILE_BYTES), Orders()
    return [
        orders.write_chunk(directory / f"shop.orders.{number:05}", total_bytes // count)
        for number in range(count)
    ]


def link_dump(directory: Path, chunks: list[Chunk]) -> Path:
    directory.mkdir()
    (directory / "metadata").write_text("Started dump at: now\nFinished dump at: now\n")
    (directory / "shop-schema-create.sql").write_text("CREATE DATABASE `shop`;\n")
    (directory / "shop.orders-schema.sql").write_text(PREAMBLE + SCHEMA)
    for chunk in chunks:
        (directory / chunk.sql.name).hardlink_to(chunk.sql)
    return directory
