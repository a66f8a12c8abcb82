// Values over time, drawn by uPlot.
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { formatClock, formatDay, formatMoment } from "../format.ts";
import type { Values } from "../series.ts";
import { colour, useTheme } from "../theme.ts";

export interface Line {
  label: string;
  colour: string;
  values: Values;
  look?: "area" | "dashed";
}

export interface ChartProps {
  /** Unix times in milliseconds. */
  times: number[];
  lines: Line[];
  format: (value: number) => string;
  /** Puts the ticks at powers of two. */
  ofBytes?: boolean;
  /** Draws the lines as bars, one on the other. */
  stacked?: boolean;
  /** Shades between the lines of these indexes. */
  band?: [upper: number, lower: number];
  height?: number;
}

const BYTE_STEPS = Array.from({ length: 56 }, (_, power) => 2 ** power);

// uPlot paints each series over those before it, so the tallest bars go first.
const inPaintOrder = <T,>(props: ChartProps, list: T[]) =>
  props.stacked ? list.toReversed() : list;

function dataOf(props: ChartProps): uPlot.AlignedData {
  let below: Values = [];
  const heights = props.lines.map(({ values }) =>
    props.stacked ? (below = values.map((value, i) => (value ?? 0) + (below[i] ?? 0))) : values,
  );
  return [props.times, ...inPaintOrder(props, heights)];
}

function seriesOf(line: Line, index: number, latest: () => ChartProps): uPlot.Series {
  const { stacked } = latest();
  return {
    label: line.label,
    stroke: colour(line.colour),
    fill: stacked
      ? colour(line.colour)
      : line.look === "area"
        ? colour(line.colour, 0.14)
        : undefined,
    width: stacked ? 0 : 1.75,
    dash: line.look === "dashed" ? [5, 4] : undefined,
    paths: stacked ? uPlot.paths.bars?.({ size: [0.8], align: -1 }) : undefined,
    // A value between two gaps would otherwise not be drawn.
    points: {
      show: false,
      size: 4,
      filter: () => {
        const values = stacked ? [] : (latest().lines[index]?.values ?? []);
        const isGap = (at: number) => (values[at] ?? null) === null;
        return [...values.keys()].filter((at) => !isGap(at) && isGap(at - 1) && isGap(at + 1));
      },
    },
    // Without a cursor, the legend has each line's latest value.
    value: (_plot, _height, _series, at) => {
      const { lines, format, band } = latest();
      const values = lines[index]?.values ?? [];
      const last = band ? values.findLast((one) => one !== null) : values.at(-1);
      const value = at === null ? !stacked && last : values[at];
      return typeof value === "number" ? format(value) : "";
    },
  };
}

function tickLabel(time: number, step: number): string {
  if (step < 60_000) return formatClock(time);
  if (step < 86_400_000) return formatClock(time).slice(0, 5);
  return formatDay(time);
}

function optionsOf(latest: () => ChartProps): uPlot.Options {
  const props = latest();
  const axis = {
    stroke: colour("muted"),
    font: `11px ${getComputedStyle(document.body).fontFamily}`,
    grid: { stroke: colour("line", 0.6), width: 1 },
    ticks: { show: false },
  };
  const { band, lines } = props;
  return {
    width: 0,
    height: props.height ?? 190,
    ms: 1,
    padding: [10, 24, 0, 0],
    cursor: { y: false, drag: { x: false }, points: { show: !props.stacked && undefined } },
    legend: {
      markers: {
        width: 0,
        fill: (_, at) => colour(inPaintOrder(props, lines)[at - 1]?.colour ?? "card"),
      },
    },
    scales: { y: { range: (_plot, _least, most) => [0, most > 0 ? most * 1.1 : 1] } },
    series: [
      { label: "At", value: (_, time: number | null) => (time === null ? "" : formatMoment(time)) },
      ...inPaintOrder(
        props,
        lines.map((line, index) => seriesOf(line, index, latest)),
      ),
    ],
    bands: band && [{ series: [band[0] + 1, band[1] + 1], fill: colour("accent", 0.12) }],
    axes: [
      {
        ...axis,
        size: 28,
        gap: 8,
        space: 80,
        grid: { show: false },
        values: (_plot, times, _axis, _space, step) => times.map((time) => tickLabel(time, step)),
      },
      {
        ...axis,
        size: 72,
        ...(props.ofBytes && { incrs: BYTE_STEPS }),
        values: (_, ticks) => ticks.map(props.format),
      },
    ],
  };
}

export function Chart(props: ChartProps) {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const latest = useRef(props);
  latest.current = props;
  const theme = useTheme();
  const shape = JSON.stringify(props.lines.map((line) => [line.label, line.colour]));

  useEffect(() => {
    const element = holder.current;
    if (!element) return;
    const options = { ...optionsOf(() => latest.current), width: element.clientWidth };
    const made = (plot.current = new uPlot(options, dataOf(latest.current), element));
    const observer = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: options.height }),
    );
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [shape, theme]);
  useEffect(() => plot.current?.setData(dataOf(props)));

  return <div ref={holder} class={props.stacked ? "chart stacked" : "chart"} />;
}
