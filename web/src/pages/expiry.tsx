import { useCallback, useMemo } from "preact/hooks";
import { answerTo, api, membersOf, type Node, type Schema } from "../api.ts";
import { formatBytes, formatDuration, sum } from "../format.ts";
import { Card, nodeOptions, type Option, Select, Swatch, Table, Tile } from "../parts/layout.tsx";
import { Failure } from "../parts/text.tsx";
import { usePoll } from "../poll.ts";
import { choose, linkTo } from "../route.ts";
import { addForecasts, addKeyspaces, answersIn, Timeline } from "../series.ts";
import { BytesChart, colourOf, DiskChart, ExpiringChart, FlowChart } from "./expiry_charts.tsx";
import type { PageProps } from "./page.ts";
import { isLate, Reclaim } from "./reclaim.tsx";

// It has no history of its own.
const SUM_OF_SMALLER = "(smaller)";
const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const PAST = [10 * MINUTE, 60 * MINUTE, DAY];
const AHEAD = [...PAST, 7 * DAY, 30 * DAY];

const spanOptions = (spans: number[]) =>
  spans.map((span): Option => [`${span}`, formatDuration(span)]);
const spanIn = (spans: number[], choice?: string) =>
  spans.find((span) => `${span}` === choice) ?? 10 * MINUTE;

export function Expiry({ cluster, choices }: PageProps) {
  const node = choices.node ? Number(choices.node) : undefined;
  const { keyspace } = choices;
  const past = spanIn(PAST, choices.past);
  const ahead = spanIn(AHEAD, choices.ahead);

  const askHistory = useCallback(
    () => answerTo(api.GET("/history", { params: { query: { node, keyspace, span_ms: past } } })),
    [node, keyspace, past],
  );
  const askForecast = useCallback(
    () => answerTo(api.GET("/forecast", { params: { query: { node, span_ms: ahead } } })),
    [node, ahead],
  );
  const histories = usePoll(askHistory, 2000).data;
  const { data: forecasts, error } = usePoll(askForecast, 2000);
  const timeline = useMemo(() => new Timeline(answersIn(histories)), [histories]);
  const forecast = useMemo(() => addForecasts(answersIn(forecasts)), [forecasts]);

  const nodes = membersOf(cluster).filter(({ id }) => id === (node ?? id));
  const silent = forecasts?.nodes.filter((one) => !one.answer).map(({ id }) => id) ?? [];
  const partial = answersIn(histories)
    .filter((_, index) => timeline.hasGaps(index))
    .map(({ id }) => id);
  const chosen = forecast.keyspaces.filter(({ name }) => name === (keyspace ?? name));
  const names = forecast.keyspaces
    .map(({ name }) => name)
    .filter((name) => name !== SUM_OF_SMALLER)
    .sort();

  return (
    <>
      <div class="filters">
        <Select
          label="Node"
          value={choices.node ?? ""}
          options={nodeOptions(cluster)}
          onChange={(node) => choose({ node })}
        />
        <Select
          label="Keyspace"
          value={keyspace ?? ""}
          options={[["", "All keyspaces"], ...names.map((name): Option => [name, name])]}
          onChange={(keyspace) => choose({ keyspace })}
        />
        <Select
          label="Past"
          value={`${past}`}
          options={spanOptions(PAST)}
          onChange={(past) => choose({ past })}
        />
        <Select
          label="Ahead"
          value={`${ahead}`}
          options={spanOptions(AHEAD)}
          onChange={(ahead) => choose({ ahead })}
        />
        {silent.length > 0 && <span class="badge bad">Without node {silent.join(" and ")}</span>}
        {partial.length > 0 && (
          <span class="badge offline">Part of the past lacks node {partial.join(" and ")}</span>
        )}
        <span class="hint">Estimates, in which each replica counts.</span>
      </div>
      {error?.status !== 0 && <Failure error={error} />}
      {forecasts && <Totals usage={addKeyspaces("", chosen)} nodes={nodes} ahead={ahead} />}
      <div class="pair">
        <BytesChart timeline={timeline} />
        <ExpiringChart forecast={forecast} keyspace={keyspace} />
        <DiskChart timeline={timeline} forecast={forecast} />
        <FlowChart timeline={timeline} />
      </div>
      <Reclaim nodes={nodes} />
      <Card title="Keyspaces" hint="largest first">
        <Table
          heads={["Keyspace", ">Live", ">Dead", ">Overdue", `>Expires in ${formatDuration(ahead)}`]}
        >
          {forecast.keyspaces.map((one) => (
            <tr key={one.name}>
              <th scope="row">
                <Swatch colour={colourOf(one.name, forecast)} />{" "}
                {one.name === SUM_OF_SMALLER ? (
                  one.name
                ) : (
                  <a href={linkTo("expiry", { ...choices, keyspace: one.name })}>{one.name}</a>
                )}
              </th>
              <td class="number">{formatBytes(one.live_bytes)}</td>
              <td class="number">{formatBytes(one.dead_bytes)}</td>
              <td class="number">{formatBytes(one.overdue_bytes)}</td>
              <td class="number">{formatBytes(one.expiring_bytes.at(-1) ?? 0)}</td>
            </tr>
          ))}
        </Table>
        {forecasts && forecast.keyspaces.length === 0 && <p class="empty">Nothing is stored.</p>}
      </Card>
    </>
  );
}

interface TotalsProps {
  usage: Schema["KeyspaceForecast"];
  nodes: Node[];
  ahead: number;
}

function Totals({ usage, nodes, ahead }: TotalsProps) {
  const statuses = nodes.flatMap((node) => node.answer?.status ?? []);
  const allowed = sum(statuses.map((status) => status.allowed_overdue_bytes));
  const after = Math.max(0, ...statuses.map((status) => status.reclaim.after_ms));
  const expiring = usage.expiring_bytes.at(-1) ?? 0;
  return (
    <dl class="tiles">
      <Tile name="Live" value={formatBytes(usage.live_bytes)} hint="clients can read it" />
      <Tile
        name={`Expires in ${formatDuration(ahead)}`}
        value={formatBytes(expiring)}
        hint={`${Math.round((100 * expiring) / (usage.live_bytes || 1))}% of what is live`}
      />
      <Tile
        name="Dead"
        value={formatBytes(usage.dead_bytes)}
        hint="expired, deleted, overwritten"
      />
      <Tile
        name="Overdue"
        value={formatBytes(usage.overdue_bytes)}
        hint={`dead for ${formatDuration(after)}; ${formatBytes(allowed)} allowed`}
        bad={statuses.some(isLate)}
      />
      <Tile
        name="On disk"
        value={formatBytes(sum(statuses.map((status) => status.disk_bytes)))}
        hint="all keyspaces, and the logs"
      />
    </dl>
  );
}
