"""`ebbkv import` with the sample dumps. tests/import has the corners of SQL."""

import base64
import json
import re
import shutil

import pytest

from process.bulk import DUMPS, exported, rows_of
from process.observing import error_of

KEYS = {"numbers": "id", "order_lines": "order_id line", "strings": "id", "times": "id"}
KEYS |= {"users": "name"}
SKIP = ("--exclude", "shop.no_pk")


def expected_value(column, text):
    """From a cell of an expected file, which has bytes in hexadecimal."""
    if text == r"\N":
        return None
    escapes = {"t": "\t", "n": "\n", "r": "\r", "0": "\0", "\\": "\\"}
    text = re.sub(r"\\(.)", lambda escape: escapes[escape[1]], text)
    if column in ("vb", "fb", "b"):
        return base64.b64encode(bytes.fromhex(text)).decode()
    if column in ("b1", "b12", "b64"):
        return int(text, 16)
    if column in ("f", "dbl"):
        return float(text)
    return int(text) if re.fullmatch(r"id|[iu]\d+|y|order_id|line", column) else text


def expected_rows():
    rows = {}
    for table, key in KEYS.items():
        lines = (DUMPS / f"expected/{table}.expected.tsv").read_bytes().decode().split("\n")[:-1]
        for line in lines[1:]:
            cells = zip(lines[0].split("\t"), line.split("\t"), strict=True)
            row = {column: expected_value(column, text) for column, text in cells}
            rows[":".join(["shop", table, *(str(row[part]) for part in key.split())])] = row
    return rows


@pytest.mark.parametrize("dump", ["mydumper-plain", "mydumper-gz-chunked", "mariadb-dump.sql"])
def test_each_dump_gives_the_expected_rows(node, tools, dump):
    assert "--exclude 'shop.no_pk'" in error_of(tools.run("import", DUMPS / dump))
    assert (exported(tools), tools.json("schema", "list")["tables"]) == ({}, [])

    tools.text("import", DUMPS / dump, *SKIP)
    node.kill()
    node.start()
    assert rows_of(tools) == expected_rows()
    kept = tools.json("schema", "list")
    assert {table["table"]: " ".join(table["key"]) for table in kept["tables"]} == KEYS | {
        "no_rows": "id"
    }
    assert all(table["definition"].startswith("CREATE TABLE") for table in kept["tables"])
    position = {"file": "binlog.000001", "position": 13774, "gtid": "0-7-15"}
    assert kept["binlog"] == [position | {"keyspace": "redis-0", "dump": str(DUMPS / dump)}]
    assert "binlog.000001:13774" in tools.text("schema", "list")


def test_rules(tools):
    report = tools.json(
        *("import", DUMPS / "mydumper-plain"),
        *("--include", "shop.times", "--include", "s*.users", "--rename", "shop.*=all.rows"),
        *("--key-columns", "shop.users=token", "--expire", "shop.times=ts+30d"),
    )
    found = exported(tools)
    # The rows 3 and 5 have expired, and 1 and 2 have no time.
    assert report["expired"] == 2
    assert {key.decode(): ends for key, (_, ends) in found.items() if key[-1:].isdigit()} == {
        "all:rows:1": None,
        "all:rows:2": None,
        "all:rows:4": (2**31 + 30 * 86_400) * 1000 - 1,
    }
    assert json.loads(found[b"all:rows:ABC"][0])["name"] == "Bob"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--exclude", "shop.No_pk"), "matches no table"),
        (("--exclude", "no_pk"), "no such rule"),
        (("--key-columns", "shop.no_pk=x"), "choose among k, note"),
        (("--key-columns", "shop.no_pk=k"), r"no_pk.sql:7 .*k is NULL"),
        ((*SKIP, "--expire", "shop.users=city"), "is a varchar"),
        ((*SKIP, "--rename", "shop.*=a.b"), "'a:b:1' is at both"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(tools, flags, cause):
    assert re.search(cause, error_of(tools.run("import", DUMPS / "mydumper-plain", *flags)))
    assert exported(tools) == {}


def test_a_dump_that_is_not_whole_is_refused(tools, tmp_path):
    whole = (DUMPS / "mariadb-dump.sql").read_bytes()
    for end in (whole.index(b"(91,3,"), whole.index(b"-- Table structure for table `users`")):
        (tmp_path / "cut.sql").write_bytes(whole[:end])
        assert "cut short" in error_of(tools.run("import", tmp_path / "cut.sql", *SKIP))
    dump = shutil.copytree(DUMPS / "mydumper-plain", tmp_path / "dump")
    (dump / "metadata").rename(dump / "metadata.partial")
    for paths in ([dump], dump.glob("*.sql")):
        assert "has not finished" in error_of(tools.run("import", *paths, *SKIP))
    assert exported(tools) == {}


def test_what_select_into_outfile_writes(tools):
    flags = ("--columns", "key,v,c,t,l,vb,fb,value,j", "--backslash-escapes")
    lines = (DUMPS / "strings.csv").read_bytes().decode(errors="surrogateescape")
    command = ("import", "-", *flags, "--encoding", "binary")
    assert "standard input:1 " in error_of(tools.run(*command, stdin=lines))
    tools.text(*command, stdin=lines.partition("\n")[2])
    rows = [row for key, row in expected_rows().items() if ":strings:" in key]
    assert exported(tools) == {
        b"%d" % row["id"]: (base64.b64decode(row["b"]), None) for row in rows[1:]
    }
