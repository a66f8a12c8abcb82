"""The record index beside a plain RocksDB. index_bench.cc does the measuring."""

import json
import tempfile
from statistics import median
from typing import Any

from bench.process import run
from bench.report import Row, Section, Target, mib, rate_target, times
from bench.settings import ROOT, Settings, progress

RECORDS = 10_000_000
# By the benchmark's name for them: what they are called, and the most of the HFiles' size.
KEYS = {"uuid": ("UUIDs", 0.6), "time": ("Time-ordered keys", 1.0)}
SIDES = ("EbbKV", "Plain RocksDB")


def measure(settings: Settings) -> Section:
    run([ROOT / "dev", "build", "index_bench"], timeout=None)
    records = settings.scaled(RECORDS)
    results = {}
    for kind in KEYS:
        progress(f"  {kind}")
        with tempfile.TemporaryDirectory(dir=settings.scratch) as home:
            arguments = [home, kind, str(records), str(settings.rounds)]
            results[kind] = json.loads(run([ROOT / "build/bench/index_bench", *arguments], None))
    rows = [
        row for kind, result in results.items() for row in _rows(kind, result["rounds"], records)
    ]
    targets = [
        each for kind, result in results.items() for each in _targets(kind, result["rounds"])
    ]
    drops = [
        {
            "Records in the partition": f"{drop['records']:,}",
            "Directory before": mib(drop["before"]),
            "When the drop returns": mib(drop["after"]),
            "Time": f"{drop['seconds'] * 1000:.0f} ms",
        }
        for drop in results["uuid"]["drops"]
    ]
    return Section("Record index", _method(records), [rows, drops], targets, results)


def _each(rounds: list[Any], what: str, side: int) -> list[float]:
    return [one[what][side] for one in rounds]


def _rows(kind: str, rounds: list[Any], records: int) -> list[Row]:
    source = rounds[0]["source_bytes"]
    return [
        {
            "Keys": KEYS[kind][0],
            "Replica": name,
            "Bytes a record": f"{median(_each(rounds, 'bytes', side)) / records:.1f}",
            "Over the HFiles": times(median(_each(rounds, "bytes", side)) / source),
            "Bootstrap": f"{median(_each(rounds, 'seconds', side)):.1f} s",
            "Lookups a second": f"{median(_each(rounds, 'lookups', side)):,.0f}",
        }
        for side, name in enumerate(SIDES)
    ]


def _targets(kind: str, rounds: list[Any]) -> list[Target]:
    name, most = KEYS[kind]
    size = median(_each(rounds, "bytes", 0)) / rounds[0]["source_bytes"]
    ours, theirs = ([1 / seconds for seconds in _each(rounds, "seconds", side)] for side in (0, 1))
    lookups = (_each(rounds, "lookups", 0), _each(rounds, "lookups", 1))
    return [
        Target(f"{name}, size: at most {most} x the HFiles", times(size), size <= most),
        rate_target(f"{name}, bootstrap", 3, ours, theirs, "plain"),
        rate_target(f"{name}, lookups", 1, *lookups, "plain"),
    ]


def _method(records: int) -> str:
    return f"""\
{records:,} records in 10 shards of generated HFiles: gzip, blocks of 1 MiB, and no bloom filter.
They lie in 1,000 file groups: UUIDs in any, and time-ordered keys in eight at once. The plain
RocksDB has snappy, text keys, and values as in Hudi's own replica. It gets the same reader,
threads, filter and 256 MiB of cache, and writes batches without a WAL. Its bootstrap ends with its
flush, and it is compacted fully before it is sized and read. Our size is the whole directory's. One
thread looks up 500 batches of 1,000 random keys that exist, after as many to warm the cache."""
