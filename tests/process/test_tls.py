"""TLS on the Redis, HTTP and gRPC ports."""

import os
import socket
import ssl
from contextlib import ExitStack
from http.client import HTTPException

import pytest
from cryptography.hazmat.primitives import serialization

from harness import OK, Status, Tools, run
from harness.program import output_of
from harness.resp import encode
from process.loading import put, value_of
from process.observing import MIB, PASSWORD, error_of, is_error

BRIEFLY = ["--timeout", "500ms"]


@pytest.fixture
def node(start_node, certificates):
    return start_node(*certificates.serve_flags)


@pytest.fixture
def client(node, certificates):
    return node.connect(certificates.context())


@pytest.fixture
def tools(node, certificates):
    return Tools(node, *certificates.client_flags)


def test_all_three_ports_serve_and_only_grpc_asks_for_a_certificate(
    node, client, tools, certificates
):
    assert client.call("SET", "k", "v") == OK
    assert tools.text("get", "k") == "v\n"
    assert tools.json("status")["healthy"]
    assert node.http("/healthz", tls=certificates.context()).status == 200
    assert output_of("status", "--http-addr", node.http_addr, "--tls-ca", certificates.ca)


def test_a_tool_ends_without_running_the_libraries_exit_handlers(tools, monkeypatch):
    """gRPC's threads may still be using OpenSSL. The loader reports each library that it ends."""
    monkeypatch.setenv("LD_DEBUG", "libs")
    result = tools.run("keyspace", "list")
    assert (result.returncode, "DEFAULT" in result.stdout) == (0, True)
    assert "calling init" in result.stderr
    assert "calling fini" not in result.stderr


def test_without_a_ca_grpc_asks_for_no_certificate(start_node, certificates):
    node = start_node("--tls-cert", certificates.server_cert, "--tls-key", certificates.server_key)
    assert Tools(node, "--tls-ca", certificates.ca).text("put", "k", "v") == "OK\n"
    assert node.grpc_addr in error_of(Tools(node).run("get", "k", *BRIEFLY))


def test_client_certificates_let_grpc_serve_beside_a_password(
    start_node, certificates, password_file
):
    node = start_node(*certificates.serve_flags, "--password-file", password_file)
    Tools(node, *certificates.client_flags).text("put", "k", "v")
    client = node.connect(certificates.context())
    assert is_error(client.call("GET", "k"), "^NOAUTH")
    assert client.pipeline([["AUTH", PASSWORD], ["GET", "k"]]) == [OK, b"v"]
    assert node.http("/status", tls=certificates.context()).status == 401


def test_a_long_pipeline_keeps_its_order(client):
    keys = [f"k{number}" for number in range(3000)]
    replies = client.pipeline(command for key in keys for command in (put(key), ["GET", key]))
    assert set(replies[::2]) == {OK}
    assert [key for key, got in zip(keys, replies[1::2], strict=True) if got != value_of(key)] == []


def test_the_largest_values_pass_both_ways(client, tools):
    value = value_of("large", 8 * MIB)
    stored, *copies = client.pipeline([["SET", "k", value], ["GET", "k"], ["GET", "k"]])
    assert (stored, copies.count(value)) == (OK, 2)
    assert tools.json("query", "bytes")["value_bytes"] == len(value)


def test_a_command_may_span_records_and_the_last_reply_precedes_the_close(client):
    for byte in encode(["ECHO", "hello"]):
        client.send(bytes([byte]))
    client.send(encode(["QUIT"]))
    assert client.read_until_closed() == [b"hello", OK]


def test_plain_clients_are_refused(node, client):
    with pytest.raises(ConnectionError):
        node.connect().call("SET", "k", "v")
    with pytest.raises((ConnectionError, HTTPException)):
        node.http("/healthz")
    assert node.grpc_addr in error_of(Tools(node).run("put", "k", "v", *BRIEFLY))
    assert node.http_addr in error_of(run("status", "--http-addr", node.http_addr))
    assert client.call("KEYS", "*") == []


def test_grpc_refuses_a_missing_or_a_strangers_certificate(node, client, certificates):
    stranger = ["--tls-cert", certificates.stranger_cert, "--tls-key", certificates.stranger_key]
    for identity in ([], stranger):
        tools = Tools(node, "--tls-ca", certificates.ca, *identity, *BRIEFLY)
        assert node.grpc_addr in error_of(tools.run("put", "k", "v"))
    assert client.call("KEYS", "*") == []


def test_the_tools_refuse_a_node_that_their_ca_did_not_sign(node, certificates):
    distrust = ["--tls-ca", certificates.stranger_ca]
    identity = ["--tls-cert", certificates.client_cert, "--tls-key", certificates.client_key]
    assert node.grpc_addr in error_of(Tools(node, *distrust, *identity).run("scan", *BRIEFLY))
    assert node.http_addr in error_of(run("status", "--http-addr", node.http_addr, *distrust))


def test_unfinished_handshakes_hold_up_neither_clients_nor_a_stop(node, certificates, tools):
    hello = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        certificates.context().wrap_bio(ssl.MemoryBIO(), hello, False, "localhost").do_handshake()
    half_a_hello = hello.read(hello.pending // 2)
    ports = [node.redis_port, node.http_port, int(node.grpc_addr.rpartition(":")[2])]
    with ExitStack() as stalled:
        for port in ports:
            stalled.enter_context(socket.create_connection(("127.0.0.1", port))).send(half_a_hello)
        assert node.connect(certificates.context()).call("PING") == Status("PONG")
        assert node.http("/healthz", tls=certificates.context()).status == 200
        assert tools.json("status")["healthy"]
        assert node.stop() == 0


@pytest.mark.parametrize("flag", ["--tls-cert", "--tls-key", "--tls-ca"])
@pytest.mark.parametrize("content", [None, "", "not PEM"], ids=["missing", "empty", "not PEM"])
def test_a_bad_file_is_named(refusal, certificates, vacant_addr, tmp_path, flag, content):
    path, data = tmp_path / "bad.pem", tmp_path / "data"
    if content is not None:
        path.write_text(content)
    serve_flags, client_flags = certificates.serve_flags, certificates.client_flags
    for flags in (serve_flags, client_flags):
        flags[flags.index(flag) + 1] = path
    assert str(path) in refusal("--data", data, *serve_flags)
    assert not data.exists()
    assert str(path) in error_of(run("scan", "--addr", vacant_addr, *client_flags, *BRIEFLY))


def test_a_key_must_match_and_need_no_passphrase(refusal, certificates, tmp_path):
    key = serialization.load_pem_private_key(certificates.server_key.read_bytes(), None)
    encrypted = tmp_path / "encrypted.key"
    encrypted.write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(b"passphrase"),
        )
    )
    for path in (certificates.client_key, encrypted):
        assert str(path) in refusal("--tls-cert", certificates.server_cert, "--tls-key", path)


def test_half_a_configuration_names_the_other_half(refusal, certificates):
    assert "--tls-key" in refusal("--tls-cert", certificates.server_cert)
    assert "--tls-cert" in refusal("--tls-key", certificates.server_key)
    assert "--tls-cert" in refusal("--tls-ca", certificates.ca)


def test_a_client_that_ends_its_input_gets_its_replies(node, certificates):
    host, port = node.redis_addr.split(":")
    plain = socket.create_connection((host, int(port)))
    with certificates.context().wrap_socket(plain, server_hostname=host) as wire:
        # The sync makes the reply come after the end.
        wire.sendall(encode(["INCR", "n"]))
        socket.socket.shutdown(wire, socket.SHUT_WR)
        assert wire.recv(100) == b":1\r\n"


def test_input_after_quit_does_not_cost_the_reply(client):
    client.send(encode(["QUIT"]) + encode(["PING"]) * MIB)
    assert client.read_until_closed() == [OK]


@pytest.mark.parametrize("by", ["scheme", "certificate"])
def test_a_tool_asked_for_tls_never_speaks_in_the_clear(start_node, certificates, by):
    node = start_node()
    scheme, flags = ("https://", []) if by == "scheme" else ("", certificates.client_flags[2:])
    for flag, address in [("--http-addr", node.http_addr), ("--addr", node.grpc_addr)]:
        assert address in error_of(run("status", flag, scheme + address, *flags, *BRIEFLY))


def test_a_pipe_is_refused_for_a_certificate(node, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "save it to a file" in error_of(Tools(node).run("scan", "--tls-ca", tmp_path / "pipe"))


def test_an_expired_certificate_is_named(start_node, certificates):
    expired = ["--tls-cert", certificates.expired_cert, "--tls-key", certificates.expired_key]
    node = start_node(*expired)
    assert "has expired" in node.log()
    assert "has expired" in error_of(Tools(node, *expired).run("scan"))
