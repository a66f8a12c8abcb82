"""One `ebbkv sync` process."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from harness.program import output_of, program, run
from harness.tool_process import ToolProcess
from harness.waiting import wait_until


class Sync(ToolProcess):
    """`flags` have --from or --config. The log of its last start is kept under `home`."""

    def __init__(
        self,
        home: Path,
        grpc_addr: str,
        *flags: object,
        name: str = "test",
        env: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(home, grpc_addr, name)
        self.flags = [str(flag) for flag in flags]
        self._env = env

    def start(self, *flags: str) -> Self:
        """Returns at once."""
        command = [program(), "sync", *self._aim(), "--temp-dir", self.home, *flags]
        with (self.home / "stderr").open("w") as err:
            self.process = subprocess.Popen(command, stderr=err, env=self._env)
        return self

    def failure(self) -> str:
        """Its error, once it has ended by itself."""
        wait_until(lambda: self.process.poll() is not None, lambda: f"it ends:\n{self.log()}")
        assert self.process.returncode == 1, self.log()
        return self.log().partition("error: ")[2]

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
