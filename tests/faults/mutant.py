"""Shows that the check fails without the floor wait. Only `./dev faults mutant` runs this."""

import json
import random
import shlex
import subprocess
from pathlib import Path

from faults.trial import run_trial
from harness import program

FLOOR_WAIT = "    ahead_of_floor_ |= *deadline > floor_;\n"
# All that call Moment::IsLive().
SOURCES = ("src/kv/draft.cc", "src/kv/region.cc")
MAX_TRIALS = 3


def with_output(command: list[str], output: Path) -> list[str]:
    """The command, made to write nothing but `output`."""
    command = [word for word in command if "--dependency-file" not in word]
    command[command.index("-o") + 1] = str(output)
    return command


def build_mutant(build: Path, home: Path) -> Path:
    """Links the objects in `build` with SOURCES compiled against a changed kv/moment.h."""
    entries = json.loads((build / "compile_commands.json").read_text())
    entries = [entry for entry in entries if entry["file"].endswith(SOURCES)]
    assert len(entries) == len(SOURCES)
    header = Path(entries[0]["file"]).with_name("moment.h").read_text()
    assert header.count(FLOOR_WAIT) == 1, "kv/moment.h has changed; update FLOOR_WAIT"
    (home / "kv").mkdir(parents=True)
    (home / "kv/moment.h").write_text(header.replace(FLOOR_WAIT, ""))

    objects = [home / f"{Path(entry['file']).name}.o" for entry in entries]
    for entry, output in zip(entries, objects, strict=True):
        compiler, *flags = with_output(shlex.split(entry["command"]), output)
        subprocess.run([compiler, f"-I{home}", *flags], cwd=build, check=True)

    link = subprocess.check_output(["ninja", "-t", "commands", "-s", "ebbkv"], cwd=build, text=True)
    words = [word for word in shlex.split(link) if word not in (":", "&&")]
    linker, *flags = with_output(words, home / "ebbkv")
    # Objects that come first stand in for those in the libraries.
    subprocess.run([linker, *objects, *flags], cwd=build, check=True)
    return home / "ebbkv"


def test_the_check_fails_without_the_floor_wait(
    tmp_path, monkeypatch, shim, histories, txn_workloads
):
    monkeypatch.setenv("EBBKV", str(build_mutant(program().parent, tmp_path / "mutant")))
    for trial in range(MAX_TRIALS):
        seed = random.randrange(10**6)
        verdict = run_trial(tmp_path / str(trial), shim, histories, txn_workloads, seed, 3)
        if verdict["illegal"]:
            print(f"Caught: {verdict['illegal']} of {verdict['keys']} histories are illegal.")
            return
    raise AssertionError(f"{MAX_TRIALS} trials did not catch the mutant")
