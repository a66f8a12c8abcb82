"""Whether expired data that is still on disk slows down the calls that meet it."""

import time
from dataclasses import dataclass
from functools import partial
from statistics import median, quantiles

from bench import dataset
from bench.generator import generate
from bench.process import sleep_until
from bench.report import Row, Section, Target, times
from bench.resp import Argument, Client, Reply
from bench.servers import EbbKV
from bench.settings import MIB, BenchError, Settings, progress

EXPIRED_KEYS = 5_000_000
LIVE_KEYS = [b"live:%d" % number for number in range(10)]  # They sort after the expired ones.
SCAN_TTL_SECONDS = 35
SCAN_COUNTS = (10, 1000)
SCAN_PATIENCE_SECONDS = 120
SCAN_TARGET_MS = 50

ORDINARY_KEYS = 20_000
ORDINARY_BYTES = 512
LARGE_BYTES = 8 * MIB
LARGE_TTL_SECONDS = 3
READ_ROUNDS = 25
READS_PER_TURN = 200
BASELINE = "Ordinary keys"
GET_TARGET_RATIO = 2


@dataclass(frozen=True)
class Timing:
    what: str
    calls: int
    first_ms: float
    median_ms: float
    p99_ms: float
    slowest_ms: float

    @classmethod
    def of(cls, what: str, ms: list[float]) -> "Timing":
        p99 = quantiles(ms, n=100, method="inclusive")[-1] if len(ms) > 1 else ms[0]
        return cls(what, len(ms), ms[0], median(ms), p99, max(ms))

    def row(self, heading: str) -> Row:
        return {
            heading: self.what,
            "Calls": f"{self.calls:,}",
            "First": f"{self.first_ms:.3f} ms",
            "Median": f"{self.median_ms:.3f} ms",
            "p99": f"{self.p99_ms:.3f} ms",
            "Slowest": f"{self.slowest_ms:.3f} ms",
        }


def measure(settings: Settings) -> Section:
    scan_ttl = max(3, round(SCAN_TTL_SECONDS * settings.scale))
    scans = dataset.with_enough_ttl(partial(_scan_past_expired_keys, settings), scan_ttl)
    gets = dataset.with_enough_ttl(partial(_get_around_large_value, settings), LARGE_TTL_SECONDS)

    slowest = max(scan.slowest_ms for scan in scans)
    goal = f"Every SCAN call within {SCAN_TARGET_MS} ms"
    targets = [Target(goal, f"{slowest:.1f} ms", slowest <= SCAN_TARGET_MS)]
    ordinary, *others = gets
    for timing in others:
        ratio = timing.p99_ms / ordinary.p99_ms
        goal = f"{timing.what}: p99 at most {GET_TARGET_RATIO} x ordinary"
        targets.append(Target(goal, times(ratio), ratio <= GET_TARGET_RATIO))
    method = (
        "EbbKV with `--no-reclaim`, restarted before the deadline so that the expired data lies in "
        "tables, which an audit confirms afterwards. Times are round trips of one Python client. "
        f"SCAN passes {settings.scaled(EXPIRED_KEYS):,} expired keys to reach {len(LIVE_KEYS)} "
        f"live ones. GET reads an expired value of {LARGE_BYTES // MIB} MiB, the live keys on "
        "either side of it and two distant ones, in alternating turns; all but the first reads "
        "find warm caches."
    )
    tables = [[scan.row("SCAN") for scan in scans], [get.row("GET") for get in gets]]
    return Section("Latency", method, tables, targets, {"scan": scans, "get": gets})


def _scan_past_expired_keys(settings: Settings, ttl: int) -> list[Timing]:
    count = settings.scaled(EXPIRED_KEYS)
    progress(f"SCAN: loading {count:,} keys that expire in {ttl} s")
    with EbbKV(settings, flags=["--no-reclaim"]) as server:
        started = time.time()
        generate(
            server,
            ("-c", 4, "-P", 250, "-n", count, "-r", count, "--sequential"),
            ("SET", dataset.NUMBERED_KEY_PATTERN, "value", "PXAT", int((started + ttl) * 1000)),
        )
        with server.connect() as client:
            client.write_all(("SET", key, "value") for key in LIVE_KEYS)
        _flush_then_expire(server, started, ttl)
        with server.connect() as client:
            timings = [_scan(client, per_call) for per_call in SCAN_COUNTS]
        _check_still_stored(server, count * len(dataset.numbered_key(0) + b"value"))
        return timings


def _scan(client: Client, per_call: int) -> Timing:
    give_up = time.monotonic() + SCAN_PATIENCE_SECONDS
    cursor = b"0"
    found: list[Reply] = []
    ms: list[float] = []
    while not ms or cursor != b"0":
        if time.monotonic() > give_up:
            raise BenchError(f"SCAN has not ended after {len(ms):,} calls")
        match _timed(client, ms, "SCAN", cursor, "COUNT", per_call):
            case [bytes() as cursor, list() as keys]:
                found += keys
            case other:
                raise BenchError(f"SCAN was answered with {other!r}")
    if found != LIVE_KEYS:
        raise BenchError(f"SCAN gave {len(found)} keys, not the live ones: {found[:20]}")
    return Timing.of(f"COUNT {per_call}", ms)


def _get_around_large_value(settings: Settings, ttl: int) -> list[Timing]:
    keys = [dataset.numbered_key(number) for number in range(settings.scaled(ORDINARY_KEYS))]
    middle = len(keys) // 2
    large = keys.pop(middle)
    values = {key: dataset.value_of(key, ORDINARY_BYTES) for key in keys}
    # As few ordinary keys as neighbours, so that caches favour neither.
    groups = {
        BASELINE: [keys[middle // 2], keys[middle + middle // 2]],
        "The expired value": [large],
        "Its neighbours": [keys[middle - 1], keys[middle]],
    }
    progress(f"GET: loading {len(keys):,} keys around a large value")
    with EbbKV(settings, flags=["--no-reclaim"]) as server:
        with server.connect() as client:
            client.write_all(("SET", key, value) for key, value in values.items())
            value, started = dataset.value_of(large, LARGE_BYTES), time.time()
            client.write_all([("SET", large, value, "PXAT", int((started + ttl) * 1000))])
        _flush_then_expire(server, started, ttl)
        ms: dict[str, list[float]] = {what: [] for what in groups}
        with server.connect() as client:
            for what, group in list(groups.items()) * READ_ROUNDS:
                for key in group * (READS_PER_TURN // len(group)):
                    if _timed(client, ms[what], "GET", key) != values.get(key):
                        raise BenchError(f"GET {key.decode()} gave a wrong reply")
        _check_still_stored(server, LARGE_BYTES)
    return [Timing.of(what, samples) for what, samples in ms.items()]


def _timed(client: Client, ms: list[float], *command: Argument) -> Reply:
    started = time.perf_counter()
    reply = client.call(*command)
    ms.append((time.perf_counter() - started) * 1000)
    return reply


def _flush_then_expire(server: EbbKV, started: float, ttl: int) -> None:
    """In that order, since a flush would drop what has already expired."""
    server.restart()
    if (elapsed := time.time() - started) >= ttl:
        raise dataset.ExpiredEarlyError(elapsed)
    sleep_until(started + ttl + 0.1)


def _check_still_stored(server: EbbKV, expected_bytes: int) -> None:
    if (stored := server.audit()["expired_bytes"]) < expected_bytes:
        raise BenchError(
            f"only {stored:,} of {expected_bytes:,} expired bytes were still on disk, "
            "so the calls had less to pass over than intended"
        )
