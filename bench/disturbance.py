"""What a running reclaim does to the latency of reads and writes."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from bench import dataset, race
from bench.generator import generate
from bench.process import sleep_until, wait_for
from bench.report import Section, Target, times
from bench.servers import EbbKV
from bench.settings import BenchError, Settings, progress

KEYS = 3_000_000
VALUE_BYTES = 512
TTL_SECONDS = 45
AFTER_SECONDS = 5
PER_SECOND = 5000
CLIENTS = 10
TARGET = 2
COMMANDS = {
    "GET": ("GET", dataset.NUMBERED_KEY_PATTERN),
    "SET": ("SET", f"new-{dataset.NUMBERED_KEY_PATTERN}", "__data__", "EX", 3600),
}


@dataclass(frozen=True)
class Turn:
    reclaims: bool
    p99_ms: dict[str, float]


def measure(settings: Settings) -> Section:
    ttl = max(2, round(TTL_SECONDS * settings.scale))
    data = dataset.with_enough_ttl(partial(_prepare, settings), ttl)
    turns = [
        _turn(settings, data, reclaims=bool(index))
        for number in range(settings.rounds)
        for index in race.turn_order(number, 2)
    ]
    rows, targets = [], []
    for name in COMMANDS:
        idle, busy = ([t.p99_ms[name] for t in turns if t.reclaims == on] for on in (False, True))
        rows.append({"Command": name, "p99 without": _spread(idle), "p99 during": _spread(busy)})
        ratio = median(busy) / median(idle)
        goal = f"{name}: p99 at most {TARGET} x that without"
        targets.append(Target(goal, times(ratio), ratio <= TARGET))
    method = (
        f"{settings.scaled(KEYS):,} keys with {VALUE_BYTES}-byte random values, of which every "
        "other has expired and is overdue. Each turn starts a node on a copy of them, with or "
        f"without `--no-reclaim`. For {settings.seconds} s, {CLIENTS} clients send {PER_SECOND:,} "
        f"GETs a second, and as many send synced SETs. Reclaim, at its default rate, must have "
        f"begun before and not be done after. Medians of {settings.rounds} alternating turns."
    )
    return Section("Latency during reclaim", method, [rows], targets, turns)


def _prepare(settings: Settings, ttl: int) -> Path:
    count = settings.scaled(KEYS)
    progress(f"Loading {count:,} keys")
    with EbbKV(settings, flags=["--no-reclaim"]) as server:
        started = time.time()
        expiries = [(), ("EXAT", int(started) + ttl)]
        numbers = (dataset.shuffled(number, count) for number in range(count))
        writes = ((dataset.numbered_key(number), expiries[number % 2]) for number in numbers)
        with server.connect() as client:
            client.write_all(
                ("SET", key, dataset.value_of(key, VALUE_BYTES), *expiry) for key, expiry in writes
            )
        server.restart()
        server.process.wait_until_quiet()
        server.process.stop()
        if (took := time.time() - started) >= ttl - 1:
            raise dataset.ExpiredEarlyError(took)
        sleep_until(started + ttl + AFTER_SECONDS)
        return server.data.rename(settings.scratch / "half-expired")


def _turn(settings: Settings, data: Path, *, reclaims: bool) -> Turn:
    flags = ["--reclaim-after", f"{AFTER_SECONDS}s", *([] if reclaims else ["--no-reclaim"])]
    node = EbbKV(settings, fsync=True, flags=flags, copy_of=data)
    os.sync()
    with node, ThreadPoolExecutor() as pool:
        if reclaims:
            before = node.process.written_bytes()
            wait_for(lambda: node.process.written_bytes() > before + (4 << 20), "reclaim to begin")
        load = ("-c", CLIENTS, "-d", VALUE_BYTES, "-r", settings.scaled(KEYS), "--rps", PER_SECOND)
        run = partial(generate, node, (*load, "--duration", settings.seconds))
        p99 = [result.p99_ms for result in pool.map(run, COMMANDS.values())]
        if not any(problem["kind"] == "reclaim_overdue" for problem in node.status()["problems"]):
            raise BenchError("reclaim was done before the turn; raise --scale, or lower --seconds")
    progress(f"  reclaim {'on' if reclaims else 'off'}: {p99} ms")
    return Turn(reclaims, dict(zip(COMMANDS, p99, strict=True)))


def _spread(values: list[float]) -> str:
    return f"{median(values):.2f} ms ({min(values):.2f} to {max(values):.2f})"
