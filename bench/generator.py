"""Runs valkey-benchmark, which stops with a failure at the first error reply."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass

from bench import machine
from bench.process import run
from bench.resp import Argument
from bench.servers import Server
from bench.settings import HOST

TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Load:
    per_second: float
    p99_ms: float


def generate(server: Server, flags: Sequence[Argument], command: Sequence[Argument]) -> Load:
    program = machine.environment("valkey") / "valkey-benchmark"
    arguments = ["-h", HOST, "-p", server.port, "--csv", *flags, "--", *command]
    try:
        output = run([program, *map(str, arguments)], TIMEOUT_SECONDS)
    finally:
        server.process.check_running()  # A crash says more than the broken connection does.
    (row,) = csv.DictReader(output.splitlines())
    return Load(float(row["rps"]), float(row["p99_latency_ms"]))
