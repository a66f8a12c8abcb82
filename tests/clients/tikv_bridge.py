"""Runs TiKV's Python client in the older Python that its wheels need, for tests in this one."""

import subprocess
import sys
from multiprocessing.connection import Connection, Pipe
from typing import Any, Self


class ClientError(Exception):
    """What the client raised."""


class RemoteRawClient:
    """Has the methods of tikv_client.RawClient, and passes each call to a child process."""

    def __init__(self, python: str, address: str, patience_seconds: float) -> None:
        self._patience_seconds = patience_seconds
        self._channel, theirs = Pipe()
        with theirs:
            command = [python, "-I", __file__, str(theirs.fileno()), address]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self._channel.close()

    def __getattr__(self, method: str) -> Any:
        def call(*arguments: object, **options: object) -> Any:
            self._channel.send((method, arguments, options))
            assert self._channel.poll(self._patience_seconds), f"{method} did not return"
            result, error = self._channel.recv()
            if error is not None:
                raise ClientError(error)
            return result

        return call


def serve(channel: Connection, address: str) -> None:
    from tikv_client import RawClient

    client = RawClient.connect([address])
    while True:
        method, arguments, options = channel.recv()
        try:
            channel.send((getattr(client, method)(*arguments, **options), None))
        except Exception as error:
            channel.send((None, str(error)))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), sys.argv[2])
