"""Runs TiKV's Python client in the older Python that its wheels need, for tests in this one."""

import subprocess
import sys
from multiprocessing.connection import Connection, Pipe
from typing import Any, Self


class ClientError(Exception):
    """What the client raised."""


class Remote:
    """Has the methods of an object in the child process, and passes each call to it."""

    def __init__(self, channel: Connection, handle: int, patience_seconds: float) -> None:
        self._channel, self._handle, self._patience_seconds = channel, handle, patience_seconds

    def __getattr__(self, method: str) -> Any:
        def call(*arguments: object, **options: object) -> Any:
            self._channel.send((self._handle, method, arguments, options))
            assert self._channel.poll(self._patience_seconds), f"{method} did not return"
            kind, result = self._channel.recv()
            if kind == "error":
                raise ClientError(result)
            if kind == "handle":
                return Remote(self._channel, result, self._patience_seconds)
            return result

        return call


class RemoteClient(Remote):
    """`kind` is RawClient or TransactionClient."""

    def __init__(self, python: str, kind: str, address: str, patience_seconds: float) -> None:
        ours, theirs = Pipe()
        super().__init__(ours, 0, patience_seconds)
        with theirs:
            command = [python, "-I", __file__, str(theirs.fileno()), kind, address]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self._channel.close()


def serve(channel: Connection, kind: str, address: str) -> None:
    import tikv_client

    objects = [getattr(tikv_client, kind).connect([address])]
    while True:
        handle, method, arguments, options = channel.recv()
        try:
            result = getattr(objects[handle], method)(*arguments, **options)
        except Exception as error:
            channel.send(("error", str(error)))
            continue
        if isinstance(result, tikv_client.Transaction | tikv_client.Snapshot):
            objects.append(result)
            channel.send(("handle", len(objects) - 1))
        else:
            channel.send(("value", result))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), *sys.argv[2:])
