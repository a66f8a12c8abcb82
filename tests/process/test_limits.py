"""At a stated limit things work; past it there is a clear error, and nothing changes."""

import time
from contextlib import suppress

import pytest

from harness import OK, Client, Error, Status, wait_until
from harness.resp import encode
from process.observing import KIB, MIB, is_error, peak_resident_bytes

PONG = Status("PONG")
LONGEST_KEY = b"k" * (8 * KIB)
LARGEST_VALUE = b"v" * (8 * MIB)
MOST_ARGUMENTS = 1024 * 1024
UNREAD_GRACE_SECONDS = 5


def over_the_limit_of(mebibytes: int) -> str:
    return rf"^ERR .*limit of {mebibytes}(\.0)? MiB"


def test_the_longest_key_holds_the_largest_value(client):
    assert client.call("SET", LONGEST_KEY, LARGEST_VALUE) == OK
    assert client.call("GET", LONGEST_KEY) == LARGEST_VALUE


@pytest.mark.parametrize(
    "command", ["SET ? v", "INCR ?", "MSET a 1 ? 2", "MSETEX 2 a 1 ? 2", "RENAME k ?", "COPY k ?"]
)
def test_a_longer_key_is_refused(client, command):
    assert client.call("SET", "k", "v") == OK
    words = [LONGEST_KEY + b"k" if word == "?" else word for word in command.split()]
    assert is_error(client.call(*words), "^ERR .*key")
    assert client.call("KEYS", "*") == [b"k"]


def test_a_larger_value_is_refused_before_it_is_sent(client):
    client.send(b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$%d\r\n" % (len(LARGEST_VALUE) + 1))
    assert is_error(client.read(), over_the_limit_of(8))
    client.send(LARGEST_VALUE + b"v\r\n")
    assert client.pipeline([["PING"], ["EXISTS", "k"]]) == [PONG, 0]


def test_a_larger_value_aborts_its_transaction(client):
    steps = [["MULTI"], ["SET", "a", 1], ["SET", "b", LARGEST_VALUE + b"v"], ["EXEC"], ["DBSIZE"]]
    *_, outcome, keys = client.pipeline(steps)
    assert is_error(outcome, "^EXECABORT")
    assert keys == 0


def test_a_value_cannot_grow_past_the_limit(client):
    limit = len(LARGEST_VALUE)
    assert client.call("SETRANGE", "k", limit - 1, "v") == limit
    for growth in (["APPEND", "k"], ["SETRANGE", "k", limit], ["SETRANGE", "new", 2**63 - 1]):
        assert is_error(client.call(*growth, "v"), "^ERR .*size"), growth
    assert client.pipeline([["STRLEN", "k"], ["DBSIZE"]]) == [limit, 1]


def test_a_request_over_64_mib_is_refused(node, client):
    pairs = [word for key in range(9) for word in (key, LARGEST_VALUE)]
    # The node may hang up while we are still sending.
    with suppress(ConnectionError):
        client.send(encode(["MSET", *pairs]))
    assert is_error(client.read(), over_the_limit_of(64))
    assert node.connect().call("DBSIZE") == 0


def test_a_transaction_over_64_mib_is_aborted(client):
    assert client.call("MULTI") == OK
    replies = [client.call("SET", key, LARGEST_VALUE) for key in range(9)]
    assert replies[:7] == [Status("QUEUED")] * 7
    assert any(is_error(reply, over_the_limit_of(64)) for reply in replies[7:]), replies
    assert is_error(client.call("EXEC"), "^EXECABORT")
    assert client.call("DBSIZE") == 0


def test_the_number_of_arguments_is_limited(client):
    client.send(b"*%d\r\n$6\r\nEXISTS\r\n" % MOST_ARGUMENTS + b"$1\r\nk\r\n" * (MOST_ARGUMENTS - 1))
    assert client.read() == 0
    client.send(b"*%d\r\n" % (MOST_ARGUMENTS + 1))
    assert is_error(client.read(), "^ERR ")


@pytest.mark.parametrize("start", [b"ECHO ", b"*", b"*1\r\n$"])
def test_an_endless_line_is_cut_off(client, start):
    client.send(start + b"1" * (65 * KIB))
    (reply,) = client.read_until_closed()
    assert is_error(reply, "^ERR Protocol error")


def test_a_reply_over_256_mib_is_refused(client):
    assert client.call("SET", "k", LARGEST_VALUE) == OK
    reply = client.call("MGET", *["k"] * 33)
    assert is_error(reply, over_the_limit_of(256))
    assert client.call("PING") == PONG


def test_connections_are_limited(start_node):
    node = start_node("--max-connections", 3)
    admitted = [node.connect() for _ in range(3)]
    assert [client.call("PING") for client in admitted] == [PONG] * 3
    assert node.connect().read_until_closed() == [Error("ERR max number of clients reached")]

    def admits_another() -> bool:
        with Client(node.redis_port) as client, suppress(ConnectionError):
            return client.call("PING") == PONG
        return False

    admitted[0].close()
    wait_until(admits_another, "the freed place is given away")


def test_memory_follows_bytes_received_not_lengths_claimed(node):
    before = peak_resident_bytes(node)
    claim = b"*%d\r\n$4\r\nMSET\r\n$1\r\nk\r\n$%d\r\nv" % (MOST_ARGUMENTS, len(LARGEST_VALUE))
    for _ in range(200):
        client = node.connect()
        # One packet, so the PONG shows that the claim has been read too.
        client.send(encode(["PING"]) + claim)
        assert client.read() == PONG
    assert peak_resident_bytes(node) - before < 64 * MIB


class TestUnreadReplies:
    VALUE = b"v" * MIB
    REQUESTS = 300

    @pytest.fixture
    def node(self, start_node):
        node = start_node("--max-unread-replies", "4MiB")
        assert node.connect().call("SET", "k", self.VALUE) == OK
        return node

    def test_a_client_that_reads_gets_everything_in_bounded_memory(self, node, client):
        before = peak_resident_bytes(node)
        client.send(encode(["GET", "k"]) * self.REQUESTS)
        assert node.connect().call("PING") == PONG
        assert all(client.read() == self.VALUE for _ in range(self.REQUESTS))
        assert peak_resident_bytes(node) - before < self.REQUESTS * MIB / 3

    def test_a_client_that_does_not_read_is_told_why_and_closed(self, node):
        endings = {"an open pipeline": b"", "a pipeline that ends in QUIT": encode(["QUIT"])}
        # A busy node notices the silence late, so a longer one is tried before giving up.
        for silence in (UNREAD_GRACE_SECONDS + 2, 2 * UNREAD_GRACE_SECONDS + 2):
            clients = {name: node.connect() for name in endings}
            for name, client in clients.items():
                client.send(encode(["GET", "k"]) * self.REQUESTS + endings[name])
            # Silence is the input here: any look at the replies would count as reading.
            time.sleep(silence)
            endings = {n: end for n, end in endings.items() if not self.is_told_why(clients[n])}
            if not endings:
                break
        assert list(endings) == []

    def is_told_why(self, client: Client) -> bool:
        with suppress(ConnectionError):
            for _ in range(self.REQUESTS):
                if (reply := client.read()) != self.VALUE:
                    return is_error(reply, "^ERR .*unread") and client.read_until_closed() == []
        return False
