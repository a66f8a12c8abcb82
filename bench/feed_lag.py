"""A paced writer, and a consumer that times a feed's events as they arrive."""

import os
import random
import re
import socket
import subprocess
import time
from array import array
from itertools import pairwise
from threading import Event, Thread
from typing import Self

from bench.process import wait_for
from bench.resp import encode
from bench.servers import EbbKV
from bench.settings import HOST, BenchError

KEYS = 1_000_000
VALUE_BYTES = 100
TTL_SECONDS = 3600
CONNECTIONS = 4
TICK_SECONDS = 0.01
MAX_TICKS_AT_ONCE = 20
BATCHES = 500


class Writer:
    """Sends SETs at a fixed rate, and makes up for a stall. It goes on after an error."""

    def __init__(self, node: EbbKV, per_second: float) -> None:
        self.acknowledged = [0] * CONNECTIONS
        self._count = max(1, round(per_second * TICK_SECONDS / CONNECTIONS))
        self._port, self._stop = node.port, Event()
        self._threads = [Thread(target=self._write, args=(n,)) for n in range(CONNECTIONS)]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _batch(self) -> bytes:
        keys = (f"key:{random.randrange(KEYS):012}" for _ in range(self._count))
        return b"".join(encode(("SET", key, "x" * VALUE_BYTES, "EX", TTL_SECONDS)) for key in keys)

    def _write(self, number: int) -> None:
        batches = [self._batch() for _ in range(BATCHES)]
        with socket.create_connection((HOST, self._port)) as connection:
            due = time.monotonic()
            while not self._stop.wait(max(0, due - time.monotonic())):
                ticks = min(1 + int((time.monotonic() - due) / TICK_SECONDS), MAX_TICKS_AT_ONCE)
                connection.sendall(b"".join(random.choices(batches, k=ticks)))
                unanswered = self._count * ticks
                while unanswered > 0 and (replies := connection.recv(1 << 16)):
                    unanswered -= replies.count(b"\n")
                    self.acknowledged[number] += replies.count(b"+OK")
                due += TICK_SECONDS * ticks


class Consumer:
    """Reads `ebbkv feed` from a pipe. The nodes and it share a clock."""

    def __init__(self, node: EbbKV, *flags: str) -> None:
        address = f"{HOST}:{node.grpc_port}"
        self._node = node
        self._command = [str(node.program()), "feed", "--name", "lag", "--addr", address, *flags]
        # When each piece of the stream came, and the times of its events.
        self._pieces: list[tuple[float, array[int]]] = []

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            self._command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, pipesize=1 << 20
        )
        self._reader = Thread(target=self._read)
        self._reader.start()
        wait_for(lambda: self._pieces or self._process.poll() is not None, "the first watermark")
        return self

    def __exit__(self, *_: object) -> None:
        has_ended = self._process.poll() is not None
        self._process.kill()
        self._reader.join()
        self._process.__exit__(None, None, None)
        if has_ended:
            raise BenchError(f"the feed ended: {self._node.ask('feed', 'list')}")
        self._node.ask("feed", "remove", "lag")

    def await_time(self, unix_time: float) -> None:
        wait_for(lambda: self._pieces[-1][1][-1] > unix_time * 1000, "the feed to catch up")

    def lags(self, begin: float, end: float) -> list[float]:
        """In seconds and sorted, of the events with a time in that span."""
        self.await_time(end)
        return sorted(
            came - millis / 1000
            for came, times in self._pieces
            for millis in times
            if begin * 1000 <= millis < end * 1000
        )

    def outage(self, begin: float, limit: float) -> tuple[float, float]:
        """The worst lag since `begin`, and how long after that it was last over `limit`."""
        worst = last_over = 0.0
        pieces = list(self._pieces)
        for (_, earlier), (came, _) in pairwise(pieces):
            lag = came - earlier[-1] / 1000
            if came > begin:
                worst = max(worst, lag)
                last_over = came - begin if lag >= limit else last_over
        return worst, last_over

    def _read(self) -> None:
        assert self._process.stdout is not None
        stream = self._process.stdout.fileno()
        while piece := os.read(stream, 1 << 20):
            if times := re.findall(rb'"time_ms":(\d+),', piece):
                self._pieces.append((time.time(), array("q", map(int, times))))
