"""TiKV's clients follow a cluster through its changes, and never need to be made anew."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from tikv_bridge import ClientError
from tikv_drivers import CALLS, retried
from tikv_model import BOUNDS, CROWD, Model
from tikv_operator import Operator

from harness import wait_until

in_each_api = pytest.mark.parametrize("keyspace", [None, "app"], ids=["V1", "V2"])


@pytest.fixture
def start(connect):
    """`start(operator)` returns a filled model, with each client that can reach its keyspace."""

    def start(operator: Operator, tls=None) -> Model:
        languages = ["go", "rust"] if operator.keyspace else ["go", "rust", "python"]
        clients = [connect(each, operator.cluster[1], operator.keyspace, tls) for each in languages]
        model = Model(clients, operator.prefix)
        model.fill()
        model.check()
        return model

    return start


def reshape(operator: Operator, model: Model) -> None:
    for change in (
        lambda: operator.split(*BOUNDS[::2]),
        lambda: operator.split(*BOUNDS[1::2]),
        lambda: operator.deal_leaders(0),
        lambda: operator.deal_leaders(1),
        lambda: operator.merge(*BOUNDS[1::2]),
    ):
        change()
        model.check()


@in_each_api
def test_growth_splits_transfers_and_merges(new_cluster, start, keyspace):
    cluster = new_cluster().grow(1)
    operator = Operator(cluster, keyspace)
    model = start(operator)
    for size in (2, 3):
        cluster.grow(size)
        model.check()
    reshape(operator, model)
    operator.merge(*BOUNDS[::2])
    assert len(cluster.regions()) == 1
    model.check()


def test_each_call_as_the_first_after_a_change(cluster, connect):
    operator = Operator(cluster)
    model = Model([connect(language, cluster[1]) for language in CALLS])
    model.fill()
    for turn, call in enumerate(sorted(set().union(*CALLS.values()))):
        clients = [client for client in model.clients if call in CALLS[client.language]]
        for client in clients:
            model.check_call(client, "batch_get")
        (operator.merge if turn % 2 else operator.split)(CROWD[100])
        operator.deal_leaders(turn)
        for client in clients:
            model.check_call(client, call)
    model.check()


@in_each_api
def test_calls_during_the_changes(new_cluster, start, keyspace):
    cluster = new_cluster().grow(1)
    operator = Operator(cluster, keyspace)
    model = start(operator)
    # A write that is under way when its region changes leader can have an unknown outcome.
    model.forgiving = True

    def change() -> None:
        cluster.grow(3)
        operator.split(*BOUNDS)
        operator.deal_leaders()
        operator.merge(*BOUNDS)

    with ThreadPoolExecutor() as pool:
        changes = pool.submit(change)
        while not changes.done():
            model.check()
        changes.result()
    model.check()


@in_each_api
def test_the_death_of_each_node_and_a_drain(cluster, start, keyspace):
    operator = Operator(cluster, keyspace)
    operator.split(*BOUNDS[::2], CROWD[100])
    model = start(operator)
    model.forgiving = True
    # Each leads regions, and the first is the only one that the clients were told of.
    for victim in (1, 2, 3):
        operator.deal_leaders()
        for client in model.clients:
            model.check_call(client, "batch_get")
        cluster[victim].kill()
        model.check()
        cluster[victim].start()
        cluster.wait_healthy()

    cluster.grow(4)
    cluster.tools.text("node", "drain", 1, "--wait")
    model.check()
    cluster[1].stop()
    model.check()


def test_keys_expire_in_the_regions_that_they_have_moved_to(cluster, connect):
    operator = Operator(cluster)
    go, rust = (connect(language, cluster[1]) for language in ("go", "rust"))
    for client, keys, ttl in ((go, CROWD[::3], 1), (rust, CROWD[1::3], 1), (go, CROWD[2::3], 3600)):
        client.call("batch_put", keys=keys, values=keys, ttl=ttl)
    operator.split(CROWD[100], CROWD[1200])
    operator.deal_leaders()
    left = [[key, key] for key in CROWD[2::3]]
    wait_until(lambda: go.call("batch_get", keys=CROWD) == left, "the keys expire")
    for client in (go, rust):
        assert client.call("scan", start=b"a", end=b"z", limit=len(left)) == left


def test_over_mutual_tls(new_cluster, start, certificates):
    cluster = new_cluster(*certificates.serve_flags, tool_flags=certificates.client_flags).grow(3)
    operator = Operator(cluster, "app")
    model = start(operator, certificates)
    operator.split(*BOUNDS[::2])
    operator.deal_leaders()
    model.check()
    model.forgiving = True
    cluster[1].kill()
    model.check()


def test_plain_bounds_serve_v1_and_refuse_v2(new_cluster, start, connect):
    cluster = new_cluster("--plain-bounds").grow(1)
    operator = Operator(cluster)
    model = start(operator)
    cluster.grow(3)
    model.check()
    reshape(operator, model)
    for language in ("go", "rust"):
        with pytest.raises(ClientError, match="restart its nodes without --plain-bounds"):
            connect(language, cluster[1], "DEFAULT")


def test_timestamps_rise_through_growth_and_failover(new_cluster, connect):
    cluster = new_cluster().grow(1)
    stamps = []

    def take(client) -> None:
        stamps.append(retried(client, "timestamp"))

    def outrun_the_clock(node) -> None:
        """Or the clock alone would keep them rising."""
        stamps.append(connect("go", node).call("use_up_timestamps", milliseconds=3000))

    early = connect("go", cluster[1])
    take(early)
    cluster.grow(3)
    take(early)

    client = connect("go", cluster[1])
    for _ in range(2):
        leader = cluster[Operator(cluster).placement_leader()]
        take(client)
        outrun_the_clock(leader)
        leader.kill()
        take(client)
        leader.start()
        cluster.wait_healthy()
    take(early)
    assert stamps == sorted(set(stamps))
