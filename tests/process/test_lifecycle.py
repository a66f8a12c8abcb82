"""Starting, stopping and guarding the data directory."""

import signal

import pytest

from harness import OK, Status, Tools, run, wait_until
from harness.resp import encode
from process.loading import FAR_MS, damaged, load, put
from process.observing import Scan, error_of, file_contents, is_error


def test_the_banner_gives_the_addresses(node):
    wait_until(lambda: str(node.redis_port) in node.banner(), "the banner names the Redis port")
    wait_until(lambda: node.http_addr in node.banner(), "the banner names the HTTP address")
    wait_until(lambda: node.grpc_addr in node.banner(), "the banner names the gRPC address")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT], ids=lambda how: how.name)
def test_a_signal_stops_the_node_cleanly_and_keeps_its_data(start_node, how):
    node = start_node("--sync", "everysec")
    load(node.connect(), [put("permanent"), put("volatile", "PXAT", FAR_MS)])
    assert node.stop(how) == 0
    client = node.start().connect()
    assert damaged(client, ["permanent", "volatile"]) == []
    assert client.pipeline([["TTL", "permanent"], ["PEXPIRETIME", "volatile"]]) == [-1, FAR_MS]


def test_no_client_holds_up_a_stop(node):
    half_sent, in_transaction, not_reading = (node.connect() for _ in range(3))
    half_sent.send(b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$100\r\nv")
    assert in_transaction.pipeline([["MULTI"], put("k")]) == [OK, Status("QUEUED")]
    load(not_reading, [["SET", "large", bytes(1 << 20)]])
    not_reading.send(encode(["GET", "large"]) * 30)
    not_reading.read()
    assert node.stop() == 0
    assert node.start().connect().call("KEYS", "*") == [b"large"]


def test_a_restart_can_use_the_same_ports_at_once(start_node):
    first = start_node()
    assert first.connect().call("PING") == Status("PONG")
    assert Tools(first).text("put", "k", "v") == "OK\n"
    assert first.stop() == 0
    redis, http, grpc = first.redis_addr, first.http_addr, first.grpc_addr
    second = start_node("--redis-addr", redis, "--http-addr", http, "--grpc-addr", grpc)
    assert (second.redis_addr, second.http_addr, second.grpc_addr) == (redis, http, grpc)


@pytest.mark.parametrize("before", ["none", "lz4", "zstd"])
def test_compression_can_change_between_runs(start_node, before):
    first = start_node("--compression", before)
    load(first.connect(), [["SET", "k", "text " * 1000]])
    assert first.stop() == 0
    second = start_node(
        "--data", first.data, "--compression", "lz4" if before == "none" else "none"
    )
    assert second.connect().call("GET", "k") == b"text " * 1000


def test_a_second_process_on_the_same_directory_is_refused(node, client, refusal):
    assert str(node.data) in refusal("--data", node.data)
    assert client.pipeline([["SET", "k", "v"], ["GET", "k"]]) == [OK, b"v"]


def test_a_newer_format_is_refused_untouched(node, client, refusal):
    load(client, [put("k")])
    assert node.stop() == 0
    assert (node.data / "FORMAT").read_text().strip() == "ebbkv data format 1"
    (node.data / "FORMAT").write_text("ebbkv data format 3\n")
    before = file_contents(node.data)
    assert "format 3" in refusal("--data", node.data)
    assert "format 3" in error_of(run("audit", "--data", node.data))
    assert file_contents(node.data) == before


def test_a_file_in_place_of_the_directory_is_refused(tmp_path, refusal):
    path = tmp_path / "notes"
    path.write_text("mine")
    assert str(path) in refusal("--data", path)
    assert path.read_text() == "mine"


def test_a_cursor_from_before_a_restart_is_an_error(node, client):
    load(client, (["SET", f"k{number}", "v"] for number in range(100)))
    stale = Scan(client, "COUNT", 10).cursor
    assert stale.isdigit()
    assert stale != b"0"
    assert node.stop() == 0
    client = node.start().connect()
    # New scans must not be given the old scan's number.
    assert len(Scan(client, "COUNT", 10).finish()) == 100
    assert is_error(client.call("SCAN", stale), "^ERR invalid cursor")
