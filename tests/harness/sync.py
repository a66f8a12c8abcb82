"""One `ebbkv sync` process."""

import json
import signal
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from harness.program import output_of, program, run
from harness.waiting import PATIENCE_SECONDS, wait_until


class Sync:
    """`flags` have --from or --config. The log of its last start is kept under `home`."""

    def __init__(
        self,
        home: Path,
        grpc_addr: str,
        *flags: object,
        name: str = "test",
        env: Mapping[str, str] | None = None,
    ) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.home, self.name, self.grpc_addr = home, name, grpc_addr
        self.flags = [str(flag) for flag in flags]
        self._env = env

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self, *flags: str) -> Self:
        """Returns at once."""
        command = [program(), "sync", *self._aim(), "--temp-dir", self.home, *flags]
        with (self.home / "stderr").open("w") as err:
            self.process = subprocess.Popen(command, stderr=err, env=self._env)
        return self

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE_SECONDS) == 0, self.log()

    def failure(self) -> str:
        """Its error, once it has ended by itself."""
        wait_until(lambda: self.process.poll() is not None, lambda: f"it ends:\n{self.log()}")
        assert self.process.returncode == 1, self.log()
        return self.log().partition("error: ")[2]

    def log(self) -> str:
        return (self.home / "stderr").read_text()

    def until[T](self, condition: Callable[[], T], what: str) -> T:
        """As wait_until(), but it fails at once if the sync ends."""

        def holds() -> T:
            has_ended = self.process.poll() is not None
            result = condition()
            assert result or not has_ended, f"the sync has ended:\n{self.log()}"
            return result

        return wait_until(holds, lambda: f"{what}:\n{self.log()}")

    def until_logged(self, text: str, times: int = 1) -> Self:
        self.until(lambda: self.log().count(text) >= times, f"it says '{text}'")
        return self

    def following(self, sources: int = 1) -> Self:
        """Waits until this start has copied all."""
        return self.until_logged("following the binlog", sources)

    def command(self, verb: str, *flags: str) -> str:
        """Such as "pause"."""
        return output_of("sync", verb, self.name, "--addr", self.grpc_addr, *flags)

    def record(self) -> Any:
        """What `ebbkv sync list` shows."""
        syncs = json.loads(output_of("sync", "list", "--json", "--addr", self.grpc_addr))["syncs"]
        return next((sync for sync in syncs if sync["name"] == self.name), None)

    def verify(self) -> Any:
        """Its verdict, which waits for a running sync to catch up."""
        result = run("sync", "verify", *self._aim(), "--temp-dir", self.home, "--json")
        assert result.stdout, f"{result.stderr}\n{self.log()}"
        verdict = json.loads(result.stdout)
        assert result.returncode == (1 if verdict["differing"] else 0)
        return verdict

    def settle(self) -> int:
        """Checks that the copy comes to equal its sources, and gives the number of rows."""
        verdict = self.verify()
        faults = (verdict["differences"], verdict["notes"], verdict["unsettled"])
        assert faults == ([], [], 0), f"{verdict}\n{self.log()}"
        return verdict["rows"]

    def _aim(self) -> list[str]:
        return ["--name", self.name, "--addr", self.grpc_addr, *self.flags]
