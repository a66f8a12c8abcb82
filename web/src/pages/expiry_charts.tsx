import type { Schema } from "../api.ts";
import { formatBytes, formatDuration } from "../format.ts";
import { Chart, type Line } from "../parts/chart.tsx";
import { Card } from "../parts/layout.tsx";
import { addKeyspaces, increments, type Timeline } from "../series.ts";
import { SERIES_COLOURS, seriesColour } from "../theme.ts";

type Forecast = Schema["Forecast"];

const REST_COLOUR = "absent";

// By name, so that a keyspace keeps its colour when another outgrows it.
const coloured = (forecast: Forecast) =>
  forecast.keyspaces
    .slice(0, SERIES_COLOURS)
    .map(({ name }) => name)
    .sort()
    .sort((a, b) => Number(a.startsWith("(")) - Number(b.startsWith("(")));

export function colourOf(keyspace: string, forecast: Forecast): string {
  const index = coloured(forecast).indexOf(keyspace);
  return index < 0 ? REST_COLOUR : seriesColour(index);
}

const timesOf = (forecast: Forecast) => forecast.after_ms.map((after) => forecast.now_ms + after);

export function BytesChart({ timeline }: { timeline: Timeline }) {
  const area = (label: string, kind: "live" | "dead" | "overdue"): Line => ({
    label,
    colour: kind,
    look: "area",
    values: timeline.total((point) => point[`${kind}_bytes`]),
  });
  const lines = [area("Live", "live"), area("Dead", "dead"), area("Overdue", "overdue")];
  return (
    <Card title="Live, dead and overdue">
      <Chart times={timeline.times} lines={lines} format={formatBytes} ofBytes />
    </Card>
  );
}

export function ExpiringChart({ forecast, keyspace }: { forecast: Forecast; keyspace?: string }) {
  const names = keyspace ? [keyspace] : coloured(forecast);
  const parts = Map.groupBy(forecast.keyspaces, ({ name }) => (names.includes(name) ? name : ""));
  const lines = [...names, ...(keyspace ? [] : [""])]
    .map((name) => ({
      label: name || "the rest",
      colour: colourOf(name, forecast),
      values: increments(addKeyspaces(name, parts.get(name) ?? []).expiring_bytes),
    }))
    .filter(({ values }) => values.some((bytes) => bytes > 0));
  const step = formatDuration(forecast.after_ms[1] ?? 0);
  return (
    <Card title="What expires" hint={lines.length ? `in each ${step}` : "nothing, this far ahead"}>
      <Chart times={timesOf(forecast)} lines={lines} format={formatBytes} ofBytes stacked />
    </Card>
  );
}

export function DiskChart({ timeline, forecast }: { timeline: Timeline; forecast: Forecast }) {
  const past = timeline.times.filter((time) => time < forecast.now_ms);
  const used = timeline.total((point) => point.disk_bytes).slice(0, past.length);
  const ahead = (values: number[]) => [...past.map(() => null), ...values];
  const lines: Line[] = [
    {
      label: "Used",
      colour: "series-2",
      look: "area",
      values: [...used, ...forecast.least_disk_bytes.map((bytes, step) => (step ? null : bytes))],
    },
    {
      label: "At most",
      colour: "accent",
      look: "dashed",
      values: ahead(forecast.most_disk_bytes),
    },
    {
      label: "If writes stop",
      colour: "muted",
      look: "dashed",
      values: ahead(forecast.least_disk_bytes),
    },
  ];
  const times = [...past, ...timesOf(forecast)];
  return (
    <Card title="Disk" hint="past and forecast, of all keyspaces">
      <Chart times={times} lines={lines} format={formatBytes} ofBytes band={[1, 2]} />
    </Card>
  );
}

export function FlowChart({ timeline }: { timeline: Timeline }) {
  const line = (label: string, colour: string, kind: "written" | "reclaimed" | "rewritten") => ({
    label,
    colour,
    values: timeline.integral((point) => point.flow?.[`${kind}_bytes_per_second`]),
  });
  const lines = [
    line("Written by clients", "series-2", "written"),
    line("Freed", "live", "reclaimed"),
    line("Rewritten to free it", "series-4", "rewritten"),
  ];
  return (
    <Card title="What reclaim costs" hint="running totals, of all keyspaces">
      <Chart times={timeline.times} lines={lines} format={formatBytes} ofBytes />
    </Card>
  );
}
