"""Sends GETs of chosen keys, which valkey-benchmark cannot, at about as little cost."""

import selectors
import socket
import time
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import batched

from bench import dataset
from bench.resp import TIMEOUT_SECONDS, encode
from bench.settings import HOST, BenchError


@dataclass(frozen=True)
class Pipeline:
    request: bytes
    reply_bytes: int
    last_reply: bytes


@dataclass
class Exchange:
    pipeline: Pipeline
    received: bytearray = field(default_factory=bytearray)


def prepare(keys: Iterable[bytes], value_bytes: int, depth: int) -> list[Pipeline]:
    def pipeline(some: tuple[bytes, ...]) -> Pipeline:
        last = b"$%d\r\n%b\r\n" % (value_bytes, dataset.value_of(some[-1], value_bytes))
        return Pipeline(b"".join(encode(("GET", key)) for key in some), len(some) * len(last), last)

    return [pipeline(some) for some in batched(keys, depth)]


def replay(port: int, pipelines: list[Pipeline], clients: int) -> float:
    """The seconds that it took. All keys must be found, and each pipeline's last value be right."""
    unsent = iter(pipelines)
    exchanges: dict[socket.socket, Exchange] = {}

    def send_next(link: socket.socket) -> None:
        if pipeline := next(unsent, None):
            link.sendall(pipeline.request)
            exchanges[link] = Exchange(pipeline)

    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        links = [
            stack.enter_context(socket.create_connection((HOST, port))) for _ in range(clients)
        ]
        started = time.perf_counter()
        for link in links:
            selector.register(link, selectors.EVENT_READ, link)
            send_next(link)
        while exchanges:
            if not (ready := selector.select(TIMEOUT_SECONDS)):
                raise BenchError("a server has missed a key, or has stopped answering")
            for key, _ in ready:
                if not (data := key.data.recv(1 << 16)):
                    raise BenchError("a server has closed a connection")
                exchange = exchanges[key.data]
                exchange.received += data
                if len(exchange.received) < exchange.pipeline.reply_bytes:
                    continue
                if not exchange.received.endswith(exchange.pipeline.last_reply):
                    raise BenchError("a server has returned a wrong value")
                del exchanges[key.data]
                send_next(key.data)
        return time.perf_counter() - started
