import { useMemo } from "preact/hooks";
import { answerTo, api, type Cluster, membersOf } from "../api.ts";
import { formatBytes, formatCount, formatLatency, formatRate, sum } from "../format.ts";
import { Chart } from "../parts/chart.tsx";
import { Card, Tile } from "../parts/layout.tsx";
import { usePoll } from "../poll.ts";
import { answersIn, type Point, Timeline } from "../series.ts";
import { seriesColour } from "../theme.ts";
import { Logs } from "./logs.tsx";
import { Nodes } from "./nodes.tsx";
import type { PageProps } from "./page.ts";
import { Problems } from "./problems.tsx";

export function Overview({ cluster, choices }: PageProps) {
  return (
    <>
      <Problems problems={cluster.problems} />
      <Totals cluster={cluster} />
      <Nodes cluster={cluster} />
      <Traffic />
      <Logs cluster={cluster} choices={choices} />
    </>
  );
}

function Totals({ cluster }: { cluster: Cluster }) {
  const members = membersOf(cluster);
  const up = members.filter((node) => node.silent_ms === 0).length;
  const answers = members.flatMap((node) => node.answer ?? []);
  const latencies = answers.flatMap(({ traffic }) => traffic.latency_p99_ms ?? []);
  const total = (name: "live_bytes" | "dead_bytes" | "disk_bytes") =>
    formatBytes(sum(answers.map(({ status }) => status[name])));
  return (
    <dl class="tiles">
      <Tile
        name="Nodes up"
        value={`${up} of ${members.length}`}
        hint={
          cluster.alone ? "alone, without Raft" : `with ${formatCount(cluster.regions)} regions`
        }
        bad={up < members.length}
      />
      <Tile
        name="Requests"
        value={formatRate(sum(answers.map(({ traffic }) => traffic.requests_per_second)))}
        hint="Redis, RawKV and TxnKV"
      />
      <Tile
        name="Latency, p99"
        value={latencies.length ? formatLatency(Math.max(...latencies)) : "–"}
        hint="on the slowest node"
      />
      <Tile
        name="Live data"
        value={total("live_bytes")}
        hint={
          answers.length < members.length
            ? `on ${answers.length} of ${members.length} nodes`
            : "over all replicas"
        }
      />
      <Tile name="On disk" value={total("disk_bytes")} hint={`${total("dead_bytes")} is dead`} />
    </dl>
  );
}

const getHistory = () => answerTo(api.GET("/history"));

function Traffic() {
  const { data } = usePoll(getHistory, 2000);
  const [histories, timeline] = useMemo(() => {
    const answers = answersIn(data);
    return [answers, new Timeline(answers)];
  }, [data]);
  const chart = (pick: (point: Point) => number | null | undefined) => ({
    times: timeline.times,
    height: 150,
    lines: histories.map(({ id }, index) => ({
      label: `Node ${id}`,
      colour: seriesColour(id - 1),
      values: timeline.of(index, pick),
    })),
  });
  return (
    <div class="pair">
      <Card title="Requests" hint="by the node that clients asked">
        <Chart {...chart((point) => point.traffic?.requests_per_second)} format={formatRate} />
      </Card>
      <Card title="Latency, p99">
        <Chart {...chart((point) => point.traffic?.latency_p99_ms)} format={formatLatency} />
      </Card>
    </div>
  );
}
