"""Promises 2, 4 and 5 under faults. $EBBKV_SEEDS runs each of its seeds on three nodes and five."""

import itertools
import os
import random

import pytest

from faults.recorder import go
from faults.tikv_transactions import TikvTransactors
from faults.transactions import CHECKS, Exchange, Transactors
from faults.trial import run_trial
from harness import OK, Cluster, wait_until

SEEDS = [int(seed) for seed in os.environ.get("EBBKV_SEEDS", "").split()]
TRIALS = [(seed, size) for seed in SEEDS for size in (3, 5)] or [(None, 3)]


def test_the_model_tells_good_histories_from_bad():
    go("test", "./...")


@pytest.mark.parametrize(("seed", "size"), TRIALS)
def test_each_key_is_linearizable_and_each_transaction_atomic(
    tmp_path, shim, histories, txn_workloads, seed, size
):
    seed = random.randrange(10**6) if seed is None else seed
    verdict = run_trial(tmp_path, shim, histories, txn_workloads, seed, size)
    assert verdict["illegal"] == 0, f"seed {seed}: see the histories in the output"
    assert verdict["undecided"] == 0
    assert verdict["errors"] == {}
    assert verdict["transaction_faults"] == {}
    assert verdict["tikv_faults"] == {}


def test_each_check_catches_transactions_that_are_not_atomic(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.grow(3).split("i", "r")
        missed = set(CHECKS)

        def all_have_been_caught() -> bool:
            assert cluster[1].connect().call("FLUSHDB") == OK
            with Transactors(cluster, seed=1, atomic=False) as clients:
                wait_until(lambda: clients.tally().total() > 1000, "the clients have done enough")
                missed.difference_update(clients.finish())
            return not missed

        wait_until(all_have_been_caught, lambda: f"these catch it too: {missed}")


def test_each_check_catches_keys_that_commit_apart(tmp_path, txn_workloads):
    missed, attempts = set(CHECKS), itertools.count()

    def all_have_been_caught() -> bool:
        with Cluster(tmp_path / str(next(attempts))) as cluster:
            cluster.grow(3).split("i", "r")
            with TikvTransactors(txn_workloads, cluster, seed=1, atomic=False) as clients:
                wait_until(lambda: clients.tally().total() > 1500, "the clients have done enough")
                missed.difference_update(clients.finish())
        return not missed

    wait_until(all_have_been_caught, lambda: f"these catch it too: {missed}")


def test_a_twin_that_comes_back_is_caught():
    def reads(*values):
        return [Exchange("twins", [], at, at + 0.5, True, [seen]) for at, seen in enumerate(values)]

    assert CHECKS["twins"](reads(b"1", b"1", None, b"2")) is None
    assert "came back" in CHECKS["twins"](reads(b"1", None, b"1"))
