"""One Kafka broker, and a real consumer."""

import subprocess
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self

from kafka import KafkaConsumer, TopicPartition

from harness.ports import reserve_port
from harness.program import REPOSITORY
from harness.waiting import wait_until

SERVE = REPOSITORY / "tools/kafka/serve.sh"
PARTITIONS = 4


class Kafka:
    """It makes a topic when one is first named, and keeps its ports through a restart."""

    def __init__(self, home: Path) -> None:
        subprocess.run([SERVE], check=True)
        self._home, self._ports = home, ExitStack()
        self._numbers = [
            self._ports.enter_context(reserve_port()).getsockname()[1] for _ in range(2)
        ]
        self.address = f"127.0.0.1:{self._numbers[0]}"

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._ports.close()

    def start(self) -> Self:
        log = self._home / "log"
        with log.open("w") as out:
            command = [SERVE, self._home, *map(str, self._numbers)]
            self._process = subprocess.Popen(command, stdout=out, stderr=out)
        try:
            wait_until(
                lambda: "Kafka Server started" in log.read_text(),
                lambda: f"Kafka is ready:\n{log.read_text()[-3000:]}",
                timeout=180,
            )
        except BaseException:
            self.kill()
            raise
        return self

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def messages(self, topic: str) -> list[list[Any]]:
        """All that each partition has."""
        partitions = [TopicPartition(topic, number) for number in range(PARTITIONS)]
        found: dict[TopicPartition, list[Any]] = {partition: [] for partition in partitions}
        with closing(KafkaConsumer(bootstrap_servers=self.address)) as consumer:
            consumer.assign(partitions)
            consumer.seek_to_beginning()
            ends = consumer.end_offsets(partitions)

            def has_all() -> bool:
                for partition, messages in consumer.poll(200, max_records=10_000).items():
                    found[partition] += messages
                return all(len(found[partition]) >= ends[partition] for partition in partitions)

            wait_until(has_all, f"all of {topic} has been read")
        return list(found.values())
