"""Promises 2, 4 and 5 under faults. $EBBKV_SEEDS runs each of its seeds on three nodes and five."""

import os
import random

import pytest

from faults.recorder import go
from faults.trial import run_trial

SEEDS = [int(seed) for seed in os.environ.get("EBBKV_SEEDS", "").split()]
TRIALS = [(seed, size) for seed in SEEDS for size in (3, 5)] or [(None, 3)]


def test_the_model_tells_good_histories_from_bad():
    go("test", "./...")


@pytest.mark.parametrize(("seed", "size"), TRIALS)
def test_each_key_is_linearizable_with_expiry(tmp_path, shim, histories, seed, size):
    seed = random.randrange(10**6) if seed is None else seed
    verdict = run_trial(tmp_path, shim, histories, seed, size)
    assert verdict["illegal"] == 0, f"seed {seed}: see the histories in the output"
    assert verdict["undecided"] == 0
    assert verdict["errors"] == {}
