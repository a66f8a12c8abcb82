"""Test hosts that boot Debian 12's systemd."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from lab import Lab, attempt, copy_of, debian_tool, sh

from harness import wait_until
from harness.waiting import PATIENCE_SECONDS

# Gives systemd a control group of its own, as the root of a unified hierarchy.
IN_CGROUP = """
echo $$ >"$0/cgroup.procs"
exec unshare --cgroup --pid --fork --mount-proc sh -ec '
  umount --recursive /sys/fs/cgroup
  mount --types cgroup2 none /sys/fs/cgroup
  mount --types tmpfs --mkdir none /run/systemd
  exec "$@"' - "$@"
"""


def own_cgroup() -> Path:
    hierarchy = sh("findmnt", "--types=cgroup2", "--noheadings", "--output=target").split()[0]
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    return Path(hierarchy + next(line[3:] for line in lines if line.startswith("0::")))


class Server:
    """A copy of `image`, reached by `name`, which runs until the lab ends."""

    def __init__(self, lab: Lab, name: str, image: Path) -> None:
        self.name, self._lab = name, lab
        self._link = lab.link(name)
        self._console = lab.home / name / "console"
        self._cgroup = own_cgroup() / f"ebbkv-{os.getpid()}-{name}"
        self.root = lab.exits.enter_context(copy_of(image, lab.home / name))
        (self.root / "etc/machine-id").write_text("")
        (self.root / "etc/resolv.conf").write_text("")

    def boot(self) -> "Server":
        cgroup = self._cgroup
        cgroup.mkdir()
        with self._console.open("w") as console:
            self._process = subprocess.Popen(
                [
                    *("sh", "-ec", IN_CGROUP, cgroup, *debian_tool("usr/bin/systemd-nspawn")),
                    *("--keep-unit", "--register=no", "--console=pipe", "--link-journal=no"),
                    *("--resolv-conf=off", "--timezone=off", f"--machine={cgroup.name}"),
                    *(
                        f"--hostname={self.name}",
                        f"--directory={self.root}",
                        "--kill-signal=SIGKILL",
                    ),
                    f"--network-namespace-path={self._link.namespace}",
                    f"--bind-ro={self._lab.hosts_file}:/etc/hosts",
                    "--boot",
                ],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
            )
        self._lab.exits.callback(self._end, cgroup)
        return self

    def wait_booted(self) -> None:
        def init() -> str:
            assert self._process.poll() is None, self._console.read_text()
            return "".join(
                path.read_text() for path in self._cgroup.glob("*/init.scope/cgroup.procs")
            )

        pid = wait_until(init, f"{self.name} runs systemd").split()[0]
        self._enter = ["nsenter", "--all", "--root", "--wd", f"--target={pid}", "env", "-i"]
        self._enter += ["PATH=/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root"]
        booted = "systemctl is-active multi-user.target"
        wait_until(
            lambda: self.attempt(booted).returncode == 0, f"{self.name} has booted", interval=0.2
        )

    def sh(self, script: str) -> str:
        return sh(*self._enter, "bash", "-ec", script)

    def attempt(self, script: str) -> subprocess.CompletedProcess[str]:
        return attempt(*self._enter, "bash", "-ec", script)

    def _end(self, cgroup: Path) -> None:
        (cgroup / "cgroup.kill").write_text("1")
        self._process.wait(PATIENCE_SECONDS)

        def is_removed() -> bool:
            for folder, _, _ in cgroup.walk(top_down=False):
                with suppress(OSError):
                    folder.rmdir()
            return not cgroup.exists()

        wait_until(is_removed, f"the processes of {self.name} have ended")
