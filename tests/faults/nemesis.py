"""The faults. Each is a method that does its harm under load, and then undoes it."""

import signal
import string
import time
from collections import Counter
from collections.abc import Callable
from random import Random

from faults.recorder import Recorder
from faults.testbed import HOUR, FaultyCluster
from harness import wait_until

FAULTS = (
    *("kill", "kill_all", "pause", "isolate", "cut_one_way", "cut_pair", "delay"),
    *("split", "merge", "transfer"),
)
CLOCKS = {"clock_ahead": HOUR, "clock_behind": -HOUR, "clock_right": 0}


class Nemesis:
    """`done` counts the faults that were carried out."""

    faults = FAULTS

    def __init__(self, cluster: FaultyCluster, recorder: Recorder, seed: int) -> None:
        self.done: Counter[str] = Counter()
        self._cluster, self._recorder, self._random = cluster, recorder, Random(seed)
        self._start = time.monotonic()
        # Always the same node. The cluster follows a time that a majority have each shown, even
        # if they did not show it at once.
        self.bad_clock = self._random.choice(list(cluster.nodes))
        self._shift = 0
        self._refusal = ""  # Of the last region command.

    def run_each_fault(self) -> None:
        """In a random order, with the bad clock stepping before each."""
        clocks = self._random.sample(list(CLOCKS), len(CLOCKS))
        for turn, fault in enumerate(self._random.sample(self.faults, len(self.faults))):
            self._set_clock(clocks[turn % len(clocks)])
            getattr(self, f"_{fault}")()
            self._cluster.network.heal()
            self._cluster.wait_healthy()
            self._await("answered", 100)
            self.done[fault] += 1

    def _kill(self) -> None:
        node = self._cluster[self._aim("kill")]
        node.kill()
        self._await_failover()
        node.start()

    def _kill_all(self) -> None:
        # The first majority to come back would take its time from the slow clock.
        if self._shift < 0:
            self._set_clock("clock_right")
        self._say("kill all")
        self._cluster.restart_all()

    def _pause(self) -> None:
        process = self._cluster[self._aim("pause")].process
        process.send_signal(signal.SIGSTOP)
        try:
            self._await_failover()
        finally:
            process.send_signal(signal.SIGCONT)

    def _isolate(self) -> None:
        self._cluster.isolate(self._aim("isolate"))
        # Until the node gives up on its clients, which also proves that it is cut off.
        self._await("refused", 20)

    def _cut_one_way(self) -> None:
        node = self._aim("cut one way")
        way = self._random.choice([1, -1])
        self._cluster.network.cut((node, other)[::way] for other in self._cluster.others(node))
        self._linger()

    def _cut_pair(self) -> None:
        node = self._aim("cut from one other")
        other = self._random.choice(self._cluster.others(node))
        self._cluster.network.cut([(node, other), (other, node)])
        self._linger()

    def _delay(self) -> None:
        """Writes stay pending for longer, so more reads meet one at a deadline."""
        self._say("delay")
        self._cluster.network.delay_seconds = self._random.uniform(0.003, 0.010)
        self._await("expiry", 150)

    def _split(self) -> None:
        self._operate(lambda: ("split", "--key", self._any_key()))

    def _merge(self) -> None:
        def choose() -> tuple[object, ...]:
            # On a fast machine, the clients can keep every pair too busy to be merged.
            if len(self._cluster.regions()) < 3 or "hot region" in self._refusal:
                self._cluster.tools.run("region", "split", "--key", self._any_key())
            return "merge", self._random.choice(self._cluster.regions()[:-1])["id"]

        self._operate(choose)

    def _any_key(self) -> str:
        return self._random.choice(string.ascii_lowercase[1:])

    def _transfer(self) -> None:
        def choose() -> tuple[object, ...]:
            region = self._random.choice(self._cluster.regions())
            followers = [node for node in region["voters"] if node != region["leader"]]
            return "transfer", region["id"], self._random.choice(followers)

        for _ in range(5):
            self._operate(choose)
            self._await("answered", 100)

    def _operate(self, choose: Callable[[], tuple[object, ...]]) -> None:
        """Tries `ebbkv region` commands until one succeeds. A busy region may refuse."""

        def attempt() -> bool:
            command = choose()
            result = self._cluster.tools.run("region", *command)
            self._say(*command, result.stderr.strip())
            self._refusal = result.stderr
            return result.returncode == 0

        wait_until(attempt, lambda: f"a region command succeeds: {self._refusal}", interval=0.2)

    def _set_clock(self, clock: str) -> None:
        self._say(clock, "on node", self.bad_clock)
        self._shift = CLOCKS[clock]
        self._cluster.set_clock(self.bad_clock, self._shift)
        self.done[clock] += 1

    def _aim(self, fault: str) -> int:
        """A node that leads a region."""
        leaders = wait_until(
            lambda: [region["leader"] for region in self._cluster.regions() if region["leader"]],
            "a region has a leader",
        )
        node = self._random.choice(leaders)
        self._say(fault, "node", node)
        return node

    def _linger(self) -> None:
        """Sometimes long enough for an election, and sometimes ending in the middle of one."""
        time.sleep(self._random.uniform(0.5, 2.0))

    def _await_failover(self) -> None:
        self._linger()
        self._await("expiry", 20)

    def _await(self, what: str, more: int) -> None:
        goal = self._recorder.tally()[what] + more
        wait_until(
            lambda: self._recorder.tally()[what] >= goal,
            f"the clients count {more} more of '{what}'",
            interval=0.05,
        )

    def _say(self, *words: object) -> None:
        print(f"{time.monotonic() - self._start:8.3f}", *words, flush=True)


class FeedKiller(Nemesis):
    """It also kills one of the feeds before each other fault."""

    def __init__(self, feeds, *arguments):
        super().__init__(*arguments)
        self._feeds = feeds

    def _set_clock(self, clock):
        feed = self._random.choice(self._feeds)
        assert feed.process.poll() is None, feed.log()
        feed.kill()
        feed.start()
        super()._set_clock(clock)
