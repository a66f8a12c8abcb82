"""Runs clang-tidy on a compilation database, in parallel, skipping what has passed before.

A pass is remembered under a hash of all that decides it, with the checkout's own path left out,
so clones share one cache. `./dev lint` supplies the options.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

DIAGNOSTIC_START = re.compile(r"^(?=\S.*:\d+:\d+: (?:error|warning): )", re.MULTILINE)
# These are for g++'s modules and precompiled headers; clang rejects them.
GCC_ONLY_FLAGS = ("-fmodules-ts", "-fmodule-mapper=", "-fdeps-format=", "-fpch-preprocess")


@dataclass(frozen=True)
class Unit:
    """One source file, with flags that make clang read it as g++ does."""

    source: Path
    directory: Path
    flags: list[str]


@dataclass(frozen=True)
class Outcome:
    diagnostics: list[str]
    cached: bool = False


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


@functools.cache
def toolchain_flags(gxx: Path) -> list[str]:
    """What conda's g++ knows without being told: where its headers and the libraries' are."""
    return [
        "--no-default-config",
        f"--gcc-install-dir={Path(output_of(gxx, '-print-libgcc-file-name')).parent}",
        f"--sysroot={output_of(gxx, '-print-sysroot')}",
        f"-isystem{gxx.parent.parent / 'include'}",
    ]


def read_units(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        gxx, *words = shlex.split(entry["command"])
        if "-include" in words:  # A precompiled header, which would hide a missing #include.
            header = words.index("-include")
            del words[header : header + 2]
        output = words.index("-o")
        del words[output : output + 2]
        flags = [w for w in words if w != entry["file"] and not w.startswith(GCC_ONLY_FLAGS)]
        # Compiler warnings are the build's business, and clang lacks some of g++'s.
        flags += [*toolchain_flags(Path(gxx)), "-w"]
        units.append(Unit(Path(entry["directory"], entry["file"]), Path(entry["directory"]), flags))
    return units


@functools.cache
def digest_at(path: Path, _modified_ns: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def digest(path: Path) -> str:
    return digest_at(path, path.stat().st_mtime_ns)


class Checker:
    """Checks units against one cache. Thread-safe."""

    def __init__(self, root: Path, clang_bin: Path, cache: Path) -> None:
        self._root = root
        self._clang_bin = clang_bin
        self._cache = cache
        self._tools = [digest(clang_bin / "clang-tidy"), digest(Path(__file__))]
        cache.mkdir(parents=True, exist_ok=True)

    def check(self, unit: Unit) -> Outcome:
        scan = self._run(
            unit,
            *("clang-scan-deps", "--format=experimental-full", "--"),
            *(self._clang_bin / "clang++", unit.source),
        )
        if scan.returncode != 0:
            return Outcome([scan.stderr])
        command = json.loads(scan.stdout)["translation-units"][0]["commands"][0]
        inputs = [unit.directory / name for name in command["file-deps"]]

        stamp = self._stamp(unit, inputs)
        if stamp.exists():
            return Outcome([], cached=True)
        tidy = self._run(unit, "clang-tidy", "--quiet", unit.source, "--")
        diagnostics = [text for text in DIAGNOSTIC_START.split(tidy.stdout) if text.strip()]
        if tidy.returncode != 0 and not diagnostics:
            diagnostics = [f"{unit.source}: clang-tidy exited {tidy.returncode}\n{tidy.stderr}"]
        # After an edit during the run, nobody knows which version passed.
        if not diagnostics and stamp == self._stamp(unit, inputs):
            stamp.touch()
        return Outcome(diagnostics)

    def _stamp(self, unit: Unit, inputs: list[Path]) -> Path:
        """The file that exists if these very inputs, library headers included, have passed."""
        configs = [folder / ".clang-tidy" for folder in unit.source.parents]
        files = inputs + [config for config in configs if config.exists()]
        facts = [*self._tools, *unit.flags, *(f"{path} {digest(path)}" for path in files)]
        portable = "\0".join(facts).replace(str(self._root), "$ROOT")
        return self._cache / hashlib.sha256(portable.encode()).hexdigest()

    def _run(self, unit: Unit, tool: str, *words: str | Path) -> subprocess.CompletedProcess[str]:
        command = [self._clang_bin / tool, *words, *unit.flags]
        return subprocess.run(
            command, cwd=unit.directory, capture_output=True, text=True, errors="replace"
        )


def select(units: list[Unit], files: list[Path]) -> list[Unit]:
    """The units of `files`, or all of them if none is named."""
    wanted = {file.resolve() for file in files}
    if unknown := wanted - {unit.source.resolve() for unit in units}:
        sys.exit(f"error: the build does not compile {min(unknown)}; name a .cc file that it does")
    return [unit for unit in units if not wanted or unit.source.resolve() in wanted]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, required=True, help="the checkout")
    parser.add_argument("--build", type=Path, default="build", help="with compile_commands.json")
    parser.add_argument("--clang-bin", type=Path, required=True, help="where clang-tidy is")
    parser.add_argument("--cache", type=Path, required=True, help="where to remember passes")
    parser.add_argument("files", type=Path, nargs="*", help="sources to check (default: all)")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    units = select(read_units(arguments.root / arguments.build), arguments.files)
    checker = Checker(arguments.root.absolute(), arguments.clang_bin, arguments.cache)
    headlines: set[str] = set()
    cached = failed = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for outcome in pool.map(checker.check, units):
            cached += outcome.cached
            failed += bool(outcome.diagnostics)
            # A fault in a header is reported by every unit that includes it.
            for diagnostic in outcome.diagnostics:
                if (headline := diagnostic.partition("\n")[0]) not in headlines:
                    headlines.add(headline)
                    print(diagnostic.rstrip(), flush=True)
    print(f"clang-tidy: {len(units) - cached} checked, {cached} cached, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
