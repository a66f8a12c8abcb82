"""Debian's Prometheus and Alertmanager, on free loopback ports."""

import functools
import json
import re
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

from harness import wait_until
from harness.program import REPOSITORY
from harness.waiting import PATIENCE_SECONDS

type Labels = dict[str, str]


@functools.cache
def debian_usr() -> Path:
    """The /usr of the packages, which are unpacked on first use."""
    prefix = subprocess.check_output([REPOSITORY / "dev", "env", "prometheus"], text=True)
    return Path(prefix.strip()) / "usr"


class Server:
    """What the two have in common. `address` is host:port."""

    def __init__(self, log: Path, *command: object) -> None:
        self._log = log
        self._command = [*map(str, command), "--web.listen-address=127.0.0.1:0"]

    def __enter__(self) -> Self:
        with self._log.open("w") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        try:
            self.address = wait_until(self._announced_address, f"{self._log} has an address")
            wait_until(lambda: self._get("/-/ready")[0] == 200, f"{self.address} is ready")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def _announced_address(self) -> str | None:
        assert self._process.poll() is None, f"{self._command} ended:\n{self._log.read_text()}"
        found = re.search(r'msg="Listening on" address=(\S+)\n', self._log.read_text())
        return found[1] if found else None

    def _get(self, path: str) -> tuple[int, str]:
        with closing(HTTPConnection(self.address, timeout=PATIENCE_SECONDS)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def _json(self, path: str, **parameters: str) -> Any:
        status, text = self._get(f"{path}?{urlencode(parameters)}")
        assert status == 200, f"{path} refuses {parameters}: {text}"
        return json.loads(text)


class Prometheus(Server):
    def __init__(self, home: Path) -> None:
        super().__init__(
            home / "prometheus.log",
            debian_usr() / "bin/prometheus",
            f"--config.file={home}/prometheus.yml",
            f"--storage.tsdb.path={home}/prometheus",
            # An alert that fires before Alertmanager is discovered would wait a minute.
            "--rules.alert.resend-delay=1s",
        )

    def series(self, query: str) -> list[Labels]:
        return [
            found["metric"] for found in self._json("/api/v1/query", query=query)["data"]["result"]
        ]

    def rules(self) -> list[Any]:
        groups = self._json("/api/v1/rules")["data"]["groups"]
        return [rule for group in groups for rule in group["rules"]]

    def scrape_errors(self) -> dict[str, str]:
        targets = self._json("/api/v1/targets")["data"]["activeTargets"]
        return {target["labels"]["instance"]: target["lastError"] for target in targets}

    def wait_scraped(self, nodes: int) -> None:
        """Until there are enough samples of that many nodes for a rate."""
        wait_until(
            lambda: len(self.series("sum_over_time(up[1h]) >= 2")) == nodes,
            lambda: f"{nodes} nodes are scraped: {self.scrape_errors()}",
        )

    def wait_evaluated(self) -> None:
        """Until every rule has seen what is scraped by now."""
        # The first round to end may have begun before the call.
        for _ in range(2):
            last = {rule["lastEvaluation"] for rule in self.rules()}
            wait_until(
                lambda last=last: last.isdisjoint(rule["lastEvaluation"] for rule in self.rules()),
                "the rules are evaluated",
            )


class Alertmanager(Server):
    def __init__(self, home: Path) -> None:
        # Debian's build reads its templates from /usr/share, and has no flag for another place.
        with_own_share = 'mount --bind "$0" /usr/share && exec "$@"'
        super().__init__(
            home / "alertmanager.log",
            *("unshare", "-Urm", "sh", "-c", with_own_share, debian_usr() / "share"),
            debian_usr() / "bin/prometheus-alertmanager",
            f"--config.file={home}/alertmanager.yml",
            f"--storage.path={home}/alertmanager",
            "--cluster.listen-address=",
        )

    def alerts(self) -> list[Any]:
        """Those that fire now."""
        return self._json("/api/v2/alerts")
