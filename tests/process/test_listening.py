"""Where a node agrees to listen."""

import pytest

from harness import OK, Client, Status, Tools
from process.observing import PASSWORD, error_of, is_error

ADDRESS_FLAGS = ["--redis-addr", "--http-addr"]
# In a network namespace of its own, nothing can reach the node.
UNREACHABLE = ["unshare", "-Urn"]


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
    flags += ["--redis-addr", "0.0.0.0:0", "--http-addr", "0.0.0.0:0", "--grpc-addr", "off"]
    node = start_node(*flags, launcher=UNREACHABLE)
    assert node.redis_addr.startswith("0.0.0.0:")
    assert node.http_addr.startswith("0.0.0.0:")


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]"])
def test_open_grpc_needs_client_certificates_or_consent(refusal, taken_port, certificates, host):
    server_only = ["--tls-cert", certificates.server_cert, "--tls-key", certificates.server_key]
    for flags in ([], server_only):
        error = refusal("--grpc-addr", f"{host}:{taken_port}", *flags)
        assert "--tls-ca" in error
        assert "--insecure" in error


@pytest.mark.privileged
@pytest.mark.parametrize("guard", ["--insecure", "--tls-ca"])
def test_open_grpc_is_served_with_either(start_node, certificates, password_file, guard):
    flags = [guard]
    if guard == "--tls-ca":
        flags = [*certificates.serve_flags, "--password-file", password_file]
    flags += ["--redis-addr", "0.0.0.0:0", "--http-addr", "0.0.0.0:0", "--grpc-addr", "0.0.0.0:0"]
    assert start_node(*flags, launcher=UNREACHABLE).grpc_addr.startswith("0.0.0.0:")


@pytest.mark.parametrize("flag", ADDRESS_FLAGS)
def test_client_certificates_do_not_excuse_the_password(refusal, taken_port, certificates, flag):
    assert "--password-file" in refusal(flag, f"0.0.0.0:{taken_port}", *certificates.serve_flags)


@pytest.mark.parametrize("flags", [[], ["--insecure"]], ids=["alone", "with --insecure"])
def test_grpc_is_no_way_around_the_password(start_node, password_file, flags):
    node = start_node("--password-file", password_file, *flags)
    assert node.grpc_addr is None
    assert node.stop() == 0
    assert "--tls-ca" in node.log()


def test_grpc_can_be_turned_off(start_node):
    node = start_node("--grpc-addr", "off")
    assert node.grpc_addr is None
    assert node.connect().call("PING") == Status("PONG")


def test_clients_are_sent_to_the_advertised_address(start_node, vacant_addr):
    tools = Tools(start_node("--advertise-addr", vacant_addr))
    assert vacant_addr in error_of(tools.run("get", "k", "--timeout", "1s"))


def test_any_loopback_address_needs_neither(start_node):
    node = start_node("--redis-addr", "127.0.0.2:0")
    with Client(node.redis_port, host="127.0.0.2") as client:
        assert client.call("PING") == Status("PONG")


@pytest.mark.parametrize("flag", [*ADDRESS_FLAGS, "--grpc-addr"])
def test_a_taken_port_is_an_error(refusal, taken_port, flag):
    assert str(taken_port) in refusal(flag, f"127.0.0.1:{taken_port}")


def test_two_nodes_never_share_a_port(node, refusal):
    assert str(node.redis_port) in refusal("--redis-addr", node.redis_addr)
    assert str(node.http_port) in refusal("--http-addr", node.http_addr)
    assert node.grpc_addr in refusal("--grpc-addr", node.grpc_addr)


def test_any_port_moves_off_taken_ports(start_node, taken_port):
    taken = f"127.0.0.1:{taken_port}"
    node = start_node(
        "--any-port", "--redis-addr", taken, "--http-addr", taken, "--grpc-addr", taken
    )
    assert taken not in (node.redis_addr, node.http_addr, node.grpc_addr)
    assert Tools(node).json("status")["healthy"]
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
