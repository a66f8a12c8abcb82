"""What the tests of import, export, backup and restore share."""

import base64
import hashlib
import json
import os
import signal
import subprocess
import time
from datetime import datetime
from pathlib import Path

from harness import program, wait_until
from harness.waiting import PATIENCE_SECONDS

DUMPS = Path(__file__).with_name("dumps")
# The least memory makes many small tables of a file.
SMALL = ("--memory", "128MiB")
FAR_MS = 4_000_000_000_123


def exported(tools, *flags):
    """The value and the deadline in milliseconds of each key."""

    def bytes_of(row, name):
        return row[name].encode() if name in row else base64.b64decode(row[f"{name}_base64"])

    def deadline_of(row):
        text = row.get("expires_at", "never")
        return None if text == "never" else round(datetime.fromisoformat(text).timestamp() * 1000)

    rows = map(json.loads, tools.text("export", *flags).split("\n")[:-1])
    return {bytes_of(row, "key"): (bytes_of(row, "value"), deadline_of(row)) for row in rows}


def rows_of(tools):
    """The keys of imported tables, each with its JSON object."""
    return {key.decode(): json.loads(value) for key, (value, _) in exported(tools).items()}


def big_key(number):
    return f"key:{number:06}"


def big_value(number):
    return hashlib.sha256(b"%d" % number).hexdigest() * 16


def write_big_csv(path, count, deadline=""):
    """About 1 KiB a row, and out of order."""
    with path.open("w") as file:
        file.write("key,value,expires_at\n")
        for step in range(count):
            number = step * 7919 % count
            text = deadline(number) if callable(deadline) else deadline
            file.write(f"{big_key(number)},{big_value(number)},{text}\n")
    return path


def check_big_rows(tools, count):
    found = exported(tools, "--prefix", "key:")
    assert len(found) == count
    wrong = [n for n in range(count) if found[big_key(n).encode()][0] != big_value(n).encode()]
    assert wrong == []
    return found


def jobs(tools):
    """Without those that exported() has made."""
    return [job for job in tools.json("job", "list")["jobs"] if job["kind"] != "export"]


class Stepped:
    """A tool that runs only in short steps, so that a test can act in the middle of its work."""

    def __init__(self, node, *command):
        arguments = [program(), *map(str, command), "--addr", node.grpc_addr, "--json"]
        self.process = subprocess.Popen(
            arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def run_until(self, condition, what):
        """Leaves it stopped."""

        def step():
            self.process.send_signal(signal.SIGCONT)
            time.sleep(0.003)
            self.process.send_signal(signal.SIGSTOP)
            assert self.process.poll() is None, f"it ended first: {self.process.communicate()}"
            os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            return condition()

        wait_until(step, what, interval=0.001)

    def outcome(self):
        self.process.send_signal(signal.SIGCONT)
        out, errors = self.process.communicate(timeout=2 * PATIENCE_SECONDS)
        return subprocess.CompletedProcess(self.process.args, self.process.returncode, out, errors)

    def finish(self):
        """What it prints. It must succeed."""
        result = self.outcome()
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)
