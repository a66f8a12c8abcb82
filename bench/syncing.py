"""How fast `ebbkv sync` works off a backlog beside a MariaDB replica, and how far it lags."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench.clusters import EbbKVCluster
from bench.mariadb import MariaDB
from bench.process import Process, run, wait_for
from bench.report import Section, Target, rate_target
from bench.servers import EbbKV
from bench.settings import HOST, BenchError, Settings, progress
from bench.sync_source import CHANGES_PER_TRANSACTION, TABLES, Source

CHANGES = 1_000_000
LAG_SECONDS = 20
PROBE_SECONDS = 0.005
ONE, THREE = "EbbKV, one node", "EbbKV, three nodes"
# A replica that does not sync its log still resumes where its data stands.
REPLICAS = {
    f"MariaDB, {threads} threads, {how}": (threads, flush)
    for how, flush, counts in (("synced", 1, (16,)), ("not synced", 0, (2, 4, 16)))
    for threads in counts
}


def measure(settings: Settings) -> Section:
    changes = settings.scaled(CHANGES) // CHANGES_PER_TRANSACTION * CHANGES_PER_TRANSACTION
    with Source(settings, changes // TABLES) as source:
        dump, loaded = settings.scratch / "source.sql", source.gtid()
        source.dump(dump)
        source.make_backlog(changes // CHANGES_PER_TRANSACTION)
        trials = {name: changes / _replica(settings, source, loaded, name) for name in REPLICAS}
        best = max(trials, key=lambda name: trials[name])
        rates = {name: [rate] for name, rate in trials.items()} | {ONE: [], THREE: [], best: []}
        for _ in range(settings.rounds):
            with EbbKV(settings, fsync=True) as node:
                rates[ONE].append(changes / _catch_up(node, source, dump, changes))
            with EbbKVCluster(settings) as cluster:
                rates[THREE].append(changes / _catch_up(cluster.nodes[0], source, dump, changes))
            rates[best].append(changes / _replica(settings, source, loaded, best))
        with EbbKV(settings, fsync=True) as node:
            asked = median(rates[ONE]) / 2
            achieved, lags = _lags(node, source, asked)

    p99 = lags[len(lags) * 99 // 100]
    rate_rows = [
        {"Server": name, "Row changes a second": f"{median(each):,.0f}"}
        for name, each in rates.items()
    ]
    lag_row = {
        "Row changes a second, asked": f"{asked:,.0f}",
        "Made": f"{achieved:,.0f}",
        "Median lag": f"{median(lags) * 1000:.0f} ms",
        "p99": f"{p99 * 1000:.0f} ms",
    }
    targets = [
        *(
            rate_target(name, 2, rates[name], rates[best], "the fastest replica")
            for name in (ONE, THREE)
        ),
        Target(
            "p99 lag under 500 ms at half the rate",
            f"{p99 * 1000:.0f} ms",
            p99 < 0.5 and achieved > 0.95 * asked,
        ),
    ]
    measurements = {"rates": rates, "p99": p99, "achieved": achieved}
    return Section("Sync", _method(changes), [rate_rows, [lag_row]], targets, measurements)


def _replica(settings: Settings, source: Source, loaded: str, name: str) -> float:
    threads, flush = REPLICAS[name]
    flags = (f"--slave-parallel-threads={threads}", f"--innodb-flush-log-at-trx-commit={flush}")
    with MariaDB(settings, "--server-id=2", "--slave-parallel-max-queued=16M", *flags) as replica:
        replica.ask(f"""CHANGE MASTER TO MASTER_HOST = '{HOST}', MASTER_PORT = {source.port},
            MASTER_USER = 'root', MASTER_USE_GTID = slave_pos;
            START SLAVE UNTIL master_gtid_pos = '{loaded}'; DO MASTER_GTID_WAIT('{loaded}');
            STOP SLAVE""")
        end, began = source.gtid(), time.monotonic()
        if replica.ask(f"START SLAVE; SELECT MASTER_GTID_WAIT('{end}', 1800)") != "0":
            raise BenchError(f"{name} did not catch up")
        seconds = time.monotonic() - began
    progress(f"  {name}: {seconds:.1f} s")
    return seconds


@contextmanager
def _syncing(node: EbbKV, source: Source, *flags: str) -> Iterator[Process]:
    """The copy has to equal the source at the end."""
    aim = ["--from", source.url, "--addr", f"{HOST}:{node.grpc_port}", "--temp-dir", str(node.home)]
    sync = Process([str(node.program()), "sync", *aim, *flags], node.home / "sync.log")
    try:
        yield sync
        run([node.program(), "sync", "verify", *aim], timeout=None)
    finally:
        sync.kill()


def _await_rows(node: EbbKV, sync: Process, rows: int) -> None:
    def has_them() -> bool:
        sync.check_running()
        sources = [source for one in node.ask("sync", "list")["syncs"] for source in one["sources"]]
        return any(each["phase"] == "following" and each["rows"] >= rows for each in sources)

    wait_for(has_them, "the sync to catch up")


def _catch_up(node: EbbKV, source: Source, dump: Path, changes: int) -> float:
    """From the start of the process until its stored checkpoint is at the end."""
    run([node.program(), "import", dump, "--addr", f"{HOST}:{node.grpc_port}"], timeout=None)
    began = time.monotonic()
    with _syncing(node, source, "--from-dump", str(dump)) as sync:
        _await_rows(node, sync, changes)
        seconds = time.monotonic() - began
    progress(f"  EbbKV: {seconds:.1f} s")
    return seconds


def _lags(node: EbbKV, source: Source, per_second: float) -> tuple[float, list[float]]:
    """The rate that the source reached, and how old the copy's probe was at each look, sorted."""
    lags = []
    with _syncing(node, source) as sync, node.connect() as client:
        _await_rows(node, sync, 0)
        began = time.monotonic()
        with subprocess.Popen(source.paced_load(per_second, LAG_SECONDS)) as load:
            while load.poll() is None:
                value = client.call("GET", "b:probe:1")
                assert isinstance(value, bytes)
                if made := json.loads(value)["made"]:
                    lags.append(time.time() - made)
                time.sleep(PROBE_SECONDS)
        achieved = per_second * LAG_SECONDS / (time.monotonic() - began)
        if load.returncode != 0:
            raise BenchError("the load on the source failed")
    return achieved, sorted(lags)


def _method(changes: int) -> str:
    return f"""\
A MariaDB has {changes:,} rows of 190 bytes in {TABLES} tables, and a backlog of as many row
changes: transactions of two updates, a delete and an insert, on random rows. Each turn begins with
the rows, and ends once the backlog is applied. EbbKV syncs every write, and is verified afterwards.
The replica applies in optimistic parallel mode, with no binlog of its own; the fastest of its
settings takes part in the rounds. For the lag, the source updates runs of rows a hundred times a
second for {LAG_SECONDS} s, at half of one node's rate, and stamps a row in each transaction. A
client reads the age of that stamp in the copy every {PROBE_SECONDS * 1000:.0f} ms."""
