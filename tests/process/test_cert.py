"""`ebbkv cert`, and clusters that use what it makes."""

import json
import ssl
import stat
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509

from harness import OK, program, run
from harness.program import output_of
from process.observing import PASSWORD, error_of, file_contents


@pytest.fixture
def certs(tmp_path):
    return tmp_path / "certs"


def cert(certs, *words):
    return json.loads(output_of("cert", *words, "--dir", certs, "--json"))


def read(folder):
    return x509.load_pem_x509_certificate((folder / "tls.crt").read_bytes())


def names(folder):
    extension = read(folder).extensions.get_extension_for_class(x509.SubjectAlternativeName)
    return {str(name.value) for name in extension.value} - {"localhost", "127.0.0.1", "::1"}


def test_a_secure_cluster_takes_one_more_flag(certs, new_cluster, password_file, monkeypatch):
    cert(certs, "node", "127.0.0.1")
    cert(certs, "client")
    monkeypatch.setenv("EBBKV_TLS_DIR", str(certs / "client"))
    cluster = new_cluster("--tls-dir", certs / "127.0.0.1", "--password-file", password_file).grow(
        3
    )
    cluster.tools.text("put", "k", "v")

    trust = ssl.create_default_context(cafile=certs / "ca.crt")
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    assert cluster[2].connect(trust).pipeline([["AUTH", PASSWORD], ["GET", "k"]]) == [OK, b"v"]

    cert(certs.with_name("others"), "client")
    stranger = ("--tls-dir", certs.with_name("others") / "client", "--tls-ca", certs / "ca.crt")
    assert error_of(cluster.tools.run("get", "k", "--timeout", "1s", *stranger))


def test_a_clients_certificate_cannot_serve(certs):
    cert(certs, "client", "app")
    usage = read(certs / "app").extensions.get_extension_for_class(x509.ExtendedKeyUsage)
    assert list(usage.value) == [x509.ExtendedKeyUsageOID.CLIENT_AUTH]


def test_only_their_owner_reads_keys_and_no_node_gets_the_authoritys(certs):
    cert(certs, "node", "db1")
    modes = {
        str(path.relative_to(certs)): stat.S_IMODE(path.stat().st_mode)
        for path in certs.rglob("*.*")
    }
    assert modes == {
        "ca.crt": 0o644,
        "ca.key": 0o600,
        "db1/ca.crt": 0o644,
        "db1/tls.crt": 0o644,
        "db1/tls.key": 0o600,
    }


def test_hosts_are_taken_as_people_type_them(certs):
    typed = ["DB1.Example.com.:2379, 10.0.0.1", "[fd00::1]:2379", "fd00::2", "*.db.example.com"]
    assert cert(certs, "node", *typed)["dir"] == str(certs / "db1.example.com")
    assert names(certs / "db1.example.com") == {
        *("db1.example.com", "10.0.0.1", "fd00::1", "fd00::2", "*.db.example.com")
    }
    assert not cert(certs, "node", *typed)["changed"]


@pytest.mark.parametrize("host", ["../up", "a b", "10.0.0.256", "a..b", "db;URI=x", "", "0.0.0.0"])
def test_what_is_no_host_is_refused(certs, host):
    assert error_of(run("cert", "node", host, "--name", "n", "--dir", certs))
    assert not (certs / "n").exists()


def test_a_nodes_certificate_and_a_clients_do_not_replace_each_other(certs):
    cert(certs, "node", "db1")
    cert(certs, "client", "ann")
    before = file_contents(certs)
    assert "has a node's" in error_of(run("cert", "client", "db1", "--dir", certs))
    assert "has a client's" in error_of(run("cert", "node", "ann", "--dir", certs))
    assert file_contents(certs) == before


def test_it_is_made_anew_only_for_a_reason(certs):
    assert cert(certs, "node", "db1")["changed"]
    before = file_contents(certs)
    assert not cert(certs, "node", "db1")["changed"]
    assert not cert(certs, "ca")["changed"]
    assert file_contents(certs) == before

    assert cert(certs, "node", "db1", "10.0.0.1")["changed"]
    assert names(certs / "db1") == {"db1", "10.0.0.1"}
    assert cert(certs, "node", "db1", "--renew", "--valid-for", "20d")["changed"]
    assert cert(certs, "node", "db1")["changed"]
    assert read(certs / "db1").not_valid_after_utc > datetime.now(UTC) + timedelta(days=700)
    assert (certs / "ca.key").read_bytes() == next(
        v for k, v in before.items() if k.name == "ca.key"
    )


def test_none_outlives_its_authority(certs):
    ends = cert(certs, "ca", "--valid-for", "10d")["ends"]
    assert cert(certs, "client")["ends"] == ends
    assert not cert(certs, "client")["changed"]


def test_half_an_authority_is_not_replaced(certs):
    cert(certs, "client")
    (certs / "ca.key").unlink()
    before = file_contents(certs)
    assert "ca.key" in error_of(run("cert", "node", "db1", "--dir", certs))
    assert file_contents(certs) == before


def test_several_at_once_share_one_authority(certs):
    makers = [
        subprocess.Popen([program(), "cert", "node", f"db{n}", "--dir", certs]) for n in range(4)
    ]
    assert [maker.wait() for maker in makers] == [0] * 4
    assert len({path.read_bytes() for path in certs.rglob("ca.crt")}) == 1
