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


def run(
    *arguments: object, cwd: Path | None = None, stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    """Runs `ebbkv ARGUMENTS` to its end, whatever its exit status."""
    return subprocess.run(
        [program(), *map(str, arguments)],
        cwd=cwd,
        input=stdin,
        capture_output=True,
        errors="surrogateescape",
        timeout=PATIENCE_SECONDS,
        check=False,
    )


def output_of(*arguments: object, stdin: str = "") -> str:
    """What `ebbkv ARGUMENTS` prints. It must succeed."""
    result = run(*arguments, stdin=stdin)
    assert result.returncode == 0, f"{result.args} exited {result.returncode}: {result.stderr}"
    return result.stdout
