"""`ebbkv import` and `ebbkv export` with CSV and JSON Lines. tests/import has more spellings."""

import csv
import gzip
import os
import pty
import random
import subprocess
import sys

import pytest

from harness import OK, Tools, program, run, wait_until
from process.bulk import FAR_MS, SMALL, check_big_rows, exported, jobs, write_big_csv
from process.observing import MIB, error_of, file_contents

CLEAN = f'key,value,expires_at\na,1,{FAR_MS}\nb,"x,\ny",\nold,3,2001-01-01\n'
EXPECTED = {b"a": (b"1", FAR_MS), b"b": (b"x,\ny", None)}
MEASURE_PEAK = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
print(usage.ru_maxrss, file=open(sys.argv[1], "w"))
sys.exit(status != 0)"""


def zstd(data):
    """One frame of one block that is stored as it is."""
    assert len(data) < 256
    block = (len(data) << 3 | 1).to_bytes(3, "little")
    return b"\x28\xb5\x2f\xfd\x20" + bytes([len(data)]) + block + data


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd])
def test_a_file_is_known_by_its_content(tools, tmp_path, pack):
    path = tmp_path / "download"
    path.write_bytes(pack(CLEAN.encode()))
    report = tools.json("import", path)
    assert (report["keys"], report["expired"]) == (2, 1)
    assert exported(tools) == EXPECTED
    if pack is not bytes:
        path.write_bytes(pack(CLEAN.encode())[:-6])
        assert str(path) in error_of(tools.run("import", path))


def test_it_replaces_its_own_keys_and_leaves_the_others(tools, client):
    assert (
        client.pipeline([["SET", key, "before", "EX", 500] for key in ("a", "aa", "b")]) == [OK] * 3
    )
    assert client.call("MGET", "a", "b") == [b"before"] * 2  # So they are cached.
    assert "Imported 2 keys" in tools.text("import", "-", stdin=CLEAN)
    assert client.call("MGET", "a", "aa", "b") == [b"1", b"before", b"x,\ny"]
    assert (client.call("PEXPIRETIME", "a"), client.call("TTL", "b")) == (FAR_MS, -1)
    assert client.call("SET", "a", "after") == OK
    assert client.call("GET", "a") == b"after"
    assert client.call("DBSIZE") == 3


def test_an_import_aborts_a_transaction_that_watches_its_key(tools, client):
    assert client.call("WATCH", "a") == OK
    tools.text("import", "-", stdin=CLEAN)
    assert client.pipeline([["MULTI"], ["SET", "a", "stale"], ["EXEC"]])[-1] != [OK]
    assert client.call("GET", "a") == b"1"


def test_a_dry_run_shows_samples_and_needs_no_node(tools, vacant_addr):
    text = tools.text("import", "-", "--dry-run", stdin=CLEAN)
    assert "Would import 2 keys" in text
    assert "a\t2096-10-02T07:06:40.123Z\t1" in text
    assert (exported(tools), jobs(tools)) == ({}, [])
    alone = run("import", "-", "--dry-run", "--addr", vacant_addr, stdin=CLEAN)
    assert (alone.stdout, "no node answers" in alone.stderr) == (text, True)
    assert "no keyspace" in error_of(tools.run("import", "-", "--dry-run", "--keyspace", "nope"))


def test_a_bad_row_is_named_and_nothing_is_written(tools, tmp_path):
    path = tmp_path / "keys.csv"
    path.write_text(CLEAN + "c,4,soon\n")
    assert f"{path}:6 " in error_of(tools.run("import", path))
    assert exported(tools) == {}
    assert [(job["state"], "soon" in job["error"]) for job in jobs(tools)] == [("failed", True)]


@pytest.mark.parametrize("threads", [1, 4])
def test_duplicates_across_files(tools, tmp_path, threads):
    first, last = tmp_path / "1.csv", tmp_path / "2.jsonl"
    write_big_csv(first, 5000)
    last.write_text('\n{"key": "key:000000", "value": "last"}\n')
    command = ("import", first, last, "--threads", threads)
    error = error_of(tools.run(*command))
    assert f"{first}:2 " in error
    assert f"{last}:2 " in error
    assert exported(tools) == {}
    assert tools.json(*command, "--duplicates", "last")["duplicates"] == 1
    assert tools.text("get", "key:000000").strip() == "last"
    tools.text(*command, "--duplicates", "first")
    check_big_rows(tools, 5000)


def test_a_row_without_a_deadline_gets_the_default(tools):
    tools.text("keyspace", "create", "logins", "--default-ttl", "1h")

    def minutes_left(*flags):
        rows = "key,value,ttl\nsilent,1,\nown,2,600\nforever,3,-1\n"
        tools.text("import", "-", "--keyspace", "logins", *flags, stdin=rows)
        began = jobs(tools)[0]["began_ms"]
        found = exported(tools, "--keyspace", "logins")
        return [ends and (ends - began) / 60_000 for _, ends in found.values()]

    assert minutes_left() == [None, 10, 60]
    assert minutes_left("--ttl", "2h") == [None, 10, 120]
    assert minutes_left("--ttl", "never") == [None, 10, None]
    assert exported(tools) == {}


@pytest.mark.parametrize("name", ["keys.csv", "keys.jsonl"])
def test_import_reads_an_export_back_exactly(start_node, tmp_path, name):
    source, target = start_node(), start_node()
    seeded = random.Random(7)
    awkward = [b"", b" ", b"=1+1", b"-5", b'"', b"\r\n", b"\\N", b"%41", b"\xef\xbb\xbf", b"\0\xff"]
    texts = [*awkward, *(seeded.randbytes(seeded.randrange(40)) for _ in range(500))]
    expected = {
        key: (seeded.choice(texts), FAR_MS + number if number % 2 else None)
        for number, key in enumerate(texts)
    }
    expected[b"largest"] = (seeded.randbytes(8 * MIB), None)
    puts = [["SET", k, v, *(["PXAT", at] if at else [])] for k, (v, at) in expected.items()]
    assert set(source.connect().pipeline(puts)) == {OK}

    assert Tools(source).json("export", tmp_path / name) == {"keys": len(expected)}
    Tools(target).text("import", tmp_path / name)
    client = target.connect()
    assert client.call("DBSIZE") == len(expected)
    for key, (value, deadline) in expected.items():
        assert client.pipeline([["GET", key], ["PEXPIRETIME", key]]) == [value, deadline or -1]


def test_exported_text_is_no_formula(tools, client):
    texts = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "x;=1"]
    client.pipeline([["SET", text, text] for text in texts])
    rows = list(csv.reader(tools.text("export", "--format", "csv").splitlines()))
    assert len(rows) == len(texts) + 1
    assert [cell for row in rows for cell in row if cell.lstrip()[:1] in tuple("=+-@")] == []


def test_a_failed_export_leaves_the_old_file(node, tools, tmp_path):
    path = tmp_path / "out" / "keys.csv"
    assert "No such file" in error_of(tools.run("export", path))
    path.parent.mkdir()
    path.write_text("old")
    tools.text("import", write_big_csv(tmp_path / "big.csv", 100))
    command = ["prlimit", "--fsize=1000", program(), "export", path]
    result = subprocess.run(
        [*command, "--addr", node.grpc_addr], capture_output=True, text=True, check=False
    )
    assert "cannot write" in error_of(result)
    assert file_contents(path.parent) == {path: b"old"}


def test_a_terminal_shows_a_bar(node, tmp_path):
    path = write_big_csv(tmp_path / "big.csv", 20_000)
    terminal, its_end = pty.openpty()
    command = [program(), "import", "-", "--addr", node.grpc_addr]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=its_end) as importer:
        os.close(its_end)
        importer.stdin.write(path.read_bytes())
        importer.stdin.flush()
        shown = b""
        while b" keys" not in shown:
            shown += os.read(terminal, 1000)
    os.close(terminal)
    assert importer.returncode == 0
    assert b"\r\x1b[Kreading " in shown
    assert b"/s" in shown


def peak_of(node, report, *command):
    command = [program(), *command, "--addr", node.grpc_addr]
    # A child's peak begins at its parent's size, so a small program starts it.
    subprocess.run([sys.executable, "-Sc", MEASURE_PEAK, report, *command], check=True)
    return int(report.read_text()) * 1024


def test_memory_stays_within_its_limit(node, tmp_path):
    path = write_big_csv(tmp_path / "big.csv", 200_000)
    assert path.stat().st_size > 128 * MIB
    peak = peak_of(node, tmp_path / "peak", "import", path, *SMALL, "--threads", "8")
    assert 32 * MIB < peak < 128 * MIB
    assert node.connect().call("DBSIZE") == 200_000


def test_the_largest_values_stay_within_it_too(node, tools, start_node, tmp_path):
    path, backup, report = tmp_path / "large.csv", tmp_path / "backup", tmp_path / "peak"
    value = random.Random(1).randbytes(4 * MIB).hex()
    path.write_text("key,value\n" + "".join(f"{number},{value}\n" for number in range(24)))
    imported = peak_of(node, report, "import", path, "--memory", "256MiB")
    assert tools.json("backup", backup)["keys"] == 24
    restored = peak_of(start_node(), report, "restore", backup, "--memory", "256MiB")
    assert max(imported, restored) < 256 * MIB


@pytest.mark.parametrize("way", ["import", "restore"])
def test_loaded_keys_leave_the_disk_of_every_replica(new_cluster, start_node, tmp_path, way):
    flags = ("--reclaim-after", "1s", "--reclaim-slack", "0", "--compression", "none")
    cluster = new_cluster(*flags).grow(3)
    rows = "key,value,ttl\nkeep,kept-marker,\n" + "".join(
        f"k{number},brief-marker-{number},8\n" for number in range(2000)
    )
    if way == "import":
        cluster.tools.text("import", "-", stdin=rows)
    else:
        source = Tools(start_node())
        source.text("import", "-", stdin=rows)
        source.text("backup", tmp_path / "backup")
        cluster.tools.text("restore", tmp_path / "backup")

    def nodes_with(marker):
        return [
            any(marker in content for content in file_contents(node.data / "db").values())
            for node in cluster.running()
        ]

    wait_until(lambda: all(nodes_with(b"kept-marker")), "every replica has the table")
    wait_until(lambda: not any(nodes_with(b"brief-marker")), "the values are erased", interval=0.3)
    assert exported(cluster.tools) == {b"keep": (b"kept-marker", None)}
