"""Disk still in use after most keys of an idle store have expired."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from bench import dataset
from bench.machine import allocated_bytes
from bench.process import sleep_until
from bench.report import Chart, Row, Section, Target, mib, times
from bench.resp import Command
from bench.servers import EbbKV, Kvrocks, Peer, Server, Valkey
from bench.settings import MIB, Settings, progress

KEYS = 1_000_000
VALUE_BYTES = 512
RECORD_BYTES = len(dataset.scattered_key(0)) + VALUE_BYTES
SHORT_TTL_SECONDS = 25
LONG_TTL_SECONDS = 30 * 24 * 3600
IDLE_SECONDS = 10
PROMISE = ("--reclaim-after", "5s", "--reclaim-slack", "10%")
TARGET_RATIO = 1.2
TARGET_ALLOWANCE = 8 * MIB


@dataclass(frozen=True)
class Subject:
    label: str
    kind: type[Server]
    flags: tuple[str, ...] = ()


SUBJECTS = {
    "ebbkv": [
        Subject(EbbKV.name, EbbKV, PROMISE),
        Subject("EbbKV, filter alone", EbbKV, (*PROMISE, "--no-reclaim")),
    ],
    # Its compaction checker is otherwise off, or runs only at night.
    "kvrocks": [Subject(Kvrocks.name, Kvrocks, ("--compaction-checker-cron", "* * * * *"))],
    "valkey": [Subject(Valkey.name, Valkey)],
}


@dataclass(frozen=True)
class Outcome:
    server: str
    ttl_seconds: int
    live_bytes: int
    loaded_disk_bytes: int
    disk_bytes: int
    disk_bytes_after_command: int | None
    table_amplification: float | None
    process_amplification: float


def measure(settings: Settings) -> Section:
    ttl = max(2, round(SHORT_TTL_SECONDS * settings.scale))
    outcomes = [
        dataset.with_enough_ttl(partial(_load_and_idle, settings, subject), ttl)
        for server in settings.servers
        for subject in SUBJECTS[server]
    ]
    method = (
        f"{settings.scaled(KEYS):,} keys in random order with {VALUE_BYTES}-byte random values: "
        "90% with a short TTL, 9% permanent and 1% for 30 days, interleaved; then idle. Sizes are "
        f"the directory's allocated blocks, {IDLE_SECONDS} s after the last expiry, over "
        f"{mib(outcomes[0].live_bytes)} of live keys and values, all of which are then read back. "
        f"EbbKV runs with `{' '.join(PROMISE)}`, and Kvrocks without its WAL archive. The last "
        "size follows a manual COMPACT or BGREWRITEAOF. Write amplification counts flushes and "
        "compactions (tables), or all that the process wrote, its log of writes included."
    )
    targets = [_target(outcome) for outcome in outcomes if outcome.server == EbbKV.name]
    bars = {outcome.server: outcome.disk_bytes / outcome.live_bytes for outcome in outcomes}
    chart = Chart("Disk over live bytes", bars)
    return Section("Reclaim", method, [list(map(_row, outcomes))], targets, outcomes, chart)


def _writes(count: int, ttl: int) -> Iterator[Command]:
    for number in range(count):
        key = dataset.scattered_key(number)
        write = ("SET", key, dataset.value_of(key, VALUE_BYTES))
        if number % 10:
            yield (*write, "EX", ttl)
        elif number % 100:
            yield write
        else:
            yield (*write, "EX", LONG_TTL_SECONDS)


def _load_and_idle(settings: Settings, subject: Subject, ttl: int) -> Outcome:
    count = settings.scaled(KEYS)
    live_keys = [dataset.scattered_key(number) for number in range(0, count, 10)]
    expired_sample = [dataset.scattered_key(number) for number in range(1, count, 100)]
    progress(f"{subject.label}: loading {count:,} keys")
    with subject.kind(settings, flags=subject.flags) as server, server.connect() as client:
        started = time.time()
        client.write_all(_writes(count, ttl))
        loaded = time.time()
        if loaded - started >= ttl:
            raise dataset.ExpiredEarlyError(loaded - started)
        loaded_disk = allocated_bytes(server.data)
        progress(f"  {mib(loaded_disk)} in {loaded - started:.0f} s; idle {ttl + IDLE_SECONDS} s")
        sleep_until(loaded + ttl + IDLE_SECONDS)

        disk = allocated_bytes(server.data)
        written = server.process.written_bytes()
        table_amplification = server.write_amplification() if isinstance(server, EbbKV) else None
        dataset.check_values(client, live_keys, VALUE_BYTES)
        dataset.check_gone(client, expired_sample)
        return Outcome(
            server=subject.label,
            ttl_seconds=ttl,
            live_bytes=len(live_keys) * RECORD_BYTES,
            loaded_disk_bytes=loaded_disk,
            disk_bytes=disk,
            disk_bytes_after_command=_compacted_size(server) if isinstance(server, Peer) else None,
            table_amplification=table_amplification,
            process_amplification=written / (count * RECORD_BYTES),
        )


def _compacted_size(peer: Peer) -> int:
    peer.compact()
    time.sleep(1)  # Both peers delete the old files in the background.
    return allocated_bytes(peer.data)


def _row(outcome: Outcome) -> Row:
    manual = outcome.disk_bytes_after_command
    return {
        "Server": outcome.server,
        "TTL": f"{outcome.ttl_seconds} s",
        "Loaded": mib(outcome.loaded_disk_bytes),
        "After expiry": mib(outcome.disk_bytes),
        "Over live bytes": times(outcome.disk_bytes / outcome.live_bytes),
        "After a manual command": times(manual and manual / outcome.live_bytes),
        "Write amp., tables": times(outcome.table_amplification),
        "Write amp., process": times(outcome.process_amplification),
    }


def _target(outcome: Outcome) -> Target:
    limit = TARGET_RATIO * outcome.live_bytes + TARGET_ALLOWANCE
    return Target(
        f"At most {TARGET_RATIO} x live bytes + {TARGET_ALLOWANCE // MIB} MiB = {mib(limit)}",
        mib(outcome.disk_bytes),
        outcome.disk_bytes <= limit,
    )
