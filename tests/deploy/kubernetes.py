"""Kubernetes' real control plane, on the lab's network. kubelet.py stands in for its machines."""

import json
import os
import secrets
import ssl
import subprocess
from contextlib import closing, suppress
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any

from lab import GATEWAY, Lab, environment

from harness import wait_until
from harness.program import output_of
from harness.waiting import PATIENCE_SECONDS

PORT = 6443
NAMESPACE = "db"
CONTROLLERS = (
    "statefulset,job,serviceaccount,root-ca-cert-publisher,persistentvolume-binder,disruption,"
    "pvc-protection,garbagecollector"
)


class Refusal(Exception):  # noqa: N818
    """An answer of the API server other than success."""


class ControlPlane:
    """etcd, kube-apiserver, kube-controller-manager and kube-scheduler, until the lab ends."""

    def __init__(self, lab: Lab) -> None:
        self._lab, self._home = lab, lab.home / "kubernetes"
        self._token = secrets.token_hex()
        self._processes: dict[subprocess.Popen[bytes], Path] = {}
        output_of("cert", "node", GATEWAY, "--name", "api", "--dir", self._home)
        ca, cert, key = (self._home / "api" / name for name in ("ca.crt", "tls.crt", "tls.key"))
        self._trust = ssl.create_default_context(cafile=ca)
        (self._home / "tokens").write_text(f"{self._token},admin,1,system:masters\n")
        config = self._write_config(str(ca))
        self.variables = os.environ | {"KUBECONFIG": config, "HOME": str(self._home)}

        self._run("etcd", f"--data-dir={self._home / 'etcd'}", "--unsafe-no-fsync")
        self._run(
            *("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", f"--secure-port={PORT}"),
            *(f"--bind-address={GATEWAY}", f"--advertise-address={GATEWAY}"),
            *(f"--tls-cert-file={cert}", f"--tls-private-key-file={key}"),
            *(f"--service-account-key-file={cert}", f"--service-account-signing-key-file={key}"),
            *("--service-account-issuer=test", "--service-cluster-ip-range=10.78.0.0/24"),
            *(f"--token-auth-file={self._home / 'tokens'}", "--authorization-mode=RBAC"),
            "--disable-admission-plugins=TaintNodesByCondition",
        )
        wait_until(self._is_ready, "the API server is ready", 3 * PATIENCE_SECONDS, interval=0.5)
        alone = (f"--kubeconfig={config}", "--leader-elect=false", "--secure-port=0")
        self._run("kube-scheduler", *alone)
        self._run(
            *("kube-controller-manager", *alone, f"--controllers={CONTROLLERS}"),
            *(f"--root-ca-file={ca}", "--pvclaimbinder-sync-period=1s"),
        )
        strictest = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.call(
            "POST", "/api/v1/namespaces", {"metadata": {"name": NAMESPACE, "labels": strictest}}
        )

    def call(self, method: str, path: str, body: object = None) -> Any:
        """A path that starts with no slash is among the core objects of our namespace."""
        path = path if path.startswith("/") else f"/api/v1/namespaces/{NAMESPACE}/{path}"
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": kind}
        with closing(
            HTTPSConnection(GATEWAY, PORT, timeout=PATIENCE_SECONDS, context=self._trust)
        ) as link:
            link.request(method, path, None if body is None else json.dumps(body), headers)
            response = link.getresponse()
            text = response.read().decode()
        if response.status >= 300:
            raise Refusal(text)
        return json.loads(text) if text.startswith("{") else text

    def add_machine(self, name: str, zone: str) -> None:
        """With one local disk."""
        labels = {"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": zone}
        room = {"cpu": "8", "memory": "32Gi", "pods": "10"}
        status = {"capacity": room, "allocatable": room}
        self.call(
            "POST",
            "/api/v1/nodes",
            {"metadata": {"name": name, "labels": labels}, "status": status},
        )
        here = {"key": "kubernetes.io/hostname", "operator": "In", "values": [name]}
        disk = {
            "capacity": {"storage": "100Gi"},
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": "local-storage",
            "local": {"path": str(self._lab.home / "disks" / name)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}},
        }
        self.call("POST", "/api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": disk})

    def _is_ready(self) -> bool:
        for process, log in self._processes.items():
            assert process.poll() is None, log.read_text()
        with suppress(OSError, Refusal):
            return self.call("GET", "/readyz") == "ok"
        return False

    def _write_config(self, ca: str) -> str:
        cluster = {"server": f"https://{GATEWAY}:{PORT}", "certificate-authority": ca}
        context = {"cluster": "lab", "user": "lab", "namespace": NAMESPACE}
        config = {
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "lab", "user": {"token": self._token}}],
            "contexts": [{"name": "lab", "context": context}],
            "current-context": "lab",
        }
        (self._home / "config").write_text(json.dumps(config))
        return str(self._home / "config")

    def _run(self, name: str, *flags: str) -> None:
        with (self._home / f"{name}.log").open("w") as log:
            command = [environment("deploy") / "bin" / name, *flags]
            process = subprocess.Popen(command, stdout=log, stderr=log, env=self.variables)
        self._processes[process] = Path(log.name)
        self._lab.exits.callback(process.wait)
        self._lab.exits.callback(process.kill)
