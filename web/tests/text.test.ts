import assert from "node:assert/strict";
import { test } from "node:test";
import { hexDump, locate, parseBytes, showBytes } from "../src/bytes.ts";
import { formatBytes, formatDuration, formatRate } from "../src/format.ts";

const base64 = (text, encoding = "utf8") => Buffer.from(text, encoding).toString("base64");

test("text stays as it is, and what cannot be seen is escaped", () => {
  assert.equal(showBytes(base64("Grüße, 世界 <b>")), "Grüße, 世界 <b>");
  assert.equal(showBytes(base64("a\0\n\\x41")), String.raw`a\x00\x0a\\x41`);
  assert.equal(
    showBytes(base64("\ufeffa\u202eb\u00a0")),
    String.raw`\xef\xbb\xbfa\xe2\x80\xaeb\xc2\xa0`,
  );
  assert.equal(showBytes(base64("ffc328eda080c3a9", "hex")), String.raw`\xff\xc3(\xed\xa0\x80é`);
  assert.equal(showBytes(base64(" a b ")), String.raw`\x20a b\x20`);
  assert.equal(showBytes(base64("a\nb\r"), true), "a\nb\\x0d");
});

test("what is shown can be typed back, for any bytes", () => {
  const tricky = [0x00, 0x34, 0x5c, 0x78, 0x80, 0xa0, 0xbd, 0xbf, 0xc2, 0xe2, 0xef, 0xf0, 0xff];
  for (let number = 0; number < tricky.length ** 4; number++) {
    const bytes = [0, 1, 2, 3].map((place) => tricky[Math.floor(number / 13 ** place) % 13]);
    assert.equal(parseBytes(showBytes(base64(bytes))), base64(bytes));
  }
  assert.equal(parseBytes(String.raw`C:\dir\xZZ\xFF`), base64("C:\\dir\\xZZ\xff", "latin1"));
});

test("a hex dump has offsets and a margin", () => {
  assert.deepEqual(hexDump(base64("0123456789abcdef\n")).split("\n"), [
    "000000  30 31 32 33 34 35 36 37 38 39 61 62 63 64 65 66  0123456789abcdef",
    `000010  ${"0a".padEnd(47)}  .`,
  ]);
});

test("a bound is in the keyspace with the longest prefix", () => {
  const keyspaces = [
    { name: "v1.default", prefix: "" },
    { name: "logins", prefix: base64("r\0\0\x10") },
  ];
  assert.deepEqual(locate(base64("r\0\0\x10k"), keyspaces), {
    keyspace: "logins",
    key: base64("k"),
  });
  assert.deepEqual(locate(base64("rk"), keyspaces), { keyspace: "v1.default", key: base64("rk") });
});

test("numbers read well at the edges of their units", () => {
  assert.deepEqual([0, 999, 1024, 1023 * 1024].map(formatBytes), [
    "0 B",
    "999 B",
    "1 KiB",
    "1,023 KiB",
  ]);
  assert.deepEqual([40, 61_000, 3_601_000, 90_000_000].map(formatDuration), [
    "40 ms",
    "1 min 1 s",
    "1 h",
    "1 d 1 h",
  ]);
  assert.deepEqual([0.5, 1234, 123_456].map(formatRate), ["0.5/s", "1,234/s", "123K/s"]);
});
