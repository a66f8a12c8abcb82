import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { RESP_TYPES, WatchError } from "redis";
import { connect, waitUntil } from "./support.js";

const numbers = (count) => Array.from({ length: count }, (_, index) => index + 1);

for (const [name, options, protocol] of [
  ["default settings", {}, 3],
  ["RESP2", { RESP: 2 }, 2],
]) {
  describe(`node-redis with ${name}`, () => {
    test("the handshake sets protocol, name and database", async (t) => {
      const client = await connect(t, { ...options, name: "worker", database: 3 });
      const info = await client.clientInfo();
      assert.deepEqual([info.resp, info.name, info.db], [protocol, "worker", 3]);
    });

    test("strings and counters", async (t) => {
      const client = await connect(t, options);
      assert.equal(await client.set("key", "1", { condition: "NX" }), "OK");
      assert.equal(await client.set("key", "2", { condition: "NX" }), null);
      assert.equal(await client.incrBy("key", 9), 10);
      assert.equal(await client.incrByFloat("key", 0.5), "10.5");
      assert.deepEqual(await client.mGet(["key", "missing"]), ["10.5", null]);
      await assert.rejects(client.incr("key"), /not an integer/);
      assert.equal(await client.del(["key", "missing"]), 1);
    });

    test("keys and values are binary", async (t) => {
      const client = await connect(t, options);
      const everyByte = Buffer.from(numbers(256));
      await client.set(everyByte, everyByte);
      const binary = client.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer });
      assert.deepEqual(await binary.get(everyByte), everyByte);
    });

    test("a key keeps its deadline, and expires once that is brought near", async (t) => {
      const client = await connect(t, options);
      const deadline = Date.now() + 3_600_000;
      await client.set("key", "value", { expiration: { type: "PXAT", value: deadline } });
      assert.equal(await client.pExpireTime("key"), deadline);
      assert.equal(await client.pExpire("key", 50), 1);
      await waitUntil(t, async () => (await client.get("key")) === null);
    });

    test("commands of one tick are pipelined and answered in order", async (t) => {
      const client = await connect(t, options);
      const counts = await Promise.all(numbers(2000).map(() => client.incr("counter")));
      assert.deepEqual(counts, numbers(2000));
    });

    test("a transaction commits unless a watched key was written", async (t) => {
      const [ours, theirs] = [await connect(t, options), await connect(t, options)];
      await ours.watch("key");
      assert.deepEqual(await ours.multi().set("key", "1").incr("key").exec(), ["OK", 2]);

      await ours.watch("key");
      await theirs.set("key", "theirs");
      await assert.rejects(ours.multi().set("key", "ours").exec(), WatchError);
      assert.equal(await ours.get("key"), "theirs");
    });

    test("scanIterator finds every match", async (t) => {
      const client = await connect(t, options);
      const users = numbers(500).map((number) => `user:${number}`);
      await client.mSet([...users, "other"].map((key) => [key, "value"]));
      const pages = await Array.fromAsync(client.scanIterator({ MATCH: "user:*" }));
      assert.deepEqual(new Set(pages.flat()), new Set(users));
    });
  });
}
