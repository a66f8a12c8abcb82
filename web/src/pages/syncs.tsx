import { answerTo, api, type Schema } from "../api.ts";
import { reveal } from "../bytes.ts";
import { formatCount, formatDuration, formatMoment } from "../format.ts";
import { Card, Table } from "../parts/layout.tsx";
import { Failure, Prose } from "../parts/text.tsx";
import { usePoll } from "../poll.ts";
import { type Choices, linkTo } from "../route.ts";
import { copiedTables, progressOf } from "../sync_facts.ts";
import { SyncSwitch } from "./sync_switch.tsx";
import { SyncTables } from "./sync_tables.tsx";

type Sync = Schema["Sync"];
type Source = Schema["SyncSource"];

const STATES = {
  running: ["Running", "good"],
  pausing: ["Pausing", "offline"],
  paused: ["Paused", "offline"],
  stopped: ["Stopped", "tombstone"],
  failed: ["Failed", "bad"],
} as const;

const SOURCE_HEADS = ["Source", "Progress", "Position", ">Lag", ">Changes"];

const listSyncs = async () => (await answerTo(api.GET("/syncs"))).syncs;

export function Syncs({ choices }: { choices: Choices }) {
  const { data: syncs, error } = usePoll(listSyncs, 1000);
  const opened = syncs?.find(({ name }) => name === choices.sync);
  return (
    <>
      <Card title="Syncs" hint="live copies of MySQL tables">
        <Failure error={error} />
        {syncs?.length === 0 && (
          <p class="empty">
            No syncs yet. Try <code>ebbkv sync --from mysql://USER@HOST</code>.
          </p>
        )}
        {!!syncs?.length && (
          <div class="syncs">
            <Table heads={["Sync", "State", ...SOURCE_HEADS, "_Actions"]}>
              {syncs.map((sync) => (
                <Rows key={sync.name} sync={sync} />
              ))}
            </Table>
          </div>
        )}
      </Card>
      {opened && <SyncTables key={opened.name} sync={opened} after={choices.after} />}
    </>
  );
}

/** One for each source, and one for the error. */
function Rows({ sync }: { sync: Sync }) {
  const [first, ...others] = sync.sources;
  const span = 1 + others.length;
  return (
    <>
      <tr>
        <th scope="row" rowSpan={span} class="wraps">
          {sync.name}
          <div class="hint">into {reveal(sync.keyspace)}</div>
        </th>
        <td rowSpan={span} class="wraps">
          <span class={`badge ${STATES[sync.state][1]}`}>{STATES[sync.state][0]}</span>
          <div class="hint">
            {sync.state === "stopped" || sync.state === "failed" ? (
              `last heard ${formatMoment(sync.updated_ms)}`
            ) : (
              <bdi>{reveal(sync.process)}</bdi>
            )}
          </div>
        </td>
        {first ? (
          <SourceCells state={sync.state} source={first} />
        ) : (
          <td colSpan={SOURCE_HEADS.length} class="hint">
            No report yet
          </td>
        )}
        <td rowSpan={span} class="number">
          <a href={linkTo("jobs", { sync: sync.name })} aria-label={`Tables of ${sync.name}`}>
            Tables
          </a>
          <SyncSwitch sync={sync} />
        </td>
      </tr>
      {others.map((source) => (
        <tr key={source.name} class="further">
          <SourceCells state={sync.state} source={source} />
        </tr>
      ))}
      {sync.error && (
        <tr class="error">
          <td colSpan={SOURCE_HEADS.length + 3} class="wraps">
            <p class="notice">
              <Prose text={`sync ${sync.name} failed: ${sync.error}`} />
            </p>
          </td>
        </tr>
      )}
    </>
  );
}

function SourceCells({ state, source }: { state: Sync["state"]; source: Source }) {
  return (
    <>
      <td class="wraps place">
        <bdi>{source.name || reveal(source.address)}</bdi>
        {source.name && <div class="hint">{reveal(source.address)}</div>}
      </td>
      <td class="wraps">
        {source.tables_to_copy > 0 && (
          <progress value={copiedTables(source)} max={source.tables} aria-label="Tables copied" />
        )}{" "}
        {progressOf(state, source)}
        {source.trouble && (
          <div class="hint">
            <Prose text={`held up: ${source.trouble}`} />
          </div>
        )}
      </td>
      <td class="wraps place">
        <bdi>{reveal(source.position)}</bdi>
        {source.gtid && (
          <div class="hint gtid" title={source.gtid}>
            GTID {reveal(source.gtid)}
          </div>
        )}
      </td>
      <td class="number">{formatDuration(source.lag_ms)}</td>
      <td class="number">{formatCount(source.rows)}</td>
    </>
  );
}
