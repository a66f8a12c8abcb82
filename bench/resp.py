"""A small blocking RESP2 client that can pipeline."""

import socket
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import cast

from bench.settings import HOST, BenchError

type Argument = bytes | str | int
type Command = tuple[Argument, ...]
type Reply = bytes | int | list[Reply] | None

TIMEOUT_SECONDS = 60
COMMANDS_PER_BATCH = 500


class ReplyError(BenchError):
    """The server answered a command with an error."""


def encode(command: Command) -> bytes:
    parts = [b"*%d\r\n" % len(command)]
    for argument in command:
        data = argument if isinstance(argument, bytes) else str(argument).encode()
        parts.append(b"$%d\r\n%b\r\n" % (len(data), data))
    return b"".join(parts)


class Client:
    def __init__(self, port: int, timeout: float = TIMEOUT_SECONDS) -> None:
        self._socket = socket.create_connection((HOST, port), timeout)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._replies = self._socket.makefile("rb")

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._replies.close()
        self._socket.close()

    def call(self, *command: Argument) -> Reply:
        self._socket.sendall(encode(command))
        return self._read()

    def pipeline(self, commands: Iterable[Command]) -> Iterator[Reply]:
        """Yields each reply, staying one batch ahead so that both ends work at once."""
        unanswered = 0
        for batch in batched(commands, COMMANDS_PER_BATCH):
            self._socket.sendall(b"".join(map(encode, batch)))
            yield from (self._read() for _ in range(unanswered))
            unanswered = len(batch)
        yield from (self._read() for _ in range(unanswered))

    def write_all(self, commands: Iterable[Command]) -> None:
        for reply in self.pipeline(commands):
            if reply != b"OK":
                raise BenchError(f"a write was answered with {reply!r}")

    def scan(self) -> Iterator[bytes]:
        cursor = b"0"
        while True:
            cursor, keys = cast(tuple[bytes, list[bytes]], self.call("SCAN", cursor, "COUNT", 1000))
            yield from keys
            if cursor == b"0":
                return

    def info(self) -> dict[str, str]:
        reply = self.call("INFO")
        if not isinstance(reply, bytes):
            raise BenchError(f"INFO was answered with {reply!r}")
        return dict(line.split(":", 1) for line in reply.decode().splitlines() if ":" in line)

    def _read(self) -> Reply:
        line = self._replies.readline()
        body = line[1:-2]
        match line[:1]:
            case b"+":
                return body
            case b"$":
                return None if body == b"-1" else self._replies.read(int(body) + 2)[:-2]
            case b":":
                return int(body)
            case b"*":
                return [self._read() for _ in range(int(body))]
            case b"-":
                raise ReplyError(f"the server replied: {body.decode(errors='replace')}")
            case b"":
                raise ConnectionResetError("the server closed the connection")
        raise BenchError(f"not a RESP2 reply: {line[:80]!r}")
