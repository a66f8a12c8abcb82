"""Stands in for a container engine: an image is a directory, and a container a plain process."""

import json
import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab import Lab, Link, attempt, copy_of, environment, in_memory, sh

from harness.program import REPOSITORY
from harness.waiting import PATIENCE_SECONDS

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Image:
    root: Path
    user: str
    workdir: str = "/"
    entrypoint: Sequence[str] = ()
    command: Sequence[str] = ()


@contextmanager
def build_image(home: Path, tarball: Path) -> Iterator[Image]:
    """Carries out the Dockerfile's last stage. The tarball has what its first one installs."""
    stage = (REPOSITORY / "Dockerfile").read_text().replace("\\\n", "").rpartition("\nFROM ")[2]
    said = {}
    with in_memory(home), copy_of(environment("plain"), home) as root:
        for instruction, words in re.findall(r"^([A-Z]+) (.*)$", stage, re.MULTILINE):
            if instruction == "RUN":
                sh("chroot", root, "sh", "-c", words)
            elif instruction == "COPY":
                target = root / words.split()[-1].lstrip("/")
                sh(
                    "tar",
                    "-xf",
                    tarball,
                    "-C",
                    target,
                    "--strip-components=1",
                    "--keep-directory-symlink",
                )
            said[instruction] = words
        programs = (json.loads(said[name]) for name in ("ENTRYPOINT", "CMD"))
        yield Image(root, said["USER"], said["WORKDIR"], *programs)


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    read_only: bool = False


class Container:
    """Its root is read-only. It lasts until it is closed, and may be started again and again."""

    def __init__(
        self,
        lab: Lab,
        name: str,
        image: Image,
        link: Link,
        mounts: Sequence[Mount],
        variables: Mapping[str, str],
        groups: Sequence[str] = (),
    ) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self._log = lab.home / f"{name}.log"
        self._exits = ExitStack()
        root = self._exits.enter_context(copy_of(image.root, lab.home / "containers" / name))
        (root / "etc/resolv.conf").write_text("")
        given = [Mount(Path(path), path) for path in ("/dev/null", "/dev/urandom", "/proc")]
        for mount in [*given, Mount(lab.hosts_file, "/etc/hosts", True), *mounts]:
            # As it is seen from inside, where /var/run leads to /run.
            target = root / re.sub("^/(var/(?=run/))?", "", mount.target)
            (target if mount.source.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
            target.touch()
            sh("mount", "--bind", "-o", "ro" if mount.read_only else "rw", mount.source, target)
        sh("mount", "-o", "remount,bind,ro", root)
        self._enter = [
            *("nsenter", f"--net={link.namespace}", "chroot", f"--userspec={image.user}"),
            *(f"--groups={','.join(groups)}", root, "env", "-i", f"--chdir={image.workdir}"),
            *(f"{key}={value}" for key, value in {"PATH": PATH, **variables}.items()),
        ]

    def start(self, command: Sequence[str]) -> "Container":
        with self._log.open("a") as log:
            print("$", shlex.join(command), file=log, flush=True)
            self.process = subprocess.Popen(
                [*self._enter, *command], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        return self

    def exec(self, *command: object) -> subprocess.CompletedProcess[str]:
        return attempt(*self._enter, *command)

    def json(self, *command: object) -> Any:
        return json.loads(sh(*self._enter, *command, "--json"))

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)

    def log(self) -> str:
        return self._log.read_text()

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        self._exits.close()
