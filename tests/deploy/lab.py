"""A network of test hosts that reaches nothing else, and the file systems that they run on."""

import functools
import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from harness.program import REPOSITORY

# For a command that does much, such as a playbook. Only a failing test waits this long.
LONG_SECONDS = 900
# The test's own address, from which it reaches every host.
GATEWAY = "10.77.0.1"


def sh(*command: object, **options) -> str:
    """What the command prints. It must succeed."""
    result = attempt(*command, **options)
    assert result.returncode == 0, f"{command} failed:\n{result.stdout}\n{result.stderr}"
    return result.stdout


def attempt(*command: object, **options) -> subprocess.CompletedProcess[str]:
    options.setdefault("input", "")
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, timeout=LONG_SECONDS, **options)


@functools.cache
def environment(name: str) -> Path:
    """Installs it if need be, which cannot be done from within a lab."""
    return Path(sh(REPOSITORY / "dev", "env", name).strip())


def debian_tool(path: str) -> list[str]:
    """The command for a program of tools/envs/hosts.debs."""
    prefix = environment("hosts")
    folders = (
        "lib/x86_64-linux-gnu",
        "usr/lib/x86_64-linux-gnu",
        "usr/lib/x86_64-linux-gnu/systemd",
    )
    return [
        "env",
        "LD_LIBRARY_PATH=" + ":".join(str(prefix / f) for f in folders),
        str(prefix / path),
    ]


@contextmanager
def mounted(target: Path, *words: object) -> Iterator[Path]:
    sh("mount", *words, target)
    try:
        yield target
    finally:
        sh("umount", "--recursive", "--lazy", target)


def in_memory(folder: Path) -> AbstractContextManager[Path]:
    """On a disk, unmounting an overlay would sync all of it, and stall the nodes of any test."""
    return mounted(folder, "--types=tmpfs", "-o", "mode=755", "tmpfs")


@contextmanager
def copy_of(root: Path, home: Path) -> Iterator[Path]:
    """A root file system that can be changed without changing `root`."""
    for name in ("upper", "work", "root"):
        (home / name).mkdir(parents=True, exist_ok=True)
    layers = f"lowerdir={root},upperdir={home / 'upper'},workdir={home / 'work'}"
    with mounted(home / "root", "--types=overlay", "-o", layers, "overlay") as copy:
        yield copy


@dataclass(frozen=True)
class Link:
    """A network namespace on the lab's bridge."""

    namespace: Path
    address: str


class Lab:
    """While it is entered, this thread and all that it starts are in its network alone."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.hosts_file = home / "hosts"
        self.exits = ExitStack()
        self._names = {"localhost": "127.0.0.1"}
        self._numbers = count(2)
        self._lock = threading.Lock()
        self._ip: Callable[..., str] = functools.partial(sh, *debian_tool("bin/ip"))

    def __enter__(self) -> "Lab":
        outside = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self.exits.callback(os.close, outside)
        self.exits.callback(os.setns, outside, os.CLONE_NEWNET)
        os.unshare(os.CLONE_NEWNET)
        self._ip("-batch", "-", input=_up("lab", GATEWAY, first="link add lab type bridge"))
        self.exits.enter_context(in_memory(self.home))
        self.hosts_file.touch(0o644)
        self.name("localhost", "127.0.0.1")
        self.exits.enter_context(mounted(Path("/etc/hosts"), "--bind", self.hosts_file))
        Path("/run/netns").mkdir(exist_ok=True)
        self.exits.enter_context(in_memory(Path("/run/netns")))
        return self

    def __exit__(self, *_: object) -> None:
        self.exits.close()

    def link(self, *names: str) -> Link:
        """A new address, to which those names resolve from now on."""
        number = next(self._numbers)
        host, address = f"host{number}", f"10.77.0.{number}"
        self._ip("netns", "add", host)
        self._ip(
            "link",
            "add",
            host,
            "up",
            "master",
            "lab",
            "type",
            "veth",
            "peer",
            "eth0",
            "netns",
            host,
        )
        self._ip("-netns", host, "-batch", "-", input=_up("eth0", address))
        for name in names:
            self.name(name, address)
        return Link(Path("/run/netns", host), address)

    def name(self, name: str, address: str) -> None:
        with self._lock, self.hosts_file.open("r+") as file:
            self._names[name] = address
            lines = "".join(f"{ip} {known}\n" for known, ip in self._names.items())
            # In place and in one write, as others have it mounted and may be reading it.
            file.write(lines.ljust(4000, "\n"))


def _up(device: str, address: str, first: str = "") -> str:
    return f"{first}\nlink set lo up\naddress add {address}/24 dev {device}\nlink set {device} up\n"
