"""The command line: chooses the parts, runs them, and prints the report."""

import argparse
import json
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path

from bench import (
    cluster_speed,
    disturbance,
    elections,
    failover,
    feeds,
    idle,
    importing,
    large,
    latency,
    machine,
    reclaim,
    record_index,
    ring,
    speed,
    steady,
    syncing,
    transfers,
    ycsb,
)
from bench.etcd import Etcd
from bench.process import run
from bench.report import Section
from bench.servers import SERVERS
from bench.settings import ROOT, BenchError, Settings, progress

PARTS: dict[str, Callable[[Settings], Section]] = {
    "speed": speed.measure,
    "large": large.measure,
    "reclaim": reclaim.measure,
    "disturbance": disturbance.measure,
    "steady": steady.measure,
    "latency": latency.measure,
    "ycsb": ycsb.measure,
    "cluster": cluster_speed.measure,
    "transfers": transfers.measure,
    "failover": failover.measure,
    "elections": elections.measure,
    "idle": idle.measure,
    "ring": ring.measure,
    "import": importing.measure,
    "feed": feeds.measure,
    "sync": syncing.measure,
    "index": record_index.measure,
}


def names_among(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = list(dict.fromkeys(text.split(",")))
        if unknown := [name for name in names if name not in choices]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(choices)}")
        return names

    return parse


def positive[Number: (int, float)](kind: type[Number]) -> Callable[[str], Number]:
    def positive_number(text: str) -> Number:
        if not (number := kind(text)) > 0:
            raise ValueError(text)
        return number

    return positive_number


def positive_integers(text: str) -> list[int]:
    return list(dict.fromkeys(map(positive(int), text.split(","))))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Measures build/ebbkv, or the program that $EBBKV names, beside Kvrocks, "
        "Valkey, etcd and MariaDB, and prints Markdown. Everything takes about an hour and "
        "needs an idle machine.",
    )
    count = positive(int)
    add = parser.add_argument
    add("parts", nargs="*", type=names_among(PARTS), metavar="PART", help=", ".join(PARTS))
    add(
        "--servers",
        type=names_among(SERVERS),
        default=",".join(SERVERS),
        help="for speed and reclaim (%(default)s)",
    )
    add("--scale", type=positive(float), default=1.0, help="multiplies the numbers of keys (1)")
    add("--ebbkv-flags", default="", help="more for `ebbkv serve`: --ebbkv-flags='--threads 2'")
    add("--scratch", type=Path, default=ROOT / "build", help="where data goes, on a disk (build)")
    add("--json", type=Path, metavar="FILE", help="also write every measurement there")
    add("--steady-seconds", type=count, default=120, help="length of the steady part (120)")

    add = parser.add_argument_group("speed, ycsb, cluster and transfers").add_argument
    add("--seconds", type=count, default=2, help="length of a turn (2)")
    add("--kvrocks-workers", type=count, metavar="N", help="use this count, without trials")

    add = parser.add_argument_group("speed").add_argument
    add(
        "--workloads",
        type=names_among(speed.WORKLOADS),
        default=",".join(speed.WORKLOADS),
        help="(%(default)s)",
    )
    add(
        "--rounds",
        type=count,
        default=5,
        help="turns per server, also for large, disturbance, transfers, feed, sync and index (5)",
    )
    add("--valkey-io-threads", type=count, metavar="N", help="use this count, without trials")

    add = parser.add_argument_group("ycsb").add_argument
    add(
        "--ycsb-workloads",
        type=names_among(ycsb.WORKLOADS),
        default=",".join(ycsb.WORKLOADS),
        metavar="NAMES",
        help="(%(default)s)",
    )

    add = parser.add_argument_group("ycsb and cluster").add_argument
    add("--ycsb-threads", type=positive_integers, default="16,128", metavar="N,N", help="(16,128)")
    add("--ycsb-rounds", type=count, default=3, metavar="N", help="turns per row (3)")
    add(
        "--ycsb-quick",
        action="store_true",
        help="to try it out: a tenth of the records, no trials, and one turn of 1 s",
    )

    add = parser.add_argument_group("failover, elections and idle").add_argument
    add("--failover-trials", type=count, default=12, metavar="N", help="kills per server (12)")
    add("--elections-seconds", type=count, default=45, metavar="N", help="length of the load (45)")
    add("--idle-seconds", type=count, default=20, metavar="N", help="length of the watch (20)")
    return parser.parse_args()


def make_settings(arguments: argparse.Namespace, scratch: Path) -> Settings:
    if machine.file_system(scratch) in ("tmpfs", "ramfs"):
        raise BenchError(f"{arguments.scratch} is in memory; give --scratch a directory on a disk")
    workers = {"kvrocks": arguments.kvrocks_workers, "valkey": arguments.valkey_io_threads}
    return Settings(
        scratch=scratch,
        scale=arguments.scale,
        servers=arguments.servers,
        ebbkv_flags=shlex.split(arguments.ebbkv_flags),
        workloads=arguments.workloads,
        rounds=arguments.rounds,
        seconds=arguments.seconds,
        fixed_workers={server: count for server, count in workers.items() if count},
        steady_seconds=arguments.steady_seconds,
        ycsb_workloads=arguments.ycsb_workloads,
        ycsb_threads=arguments.ycsb_threads,
        ycsb_rounds=arguments.ycsb_rounds,
        ycsb_quick=arguments.ycsb_quick,
        failover_trials=arguments.failover_trials,
        elections_seconds=arguments.elections_seconds,
        idle_seconds=arguments.idle_seconds,
    )


def describe_run(settings: Settings, parts: list[str]) -> dict[str, str]:
    facts = {
        "Command": shlex.join(["./dev", "bench", *sys.argv[1:]]),
        "Date": time.strftime("%Y-%m-%d"),
        "Machine": machine.describe(settings.scratch),
    }
    servers = {"speed": settings.servers, "reclaim": settings.servers, "ycsb": ["ebbkv", "kvrocks"]}
    servers["large"] = servers["ycsb"]
    used = {server for part in parts for server in servers.get(part, ["ebbkv"])}
    for name, kind in SERVERS.items():
        if name in used:
            facts[kind.name] = run([kind.program(), "--version"]).splitlines()[0].split(" sha=")[0]
    if {"cluster", "transfers", "failover"} & set(parts):
        facts[Etcd.name] = run([Etcd.program(), "--version"]).splitlines()[0]
    return facts


def run_parts(arguments: argparse.Namespace, scratch: Path) -> None:
    settings = make_settings(arguments, scratch)
    parts = list(dict.fromkeys(part for names in arguments.parts or [PARTS] for part in names))
    facts = describe_run(settings, parts)
    print("# Benchmarks\n", *(f"- {name}: {fact}" for name, fact in facts.items()), sep="\n")
    sections = {}
    for part in parts:
        progress(f"==> {part}")
        started = time.monotonic()
        section = PARTS[part](settings)
        progress(f"==> {part} took {time.monotonic() - started:.0f} s")
        # Both outputs grow part by part, so that a later failure loses nothing.
        print(f"\n{section.markdown()}", flush=True)
        sections[part] = asdict(section)
        if arguments.json:
            arguments.json.write_text(json.dumps({"run": facts, **sections}, indent=2) + "\n")


def main() -> None:
    arguments = parse_arguments()
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Leaving by an exception kills the servers and deletes their data on the way out.
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        arguments.scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="bench-", dir=arguments.scratch) as scratch:
            run_parts(arguments, Path(scratch).absolute())
    except (BenchError, OSError, subprocess.TimeoutExpired) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
