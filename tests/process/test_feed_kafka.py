"""A feed into a real Kafka broker."""

import json

import pytest
from kafka.partitioner import murmur2

from harness.feed import bytes_of, firsts
from harness.kafka import PARTITIONS, Kafka

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as kafka:
        yield kafka


def test_each_key_stays_in_order_through_the_loss_of_broker_and_feed(
    node, client, start_feed, broker
):
    feed = start_feed(node, "--to", f"kafka://{broker.address}/changes", "--timeout", "3s")
    keys = [b"key%d" % number for number in range(20)] + [b"\xff"]

    def count():
        client.pipeline([["INCR", key] for _ in range(50) for key in keys])

    count()
    feed.catch_up()
    broker.kill()
    count()
    feed.until(lambda: "Kafka at" in feed.record()["trouble"], "it says why")
    broker.start()
    count()
    feed.kill()
    count()
    client.call("FLUSHDB")
    feed.start().catch_up()

    counts = {key: [] for key in keys}
    for number, messages in enumerate(broker.messages("changes")):
        events = [json.loads(message.value) for message in messages]
        assert any(event["type"] == "watermark" for event in events)
        *puts, flushed = firsts(events)
        assert flushed["type"] == "delete_range"
        for event in puts:
            counts[bytes_of(event, "key")].append(int(event["value"]))
        # As Java's producers choose, so that the topic can be joined with theirs.
        sent = {message.key for message in messages if not message.key.startswith(b"ebbkv:")}
        assert all((murmur2(key) & 0x7FFFFFFF) % PARTITIONS == number for key in sent)
    assert counts == {key: [*range(1, 201)] for key in keys}


def test_a_value_that_the_topic_refuses_stops_the_feed_before_it(node, client, start_feed, broker):
    sink = f"kafka://{broker.address}/small?compression.type=none"
    feed = start_feed(node, "--to", sink, "--format", "protobuf")
    client.call("SET", "k", "small")
    feed.catch_up()
    client.call("SET", "k", "v" * (2 << 20))
    assert "raise the topic's max.message.bytes" in feed.failure()
    assert "max.message.bytes" in feed.record()["trouble"]
    assert "max.message.bytes" in feed.start().failure()
    values = [m.value for messages in broker.messages("small") for m in messages if m.key == b"k"]
    assert [b"\x32\x01k\x3a\x05small" in value for value in values] == [True]
