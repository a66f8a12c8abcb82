"""The shipped files, set up as an operator would, but with seconds for minutes."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from monitors import Alertmanager, Prometheus

from harness import wait_until
from harness.program import REPOSITORY

SHIPPED = REPOSITORY / "deploy/monitoring"
MANUAL = REPOSITORY / "docs/monitoring.md"
# They are about the machine that runs the tests, whose disk may really be that full.
HOST_ALERTS = {"EbbKVDiskFilling"}


def edit(file: Path, pattern: str, replacement: str) -> None:
    text, count = re.subn(pattern, replacement, file.read_text(), flags=re.MULTILINE)
    assert count > 0, f"{file.name} has no {pattern}"
    file.write_text(text)


@dataclass(frozen=True)
class Monitoring:
    prometheus: Prometheus
    alertmanager: Alertmanager

    def wait_quiet(self) -> None:
        """Until no alert fires or is pending. A split leaves a region leaderless for a moment."""

        def raised() -> set[str]:
            rules = self.prometheus.rules()
            assert [rule["lastError"] for rule in rules if rule["health"] != "ok"] == []
            return {rule["name"] for rule in rules if rule["alerts"]} - HOST_ALERTS

        self.prometheus.wait_evaluated()
        wait_until(lambda: not raised(), lambda: f"{raised()} end")

    def wait_delivered(self, *expected: tuple[str, str | None]) -> dict[str, Any]:
        """Until Alertmanager has just these names and instances. Returns one alert of each name."""

        def key(alert: Any) -> tuple[str, str | None]:
            return alert["labels"]["alertname"], alert["labels"].get("instance")

        def delivered() -> list[Any]:
            return [
                alert for alert in self.alertmanager.alerts() if key(alert)[0] not in HOST_ALERTS
            ]

        def by_name_if_expected() -> dict[str, Any] | None:
            alerts = delivered()
            as_expected = sorted(map(key, alerts), key=str) == sorted(expected, key=str)
            return {key(alert)[0]: alert for alert in alerts} if as_expected else None

        return wait_until(
            by_name_if_expected,
            lambda: f"Alertmanager has {expected}, not {list(map(key, delivered()))}",
            interval=0.1,
        )


@contextmanager
def monitor(
    home: Path, targets: Sequence[str], uncomment: Sequence[str] = ()
) -> Iterator[Monitoring]:
    """Runs a copy of the files in `home`. `uncomment` names settings of prometheus.yml."""
    shutil.copytree(SHIPPED, home, dirs_exist_ok=True)
    edit(home / "targets.yml", r"targets: \[.*\]$", f"targets: {json.dumps(targets)}")
    edit(home / "alerts.yml", r"for: \d+m$", "for: 1s")
    edit(home / "prometheus.yml", r"_interval: \d+s$", "_interval: 1s")
    for setting in uncomment:
        edit(home / "prometheus.yml", f"# {setting}:", f"{setting}:")
    with Alertmanager(home) as alertmanager:
        edit(home / "prometheus.yml", r"127\.0\.0\.1:9093", alertmanager.address)
        with Prometheus(home) as prometheus:
            yield Monitoring(prometheus, alertmanager)
