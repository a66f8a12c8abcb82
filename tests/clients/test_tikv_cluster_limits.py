"""Where TiKV's clients fall short in a cluster, and what the server does to spare them.

docs/tikv.md lists these bugs; when a newer client makes one of them fail, strike it there too.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from tikv_bridge import ClientError
from tikv_drivers import retried
from tikv_operator import Operator

from harness import wait_until

KEYS = [b"a1", b"a2", b"n1", b"n2"]
ROWS = [[key, key] for key in KEYS]
BOUND = b"m"
PLACEMENT_REGION = 1
ALL = {"start": b"a", "end": b"z", "limit": 10}


def filled(client, **options):
    client.call("batch_put", keys=KEYS, values=KEYS, ttl=0, **options)
    return client


def test_rust_scans_across_regions(cluster, connect):
    clients = {}
    for keyspace in (None, "app"):
        Operator(cluster, keyspace).split(BOUND)
        clients[keyspace] = filled(connect("rust", cluster[1], keyspace))

    endless = ALL | {"end": None}
    assert clients[None].call("scan", **endless) == ROWS[:2], "V1 stops after one region"
    assert clients[None].call("scan", **ALL | {"end": b"\xff"}) == ROWS
    assert clients["app"].call("scan", **endless) == ROWS

    a1, a2, n1, n2 = ROWS
    for client in clients.values():
        assert client.call("reverse_scan", **ALL) == [a2, a1, n2, n1]
        assert client.call("reverse_scan", **ALL | {"limit": 1}) == [a2], "not the last key"
        assert client.call("batch_scan", **ALL | {"limit": 1}) == [a1, n1], "one for each region"


def test_scans_by_old_routes_are_whole(cluster, connect):
    operator = Operator(cluster)
    operator.split(BOUND)
    for key in (b"a1", b"n1"):
        operator.lead(key, 1)
    clients = [filled(connect(language, cluster[1])) for language in ("python", "rust")]
    for change in (
        lambda: operator.merge(BOUND),
        lambda: operator.split(b"a2", b"n2"),
        operator.deal_leaders,
    ):
        change()
        for client in clients:
            assert client.call("scan", **ALL) == ROWS


def test_a_scan_never_gives_up_on_a_dead_leader_though_other_calls_do(cluster, connect):
    operator = Operator(cluster)
    operator.lead(b"a1", 3)
    clients = [filled(connect(language, cluster[1])) for language in ("python", "rust")]
    operator.lead(b"a1", 2)
    cluster[3].kill()
    for client in clients:
        for _ in range(3):
            with pytest.raises(ClientError, match=r"Unavailable|transport error"):
                client.call("scan", **ALL)
        retried(client, "batch_get", keys=KEYS)
        assert client.call("scan", **ALL) == ROWS


@pytest.mark.parametrize("family", ["default", "lock"])
def test_a_python_scan_by_a_forgotten_route_loses_no_rows(cluster, connect, family):
    operator = Operator(cluster)
    operator.lead(b"a1", 3)
    client = filled(connect("python", cluster[1]), cf=family)
    operator.split(BOUND)
    # A node remembers the regions of old only while it runs.
    assert cluster[3].stop() == 0
    cluster[3].start()
    cluster.wait_healthy()

    outcomes = []
    for _ in range(3):
        try:
            outcomes.append(client.call("scan", **ALL, cf=family))
        except ClientError as error:
            print(error)
    assert all(rows == ROWS for rows in outcomes), outcomes
    client.call("batch_get", keys=KEYS, cf=family)
    assert client.call("scan", **ALL, cf=family) == ROWS


@pytest.mark.parametrize("language", ["python", "rust"])
def test_a_first_call_just_after_the_leaders_death(cluster, connect, language):
    """These clients hold on to a leader for good if they cannot open a connection to it."""
    Operator(cluster).lead(b"a1", 3)
    cluster.tools.text("region", "transfer", PLACEMENT_REGION, 1)
    go, client = filled(connect("go", cluster[1])), connect(language, cluster[1])
    # Python connects in the background. This call does not reach a store.
    assert client.call("batch_get", keys=[]) == []
    cluster[3].kill()
    wait_until(lambda: cluster.members()[3]["state"] == "Down", "node 1 has missed it", interval=0)
    with suppress(ClientError):
        client.call("get", key=b"a1")
    assert retried(go, "get", key=b"a1") == b"a1"
    assert client.call("get", key=b"a1") == b"a1"


def test_rust_and_python_know_only_the_nodes_that_there_were_at_first(new_cluster, connect):
    cluster = new_cluster().grow(1)
    early = [filled(connect(language, cluster[1])) for language in ("python", "rust")]
    cluster.grow(3)
    cluster[1].kill()
    assert retried(connect("go", cluster[2]), "get", key=b"a1") == b"a1"

    def get_fails(client) -> None:
        with pytest.raises(ClientError, match="failed to connect"):
            client.call("get", key=b"a1")

    with ThreadPoolExecutor() as pool:
        list(pool.map(get_fails, early))
    cluster[1].start()
    for client in early:
        assert retried(client, "get", key=b"a1") == b"a1"
