import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "redis";

/** Connects to the node under test until test `t` ends, and empties its database. */
export async function connect(t, options = {}) {
  const url = process.env.EBBKV_URL;
  assert.ok(url, "EBBKV_URL is not set; run these tests through pytest");
  const client = await createClient({ url, ...options }).connect();
  t.after(() => client.close());
  await client.flushDb();
  return client;
}

/** Polls `condition` until it holds, or test `t` times out. */
export async function waitUntil(t, condition) {
  while (!(await condition())) await sleep(20, undefined, { signal: t.signal });
}
