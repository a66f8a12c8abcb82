"""The library can be used from another CMake project, in both of the documented ways."""

import os
import subprocess

import pytest

from harness.program import REPOSITORY

pytestmark = pytest.mark.slow

LAYERS = ("base", "storage", "mvcc", "kv", "hudi", "index")
EXPECTED = """\
renewed: yes
bob: logged out
alice: 50 minutes left
login:alice = token-c
problems: 0
"""


def run(*command, env=None):
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def toolchain():
    prefix = run(REPOSITORY / "dev", "env", "build").strip()
    return os.environ | {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "CMAKE_PREFIX_PATH": prefix,
        "CXX": f"{prefix}/bin/g++",
    }


def output_of_example(folder, toolchain, option):
    source, build = REPOSITORY / "examples/embed", folder / "build"
    run("cmake", "-G", "Ninja", "-S", source, "-B", build, option, env=toolchain)
    run("cmake", "--build", build, "--parallel", str(os.cpu_count()), env=toolchain)
    return run(build / "embed_example", folder / "data")


def test_find_package_works_after_the_installation_has_moved(tmp_path, toolchain):
    run("cmake", "--install", REPOSITORY / "build", "--prefix", tmp_path / "first", env=toolchain)
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    assert output_of_example(tmp_path, toolchain, f"-DCMAKE_PREFIX_PATH={prefix}") == EXPECTED


def test_fetch_content_builds_the_library_alone(tmp_path, toolchain):
    assert output_of_example(tmp_path, toolchain, f"-DEBBKV_SOURCE={REPOSITORY}") == EXPECTED
    built = {library.name for library in tmp_path.rglob("libebbkv*.a")}
    assert built == {f"libebbkv_{layer}.a" for layer in LAYERS}
