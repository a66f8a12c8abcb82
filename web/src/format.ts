// Numbers as people read them.

const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const formatCount = (count: number) => whole.format(count);

export const plural = (count: number, noun: string) =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

export const formatRate = (perSecond: number) =>
  `${(perSecond >= 100 && perSecond < 10_000 ? whole : compact).format(perSecond)}/s`;

export const formatLatency = (ms: number) =>
  ms >= 1000 ? `${short.format(ms / 1000)} s` : `${short.format(ms)} ms`;

export function formatBytes(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let power = 0;
  while (power + 1 < units.length && bytes / 1024 ** power >= 1023.5) power++;
  const count = bytes / 1024 ** power;
  return `${(power && count < 100 ? short : whole).format(count)} ${units[power] ?? ""}`;
}

/** In its two largest units, such as "3 h 20 min". */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${whole.format(ms)} ms`;
  const seconds = Math.floor(ms / 1000);
  const parts = [
    [Math.floor(seconds / 86_400), "d"],
    [Math.floor(seconds / 3600) % 24, "h"],
    [Math.floor(seconds / 60) % 60, "min"],
    [seconds % 60, "s"],
  ] as const;
  const first = parts.findIndex(([count]) => count > 0);
  return parts
    .slice(first, first + 2)
    .filter(([count]) => count > 0)
    .map(([count, unit]) => `${whole.format(count)} ${unit}`)
    .join(" ");
}

export const formatClock = (unixMs: number) => new Date(unixMs).toLocaleTimeString("en-GB");

export const formatDay = (unixMs: number) =>
  new Date(unixMs).toLocaleDateString("en-GB", { day: "numeric", month: "short" });

/** With its day, unless that is today. */
export const formatMoment = (unixMs: number) =>
  (formatDay(unixMs) === formatDay(Date.now()) ? "" : `${formatDay(unixMs)} `) +
  formatClock(unixMs);

export const sum = (numbers: number[]) => numbers.reduce((total, one) => total + one, 0);
