"""The playbooks over SSH, on hosts that run systemd."""

import gzip
import json
import os
import re
import shutil
import socket
import time

import pytest
from lab import GATEWAY, attempt, environment, sh
from servers import Server

from clients import Access, Writers, wait_scraped
from harness import wait_until
from harness.program import REPOSITORY
from harness.waiting import PATIENCE_SECONDS

ZONES = {"db1": "a", "db2": "b", "db3": "c", "db4": "a"}
COLLECTOR_PORT = 5140


class Site:
    """Four hosts, of which the last also runs the monitors, and an inventory of the first three."""

    def __init__(self, lab, tarball):
        self.home = lab.home
        self.nodes, self.leaving = ["db1", "db2", "db3"], []
        self.addresses = {}
        ssh = environment("hosts") / "usr/bin"
        sh(ssh / "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.home / "key")
        self.hosts = {name: Server(lab, name, environment("server")) for name in ZONES}
        for host in self.hosts.values():
            (host.root / "root/.ssh").mkdir(exist_ok=True)
            shutil.copy(self.home / "key.pub", host.root / "root/.ssh/authorized_keys")
            # They have no network, so apt's lists have to pass for fresh.
            os.utime(host.root / "var/lib/apt/lists")
            host.boot()
        for host in self.hosts.values():
            host.wait_booted()
        host_key = (environment("server") / "etc/ssh/ssh_host_ed25519_key.pub").read_text()
        (self.home / "known_hosts").write_text(f"db? {host_key}")
        self.variables = {
            "ansible_user": "root",
            "ansible_ssh_executable": str(ssh / "ssh"),
            "ansible_ssh_transfer_method": "piped",
            "ansible_ssh_private_key_file": str(self.home / "key"),
            "ansible_ssh_common_args": f"-o UserKnownHostsFile={self.home / 'known_hosts'}",
            "ebbkv_tarball": str(tarball),
            "ebbkv_settings": {"memory": "64MiB"},
            "ebbkv_monitor_listen": "0.0.0.0",
            "ebbkv_log_collector": f"{GATEWAY}:{COLLECTOR_PORT}",
        }

    def attempt(self, playbook, *flags):
        def group(names):
            return {
                "hosts": {n: {"ebbkv_zone": ZONES[n]} | self.addresses.get(n, {}) for n in names}
            }

        inventory = {
            "all": {"vars": self.variables},
            "ebbkv": group(self.nodes),
            "ebbkv_leaving": group(self.leaving),
            "ebbkv_monitor": group(["db4"]),
        }
        (self.home / "inventory.json").write_text(json.dumps(inventory))
        began = time.monotonic()
        result = attempt(
            environment("deploy") / "bin/ansible-playbook",
            *("--inventory", self.home / "inventory.json", playbook, *flags),
            cwd=REPOSITORY / "deploy/ansible",
            env=os.environ | {"ANSIBLE_HOME": str(self.home / "ansible"), "LC_ALL": "C.UTF-8"},
        )
        print(f"{playbook} took {time.monotonic() - began:.0f} s")
        result.stdout = re.sub(r"\n +", " ", result.stdout)  # Ansible folds long messages.
        return result

    def play(self, playbook, *flags):
        """Gives the number of tasks that changed something."""
        result = self.attempt(playbook, *flags)
        assert result.returncode == 0, result.stdout + result.stderr
        self.output = result.stdout
        return sum(map(int, re.findall(r"changed=(\d+)", result.stdout)))

    def tool(self, words):
        flags = "--json --addr localhost:2379 --tls-dir /etc/ebbkv/tls"
        return json.loads(self.hosts[self.nodes[0]].sh(f"ebbkv {words} {flags}"))

    def members(self):
        listed = self.tool("node list")
        return {n["address"].split(":")[0]: n for n in listed if n["state"] != "Tombstone"}

    def programs(self):
        """The process and the file that each node runs."""
        show = "pid=$(systemctl show --value -p MainPID ebbkv); echo $pid; readlink /proc/$pid/exe"
        return {name: tuple(self.hosts[name].sh(show).split()) for name in self.nodes}

    def access(self):
        secrets = self.home / "secrets"
        return Access((secrets / "ca.crt").read_text(), (secrets / "password").read_text().strip())


@pytest.fixture
def site(lab, tarball):
    return Site(lab, tarball)


def test_a_cluster_through_its_life(site, tarball):
    """One story, as each step needs those before it and they are slow."""
    the_doctor_stops_a_deployment(site)
    deploying_twice_changes_nothing(site)
    other_secrets_are_refused(site)
    an_upgrade_under_load_loses_no_write(site, tarball)
    settings_change_only_if_they_are_good(site, tarball)
    a_host_is_replaced_under_load(site)


def the_doctor_stops_a_deployment(site):
    site.hosts["db2"].sh("mkdir /var/lib/ebbkv && touch /var/lib/ebbkv/theirs")
    result = site.attempt("deploy.yml")
    assert result.returncode != 0
    assert "holds other files" in result.stdout
    assert site.hosts["db1"].attempt("systemctl is-active ebbkv").returncode != 0
    site.hosts["db2"].sh("rm /var/lib/ebbkv/theirs")


def deploying_twice_changes_nothing(site):
    with socket.create_server((GATEWAY, COLLECTOR_PORT)) as collector:
        assert site.play("deploy.yml") > 0
        zones = {name: node["labels"]["zone"] for name, node in site.members().items()}
        assert zones == {"db1": "a", "db2": "b", "db3": "c"}
        before = site.programs()
        assert site.play("deploy.yml") == 0
        assert site.programs() == before

        site.hosts["db2"].sh("systemctl restart ebbkv")
        collector.settimeout(PATIENCE_SECONDS)
        with collector.accept()[0] as link, link.makefile() as lines:
            line = json.loads(lines.readline())
        assert set(line) == {"time", "level", "message", "host", "cluster"}
    wait_scraped("db4", {f"{name}:{port}" for name in site.nodes for port in (20180, 9100)})
    assert "--join=db" in site.hosts["db1"].sh("cat /etc/ebbkv/join")
    for key in "mx":
        site.tool(f"region split --key {key}")


def other_secrets_are_refused(site):
    result = site.attempt("doctor.yml", "--extra-vars", f"ebbkv_secrets={site.home / 'new'}")
    assert "lacks the authority that this host trusts" in result.stdout
    assert not (site.home / "new/ca.crt").exists()


def an_upgrade_under_load_loses_no_write(site, tarball):
    # The same build in other bytes, which is another release to the playbooks.
    newer = site.home / "newer.tar.gz"
    newer.write_bytes(tarball.read_bytes() + gzip.compress(b""))
    site.variables["ebbkv_tarball"] = str(newer)
    before = site.programs()
    with Writers(site.access(), site.nodes) as writers:
        site.play("upgrade.yml", "--verbose")
    assert site.output.count("leads no region") >= len(site.nodes)
    after = site.programs()
    assert all(after[name][1] != before[name][1] for name in site.nodes)
    writers.check_all_are_kept("db1")

    spans = sorted(downtime(site.hosts[name]) for name in site.nodes)
    assert [time for span in spans for time in span] == sorted(
        time for span in spans for time in span
    )


def downtime(host):
    """When its node last began to stop, and when it served again."""
    show = "systemctl show --value ebbkv -p "
    names = ("ActiveExitTimestampMonotonic", "ActiveEnterTimestampMonotonic")
    return tuple(int(host.sh(show + name)) for name in names)


def settings_change_only_if_they_are_good(site, tarball):
    before = site.programs()
    site.variables["ebbkv_settings"] = {"memory": "64MiB", "reclaim-after": "soon"}
    assert "is not a duration" in site.attempt("configure.yml").stdout
    assert site.programs() == before

    site.variables["ebbkv_settings"]["reclaim-after"] = "45s"
    site.play("configure.yml", "--extra-vars", f"ebbkv_tarball={tarball}")
    assert site.tool("status")["reclaim"]["after_ms"] == 45_000
    assert [run[1] for run in site.programs().values()] == [run[1] for run in before.values()]
    assert site.play("upgrade.yml") == 0


def a_host_is_replaced_under_load(site):
    with Writers(site.access(), site.nodes) as writers:
        site.nodes, site.leaving = ["db2", "db3"], ["db1"]
        assert "ebbkv_allow_fewer_replicas" in site.attempt("scale-in.yml").stdout

        site.nodes, site.leaving = ["db4", "db1", "db2", "db3"], []
        site.play("scale-out.yml", "--limit", "db4")
        assert set(site.members()) == set(ZONES)

        site.nodes, site.leaving = ["db4", "db2", "db3"], ["db1"]
        site.addresses = {"db1": {"ebbkv_address": "mistyped"}}
        assert "which is no host's address" in site.attempt("scale-in.yml").stdout
        site.hosts["db1"].sh("systemctl is-active ebbkv")
        site.addresses = {}
        site.play("scale-in.yml")
    assert {name: node["replicas"] for name, node in site.members().items()} == dict.fromkeys(
        site.nodes, 4
    )
    assert (
        site.hosts["db1"].attempt("test -e /etc/ebbkv || systemctl is-enabled ebbkv").returncode
        != 0
    )
    writers.check_all_are_kept("db4")
    assert site.play("scale-in.yml") == 0
    wait_until(
        lambda: "db1" not in site.hosts["db4"].sh("cat /etc/prometheus/prometheus.yml"),
        "db1 is not watched",
    )
