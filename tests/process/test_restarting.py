"""What service managers and upgrades rely on."""

import re
import socket
import subprocess

from harness import wait_until
from harness.program import REPOSITORY, output_of
from harness.waiting import PATIENCE_SECONDS


def test_the_version_names_a_commit_of_this_clone_and_the_formats():
    version, commit, formats = output_of("--version").splitlines()
    assert re.fullmatch(r"ebbkv \d+\.\d+\.\d+", version)
    assert formats == "formats: data 1 to 2, backup 1, index 1"
    name = re.fullmatch(r"commit (\w{40})(, with changes)?", commit)[1]
    subprocess.run(["git", "cat-file", "-e", name], cwd=REPOSITORY, check=True)


def test_systemd_is_told_when_it_serves_and_stops(start_node, tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("")
        manager.settimeout(PATIENCE_SECONDS)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + manager.getsockname()[1:].decode())
        node = start_node()
        assert manager.recv(100) == b"READY=1"
        assert node.stop() == 0
        assert manager.recv(100) == b"STOPPING=1"


def test_a_node_that_has_handed_over_leads_again_only_after_its_restart(cluster):
    cluster.split(*"bdfhjlnp")
    cluster.lead("a", 1)
    assert cluster.tools_at(1).json("node", "hand-over") == {"ok": True, "node": 1}
    members = cluster.members()
    assert (members[1]["leaders"], members[1]["replicas"]) == (0, 10)
    assert not members[1]["leads_placement"]

    assert cluster[1].stop() == 0
    cluster[1].start()
    wait_until(lambda: cluster.members()[1]["leaders"] >= 2, "it has its share of leaders")


def test_a_node_alone_has_nothing_to_hand_over(tools):
    assert tools.json("node", "hand-over") == {"ok": True, "node": 1}


def test_a_removed_node_leaves_a_file_that_says_so(cluster):
    assert not (cluster[3].data / "REMOVED").exists()
    cluster.tools.text("node", "drain", 3, "--wait")
    assert cluster[3].process.wait(PATIENCE_SECONDS) == 1
    assert "node 3 has been removed" in (cluster[3].data / "REMOVED").read_text()
