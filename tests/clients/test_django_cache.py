"""Django's Redis cache backend: every method, in its blocking and its async form."""

import asyncio
from datetime import date

import pytest
from django.core.cache.backends.redis import RedisCache

from harness import wait_until

DEFAULT_TIMEOUT = 300


class ThroughAsyncMethods:
    """Turns `cache.get(...)` into `await cache.aget(...)`."""

    def __init__(self, cache):
        self._cache = cache

    def __getattr__(self, name):
        method = getattr(self._cache, f"a{name}")
        return lambda *arguments, **options: asyncio.run(method(*arguments, **options))


@pytest.fixture(params=["blocking", "async"])
def cache(request, node):
    backend = RedisCache(f"redis://{node.redis_addr}", {})
    cache = backend if request.param == "blocking" else ThroughAsyncMethods(backend)
    yield cache
    cache.close()


@pytest.fixture
def ttl(client):
    """The seconds that the node says a cache key has left."""
    return lambda key: client.call("TTL", f":1:{key}")


def test_objects_come_back_as_they_were_set(cache):
    for value in ("naïve", 42, 1.5, None, bytes(range(256)) * 4096, {"on": [date(2000, 1, 1)]}):
        cache.set("key", value)
        assert cache.get("key", "default") == value
    assert cache.get("missing", "default") == "default"


def test_timeouts(cache, ttl):
    cache.set("usual", "value")
    cache.set("forever", "value", timeout=None)
    assert 0 < ttl("usual") <= DEFAULT_TIMEOUT
    assert ttl("forever") == -1

    cache.set("forever", "value", timeout=0)
    assert not cache.has_key("forever")


def test_an_expired_key_can_be_added_again(cache):
    assert cache.add("key", "first", timeout=1)
    wait_until(lambda: not cache.has_key("key"), "the key expires")
    assert cache.add("key", "second")
    assert not cache.add("key", "third")
    assert cache.get("key") == "second"


def test_get_or_set_keeps_the_first_value(cache):
    assert cache.get_or_set("key", lambda: "first") == "first"
    assert cache.get_or_set("key", "second") == "first"


def test_touch_changes_only_the_timeout(cache, ttl):
    cache.set("key", "value")
    assert cache.touch("key", 3600)
    assert ttl("key") > DEFAULT_TIMEOUT
    assert cache.touch("key", None)
    assert (cache.get("key"), ttl("key")) == ("value", -1)
    assert cache.touch("key", 0)
    assert not cache.touch("key")


def test_delete_says_whether_the_key_was_there(cache):
    cache.set("key", "value")
    assert (cache.delete("key"), cache.delete("key")) == (True, False)


def test_many_keys_at_once(cache, ttl):
    assert cache.set_many({"a": 1, "b": "two", "c": [3]}) == []
    assert 0 < ttl("c") <= DEFAULT_TIMEOUT
    cache.delete_many(["a", "missing"])
    assert cache.get_many(["a", "b", "c"]) == {"b": "two", "c": [3]}

    cache.set_many({"b": 2}, timeout=0)
    assert cache.get_many(["b", "c"]) == {"c": [3]}


def test_counters(cache, ttl):
    cache.set("hits", 10)
    assert (cache.incr("hits"), cache.incr("hits", 5), cache.decr("hits", 20)) == (11, 16, -4)
    assert 0 < ttl("hits") <= DEFAULT_TIMEOUT
    with pytest.raises(ValueError, match="not found"):
        cache.incr("missing")


def test_versions(cache):
    cache.set("key", "value")
    assert cache.incr_version("key") == 2
    assert (cache.get("key"), cache.get("key", version=2)) == (None, "value")
    assert cache.decr_version("key", version=2) == 1
    assert (cache.get("key"), cache.get("key", version=2)) == ("value", None)


def test_clear_spares_other_databases(cache, node):
    neighbour = RedisCache(f"redis://{node.redis_addr}/1", {})
    neighbour.set("key", "theirs")
    cache.set("key", "ours")
    assert cache.clear()
    assert (cache.get("key"), neighbour.get("key")) == (None, "theirs")


def test_the_password_goes_in_the_location(guarded_node, password):
    cache = RedisCache(f"redis://:{password}@{guarded_node.redis_addr}", {})
    cache.set("key", "value")
    assert "key" in cache
