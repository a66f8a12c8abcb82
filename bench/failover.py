"""The time from kill -9 of a leader to the next acknowledged write, for EbbKV and for etcd."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle
from statistics import median
from threading import Event
from typing import Any

from bench.clusters import Cluster, EbbKVCluster, EtcdCluster
from bench.process import PATIENCE_SECONDS, wait_for
from bench.report import Row, Section, Target
from bench.resp import ReplyError
from bench.servers import Server
from bench.settings import BenchError, Settings, progress

KEY = b"failover"
WRITE_EVERY_SECONDS = 0.01
WRITE_TIMEOUT_SECONDS = 3
# A random length keeps the kill out of step with the servers' timers.
STEADY_SECONDS = (0.6, 1.0)
TARGET_SECONDS = 1


def measure(settings: Settings) -> Section:
    with EbbKVCluster(settings) as ebbkv, EtcdCluster(settings) as etcd:
        gaps: dict[str, list[float]] = {ebbkv.name: [], etcd.name: []}
        for _ in range(settings.failover_trials):
            gaps[ebbkv.name].append(_trial(ebbkv))
            gaps[etcd.name].append(_trial(etcd))
            progress("  " + ", ".join(f"{name} {gaps[name][-1]:.2f} s" for name in gaps))
    ours = median(gaps[ebbkv.name])
    target = Target(f"A median under {TARGET_SECONDS} s", f"{ours:.2f} s", ours < TARGET_SECONDS)
    rows = [_row(name, seconds) for name, seconds in gaps.items()]
    return Section("Failover", _method(), [rows], [target], gaps)


def _trial(cluster: Cluster[Any]) -> float:
    leader, term = wait_for(lambda: _steady_leadership(cluster), "a steady leader")
    killed = time.monotonic()
    leader.process.kill()
    acknowledged = _first_write(cluster, [node for node in cluster.nodes if node is not leader])
    leader.start()
    cluster.wait_until_healthy()
    wait_for(lambda: cluster.leadership()[1] > term, "a new term, to show that a leader had died")
    return acknowledged - killed


def _steady_leadership(cluster: Cluster[Any]) -> tuple[Server, int] | None:
    """Writes through every node for a while. None if that failed, or the leader changed."""
    before = cluster.leadership()
    end = time.monotonic() + random.uniform(*STEADY_SECONDS)
    nodes = cycle(cluster.nodes)
    try:
        while time.monotonic() < end:
            cluster.write(next(nodes), KEY, WRITE_TIMEOUT_SECONDS)
            time.sleep(WRITE_EVERY_SECONDS)
        if cluster.leadership() != before:
            return None
        cluster.write(next(nodes), KEY, WRITE_TIMEOUT_SECONDS)
    except (OSError, ReplyError) as error:
        progress(f"  {cluster.name} is not steady yet: {error}")
        return None
    return before


def _first_write(cluster: Cluster[Any], survivors: list[Server]) -> float:
    """No write waits for another, or one that went to the dead leader would time the client."""
    acknowledged: list[float] = []
    done = Event()

    def attempt(node: Server) -> None:
        with suppress(OSError, ReplyError):
            cluster.write(node, KEY, WRITE_TIMEOUT_SECONDS)
            acknowledged.append(time.monotonic())
            done.set()

    deadline = time.monotonic() + PATIENCE_SECONDS
    nodes = cycle(survivors)
    pool = ThreadPoolExecutor(2 * round(WRITE_TIMEOUT_SECONDS / WRITE_EVERY_SECONDS))
    try:
        while time.monotonic() < deadline:
            pool.submit(attempt, next(nodes))
            if done.wait(WRITE_EVERY_SECONDS):
                return min(acknowledged)
    finally:
        pool.shutdown(wait=False)
    raise BenchError(f"{cluster.name} took no write for {PATIENCE_SECONDS} s after its leader died")


def _row(name: str, seconds: list[float]) -> Row:
    return {
        "Server": name,
        "Trials": str(len(seconds)),
        "Best": f"{min(seconds):.2f} s",
        "Median": f"{median(seconds):.2f} s",
        "Worst": f"{max(seconds):.2f} s",
    }


def _method() -> str:
    return (
        "Three nodes of each server at default settings, in alternating trials. After light "
        "writes through every node, the leader gets SIGKILL. From then on a new write starts every "
        f"{WRITE_EVERY_SECONDS * 1000:.0f} ms, on a new connection to either survivor in turn, "
        "until one is acknowledged: SET for EbbKV, and a put through etcd's JSON gateway. No "
        "client's timeout or back-off is thus included. The node is restarted for the next trial."
    )
