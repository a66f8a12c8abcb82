"""redis-py's blocking client."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import redis

from harness import wait_until

HOUR = 3600


@pytest.fixture(params=[{}, {"protocol": 2}, {"protocol": 3}], ids=["default", "resp2", "resp3"])
def connect(request):
    def connect(node, **options):
        client = redis.Redis("127.0.0.1", node.redis_port, **request.param, **options)
        request.addfinalizer(client.close)
        return client

    return connect


@pytest.fixture
def db(connect, node):
    return connect(node)


def test_strings_and_counters(db):
    every_byte = bytes(range(256))
    assert db.set(every_byte, every_byte * 4096) is True
    assert db.get(every_byte) == every_byte * 4096

    assert db.mset({"a": "1", "b": ""}) is True
    assert db.mget("a", "b", "missing") == [b"1", b"", None]
    assert db.set("a", "2", nx=True) is None
    assert db.set("a", "2", xx=True, get=True) == b"1"
    assert db.getset("a", "3") == b"2"
    assert (db.incr("a"), db.decr("a", 2), db.incrbyfloat("a", 0.5)) == (4, 2, 2.5)
    assert db.append("b", "hello") == 5
    assert db.getrange("b", 1, -2) == b"ell"
    assert db.getdel("b") == b"hello"
    assert db.delete("a", "b") == 1


def test_deadlines_are_set_kept_and_removed(db):
    deadline = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
    db.set("key", "old", exat=deadline)
    db.set("key", "new", keepttl=True)
    assert db.expiretime("key") == deadline.timestamp()
    assert db.expire("key", HOUR, gt=True) is False
    assert db.expire("key", timedelta(hours=1), lt=True) is True
    assert 0 < db.ttl("key") <= HOUR
    assert db.getex("key", persist=True) == b"new"
    assert (db.ttl("key"), db.ttl("missing")) == (-1, -2)


def test_a_key_expires(db):
    assert db.set("brief", "value", px=50) is True
    wait_until(lambda: db.get("brief") is None, "the key expires")
    assert db.dbsize() == 0


@pytest.mark.parametrize("transaction", [True, False])
def test_a_pipeline_answers_in_order_and_goes_on_after_an_error(db, transaction):
    pipeline = db.pipeline(transaction=transaction).set("text", "abc").incr("text")
    for _ in range(2000):
        pipeline.incr("counter")
    stored, error, *counts = pipeline.execute(raise_on_error=False)
    assert stored is True
    assert isinstance(error, redis.ResponseError)
    assert counts == list(range(1, 2001))


def test_a_write_to_a_watched_key_aborts_the_transaction(db):
    with db.pipeline() as pipeline:
        pipeline.watch("key")
        db.set("key", "theirs")
        pipeline.multi()
        pipeline.set("key", "ours")
        with pytest.raises(redis.WatchError):
            pipeline.execute()
    assert db.get("key") == b"theirs"


def test_competing_transactions_lose_no_update(db):
    def increment(pipeline):
        count = int(pipeline.get("count") or 0)
        pipeline.multi()
        pipeline.set("count", count + 1)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: db.transaction(increment, "count"), range(60)))
    assert db.get("count") == b"60"


def test_scan_iter_finds_every_match_while_they_are_deleted(db):
    users = {b"user:%d" % number for number in range(500)}
    db.mset(dict.fromkeys([*users, b"other"], "value"))
    assert set(db.scan_iter(_type="string")) == {*users, b"other"}
    assert {key for key in db.scan_iter("user:*") if db.unlink(key)} == users
    assert db.keys() == [b"other"]


def test_the_database_and_name_are_chosen_on_connecting(connect, node, db):
    named = connect(node, db=3, client_name="worker")
    named.set("key", "value")
    assert db.get("key") is None
    info = named.client_info()
    assert (info["db"], info["name"], info["id"]) == (3, "worker", named.client_id())
    assert info["lib-ver"] == redis.__version__
    assert "worker" in [client["name"] for client in db.client_list()]


def test_server_information_parses(db):
    assert db.ping() is True
    assert db.info()["connected_clients"] == 1
    assert "redis_version" in db.info("server")
    assert db.config_get("databases") == {"databases": "16"}
    assert db.command()["get"]["arity"] == 2


def test_an_unknown_command_is_named_and_the_connection_survives(db):
    connection = db.client_id()
    with pytest.raises(redis.ResponseError, match="unknown command 'FROBNICATE'"):
        db.execute_command("FROBNICATE", "key")
    assert db.client_id() == connection


@pytest.mark.parametrize("username", [None, "default"])
def test_the_password_admits(connect, guarded_node, password, username):
    assert connect(guarded_node, username=username, password=password).set("key", "value") is True


@pytest.mark.parametrize("attempt", [None, "wrong"])
def test_no_other_password_admits(connect, guarded_node, attempt):
    # By default a refusal is retried for several seconds.
    with pytest.raises(redis.AuthenticationError):
        connect(guarded_node, password=attempt, retry=None).get("key")
