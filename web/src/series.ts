// Joins what the nodes have said into the lines of charts.
import type { Schema } from "./api.ts";
import { sum } from "./format.ts";

export type Point = Schema["Point"];
export type Values = (number | null)[];

// Nodes sample at slightly different moments, and a busy one may miss a step.
const CARRIED_STEPS = 3;

/** The answers of those nodes that gave one. */
export const answersIn = <T>(reply?: { nodes: { id: number; answer?: T }[] }) =>
  reply?.nodes.flatMap(({ id, answer }) => (answer ? [{ id, ...answer }] : [])) ?? [];

/** Several nodes' histories on one time axis. */
export class Timeline {
  readonly times: number[];
  private readonly histories: Schema["History"][];
  private readonly nodes: (Point | undefined)[][];

  constructor(histories: Schema["History"][]) {
    this.histories = histories;
    const times = histories.flatMap(({ points }) => points.map((point) => point.time_ms));
    this.times = [...new Set(times)].sort((a, b) => a - b);
    this.nodes = histories.map(({ points, step_ms }) => {
      let next = 0;
      return this.times.map((time) => {
        while ((points[next]?.time_ms ?? Infinity) <= time) next++;
        const near = points[Math.max(0, next - 1)];
        return near && Math.abs(time - near.time_ms) <= CARRIED_STEPS * step_ms ? near : undefined;
      });
    });
  }

  /** Whether the history at that index lacks a stretch, as before its node last started. */
  hasGaps(index: number): boolean {
    return this.nodes[index]?.includes(undefined) ?? true;
  }

  /** Of the history at that index. */
  of(index: number, pick: (point: Point) => number | null | undefined): Values {
    return this.nodes[index]?.map((point) => (point && pick(point)) ?? null) ?? [];
  }

  total(pick: (point: Point) => number | null | undefined): Values {
    const lines = this.nodes.map((_, index) => this.of(index, pick));
    return this.times.map((_, step) => {
      const known = lines.flatMap((line) => line[step] ?? []);
      return known.length ? sum(known) : null;
    });
  }

  /** The running total of a rate per second, which holds since its node's point before. */
  integral(pick: (point: Point) => number | undefined): number[] {
    const added = new Map<number, number>();
    for (const { points } of this.histories) {
      points.forEach((point, step) => {
        const seconds = (point.time_ms - (points[step - 1] ?? point).time_ms) / 1000;
        added.set(point.time_ms, (added.get(point.time_ms) ?? 0) + seconds * (pick(point) ?? 0));
      });
    }
    let total = 0;
    return this.times.map((time) => (total += added.get(time) ?? 0));
  }
}

export const addLists = (lists: number[][]) =>
  lists[0]?.map((_, step) => sum(lists.map((list) => list[step] ?? 0))) ?? [];

export function addKeyspaces(name: string, parts: Schema["KeyspaceForecast"][]) {
  return {
    name,
    live_bytes: sum(parts.map((part) => part.live_bytes)),
    dead_bytes: sum(parts.map((part) => part.dead_bytes)),
    overdue_bytes: sum(parts.map((part) => part.overdue_bytes)),
    expiring_bytes: addLists(parts.map((part) => part.expiring_bytes)),
  };
}

/** The forecast of several nodes together. */
export function addForecasts(forecasts: Schema["Forecast"][]): Schema["Forecast"] {
  const parts = forecasts.flatMap((forecast) => forecast.keyspaces);
  return {
    now_ms: forecasts[0]?.now_ms ?? 0,
    after_ms: forecasts[0]?.after_ms ?? [],
    least_disk_bytes: addLists(forecasts.map((forecast) => forecast.least_disk_bytes)),
    most_disk_bytes: addLists(forecasts.map((forecast) => forecast.most_disk_bytes)),
    keyspaces: [...Map.groupBy(parts, (part) => part.name)]
      .map(([name, same]) => addKeyspaces(name, same))
      .sort((a, b) => b.live_bytes + b.dead_bytes - a.live_bytes - a.dead_bytes),
  };
}

/** What each step adds to a running total. */
export const increments = (totals: number[]) =>
  totals.map((total, step) => total - (totals[step - 1] ?? total));
