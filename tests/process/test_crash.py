"""kill -9 under load loses nothing acknowledged, splits no transaction and revives no key."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from harness import OK, Client, Node, wait_until
from process.loading import FAR_MS, damaged, put, value_of

CRASHES = 3
STEPS_BEFORE_CRASH = 60


class Workload:
    """Repeats step() until the node dies; check() then judges the restarted node."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.acknowledged: list[int] = []
        self.started = 0

    def run(self, client: Client) -> None:
        with suppress(ConnectionError):
            while True:
                self.started += 1
                self.step(client, self.started)
                self.acknowledged.append(self.started)

    def step(self, client: Client, number: int) -> None:
        raise NotImplementedError

    def check(self, client: Client) -> None:
        raise NotImplementedError


class PipelinedWrites(Workload):
    def keys(self, number: int) -> list[str]:
        return [f"{self.name}:{number}:{slot}" for slot in range(16)]

    def step(self, client, number):
        writes = [put(key, "PXAT", FAR_MS + number) for key in self.keys(number)]
        assert set(client.pipeline(writes)) == {OK}

    def check(self, client):
        for number in self.acknowledged:
            keys = self.keys(number)
            assert damaged(client, keys) == []
            assert set(client.pipeline(["PEXPIRETIME", key] for key in keys)) == {FAR_MS + number}


class GroupWrites(Workload):
    """Stamps a group of keys with the step's number, by MSET or in a transaction."""

    def keys(self) -> list[str]:
        return [f"{slot}:{self.name}" for slot in range(20)]

    def step(self, client, number):
        pairs = [(key, b"%d %b" % (number, value_of(key))) for key in self.keys()]
        if self.name == "mset":
            assert client.call("MSET", *(word for pair in pairs for word in pair)) == OK
        else:
            replies = client.pipeline([["MULTI"], *(["SET", *pair] for pair in pairs), ["EXEC"]])
            assert replies[-1] == [OK] * len(pairs)

    def check(self, client):
        stamps = {int(value.split()[0]) for value in client.call("MGET", *self.keys())}
        assert stamps in ({self.acknowledged[-1]}, {self.started})


class Disappearances(Workload):
    """Hides a permanent value under a delete or a short TTL, and sees the key gone."""

    def step(self, client, number):
        key = f"{self.name}:{number}"
        assert client.call("SET", key, "permanent") == OK
        hide = ["DEL", key] if number % 2 else ["SET", key, "brief", "PX", 2]
        assert client.call(*hide) in (1, OK)
        wait_until(lambda: client.call("GET", key) is None, "the key is gone", interval=0.001)

    def check(self, client):
        assert client.call("EXISTS", *(f"{self.name}:{n}" for n in self.acknowledged)) == 0


def crash_under_load(node: Node, workloads: list[Workload]) -> None:
    goals = [(load, len(load.acknowledged) + STEPS_BEFORE_CRASH) for load in workloads]
    with ThreadPoolExecutor(len(workloads)) as pool:
        runs = [pool.submit(load.run, node.connect()) for load in workloads]
        try:
            wait_until(
                lambda: (
                    any(run.done() for run in runs)
                    or all(len(load.acknowledged) >= goal for load, goal in goals)
                ),
                "every workload has made progress",
            )
            assert node.process.poll() is None, node.log()
        finally:
            node.kill()
    for run in runs:
        run.result()
    assert all(len(load.acknowledged) >= goal for load, goal in goals)


@pytest.mark.parametrize("sync", ["always", "everysec"])
def test_acknowledged_work_survives_repeated_kills(start_node, sync):
    # Little memory and a short reclaim delay put flushes and compactions in the kill's way.
    node = start_node("--sync", sync, "--memory", "64MiB", "--reclaim-after", "1s")
    workloads = [
        PipelinedWrites("pipelined"),
        GroupWrites("mset"),
        GroupWrites("multi"),
        Disappearances("gone"),
    ]
    for _ in range(CRASHES):
        crash_under_load(node, workloads)
        client = node.start().connect()
        for workload in workloads:
            workload.check(client)


@pytest.mark.parametrize("sync", ["always", "everysec"])
def test_the_floor_keeps_an_expiry_that_a_client_has_seen(start_node, sync):
    node = start_node("--sync", sync)
    client = node.connect()
    *_, (_, deadline) = client.pipeline(
        [["MULTI"], ["SET", "k", "v", "PX", 50], ["PEXPIRETIME", "k"], ["EXEC"]]
    )
    wait_until(lambda: client.call("GET", "k") is None, "the key has expired")
    node.kill()
    assert node.start().status()["clock"]["floor_ms"] >= deadline


def test_a_flush_survives_a_kill(node, client):
    client.pipeline([put("flushed"), ["SELECT", 1], put("kept"), ["SELECT", 0]])
    assert client.pipeline([["FLUSHDB"], put("later")]) == [OK, OK]
    node.kill()
    listing = node.start().connect().pipeline([["KEYS", "*"], ["SELECT", 1], ["KEYS", "*"]])
    assert listing == [[b"later"], OK, [b"kept"]]
