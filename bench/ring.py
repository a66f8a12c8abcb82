"""The frame rate of the dashboard's ring, in Chromium without a GPU, beside a real cluster."""

import os
import random
import time
from dataclasses import dataclass
from itertools import pairwise
from statistics import quantiles

from playwright.sync_api import Page, sync_playwright

from bench import dataset, idle, machine
from bench.clusters import NODES, EbbKVCluster
from bench.report import Row, Section, Target
from bench.settings import HOST, ROOT, BenchError, Settings

REGIONS = 10_000
SECONDS = 30
TARGET_FPS = 30
WIDTH, HEIGHT = 1440, 900
BUSY_KEYS = 5
READS_PER_ROUND = 100
ROUND_SECONDS = 0.2

RECORD_FRAMES = """() => {
  window.frameTimes = [];
  const note = (time) => frameTimes.push(time) && requestAnimationFrame(note);
  requestAnimationFrame(note);
}"""


@dataclass(frozen=True)
class Frames:
    page: str
    per_second: float
    in_worst_second: int
    p99_ms: float
    longest_ms: float

    def row(self) -> Row:
        return {
            "Page": self.page,
            "Frames a second": f"{self.per_second:.1f}",
            "In the worst second": str(self.in_worst_second),
            "p99 of a frame": f"{self.p99_ms:.0f} ms",
            "Longest": f"{self.longest_ms:.0f} ms",
        }


def measure(settings: Settings) -> Section:
    env = os.environ | {"CHROMIUM_ROOT": str(machine.environment("chromium").parent)}
    with EbbKVCluster(settings, idle.FLAGS) as cluster, sync_playwright() as playwright:
        keys, _, _ = idle.grow(cluster, settings.scaled(REGIONS))
        ids = [region["id"] for region in cluster.data_regions()]
        browser = playwright.chromium.launch(
            executable_path=ROOT / "tools/chromium.sh", env={**env}
        )
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        blank = _watch("Blank", page, cluster, keys, ids)
        page.goto(f"http://{HOST}:{cluster.nodes[0].http_port}/#/ring")
        page.get_by_text("Busiest regions").wait_for()
        ring = _watch("The ring", page, cluster, keys, ids)
        if not page.get_by_text("moved its leader").count():
            raise BenchError("the ring showed no transfer, so it had nothing to animate")
        version = browser.version
    method = (
        f"Three nodes hold {len(ids):,} regions, and so {NODES * len(ids):,} cells. Headless "
        f"Chromium {version} draws them at {WIDTH} by {HEIGHT} without a GPU, on the same cores "
        f"as the nodes. For {SECONDS} s a client reads, leaders are transferred one after another, "
        "and the pointer moves. A blank page under the same load shows what the machine allows."
    )
    measured = f"{ring.per_second:.0f}, or {ring.per_second / blank.per_second:.2f} x a blank page"
    target = Target(f"{TARGET_FPS} frames a second", measured, ring.per_second >= TARGET_FPS)
    return Section("The ring", method, [[blank.row(), ring.row()]], [target], [blank, ring])


def _watch(
    name: str, page: Page, cluster: EbbKVCluster, keys: list[bytes], ids: list[int]
) -> Frames:
    seeded = random.Random(1)
    busy = seeded.sample(keys, BUSY_KEYS)
    page.evaluate(RECORD_FRAMES)
    end = time.monotonic() + SECONDS
    with cluster.nodes[0].connect() as client:
        while time.monotonic() < end:
            reads = [seeded.choice(seeded.choice([keys, busy])) for _ in range(READS_PER_ROUND)]
            dataset.check_values(client, reads, idle.VALUE_BYTES)
            region, node = random.choice(ids), random.randint(1, NODES)
            cluster.nodes[0].ask("region", "transfer", str(region), str(node))
            page.mouse.move(seeded.uniform(0.15, 0.5) * WIDTH, seeded.uniform(0.2, 0.8) * HEIGHT)
            time.sleep(ROUND_SECONDS)
    times: list[float] = page.evaluate("frameTimes")
    gaps = [later - earlier for earlier, later in pairwise(times)]
    seconds = [int(at - times[0]) // 1000 for at in times]
    worst = min(seconds.count(second) for second in range(seconds[-1]))
    rate = 1000 * len(gaps) / (times[-1] - times[0])
    return Frames(name, rate, worst, quantiles(gaps, n=100)[-1], max(gaps))
