import { useCallback, useEffect, useState } from "preact/hooks";
import { answerTo, api, type Schema } from "../api.ts";
import { hexDump } from "../bytes.ts";
import { formatBytes, formatDuration } from "../format.ts";
import { closeDialog, Dialog } from "../parts/dialog.tsx";
import { Select } from "../parts/layout.tsx";
import { Bytes, Failure } from "../parts/text.tsx";
import { usePoll } from "../poll.ts";

const MAX_SHOWN_BYTES = 64 * 1024;
const VIEWS = [
  ["text", "Text"],
  ["hex", "Hex"],
] as const;

/** The milliseconds since a reading of performance.now(), which it keeps up to date. */
export function useElapsed(since = 0): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), 500);
    return () => clearInterval(timer);
  }, []);
  return performance.now() - since;
}

export const formatTtl = ({ ttl_ms }: Schema["Entry"], elapsed: number) =>
  ttl_ms === null ? "no TTL" : formatDuration(1000 * Math.ceil((ttl_ms - elapsed) / 1000));

interface KeyDialogProps {
  keyspace: string;
  /** In base64. */
  name: string;
  onClose: () => void;
}

export function KeyDialog({ keyspace, name, onClose }: KeyDialogProps) {
  const [view, setView] = useState("text");
  const ask = useCallback(async () => {
    const askedAt = performance.now();
    const body = { keyspace, key: name, max_value_bytes: MAX_SHOWN_BYTES };
    return { askedAt, ...(await answerTo(api.POST("/keys/get", { body }))) };
  }, [keyspace, name]);
  const { data, error } = usePoll(ask, 3000);
  const elapsed = useElapsed(data?.askedAt);
  const expired = (data?.ttl_ms ?? Infinity) <= elapsed;
  const entry = error || expired ? undefined : data;

  return (
    <Dialog title={<Bytes base64={name} />} onClose={onClose}>
      <Failure error={error} />
      {expired && !error && <p>It has expired.</p>}
      {entry && (
        <>
          <p class="hint">
            {formatBytes(entry.value_bytes)}
            {entry.value_bytes > MAX_SHOWN_BYTES &&
              ` (${formatBytes(MAX_SHOWN_BYTES)} shown)`} · {formatTtl(entry, elapsed)}
            {entry.ttl_ms !== null && " left"}
          </p>
          <pre class="value" tabIndex={0} role="group" aria-label="Value">
            {view === "hex" ? hexDump(entry.value) : <Bytes base64={entry.value} keepLines />}
          </pre>
        </>
      )}
      <div class="tools">
        <Select label="Show as" value={view} options={VIEWS} onChange={setView} />
        <button onClick={(event) => closeDialog(event.currentTarget)}>Close</button>
      </div>
    </Dialog>
  );
}
