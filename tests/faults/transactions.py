"""Redis transactions across regions, and what has to hold for their answers."""

import itertools
import threading
import time
from collections import Counter
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from random import Random
from typing import Any, Self

from harness import Cluster, Error
from harness.resp import Client, Command, Null

ACCOUNTS = [f"{letter}:account" for letter in "cjpx"]
LISTS = [f"{letter}:list" for letter in "bkqw"]
TWINS = ["a:twin", "z:twin"]
WORKLOADS = {"bank": ACCOUNTS, "append": LISTS, "twins": TWINS}
CLIENTS_PER_NODE = 3
PAUSE_SECONDS = 0.02


@dataclass(eq=False)
class Exchange:
    """A read of `keys`, or a write. `done` is None if its outcome is unknown."""

    workload: str
    keys: list[str]
    sent: float
    answered: float = float("inf")
    done: bool | None = None
    seen: list[bytes | None] | None = None
    appended: bytes | None = None


def check_bank(history: list[Exchange]) -> str | None:
    for read in history:
        if read.seen and sum(int(balance or 0) for balance in read.seen) != 0:
            return f"the accounts do not add up: {read}"
    return None


def check_twins(history: list[Exchange]) -> str | None:
    """They are written and renewed together, so they expire together, and for good."""
    reads = [exchange for exchange in history if exchange.seen]
    first_answer: dict[bytes | None, float] = {}
    for read in sorted(reads, key=lambda read: read.answered):
        if len(set(read.seen)) > 1:
            return f"the twins differ: {read}"
        first_answer.setdefault(read.seen[0], read.answered)
    misses = [read for read in reads if read.seen[0] is None]
    for hit in reads:
        shown = first_answer[hit.seen[0]]
        if hit.seen[0] and any(shown < miss.sent and miss.answered < hit.sent for miss in misses):
            return f"it came back: {hit}"
    return None


def check_append(history: list[Exchange]) -> str | None:
    """Strict serializability. The last exchange has read all lists, and so shows their order."""
    final = {key: (text or b"").split() for key, text in zip(LISTS, history[-1].seen, strict=True)}
    writer = {exchange.appended: exchange for exchange in history}
    order: TopologicalSorter[Any] = TopologicalSorter()
    for items in final.values():
        for earlier, later in itertools.pairwise(items):
            order.add(writer[later], writer[earlier])
    for exchange in history:
        if exchange.appended:
            times = {final[key].count(exchange.appended) for key in exchange.keys}
            if times not in {True: [{1}], False: [{0}], None: [{0}, {1}]}[exchange.done]:
                return f"not applied as it was answered: {exchange}"
        for key, text in zip(exchange.keys, exchange.seen or [], strict=False):
            items = (text or b"").split()
            if items != final[key][: len(items)]:
                return f"it saw what is no longer there: {exchange}"
            order.add(exchange, *(writer[item] for item in items[-1:]))
            for item in final[key][len(items) :][:1]:
                order.add(writer[item], exchange)
    # Each moment is a step too, so that real time needs no edge for each pair.
    moments = sorted({at for exchange in history for at in (exchange.sent, exchange.answered)})
    for earlier, later in itertools.pairwise(moments):
        order.add(later, earlier)
    for exchange in history:
        order.add(exchange, exchange.sent)
        if exchange.done:
            order.add(exchange.answered, exchange)
    try:
        order.prepare()
    except CycleError as cycle:
        return f"no order fits: {[step for step in cycle.args[1] if isinstance(step, Exchange)]}"
    return None


CHECKS = {"bank": check_bank, "append": check_append, "twins": check_twins}


class Transactors:
    """Clients of every node, at work from the start until finish().

    Unless `atomic`, they leave MULTI out: the bug that the checks must be able to catch.
    """

    def __init__(self, cluster: Cluster, seed: int, atomic: bool = True) -> None:
        self._cluster, self._atomic = cluster, atomic
        self._history: list[Exchange] = []
        self._errors: list[str] = []
        self._ids = itertools.count(1)
        self._over = threading.Event()
        ports = [node.redis_port for node in cluster.nodes.values()] * CLIENTS_PER_NODE
        self._threads = [
            threading.Thread(target=self._work, args=(port, Random(f"{seed} {number}")))
            for number, port in enumerate(ports)
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        for thread in self._threads:
            thread.join()

    def tally(self) -> Counter[str]:
        return Counter(exchange.workload for exchange in list(self._history) if exchange.done)

    def finish(self) -> dict[str, object]:
        """What is wrong, by workload, and unexpected errors. The cluster must be healthy."""
        self.__exit__()
        faults: dict[str, object] = {"errors": self._errors}
        with self._cluster[1].connect() as client:
            for workload, check in CHECKS.items():
                last = self._run(client, workload, WORKLOADS[workload], None)
                assert last.done, self._errors
                faults[workload] = check([one for one in self._history if one.workload == workload])
        return {name: fault for name, fault in faults.items() if fault}

    def _work(self, port: int, random: Random) -> None:
        while not self._over.wait(PAUSE_SECONDS):
            try:
                with Client(port) as client:
                    while not self._over.wait(random.uniform(0, PAUSE_SECONDS)):
                        self._next(client, random)
            except OSError:
                continue

    def _next(self, client: Client, random: Random) -> None:
        workload = random.choice(list(WORKLOADS))
        keys, number = WORKLOADS[workload], next(self._ids)
        some = random.sample(keys, random.randint(1, len(keys)))
        ttl = random.randint(1, 100)
        if random.random() < 0.5:
            self._run(client, workload, keys if workload == "bank" else some, None)
        elif workload == "bank":
            source, target = random.sample(keys, 2)
            writes = [["DECRBY", source, number], ["INCRBY", target, number]]
            self._run(client, workload, [source, target], writes)
        elif workload == "append":
            writes = [["APPEND", key, f"{number} "] for key in some]
            self._run(client, workload, some, writes, appended=b"%d" % number)
        elif random.random() < 0.3:
            self._run(client, workload, keys, [["SET", key, number, "PX", ttl] for key in keys])
        else:
            self._run(client, workload, keys, [["PEXPIRE", key, ttl] for key in keys])

    def _run(
        self,
        client: Client,
        workload: str,
        keys: list[str],
        writes: list[Command] | None,
        appended: bytes | None = None,
    ) -> Exchange:
        exchange = Exchange(workload, keys, time.monotonic(), appended=appended)
        self._history.append(exchange)
        if writes is None:
            reply = client.call("MGET", *keys)
        elif self._atomic:
            reply = client.pipeline([["MULTI"], *writes, ["EXEC"]])[-1]
        else:
            reply = [client.call(*write) for write in writes]
        exchange.answered = time.monotonic()
        if not isinstance(reply, Error | Null):
            exchange.done, exchange.seen = True, reply if writes is None else None
        elif "nothing was done" in str(reply):
            exchange.done = False
        elif "may or may not" not in str(reply):
            self._errors.append(str(reply))
        return exchange
