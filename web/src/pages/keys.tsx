import { useCallback, useEffect, useState } from "preact/hooks";
import { answerTo, api, DEFAULT_KEYSPACE, listKeyspaces } from "../api.ts";
import { parseBytes, showBytes } from "../bytes.ts";
import { formatBytes } from "../format.ts";
import { Card, type Option, Select, Table } from "../parts/layout.tsx";
import { Bytes, Failure } from "../parts/text.tsx";
import { usePoll } from "../poll.ts";
import { choose } from "../route.ts";
import { formatTtl, KeyDialog, useElapsed } from "./key_dialog.tsx";
import type { PageProps } from "./page.ts";

export function Keys({
  choices: { keyspace = DEFAULT_KEYSPACE, prefix = "", from = "" },
}: PageProps) {
  const keyspaces = usePoll(listKeyspaces, 10_000).data ?? [];
  const [typed, setTyped] = useState(prefix);
  useEffect(() => setTyped(prefix), [prefix]);
  const [opened, setOpened] = useState<string>();

  const ask = useCallback(async () => {
    const askedAt = performance.now();
    const body = { keyspace, prefix: parseBytes(prefix), from: parseBytes(from) };
    return { askedAt, ...(await answerTo(api.POST("/keys/scan", { body }))) };
  }, [keyspace, prefix, from]);
  const { data: page, error } = usePoll(ask, 3000);
  const elapsed = useElapsed(page?.askedAt);
  // An expired key is not shown, even between two answers.
  const entries = page?.entries.filter((entry) => (entry.ttl_ms ?? Infinity) > elapsed) ?? [];
  const next = page?.next;

  return (
    <>
      <form
        class="filters"
        role="search"
        onSubmit={(event) => {
          event.preventDefault();
          choose({ prefix: typed, from: "" });
        }}
      >
        <Select
          label="Keyspace"
          value={keyspace}
          options={keyspaces.map(({ name }): Option => [
            name,
            name === DEFAULT_KEYSPACE ? `${name} (Redis 0)` : name,
          ])}
          onChange={(keyspace) => choose({ keyspace, prefix: typed, from: "" })}
        />
        <label class="field">
          Prefix
          <input
            class="bytes"
            size={36}
            spellcheck={false}
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        </label>
        <button class="primary">Browse</button>
        <span class="hint">
          Write any byte as <code>\x00</code>, and a backslash as <code>\\</code>.
        </span>
      </form>
      {error?.status !== 0 && <Failure error={error} />}
      <Card
        title="Keys"
        hint={
          from && (
            <>
              from <Bytes base64={parseBytes(from)} />
            </>
          )
        }
        tools={
          <>
            <button aria-disabled={!from} onClick={() => choose({ from: "" })}>
              First page
            </button>
            <button aria-disabled={!next} onClick={() => next && choose({ from: showBytes(next) })}>
              Next page
            </button>
          </>
        }
      >
        <div class="keys">
          <Table heads={["Key", "Value", ">Size", ">TTL left"]}>
            {entries.map((entry) => (
              <tr key={entry.key}>
                <th scope="row">
                  <button class="link" aria-haspopup="dialog" onClick={() => setOpened(entry.key)}>
                    {entry.key ? <Bytes base64={entry.key} /> : "(the empty key)"}
                  </button>
                </th>
                <td>
                  <Bytes base64={entry.value} />
                </td>
                <td class="number">{formatBytes(entry.value_bytes)}</td>
                <td class="number">{formatTtl(entry, elapsed)}</td>
              </tr>
            ))}
          </Table>
        </div>
        {!page && !error && <p class="empty">Loading…</p>}
        {page && entries.length === 0 && (
          <p class="empty">
            {next ? "Only expired keys so far. Go on to the next page." : "No keys here."}
          </p>
        )}
      </Card>
      {opened !== undefined && (
        <KeyDialog keyspace={keyspace} name={opened} onClose={() => setOpened(undefined)} />
      )}
    </>
  );
}
