"""Has several servers take turns at one workload, each alone on the machine in its turn."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from bench import dataset
from bench.generator import generate
from bench.servers import Peer, Server
from bench.settings import BenchError, Settings, progress

CLIENTS = 50
VALUE_BYTES = 256
TTL_SECONDS = 3600
WRITE_KEYS = 1_000_000
READ_KEYS = 200_000


@dataclass(frozen=True)
class Workload:
    title: str
    # The least that EbbKV's rate should be, as a multiple of Kvrocks'.
    target: float
    reads: bool = False
    pipeline: int = 1
    fsync: bool = False


@dataclass(frozen=True)
class Turn:
    per_second: float
    p99_ms: float
    cpu_us_per_operation: float


@dataclass
class Result:
    server: str
    workers: int | None
    turns: list[Turn] = field(default_factory=list)

    @property
    def rates(self) -> list[float]:
        return [turn.per_second for turn in self.turns]

    @property
    def per_second(self) -> float:
        return median(self.rates)

    @property
    def label(self) -> str:
        return f"{self.server} ({self.workers})" if self.workers else self.server


type Entrant = tuple[type[Server], int | None]


def turn_order(round_number: int, entrants: int) -> list[int]:
    """Each round has another first."""
    return [(round_number + place) % entrants for place in range(entrants)]


def further_counts(tried: Sequence[int], best: int, limit: int) -> list[int]:
    """The counts for another trial, which is needed for as long as the highest wins."""
    higher = [count for count in (2 * best, 4 * best) if count <= limit]
    return [best, *higher] if best == tried[-1] and higher else []


class Track:
    """Runs races. It keeps each kind of server's preloaded data, and copies it for each reader."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._read_keys = [dataset.numbered_key(n) for n in range(settings.scaled(READ_KEYS))]
        self._preloaded: dict[type[Server], Path] = {}

    def race(
        self, workload: Workload, entrants: Sequence[Entrant], rounds: int, seconds: int
    ) -> list[Result]:
        """Servers are paused between turns, so each pays for its own compactions, in its own."""
        with ExitStack() as stack:
            servers = [self._enter(stack, workload, entrant) for entrant in entrants]
            results = [Result(server.name, server.workers) for server in servers]
            for number in range(rounds):
                for index in turn_order(number, len(servers)):
                    results[index].turns.append(self._turn(servers[index], workload, seconds))
                progress(
                    "  " + ", ".join(f"{r.label} {r.turns[-1].per_second:,.0f}" for r in results)
                )
            return results

    def _enter(self, stack: ExitStack, workload: Workload, entrant: Entrant) -> Server:
        kind, workers = entrant
        data = self._preload(kind) if workload.reads else None
        flags = kind.reading_flags if workload.reads else ()
        server = stack.enter_context(
            kind(self._settings, fsync=workload.fsync, workers=workers, flags=flags, copy_of=data)
        )
        if workload.reads:
            with server.connect() as client:  # This also fills the caches.
                dataset.check_values(client, self._read_keys, VALUE_BYTES)
        server.process.pause()
        return server

    def _preload(self, kind: type[Server]) -> Path:
        if kind not in self._preloaded:
            with kind(self._settings, flags=kind.reading_flags) as server:
                with server.connect() as client:
                    client.write_all(
                        ("SET", key, dataset.value_of(key, VALUE_BYTES), "EX", 24 * TTL_SECONDS)
                        for key in self._read_keys
                    )
                if isinstance(server, Peer):
                    server.compact()
                server.process.stop()
                kept = self._settings.scratch / f"preloaded-{kind.name}"
                self._preloaded[kind] = server.data.rename(kept)
        return self._preloaded[kind]

    def _turn(self, server: Server, workload: Workload, seconds: int) -> Turn:
        key = dataset.NUMBERED_KEY_PATTERN
        command = ("GET", key) if workload.reads else ("SET", key, "__data__", "EX", TTL_SECONDS)
        keys = self._settings.scaled(READ_KEYS if workload.reads else WRITE_KEYS)
        flags = ("-c", CLIENTS, "-P", workload.pipeline, "-r", keys, "-d", VALUE_BYTES)

        os.sync()  # Or the kernel would write the last server's pages during this turn.
        cpu_before = server.process.cpu_seconds()
        server.process.resume()
        load = generate(server, (*flags, "--duration", seconds), command)
        cpu = server.process.cpu_seconds() - cpu_before
        if workload.reads and isinstance(server, Peer):
            _check_no_misses(server)
        server.process.pause()
        return Turn(load.per_second, load.p99_ms, cpu * 1e6 / (load.per_second * seconds))


def _check_no_misses(peer: Peer) -> None:
    """Shows that the generator asks only for the keys that were read back from every server."""
    with peer.connect() as client:
        if misses := int(client.info()["keyspace_misses"]):
            raise BenchError(f"{misses} reads missed the preloaded keys in {peer.name}")
