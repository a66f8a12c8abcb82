"""The chart, through Helm and Kubernetes' control plane, down to running nodes."""

import shutil
import ssl
from contextlib import closing
from http.client import HTTPSConnection

import pytest
from kubelet import Kubelet, read_secret
from kubernetes import NAMESPACE, ControlPlane, Refusal
from lab import attempt, environment, sh

from clients import Access, Writers
from harness import wait_until
from harness.program import REPOSITORY

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")

CHART = REPOSITORY / "deploy/helm/ebbkv"
ZONES = {"m1": "a", "m2": "a", "m3": "b", "m4": "b", "m5": "c"}
MONITORS = f"/apis/monitoring.coreos.com/v1/namespaces/{NAMESPACE}/servicemonitors"


def helm():
    return environment("deploy") / "bin/helm"


@pytest.mark.parametrize(
    "setting",
    ["nodes=0", "replicas=5", "settings.insecure=true", "settings.data=/x", "storage.size=50GB"],
)
def test_the_schema_refuses(setting):
    result = attempt(helm(), "template", "ebbkv", CHART, "--set", setting)
    assert result.returncode != 0
    assert "schema" in result.stderr


def test_with_ones_own_secrets_and_no_zones_it_makes_no_secret_or_role():
    own = "tls.existingSecret=mine,password.existingSecret=mine,placement.zoneLabel="
    sh(helm(), "lint", "--strict", CHART, "--set", own, "--set", "placement.antiAffinity=preferred")
    rendered = sh(helm(), "template", "ebbkv", CHART, "--set", own)
    assert [kind for kind in ("Secret", "ClusterRole") if f"kind: {kind}" in rendered] == []
    assert rendered.count('secretName: "mine"') == 3


class Release:
    def __init__(self, lab, image):
        self.lab, self.api = lab, ControlPlane(lab)
        local = {
            "metadata": {"name": "local-storage"},
            "provisioner": "kubernetes.io/no-provisioner",
            "volumeBindingMode": "WaitForFirstConsumer",
        }
        self.api.call("POST", "/apis/storage.k8s.io/v1/storageclasses", local)
        for name, zone in ZONES.items():
            self.api.add_machine(name, zone)
        self._define_service_monitors()
        self.kubelet = Kubelet(lab, self.api, image)

    def _define_service_monitors(self):
        """Only the name of the Prometheus Operator's definition, which takes any fields."""
        anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        version = {
            "name": "v1",
            "served": True,
            "storage": True,
            "schema": {"openAPIV3Schema": anything},
        }
        names = {"kind": "ServiceMonitor", "plural": "servicemonitors"}
        spec = {
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": names,
            "versions": [version],
        }
        definition = {"metadata": {"name": "servicemonitors.monitoring.coreos.com"}, "spec": spec}
        self.api.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)

    def helm(self, *words):
        sh(helm(), *words, "--wait", "--timeout=3m", env=self.api.variables)

    def upgrade(self, settings):
        self.helm("upgrade", "ebbkv", CHART, "--reuse-values", "--set", settings)

    def pod(self, ordinal):
        return self.kubelet.newest(f"ebbkv-{ordinal}")

    def tool(self, *words):
        return self.pod(1).main.json("ebbkv", *words, "--addr", "localhost:2379")

    def members(self):
        """By the ordinals of their pods."""
        listed = [node for node in self.tool("node", "list") if node["state"] != "Tombstone"]
        return {int(node["address"].split(".")[0].removeprefix("ebbkv-")): node for node in listed}

    def access(self):
        authority = read_secret(self.api, "ebbkv-client-tls")["ca.crt"]
        return Access(authority, read_secret(self.api, "ebbkv-password")["password"])


def test_a_release_through_its_life(image, lab):
    """One story, as each step needs those before it and they are slow."""
    release = Release(lab, image)
    it_forms_a_cluster_over_zones(release)
    prometheus_could_scrape_it(release)
    bad_changes_are_refused(release)
    with Writers(release.access(), [release.pod(n).host for n in range(3)]) as writers:
        a_change_rolls_with_leaders_handed_over(release)
        scaling_down_drains_and_scaling_up_joins_anew(release)
    writers.check_all_are_kept(release.pod(0).host)
    the_first_pod_never_serves_an_empty_volume(release)
    writers.check_all_are_kept(release.pod(0).host)


def it_forms_a_cluster_over_zones(release):
    values = (
        "nodes=5,settings.memory=64MiB,settings.max-connections=1000,serviceMonitor.enabled=true"
    )
    release.helm("install", "ebbkv", CHART, "--set", values)
    machines = {n: release.pod(n).spec["nodeName"] for n in range(5)}
    assert sorted(machines.values()) == sorted(ZONES)
    labels = {n: node["labels"] for n, node in release.members().items()}
    assert labels == {n: {"host": name, "zone": ZONES[name]} for n, name in machines.items()}
    for key in "cmx":
        release.tool("region", "split", "--key", key)


def prometheus_could_scrape_it(release):
    spec = release.api.call("GET", f"{MONITORS}/ebbkv")["spec"]
    selector = ",".join(f"{key}={value}" for key, value in spec["selector"]["matchLabels"].items())
    (service,) = release.api.call("GET", f"services?labelSelector={selector}")["items"]
    (endpoint,) = spec["endpoints"]
    port = next(p["port"] for p in service["spec"]["ports"] if p["name"] == endpoint["port"])
    ca, password = (
        read_secret(release.api, source["name"])[source["key"]]
        for source in (
            endpoint["tlsConfig"]["ca"]["secret"],
            endpoint["authorization"]["credentials"],
        )
    )
    name = endpoint["tlsConfig"]["serverName"]
    with closing(
        HTTPSConnection(name, port, context=ssl.create_default_context(cadata=ca))
    ) as link:
        link.request("GET", "/metrics", headers={"Authorization": f"Bearer {password}"})
        assert b"\nebbkv_replicas " in link.getresponse().read()


def bad_changes_are_refused(release):
    before = release.members().keys()
    refusals = {"settings.memroy=1GiB": "--memroy", "nodes=2": "set allowFewerReplicas"}
    for change, words in refusals.items():
        with pytest.raises(AssertionError, match="pre-upgrade hooks failed"):
            release.upgrade(change)
        job = list(release.kubelet.pods.values())[-1]
        assert words in job.main.log().splitlines()[-2] + job.main.log().splitlines()[-1]
    assert release.members().keys() == before


def scaling_down_drains_and_scaling_up_joins_anew(release):
    before = release.members()
    assert before[3]["replicas"] + before[4]["replicas"] > 0
    release.upgrade("nodes=3")
    assert {n: node["replicas"] for n, node in release.members().items()} == {0: 5, 1: 5, 2: 5}
    wait_until(lambda: not release.pod(3).is_alive(), "the pod has gone")

    release.upgrade("nodes=4")
    assert release.members()[3]["id"] > max(node["id"] for node in before.values())
    release.helm("rollback", "ebbkv")
    assert set(release.members()) == {0, 1, 2}


def a_change_rolls_with_leaders_handed_over(release):
    old, access = [release.pod(n) for n in range(5)], release.access()
    release.upgrade("settings.reclaim-after=45s")
    assert all("leads no region" in pod.last_words for pod in old)
    assert release.tool("status")["reclaim"]["after_ms"] == 45_000
    assert release.access() == access


def the_first_pod_never_serves_an_empty_volume(release):
    def evict(ordinal):
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": f"ebbkv-{ordinal}"},
        }
        release.api.call("POST", f"pods/ebbkv-{ordinal}/eviction", eviction)

    lost, node = release.pod(0), release.members()[0]["id"]
    budget = f"/apis/policy/v1/namespaces/{NAMESPACE}/poddisruptionbudgets/ebbkv"
    wait_until(
        lambda: release.api.call("GET", budget)["status"]["disruptionsAllowed"], "one may go"
    )
    data = release.lab.home / "disks" / lost.spec["nodeName"] / "data"
    shutil.rmtree(data.rename(data.with_name("lost")), ignore_errors=True)
    evict(0)
    with pytest.raises(Refusal, match="disruption budget"):
        evict(1)

    def is_refused():
        pod = release.pod(0)
        return (
            pod is not lost
            and pod.main
            and pod.main.process
            and f"node remove {node}" in pod.main.log()
        )

    wait_until(is_refused, "the new pod is told the remedy")
    assert "is serving" not in release.pod(0).main.log()
    release.tool("node", "remove", node)
    wait_until(lambda: release.pod(0).is_ready, release.pod(0).main.log)
