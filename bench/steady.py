"""What reclaiming costs and gains under steady writes, beside the compaction filter alone."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from statistics import mean

from bench import dataset
from bench.machine import allocated_bytes
from bench.process import sleep_until
from bench.report import Row, Section, Target, mib, times
from bench.resp import Command
from bench.servers import EbbKV
from bench.settings import Settings, progress

WRITES_PER_SECOND = 10_000
VALUE_BYTES = 512
RECORD_BYTES = len(dataset.scattered_key(0)) + VALUE_BYTES
MIN_TTL, MAX_TTL = 10, 60
TICKS_PER_SECOND = 20
AUDITS = 4
TARGET_AMPLIFICATION = 1.3
SUBJECTS = {EbbKV.name: (), "EbbKV, filter alone": ("--no-reclaim",)}


class Writer:
    """Writes at a fixed rate from one thread, and tells any thread how many bytes are live."""

    def __init__(self, server: EbbKV, per_second: int) -> None:
        self.server = server
        self.written = 0
        self._per_second = per_second
        self._random = random.Random(1)
        self._lock = threading.Lock()
        self._permanent = 0
        self._expiring_by_tick: dict[int, int] = {}

    def run(self, stop: threading.Event) -> None:
        started = time.time()
        with self.server.connect() as client:
            while not stop.wait(1 / TICKS_PER_SECOND):
                due = int((time.time() - started) * self._per_second)
                # After a stall, catch up by at most a second's writes at a time.
                count = min(due - self.written, self._per_second)
                with self._lock:
                    writes = [self._next_write() for _ in range(count)]
                client.write_all(writes)

    def live_bytes(self) -> int:
        now = _tick()
        with self._lock:
            expiring = sum(keys for tick, keys in self._expiring_by_tick.items() if tick > now)
            return (self._permanent + expiring) * RECORD_BYTES

    def _next_write(self) -> Command:
        key = dataset.scattered_key(self.written)
        write = ("SET", key, dataset.value_of(key, VALUE_BYTES))
        self.written += 1
        if self.written % 10 == 0:
            self._permanent += 1
            return write
        ttl = self._random.randint(MIN_TTL, MAX_TTL)
        deadline = _tick() + ttl * TICKS_PER_SECOND
        self._expiring_by_tick[deadline] = self._expiring_by_tick.get(deadline, 0) + 1
        return (*write, "EX", ttl)


def _tick() -> int:
    return int(time.time() * TICKS_PER_SECOND)


@dataclass(frozen=True)
class Audit:
    overdue_bytes: int
    allowed_overdue_bytes: int
    within_promise: bool


@dataclass
class Outcome:
    server: str
    disk_over_live: list[float] = field(default_factory=list)
    audits: list[Audit] = field(default_factory=list)
    writes_per_second: float = 0
    table_amplification: float = 0
    process_amplification: float = 0


def measure(settings: Settings) -> Section:
    rate, seconds = settings.scaled(WRITES_PER_SECOND), settings.steady_seconds
    progress(f"Writing {rate:,} keys a second to two nodes for {seconds} s")
    with ExitStack() as stack:
        writers = {
            label: Writer(stack.enter_context(EbbKV(settings, fsync=True, flags=flags)), rate)
            for label, flags in SUBJECTS.items()
        }
        pool = stack.enter_context(ThreadPoolExecutor(len(writers)))
        stop = threading.Event()
        stack.callback(stop.set)
        running = [pool.submit(writer.run, stop) for writer in writers.values()]
        outcomes = _observe(writers, seconds)
        stop.set()
        for writing in running:
            writing.result()

    method = (
        f"{rate:,} writes a second for {seconds} s to two nodes at once, at default settings: new "
        f"keys in random order with {VALUE_BYTES}-byte random values, 10% permanent and the rest "
        f"with TTLs of {MIN_TTL} to {MAX_TTL} s. In the second half, the directory's allocated "
        "size is divided by the live keys and values each second, and `ebbkv audit` runs at even "
        "intervals. Write amplification covers the whole run."
    )
    audits = outcomes[0].audits
    always = all(audit.within_promise for audit in audits)
    held = Target("Every audit finds the promise held", _held(audits), always)
    ratio = outcomes[0].table_amplification / outcomes[1].table_amplification
    goal = f"Write amplification of tables: at most {TARGET_AMPLIFICATION} x the filter alone"
    targets = [held, Target(goal, times(ratio), ratio <= TARGET_AMPLIFICATION)]
    return Section("Steady writes", method, [list(map(_row, outcomes))], targets, outcomes)


def _observe(writers: dict[str, Writer], seconds: int) -> list[Outcome]:
    started = time.time()
    outcomes = {label: Outcome(label) for label in writers}
    half = seconds // 2
    audit_seconds = {seconds - n * half // AUDITS for n in range(AUDITS)}
    for second in range(seconds - half, seconds + 1):
        sleep_until(started + second)
        for label, writer in writers.items():
            writer.server.process.check_running()
            ratio = allocated_bytes(writer.server.data) / writer.live_bytes()
            outcomes[label].disk_over_live.append(ratio)
        if second in audit_seconds:
            for label, writer in writers.items():
                found = writer.server.audit()
                audit = Audit(
                    found["overdue_bytes"], found["allowed_overdue_bytes"], found["within_promise"]
                )
                outcomes[label].audits.append(audit)
                progress(f"  {second} s, {label}: {_overdue(audit)} overdue")
    for label, writer in writers.items():
        outcome, server = outcomes[label], writer.server
        outcome.writes_per_second = writer.written / (time.time() - started)
        outcome.table_amplification = server.write_amplification()
        user_bytes = writer.written * RECORD_BYTES
        outcome.process_amplification = server.process.written_bytes() / user_bytes
    return list(outcomes.values())


def _overdue(audit: Audit) -> str:
    return f"{mib(audit.overdue_bytes)} of {mib(audit.allowed_overdue_bytes)}"


def _held(audits: list[Audit]) -> str:
    return f"{sum(audit.within_promise for audit in audits)} of {len(audits)}"


def _row(outcome: Outcome) -> Row:
    worst = max(outcome.audits, key=lambda audit: audit.overdue_bytes / audit.allowed_overdue_bytes)
    return {
        "Server": outcome.server,
        "Writes per second": f"{outcome.writes_per_second:,.0f}",
        "Mean over live bytes": times(mean(outcome.disk_over_live)),
        "Peak": times(max(outcome.disk_over_live)),
        "Write amp., tables": times(outcome.table_amplification),
        "Write amp., process": times(outcome.process_amplification),
        "Promise held": _held(outcome.audits),
        "Most overdue, of allowed": _overdue(worst),
    }
