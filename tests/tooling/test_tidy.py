"""tools/tidy.py and its cache, on a project of three small sources."""

import functools
import json
import shlex
import subprocess
from pathlib import Path

import pytest

from harness.program import REPOSITORY

pytestmark = pytest.mark.slow

CONFIG = "Checks: -*,modernize-use-nullptr\nWarningsAsErrors: '*'\nHeaderFilterRegex: '.*'\n"
CLEAN = "inline int* Nothing() { return nullptr; }\n"
FAULTY = "inline int* Nothing() { return 0; }\n"
FILES = {
    ".clang-tidy": CONFIG,
    "inner.h": CLEAN,
    "outer.h": '#include "inner.h"\n',
    "direct.cc": '#include "inner.h"\n',
    "indirect.cc": '#include "outer.h"\n',
    # Compiles only if clang is shown the toolchain's standard library and other libraries.
    "alone.cc": "#include <cstddef>\n#include <absl/base/config.h>\nint main() {}\n",
}


@functools.cache
def bin_of(environment: str) -> Path:
    prefix = subprocess.check_output([REPOSITORY / "dev", "env", environment], text=True)
    return Path(prefix.strip()) / "bin"


class Project:
    def __init__(self, root: Path, cache: Path) -> None:
        self.root, self.cache = root, cache
        (root / "build").mkdir(parents=True)
        for name, text in FILES.items():
            self.write(name, text)
        self.configure()

    def write(self, name: str, text: str) -> None:
        (self.root / name).write_text(text)

    def configure(self, *flags: str) -> None:
        gxx = [str(bin_of("build") / "g++"), "-std=c++23", f"-I{self.root}", *flags]
        database = [
            {
                "directory": str(self.root / "build"),
                "command": shlex.join([*gxx, "-o", f"{source.name}.o", "-c", str(source)]),
                "file": str(source),
            }
            for source in self.root.glob("*.cc")
        ]
        self.write("build/compile_commands.json", json.dumps(database))

    def tidy(self, *files: str) -> subprocess.CompletedProcess[str]:
        options = ["--root", self.root, "--clang-bin", bin_of("lint"), "--cache", self.cache]
        command = [bin_of("lint") / "python", REPOSITORY / "tools/tidy.py", *options, *files]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True)

    def expect(self, *files: str, checked: int, cached: int, failed: int = 0) -> str:
        result = self.tidy(*files)
        summary = f": {checked} checked, {cached} cached, {failed} failed\n"
        assert result.stdout.endswith(summary), result.stdout + result.stderr
        assert result.returncode == (1 if failed else 0)
        return result.stdout


@pytest.fixture
def project(tmp_path: Path) -> Project:
    """A project that has passed once."""
    project = Project(tmp_path / "project", tmp_path / "cache")
    project.expect(checked=3, cached=0)
    return project


def test_a_clone_elsewhere_hits_the_cache(project, tmp_path):
    Project(tmp_path / "some other/clone", project.cache).expect(checked=0, cached=3)


def test_an_edited_source_is_checked_again(project):
    project.write("direct.cc", FAULTY)
    project.expect(checked=1, cached=2, failed=1)


def test_an_edited_header_is_checked_again_and_its_fault_printed_once(project):
    project.write("inner.h", FAULTY)
    output = project.expect(checked=2, cached=1, failed=2)
    assert output.count("inner.h:1:32: error: use nullptr") == 1


def test_a_failure_is_not_cached(project):
    project.write("inner.h", FAULTY)
    for _ in range(2):
        project.expect(checked=2, cached=1, failed=2)


def test_removing_only_a_nolint_comment_is_noticed(project):
    project.write("inner.h", "// NOLINTNEXTLINE\n" + FAULTY)
    project.expect(checked=2, cached=1)
    project.write("inner.h", "\n" + FAULTY)
    project.expect(checked=2, cached=1, failed=2)


def test_a_missing_header_fails(project):
    (project.root / "outer.h").unlink()
    assert "'outer.h' file not found" in project.expect(checked=1, cached=2, failed=1)


def test_new_flags_check_everything_again_even_if_only_gcc_knows_them(project):
    project.configure("-Werror", "-Wduplicated-cond", "-fmodules-ts", "-fdeps-format=p1689r5")
    project.expect(checked=3, cached=0)


def test_a_new_configuration_checks_everything_again(project):
    project.write(".clang-tidy", CONFIG.replace("use-nullptr", "use-trailing-return-type"))
    project.expect(checked=3, cached=0, failed=3)


def test_only_named_files_are_checked(project):
    project.write("inner.h", FAULTY)
    project.expect("alone.cc", checked=0, cached=1)
    project.expect("direct.cc", checked=1, cached=0, failed=1)


def test_a_name_outside_the_build_is_refused(project):
    result = project.tidy("mistyped.cc")
    assert result.returncode == 1
    assert "mistyped.cc" in result.stderr
