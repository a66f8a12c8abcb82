"""Runs the pods that Kubernetes has scheduled as plain processes, with their probes and hooks.

It names pods and services as the cluster's DNS would. Each pod gets a new address.
"""

import base64
import functools
import operator
import os
import socket
import ssl
import threading
from contextlib import closing, suppress
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any

from containers import Container, Image, Mount
from kubernetes import NAMESPACE, PORT, ControlPlane, Refusal
from lab import GATEWAY, Lab


class Pod(threading.Thread):
    def __init__(self, lab: Lab, api: ControlPlane, image: Image, pod: Any) -> None:
        super().__init__(name=pod["metadata"]["name"])
        self._lab, self._api, self._image, self._pod = lab, api, image, pod
        self.spec = pod["spec"]
        self.labels = pod["metadata"]["labels"]
        self.deleted, self.abandoned = threading.Event(), threading.Event()
        self.is_ready = False
        self.main: Container | None = None
        self.last_words: str | None = None  # What its preStop hook printed.
        self._home = lab.home / "pods" / pod["metadata"]["uid"]
        subdomain = self.spec.get("subdomain")
        self.host = f"{self.name}.{subdomain}.{NAMESPACE}.svc" if subdomain else self.name
        self.link = lab.link(self.host)

    def run(self) -> None:
        self._volumes = {volume["name"]: self._make(volume) for volume in self.spec["volumes"]}
        for spec in self.spec.get("initContainers", []):
            with closing(self._container(spec)) as init:
                assert init.start(_command(spec)).process.wait() == 0, init.log()
        spec = self.spec["containers"][0]
        with closing(self._container(spec)) as self.main:
            self.main.start(_command(spec))
            self._tend(spec)
            self.is_ready = False
            if self.abandoned.is_set():
                return
            if self.main.process.poll() is None:
                hook = self.main.exec(*spec["lifecycle"]["preStop"]["exec"]["command"])
                self.last_words = hook.stdout + hook.stderr
                self.main.stop()
        only_this = {
            "gracePeriodSeconds": 0,
            "preconditions": {"uid": self._pod["metadata"]["uid"]},
        }
        with suppress(Refusal):
            self._api.call("DELETE", f"pods/{self.name}", only_this)

    def refresh(self) -> None:
        """Its files follow their ConfigMaps."""
        for volume in self.spec["volumes"]:
            for name, text in self._files_of(volume).items() if "configMap" in volume else ():
                if (path := self._volumes[volume["name"]] / name).read_text() != text:
                    path.with_name("next").write_text(text)
                    path.with_name("next").replace(path)

    def _tend(self, spec: Any) -> None:
        while not self.deleted.wait(0.5):
            code = self.main.process.poll()
            if code is None:
                probes = ("startupProbe", "livenessProbe", "readinessProbe")
                self._report("Running", all(self._passes(spec, name) for name in probes))
            elif self.spec["restartPolicy"] == "Never":
                self._report("Failed" if code else "Succeeded", ready=False)
            else:
                self._report("Running", ready=False)
                self.main.start(_command(spec))

    def _passes(self, spec: Any, name: str) -> bool:
        probe = spec.get(name, {})
        ports = {port["name"]: port["containerPort"] for port in spec.get("ports", [])}
        try:
            if tcp := probe.get("tcpSocket"):
                socket.create_connection((self.link.address, ports[tcp["port"]]), 5).close()
            elif get := probe.get("httpGet"):
                trusting = ssl._create_unverified_context()
                address = (self.link.address, ports[get["port"]])
                with closing(HTTPSConnection(*address, timeout=5, context=trusting)) as link:
                    link.request("GET", get["path"])
                    return link.getresponse().status == 200
        except OSError:
            return False
        return "exec" not in probe or self.main.exec(*probe["exec"]["command"]).returncode == 0

    def _report(self, phase: str, ready: bool) -> None:
        self.is_ready = ready
        status = {"phase": phase, "conditions": [{"type": "Ready", "status": str(ready)}]}
        with suppress(Refusal):
            self._api.call("PATCH", f"pods/{self.name}/status", {"status": status})

    def _container(self, spec: Any) -> Container:
        security = self.spec["securityContext"]
        assert self._image.user == f"{security['runAsUser']}:{security['runAsGroup']}"
        variables = {"KUBERNETES_SERVICE_HOST": GATEWAY, "KUBERNETES_SERVICE_PORT": str(PORT)}
        for variable in spec["env"]:
            path = variable.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
            value = functools.reduce(operator.getitem, path.split("."), self._pod) if path else None
            variables[variable["name"]] = value or variable["value"]
        mounts = [
            Mount(self._volumes[mount["name"]], mount["mountPath"], mount.get("readOnly", False))
            for mount in spec["volumeMounts"]
        ]
        name = f"{self.name}-{spec['name']}-{self.link.address}"
        return Container(self._lab, name, self._image, self.link, mounts, variables)

    def _make(self, volume: Any) -> Path:
        folder = self._home / volume["name"]
        if claim := volume.get("persistentVolumeClaim"):
            bound = self._api.call("GET", f"persistentvolumeclaims/{claim['claimName']}")
            disk = self._api.call("GET", f"/api/v1/persistentvolumes/{bound['spec']['volumeName']}")
            folder = Path(disk["spec"]["local"]["path"])
        folder.mkdir(parents=True, exist_ok=True)
        group = self.spec["securityContext"]["fsGroup"]
        os.chown(folder, 0, group)
        folder.chmod(0o2770)
        for source in volume.get("projected", {}).get("sources", [volume]):
            for name, text in self._files_of(source).items():
                (folder / name).write_text(text)
                (folder / name).chmod(source.get("secret", {}).get("defaultMode", 0o644))
        return folder

    def _files_of(self, source: Any) -> dict[str, str]:
        if config := source.get("configMap"):
            return self._api.call("GET", f"configmaps/{config['name']}")["data"]
        if secret := source.get("secret"):
            return read_secret(self._api, secret["secretName"])
        if token := source.get("serviceAccountToken"):
            path = f"serviceaccounts/{self.spec['serviceAccountName']}/token"
            return {token["path"]: self._api.call("POST", path, {"spec": {}})["status"]["token"]}
        return {}


def _command(spec: Any) -> list[str]:
    return [word.replace("$$", "$") for word in spec["command"] + spec.get("args", [])]


def read_secret(api: ControlPlane, name: str) -> dict[str, str]:
    data = api.call("GET", f"secrets/{name}")["data"]
    return {key: base64.b64decode(value).decode() for key, value in data.items()}


class Kubelet(threading.Thread):
    """For all machines. `pods` has all that it ever ran, in order."""

    def __init__(self, lab: Lab, api: ControlPlane, image: Image) -> None:
        super().__init__()
        self._lab, self._api, self._image = lab, api, image
        self._done = threading.Event()
        self.pods: dict[str, Pod] = {}
        self.start()
        lab.exits.callback(self._end)

    def newest(self, name: str) -> Pod:
        return [pod for pod in list(self.pods.values()) if pod.name == name][-1]

    def run(self) -> None:
        while not self._done.wait(0.3):
            listed = {pod["metadata"]["uid"]: pod for pod in self._api.call("GET", "pods")["items"]}
            for uid, pod in listed.items():
                if uid not in self.pods and "nodeName" in pod["spec"]:
                    self.pods[uid] = Pod(self._lab, self._api, self._image, pod)
                    self.pods[uid].start()
            for uid, pod in self.pods.items():
                if uid not in listed or "deletionTimestamp" in listed[uid]["metadata"]:
                    pod.deleted.set()
                elif pod.main:
                    pod.refresh()
            for service in self._api.call("GET", "services")["items"]:
                self._publish(service)

    def _publish(self, service: Any) -> None:
        for pod in self.pods.values():
            if pod.is_ready and service["spec"]["selector"].items() <= pod.labels.items():
                self._lab.name(f"{service['metadata']['name']}.{NAMESPACE}.svc", pod.link.address)

    def _end(self) -> None:
        self._done.set()
        self.join()
        for pod in self.pods.values():
            pod.abandoned.set()
            pod.deleted.set()
        for pod in self.pods.values():
            pod.join()
