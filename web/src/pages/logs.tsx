import { useCallback } from "preact/hooks";
import { answerTo, api } from "../api.ts";
import { reveal } from "../bytes.ts";
import { formatClock } from "../format.ts";
import { Card, nodeOptions, Select } from "../parts/layout.tsx";
import { usePoll } from "../poll.ts";
import { choose } from "../route.ts";
import { answersIn } from "../series.ts";
import type { PageProps } from "./page.ts";

const MAX_LINES = 500;
const LEVELS = [
  ["", "All"],
  ["trouble", "Warnings and errors"],
] as const;

export function Logs({ cluster, choices: { node = "", level = "" } }: PageProps) {
  const ask = useCallback(() => {
    const query = node ? { node: Number(node), lines: MAX_LINES } : {};
    return answerTo(api.GET("/logs", { params: { query } }));
  }, [node]);
  const { data, error } = usePoll(ask, 2000);
  const lines = answersIn(data)
    .flatMap(({ id, lines }) => lines.map((line) => ({ id, ...line })))
    .filter((line) => !level || line.level === "warning" || line.level === "error")
    .reverse()
    .sort((a, b) => b.time_ms - a.time_ms)
    .slice(0, MAX_LINES);
  const silent = data?.nodes.filter((one) => !one.answer).map(({ id }) => id) ?? [];

  return (
    <Card
      title="Log"
      hint={silent.length ? `without node ${silent.join(" and ")}` : "newest first"}
      tools={
        <>
          <Select
            label="Of"
            value={node}
            options={nodeOptions(cluster)}
            onChange={(node) => choose({ node })}
          />
          <Select
            label="Lines"
            value={level}
            options={LEVELS}
            onChange={(level) => choose({ level })}
          />
        </>
      }
    >
      <ol class="log" tabIndex={0} aria-label="Log lines">
        {lines.map((line, index) => (
          <li key={index} class={line.level}>
            <time title={new Date(line.time_ms).toISOString()}>{formatClock(line.time_ms)}</time>
            <span>node {line.id}</span>
            <span class="level">{line.level}</span>
            <bdi>{reveal(line.message, true)}</bdi>
          </li>
        ))}
        {lines.length === 0 && <li class="empty">{error?.message ?? "No such lines."}</li>}
      </ol>
    </Card>
  );
}
