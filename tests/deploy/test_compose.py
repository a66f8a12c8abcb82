"""The Dockerfile's last stage, and the services that docker-compose makes of deploy/compose."""

import json
import os
import shutil
from pathlib import Path

import pytest
from containers import Container, Image, Mount
from lab import copy_of, environment, sh

from clients import Access, wait_scraped
from harness import OK, Client, wait_until
from harness.program import REPOSITORY


def services(**settings):
    compose = environment("deploy") / "bin/docker-compose"
    folder = REPOSITORY / "deploy/compose"
    rendered = sh(compose, "config", "--format=json", cwd=folder, env=os.environ | settings)
    return json.loads(rendered)["services"]


class Project:
    """Runs services as Compose would, with Debian's programs in place of the monitors' images."""

    def __init__(self, lab, image):
        self._lab = lab
        self.containers = {}
        monitors = lab.exits.enter_context(copy_of(environment("plain"), lab.home / "monitors"))
        sh("cp", "-a", environment("prometheus") / "usr", monitors)
        for folder in ("prometheus", "alertmanager"):
            (monitors / folder).mkdir()
            os.chown(monitors / folder, 65534, 65534)
        self._images = {
            "ebbkv": image,
            "prom/prometheus": Image(monitors, "65534:65534", "/", ["prometheus"]),
            "prom/alertmanager": Image(monitors, "65534:65534", "/", ["prometheus-alertmanager"]),
        }

    def up(self, definitions):
        assert self._start("setup", definitions["setup"]).process.wait() == 0
        nodes = [name for name in definitions if name.startswith("node")]
        for name in [*reversed(nodes), "prometheus", "alertmanager"]:
            if name not in self.containers:
                self._start(name, definitions[name])
        for name in nodes:
            node, check = self.containers[name], definitions[name]["healthcheck"]["test"][1:]
            wait_until(lambda: node.exec(*check).returncode == 0, node.log, interval=0.2)  # noqa: B023

    def down(self):
        while self.containers:
            name, container = self.containers.popitem()
            assert container.stop() == 0, f"{name}: {container.log()}"
            container.close()

    def volume(self, name):
        return self._lab.home / "volumes" / name

    def _start(self, name, service):
        image = self._images[service["image"].split(":")[0]]
        mounts = []
        for volume in service["volumes"]:
            source = Path(volume["source"])
            if volume["type"] == "volume" and not (source := self.volume(source)).exists():
                source.parent.mkdir(exist_ok=True)
                sh("cp", "-a", image.root / volume["target"][1:], source)
            mounts.append(Mount(source, volume["target"], volume.get("read_only", False)))
        if name in self.containers:
            self.containers[name].close()
        container = self.containers[name] = Container(
            *(self._lab, name, image, self._lab.link(name), mounts),
            *(service.get("environment", {}), service.get("group_add", [])),
        )
        self._lab.exits.callback(container.close)
        return container.start(
            [*(service["entrypoint"] or image.entrypoint), *(service["command"] or [])]
        )


@pytest.mark.parametrize("nodes", range(1, 8))
def test_the_number_of_nodes_is_one_setting(nodes):
    made = services(NODES=str(nodes))
    others = {"setup", "prometheus", "alertmanager", "grafana"}
    assert set(made) - others == {f"node{number + 1}" for number in range(nodes)}
    ports = [(p["host_ip"], p["published"]) for s in made.values() for p in s.get("ports", [])]
    assert len(set(ports)) == len(ports)
    assert {host for host, _ in ports} == {"127.0.0.1"}


def test_grafana_is_given_our_dashboard():
    grafana = services()["grafana"]
    files = {v["target"]: Path(v["source"]) for v in grafana["volumes"] if v["type"] == "bind"}
    home = grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert files[home] == REPOSITORY / "deploy/monitoring/grafana-dashboard.json"
    provider = files["/etc/grafana/provisioning/dashboards/ebbkv.yml"].read_text()
    assert f"path: {Path(home).parent}}}" in provider
    assert (
        "//prometheus:9090" in files["/etc/grafana/provisioning/datasources/ebbkv.yml"].read_text()
    )


def test_the_image_serves_only_with_a_password_and_not_as_root(image, lab):
    for name in ("data", "secrets"):
        (lab.home / name).mkdir()
    os.chown(lab.home / "data", 10001, 10001)
    mounts = [Mount(lab.home / "data", "/var/lib/ebbkv"), Mount(lab.home / "secrets", "/etc/ebbkv")]
    node = Container(lab, "node", image, lab.link("node"), mounts, {})
    lab.exits.callback(node.close)
    assert node.start([*image.entrypoint, *image.command]).process.wait() != 0
    assert "/etc/ebbkv/password" in node.log()

    (lab.home / "secrets/password").write_text("secret\n")
    node.start([*image.entrypoint, *image.command])
    wait_until(lambda: "is ready" in node.log(), node.log)
    with Client(6379, "node") as client:
        assert client.pipeline([["AUTH", "secret"], ["SET", "k", "v"]]) == [OK, OK]
    assert Path(f"/proc/{node.process.pid}").stat().st_uid == 10001


def test_the_services_form_a_watched_cluster_that_grows_and_restarts(image, lab):
    def healthy_nodes():
        status = ("ebbkv", "status", "--addr", "node2:2379", "--wait-healthy", "50s")
        return project.containers["node1"].json(*status)["cluster"]["nodes_up"]

    project = Project(lab, image)
    project.up(services())
    wait_until(lambda: healthy_nodes() == 3, "three nodes are up")
    shared = project.volume("shared")
    access = Access((shared / "tls/ca.crt").read_text(), (shared / "password").read_text().strip())
    assert not list(shared.rglob("ca.key"))
    with access.connect("node3") as client:
        assert client.call("SET", "k", "v", "EX", 3600) == OK

    project.down()
    project.up(services(NODES="4"))
    wait_until(lambda: healthy_nodes() == 4, "four nodes are up, all at new addresses")
    with access.connect("node4") as client:
        assert client.call("GET", "k") == b"v"
    wait_scraped("prometheus", {f"node{number}:20180" for number in (1, 2, 3, 4)})

    project.containers.pop("node1").close()
    shutil.rmtree(project.volume("node1"))
    project.containers["node2"].json("ebbkv", "node", "remove", 1, "--addr", "node2:2379")
    project.up(services(NODES="4"))
    with access.connect("node1") as client:
        wait_until(lambda: client.call("GET", "k") == b"v", "it has joined, and is not alone")
