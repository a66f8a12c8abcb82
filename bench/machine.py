"""The machine under the benchmarks: its programs, its hardware and its disk."""

import os
import platform
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

from bench.process import run
from bench.settings import ROOT, BenchError


@cache
def environment(name: str) -> Path:
    """The bin directory of one of the project's environments, installed on first use."""
    return Path(run([ROOT / "dev", "env", name], timeout=None).strip()) / "bin"


def ebbkv_program() -> Path:
    program = Path(os.environ.get("EBBKV", ROOT / "build/ebbkv")).absolute()
    if not program.is_file():
        raise BenchError(f"{program} does not exist; run ./dev build, or set EBBKV")
    return program


def allocated_bytes(directory: Path) -> int:
    """Counts blocks, as du does, since preallocation does not show in a file's length."""
    total = 0
    for parent, _, names in directory.walk():
        for name in names:
            with suppress(FileNotFoundError):  # A compaction has just deleted it.
                total += (parent / name).lstat().st_blocks * 512
    return total


def read_through(directory: Path) -> None:
    """Brings its files into the kernel's cache."""
    with Path(os.devnull).open("wb") as sink:
        for path in filter(Path.is_file, directory.rglob("*")):
            with path.open("rb") as file:
                shutil.copyfileobj(file, sink, 1 << 20)


def file_system(directory: Path) -> str:
    return run(["df", "--output=fstype", directory]).split()[-1]


def describe(scratch: Path) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{len(os.sched_getaffinity(0))} cores of {next(models, platform.machine())}, "
        f"{memory / (1 << 30):.0f} GiB, Linux {platform.release()}, {file_system(scratch)}"
    )
