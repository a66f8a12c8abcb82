"""What one run of the benchmarks was asked to do, and how it speaks to the user."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOST = "127.0.0.1"
MIB = 1 << 20


class BenchError(Exception):
    """A measurement cannot be taken or trusted. The message says why."""


@dataclass(frozen=True)
class Settings:
    scratch: Path
    scale: float
    servers: list[str]
    ebbkv_flags: list[str]
    workloads: list[str]
    rounds: int
    seconds: int
    # By server. The others' counts are found by trials.
    fixed_workers: dict[str, int]
    steady_seconds: int
    ycsb_workloads: list[str]
    ycsb_threads: list[int]
    ycsb_rounds: int
    ycsb_quick: bool
    failover_trials: int
    elections_seconds: int
    idle_seconds: int

    def for_ycsb(self) -> "Settings":
        """Cut down to a trial, if a quick run was asked for."""
        if not self.ycsb_quick:
            return self
        return replace(self, scale=self.scale / 10, ycsb_rounds=1, seconds=1)

    def scaled(self, count: int) -> int:
        return max(100, round(count * self.scale))


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
