"""Finds and runs the program under test."""

import os
import subprocess
from pathlib import Path

from harness.waiting import PATIENCE_SECONDS

REPOSITORY = Path(__file__).resolve().parents[2]


def program() -> Path:
    """$EBBKV, or else build/ebbkv."""
    path = Path(os.environ.get("EBBKV", REPOSITORY / "build/ebbkv")).absolute()
    if not path.is_file():
        raise FileNotFoundError(f"{path} does not exist; run ./dev build, or set EBBKV")
    return path


def run(*arguments: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Runs `ebbkv ARGUMENTS` to its end, whatever its exit status."""
    return subprocess.run(
        [program(), *map(str, arguments)],
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )


def output_of(*arguments: object) -> str:
    """What `ebbkv ARGUMENTS` prints. It must succeed."""
    result = run(*arguments)
    assert result.returncode == 0, f"{result.args} exited {result.returncode}: {result.stderr}"
    return result.stdout
