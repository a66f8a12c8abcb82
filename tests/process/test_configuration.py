"""Flags, the config file and logs."""

import json
from pathlib import Path

import pytest

from harness import OK, run
from process.observing import PASSWORD, error_of, is_error

BAD_FLAGS = [
    *["--nosuch", "--sync sometimes", "--compression rar", "--log-format xml", "--log-level loud"],
    *["--memory lots", "--memory 0", "--memory 99999999999999GiB", "--threads -1", "--threads x"],
    *["--reclaim-after soon", "--reclaim-after -5s", "--reclaim-slack much", "--reclaim-slack -1%"],
    *["--reclaim-slack nan%", "--max-connections 0", "--max-unread-replies 1XB"],
    *["--redis-addr 127.0.0.1:65536", "--redis-addr 127.0.0.1:x", "--http-addr 127.0.0.1:-1"],
    *["--grpc-addr 127.0.0.1:x", "--advertise-addr 127.0.0.1:x"],
]

COMMANDS = [
    *["", "serve", "status", "audit", "demo", "clock accept", "get", "put", "ttl", "del", "scan"],
    *["query", "keyspace create", "keyspace list", "keyspace drop"],
]


@pytest.fixture
def config(tmp_path):
    def write(text: str) -> Path:
        path = tmp_path / "ebbkv.toml"
        path.write_text(text)
        return path

    return write


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    result = run(*command.split(), "--help")
    assert result.returncode == 0
    assert "--help" in result.stdout
    assert command in result.stdout


def test_an_unknown_command_is_named():
    assert "frobnicate" in error_of(run("frobnicate"))


@pytest.mark.parametrize("flags", BAD_FLAGS)
def test_a_bad_flag_is_named(refusal, flags):
    assert flags.split()[0].removeprefix("--") in refusal(*flags.split())


def test_the_config_file_takes_the_names_of_the_flags(start_node, config):
    path = config('reclaim-after = "7s"\nreclaim-slack = "35%"\nthreads = 1\ninsecure = false\n')
    reclaim = start_node("--config", path).status()["reclaim"]
    assert (reclaim["after_ms"], reclaim["slack"]) == (7000, pytest.approx(0.35))


def test_a_flag_wins_over_the_config_file(start_node, config):
    node = start_node("--reclaim-after", "9s", "--config", config('reclaim-after = "7s"'))
    assert node.status()["reclaim"]["after_ms"] == 9000


def test_false_in_the_config_file_is_not_consent(refusal, config, taken_port):
    path = config("insecure = false")
    assert "--insecure" in refusal("--config", path, "--redis-addr", f"0.0.0.0:{taken_port}")


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        ('reclaim-aftre = "7s"', "reclaim-aftre"),
        ('sync = "sometimes"', "sync"),
        ('memory = ["1GiB", "2GiB"]', "memory"),
        ("[server]\nthreads = 1", "server"),
        ('sync = "always', "ebbkv.toml"),
    ],
)
def test_a_mistake_in_the_config_file_is_named(refusal, config, text, culprit):
    assert culprit in refusal("--config", config(text))


def test_a_missing_config_file_is_named(refusal, tmp_path):
    assert "absent.toml" in refusal("--config", tmp_path / "absent.toml")


def test_settings_cannot_be_changed_over_redis(client):
    assert is_error(client.call("CONFIG", "SET", "maxmemory", "1"), "^ERR .*config.set")


def test_json_logs_are_one_object_a_line_whatever_they_quote(start_node, tmp_path):
    data = tmp_path / 'a "quoted" \\ name'
    node = start_node("--log-format", "json", "--log-level", "debug", "--data", data)
    assert node.stop() == 0
    records = [json.loads(line) for line in node.log().splitlines()]
    assert all({"time", "level", "message"} <= record.keys() for record in records)
    assert any(str(data) in record["message"] for record in records)


def test_text_logs_tell_of_the_start_and_obey_the_level(start_node):
    usual, quiet = start_node(), start_node("--log-level", "error")
    assert usual.stop() == quiet.stop() == 0
    assert str(usual.data) in usual.log()
    assert not usual.log().startswith("{")
    assert quiet.log() == ""


def test_the_password_is_never_shown(start_node, password_file):
    node = start_node("--password-file", password_file, "--log-level", "debug")
    client = node.connect()
    assert client.call("AUTH", PASSWORD) == OK
    shown = repr(client.pipeline([["INFO", "everything"], ["CONFIG", "GET", "*"]]))
    assert node.stop() == 0
    assert PASSWORD not in shown + node.log() + node.banner()
