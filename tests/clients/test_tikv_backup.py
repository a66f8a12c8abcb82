"""The keys of transactions through backup and restore, with TiKV's Python client."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

from tikv_bridge import RemoteClient

from harness import Tools, wait_until
from harness.waiting import PATIENCE_SECONDS

KEYS = [b"a", b"k", b"z"]


def connect(python, node):
    return RemoteClient(python, "TransactionClient", node.grpc_addr, PATIENCE_SECONDS)


def write(tikv, pairs):
    txn = tikv.begin()
    for key, value in pairs.items():
        txn.put(key, value)
    txn.commit()


def read(tikv, timestamp=None):
    snapshot = tikv.snapshot(timestamp or tikv.current_timestamp(), False)
    return dict(snapshot.scan(b"", None, 100))


def test_transactions_are_copied_at_one_timestamp(python, cluster, start_node, tmp_path):
    cluster.split("h", "p")
    stop = Event()
    with connect(python, cluster[2]) as writer, connect(python, cluster[3]) as tikv:
        write(tikv, {b"deleted": b"1"})
        txn = tikv.begin()
        txn.delete(b"deleted")
        txn.commit()

        def keep_writing():
            for number in count():
                write(writer, dict.fromkeys(KEYS, b"%d" % number))
                if stop.is_set():
                    return

        with ThreadPoolExecutor() as pool:
            writing = pool.submit(keep_writing)
            try:
                wait_until(lambda: read(tikv), "it writes")
                stamps = [
                    cluster.tools.json("backup", tmp_path / f"{n}")["timestamp"] for n in range(3)
                ]
            finally:
                stop.set()
        writing.result()
        snapshots = [read(tikv, int(stamp)) for stamp in stamps]

    for number, expected in enumerate(snapshots):
        assert (list(expected), len(set(expected.values()))) == (KEYS, 1)
        target = start_node()
        Tools(target).text("restore", tmp_path / f"{number}")
        with connect(python, target) as tikv:
            assert read(tikv) == expected
            before = tikv.current_timestamp()
            write(tikv, {b"k": b"new"})
            assert (read(tikv)[b"k"], read(tikv, before)) == (b"new", expected)
        assert "transactions" in Tools(target).run("restore", tmp_path / "0").stderr
