"""Every short sequence of a command's options, on a key in every state."""

from collections.abc import Iterator
from itertools import product

import pytest

from differential.comparison import Comparison
from differential.equivalence import FAR_MS, FAR_SECONDS
from differential.vocabulary import INT64_MAX, INT64_MIN, NOT_INTEGERS

STATES = [["DEL", "k"], ["SET", "k", "old"], ["SET", "k", "old", "PXAT", FAR_MS + 1000]]
EXPIRIES = ["EX 50000", "px 90000000", f"EXAT {FAR_SECONDS}", f"PxAt {FAR_MS + 7}", "PXAT 1"]
# Each command is offered the options of its relatives too, and some that lack their argument.
WRITE_OPTIONS = [*EXPIRIES, "NX", "xx", "GET", "KeepTTL", "PERSIST", "IFEQ old", "ifeq other"]
WRITE_OPTIONS += ["EX 0", "EX", "IFEQ", "BOGUS"]
CONDITIONS = ["NX", "xx", "Gt", "LT", "BOGUS"]

EXPIRY_FORMS = [
    *[f"{write} {unit} ?" for write in ("SET k v", "GETEX k") for unit in ("EX", "PX")],
    *[f"{write} {unit} ?" for write in ("SET k v", "GETEX k") for unit in ("EXAT", "PXAT")],
    *[f"MSETEX 1 k v {unit} ?" for unit in ("EX", "PX", "EXAT", "PXAT")],
    *["SET k v GET EX ?", "SET k v NX PX ?", "SETEX k ? v", "PSETEX k ? v"],
    *["EXPIRE k ?", "PEXPIRE k ?", "EXPIREAT k ?", "PEXPIREAT k ?", "EXPIRE k ? NX XX"],
]
EDGE_TIMES = [
    *[0, -1, 10**6, -(10**6), 2**46, 2**48, 2**62, INT64_MAX - 1, INT64_MAX, INT64_MIN],
    *[INT64_MAX // 1000, INT64_MAX // 1000 + 1, INT64_MIN // 1000, INT64_MIN // 1000 + 1],
]


def sequences(options: list[str], longest: int) -> Iterator[list[str]]:
    for length in range(longest + 1):
        for chosen in product(options, repeat=length):
            yield " ".join(chosen).split()


def try_in_every_state(both: Comparison, commands: list[list], observe: str = "PEXPIRETIME"):
    for state in STATES:
        both.pipeline(
            step for command in commands for step in (state, command, ["GET", "k"], [observe, "k"])
        )


@pytest.mark.parametrize("command", ["SET k new", "GETEX k", "MSETEX 1 k new"])
def test_write_options(both: Comparison, command: str):
    try_in_every_state(both, [command.split() + tail for tail in sequences(WRITE_OPTIONS, 2)])


@pytest.mark.parametrize(
    "command",
    [
        *["EXPIRE k 50000", "EXPIRE k -1", "PEXPIRE k 90000000", "PEXPIREAT k 1"],
        *[f"EXPIREAT k {FAR_SECONDS + 1}", f"PEXPIREAT k {FAR_MS + 999}"],
        f"PEXPIREAT k {FAR_MS + 1001}",
    ],
)
def test_expire_conditions(both: Comparison, command: str):
    try_in_every_state(both, [command.split() + tail for tail in sequences(CONDITIONS, 2)])


@pytest.mark.parametrize("form", EXPIRY_FORMS)
def test_odd_and_overflowing_times(fresh: Comparison, form: str):
    commands = [
        [time if word == "?" else word for word in form.split()]
        for time in EDGE_TIMES + NOT_INTEGERS
    ]
    try_in_every_state(fresh, commands, observe="PTTL")


@pytest.mark.parametrize("deadline", [FAR_MS + 499, FAR_MS + 500, 2**46, 2**48, 2**62, INT64_MAX])
def test_distant_deadlines_are_kept_exactly(fresh: Comparison, deadline: int):
    fresh.script(f"SET k v PXAT {deadline}; PEXPIRETIME k; APPEND k w; COPY k c; RENAME k r")


def test_copy_options(both: Comparison):
    options = ["REPLACE", "DB 0", "db 1", "DB 16", "DB -1", "DB x", f"DB {2**31}", "DB", "BOGUS"]
    for target, tail in product(["k", "taken", "free"], sequences(options, 2)):
        setup = [["SET", "taken", "t"], ["DEL", "free"], STATES[-1]]
        both.pipeline([*setup, ["COPY", "k", target, *tail], ["MGET", "taken", "free"]])
    both.check_state()
