import { answerTo, api, type Node, type Schema } from "../api.ts";
import { formatBytes, formatDuration, plural } from "../format.ts";
import { Action } from "../parts/action.tsx";
import { Card, State, Table } from "../parts/layout.tsx";
import { Prose } from "../parts/text.tsx";

type Status = Schema["Status"];

const HEADS = ["Node", "State", ">Live", ">Dead", ">Overdue", ">Freed", ">Rewritten", ">Time"];

export const isLate = (status: Status) =>
  status.problems.some(({ kind }) => kind === "reclaim_overdue");

export function Reclaim({ nodes }: { nodes: Node[] }) {
  return (
    <Card title="Reclaim" hint="its gain and cost since each node started, and what blocks it">
      <Table heads={[...HEADS, "_Actions"]}>
        {nodes.map((node) => (
          <tr key={node.id}>
            <th scope="row">Node {node.id}</th>
            {node.answer ? (
              <Figures id={node.id} status={node.answer.status} />
            ) : (
              <td colSpan={HEADS.length}>
                <State node={node} /> <span class="hint">No report</span>
              </td>
            )}
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Figures({ id, status }: { id: number; status: Status }) {
  const { reclaim } = status;
  const run = async () => {
    await answerTo(api.POST("/nodes/{id}/reclaim", { params: { path: { id } } }));
    return `Node ${id} has begun to reclaim.`;
  };
  return (
    <>
      <td class="wraps">
        <Verdict status={status} />
        <div class="hint">
          {reclaim.blocker ? <Prose text={`held up: ${reclaim.blocker}`} /> : "Nothing blocks it."}
        </div>
      </td>
      <td class="number">{formatBytes(status.live_bytes)}</td>
      <td class="number">{formatBytes(status.dead_bytes)}</td>
      <td class="number">
        {formatBytes(status.overdue_bytes)}
        <div class="hint">{formatBytes(status.allowed_overdue_bytes)} allowed</div>
      </td>
      <td class="number">{formatBytes(reclaim.reclaimed_bytes)}</td>
      <td class="number">
        {formatBytes(reclaim.rewritten_bytes)}
        {reclaim.reclaimed_bytes > 0 && (
          <div class="hint">
            {(reclaim.rewritten_bytes / reclaim.reclaimed_bytes).toFixed(2)} per byte freed
          </div>
        )}
      </td>
      <td class="number">
        {formatDuration(reclaim.busy_ms)}
        <div class="hint">in {plural(reclaim.jobs, "job")}</div>
      </td>
      <td class="number">
        <Action verb="Reclaim now" question={`Reclaim now on node ${id}?`} run={run}>
          <p>
            It frees its {formatBytes(status.dead_bytes)} of dead data without waiting for the
            deadline. That may rewrite all of its {formatBytes(status.live_bytes)} of live data, and
            slow requests meanwhile. No live key is lost.
          </p>
        </Action>
      </td>
    </>
  );
}

function Verdict({ status }: { status: Status }) {
  if (status.reclaim.hurried) return <span class="badge offline">Reclaiming now</span>;
  if (!isLate(status)) return <span class="badge good">On time</span>;
  return <span class="badge bad">Late by {formatDuration(status.reclaim.oldest_overdue_ms)}</span>;
}
