"""A minimal RESP2 and RESP3 client in which replies of different wire types never compare equal."""

import enum
import socket
import ssl
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from harness.waiting import PATIENCE_SECONDS

type Argument = bytes | str | int
type Command = Sequence[Argument]
# Bulk strings are bytes, integers int, arrays list, and RESP2's null string is None.
type Reply = Any


@dataclass(frozen=True)
class Status:
    text: str


@dataclass(frozen=True)
class Error:
    text: str


@dataclass(frozen=True)
class Typed:
    """A RESP3 map (as a list of pairs), set, push, verbatim string, double, boolean or bignum."""

    marker: bytes
    value: Any


class Null(enum.Enum):
    ARRAY = "*-1"
    RESP3 = "_"


OK = Status("OK")


def to_bytes(argument: Argument) -> bytes:
    return argument if isinstance(argument, bytes) else str(argument).encode()


def encode(command: Command) -> bytes:
    bulks = (b"$%d\r\n%b\r\n" % (len(word), word) for word in map(to_bytes, command))
    return b"*%d\r\n%b" % (len(command), b"".join(bulks))


class Client:
    """One connection to a loopback port. Error replies are returned, not raised."""

    def __init__(
        self, port: int, host: str = "127.0.0.1", tls: ssl.SSLContext | None = None
    ) -> None:
        self.socket = socket.create_connection((host, port), timeout=PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        self._input = self.socket.makefile("rb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._input.close()
        self.socket.close()

    def call(self, *command: Argument) -> Reply:
        self.send(encode(command))
        return self.read()

    def pipeline(self, commands: Iterable[Command]) -> list[Reply]:
        """Sends every command before it reads any reply."""
        requests = [encode(command) for command in commands]
        self.send(b"".join(requests))
        return [self.read() for _ in requests]

    def send(self, data: bytes) -> None:
        self.socket.sendall(data)

    def read(self) -> Reply:
        """The next reply. Raises ConnectionError if the server has hung up instead."""
        if not self._input.peek(1):
            raise ConnectionError("the server closed the connection")
        line = self._input.readline()
        if not line.endswith(b"\n"):
            raise ConnectionError(f"the server closed the connection within {line!r}")
        assert line.endswith(b"\r\n"), f"a line must end in CRLF: {line!r}"
        return self._decode(line[:1], line[1:-2])

    def read_until_closed(self) -> list[Reply]:
        replies = []
        try:
            while True:
                replies.append(self.read())
        except ConnectionError:
            return replies

    def _decode(self, marker: bytes, text: bytes) -> Reply:
        match marker:
            case b"+":
                return Status(text.decode("latin-1"))
            case b"-":
                return Error(text.decode("latin-1"))
            case b":":
                return int(text)
            case b"$":
                return None if text == b"-1" else self._read_bulk(int(text))
            case b"*":
                return Null.ARRAY if text == b"-1" else [self.read() for _ in range(int(text))]
            case b"_":
                return Null.RESP3
            case b"%":
                return Typed(marker, [(self.read(), self.read()) for _ in range(int(text))])
            case b"~" | b">":
                return Typed(marker, [self.read() for _ in range(int(text))])
            case b"=":
                return Typed(marker, self._read_bulk(int(text)))
            case b"," | b"#" | b"(":
                return Typed(marker, text)
        raise AssertionError(f"not a RESP reply: {marker + text!r}")

    def _read_bulk(self, length: int) -> bytes:
        data = self._input.read(length + 2)
        if len(data) < length + 2:
            raise ConnectionError("the server closed the connection within a bulk string")
        assert data.endswith(b"\r\n"), "a bulk string must end in CRLF"
        return data[:-2]
