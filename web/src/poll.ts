import { useEffect, useMemo, useState } from "preact/hooks";
import type { ApiError } from "./api.ts";

export interface Polled<T> {
  /** The last answer, which outlasts errors. */
  data?: T;
  error?: ApiError;
}

// A slow answer is asked for less often, so that a page takes a bounded share of a node's time.
const REST_PER_WAIT = 3;
const MAX_REST_MS = 10_000;
const REFRESH = "ebbkv-refresh";

/** Has every poll ask again at once, as after an action. */
export const refreshAll = () => dispatchEvent(new Event(REFRESH));

/** Calls `ask` again and again while the page is visible. A new `ask` begins without data. */
export function usePoll<T>(ask: () => Promise<T>, periodMs: number): Polled<T> {
  const [last, setLast] = useState<{ ask: unknown; polled: Polled<T> }>();
  useEffect(() => {
    let round = 0;
    let timer: number | undefined;
    let data: T | undefined;
    const stop = () => {
      clearTimeout(timer);
      return ++round;
    };
    const poll = () => {
      const mine = stop();
      if (document.hidden) return;
      const began = performance.now();
      const settle = (polled: Polled<T>) => {
        if (mine !== round) return;
        data = polled.data;
        setLast({ ask, polled });
        const rest = Math.min(REST_PER_WAIT * (performance.now() - began), MAX_REST_MS);
        timer = window.setTimeout(poll, polled.error ? periodMs : Math.max(periodMs, rest));
      };
      ask().then(
        (answer) => settle({ data: answer }),
        (error: unknown) => settle({ data, error: error as ApiError }),
      );
    };
    const listening = new AbortController();
    addEventListener(REFRESH, poll, { signal: listening.signal });
    document.addEventListener("visibilitychange", poll, { signal: listening.signal });
    poll();
    return () => {
      stop();
      listening.abort();
    };
  }, [ask, periodMs]);
  return useMemo(() => (last?.ask === ask ? last.polled : {}), [last, ask]);
}
