"""Throughput of SET with a TTL and of GET, with each peer at its best worker count."""

from statistics import median

from bench import race
from bench.race import Entrant, Result, Track, Workload
from bench.report import Chart, Row, Section, Target, rate_target, times
from bench.servers import MEMORY_MIB, SERVERS, EbbKV, Kvrocks, Peer
from bench.settings import Settings, progress

PIPELINE = 16
TRIAL_ROUNDS = 2
TRIAL_SECONDS = 1

WORKLOADS = {
    "set": Workload("SET", target=1.3),
    "set-pipelined": Workload("SET, pipelined", target=2.5, pipeline=PIPELINE),
    "get": Workload("GET", target=1.3, reads=True),
    "get-pipelined": Workload("GET, pipelined", target=2, reads=True, pipeline=PIPELINE),
    "set-fsync": Workload("SET, fsynced", target=4, fsync=True),
}


def measure(settings: Settings) -> Section:
    track = Track(settings)
    rows: list[Row] = []
    targets: list[Target] = []
    measurements = {}
    bars: dict[str, float] = {}
    for name in settings.workloads:
        workload = WORKLOADS[name]
        entrants: list[Entrant] = []
        trials: list[Result] = []
        for server in settings.servers:
            kind, workers = SERVERS[server], settings.fixed_workers.get(server)
            if issubclass(kind, Peer) and workers is None:
                progress(f"{workload.title}: trying {kind.name}'s worker counts")
                workers = _best_workers(track, workload, kind, trials)
            entrants.append((kind, workers))
        progress(f"{workload.title}: measuring")
        results = track.race(workload, entrants, settings.rounds, settings.seconds)
        by_server = {result.server: result for result in results}
        ours, kvrocks = by_server.get(EbbKV.name), by_server.get(Kvrocks.name)
        rows += (_row(workload, result, ours) for result in results)
        if ours and kvrocks:
            targets.append(rate_target(workload.title, workload.target, ours.rates, kvrocks.rates))
        bars |= {f"{workload.title}: {r.server}": r.per_second / 1000 for r in results}
        measurements[name] = {"trials": trials, "results": results}
    chart = Chart("Thousands a second", bars)
    return Section("Speed", _method(settings), [rows], targets, measurements, chart)


def _best_workers(track: Track, workload: Workload, peer: type[Peer], log: list[Result]) -> int:
    """Goes on to higher counts for as long as the highest wins. Adds every trial to `log`."""
    counts = list(peer.trial_workers)
    while True:
        results = track.race(workload, [(peer, n) for n in counts], TRIAL_ROUNDS, TRIAL_SECONDS)
        log += results
        _, best = max(zip((result.per_second for result in results), counts, strict=True))
        if not (counts := race.further_counts(counts, best, peer.max_workers)):
            return best


def _row(workload: Workload, result: Result, ours: Result | None) -> Row:
    turns, rates = result.turns, result.rates
    ratio = ours.per_second / result.per_second if ours and ours is not result else None
    return {
        "Workload": workload.title,
        "Server": result.server,
        "Workers": str(result.workers or "default"),
        "Per second": f"{result.per_second:,.0f}",
        "Range": f"{min(rates):,.0f} to {max(rates):,.0f}",
        "p99": f"{median(turn.p99_ms for turn in turns):.2f} ms",
        "CPU per operation": f"{median(turn.cpu_us_per_operation for turn in turns):.1f} µs",
        "EbbKV / this": times(ratio),
    }


def _method(settings: Settings) -> str:
    return (
        f"valkey-benchmark on the same machine: {race.CLIENTS} clients, {race.VALUE_BYTES}-byte "
        f"values, pipelines of {PIPELINE}. SET gives a TTL to random keys out of "
        f"{settings.scaled(race.WRITE_KEYS):,}. GET reads {settings.scaled(race.READ_KEYS):,} "
        "keys with TTLs, all hits, from warm caches after a restart. Every server has "
        f"{MEMORY_MIB} MiB and logs each write, with an fsync before the reply only where stated. "
        "SET repeats one value, and EbbKV and Kvrocks both compress their tables with LZ4. "
        "For GET, both have blocks of 4 KiB and RocksDB's HyperClock cache. "
        f"Medians of {settings.rounds} alternating turns of {settings.seconds} s; a server is "
        "paused outside its turns. A peer's workers (Valkey: I/O threads) are "
        + ("set by hand or " if settings.fixed_workers else "")
        + "the best of short trials."
    )
