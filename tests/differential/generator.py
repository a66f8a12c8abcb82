"""Seeded random commands, mostly valid, over few enough keys that they keep meeting."""

import random

from differential import vocabulary as words
from differential.equivalence import FAR_MS, FAR_SECONDS
from harness.resp import Argument

# A word in <brackets> is filled in by the Generator method of that name.
DATA_COMMANDS = [
    *["SET <key> <value> <set_options>"] * 8,
    *["GET <key>", "GETDEL <key>", "GETSET <key> <value>", "GETEX <key> <getex_options>"],
    *["SETNX <key> <value>", "SETEX <key> <ex> <value>", "PSETEX <key> <px> <value>"],
    *["MGET <keys>", "MSET <pairs>", "MSETNX <pairs>", "MSETEX <counted_pairs> <msetex_options>"],
    *["APPEND <key> <value>", "STRLEN <key>", "SETRANGE <key> <offset> <value>"],
    *["GETRANGE <key> <index> <index>", "SUBSTR <key> <index> <index>", "DELIFEQ <key> <value>"],
    *["INCR <key>", "DECR <key>", "INCRBY <key> <integer>", "DECRBY <key> <integer>"],
    "INCRBYFLOAT <key> <number>",
    *["EXPIRE <key> <ex> <conditions>", "EXPIREAT <key> <exat> <conditions>"],
    *["PEXPIRE <key> <px> <conditions>", "PEXPIREAT <key> <pxat> <conditions>"],
    *["TTL <key>", "PTTL <key>", "EXPIRETIME <key>", "PEXPIRETIME <key>", "PERSIST <key>"],
    *["DEL <keys>", "UNLINK <keys>", "EXISTS <keys>", "TOUCH <keys>", "TYPE <key>"],
    *["RENAME <key> <key>", "RENAMENX <key> <key>", "COPY <key> <key> <copy_options>"],
    *["KEYS <pattern>", "DBSIZE", "RANDOMKEY", "SELECT <database>", "PING", "ECHO <value>"],
]
RARE_COMMANDS = ["FLUSHDB", "FLUSHDB ASYNC", "FLUSHALL", "FLUSHALL SYNC", "NOSUCH <value>"]
EXPIRY_OPTIONS = ["EX <ex>", "PX <px>", "EXAT <exat>", "PXAT <pxat>"]

# Relative TTLs never repeat and lie further apart than a test lasts, so that GT and LT give the
# same answer on both servers' clocks.
TTL_SPACING_SECONDS = 10_000
TTL_COUNT = 100_000


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self._ttl_steps = self.random.sample(range(1, TTL_COUNT), TTL_COUNT // 10)

    def command(self) -> list[Argument]:
        command = self.expand(self.random.choice(self._mostly(DATA_COMMANDS, RARE_COMMANDS, 0.01)))
        if self.chance(0.02):
            return command[:-1] or command
        return [*command, "extra"] if self.chance(0.02) else command

    def expand(self, template: str) -> list[Argument]:
        command: list[Argument] = []
        for word in template.split():
            filled = getattr(self, word[1:-1])() if word[0] == "<" else self._any_case(word)
            command += filled if isinstance(filled, list) else [filled]
        return command

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def key(self) -> Argument:
        return self.random.choice(self._mostly(words.KEYS[:3], words.KEYS, 0.3))

    def keys(self) -> list[Argument]:
        return [self.key() for _ in range(self.random.randint(1, 4))]

    def value(self) -> Argument:
        kinds = [words.VALUES, words.VALUES[:3], words.INTEGERS, words.FLOATS, words.NOT_INTEGERS]
        return self.random.choice(self.random.choice(kinds))

    def pairs(self) -> list[Argument]:
        return [word for key in self.keys() for word in (key, self.value())]

    def counted_pairs(self) -> list[Argument]:
        pairs = self.pairs()
        return [self._or_odd(len(pairs) // 2, 0, -1, 99), *pairs]

    def integer(self) -> Argument:
        return self._or_odd(self.random.choice(words.INTEGERS))

    def number(self) -> Argument:
        return self.random.choice(self._mostly(words.FLOATS, words.NOT_FINITE_FLOATS, 0.15))

    def index(self) -> Argument:
        return self._or_odd(self.random.randint(-14, 14), *words.INTEGERS)

    def offset(self) -> Argument:
        return self._or_odd(self.random.randint(0, 20), -1, words.INT64_MIN)

    def database(self) -> Argument:
        return self._or_odd(self.random.choice([0, 0, 0, 1, 15]), -1, 16, 2**31)

    def pattern(self) -> Argument:
        return self.random.choice(words.PATTERNS)

    def ex(self) -> Argument:
        seconds = self._ttl_steps.pop() * TTL_SPACING_SECONDS
        return self._or_odd(seconds, 0, -1, words.INT64_MAX // 1000, words.INT64_MIN)

    def px(self) -> Argument:
        milliseconds = self._ttl_steps.pop() * TTL_SPACING_SECONDS * 1000
        return self._or_odd(milliseconds, 0, -1, words.INT64_MAX)

    def exat(self) -> Argument:
        return self._or_odd(FAR_SECONDS + self.random.randrange(3), 0, 1, -1, words.INT64_MAX)

    def pxat(self) -> Argument:
        return self._or_odd(FAR_MS + self.random.choice([0, 1, 499, 500, 1000, 2000]), 0, 1, -1)

    def set_options(self) -> list[Argument]:
        return self._options("NX", "XX", "GET", "KEEPTTL", "IFEQ <value>", *EXPIRY_OPTIONS)

    def getex_options(self) -> list[Argument]:
        return self._options("PERSIST", *EXPIRY_OPTIONS)

    def msetex_options(self) -> list[Argument]:
        # No past deadlines: Valkey stores such keys, and DBSIZE counts them for a random while.
        deadlines = f"EXAT {FAR_SECONDS}", f"PXAT {FAR_MS + 1}"
        return self._options("NX", "XX", "KEEPTTL", "EX <ex>", "PX <px>", *deadlines)

    def conditions(self) -> list[Argument]:
        return self._options("NX", "XX", "GT", "LT")

    def copy_options(self) -> list[Argument]:
        return self._options("REPLACE", "DB <database>")

    def _options(self, *templates: str) -> list[Argument]:
        count = self.random.choice([0, 0, 1, 1, 1, 1, 2, 2, 3])
        return self.expand(" ".join(self.random.choices(templates, k=count)))

    def _mostly[T](self, usual: T, unusual: T, probability: float) -> T:
        return unusual if self.chance(probability) else usual

    def _or_odd(self, usual: int, *edges: int) -> Argument:
        if edges and self.chance(0.12):
            return self.random.choice(edges)
        return self._mostly(usual, self.random.choice(words.NOT_INTEGERS), 0.04)

    def _any_case(self, word: str) -> str:
        return self.random.choice([word, word, word.lower(), word.title()])
