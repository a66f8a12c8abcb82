"""Seeded random conversations. EBBKV_SEEDS="7 8 9" tries other seeds."""

import os
from contextlib import closing

import pytest

from differential.comparison import Comparison
from differential.generator import Generator
from harness import Valkey

SEEDS = [int(seed) for seed in os.environ.get("EBBKV_SEEDS", "1 2 3").split()]
STATE_CHECKS = 15
TRANSACTION_CONTROL = ["MULTI", "EXEC", "DISCARD", "WATCH <keys>", "UNWATCH", "RESET", "HELLO 3"]


@pytest.fixture(params=SEEDS, ids=lambda seed: f"seed{seed}")
def generator(request: pytest.FixtureRequest) -> Generator:
    print(f"To repeat this run: EBBKV_SEEDS={request.param}")
    return Generator(request.param)


def test_single_commands(both: Comparison, generator: Generator):
    for _ in range(STATE_CHECKS):
        for _ in range(60):
            both.call(*generator.command())
        both.check_state()


def test_pipelines(both: Comparison, generator: Generator):
    for _ in range(STATE_CHECKS):
        for length in (2, 5, 30, 200):
            both.pipeline([generator.command() for _ in range(length)])
        both.check_state()


def test_pipelines_when_every_write_is_synced(start_node, tmp_path, generator: Generator):
    node = start_node("--sync", "always")
    with (
        Valkey(tmp_path / "valkey") as valkey,
        closing(Comparison(node.redis_port, valkey.redis_port)) as both,
    ):
        test_pipelines(both, generator)


def test_watched_transactions_with_a_rival(both: Comparison, generator: Generator):
    def some_commands(most: int) -> list:
        return [generator.command() for _ in range(generator.random.randint(0, most))]

    committed = aborted = 0
    for _ in range(STATE_CHECKS):
        for _ in range(10):
            both.pipeline([generator.expand("WATCH <keys>"), *some_commands(1)])
            both.pipeline(some_commands(2), on="other")
            both.pipeline([["MULTI"], *some_commands(6)])
            both.pipeline(some_commands(1), on="other")
            ran = isinstance(both.call("EXEC"), list)
            committed, aborted = committed + ran, aborted + (not ran)
        both.check_state()
    assert committed > 0
    assert aborted > 0


def test_transaction_commands_in_any_order(both: Comparison, generator: Generator):
    def step() -> list:
        if generator.chance(0.6):
            return generator.command()
        return generator.expand(generator.random.choice(TRANSACTION_CONTROL))

    for _ in range(STATE_CHECKS):
        for _ in range(12):
            steps = [step() for _ in range(generator.random.randint(1, 12))]
            both.pipeline(steps, on=generator.random.choice(["main", "other"]))
        both.check_state()
