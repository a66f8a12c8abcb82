"""Inline commands, odd framing and malformed input."""

import pytest

from differential.comparison import Comparison
from harness import Error
from harness.resp import encode

# The byte 0xff is left out: Valkey drops it from an inline command.
INLINE = [
    *[b"PING", b"  ECHO \t a  ", b"", b"   ", b"set k v\r\nget k", b"PING\nPING", b"ECHO a\rb"],
    *[b'ECHO "a b"', b"ECHO 'a b'", b'ECHO ""', b"ECHO ''", b'ECHO a"b c"', b"ECHO a'b c'"],
    *[rb'ECHO "\n\r\t\b\a\\\"\q"', rb'ECHO "\x41\xfF\x00"', rb'ECHO "\x4"', rb'ECHO "\xzz"'],
    *[rb"ECHO 'it\'s'", rb"ECHO '\n\x41\\ '", rb"ECHO a\nb", b"ECHO \x80\xfe", b'"ECHO" "\'"'],
    *[b'ECHO "open', b"ECHO 'open", b'ECHO "a"b', b"ECHO 'a'b", b'ECHO "a""b"', b'ECHO "a\\'],
    *[b"ECHO " + b"x" * 60_000, b"$4", b"+PING", b":1"],
]
UNUSUAL = [b"*0\r\n", b"*-1\r\n", b"*-5\r\n", b"\r\n\r\n*1\r\n$4\r\nPING\r\n", b"*1\r\n$0\r\n\r\n"]
MALFORMED = [
    *[b"*x\r\n", b"*\r\n", b"*1x\r\n", b"*+1\r\n", b"*01\r\n", b"* 1\r\n", b"*1.0\r\n"],
    *[b"*2147483648\r\n", b"*99999999999999999999\r\n"],
    *[b"*1\r\n:1\r\n", b"*1\r\n+PING\r\n", b"*1\r\n*1\r\n", b"*1\r\nPING\r\n", b"*1\r\n\r\n"],
    *[b"*1\r\n$x\r\n", b"*1\r\n$\r\n", b"*1\r\n$-1\r\n", b"*1\r\n$+4\r\n", b"*1\r\n$04\r\n"],
    *[b"*1\r\n$99999999999999999999\r\n", b"*2\r\n$4\r\nECHO\r\n"],
    *[b"*1\r\n$4\r\nPINGxx", b"*1\r\n$3\r\nPING\r\n"],
]


def brief(data: bytes) -> str:
    return repr(data[:40])


@pytest.mark.parametrize("line", INLINE, ids=brief)
def test_inline_commands(fresh: Comparison, line: bytes):
    fresh.raw(line + b"\r\n")


@pytest.mark.parametrize("data", UNUSUAL, ids=brief)
def test_unusual_but_valid_framing(fresh: Comparison, data: bytes):
    fresh.raw(data)


@pytest.mark.parametrize("data", MALFORMED, ids=brief)
def test_malformed_input_ends_the_connection_after_earlier_replies(fresh: Comparison, data: bytes):
    *_, last = fresh.raw(encode(["INCR", "before"]) + data)
    assert isinstance(last, Error)
    fresh.check_state()


@pytest.mark.parametrize("opening", [b"", b"MULTI\r\nSET queued v\r\n"], ids=["plain", "in multi"])
def test_nothing_runs_after_quit(fresh: Comparison, opening: bytes):
    fresh.raw(opening + b"QUIT now\r\nSET after v\r\nEXEC\r\n")
    fresh.check_state()


@pytest.mark.parametrize("start", [b"POST / HTTP/1.1\r\n", b"Host: localhost\r\n"], ids=brief)
def test_an_http_request_cannot_smuggle_commands(fresh: Comparison, start: bytes):
    fresh.raw(start + b"\r\nSET smuggled v\r\n")
    fresh.check_state()


def test_requests_sent_a_byte_at_a_time(both: Comparison):
    stream = encode(["SET", "k", "a\r\nb"]) + b'APPEND k "\\x00 c"\r\n' + encode(["MGET", "k", ""])
    twins = both.connection()
    for byte in stream:
        twins.ours.send(bytes([byte]))
        twins.theirs.send(bytes([byte]))
        # A round trip elsewhere gives the servers time to read this byte by itself.
        both.call("PING", on="other")
    assert [twins.ours.read() for _ in range(3)] == [twins.theirs.read() for _ in range(3)]
