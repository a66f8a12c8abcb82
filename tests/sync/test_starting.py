"""Checks, passwords, TLS, configuration files, and a start from a dump."""

import os
import re
from contextlib import closing

import pytest

from harness import wait_until
from process.bulk import exported
from process.observing import error_of
from sync.sources import Sql, new_server, only

TABLE = "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)"
SECRET = "s3cr3t p@ss"


def test_each_failed_check_gives_the_statement_that_mends_it(source, sql, tools):
    sql(f"{TABLE}; CREATE TABLE log (line TEXT)")
    sql("DROP USER IF EXISTS weak; CREATE USER weak; GRANT INSERT ON d.* TO weak")
    sql(
        "SET GLOBAL binlog_format = 'MIXED', GLOBAL binlog_row_image = 'MINIMAL', "
        "GLOBAL binlog_expire_logs_seconds = 600"
    )
    command = ("sync", "--from", source.url.replace("root", "weak"))
    errors = ""
    # Without SELECT, it cannot see the keys.
    for _ in range(2):
        error = tools.run(*command).stderr
        for statement in re.findall(r"run: (.*;)", error):
            sql(statement)
        errors += error
    for word in (
        "binlog_format is MIXED",
        "binlog_row_image is MINIMAL",
        "kept for only 600 s",
        "REPLICATION SLAVE",
        "REPLICATION CLIENT",
        "GRANT SELECT ON `d`.*",
        "d.log has no primary or unique key",
    ):
        assert word in errors
    assert ("GRANT LOCK TABLES" in errors) == (source.flavor == "mysql")
    assert tools.text(*command, "--check") == "OK\n"
    assert (exported(tools), tools.json("sync", "list")["syncs"]) == ({}, [])


@only("mariadb")
def test_slips_are_refused(source, sql, tools):
    sql(TABLE)
    tools.text("keyspace", "create", "brief", "--default-ttl", "1h")
    for flags, expected in [
        (("--include", "d.typo"), "--include 'd.typo' matches no table"),
        (("--drop-columns", "d.t=id,pasword"), "'d.t=pasword' matches no table or column"),
        (("--compute", "d.t=x:id +"), "needs a column, a constant or a function at its end"),
        (("--ignore", "d.t=remove"), "'remove' is no event"),
        (("--keyspace", "brief"), "has a default TTL"),
        (("--password-env", "NOT_SET_ANYWHERE"), "is not set"),
        (("--from-dump", "nowhere"), "has been imported whole"),
    ]:
        result = tools.run("sync", "--from", source.url, *flags)
        assert result.returncode != 0
        assert expected in result.stderr
    assert exported(tools) == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "a sync needs a source"),
        ("from = mysql://a@b", "line 1: "),
        ('from = "b:3306"', "write it like mysql://user@host:3306"),
        ('\npassword = "hunter2"', "line 2: there is no setting 'password'"),
        ("[[source]]\nname = 'a'", "line 1: this source has no address"),
        ("[[source]]\nfrom = 'mysql://a@b'\n" * 2, "a name of its own"),
        ("[[source]]\nfrom = 'mysql://a@b'\nkeyspace = 'k'", "before its first [[source]]"),
        ("rename = [\n'a.b=c.d',\n'a.b']", "line 3: 'a.b' is no such rule"),
        ("[rules]\ninclude = 'a.b'", "only [[source]] begins a table"),
    ],
)
def test_a_bad_file_is_refused_by_line(tools, tmp_path, text, expected):
    (tmp_path / "sync.toml").write_text(text)
    error = error_of(tools.run("sync", "--config", tmp_path / "sync.toml"))
    assert expected in error
    assert "hunter2" not in error


@pytest.mark.parametrize("flavor", ["mariadb", "mysql"])
def test_tls_and_passwords(flavor, certificates, start_sync, tools, tmp_path, monkeypatch):
    flags = [
        f"--ssl-cert={certificates.server_cert}",
        f"--ssl-key={certificates.server_key}",
        f"--ssl-ca={certificates.ca}",
        "--tls-version=TLSv1.3",
    ]
    with new_server(flavor, tmp_path / flavor, *flags) as server, closing(Sql(server.port)) as sql:
        sql(f"CREATE DATABASE d; USE d; {TABLE}")
        sql(f"CREATE USER sync IDENTIFIED BY '{SECRET}' REQUIRE X509")
        sql("GRANT SELECT, LOCK TABLES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO sync")
        url = f"mysql://sync@127.0.0.1:{server.port}?tls-cert={certificates.client_cert}&tls-key={certificates.client_key}&tls-ca="
        (tmp_path / "password").write_text(SECRET + "\r\n")
        (tmp_path / "sync.toml").write_text(
            f'\ufeffFrom = "{url}{certificates.ca}"\r\nPassword_File = "password"\r\n'
        )
        sync = start_sync("--config", tmp_path / "sync.toml").following()
        sql("INSERT INTO t VALUES (2)")
        assert sync.settle() == 2
        assert "s3cr3t" not in sync.log() + str(sync.record())

        check = ("sync", "--check", "--from")
        assert "check the user and the password" in error_of(
            tools.run(*check, f"{url}{certificates.ca}")
        )
        monkeypatch.setitem(os.environ, "MYSQL_PWD", SECRET)
        assert tools.text(*check, f"{url}{certificates.ca}") == "OK\n"
        assert "certificate" in error_of(tools.run(*check, f"{url}{certificates.stranger_ca}"))


def test_a_server_without_tls_is_refused_if_a_ca_is_given(source, certificates, tools):
    error = error_of(tools.run("sync", "--from", f"{source.url}?tls-ca={certificates.ca}"))
    assert "SSL" in error


def test_it_starts_from_an_imported_dump(source, sql, follow, tools, tmp_path):
    sql(f"{TABLE}; CREATE TABLE altered (id INT PRIMARY KEY); INSERT INTO altered VALUES (1)")
    sql("CREATE TABLE gone LIKE t; INSERT INTO gone VALUES (1)")
    program, *flags = {
        "mariadb": ("mariadb-dump", "--master-data=2", "--gtid"),
        "mysql": ("mysqldump", "--source-data=2"),
    }[source.flavor]
    dump = tmp_path / "dump.sql"
    dump.write_bytes(source.run(program, *flags, "--single-transaction", "--databases", "d"))
    sql("INSERT INTO t VALUES (2); INSERT INTO altered VALUES (2); ALTER TABLE altered ADD c INT")
    sql("DROP TABLE gone")
    rules = ("--rename", "d.*=e.*", "--compute", "d.t=twice:id * 2")
    tools.text("import", dump, *rules)
    sync = follow(*rules, "--from-dump", dump)
    assert sync.settle() == len(exported(tools)) == 4
    assert re.findall(r"copied (\S+)", sync.log()) == ["d.altered"]
    assert "by GTID" in sync.log()


@only("mariadb")
def test_verify_names_the_rows_that_differ(sql, follow, client, tools):
    sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t SELECT seq FROM seq_1_to_50000")
    sync = follow()
    client.pipeline(
        [
            ("DEL", "d:t:7"),
            ("SET", "d:t:30000", "{}"),
            ("SET", "d:t:x", "{}"),
            ("EXPIRE", "d:t:9", 999),
            ("SET", "d:tt", 1),
        ]
    )
    verdict = sync.verify()
    assert [(each["kind"], each["key"]) for each in verdict["differences"]] == [
        ("changed", "d:t:30000"),
        ("missing", "d:t:7"),
        ("changed", "d:t:9"),
        ("extra", "d:t:x"),
    ]
    result = tools.run("sync", "verify", "--name", sync.name, *sync.flags, "--limit", 1)
    assert (result.returncode, result.stdout.count("d:t:")) == (1, 1)
    assert "Compared 50000 rows in 1 tables: 4 differ." in result.stdout
    sync.stop()
    assert sync.start("--recopy", "d.t").following().settle() == 50000
    assert client.call("GET", "d:tt") == b"1"


@only("mariadb")
def test_rows_that_were_imported_with_a_ttl_are_copied_again(source, sql, follow, tools, tmp_path):
    sql(TABLE)
    dump = tmp_path / "dump.sql"
    dump.write_bytes(source.run("mariadb-dump", "--master-data=2", "--databases", "d"))
    tools.text("import", dump, "--ttl", "1h")
    assert follow("--from-dump", dump).settle() == 1


@only("mariadb")
def test_a_replica_that_does_not_log_what_it_gets_is_refused(source, tools, tmp_path):
    server = new_server("mariadb", tmp_path / "replica", "--log-slave-updates=OFF", server_id=9)
    with server, closing(Sql(server.port)) as sql:
        sql("CREATE USER u; GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO u")
        check = ("sync", "--check", "--from", server.url.replace("root", "u"))
        tools.text(*check)
        sql(f"SET GLOBAL gtid_slave_pos = '{source.run_sql('SELECT @@gtid_binlog_pos')[0][0]}'")
        sql(f"""CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {source.port},
                MASTER_USER = 'root', MASTER_USE_GTID = slave_pos; START REPLICA""")
        wait_until(lambda: "log_slave_updates = ON" in tools.run(*check).stderr, "it is refused")


@pytest.mark.parametrize(
    "words",
    [["mysql://u:hunter2@h"], ["--password", "hunter2"], ["--config", "mysql://u:hunter2@h"]],
)
def test_a_password_in_the_wrong_place_is_not_shown(tools, words):
    result = tools.run("sync", *words)
    assert result.returncode != 0
    assert "hunter2" not in result.stderr
