"""Arithmetic and ranges, over every pair of awkward operands."""

from itertools import product

import pytest

from differential import vocabulary as words
from differential.comparison import Comparison

ANY_INTEGER = words.INTEGERS + words.NOT_INTEGERS


def apply_to_values(both: Comparison, values: list, commands: list[list]):
    """Runs each command on a missing key and on each value, which has a deadline to keep."""
    setups = [["DEL", "k"], *[["SET", "k", value, "EX", 50_000] for value in values]]
    for setup in setups:
        both.pipeline(
            step for command in commands for step in (setup, command, ["GET", "k"], ["TTL", "k"])
        )


@pytest.mark.parametrize("name", ["INCR", "DECR"])
def test_counting(both: Comparison, name: str):
    apply_to_values(both, ANY_INTEGER, [[name, "k"]])


@pytest.mark.parametrize("name", ["INCRBY", "DECRBY"])
def test_integer_arithmetic(fresh: Comparison, name: str):
    apply_to_values(fresh, [*words.INTEGERS, "x"], [[name, "k", step] for step in ANY_INTEGER])


def test_float_arithmetic(both: Comparison):
    apply_to_values(both, words.FLOATS, [["INCRBYFLOAT", "k", step] for step in words.FLOATS])


def test_floats_that_are_refused(fresh: Comparison):
    odd = words.NOT_FINITE_FLOATS
    apply_to_values(fresh, ["1", "inf", "x"], [["INCRBYFLOAT", "k", step] for step in odd])
    apply_to_values(fresh, odd, [["INCRBYFLOAT", "k", 1]])


def test_rounding_errors_accumulate_alike(fresh: Comparison):
    fresh.pipeline([["INCRBYFLOAT", "k", step] for step in ["0.1", "1e-3", "-0.07"] * 200])


@pytest.mark.parametrize("name", ["GETRANGE", "SUBSTR"])
def test_reading_ranges(fresh: Comparison, name: str):
    ends = [-100, -4, -3, -2, -1, 0, 1, 2, 3, 100, words.INT64_MIN, words.INT64_MAX, "x"]
    apply_to_values(fresh, ["", "abc", 123], [[name, "k", *pair] for pair in product(ends, ends)])


def test_writing_ranges(both: Comparison):
    edits = product([-1, 0, 1, 3, 4, 5000, *words.NOT_INTEGERS], ["", "Z", "\x00long"])
    commands = [["SETRANGE", "k", *edit] for edit in edits]
    commands += [["SETRANGE", "k", 2**40, ""], ["APPEND", "k", ""], ["APPEND", "k", "Z"]]
    apply_to_values(both, ["", "abc", 123], commands)


def test_large_binary_values(both: Comparison):
    value = bytes(range(256)) * 4096
    both.pipeline([["SET", value[:8192], value], ["APPEND", value[:8192], value], ["PING"]])
    both.check_state()
