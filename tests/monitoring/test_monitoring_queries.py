"""The queries of the rules and the dashboard, against a healthy playground under load.

The last test stops its sync.
"""

import json
import re
from string import Template

import pytest
from installation import MANUAL, SHIPPED, monitor
from promql import check_names

from harness import OK, Client, Playground, wait_until
from harness.feed import Feed
from harness.mariadb import MariaDB
from harness.sync import Sync

pytestmark = pytest.mark.privileged

DASHBOARD = json.loads((SHIPPED / "grafana-dashboard.json").read_text())
VARIABLES = {variable["name"]: variable for variable in DASHBOARD["templating"]["list"]}
PANELS = [
    panel
    for outer in DASHBOARD["panels"]
    for panel in (outer["panels"] if outer["type"] == "row" else [outer])
]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    flags = ("--log-bin=binlog", "--binlog-format=ROW", "--server-id=1")
    with MariaDB(tmp_path_factory.mktemp("mariadb"), *flags, tcp=True) as server:
        server.sql("CREATE DATABASE shop; CREATE TABLE shop.orders (id INT PRIMARY KEY)")
        server.sql("INSERT INTO shop.orders VALUES (1), (2), (3)")
        yield server


@pytest.fixture(scope="module")
def playground(tmp_path_factory):
    with Playground(tmp_path_factory.mktemp("playground"), "--nodes", 3, "--load") as started:
        yield started


@pytest.fixture(scope="module")
def sync(tmp_path_factory, source, playground):
    flags = ("--from", source.url, "--source-name", "east")
    with Sync(tmp_path_factory.mktemp("sync"), playground[1].grpc, *flags, name="shop") as started:
        yield started.following()


@pytest.fixture(scope="module")
def monitoring(tmp_path_factory, playground, sync):
    home = tmp_path_factory.mktemp("monitoring")
    with Feed(home / "feed", playground[1].grpc, "--prefix", "k"):
        with Client(playground[1].redis_port) as client:
            assert client.call("SET", "k", "v", "EX", 600) == OK
        with monitor(home, [node.http for node in playground.nodes.values()]) as monitoring:
            monitoring.prometheus.wait_scraped(3)
            for late in (
                "ebbkv_grpc_requests_total",
                "ebbkv_keyspace_live_bytes",
                "ebbkv_feed_lost",
                "ebbkv_sync_rows_total",
            ):
                twice = f"count_over_time({late}[1m]) >= 2"
                wait_until(lambda twice=twice: monitoring.prometheus.series(twice), twice)
            yield monitoring


@pytest.fixture(scope="module")
def prometheus(monitoring):
    return monitoring.prometheus


@pytest.fixture(scope="module")
def choices(prometheus):
    """What Grafana would offer for each variable of the dashboard."""
    offered = {}
    for name, variable in VARIABLES.items():
        if variable["type"] != "query":
            continue
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        chosen = {earlier: values[0] for earlier, values in offered.items()}
        series = prometheus.series(Template(selector).substitute(chosen))
        offered[name] = sorted({labels[label] for labels in series})
    return offered


def test_a_healthy_cluster_raises_no_alert(monitoring):
    monitoring.wait_quiet()


def test_each_rule_has_its_metrics_and_a_remedy(prometheus):
    rules = prometheus.rules()
    assert len(rules) == (SHIPPED / "alerts.yml").read_text().count("- alert:")
    for rule in rules:
        check_names(prometheus, rule["query"])
        assert rule["annotations"].keys() == {"summary", "remedy"}, rule["name"]
        assert rule["labels"]["severity"] in ("warning", "critical"), rule["name"]


def test_the_dashboard_offers_the_cluster_and_its_nodes(prometheus, choices):
    assert choices == {"cluster": ["playground"], "instance": sorted(prometheus.scrape_errors())}


def test_the_dashboard_takes_its_data_source_from_a_variable():
    assert VARIABLES["datasource"]["type"] == "datasource"
    users = [*PANELS, VARIABLES["cluster"], VARIABLES["instance"]]
    assert {user["datasource"]["uid"] for user in users} == {"${datasource}"}


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_each_panel_has_data_and_a_name_for_each_line(prometheus, choices, panel):
    assert panel["targets"]
    for target in panel["targets"]:
        query = Template(target["expr"]).substitute(
            cluster=choices["cluster"][0],
            instance=VARIABLES["instance"]["allValue"],
            __rate_interval="1m",
        )
        check_names(prometheus, query)
        lines = wait_until(lambda query=query: prometheus.series(query), f"{query} has data")
        legend = re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))
        assert len({tuple(line[label] for label in legend) for line in lines}) == len(lines)


def test_the_manual_lists_the_metrics_that_nodes_give(prometheus):
    given = {
        re.sub(r"_(bucket|sum|count)$", "", labels["__name__"])
        for labels in prometheus.series('{__name__=~"ebbkv_.+"}')
    }
    assert set(re.findall(r"`(ebbkv_\w+)[`{]", MANUAL.read_text())) == given


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("ebbkv_live_bytes < 0", "live", "life"),
        ("up or ebbkv_leaders", "leaders", "laeders"),
        ("up unless on (instance) ebbkv_replicas < 0", "replicas", "replica"),
        ("up unless on (instance) ebbkv_replicas < 0", "instance", "instanse"),
        ("absent(rate(ebbkv_reclaimed_bytes_total[5m]))", "_total", ""),
        ('up or {__name__="ebbkv_leaders"}', "leaders", "laeders"),
        ('ebbkv_problem{kind="disk_full"} == 1', "kind", "type"),
        ('ebbkv_problem{kind="disk_full"} == 1', "disk_full", "full_disk"),
        ('ebbkv_problem{kind!="cluster"} == 1', "kind", "type"),
        ('ebbkv_problem{kind!="cluster"} == 1', "cluster", "clutser"),
        ('ebbkv_problem{kind=~"clock_ahead|clock_behind"} == 1', "behind", "late"),
        ("max by (cluster) (ebbkv_leaders) < 0", "(cluster)", "(clutser)"),
        ("max(ebbkv_leaders) by (cluster) < 0", "leaders", "laeders"),
        ("rate(ebbkv_reclaimed_bytes_total[5m])", "rate", "rat"),
    ],
)
def test_the_check_catches_a_misspelling(prometheus, query, right, wrong):
    check_names(prometheus, query)
    with pytest.raises(AssertionError, match=r"nothing matches|no label|unknown function"):
        check_names(prometheus, query.replace(right, wrong))


def test_each_node_reports_a_sync_and_its_end_alerts_once(monitoring, source, sync):
    source.sql("INSERT INTO shop.orders VALUES (4), (5)")
    for fact in (
        'ebbkv_sync_state{sync="shop", state="running"} == 1',
        'ebbkv_sync_rows_total{sync="shop", source="east"} == 2',
        "ebbkv_sync_phase == 2",
        "ebbkv_sync_tables == 1",
        "ebbkv_sync_tables_to_copy == 0",
        "ebbkv_sync_copied_rows == 3",
        "ebbkv_sync_lag_seconds < 10",
    ):
        wait_until(lambda fact=fact: len(monitoring.prometheus.series(fact)) == 3, fact)

    sync.stop()
    alert = monitoring.wait_delivered(("EbbKVSyncStopped", None))["EbbKVSyncStopped"]
    assert alert["annotations"]["summary"].startswith("Sync shop of playground has no process")

    sync.start().following()
    source.sql("SET binlog_format = STATEMENT; DELETE FROM shop.orders")
    assert "binlog_format" in sync.failure()
    monitoring.wait_delivered(("EbbKVSyncFailed", None))
