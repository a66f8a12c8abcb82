"""Where a node agrees to listen."""

import pytest

from harness import OK, Client, Status
from process.observing import PASSWORD, is_error

ADDRESS_FLAGS = ["--redis-addr", "--http-addr"]


@pytest.mark.parametrize("flag", ADDRESS_FLAGS)
@pytest.mark.parametrize("host", ["0.0.0.0", "[::]"])
def test_an_open_address_needs_a_password_or_consent(refusal, taken_port, flag, host):
    # The port is taken, so a node that bound first and checked later would give another error.
    error = refusal(flag, f"{host}:{taken_port}")
    assert "--password-file" in error
    assert "--insecure" in error


@pytest.mark.privileged
@pytest.mark.parametrize("guard", ["--insecure", "--password-file"])
def test_an_open_address_is_served_with_either(start_node, password_file, guard):
    flags = [guard] if guard == "--insecure" else [guard, password_file]
    # In a network namespace of its own, nothing can reach the node.
    node = start_node(
        *flags,
        "--redis-addr",
        "0.0.0.0:0",
        "--http-addr",
        "0.0.0.0:0",
        launcher=["unshare", "-Urn"],
    )
    assert node.redis_addr.startswith("0.0.0.0:")
    assert node.http_addr.startswith("0.0.0.0:")


def test_any_loopback_address_needs_neither(start_node):
    node = start_node("--redis-addr", "127.0.0.2:0")
    with Client(node.redis_port, host="127.0.0.2") as client:
        assert client.call("PING") == Status("PONG")


@pytest.mark.parametrize("flag", ADDRESS_FLAGS)
def test_a_taken_port_is_an_error(refusal, taken_port, flag):
    assert str(taken_port) in refusal(flag, f"127.0.0.1:{taken_port}")


def test_two_nodes_never_share_a_port(node, refusal):
    assert str(node.redis_port) in refusal("--redis-addr", node.redis_addr)
    assert str(node.http_port) in refusal("--http-addr", node.http_addr)


def test_any_port_moves_off_taken_ports(start_node, taken_port):
    taken = f"127.0.0.1:{taken_port}"
    node = start_node("--any-port", "--redis-addr", taken, "--http-addr", taken)
    assert taken_port not in (node.redis_port, node.http_port)
    assert node.connect().call("PING") == Status("PONG")
    assert node.http("/healthz").status == 200


def test_any_port_keeps_a_port_that_is_free(node, start_node):
    assert node.stop() == 0
    assert start_node("--any-port", "--redis-addr", node.redis_addr).redis_addr == node.redis_addr


def test_the_password_guards_redis(start_node, password_file):
    client = start_node("--password-file", password_file).connect()
    assert is_error(client.call("SET", "k", "v"), "^NOAUTH")
    assert is_error(client.call("AUTH", "wrong"), "^WRONGPASS")
    assert client.pipeline([["AUTH", PASSWORD], ["GET", "k"]]) == [OK, None]


@pytest.mark.parametrize("content", [None, "", "\n"], ids=["missing", "empty", "blank line"])
def test_a_password_file_must_hold_a_password(tmp_path, refusal, content):
    path = tmp_path / "password"
    if content is not None:
        path.write_text(content)
    assert str(path) in refusal("--password-file", path)
