import assert from "node:assert/strict";
import { test } from "node:test";
import { changesBetween } from "../src/ring/changes.ts";
import { flightsFor } from "../src/ring/motion.ts";
import { Scene } from "../src/ring/scene.ts";
import { seat } from "../src/ring/seating.ts";

const region = (id, start, more = {}) => ({
  id,
  start,
  leader: 1,
  voters: [1, 2, 3],
  requests_per_second: 0,
  ...more,
});
const many = (count) => Array.from({ length: count }, (_, index) => region(index + 1, `${index}`));

function sceneOf(regions, nodes = [1, 2, 3, 4], before = undefined) {
  const arcs = nodes.map((id) => ({ id, state: "up", silent: false }));
  return new Scene(260, arcs, regions, seat(nodes, regions, before && seat(nodes, before)));
}

test("a click on any cell finds its region", () => {
  for (const nodes of [[1], [1, 2, 3], Array.from({ length: 40 }, (_, index) => index + 1)]) {
    for (const count of [1, 50, 10_000]) {
      const scene = sceneOf(many(count), nodes);
      for (let id = count; id > 0; id -= 1 + Math.floor(count / 200)) {
        const cells = scene.cellsOf(id);
        assert.equal(cells.length, Math.min(3, nodes.length));
        for (const cell of cells) assert.equal(scene.regionAt(cell), id);
      }
      assert.equal(scene.regionAt({ x: 0, y: 0 }), undefined);
    }
  }
});

test("replicas keep their seats until the arcs have to grow", () => {
  const first = seat([1], [region(1, ""), region(2, "m"), region(3, "x")]);
  const second = seat([1], [region(9, ""), region(8, "c"), region(2, "m"), region(3, "x")], first);
  assert.deepEqual(Object.fromEntries(second.seats.get(1)), { 9: 0, 2: 1, 3: 2, 8: 3 });
  const grown = seat([1], many(100), second);
  assert.equal(new Set(grown.seats.get(1).values()).size, 100);
  assert.ok(grown.capacity > 100 && seat([1], many(10), grown).capacity < 20);
});

test("splits and merges are traced to the right neighbour", () => {
  const whole = [region(2, ""), region(3, "m")];
  assert.deepEqual(changesBetween(whole, whole), []);
  const cut = [region(2, ""), region(4, "c"), region(3, "m"), region(5, "x")];
  assert.deepEqual(changesBetween(whole, cut), [
    { kind: "split", region: 4, from: 2 },
    { kind: "split", region: 5, from: 3 },
  ]);
  assert.deepEqual(changesBetween(cut, [region(2, ""), region(3, "c")]), [
    { kind: "merge", region: 4, into: 3 },
    { kind: "merge", region: 5, into: 3 },
  ]);
});

test("a transfer and a move fly between the right cells", () => {
  const before = [region(2, "")];
  const after = [region(2, "", { leader: 2, voters: [1, 2], learners: [4] })];
  const [then, now] = [sceneOf(before), sceneOf(after, undefined, before)];
  const flights = flightsFor(changesBetween(before, after), then, now, 0);
  assert.deepEqual(
    flights.map(({ from, to }) => [from, to]),
    [
      [then.cellOf(2, 1), now.cellOf(2, 2)],
      [then.cellOf(2, 1), now.cellOf(2, 4)],
      [then.cellOf(2, 3), then.cellOf(2, 3)],
    ],
  );
});

test("the work of a frame does not grow with the regions", () => {
  const before = many(10_000);
  const after = before.map((one) => ({ ...one, leader: 2, requests_per_second: 9 }));
  const scene = sceneOf(after);
  assert.equal(flightsFor(changesBetween(before, after), sceneOf(before), scene, 0).length, 80);
  assert.ok(scene.rays.length > 10 && scene.rays.length < 250);
});
