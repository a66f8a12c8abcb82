import assert from "node:assert/strict";
import { test } from "node:test";
import { progressOf, switchFor } from "../src/sync_facts.ts";

const copying = { phase: "copying", tables: 5, tables_to_copy: 3, copied_rows: 1200 };

test("a running sync shows its phase, and the rows only of a copy under way", () => {
  assert.equal(progressOf("running", copying), "Copying · 2 of 5 tables copied · 1,200 rows read");
  const following = { ...copying, phase: "following", tables: 1, tables_to_copy: 0 };
  assert.equal(progressOf("running", following), "Following · 1 of 1 table copied");
});

test("the last phase of a sync that does not run is not shown", () => {
  for (const state of ["pausing", "paused", "stopped", "failed"]) {
    assert.equal(progressOf(state, copying), "2 of 5 tables copied");
  }
});

test("no tables are worth a word only once the source has been asked", () => {
  const none = { tables: 0, tables_to_copy: 0, copied_rows: 0 };
  assert.equal(progressOf("running", { ...none, phase: "connecting" }), "Connecting");
  assert.equal(
    progressOf("running", { ...none, phase: "following" }),
    "Following · 0 of 0 tables copied",
  );
});

test("a sync can be resumed before it has paused, and paused while it is stopped", () => {
  assert.deepEqual(["running", "pausing", "paused", "stopped", "failed"].map(switchFor), [
    "pause",
    "resume",
    "resume",
    "pause",
    undefined,
  ]);
});
