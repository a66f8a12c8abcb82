"""get, put, ttl, del and scan, checked through Redis, which shares their keys."""

import base64
import subprocess
from pathlib import Path

import pytest

from harness import OK, program, run, wait_until
from process.loading import FAR_MS, load
from process.observing import KIB, MIB, error_of

HOUR_MS = 3_600_000
EVERY_BYTE = bytes(range(256))
# Sorts into the second region.
LAST_KEY = b"\xff" * 12


def test_put_get_and_del(tools, client):
    assert tools.text("put", "städte", "Köln") == "OK\n"
    assert client.call("GET", "städte") == "Köln".encode()
    load(client, [["SET", "empty", ""], ["SET", "kept", "v"]])
    assert tools.text("get", "städte") == "Köln\n"
    assert tools.json("get", "empty") == {"key": "empty", "value": ""}
    assert tools.text("del", "städte", "empty", "absent") == "OK\n"
    assert client.call("KEYS", "*") == [b"kept"]


@pytest.mark.parametrize(
    "word", ["[a,b]", "[[11]]", "[[]]", "[]", "{}", "++", "%%", "scan", "-5", ""]
)
def test_a_word_that_means_something_to_the_flag_parser_stays_as_typed(tools, client, word):
    load(client, [["SET", "a", "kept"]])
    tools.text("put", word, word)
    assert client.call("GET", word) == word.encode()
    assert f"{word}\t{word}" in tools.text("scan", "--prefix", word).splitlines()
    tools.text("del", word)
    assert client.call("KEYS", "*") == [b"a"]


@pytest.mark.parametrize("command", ["get", "ttl"])
def test_an_expired_key_fails_like_one_never_written(tools, client, command):
    never_written = tools.run(command, "k")
    assert (never_written.returncode, never_written.stdout) == (1, "")
    assert never_written.stderr
    tools.text("put", "k", "v", "--ttl", "50ms")
    wait_until(lambda: client.call("EXISTS", "k") == 0, "the key expires")
    expired = tools.run(command, "k")
    assert (expired.returncode, expired.stdout, expired.stderr) == (1, "", never_written.stderr)


@pytest.mark.parametrize(("ttl", "ms"), [("1h", HOUR_MS), ("600", 600_000), ("600500ms", 600_500)])
def test_put_sets_the_deadline_to_the_millisecond(node, tools, client, ttl, ms):
    before = node.status()["clock"]["now_ms"]
    tools.text("put", "k", "v", "--ttl", ttl)
    assert before <= client.call("PEXPIRETIME", "k") - ms <= node.status()["clock"]["now_ms"]


def test_ttl_reads_the_deadline_that_redis_set(tools, client):
    load(client, [["SET", "volatile", "v", "PXAT", FAR_MS], ["SET", "permanent", "v"]])
    before, shown = client.call("PTTL", "volatile"), tools.json("ttl", "volatile")["ttl_ms"]
    assert before >= shown >= client.call("PTTL", "volatile")
    assert tools.text("ttl", "volatile")[0].isdigit()
    assert tools.json("ttl", "permanent") == {"key": "permanent", "ttl_ms": None}
    tools.text("put", "volatile", "again")
    assert tools.text("ttl", "volatile") == "no expiry\n"


def test_the_largest_value_goes_in_by_stdin_and_comes_out_whole(tools, client):
    value = b"\x00\xff\n line\n" * (8 * MIB // 9) + b"\n" * (8 * MIB % 9)
    text = value.decode(errors="surrogateescape")
    tools.text("put", "k", stdin=text)
    assert [client.call("GET", "k") == value, tools.text("get", "k") == text + "\n"] == [True] * 2
    assert error_of(tools.run("put", "other", stdin=text + "x"))
    assert client.call("KEYS", "*") == [b"k"]


@pytest.mark.parametrize("key", [EVERY_BYTE, LAST_KEY], ids=["every byte", "second region"])
def test_binary_keys_and_values(tools, client, key):
    tools.text("put", "--hex", key.hex(), EVERY_BYTE.hex().upper())
    assert client.call("GET", key) == EVERY_BYTE
    assert tools.text("get", "--hex", key.hex()) == f"{EVERY_BYTE.hex()}\n"
    assert (
        tools.text("scan", "--hex", "--prefix", key[:2].hex())
        == f"{key.hex()}\t{EVERY_BYTE.hex()}\n"
    )
    [row] = tools.rows("scan")
    decoded = {name: base64.b64decode(text) for name, text in row.items()}
    assert decoded == {"key_base64": key, "value_base64": EVERY_BYTE}
    tools.text("del", "--hex", key.hex())
    assert client.call("EXISTS", key) == 0


def test_scan_escapes_what_would_break_a_line_or_a_terminal(tools, client):
    load(client, [["SET", "a\tb", b"\n\x1b[0m\xff\\"], ["SET", "é", "ü"]])
    [escaped, plain] = [line.split("\t") for line in tools.text("scan").splitlines()]
    unescaped = [field.encode("ascii").decode("unicode_escape") for field in escaped]
    assert unescaped == ["a\tb", "\n\x1b[0m\xff\\"]
    assert all(field.isprintable() for field in escaped)
    assert plain == ["é", "ü"]


@pytest.mark.parametrize(
    ("flags", "keys"),
    [
        ("--prefix b", "b ba bb"),
        ("--prefix b --reverse", "bb ba b"),
        ("--from ba --to c", "ba bb"),
        ("--from ba --to c --reverse", "bb ba"),
        ("--from bb", "bb c"),
        ("--to b --reverse", "a"),
        ("--limit 2", "a b"),
        ("--limit 2 --reverse", "c bb"),
        ("--prefix d", ""),
    ],
)
def test_scan_bounds(tools, client, flags, keys):
    load(client, (["SET", key, "v"] for key in ["a", "b", "ba", "bb", "c"]))
    assert tools.text("scan", "--keys-only", *flags.split()).split() == keys.split()


def test_scan_pages_through_both_regions_in_order(tools, client):
    keys = [b"%05d" % number for number in range(25_000)] + [LAST_KEY, LAST_KEY + b"\x00"]
    assert client.call("MSET", *(part for key in keys for part in (key, key))) == OK
    lines = [f"{key.hex()}\t{key.hex()}" for key in keys]
    assert tools.text("scan", "--hex").splitlines() == lines
    assert tools.text("scan", "--hex", "--reverse").splitlines() == lines[::-1]
    assert tools.text("scan", "--hex", "--limit", 10_241).splitlines() == lines[:10_241]


@pytest.mark.parametrize(
    ("command", "culprit"),
    [
        ("get", "key"),
        ("del", "key"),
        ("get k --hex", "hex"),
        ("put abc 00 --hex", "hex"),
        ("put k v --ttl soon", "ttl"),
        ("put k v --ttl -5s", "ttl"),
        ("put k v --ttl 0", "ttl"),
        ("put k v --timeout never", "timeout"),
        ("put k v --keyspace nosuch", "nosuch"),
        pytest.param(f"put {'k' * (8 * KIB + 1)} v", "key", id="long key"),
        ("scan --limit -1", "limit"),
        ("scan --prefix a --from b", "prefix"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tools, client, command, culprit):
    assert culprit in error_of(tools.run(*command.split())).lower()
    assert client.call("KEYS", "*") == []


@pytest.mark.parametrize(
    "command", ["get k", "scan", "query count", "keyspace list", "status", "clock accept"]
)
def test_an_address_without_a_node_is_named(vacant_addr, command):
    error = error_of(run(*command.split(), "--addr", vacant_addr, "--timeout", "200ms"))
    assert vacant_addr in error


def test_a_port_that_does_not_speak_grpc_is_named(node, taken_port):
    # The last accepts connections and then says nothing.
    for address in (node.redis_addr, node.http_addr, f"127.0.0.1:{taken_port}"):
        assert address in error_of(run("get", "k", "--addr", address, "--timeout", "300ms"))
    assert node.http("/healthz").status == 200


def test_clock_accept_answers_as_it_does_over_http(node, tools):
    over_http = run("clock", "accept", "--http-addr", node.http_addr)
    assert over_http.returncode == 0
    assert tools.text("clock", "accept").split()[0] == over_http.stdout.split()[0]


def test_words_after_two_dashes_are_keys(node, client):
    load(client, (["SET", key, "v"] for key in ["a", "-x", "--version", "--", "kept"]))
    assert run("del", "--addr", node.grpc_addr, "a", "--", "-x", "--version", "--").stdout == "OK\n"
    assert client.call("KEYS", "*") == [b"kept"]


def test_the_name_that_feeds_give_database_0_works_here_too(tools, client):
    tools.text("put", "k", "v", "--keyspace", "redis-0")
    assert client.call("GET", "k") == b"v"


def test_an_empty_keyspace_name_is_not_taken_for_none(tools, client):
    load(client, [["SET", "k", "v"]])
    assert "empty" in error_of(tools.run("del", "k", "--keyspace", ""))
    assert "empty" in error_of(tools.run("keyspace", "drop", ""))
    assert client.call("GET", "k") == b"v"


def test_a_ttl_is_shown_in_full(tools):
    tools.text("put", "k", "v", "--ttl", "25h30m")
    assert tools.text("ttl", "k").startswith("25h")


@pytest.mark.parametrize("command", ["status", "keyspace list"])
def test_output_that_cannot_be_written_is_an_error(node, command):
    with Path("/dev/full").open("w") as full:
        words = [program(), *command.split(), "--addr", node.grpc_addr]
        result = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert result.returncode == 1
    assert "cannot write the output" in result.stderr
