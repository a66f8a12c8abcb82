"""The directory of an idle node shrinks, however its data died."""

from collections.abc import Callable

import pytest

from harness import OK, Client, Node, wait_until
from harness.resp import encode
from process.loading import VALUE_BYTES, damaged, load, put, value_of
from process.observing import MIB, Scan, directory_bytes, file_contents, metrics, problems

PROMPT = ["--reclaim-after", "1s", "--reclaim-slack", "10%"]
# One key in ten is kept, and they sort among the others, so no file dies as a whole.
KEYS = [f"key:{number:05}" for number in range(10_000)]
KEPT = KEYS[::10]
DOOMED = sorted(set(KEYS) - set(KEPT))
BOUND = 1.2 * len(KEPT) * VALUE_BYTES + 8 * MIB


def load_mixed(client: Client, *doom) -> None:
    kept = set(KEPT)
    load(client, (put(key) if key in kept else put(key, *doom) for key in KEYS))


def wait_until_reclaimed(node: Node, meanwhile: Callable[[], None] = lambda: None) -> None:
    def is_small() -> bool:
        meanwhile()
        return directory_bytes(node.data) <= BOUND

    wait_until(
        is_small,
        lambda: f"{directory_bytes(node.data)} bytes fall to {BOUND}: {node.status()}",
        interval=0.1,
    )
    audit = node.audit()
    assert audit["within_promise"], audit
    assert audit["dead_bytes"] <= 0.1 * audit["live_bytes"] + 8 * MIB
    assert damaged(node.connect(), KEPT) == []


class Obstacles:
    """A slow SCAN and a client that does not read, both begun before the data dies."""

    def __init__(self, node: Node) -> None:
        self.scan = Scan(node.connect(), "COUNT", 1)
        self._stalled = node.connect()
        self._stalled.send(encode(["MGET", *KEPT]) * 5)

    def check_unharmed(self) -> None:
        assert {key.encode() for key in KEPT} <= self.scan.finish()
        values = [value_of(key) for key in KEPT]
        assert all(self._stalled.read() == values for _ in range(5))


def test_expired_keys_leave_the_disk(start_node):
    node = start_node(*PROMPT)
    load_mixed(node.connect(), "PX", 2000)
    assert node.status()["written"]["user_bytes"] > 2 * BOUND
    obstacles = Obstacles(node)
    wait_until_reclaimed(node, meanwhile=obstacles.scan.step)
    obstacles.check_unharmed()
    wait_until(lambda: metrics(node)["ebbkv_reclaimed_bytes_total"] > 0, "the gain is counted")


@pytest.mark.parametrize("death", ["DEL ?", "PEXPIRE ? 100", "SET ? small", "SET ? small PX 100"])
def test_values_hidden_by_later_writes_leave_the_disk(start_node, death):
    node = start_node(*PROMPT)
    load_mixed(node.connect())
    # A restart moves the values into tables, where the later writes cannot simply replace them.
    assert node.stop() == 0
    client = node.start().connect()
    assert directory_bytes(node.data) > 2 * BOUND
    obstacles = Obstacles(node)
    assert set(client.pipeline(death.replace("?", key).split() for key in DOOMED)) <= {1, OK}
    wait_until_reclaimed(node, meanwhile=obstacles.scan.step)
    obstacles.check_unharmed()


def test_a_flushed_database_leaves_the_disk(start_node):
    node = start_node(*PROMPT)
    client = node.connect()
    load(client, [*map(put, KEPT), ["SELECT", 1], *map(put, DOOMED)])
    assert directory_bytes(node.data) > 2 * BOUND
    obstacles, doomed_scan = Obstacles(node), Scan(client, "COUNT", 1)
    assert doomed_scan.cursor != b"0"
    assert client.call("FLUSHDB") == OK
    wait_until_reclaimed(node, meanwhile=obstacles.scan.step)
    obstacles.check_unharmed()


def test_without_reclaim_the_debt_is_reported_and_a_later_run_pays_it(start_node):
    idle = start_node(*PROMPT, "--no-reclaim")
    load_mixed(idle.connect(), "PX", 2000)
    wait_until(lambda: "reclaim_overdue" in problems(idle), lambda: f"overdue: {idle.status()}")
    status = idle.status()
    assert status["overdue_bytes"] > status["allowed_overdue_bytes"]
    assert status["reclaim"]["blocker"]
    assert status["reclaim"]["oldest_overdue_ms"] > 0
    wait_until(lambda: not idle.audit()["within_promise"], "audit, too, finds the promise broken")
    assert directory_bytes(idle.data) > BOUND
    idle.kill()

    node = start_node(*PROMPT, "--data", idle.data)
    wait_until_reclaimed(node)
    wait_until(lambda: node.status()["healthy"], "the node is healthy")


def test_no_slack_erases_even_one_small_expired_value(start_node):
    node = start_node("--reclaim-after", "1s", "--reclaim-slack", "0%", "--compression", "none")
    lasting, secret = value_of("lasting", 32), value_of("secret", 32)
    writes = [*map(put, KEPT), ["SET", "a", lasting], ["SET", "key:05001", secret, "PX", 1500]]
    load(node.connect(), writes)

    def only_the_lasting_value_is_stored() -> bool:
        stored = b"".join(file_contents(node.data).values())
        return lasting in stored and secret not in stored

    wait_until(only_the_lasting_value_is_stored, "no file holds the secret", interval=0.2)
