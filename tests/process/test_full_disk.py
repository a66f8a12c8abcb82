"""A real, small file system fills up: writes are refused, reads go on, and the node recovers."""

import errno
import os
import subprocess
from itertools import count
from pathlib import Path

import pytest

from harness import OK, Client, Node, wait_until
from process.loading import VALUE_BYTES, damaged, load, put
from process.observing import MIB, directory_bytes, error_of, is_error, metrics, problems

pytestmark = pytest.mark.privileged

DISK_BYTES = 64 * MIB
DISK_FULL = "^ERR .*disk.*full"


class SmallDisk:
    """A tmpfs in the mount namespace of a process that lives as long as its input is open."""

    def __init__(self, mount_point: Path, holder: subprocess.Popen) -> None:
        self.data = mount_point / "data"
        self.launcher = ["nsenter", f"--target={holder.pid}", "-U", "-m", "--preserve-credentials"]
        self.from_outside = Path(f"/proc/{holder.pid}/root{mount_point}")

    def data_bytes(self) -> int:
        return directory_bytes(self.from_outside / "data")

    def fill(self) -> Path:
        """Takes every free byte with a file, and returns it."""
        path = self.from_outside / "filler"
        with path.open("wb", buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(MIB))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
        return path


@pytest.fixture
def disk(tmp_path):
    mount_point = tmp_path / "disk"
    mount_point.mkdir()
    script = f'mount -t tmpfs -o size={DISK_BYTES} tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "-Urm", "sh", "-c", script, os.fspath(mount_point)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n", "this test needs user namespaces"
        yield SmallDisk(mount_point, holder)


@pytest.fixture
def node(disk, start_node):
    return start_node("--data", disk.data, "--reclaim-after", "1s", launcher=disk.launcher)


def write_until_refused(client: Client, *doom) -> tuple[list[str], list[str]]:
    """Returns the acknowledged keys: the permanent tenth, and the rest, written with `doom`."""
    kept, doomed = [], []
    for first in count(0, 50):
        assert first * VALUE_BYTES < 20 * DISK_BYTES, "the disk never filled"
        keys = [f"key:{number:06}" for number in range(first, first + 50)]
        replies = client.pipeline(put(k) if k.endswith("0") else put(k, *doom) for k in keys)
        for key, reply in zip(keys, replies, strict=True):
            if reply == OK:
                (kept if key.endswith("0") else doomed).append(key)
            else:
                assert is_error(reply, DISK_FULL), reply
        if set(replies) != {OK}:
            break
    return kept, doomed


def wait_until_recovered(node: Node, client: Client) -> None:
    wait_until(
        lambda: client.call(*put("after")) == OK and node.http("/healthz").status == 200,
        lambda: f"writes resume: {node.status()}",
        interval=0.1,
    )


def test_a_node_that_filled_its_disk_recovers_as_keys_expire(disk, node, client):
    kept, doomed = write_until_refused(client, "PX", 6000)
    assert len(doomed) * VALUE_BYTES > DISK_BYTES / 4
    assert damaged(client, kept) == []
    wait_until(lambda: disk.data_bytes() < DISK_BYTES / 4, lambda: f"reclaim: {node.status()}")
    wait_until_recovered(node, client)
    assert damaged(client, kept) == []


@pytest.mark.parametrize("restart", [False, True], ids=["running", "after a kill"])
def test_a_node_that_filled_its_disk_recovers_as_keys_are_deleted(disk, node, client, restart):
    kept, doomed = [], []

    # A flush can hand back the log's space, so one refusal does not yet mean full for good.
    def is_full() -> bool:
        more_kept, more_doomed = write_until_refused(client)
        kept.extend(more_kept)
        doomed.extend(more_doomed)
        return "disk_full" in problems(node)

    wait_until(is_full, "status reports the full disk")
    if restart:
        node.kill()
        client = node.start().connect()
    assert damaged(client, kept + doomed) == []
    assert client.call("DEL", *doomed) == len(set(doomed))
    wait_until(lambda: disk.data_bytes() < DISK_BYTES / 4, lambda: f"reclaim: {node.status()}")
    wait_until_recovered(node, client)
    assert damaged(client, kept) == []


def test_a_disk_filled_by_another_file_is_reported_and_survived(disk, node, client, tools):
    early = [f"early:{number}" for number in range(1000)]
    load(client, [*map(put, early), put("brief", "PX", 1000)])
    filler = disk.fill()
    kept, others = write_until_refused(client)
    wait_until(lambda: "disk_full" in problems(node), "status reports the full disk")
    assert node.http("/healthz").status == 503
    assert metrics(node)['ebbkv_problem{kind="disk_full"}'] == 1
    assert is_error(client.call(*put("refused")), DISK_FULL)
    assert "disk" in error_of(tools.run("put", "refused", "v"))
    assert damaged(client, early) == []
    assert tools.text("query", "count", "--prefix", "early:") == f"{len(early)}\n"
    wait_until(lambda: client.call("GET", "brief") is None, "a key expires on the full disk")

    filler.unlink()
    wait_until_recovered(node, client)
    node.kill()
    client = node.start().connect()
    assert damaged(client, [*early, *kept, *others, "after"]) == []
    assert client.call("EXISTS", "refused", "brief") == 0


def test_expired_data_is_reclaimed_on_a_disk_filled_by_another_file(disk, node, client):
    keys = [f"key:{number:05}" for number in range(5000)]
    load(client, (put(key) if key.endswith("00") else put(key, "PX", 4000) for key in keys))
    disk.fill()
    wait_until(lambda: disk.data_bytes() < 12 * MIB, lambda: f"reclaim: {node.status()}")
    wait_until_recovered(node, client)
    assert damaged(client, keys[::100]) == []
