"""One `ebbkv serve` process."""

import json
import os
import signal
import ssl
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection
from pathlib import Path
from typing import Any, Self

from harness.program import output_of, program
from harness.resp import Client
from harness.waiting import PATIENCE_SECONDS, wait_until


@dataclass(frozen=True)
class Response:
    status: int
    headers: HTTPMessage
    text: str


class Node:
    """A node whose data, logs and addresses are under `home`.

    It gets its own --data and free loopback ports unless `flags` name others. `launcher` is a
    command that execs the program, such as nsenter. `grpc_addr` is None while gRPC is off.
    """

    def __init__(self, home: Path, *flags: object, launcher: Sequence[str] = ()) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.home = home
        self.flags = [str(flag) for flag in flags]
        for name, default in (
            ("--data", str(home / "data")),
            ("--redis-addr", "127.0.0.1:0"),
            ("--http-addr", "127.0.0.1:0"),
            ("--grpc-addr", "127.0.0.1:0"),
        ):
            if name not in self.flags:
                self.flags += [name, default]
        self.data = Path(self.flags[self.flags.index("--data") + 1])
        self._launcher = launcher
        self._clients: list[Client] = []

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        """Stops the node, and fails if it crashed at any point or does not stop cleanly."""
        for client in self._clients:
            client.close()
        if self.process.returncode is None:
            status = self.stop()
            assert status == 0, f"the node exited {status}:\n{self.log()}"

    def start(self) -> Self:
        """Returns once the node serves. After stop() or kill(), it has the same data."""
        address_file = self.home / "addresses"
        address_file.unlink(missing_ok=True)
        command = [*self._launcher, str(program()), "serve", "--addr-file", str(address_file)]
        with (self.home / "stdout").open("w") as out, (self.home / "stderr").open("a") as err:
            self.process = subprocess.Popen(
                command + self.flags, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
        try:
            wait_until(
                lambda: address_file.exists() or self.process.poll() is not None,
                "the node is ready",
                interval=0.005,
            )
            assert address_file.exists(), f"the node did not start:\n{self.log()}"
        except BaseException:
            self.kill()
            raise
        addresses = dict(line.split("=") for line in address_file.read_text().splitlines())
        self.redis_addr, self.http_addr = addresses["redis"], addresses["http"]
        self.grpc_addr = addresses.get("grpc")
        self.redis_port = int(self.redis_addr.rpartition(":")[2])
        self.http_port = int(self.http_addr.rpartition(":")[2])
        return self

    def keep_ports(self) -> None:
        """Makes later starts use the ports that it has now."""
        for name in ("redis", "http", "grpc"):
            self.flags[self.flags.index(f"--{name}-addr") + 1] = getattr(self, f"{name}_addr")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Signals the node and returns its exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE_SECONDS)
        finally:
            self.kill()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Holds all its threads still, as a long stall would."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def connect(self, tls: ssl.SSLContext | None = None) -> Client:
        """A new Redis connection, closed with the node."""
        self._clients.append(Client(self.redis_port, tls=tls))
        return self._clients[-1]

    def http(
        self,
        path: str,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> Response:
        connection = (
            HTTPSConnection("127.0.0.1", self.http_port, timeout=PATIENCE_SECONDS, context=tls)
            if tls
            else HTTPConnection("127.0.0.1", self.http_port, PATIENCE_SECONDS)
        )
        with closing(connection):
            connection.request(method, path, headers=headers or {})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode())

    def status(self) -> Any:
        response = self.http("/api/v1/status")
        assert response.status == 200, response
        return json.loads(response.text)

    def audit(self) -> Any:
        return json.loads(output_of("audit", "--data", self.data, "--json"))

    def banner(self) -> str:
        return (self.home / "stdout").read_text()

    def log(self) -> str:
        return (self.home / "stderr").read_text(errors="replace")
