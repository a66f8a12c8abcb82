"""Loopback proxies that carry all traffic between nodes, and can hold or delay it."""

import asyncio
import threading
from collections.abc import Coroutine, Iterable
from contextlib import closing, suppress
from typing import Any, Self

type Link = tuple[int, int]  # From one node to another.

# A link that holds this many reads takes no more, and TCP makes the sender wait.
BACKLOG = 256


def source_address(node_id: int) -> str:
    """Where that node's connections must come from. The tools, on 127.0.0.1, count as node 0."""
    return f"127.0.0.{node_id + 1}"


class Network:
    """A cut link is silent, as when packets are dropped, and delivers late once it is healed."""

    def __init__(self) -> None:
        self.delay_seconds = 0.0
        self._cut: frozenset[Link] = frozenset()
        self._servers: list[asyncio.Server] = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def add(self, node_id: int, port: int) -> str:
        """The address of a new proxy to that node's gRPC port."""

        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            caller = int(writer.get_extra_info("peername")[0].rpartition(".")[2]) - 1
            with closing(writer), suppress(OSError, asyncio.CancelledError):
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
                await asyncio.gather(
                    self._carry((caller, node_id), reader, far_writer),
                    self._carry((node_id, caller), far_reader, writer),
                )

        self._servers.append(self._run(asyncio.start_server(serve, "127.0.0.1", 0)))
        return f"127.0.0.1:{self._servers[-1].sockets[0].getsockname()[1]}"

    def cut(self, links: Iterable[Link]) -> None:
        self._cut |= frozenset(links)

    def heal(self) -> None:
        self._cut, self.delay_seconds = frozenset(), 0.0

    async def _carry(
        self, link: Link, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        in_flight: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue(BACKLOG)

        async def receive() -> None:
            with suppress(OSError):
                while data := await reader.read(1 << 16):
                    await in_flight.put((self._loop.time() + self.delay_seconds, data))
            await in_flight.put((0, b""))

        with closing(writer), suppress(OSError):
            receiving = asyncio.create_task(receive())
            try:
                while True:
                    due, data = await in_flight.get()
                    if due > self._loop.time():
                        await asyncio.sleep(due - self._loop.time())
                    while link in self._cut:
                        await asyncio.sleep(0.01)
                    if not data:
                        return
                    writer.write(data)
                    await writer.drain()
            finally:
                receiving.cancel()

    async def _close(self) -> None:
        for server in self._servers:
            server.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _run[T](self, coroutine: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
