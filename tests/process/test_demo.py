"""`ebbkv demo` shows the directory shrinking, and leaves nothing behind."""

import re
import signal
import subprocess

from harness import program, run

UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def test_the_demo_shows_the_disk_coming_back(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    result = run("demo", "--keys", 60_000, "--seconds", 4, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "\x1b" not in result.stdout, "output to a pipe must be plain"
    readings = re.findall(r"^ *[\d.]+s \D*([\d.]+) (\w*B)", result.stdout, re.MULTILINE)
    sizes = [float(number) * UNITS[unit] for number, unit in readings]
    assert len(sizes) > 2, result.stdout
    assert sizes[-1] < max(sizes) / 2, result.stdout
    assert list(tmp_path.iterdir()) == []


def test_an_interrupted_demo_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [program(), "demo", "--keys", "1000", "--seconds", "3600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as demo:
        demo.stdout.readline()
        demo.send_signal(signal.SIGINT)
        assert b"interrupted" in demo.communicate()[1]
    assert list(tmp_path.iterdir()) == []
