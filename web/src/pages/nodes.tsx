import { answerTo, api, type Cluster, type Node } from "../api.ts";
import { reveal } from "../bytes.ts";
import * as format from "../format.ts";
import { Action } from "../parts/action.tsx";
import { Card, State, Swatch, Table } from "../parts/layout.tsx";
import { seriesColour } from "../theme.ts";

const HEADS = ["Node", "State", "Version", "Labels", ">Leads", "Disk", ">Requests", ">Latency"];

export function Nodes({ cluster }: { cluster: Cluster }) {
  return (
    <Card title="Nodes">
      <Table heads={[...HEADS, "_Actions"]}>
        {cluster.nodes.map((node) => (
          <tr key={node.id}>
            <th scope="row">
              <Swatch colour={seriesColour(node.id - 1)} /> Node {node.id}
              <div class="hint">{node.address || node.http_address}</div>
            </th>
            <td>
              <State node={node} />
              {node.answer && (
                <div class="hint">
                  for {format.formatDuration(1000 * Math.max(1, node.answer.status.uptime_seconds))}
                </div>
              )}
            </td>
            <td>{node.answer?.status.version}</td>
            <td class="wraps">
              {Object.entries(node.labels).map(([name, value]) => (
                <span key={name} class="chip">
                  {reveal(`${name}=${value}`)}
                </span>
              ))}
            </td>
            <td class="number">
              {format.formatCount(node.leaders)}
              <div class="hint">of {format.plural(node.replicas, "replica")}</div>
            </td>
            {node.answer ? (
              <Measures {...node.answer} />
            ) : (
              <td colSpan={3} class="hint wraps">
                {node.error && `No report: ${node.error}`}
              </td>
            )}
            <td class="number">
              {!cluster.alone && (node.state === "up" || node.state === "down") && (
                <Drain node={node} />
              )}
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Measures({ status, traffic }: NonNullable<Node["answer"]>) {
  const { disk_free_bytes: free, disk_capacity_bytes: capacity } = status;
  return (
    <>
      <td>
        {format.formatBytes(status.disk_bytes)}
        <div class="hint">
          <progress value={capacity - free} max={capacity} aria-label="File system in use" />{" "}
          {format.formatBytes(free)} free
        </div>
      </td>
      <td class="number">{format.formatRate(traffic.requests_per_second)}</td>
      <td class="number">
        {traffic.latency_p50_ms === null ? "–" : format.formatLatency(traffic.latency_p50_ms)}
        {traffic.latency_p99_ms !== null && (
          <div class="hint">p99 {format.formatLatency(traffic.latency_p99_ms)}</div>
        )}
      </td>
    </>
  );
}

function Drain({ node: { id, replicas } }: { node: Node }) {
  const run = async () => {
    await answerTo(api.POST("/nodes/{id}/drain", { params: { path: { id } } }));
    return `Node ${id} is being drained.`;
  };
  return (
    <Action verb="Drain" question={`Drain node ${id}?`} dangerous run={run}>
      <p>
        Its {format.plural(replicas, "replica")} will move to the other nodes. It is then removed
        from the cluster, and its process ends. This cannot be undone.
      </p>
    </Action>
  );
}
