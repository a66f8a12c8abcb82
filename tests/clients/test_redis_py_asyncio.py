"""redis-py's asyncio client, which has parsers and a handshake of its own."""

import asyncio

import pytest
import redis.asyncio


@pytest.fixture(params=[{}, {"protocol": 2}, {"protocol": 3}], ids=["default", "resp2", "resp3"])
def run(request):
    """`run(node, scenario)` returns what `await scenario(client)` does."""

    async def connected(node, scenario, **options):
        url = f"redis://{node.redis_addr}"
        async with redis.asyncio.from_url(url, **request.param, **options) as db:
            return await scenario(db)

    return lambda *arguments, **options: asyncio.run(connected(*arguments, **options))


def test_concurrent_tasks_each_get_their_own_reply(run, node):
    async def count(db):
        return await asyncio.gather(*(db.incr("counter") for _ in range(50)))

    assert sorted(run(node, count)) == list(range(1, 51))


@pytest.mark.parametrize("transaction", [True, False])
def test_a_pipeline_answers_in_order(run, node, transaction):
    async def store_and_read(db):
        pipeline = db.pipeline(transaction=transaction)
        pipeline.set("key", "value", ex=3600).mget("key", "missing").persist("key").ttl("key")
        return await pipeline.execute()

    assert run(node, store_and_read) == [True, [b"value", None], True, -1]


def test_a_write_to_a_watched_key_aborts_the_transaction(run, node):
    async def collide(db):
        async with db.pipeline() as pipeline:
            await pipeline.watch("key")
            await db.set("key", "theirs")
            pipeline.multi()
            pipeline.set("key", "ours")
            with pytest.raises(redis.WatchError):
                await pipeline.execute()
        return await db.get("key")

    assert run(node, collide) == b"theirs"


def test_scan_iter_finds_every_match(run, node):
    users = {b"user:%d" % number for number in range(500)}

    async def scan(db):
        await db.mset(dict.fromkeys([*users, b"other"], "value"))
        return {key async for key in db.scan_iter("user:*")}

    assert run(node, scan) == users


def test_only_the_password_admits(run, guarded_node, password):
    assert run(guarded_node, lambda db: db.incr("counter"), password=password) == 1
    with pytest.raises(redis.AuthenticationError):
        run(guarded_node, lambda db: db.incr("counter"), password="wrong")
