import assert from "node:assert/strict";
import { test } from "node:test";
import { addForecasts, increments, Timeline } from "../src/series.ts";

const history = (bytesByTime) => ({
  step_ms: 1,
  points: Object.entries(bytesByTime).map(([time, bytes]) => ({
    time_ms: +time,
    live_bytes: bytes,
  })),
});

test("a missed sample makes no dip in a total, but a long silence does", () => {
  const steady = history({ 1: 10, 2: 10, 3: 10, 4: 10, 9: 10 });
  const timeline = new Timeline([steady, history({ 2: 1, 4: 2 })]);
  assert.deepEqual(timeline.times, [1, 2, 3, 4, 9]);
  assert.deepEqual(
    timeline.total((point) => point.live_bytes),
    [11, 11, 11, 12, 10],
  );
  assert.deepEqual(
    timeline.of(1, (point) => point.live_bytes),
    [1, 1, 1, 2, null],
  );
  assert.deepEqual([timeline.hasGaps(0), timeline.hasGaps(1)], [false, true]);
});

test("forecasts add up by keyspace, largest first", () => {
  const part = (name, live_bytes) => ({
    name,
    live_bytes,
    dead_bytes: 0,
    overdue_bytes: 0,
    expiring_bytes: [0, 1, live_bytes],
  });
  const node = (...keyspaces) => ({
    least_disk_bytes: [3, 2, 1],
    most_disk_bytes: [3, 4, 5],
    keyspaces,
  });
  const total = addForecasts([node(part("a", 5), part("b", 4)), node(part("b", 3))]);
  assert.deepEqual(total.most_disk_bytes, [6, 8, 10]);
  assert.deepEqual(
    total.keyspaces.map((one) => [one.name, increments(one.expiring_bytes)]),
    [
      ["b", [0, 2, 5]],
      ["a", [0, 1, 4]],
    ],
  );
});

test("a rate adds up over uneven steps, and once over a step that its node missed", () => {
  const steady = history({ 0: 9, 2000: 5, 3000: 0, 7000: 1 });
  const timeline = new Timeline([steady, history({ 0: 9, 2000: 100, 7000: 20 })]);
  assert.deepEqual(
    timeline.integral((point) => point.live_bytes),
    [0, 210, 210, 314],
  );
});
