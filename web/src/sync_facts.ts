// What the record of a sync from MySQL tells people.
import type { Schema } from "./api.ts";
import { formatCount, plural } from "./format.ts";

type Sync = Schema["Sync"];

const PHASES = { connecting: "Connecting", copying: "Copying", following: "Following" };

export const copiedTables = (source: Schema["SyncSource"]) => source.tables - source.tables_to_copy;

/** Such as "Copying · 2 of 5 tables copied · 1,200 rows read". Only a running sync has a phase. */
export function progressOf(state: Sync["state"], source: Schema["SyncSource"]): string {
  const facts = state === "running" ? [PHASES[source.phase]] : [];
  // Until it has connected, it does not know its tables.
  if (source.tables > 0 || source.phase !== "connecting") {
    facts.push(`${formatCount(copiedTables(source))} of ${plural(source.tables, "table")} copied`);
  }
  if (state === "running" && source.phase === "copying") {
    facts.push(`${plural(source.copied_rows, "row")} read`);
  }
  return facts.join(" · ");
}

/** None for one that has failed, whose state does not tell whether it is paused. */
export function switchFor(state: Sync["state"]): "pause" | "resume" | undefined {
  if (state === "failed") return undefined;
  return state === "paused" || state === "pausing" ? "resume" : "pause";
}
