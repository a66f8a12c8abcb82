// Paints what changes with each frame, on a canvas above the still one. Its cost is bounded,
// whatever the number of regions.
import type { Change } from "./changes.ts";
import { type Spot, spotAt } from "./geometry.ts";
import type { Scene } from "./scene.ts";
import { type Ink, paintDot, type Palette, type Pen, traceCell } from "./still.ts";

const FLIGHT_MS = 900;
const RIPPLE_MS = 600;
// The changes of one answer begin within this, and not all at once.
const STAGGER_MS = 500;
const MAX_FLIGHTS = 80;
const SPARK_MS = 1400;
// Its multiples spread evenly, however few are taken.
const GOLDEN_RATIO = 1.618;

/** A dot that goes from one cell to another, and ripples there. */
export interface Flight {
  from: Spot;
  to: Spot;
  ink: Ink;
  begins: number;
}

type Course = [from: Spot | undefined, to: Spot | undefined, ink: Ink];

function coursesOf(change: Change, before: Scene, after: Scene): Course[] {
  const { region } = change;
  const onEachNode = (from: number, to: number) =>
    after.arcs.map(({ id }): Course => {
      const end = after.cellOf(to, id);
      return [after.cellOf(from, id) ?? before.cellOf(from, id), end, "accent"];
    });
  switch (change.kind) {
    case "split":
      return onEachNode(change.from, region);
    case "merge":
      return onEachNode(region, change.into);
    case "transfer":
      return [[before.cellOf(region, change.from), after.cellOf(region, change.to), "leader"]];
    case "copy":
      return [[before.cellOf(region, change.from), after.cellOf(region, change.to), "catching-up"]];
    case "drop":
      return [[undefined, before.cellOf(region, change.from), "absent"]];
  }
}

export const isOver = (flight: Flight, now: number) => now > flight.begins + FLIGHT_MS + RIPPLE_MS;

export function flightsFor(changes: Change[], before: Scene, after: Scene, now: number): Flight[] {
  const shown = changes.slice(0, MAX_FLIGHTS);
  return shown
    .flatMap((change, index) => {
      const begins = now + (STAGGER_MS * index) / shown.length;
      return coursesOf(change, before, after).flatMap(([from, to, ink]) =>
        to ? [{ from: from ?? to, to, ink, begins }] : [],
      );
    })
    .slice(0, MAX_FLIGHTS);
}

// On a curve that bends towards the centre, the more the further it goes.
function along({ from, to }: Pick<Flight, "from" | "to">, share: number): Spot {
  const bend = 1 - Math.min(1, Math.hypot(to.x - from.x, to.y - from.y) / 500);
  const at = (start: number, end: number) =>
    (1 - share) ** 2 * start + share * (1 - share) * (start + end) * bend + share ** 2 * end;
  return { x: at(from.x, to.x), y: at(from.y, to.y) };
}

function strokeCurve(pen: Pen, ends: Pick<Flight, "from" | "to">, first: number, last: number) {
  const STEPS = 16;
  pen.beginPath();
  for (let step = 0; step <= STEPS; step++) {
    const { x, y } = along(ends, first + ((last - first) * step) / STEPS);
    pen.lineTo(x, y);
  }
  pen.stroke();
}

export function paintFlight(pen: Pen, flight: Flight, palette: Palette, now: number): void {
  const flown = (now - flight.begins) / FLIGHT_MS;
  if (flown < 0) return;
  pen.fillStyle = pen.strokeStyle = palette[flight.ink];
  pen.lineWidth = 2.5;
  if (flown < 1) {
    const eased = flown * flown * (3 - 2 * flown);
    pen.globalAlpha = 0.55;
    strokeCurve(pen, flight, Math.max(0, eased - 0.35), eased);
    pen.globalAlpha = 1;
    pen.fillStyle = palette.card;
    paintDot(pen, along(flight, eased), 7);
    pen.fillStyle = palette[flight.ink];
    paintDot(pen, along(flight, eased), 5);
    return;
  }
  const spread = Math.min(1, ((flown - 1) * FLIGHT_MS) / RIPPLE_MS);
  pen.globalAlpha = 1 - spread;
  pen.beginPath();
  pen.arc(flight.to.x, flight.to.y, 6 + 22 * spread, 0, 2 * Math.PI);
  pen.stroke();
  pen.globalAlpha = 1;
}

/** Requests, which run in along the rays. */
export function paintSparks(pen: Pen, { rays, geometry }: Scene, palette: Palette, now: number) {
  const foot = geometry.rim + 9;
  for (const { angle, strength, hot } of rays) {
    const length = strength * (geometry.edge - foot);
    const width = 0.7 * geometry.breadth;
    const count = Math.floor((length / 9) * Math.max(1, Math.min(4, (width * foot) / 8)));
    pen.fillStyle = hot ? palette.hot : palette.traffic;
    for (let spark = 0; spark < count; spark++) {
      // The angle keeps neighbouring rays out of step.
      const left = 1 - ((now / SPARK_MS + spark / count + angle * 37) % 1);
      const lane = ((spark * GOLDEN_RATIO) % 1) - 0.5;
      const { x, y } = spotAt(angle + lane * width, foot + left * length);
      pen.fillRect(x - 1.25, y - 1.25, 2.5, 2.5);
    }
  }
}

/** Outlines a region's replicas, and joins them. */
export function paintMark(pen: Pen, scene: Scene, region: number, ink: string): void {
  const cells = scene.cellsOf(region);
  pen.strokeStyle = ink;
  cells.forEach((cell, index) => {
    pen.lineWidth = 2;
    traceCell(pen, scene.geometry, cell, Math.min(1, scene.geometry.grain / 2 - 5));
    pen.stroke();
    const next = cells[(index + 1) % cells.length];
    if (!next || next === cell) return;
    pen.lineWidth = 1;
    pen.globalAlpha = 0.35;
    strokeCurve(pen, { from: cell, to: next }, 0, 1);
    pen.globalAlpha = 1;
  });
}
