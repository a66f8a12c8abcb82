"""Audit counts exactly, and status comes close to it."""

import pytest

from harness import run, wait_until
from harness.program import output_of
from process.loading import VALUE_BYTES, load, put
from process.observing import MIB, directory_bytes, error_of, file_contents, metrics

TOLERANCE = 0.1
# Keys, by their TTL in seconds: one group for each span of the forecast, and one beyond them.
GROUPS = {58: 500, 1800: 1000, 43_200: 1500, 864_000: 1000}


def figures(report: dict) -> dict[str, int]:
    return {"live": report["live_bytes"], **report["forecast"]}


def test_status_audit_and_metrics_agree_on_known_ttl_groups(start_node):
    node = start_node("--reclaim-after", "2s")
    interleaved = sorted((n, ttl) for ttl, count in GROUPS.items() for n in range(count))
    load(node.connect(), (put(f"{n}:{ttl}", "EX", ttl) for n, ttl in interleaved))
    spans = {"minute": 60, "hour": 3600, "day": 86_400, "live": float("inf")}
    loaded = {
        name: VALUE_BYTES * sum(count for ttl, count in GROUPS.items() if ttl <= span)
        for name, span in spans.items()
    }

    audit = node.audit()
    assert audit["live_keys"] == sum(GROUPS.values())
    assert figures(audit) == pytest.approx(loaded, rel=0.01)

    def exported() -> dict[str, float]:
        samples = metrics(node)
        names = {span: f'ebbkv_expiring_bytes{{within="{span}"}}' for span in audit["forecast"]}
        return {key: samples[name] for key, name in {**names, "live": "ebbkv_live_bytes"}.items()}

    exact = pytest.approx(figures(audit), rel=TOLERANCE)
    wait_until(
        lambda: figures(node.status()) == exact and exported() == exact,
        lambda: f"{figures(node.status())} and {exported()} are near {figures(audit)}",
    )


def test_overwritten_deleted_and_expired_bytes_are_dead(start_node):
    node = start_node("--no-reclaim", "--reclaim-after", "1s")
    client = node.connect()
    load(client, (put(f"{kind}:{n}") for kind in ("kept", "old", "del") for n in range(500)))
    load(client, (put(f"old:{n}") for n in range(500)))
    assert client.call("DEL", *(f"del:{n}" for n in range(500))) == 500
    load(client, (put(f"brief:{n}", "PX", 200) for n in range(500)))
    wait_until(lambda: client.call("EXISTS", "brief:499") == 0, "the brief keys have expired")

    audit = node.audit()
    group = 500 * VALUE_BYTES
    assert audit["live_keys"] == client.call("DBSIZE") == 1000
    assert audit["live_bytes"] == pytest.approx(2 * group, rel=0.01)
    assert audit["expired_bytes"] == pytest.approx(group, rel=0.01)
    assert audit["dead_bytes"] == pytest.approx(3 * group, rel=TOLERANCE)


def test_disk_bytes_is_the_size_of_the_directory(node, client):
    load(client, (put(f"k{n}") for n in range(3000)))

    def sizes() -> list[int]:
        return [directory_bytes(node.data), node.status()["disk_bytes"], node.audit()["disk_bytes"]]

    wait_until(lambda: max(now := sizes()) - min(now) < MIB, lambda: f"{sizes()} agree")


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_audit_reads_a_stopped_node_without_changing_it(node, client, ending):
    load(client, [put("a"), put("b", "EX", 1800), ["SELECT", 9], put("a")])
    getattr(node, ending)()
    before = file_contents(node.data)
    audit = node.audit()
    assert (audit["live_keys"], audit["within_promise"]) == (3, True)
    assert "live" in output_of("audit", "--data", node.data).lower()
    assert file_contents(node.data) == before


def test_audit_does_not_create_a_store(tmp_path):
    absent = tmp_path / "absent"
    assert str(absent) in error_of(run("audit", "--data", absent))
    assert not absent.exists()
