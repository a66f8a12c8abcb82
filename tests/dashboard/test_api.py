"""The REST API, on a node alone and on clusters."""

import base64
import re
from contextlib import suppress

import pytest

from dashboard.api import SPEC_FILE, Api, ApiError, b64, spec
from harness import OK, wait_until
from harness.program import REPOSITORY
from process.observing import PASSWORD

PATHS = (spec().spec / "paths").read_value()
OPERATIONS = [(method.upper(), path) for path in PATHS for method in PATHS[path]]
PAGES = ["/", "/app.js", "/app.css", "/icon.svg", "/licenses.txt", "/api/v1/openapi.yaml"]


@pytest.fixture
def api(node):
    return Api(node.http_addr)


def fill(client, prefix, count, *expiry):
    puts = [["SET", f"{prefix}{number}", "v" * 1000, *expiry] for number in range(count)]
    assert client.pipeline(puts) == [OK] * count


def test_the_file_lists_exactly_the_routes(node):
    source = (REPOSITORY / "src/admin/routes.cc").read_text()
    routes = {*re.findall(r'\{"(GET|POST)", "/api/v1(/[^"]+)"', source)}
    assert routes | {("GET", "/status"), ("POST", "/clock/accept")} == set(OPERATIONS)
    assert node.http("/api/v1/openapi.yaml").text == SPEC_FILE.read_text()


def test_the_password_and_the_site_are_checked_on_every_operation(start_node, password_file):
    node = start_node("--password-file", password_file, "--http-host", "*.example")
    right = {"Authorization": f"Bearer {PASSWORD}"}
    for method, path in OPERATIONS:
        path = path.replace("{id}", "1")
        for headers, refusal in [
            ({}, "401 .*password"),
            ({"Authorization": "Bearer wrong"}, "401 .*password"),
            (right | {"Origin": "http://other.test"}, "403 .*other sites"),
            (right | {"Sec-Fetch-Site": "cross-site"}, "403 .*other sites"),
            (right | {"Host": "other.test", "Origin": "http://other.test"}, "403 .*--http-host"),
        ]:
            with pytest.raises(ApiError, match=refusal):
                Api(node.http_addr, **headers).call(method, path)
    for page in PAGES:
        assert (node.http(page).status, node.http(page, headers=right).status) == (401, 200)
    ours = Api(node.http_addr, **right, Host="db.example", Origin="http://db.example")
    assert ours.get("/status")["healthy"]
    assert ours.post("/clock/accept")["healthy"]


def test_a_node_alone_is_a_cluster_of_one(api):
    cluster = api.get("/cluster")
    assert (cluster["alone"], cluster["problems"]) == (True, [])
    assert [(node["state"], node["leaders"]) for node in cluster["nodes"]] == [("up", 1)]
    (region,) = api.regions()
    assert api.get(f"/regions/{region['id']}")["end"] == ""
    lines = wait_until(lambda: api.answers("/logs")[1]["lines"], "it has logged its start")
    assert "is serving" in lines[0]["message"]
    with pytest.raises(ApiError, match=r"409 .*--join"):
        api.post(f"/regions/{region['id']}/split")


@pytest.mark.parametrize(
    ("method", "path", "query", "body", "error"),
    [
        ("GET", "/history", {"span": 1}, None, "400 .*span.*span_ms"),
        ("GET", "/history", {"span_ms": "soon"}, None, "400 .*span_ms"),
        ("GET", "/logs", {"lines": 501}, None, "400 .*500"),
        ("GET", "/logs", {"node": 9}, None, "404 .*no node 9"),
        ("GET", "/regions/99", {}, None, "404 .*no region 99"),
        ("POST", "/keys/scan", {}, b"{", "400 .*JSON"),
        ("POST", "/keys/scan", {}, b"[" * 60_000, "400 .*JSON"),
        ("POST", "/keys/scan", {}, b" " * 70_000, "413 "),
        ("POST", "/keys/scan", {}, b'{"prefix": "not base64!"}', "400 .*base64"),
        ("POST", "/keys/scan", {}, b'{"keyspace": "nosuch"}', "404 .*nosuch"),
        ("POST", "/regions/2/split", {"key": "YQ=="}, b"{}", "400 .*no query"),
        ("POST", "/keys/get", {}, b"{}", "400 .*key"),
        ("POST", "/regions/2/transfer", {}, b"{}", "400 .*node"),
        ("GET", "/syncs/tables", {}, None, "400 .*name"),
        ("GET", "/syncs/tables", {"name": "nosuch"}, None, "404 .*no sync 'nosuch'"),
        ("GET", "/syncs/tables", {"name": "a", "limit": 1001}, None, "400 .*1000"),
        ("POST", "/syncs/pause", {}, b'{"name": "nosuch"}', "404 .*no sync 'nosuch'"),
        ("POST", "/syncs/resume", {}, b"{}", "400 .*name"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_arguments_are_named(api, method, path, query, body, error):
    with pytest.raises(ApiError, match=error):
        api.call(method, path, query, body)


def test_json_may_be_labelled_as_curl_labels_it(node):
    as_form = Api(node.http_addr, **{"Content-Type": "application/x-www-form-urlencoded"})
    assert as_form.post("/keys/scan", prefix=b64("a")) == {"entries": [], "next": None}


def test_without_grpc_a_node_has_only_its_http_address(start_node):
    node = start_node("--grpc-addr", "off")
    shown = Api(node.http_addr).nodes()[1]
    assert (shown["address"], shown["http_address"]) == ("", node.http_addr)


def test_keys_are_paged_across_regions_with_any_bytes(cluster):
    client, api = cluster[1].connect(), Api(cluster[2].http_addr)
    keys = [b"k" + bytes([byte]) for byte in range(256)]
    client.pipeline([["SET", key, key * 200, "EX", 1000] for key in [b"j", *keys, b"l"]])
    client.call("SET", "kexpired", "v", "PX", 1)
    wait_until(lambda: client.call("EXISTS", "kexpired") == 0, "it expires")
    cluster.split("k0", "kA")

    entries, resume = [], {}
    while resume.get("from", "") is not None:
        page = api.post("/keys/scan", prefix=b64("k"), limit=60, **resume)
        entries += page["entries"]
        resume = {"from": page["next"]}
    assert [base64.b64decode(entry["key"]) for entry in entries] == keys
    assert (entries[0]["value"], entries[0]["value_bytes"]) == (b64(b"k\0" * 128), 400)
    assert all(0 < entry["ttl_ms"] <= 1_000_000 for entry in entries)
    assert api.post("/keys/get", key=b64(b"k\xff"))["value"] == b64(b"k\xff" * 200)
    with pytest.raises(ApiError, match="404 "):
        api.post("/keys/get", key=b64("kexpired"))


def test_history_and_forecast_tell_keyspaces_apart(api, client):
    fill(client, "kept", 1000)
    client.call("SELECT", 1)
    fill(client, "brief", 3000, "EX", 1800)
    names = {one["prefix"]: one["name"] for one in api.get("/keyspaces")["keyspaces"]}
    second = names[b64(b"r\0\0\1")]

    forecast = api.answers("/forecast", span_ms=3_600_000)[1]
    expiring = {one["name"]: one["expiring_bytes"] for one in forecast["keyspaces"]}
    assert expiring["v1.default"][-1] == expiring[second][20] == 0
    assert expiring[second][31] == pytest.approx(3e6, rel=0.1)

    def live(keyspace):
        points = api.answers("/history", keyspace=keyspace)[1]["points"]
        return points[-1]["live_bytes"] if points else 0

    wait_until(lambda: live(second) == pytest.approx(3e6, rel=0.1), "history has the writes")
    assert live("v1.default") == pytest.approx(1e6, rel=0.1)


def test_reclaim_now_frees_one_node_long_before_the_deadline(new_cluster):
    cluster = new_cluster("--reclaim-after", "1h").grow(3)
    api = Api(cluster[1].http_addr)
    # With fewer, a rewrite would be so cheap that each node made it unasked.
    fill(cluster[1].connect(), "kept", 3000)
    fill(cluster[1].connect(), "brief", 3000, "PX", 500)

    def status(node_id):
        return api.nodes()[node_id]["answer"]["status"]

    wait_until(lambda: all(status(n)["dead_bytes"] > 3e6 for n in (2, 3)), "they have expired")
    assert api.post("/nodes/3/reclaim") == {}
    wait_until(lambda: not status(3)["reclaim"]["hurried"], "it is done")
    assert status(3)["dead_bytes"] < 1e5
    assert status(3)["reclaim"]["reclaimed_bytes"] > 2.5e6
    assert status(2)["dead_bytes"] > 3e6
    assert cluster[3].connect().call("DBSIZE") == 3000


def operate(api, path, **fields):
    """Waits while placement is busy with the region, or has yet to hear from a new replica."""

    def attempt():
        try:
            return [api.post(path, **fields)]
        except ApiError as error:
            if not re.search("is being changed|is silent, or behind", str(error)):
                raise

    return wait_until(attempt, f"{path} is accepted")[0]


def test_a_region_is_split_and_handed_over(cluster):
    api = Api(cluster[3].http_addr)
    (whole,) = api.regions()
    new = operate(api, f"/regions/{whole['id']}/split", key=b64(b"m\xff"))["new_region"]
    wait_until(
        lambda: [r["id"] for r in api.regions() if r["leader"]] == [whole["id"], new], "both"
    )
    assert api.get(f"/regions/{whole['id']}")["end"] == b64(b"m\xff")
    with pytest.raises(ApiError, match=r"4\d\d "):
        operate(api, f"/regions/{whole['id']}/split", key=b64("z"))

    before = api.get(f"/regions/{new}")
    heir = before["leader"] % 3 + 1
    operate(api, f"/regions/{new}/transfer", node=heir)

    def is_handed_over():
        # Raft may drop a transfer, and one that is under way may refuse another.
        with suppress(ApiError):
            api.post(f"/regions/{new}/transfer", node=heir)
        return api.get(f"/regions/{new}")["term"] > before["term"]

    wait_until(is_handed_over, "it has a new leader")
    with pytest.raises(ApiError, match=r"4\d\d .*9"):
        operate(api, f"/regions/{new}/transfer", node=9)


def test_without_a_majority_a_node_still_shows_what_it_knows(cluster):
    api = Api(cluster[3].http_addr)
    cluster[1].kill()
    cluster[2].kill()

    def down():
        problems = api.get("/cluster")["problems"]
        return {problem["node"] for problem in problems if problem["kind"] == "node_down"}

    wait_until(lambda: down() == {1, 2} and api.get("/regions")["recalled"], "both are missed")
    assert [region["leader"] for region in api.regions()] == [0]
    for path in ("/history", "/forecast", "/logs"):
        assert [node for node, answer in api.answers(path).items() if answer] == [3]
    for node_id in (1, 3):
        with pytest.raises(ApiError, match=r"503 .*may not have begun"):
            api.post(f"/nodes/{node_id}/reclaim")
