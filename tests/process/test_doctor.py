"""`ebbkv doctor` on this host. What depends on its speed is in tests/doctor."""

import json
import socket
import subprocess

import pytest

from harness import program, run
from harness.program import output_of
from process.observing import error_of, file_contents

FREE_PORTS = {"--redis-addr": 0, "--http-addr": 0, "--grpc-addr": 0}


@pytest.fixture
def doctor(tmp_path):
    """Gives the findings that are not ok, by check. This machine's own faults are left out."""

    def examine(*flags, launcher=()):
        flags = [str(flag) for flag in flags]
        for name, value in ({"--data": tmp_path / "data"} | FREE_PORTS).items():
            if name not in flags:
                flags += [name, str(value)]
        command = [*launcher, program(), "doctor", "--json", *flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        findings = json.loads(result.stdout)
        assert all(bool(found["remedy"]) == (found["level"] != "ok") for found in findings)
        assert result.returncode == any(found["level"] == "failure" for found in findings)
        return {found["check"]: found for found in findings if found["level"] != "ok"}

    return examine


def test_it_checks_everything_and_leaves_nothing(tmp_path):
    text = run("doctor", "--data", tmp_path / "a/b", "--any-port").stdout
    checks = {line.split()[1] for line in text.splitlines() if not line.startswith(" ")}
    assert checks == {
        *("data", "fsync", "disk", "files", "memory", "clock", "ports", "security", "settings")
    }
    assert list(tmp_path.iterdir()) == []


def test_a_taken_port_fails(doctor):
    with socket.create_server(("127.0.0.1", 0)) as rival:
        found = doctor("--redis-addr", rival.getsockname()[1])["ports"]
    assert (found["level"], found["message"].split(":")[0]) == ("failure", "--redis-addr")


def test_a_running_node_is_not_its_own_rival(doctor, node, client):
    node.keep_ports()
    assert not {"ports", "data"} & set(doctor(*node.flags))
    assert client.call("GET", "k") is None


def test_a_directory_that_a_node_would_refuse_fails(doctor, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    before = file_contents(tmp_path)
    assert "holds other files" in doctor("--data", tmp_path)["data"]["message"]
    assert doctor("--data", tmp_path / "notes.txt/below")["data"]["level"] == "failure"
    assert file_contents(tmp_path) == before


def test_limits_of_files_and_memory_are_read(doctor):
    found = doctor("--memory", "900TiB", launcher=["prlimit", "--nofile=512"])
    assert (found["files"]["level"], found["memory"]["level"]) == ("failure", "failure")
    assert "512" in found["files"]["message"]


def test_it_reads_the_nodes_file(doctor, tmp_path):
    config = tmp_path / "ebbkv.toml"
    config.write_text('sync = "everysec"\njoin = "127.0.0.1:1"\n')
    assert "--sync always" in doctor("--config", config)["settings"]["remedy"]
    config.write_text("json = true\n")
    assert "not a setting" in error_of(run("doctor", "--config", config))


def test_what_serve_would_refuse_fails(doctor, new_cluster):
    assert "1s or more" in doctor("--txn-history", "1ms")["settings"]["remedy"]
    anywhere = ("--grpc-addr", "0.0.0.0:0", "--insecure", "--join", "127.0.0.1:1")
    assert doctor(*anywhere)["settings"]["remedy"] == "add --advertise-addr"
    member = new_cluster().grow(2)[2]
    assert (
        "--sync always" in doctor("--data", member.data, "--sync", "everysec")["settings"]["remedy"]
    )


def test_joining_with_a_used_directory_warns(doctor, node):
    assert (
        "used alone" in doctor("--data", node.data, "--join", "127.0.0.1:1")["settings"]["message"]
    )


def test_an_open_port_fails_and_a_chosen_one_warns(doctor):
    assert doctor("--redis-addr", "0.0.0.0:0")["security"]["level"] == "failure"
    assert doctor("--redis-addr", "0.0.0.0:0", "--insecure")["security"]["level"] == "warning"


def test_a_certificate_has_to_name_the_node_and_last(doctor, tmp_path, certificates):
    output_of("cert", "node", "db1", "--dir", tmp_path / "certs")
    flags = ("--tls-dir", tmp_path / "certs/db1", "--join", "127.0.0.1:1", "--advertise-addr")
    assert "security" not in doctor(*flags, "db1:2379")
    assert "ebbkv cert node db2" in doctor(*flags, "db2:2379")["security"]["remedy"]
    output_of("cert", "node", "db1", "--dir", tmp_path / "certs", "--renew", "--valid-for", "5d")
    assert doctor(*flags, "db1:2379")["security"]["level"] == "warning"
    output_of("cert", "ca", "--dir", tmp_path / "other")
    (tmp_path / "other/ca.crt").replace(tmp_path / "certs/db1/ca.crt")
    assert "not from an authority" in doctor(*flags, "db1:2379")["security"]["message"]
    expired = ("--tls-cert", certificates.expired_cert, "--tls-key", certificates.expired_key)
    assert "ended on 2020-01-01" in doctor(*expired)["security"]["message"]
