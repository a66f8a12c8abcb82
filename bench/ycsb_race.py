"""Has servers and drivers take turns at a YCSB workload, each alone on the machine in its turn."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Protocol, cast

from bench import go_ycsb
from bench.go_ycsb import Driver
from bench.race import turn_order
from bench.report import Row
from bench.resp import Client
from bench.servers import SERVERS, Peer, Server
from bench.settings import BenchError, Settings, progress

TRIAL_ROUNDS = 2
TRIAL_SECONDS = 0.4
WARM_UP_OPERATIONS = 2000


@dataclass(frozen=True)
class Workload:
    letter: str
    fsync: bool = False

    @property
    def title(self) -> str:
        return self.letter.upper() + (", fsynced" if self.fsync else "")


@dataclass(frozen=True)
class Entrant:
    server: str
    driver: Driver
    workers: int | None = None

    @property
    def setup(self) -> str:
        if self.driver.name == "tikv":
            return f"tikv raw, conncount {self.driver.connections}"
        return f"redis {self.driver.layout}" + (f", workers {self.workers}" if self.workers else "")


@dataclass(frozen=True)
class Turn:
    per_second: float
    p99_ms: float
    server_cpu_us_per_operation: float
    client_cpu_us_per_operation: float

    @classmethod
    def of(cls, done: go_ycsb.Outcome, server_cpu_seconds: float, operations: int) -> "Turn":
        server, client = (cpu * 1e6 / operations for cpu in (server_cpu_seconds, done.cpu_seconds))
        return cls(done.per_second, done.p99_ms, server, client)


@dataclass
class Result[Who]:
    entrant: Who
    turns: list[Turn] = field(default_factory=list)

    @property
    def rates(self) -> list[float]:
        return [turn.per_second for turn in self.turns]

    @property
    def per_second(self) -> float:
        return median(self.rates)

    def columns(self) -> Row:
        turns = self.turns
        return {
            "Per second": f"{self.per_second:,.0f}",
            "Range": f"{min(self.rates):,.0f} to {max(self.rates):,.0f}",
            "p99": f"{median(turn.p99_ms for turn in turns):.2f} ms",
            "Server CPU": f"{median(turn.server_cpu_us_per_operation for turn in turns):.1f} µs",
            "Client CPU": f"{median(turn.client_cpu_us_per_operation for turn in turns):.1f} µs",
        }


class Named(Protocol):
    @property
    def setup(self) -> str: ...


def alternate[Who: Named](
    turn: Callable[[Who, float], Turn], entrants: Sequence[Who], rounds: int, seconds: float
) -> list[Result[Who]]:
    """Calls turn(entrant, operations) once to warm up, and then once in each round."""
    # go-ycsb has no time limit, so a turn's length comes from the rate in the one before.
    latest = {entrant: turn(entrant, WARM_UP_OPERATIONS) for entrant in entrants}
    results = [Result(entrant) for entrant in entrants]
    for number in range(rounds):
        for index in turn_order(number, len(results)):
            entrant = results[index].entrant
            latest[entrant] = turn(entrant, latest[entrant].per_second * seconds)
            results[index].turns.append(latest[entrant])
    progress("\n".join(f"  {r.entrant.setup}: {r.per_second:,.0f}" for r in results))
    return results


class Track:
    """Runs races and trials. The servers that it keeps for trials end with `stack`."""

    def __init__(self, settings: Settings, records: int, stack: ExitStack) -> None:
        self._settings = settings
        self._records = records
        self._stack = stack
        self._preloaded: dict[tuple[str, str], Path] = {}
        self._trial_servers: dict[tuple[Entrant, bool], Server] = {}

    def race(
        self, workload: Workload, threads: int, entrants: Sequence[Entrant]
    ) -> list[Result[Entrant]]:
        """Each entrant has a fresh server, so that none inherits another's compactions."""
        rounds, seconds = self._settings.ycsb_rounds, self._settings.seconds
        with ExitStack() as stack:
            servers = {entrant: self._start(stack, entrant, workload) for entrant in entrants}
            return self._alternate(workload, threads, servers, rounds, seconds)

    def trial(
        self, workload: Workload, threads: int, entrants: Sequence[Entrant]
    ) -> list[Result[Entrant]]:
        """A short race that reuses servers, since starting one takes longer than its turns."""
        servers = {}
        for entrant in entrants:
            key = (entrant, workload.fsync)
            if key not in self._trial_servers:
                self._trial_servers[key] = self._start(self._stack, entrant, workload)
            servers[entrant] = self._trial_servers[key]
        return self._alternate(workload, threads, servers, TRIAL_ROUNDS, TRIAL_SECONDS)

    def _alternate(
        self,
        workload: Workload,
        threads: int,
        servers: dict[Entrant, Server],
        rounds: int,
        seconds: float,
    ) -> list[Result[Entrant]]:
        def turn(entrant: Entrant, operations: float) -> Turn:
            at_least_one_each = max(threads, round(operations))
            return self._turn(
                servers[entrant], entrant.driver, workload, threads, at_least_one_each
            )

        return alternate(turn, list(servers), rounds, seconds)

    def _turn(
        self, server: Server, driver: Driver, workload: Workload, threads: int, count: int
    ) -> Turn:
        os.sync()  # Or the kernel would write the last server's pages during this turn.
        cpu_before = server.process.cpu_seconds()
        server.process.resume()
        done = go_ycsb.operate(
            [server],
            driver,
            workload.letter,
            records=self._records,
            threads=threads,
            operations=count,
        )
        server.process.pause()
        return Turn.of(done, server.process.cpu_seconds() - cpu_before, count)

    def _start(self, stack: ExitStack, entrant: Entrant, workload: Workload) -> Server:
        kind, data = SERVERS[entrant.server], self._preload(entrant)
        server = stack.enter_context(
            kind(self._settings, fsync=workload.fsync, workers=entrant.workers, copy_of=data)
        )
        with server.connect() as client:  # This also fills the caches.
            if (whole := count_whole_records(client, entrant.driver)) != self._records:
                raise BenchError(f"{server.name} has {whole} of the {self._records} records")
        server.process.pause()
        return server

    def _preload(self, entrant: Entrant) -> Path:
        key = (entrant.server, entrant.driver.layout)
        if key not in self._preloaded:
            with SERVERS[entrant.server](self._settings) as server:
                go_ycsb.load([server], entrant.driver, self._records)
                if isinstance(server, Peer):
                    server.compact()
                server.process.stop()
                kept = self._settings.scratch / "-".join(["ycsb", *key])
                self._preloaded[key] = server.data.rename(kept)
        return self._preloaded[key]


def count_whole_records(client: Client, driver: Driver) -> int:
    """go-ycsb cannot tell, as its drivers take a missing raw value or hash for a success."""
    keys = set(client.scan())
    if driver.layout == "hash":
        hashes = client.pipeline(("HVALS", key) for key in keys)
        values = (b"".join(cast(list[bytes], fields)) for fields in hashes)
    else:
        values = (cast(bytes, value) for value in client.pipeline(("GET", key) for key in keys))
    return sum(len(value) >= go_ycsb.RECORD_BYTES for value in values)
