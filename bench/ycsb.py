"""YCSB's workloads A, B and C: EbbKV through TiKV's client, beside Kvrocks at its best."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import product

from bench.go_ycsb import DEFAULT_CONNECTIONS, Driver
from bench.race import further_counts
from bench.report import Row, Section, Target, rate_target, times
from bench.servers import MEMORY_MIB, SERVERS, Kvrocks
from bench.settings import Settings, progress
from bench.ycsb_race import Entrant, Result, Track, Workload

RECORDS = 50_000
WORKLOADS = {
    "a": Workload("a"),
    "b": Workload("b"),
    "c": Workload("c"),
    "a-fsync": Workload("a", fsync=True),
}
# The Redis driver has a third, json, but Kvrocks refuses the way in which it inserts those.
DATA_TYPES = ("hash", "string")

type Trial = Callable[[list[Entrant]], list[Result[Entrant]]]


def measure(settings: Settings) -> Section:
    settings = settings.for_ycsb()
    records = settings.scaled(RECORDS)
    rows: list[Row] = []
    targets: list[Target] = []
    measurements = {}
    with ExitStack() as stack:
        track = Track(settings, records, stack)
        for name, threads in product(settings.ycsb_workloads, settings.ycsb_threads):
            workload = WORKLOADS[name]
            title = f"{workload.title}, {threads} threads"
            trials: list[Result[Entrant]] = []
            if settings.ycsb_quick:
                tuned, peer = _raw(1)[0], _kvrocks(settings.fixed_workers.get("kvrocks", 2))[0]
            else:
                progress(f"{title}: trials")
                best = partial(_best, partial(track.trial, workload, threads), trials)
                tuned = best(_raw, [1, 4], DEFAULT_CONNECTIONS // 2)
                peer = best(_kvrocks, *_worker_counts(settings, workload, threads))

            progress(f"{title}: measuring")
            default, over_redis = (
                Entrant("ebbkv", Driver("raw")),
                Entrant("ebbkv", Driver("string")),
            )
            results = track.race(workload, threads, [default, tuned, over_redis, peer])
            rows += (_row(workload, threads, result, results[-1]) for result in results)
            targets += (_target(title, result, results[-1]) for result in results[:2])
            measurements[f"{name}/{threads}"] = {"trials": trials, "results": results}
    return Section("YCSB", _method(settings, records), [rows], targets, measurements)


def _raw(connections: int) -> list[Entrant]:
    return [Entrant("ebbkv", Driver("raw", connections))]


def _kvrocks(workers: int) -> list[Entrant]:
    return [Entrant("kvrocks", Driver(data_type), workers) for data_type in DATA_TYPES]


def _worker_counts(settings: Settings, workload: Workload, threads: int) -> tuple[list[int], int]:
    """The counts to try first, and the most to go on to."""
    if fixed := settings.fixed_workers.get("kvrocks"):
        return [fixed], fixed
    if workload.fsync:  # A worker waits for its sync, so only many of them can share one.
        counts = {min(max(1, threads // share), Kvrocks.max_workers) for share in (8, 2, 1)}
        return sorted(counts), Kvrocks.max_workers
    return list(Kvrocks.trial_workers), Kvrocks.max_workers


def _best(
    trial: Trial,
    log: list[Result[Entrant]],
    variants: Callable[[int], list[Entrant]],
    counts: list[int],
    limit: int,
) -> Entrant:
    """The fastest variant at any of the counts, or at higher ones. Adds every trial to `log`."""
    while True:
        count_of = {entrant: count for count in counts for entrant in variants(count)}
        results = trial(list(count_of))
        log += results
        winner = max(results, key=lambda result: result.per_second).entrant
        if not (counts := further_counts(counts, count_of[winner], limit)):
            return winner


def _row(
    workload: Workload, threads: int, result: Result[Entrant], kvrocks: Result[Entrant]
) -> Row:
    return {
        "Workload": workload.title,
        "Threads": str(threads),
        "Server": SERVERS[result.entrant.server].name,
        "Driver and setting": result.entrant.setup,
        **result.columns(),
        "This / Kvrocks": times(
            None if result is kvrocks else result.per_second / kvrocks.per_second
        ),
    }


def _target(title: str, ours: Result[Entrant], kvrocks: Result[Entrant]) -> Target:
    subject = f"{title}, conncount {ours.entrant.driver.connections}"
    return rate_target(subject, 1, ours.rates, kvrocks.rates)


def _method(settings: Settings, records: int) -> str:
    tuning = (
        "This was a quick run, without trials, so Kvrocks may not be at its best."
        if settings.ycsb_quick
        else "The other conncount and Kvrocks' data type (hash or string) are the best of short "
        "trials" + ("." if "kvrocks" in settings.fixed_workers else ", as are its workers.")
    )
    return (
        f"go-ycsb on the same machine, with its own workload files: {records:,} records of ten "
        "100-byte fields, chosen uniformly, from warm caches after a restart. A updates one field "
        "in 50% of its operations, B in 5% and C in none; the rest read a record. An update is one "
        "HSET for a hash, but a read and a write of the whole record for a raw value or a string. "
        f"Every server has {MEMORY_MIB} MiB and logs each write, with an fsync before the reply "
        f"only where stated. Medians of {settings.ycsb_rounds} alternating turns of about "
        f"{settings.seconds} s, each with new connections; a server is paused outside its turns. "
        "CPU is per operation. The Redis driver has a connection for each thread, and the TiKV "
        f"driver's conncount is {DEFAULT_CONNECTIONS} by default. {tuning}"
    )
