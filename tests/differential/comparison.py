"""Drives two servers in step, and fails at the first exchange in which they differ."""

import shlex
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from differential.equivalence import equivalent
from harness.resp import Client, Command, Error, Reply, Status, to_bytes

DATABASES = 16
HISTORY_LENGTH = 40
DIFFERENCES_SHOWN = 12
# The servers read one wall clock, but each caches and rounds it in its own way.
CLOCK_SLACK_MS = 20


class DifferenceError(AssertionError):
    pass


@dataclass
class Twins:
    """A connection to each server, in the same state."""

    ours: Client
    theirs: Client
    queued: list[list[bytes]] = field(default_factory=list)


class Comparison:
    """Connections are named, and opened on first use with the `greeting` commands."""

    def __init__(self, our_port: int, their_port: int, greeting: Iterable[Command] = ()) -> None:
        self._ports = our_port, their_port
        self._greeting = list(greeting)
        self._connections: dict[str, Twins] = {}
        self._history: deque[str] = deque(maxlen=HISTORY_LENGTH)
        self._longest_exchange_ms = 0.0

    def close(self) -> None:
        for twins in self._connections.values():
            twins.ours.close()
            twins.theirs.close()

    def connection(self, name: str = "main") -> Twins:
        if name not in self._connections:
            self._connections[name] = Twins(*map(Client, self._ports))
            self.pipeline(self._greeting, on=name)
        return self._connections[name]

    def call(self, *command: bytes | str | int, on: str = "main") -> Reply:
        return self.pipeline([command], on)[0]

    def pipeline(self, commands: Iterable[Command], on: str = "main") -> list[Reply]:
        """Returns Valkey's replies, once ours have proved equivalent."""
        twins = self.connection(on)
        requests = [[to_bytes(word) for word in command] for command in commands]
        started = time.monotonic()
        ours, theirs = twins.ours.pipeline(requests), twins.theirs.pipeline(requests)
        elapsed_ms = (time.monotonic() - started) * 1000
        self._longest_exchange_ms = max(self._longest_exchange_ms, elapsed_ms)

        differences = []
        for command, our_reply, their_reply in zip(requests, ours, theirs, strict=True):
            line = f"{on}: {_show(command)}"
            if not differences:
                self._history.append(f"{line}  ->  {their_reply!r:.120}")
            if not self._agree(twins, command, our_reply, their_reply):
                differences.append(_describe(line, our_reply, their_reply))
            _track_queue(twins, command, their_reply)
        self._fail_on(differences)
        return theirs

    def script(self, text: str) -> None:
        """Runs commands, quoted as in a shell and parted by semicolons or lines, one at a time.

        A command that starts with `other:` goes to a second connection.
        """
        for line in text.replace(";", "\n").split("\n"):
            match [word.encode("latin-1") for word in shlex.split(line)]:
                case [b"other:", *command]:
                    self.call(*command, on="other")
                case [_, *_] as command:
                    self.call(*command)
        self.check_state()

    def raw(self, data: bytes) -> list[Reply]:
        """Sends bytes, then QUIT, on fresh connections and compares all that comes back."""
        transcripts = []
        for port in self._ports:
            with Client(port) as client:
                client.send(data + b"QUIT\r\n")
                transcripts.append(client.read_until_closed())
        ours, theirs = transcripts
        if ours != theirs:
            self._fail_on([_describe(f"{data!r:.300}", ours, theirs)])
        return theirs

    def check_state(self) -> None:
        """Compares every key, value and deadline in every database."""
        listing = [
            c for db in range(DATABASES) for c in (["SELECT", db], ["DBSIZE"], ["KEYS", "*"])
        ]
        history = self._history.copy()
        reads: list[Command] = []
        try:
            for db, keys in enumerate(self.pipeline(listing, on="state")[2::3]):
                reads.append(["SELECT", db])
                reads += [[read, key] for key in keys for read in ("GET", "PEXPIRETIME")]
            self.pipeline(reads, on="state")
        except DifferenceError as error:
            error.add_note("\n".join(["Before the state was read:", *history]))
            raise
        self._history = history

    def _agree(self, twins: Twins, command: list[bytes], ours: Reply, theirs: Reply) -> bool:
        if command[0].upper() == b"EXEC" and isinstance(ours, list) and isinstance(theirs, list):
            return len(ours) == len(theirs) and all(
                self._agree(twins, *each) for each in zip(twins.queued, ours, theirs, strict=True)
            )
        # A TTL bears the lag of two exchanges: the one that set it and the one that read it.
        return equivalent(command, ours, theirs, 2 * self._longest_exchange_ms + CLOCK_SLACK_MS)

    def _fail_on(self, differences: list[str]) -> None:
        __tracebackhide__ = True
        if differences:
            headline = f"replies that differ: {len(differences)}"
            trail = ["Commands up to the first, with Valkey's replies:", *self._history]
            raise DifferenceError("\n".join([headline, *differences[:DIFFERENCES_SHOWN], *trail]))


def _track_queue(twins: Twins, command: list[bytes], reply: Reply) -> None:
    """Remembers what a transaction holds, so that each of EXEC's replies meets its command."""
    if reply == Status("QUEUED"):
        twins.queued.append(command)
    elif command[0].upper() == b"MULTI" and not isinstance(reply, Error):
        twins.queued = []


def _show(command: list[bytes]) -> str:
    return " ".join(w.decode() if w.isalnum() and len(w) < 60 else f"{w!r:.60}" for w in command)


def _describe(request: str, ours: Reply, theirs: Reply) -> str:
    return f"{request}\n    ours:   {ours!r:.600}\n    Valkey: {theirs!r:.600}"
