"""One run of clients against a new cluster, through every fault."""

from collections import Counter
from pathlib import Path
from typing import Any

from faults.nemesis import Nemesis
from faults.recorder import Recorder
from faults.testbed import FaultyCluster
from faults.tikv_transactions import TikvTransactors
from faults.transactions import Transactors

# What the clients must have seen. Of the commands, only those that hit are counted.
ENOUGH = Counter(get=2000, put=1000, swap=200, increment=200, renew=500, expiry=500, unknown=1)
ENOUGH_TRANSACTIONS = Counter(bank=300, append=300, twins=300)
ENOUGH_OF_TIKV = ENOUGH_TRANSACTIONS + Counter({"1pc": 20, "async_commit": 50, "2pc": 50})
MAX_ROUNDS = 10
# Logs are then cut and tables rewritten within a fault, so that nodes also return by snapshot.
# The safe point then moves within a fault too.
FLAGS = ("--reclaim-after", "4s", "--txn-history", "5s")


def run_trial(
    home: Path, shim: Path, histories: Path, txn_workloads: Path, seed: int, size: int
) -> Any:
    """The clients' verdict. The seed fixes the choices, but not how the processes interleave."""
    print(f"\nseed {seed}, {size} nodes; to repeat: ./dev faults seed {seed}")
    with FaultyCluster(home, shim, *FLAGS) as cluster:
        cluster.grow(size).split("i", "r")
        with (
            TikvTransactors(txn_workloads, cluster, seed) as tikv,
            Recorder(histories, cluster, seed) as recorder,
            Transactors(cluster, seed) as others,
        ):
            nemesis = Nemesis(cluster, recorder, seed)
            for _ in range(MAX_ROUNDS):
                nemesis.run_each_fault()
                lacking = (ENOUGH - recorder.tally()) + (ENOUGH_TRANSACTIONS - others.tally())
                lacking += ENOUGH_OF_TIKV - tikv.tally()
                if not lacking:
                    break
            assert not lacking, f"the clients saw too little: {lacking}"
            verdict = recorder.finish() | {"transaction_faults": others.finish()}
            verdict["tikv_faults"] = tikv.finish()
        cluster.wait_healthy()
    print("faults:", dict(nemesis.done))
    print("transactions:", dict(others.tally()))
    print("TiKV's transactions:", dict(tikv.tally()))
    print("verdict:", {name: value for name, value in verdict.items() if name != "examples"})
    print(*verdict["examples"], sep="\n")
    return verdict
