"""What the tools that run until they are stopped have in common."""

import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Self

from harness.waiting import PATIENCE_SECONDS, wait_until


class ToolProcess(ABC):
    """`start` sets `process`, with its standard error in the file `stderr` under `home`."""

    process: subprocess.Popen[bytes]

    def __init__(self, home: Path, grpc_addr: str, name: str) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.home, self.name, self.grpc_addr = home, name, grpc_addr

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()

    @abstractmethod
    def start(self, *flags: str) -> Self: ...

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE_SECONDS) == 0, self.log()

    def log(self) -> str:
        return (self.home / "stderr").read_text()

    def until[T](self, condition: Callable[[], T], what: str) -> T:
        """As wait_until(), but it fails at once if the process ends."""

        def holds() -> T:
            has_ended = self.process.poll() is not None
            result = condition()
            assert result or not has_ended, f"{self.name} has ended:\n{self.log()}"
            return result

        return wait_until(holds, lambda: f"{what}:\n{self.log()}")
