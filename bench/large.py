"""Reads, and resident memory, with ten times as much data as the memory budget."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import accumulate
from random import Random
from statistics import median

from bench import dataset, machine, race, replay
from bench.report import Chart, Row, Section, Target, mib, rate_target, times
from bench.servers import EbbKV, Kvrocks, Peer, Server
from bench.settings import MIB, Settings, progress

MEMORY_MIB = 256
VALUE_BYTES = 512
RECORD_BYTES = len(dataset.scattered_key(0)) + VALUE_BYTES
KEYS = 10 * MEMORY_MIB * MIB // RECORD_BYTES
READS_PER_TURN = 250_000
PIPELINE = 16
ZIPF_EXPONENT = 0.99
TARGET_RATE = 1.2
TARGET_MEMORY = 1.3

type Trace = Callable[[], list[replay.Pipeline]]


@dataclass
class Outcome:
    server: str
    workers: list[str] = field(default_factory=list)
    peak_loading_bytes: int = 0
    peak_reading_bytes: int = 0
    rates: dict[str, list[float]] = field(default_factory=dict)


def measure(settings: Settings) -> Section:
    count, reads = settings.scaled(KEYS), settings.scaled(READS_PER_TURN)
    traces = _traces(count, reads)
    with ExitStack() as stack:
        servers = [
            stack.enter_context(kind(settings, flags=kind.reading_flags, memory_mib=MEMORY_MIB))
            for kind in (EbbKV, Kvrocks)
        ]
        outcomes = [_load(server, count) for server in servers]
        for name, trace in traces.items():
            _tune(servers[1], trace, settings.fixed_workers.get("kvrocks"))
            # The first round fills the caches.
            for number in range(settings.rounds + 1):
                pipelines = trace()
                for index in race.turn_order(number, len(servers)):
                    rate = reads / _turn(servers[index], pipelines)
                    if number > 0:
                        outcomes[index].rates.setdefault(name, []).append(rate)
                    progress(f"  {name}, {servers[index].name}: {rate:,.0f}")
            for server, outcome in zip(servers, outcomes, strict=True):
                outcome.workers.append(str(server.workers or "default"))
                peak = server.process.peak_resident_bytes()
                outcome.peak_reading_bytes = max(outcome.peak_reading_bytes, peak)

    method = (
        f"{count:,} keys with TTLs and {VALUE_BYTES}-byte random values, which is "
        f"{mib(count * RECORD_BYTES)}, for servers with {MEMORY_MIB} MiB. After loading, Kvrocks "
        "is compacted by its command, and both are restarted and left until they are quiet. "
        "Both have blocks of 4 KiB and RocksDB's HyperClock cache. "
        f"{race.CLIENTS} clients send pipelines of {PIPELINE} GETs, for the same keys to both; "
        f"Zipf's exponent is {ZIPF_EXPONENT}. Medians of {settings.rounds} alternating turns of "
        f"{reads:,} reads, after one to fill the caches. The tables are read into the kernel's "
        "cache before each turn, so this does not measure the disk."
    )
    ours, theirs = outcomes
    targets = [
        rate_target(f"{name} reads", TARGET_RATE, ours.rates[name], theirs.rates[name])
        for name in traces
    ]
    used = max(ours.peak_loading_bytes, ours.peak_reading_bytes) / (MEMORY_MIB * MIB)
    goal = f"Resident memory: at most {TARGET_MEMORY} x the budget"
    targets.append(Target(goal, times(used), used <= TARGET_MEMORY))
    bars = {
        f"{name}, {o.server}": median(o.rates[name]) / 1000 for name in traces for o in outcomes
    }
    chart = Chart("Thousands of reads a second", bars)
    return Section(
        "Ten times the memory", method, [list(map(_row, outcomes))], targets, outcomes, chart
    )


def _traces(count: int, reads: int) -> dict[str, Trace]:
    """Each gives other keys each time."""
    random = Random(1)
    zipf = list(accumulate(rank**-ZIPF_EXPONENT for rank in range(1, count + 1)))

    def trace(weights: list[float] | None) -> list[replay.Pipeline]:
        numbers = random.choices(range(count), cum_weights=weights, k=reads)
        # Popular keys are neither neighbours, nor written at the same time.
        keys = (dataset.scattered_key(dataset.shuffled(number, count)) for number in numbers)
        return replay.prepare(keys, VALUE_BYTES, PIPELINE)

    return {"Uniform": lambda: trace(None), "Zipfian": lambda: trace(zipf)}


def _load(server: Server, count: int) -> Outcome:
    progress(f"{server.name}: loading {count:,} keys")
    with server.connect() as client:
        keys = map(dataset.scattered_key, range(count))
        client.write_all(("SET", k, dataset.value_of(k, VALUE_BYTES), "EX", 86400) for k in keys)
    if isinstance(server, Peer):
        server.compact()
    server.process.wait_until_quiet()
    outcome = Outcome(server.name, peak_loading_bytes=server.process.peak_resident_bytes())
    server.restart()
    server.process.wait_until_quiet()
    server.process.pause()
    return outcome


def _tune(peer: Server, trace: Trace, fixed: int | None) -> None:
    """Leaves it running with its best number of workers."""

    def use(workers: int) -> None:
        peer.workers = workers
        peer.process.resume()
        peer.restart()
        peer.process.pause()

    def seconds_with(workers: int) -> float:
        use(workers)
        return min(_turn(peer, trace()) for _ in range(2))

    use(fixed or min(Kvrocks.trial_workers, key=seconds_with))


def _turn(server: Server, pipelines: list[replay.Pipeline]) -> float:
    os.sync()
    machine.read_through(server.data)
    server.process.resume()
    seconds = replay.replay(server.port, pipelines, race.CLIENTS)
    server.process.pause()
    return seconds


def _row(outcome: Outcome) -> Row:
    return {
        "Server": outcome.server,
        "Workers": ", ".join(dict.fromkeys(outcome.workers)),
        **{f"{name}, per second": f"{median(r):,.0f}" for name, r in outcome.rates.items()},
        "Peak memory, loading": mib(outcome.peak_loading_bytes),
        "Reading": mib(outcome.peak_reading_bytes),
    }
