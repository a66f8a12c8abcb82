"""TiKV's Python client: every transactional call that it has, on a node and across regions."""

import pytest
from tikv_bridge import ClientError, RemoteClient

from harness import Tools, wait_until
from harness.waiting import PATIENCE_SECONDS


def connect(python, node):
    return RemoteClient(python, "TransactionClient", node.grpc_addr, PATIENCE_SECONDS)


@pytest.fixture(params=["node", "cluster"])
def tikv(request, python):
    server = request.getfixturevalue(request.param)
    if request.param == "cluster":
        server.split("h", "p")
        server = server[2]
    with connect(python, server) as client:
        yield client


def write(tikv, **pairs):
    txn = tikv.begin()
    for key, value in pairs.items():
        txn.put(key.encode(), value)
    txn.commit()


def present(tikv):
    return tikv.snapshot(tikv.current_timestamp(), False)


def test_optimistic(tikv):
    write(tikv, a=b"1", h=b"", p=b"1")
    before, loser, winner = present(tikv), tikv.begin(), tikv.begin()
    winner.delete(b"a")
    winner.put(b"q", b"2")
    winner.lock_keys([b"p"])
    assert winner.scan(b"a", None, 10) == [(b"h", b""), (b"p", b"1"), (b"q", b"2")]
    winner.commit()

    loser.put(b"p", b"3")
    with pytest.raises(ClientError, match="WriteConflict"):
        loser.commit()
    again = tikv.begin()
    again.insert(b"q", b"3")
    with pytest.raises(ClientError, match="AlreadyExist"):
        again.commit()

    assert before.scan_keys(b"", None, 10) == [b"a", b"h", b"p"]
    assert (before.get(b"h"), before.get(b"q"), before.key_exists(b"a")) == (b"", None, True)
    assert dict(present(tikv).batch_get([b"a", b"p", b"q"])) == {b"p": b"1", b"q": b"2"}


def test_pessimistic(tikv):
    write(tikv, a=b"1", p=b"1")
    holder, rival = tikv.begin(True), tikv.begin(True)
    assert dict(holder.batch_get_for_update([b"a", b"h", b"p"])) == {b"a": b"1", b"p": b"1"}
    assert rival.get(b"p") == b"1"
    holder.put(b"p", b"2")
    holder.commit()

    assert rival.get_for_update(b"p") == b"2"
    rival.put(b"p", b"3")
    rival.rollback()
    last = tikv.begin(True)
    assert last.get_for_update(b"p") == b"2"
    last.commit()


def test_it_clears_the_locks_of_a_failed_commit(tikv):
    """The client leaves its locks in the regions that had no conflict, until they expire."""
    loser = tikv.begin()
    write(tikv, p=b"1")
    for key in (b"a", b"h", b"p"):
        loser.put(key, b"lost")
    with pytest.raises(ClientError, match="WriteConflict"):
        loser.commit()

    def rows():
        try:
            return present(tikv).scan(b"", None, 10)
        except ClientError:
            return None

    assert wait_until(rows, "the locks have expired") == [(b"p", b"1")]


def test_old_versions_leave_the_disk_unless_they_are_held(python, start_node):
    node = start_node(
        *("--txn-history", "1s", "--reclaim-after", "1s", "--reclaim-slack", "0"),
        *("--compression", "none"),
    )
    tools = Tools(node)

    def is_on_disk(marker):
        def has_it(path):
            try:
                return marker in path.read_bytes()
            except FileNotFoundError:
                return is_on_disk(marker)

        return any(has_it(path) for path in (node.data / "db").iterdir())

    with connect(python, node) as tikv:
        write(tikv, k=b"first-value")
        write(tikv, k=b"second-value")
        held = tikv.current_timestamp()
        tools.text("safe-point", "hold", "report", "--at", held)
        write(tikv, k=b"third-value")
        wait_until(lambda: not is_on_disk(b"first-value"), "the first value is erased")
        state = wait_until(
            lambda: (
                (shown := tools.json("safe-point", "show"))["safe_point"] == str(held) and shown
            ),
            "the safe point reaches the hold",
        )
        assert [(hold["name"], hold["at"]) for hold in state["holds"]] == [("report", str(held))]
        assert tikv.snapshot(held, False).get(b"k") == b"second-value"

        tools.text("safe-point", "release", "report")
        wait_until(lambda: not is_on_disk(b"second-value"), "the second value is erased")
        with pytest.raises(ClientError, match="below the safe point"):
            tikv.snapshot(held, False).scan(b"", None, 10)
        assert "has passed" in tools.run("safe-point", "hold", "late", "--at", held).stderr
        assert "no hold named" in tools.run("safe-point", "release", "report").stderr
        assert present(tikv).get(b"k") == b"third-value"
