"""valkey-cli and valkey-benchmark, which must work without a warning."""

import csv
import os
import pty
import select
import subprocess
import termios

import pytest

from harness.resp import encode
from harness.valkey import valkey_bin
from harness.waiting import PATIENCE_SECONDS


def command_line(tool, node, *arguments):
    return [valkey_bin() / tool, "-h", "127.0.0.1", "-p", str(node.redis_port), *arguments]


def output_of(tool, node, *arguments, stdin=b""):
    result = subprocess.run(
        command_line(tool, node, *arguments),
        input=stdin,
        capture_output=True,
        timeout=PATIENCE_SECONDS,
    )
    assert (result.returncode, result.stderr.decode()) == (0, ""), result.stdout
    return result.stdout.decode()


def cli(node, *arguments, stdin=b""):
    return output_of("valkey-cli", node, *arguments, stdin=stdin)


def read_until(terminal, ending):
    text = ""
    while ending not in text:
        assert select.select([terminal], [], [], PATIENCE_SECONDS)[0], f"stuck after {text!r}"
        text += os.read(terminal, 4096).decode()
    return text


@pytest.mark.parametrize("protocol", ["-2", "-3"])
def test_commands(node, protocol):
    assert cli(node, protocol, "SET", "k", "v", "EX", "3600") == "OK\n"
    assert 0 < int(cli(node, protocol, "TTL", "k")) <= 3600
    assert cli(node, protocol, "--no-raw", "MGET", "k", "missing") == '1) "v"\n2) (nil)\n'


def test_resp3_replies_are_maps(node):
    assert cli(node, "-3", "--no-raw", "CONFIG", "GET", "databases") == '1# "databases" => "16"\n'


@pytest.mark.parametrize("protocol", ["-2", "-3"])
def test_password_and_database(guarded_node, password, protocol):
    flags = [protocol, "--no-auth-warning", "-a", password]
    assert cli(guarded_node, *flags, "-n", "5", "SET", "k", "v") == "OK\n"
    assert cli(guarded_node, *flags, "-n", "5", "EXISTS", "k") == "1\n"
    assert cli(guarded_node, *flags, "EXISTS", "k") == "0\n"
    assert cli(guarded_node, "GET", "k").startswith("NOAUTH")


def test_pipe_loads_keys_and_scan_lists_them(node):
    keys = [f"user:{number}" for number in range(5000)]
    commands = b"".join(encode(["SET", key, "value"]) for key in keys) + b"SET inline value\r\n"
    assert cli(node, "--pipe", stdin=commands).endswith("errors: 0, replies: 5001\n")
    assert set(cli(node, "--scan").split()) == {*keys, "inline"}
    matches = cli(node, "--scan", "--pattern", "user:49*").split()
    assert set(matches) == {key for key in keys if key.startswith("user:49")}


def test_bigkeys(node):
    cli(node, "MSET", "small", "x", "large", "x" * 1000)
    assert """'"large"' has 1000 bytes""" in cli(node, "--bigkeys")


@pytest.mark.parametrize("protocol", ["-2", "-3"])
def test_the_prompt_comes_without_a_warning(node, protocol, tmp_path):
    """Only on a terminal does valkey-cli ask for COMMAND DOCS, to build its help from."""
    prompt = f"{node.redis_addr}> "
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    # On a dumb terminal it prints plain lines, with no cursor movements.
    variables = {"TERM": "dumb", "HOME": str(tmp_path)}
    command = command_line("valkey-cli", node, protocol)
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=variables) as p:
        os.close(theirs)
        try:
            assert read_until(ours, prompt) == prompt
            os.write(ours, b"INCR counter\n")
            assert "(integer) 1" in read_until(ours, prompt)
            os.write(ours, b"help getex\n")
            assert "GETEX" in read_until(ours, prompt)
        finally:
            p.kill()
            os.close(ours)


@pytest.mark.parametrize("flags", [[], ["-3", "-P", "16"]], ids=["default", "resp3-pipelined"])
def test_benchmark(node, flags):
    arguments = ["-n", "1600", "-t", "ping,set,get,incr,mset", "--csv", *flags]
    rows = csv.DictReader(output_of("valkey-benchmark", node, *arguments).splitlines())
    finished = [row["test"].split()[0] for row in rows]
    assert finished == ["PING_INLINE", "PING_MBULK", "SET", "GET", "INCR", "MSET"]
    assert int(cli(node, "GET", "counter:__rand_int__")) >= 1600
