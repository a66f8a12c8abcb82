import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { RedisStore } from "connect-redis";
import express from "express";
import session from "express-session";
import { connect, waitUntil } from "./support.js";

const DAY_SECONDS = 86_400;

function createApp(store) {
  const app = express();
  app.use(session({ store, secret: "for tests", resave: false, saveUninitialized: false }));
  app.get("/login/:user", (request, response) => {
    request.session.user = request.params.user;
    if (request.query.maxAge) request.session.cookie.maxAge = Number(request.query.maxAge);
    response.send("welcome");
  });
  app.get("/whoami", (request, response) => response.send(request.session.user ?? "nobody"));
  app.get("/logout", (request, response, next) =>
    request.session.destroy((error) => (error ? next(error) : response.send("goodbye"))),
  );
  return app;
}

/** Serves the app until test `t` ends. `login` gives a `visit(path)` that holds the cookie. */
async function startSite(t) {
  const client = await connect(t);
  const store = new RedisStore({ client });
  const server = createApp(store).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close());
  const origin = `http://127.0.0.1:${server.address().port}`;

  async function login(user, query = "") {
    const response = await fetch(`${origin}/login/${user}${query}`);
    assert.equal(await response.text(), "welcome");
    const [cookie] = response.headers.get("set-cookie").split(";");
    return async (path) => (await fetch(origin + path, { headers: { cookie } })).text();
  }
  return { client, store, login };
}

test("each visitor has a session until logging out", async (t) => {
  const { login } = await startSite(t);
  const [alice, bob] = [await login("alice"), await login("bob")];
  assert.deepEqual([await alice("/whoami"), await bob("/whoami")], ["alice", "bob"]);
  assert.equal(await alice("/logout"), "goodbye");
  assert.deepEqual([await alice("/whoami"), await bob("/whoami")], ["nobody", "bob"]);
});

test("a visit renews the session for a day", async (t) => {
  const { client, login } = await startSite(t);
  const alice = await login("alice");
  const [key] = await client.keys("sess:*");
  assert.equal(await client.expire(key, 3600), 1);
  await alice("/whoami");
  const ttl = await client.ttl(key);
  assert.ok(ttl > 3600 && ttl <= DAY_SECONDS, `the session has ${ttl} s left`);
});

test("an idle session expires", async (t) => {
  const { store, login } = await startSite(t);
  const [alice, bob] = [await login("alice", "?maxAge=1000"), await login("bob")];
  await waitUntil(t, async () => (await store.length()) === 1);
  assert.deepEqual([await alice("/whoami"), await bob("/whoami")], ["nobody", "bob"]);
});

test("the store lists and clears sessions, and no other key", async (t) => {
  const { client, store, login } = await startSite(t);
  await client.set("other", "value");
  // More than one page of the store's SCAN.
  const users = Array.from({ length: 120 }, (_, number) => `user${number}`);
  await Promise.all(users.map((user) => login(user)));

  assert.equal((await store.ids()).length, users.length);
  assert.deepEqual((await store.all()).map(({ user }) => user).sort(), users.toSorted());
  await store.clear();
  assert.deepEqual(await client.keys("*"), ["other"]);
});
