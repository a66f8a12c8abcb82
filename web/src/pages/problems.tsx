import type { Schema } from "../api.ts";
import { Prose } from "../parts/text.tsx";

const HEADLINES: Record<string, string> = {
  node_down: "is down",
  node_unreported: "does not report",
  disk_low: "is short of disk",
  disk_full: "has a full disk",
  storage_error: "has a failed disk",
  reclaim_overdue: "is late with reclaim",
  clock_ahead: "has a clock that is ahead",
  clock_behind: "has a clock that is behind",
  feed: "has a change feed that is behind",
};

export function Problems({ problems }: { problems: Schema["Problem"][] }) {
  if (problems.length === 0) return null;
  return (
    <ul class="problems" aria-label="Problems">
      {problems.map(({ node, kind, message }, index) => {
        const [cause = "", ...remedy] = message.split("; ");
        return (
          <li key={index} class="notice bad">
            <strong>
              {node ? `Node ${node}` : "The cluster"} {HEADLINES[kind] ?? "needs attention"}.
            </strong>{" "}
            <Prose text={cause} />
            {remedy.length > 0 && (
              <div class="remedy">
                <Prose text={remedy.join("; ")} />
              </div>
            )}
          </li>
        );
      })}
    </ul>
  );
}
