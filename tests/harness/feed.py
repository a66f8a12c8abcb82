"""One `ebbkv feed` process, and what a consumer makes of its events."""

import base64
import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from harness.program import program
from harness.tool_process import ToolProcess
from harness.waiting import PATIENCE_SECONDS

type Event = dict[str, Any]


class Feed(ToolProcess):
    """Its standard output and error are kept under `home`, through all its starts."""

    def __init__(self, home: Path, grpc_addr: str, *flags: object, name: str = "test") -> None:
        super().__init__(home, grpc_addr, name)
        self._flags = [str(flag) for flag in flags]
        self._events: list[Event] = []
        self._read_bytes = 0

    def start(self, *flags: str) -> Self:
        """Returns once every later change is sure to be sent."""
        command = [program(), "feed", "--name", self.name, "--addr", self.grpc_addr]
        with (self.home / "stdout").open("ab") as out, (self.home / "stderr").open("w") as err:
            self.process = subprocess.Popen(
                [*command, *self._flags, *flags], stdout=out, stderr=err
            )
        self.until(lambda: "the changes after" in self.log(), "the feed has started")
        return self

    def failure(self) -> str:
        """Its last line, once it has ended by itself."""
        assert self.process.wait(PATIENCE_SECONDS) == 1, self.log()
        return self.log().splitlines()[-1]

    def events(self) -> list[Event]:
        """All that it has printed."""
        with (self.home / "stdout").open("rb") as out:
            out.seek(self._read_bytes)
            lines = out.read().rpartition(b"\n")[0]
        if lines:
            self._read_bytes += len(lines) + 1
            self._events += map(json.loads, lines.split(b"\n"))
        return self._events

    def changes(self, count: int) -> list[Event]:
        """All but its watermarks, once there are that many."""

        def enough() -> list[Event]:
            found = [event for event in self.events() if event["type"] != "watermark"]
            return found if len(found) >= count else []

        return self.until(enough, f"the feed has sent {count} events")

    def record(self) -> Any:
        """What `ebbkv feed list` shows."""
        command = [program(), "feed", "list", "--json", "--addr", self.grpc_addr]
        feeds = json.loads(subprocess.check_output(command, timeout=PATIENCE_SECONDS))["feeds"]
        return next(feed for feed in feeds if feed["name"] == self.name)

    def catch_up(self) -> int:
        """Waits until the sink has all that was written so far, and gives a time after that."""
        record = self.record()
        now = (int(record["checkpoint"]) >> 18) + record["lag_ms"] + 50
        self.until(lambda: int(self.record()["checkpoint"]) >> 18 > now, "the feed has caught up")
        return now


def bytes_of(event: Event, field: str) -> bytes:
    return event[field].encode() if field in event else base64.b64decode(event[f"{field}_base64"])


def brief(events: Iterable[Event]) -> list[str]:
    """Such as "put k=v", without the watermarks."""
    return [
        f"{event['type']} {event['key']}" + (f"={event['value']}" if "value" in event else "")
        for event in events
        if event["type"] != "watermark"
    ]


def read_files(directory: Path) -> list[Event]:
    return [
        json.loads(line)
        for file in sorted(directory.glob("*.jsonl"))
        for line in file.read_bytes().split(b"\n")[:-1]
    ]


def firsts(events: Iterable[Event]) -> list[Event]:
    """Each change once. It checks that those are in order, and none below a watermark."""
    seen: dict[str, Event] = {}
    watermark = last = 0
    for event in events:
        stamp = int(event["stamp"])
        if event["type"] == "watermark":
            watermark = max(watermark, stamp)
        elif event["type"] != "header" and event["id"] in seen:
            assert event == seen[event["id"]]
        elif event["type"] != "header":
            assert stamp >= last, f"{event} comes after stamp {last}"
            assert stamp > watermark, f"{event} comes after watermark {watermark}"
            seen[event["id"]], last = event, stamp
    return list(seen.values())
