"""A child process that can be paused, and whose use of CPU and disk can be read."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from bench.settings import BenchError

PATIENCE_SECONDS = 60
QUIET_SECONDS = 0.2
QUIET_CORES = 0.2


class Process:
    """Runs in a process group of its own, so that signals also reach the children it forks."""

    def __init__(self, command: Sequence[str], log: Path) -> None:
        self._name = Path(command[0]).name
        self._log = log
        with log.open("ab") as output:
            self._child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0
            )
        self.pid = self._child.pid

    def check_running(self) -> None:
        if self._child.poll() is not None:
            raise self.failure(f"exited with status {self._child.returncode}")

    def failure(self, what: str) -> BenchError:
        tail = self._log.read_text(errors="replace").splitlines()[-10:]
        return BenchError("\n  ".join([f"{self._name} {what}; its log ends:", *tail]))

    def pause(self) -> None:
        os.killpg(self.pid, signal.SIGSTOP)

    def resume(self) -> None:
        os.killpg(self.pid, signal.SIGCONT)

    def stop(self) -> None:
        self._child.terminate()
        if status := self._child.wait(PATIENCE_SECONDS):
            raise self.failure(f"stopped with status {status}")

    def kill(self) -> None:
        # Once the child is reaped, its id may belong to someone else.
        if self._child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self._child.wait()

    def cpu_seconds(self) -> float:
        """User and system time of all threads, and of children that have finished."""
        after_name = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, after_name[11:15])) / os.sysconf("SC_CLK_TCK")

    def resident_bytes(self) -> int:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE")

    def peak_resident_bytes(self) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024

    def wait_until_quiet(self) -> None:
        # EbbKV looks for work once a second, and a compaction rests while the disk syncs.
        wait_until_quiet(self.cpu_seconds, self._name, seconds=4, cores=0.02)

    def written_bytes(self) -> int:
        """Everything written to files, logs included, by it and by children that have finished."""
        lines = Path(f"/proc/{self.pid}/io").read_text().splitlines()
        return int(dict(line.split(": ") for line in lines)["write_bytes"])


def run(command: Sequence[str | Path], timeout: float | None = PATIENCE_SECONDS) -> str:
    """Returns the output of a command that must succeed."""
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False)
    if result.returncode != 0:
        raise BenchError(f"{Path(command[0]).name} failed: {result.stderr.strip()[-1000:]}")
    return result.stdout


def wait_for[T](find: Callable[[], T | None], what: str) -> T:
    """The first true value that `find` returns."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := find()):
        if time.monotonic() > deadline:
            raise BenchError(f"waited {PATIENCE_SECONDS} s in vain for {what}")
        time.sleep(0.05)
    return found


def wait_until_quiet(
    cpu_seconds: Callable[[], float],
    who: str,
    seconds: float = QUIET_SECONDS,
    cores: float = QUIET_CORES,
) -> None:
    """Lets flushes and compactions end."""

    def is_quiet() -> bool:
        before = cpu_seconds()
        time.sleep(seconds)
        return cpu_seconds() - before < cores * seconds

    wait_for(is_quiet, f"{who} to fall quiet")


def sleep_until(unix_time: float) -> None:
    time.sleep(max(0, unix_time - time.time()))
