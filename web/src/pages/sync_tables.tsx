// Which keys each table of a sync becomes.
import { useCallback, useEffect, useRef } from "preact/hooks";
import { answerTo, api, DEFAULT_KEYSPACE, type Schema } from "../api.ts";
import { reveal } from "../bytes.ts";
import { Card, Table } from "../parts/layout.tsx";
import { Failure } from "../parts/text.tsx";
import { usePoll } from "../poll.ts";
import { choose, linkTo } from "../route.ts";

type Sync = Schema["Sync"];

const PAGE_SIZE = 50;
const STATES = { copying: ["To copy", "offline"], copied: ["Copied", "good"] } as const;

/** `after` is the `next` of the page before. */
export function SyncTables({ sync, after }: { sync: Sync; after?: string }) {
  const { name } = sync;
  const ask = useCallback(() => {
    const query = { name, after, limit: PAGE_SIZE };
    return answerTo(api.GET("/syncs/tables", { params: { query } }));
  }, [name, after]);
  const { data: page, error } = usePoll(ask, 2000);
  const next = page?.next;

  // It may open below the window's edge.
  const frame = useRef<HTMLDivElement>(null);
  const isLoaded = !!page;
  useEffect(() => frame.current?.scrollIntoView({ block: "nearest" }), [isLoaded]);

  return (
    <div ref={frame} class="syncs">
      <Card
        title={`Tables of ${name}`}
        hint="and the keys that their rows become"
        tools={
          <>
            <button aria-disabled={!after} onClick={() => choose({ after: "" })}>
              First page
            </button>
            <button aria-disabled={!next} onClick={() => next && choose({ after: next })}>
              Next page
            </button>
            <button onClick={() => choose({ sync: "", after: "" })}>Close</button>
          </>
        }
      >
        <Failure error={error} />
        {!!page?.tables.length && (
          <Table heads={["Table", "Source", "State", "Prefix", "Key columns", "Rules"]}>
            {page.tables.map((table) => (
              <Row
                key={[table.source, table.database, table.table].join("\0")}
                sync={sync}
                table={table}
              />
            ))}
          </Table>
        )}
        {!page && !error && <p class="empty">Loading…</p>}
        {page?.tables.length === 0 && (
          <p class="empty">{next ? "None so far. Go on to the next page." : "No tables here."}</p>
        )}
      </Card>
    </div>
  );
}

function Row({ sync, table }: { sync: Sync; table: Schema["SyncTable"] }) {
  const address = sync.sources.find(({ name }) => name === table.source)?.address ?? "";
  // As the page of keys takes them.
  const keyspace = sync.keyspace === "redis-0" ? DEFAULT_KEYSPACE : sync.keyspace;
  const prefix = reveal(table.prefix.replaceAll("\\", "\\\\"));
  return (
    <tr>
      <th scope="row" class="wraps">
        <bdi>{reveal(table.database)}</bdi>.<bdi>{reveal(table.table)}</bdi>
      </th>
      <td class="wraps">{table.source || reveal(address)}</td>
      <td>
        <span class={`badge ${STATES[table.state][1]}`}>{STATES[table.state][0]}</span>
      </td>
      <td class="wraps">
        {prefix && (
          <a href={linkTo("keys", { keyspace, prefix })}>
            <bdi class="bytes">{prefix}</bdi>
          </a>
        )}
        {table.merged && <div class="hint">merged with other tables</div>}
      </td>
      <td class="wraps">
        <Chips texts={table.key} />
      </td>
      <td class="wraps">
        <Chips texts={table.rules} />
      </td>
    </tr>
  );
}

const Chips = ({ texts }: { texts: string[] }) => (
  <>
    {texts.map((text, index) => (
      <bdi key={index} class="chip">
        {reveal(text)}
      </bdi>
    ))}
  </>
);
