"""The HTTP routes, and the commands that read them."""

import base64
import json

import pytest

from harness import run, wait_until
from harness.program import output_of
from process.loading import VALUE_BYTES, load, put
from process.observing import PASSWORD, error_of, metrics

GUARDED_ROUTES = ["GET /metrics", "GET /status", "GET /api/v1/status", "POST /api/v1/clock/accept"]

STATUS_FIELDS = {
    "": """version uptime_seconds healthy problems live_bytes dead_bytes overdue_bytes
        allowed_overdue_bytes disk_bytes""",
    "forecast": "minute hour day",
    "reclaim": "after_ms slack blocker oldest_overdue_ms reclaimed_bytes",
    "written": "user_bytes wal_bytes flush_bytes compaction_bytes",
    "clock": "now_ms floor_ms skew_ms",
    "redis": "connections commands",
    "grpc": "requests",
}

SAMPLES = [
    *[f"ebbkv_{kind}_bytes" for kind in ("live", "dead", "overdue", "disk")],
    *[f'ebbkv_expiring_bytes{{within="{span}"}}' for span in ("minute", "hour", "day")],
    *[f'ebbkv_written_bytes_total{{by="{by}"}}' for by in ("user", "wal", "flush", "compaction")],
    *["ebbkv_oldest_overdue_seconds", "ebbkv_reclaimed_bytes_total", "ebbkv_clock_skew_seconds"],
    *['ebbkv_problem{kind="disk_full"}', "ebbkv_redis_connections"],
]


def basic(credentials: str) -> str:
    return "Basic " + base64.b64encode(credentials.encode()).decode()


def missing_fields(status: dict) -> list[str]:
    return [
        f"{section}.{name}"
        for section, names in STATUS_FIELDS.items()
        for name in names.split()
        if name not in (status[section] if section else status)
    ]


def test_a_new_node_is_healthy(node):
    assert node.http("/healthz").status == 200
    status = node.status()
    assert (status["healthy"], status["problems"], status["overdue_bytes"]) == (True, [], 0)
    assert status["reclaim"]["after_ms"] == 30_000
    assert status["reclaim"]["slack"] == pytest.approx(0.2)


@pytest.mark.parametrize("path", ["/status", "/api/v1/status"])
def test_status_is_json_with_every_field(node, path):
    response = node.http(path)
    assert response.headers.get_content_type() == "application/json"
    assert missing_fields(json.loads(response.text)) == []


def test_other_routes_and_methods_are_refused(node):
    assert node.http("/nosuch").status == 404
    assert node.http("/api/v1/clock/accept").status in (404, 405)
    assert node.http("/status", "DELETE").status in (404, 405)


def test_metrics_count_what_clients_do(node, client):
    load(client, (put(f"k{number}") for number in range(5)))
    client.pipeline([["get", "k0"], ["GET", "k1"], ["NOSUCH"]])
    wait_until(lambda: metrics(node).get('ebbkv_redis_commands_total{command="get"}'), "GETs count")
    samples = metrics(node)
    assert [name for name in SAMPLES if name not in samples] == []
    assert samples['ebbkv_redis_commands_total{command="set"}'] == 5
    assert samples['ebbkv_redis_commands_total{command="get"}'] == 2
    assert samples['ebbkv_written_bytes_total{by="user"}'] >= 5 * VALUE_BYTES
    assert samples['ebbkv_redis_batch_seconds_bucket{le="+Inf"}'] > 0
    assert samples["ebbkv_redis_connections"] == 1
    # A client must not be able to mint labels.
    assert not any("nosuch" in name.lower() for name in samples)
    client.close()
    wait_until(lambda: metrics(node)["ebbkv_redis_connections"] == 0, "the connection is uncounted")


def test_metrics_count_grpc_requests_by_method(node, tools):
    for command in ["put a 1", "put b 2", "get a", "get a", "get b"]:
        tools.text(*command.split())
    samples = metrics(node)
    assert samples['ebbkv_grpc_requests_total{method="RawPut"}'] == 2
    assert samples['ebbkv_grpc_requests_total{method="RawGet"}'] == 3
    assert node.status()["grpc"]["requests"] >= 5


def test_config_tells_tikv_clients_the_api_version_without_a_password(start_node, password_file):
    response = start_node("--password-file", password_file).http("/config")
    assert response.headers.get_content_type() == "application/json"
    assert json.loads(response.text) == {"storage": {"api-version": 1, "enable-ttl": True}}


def test_the_password_guards_every_route_but_health_and_config(start_node, password_file):
    node = start_node("--password-file", password_file)
    right = [f"Bearer {PASSWORD}", basic(f"anyone:{PASSWORD}"), basic(f":{PASSWORD}")]
    wrong = ["Bearer ", f"Bearer {PASSWORD}x", f"Bearer {PASSWORD[:-1]}", PASSWORD, "Basic !!!"]
    wrong += [basic(f"{PASSWORD}:"), basic("anyone:wrong"), basic("")]
    assert node.http("/healthz").status == 200
    for method, path in map(str.split, GUARDED_ROUTES):
        challenge = node.http(path, method)
        assert challenge.status == 401, path
        assert "Basic" in challenge.headers["WWW-Authenticate"]
        codes = {h: node.http(path, method, {"Authorization": h}).status for h in right + wrong}
        assert codes == dict.fromkeys(right, 200) | dict.fromkeys(wrong, 401), path


@pytest.mark.parametrize("flag", ["--http-addr", "--addr"])
def test_the_status_command_reports_to_people_and_to_programs(node, flag):
    command = ["status", flag, node.grpc_addr if flag == "--addr" else node.http_addr]
    assert missing_fields(json.loads(output_of(*command, "--json"))) == []
    report = output_of(*command).lower()
    topics = ["live", "dead", "overdue", "minute", "hour", "day"]
    assert [topic for topic in topics if topic not in report] == []


@pytest.mark.parametrize("command", ["status", "clock accept"])
def test_commands_need_the_password(start_node, password_file, command):
    node = start_node("--password-file", password_file)
    arguments = [*command.split(), "--http-addr", node.http_addr]
    assert "--password-file" in error_of(run(*arguments))
    assert output_of(*arguments, "--password-file", password_file)


def test_status_names_an_address_where_nothing_listens(vacant_addr):
    assert vacant_addr in error_of(run("status", "--http-addr", vacant_addr))
