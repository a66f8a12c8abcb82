// Paints what stays the same from one answer to the next: arcs, cells and the rim.
import type { Region } from "../api.ts";
import { type Cell, type Geometry } from "./geometry.ts";
import type { Arc, Scene } from "./scene.ts";
import { replicasOf } from "./seating.ts";

export const INKS = [
  ...["leader", "follower", "hot", "hot-follower", "catching-up", "leaderless", "absent"],
  ...["up", "down", "offline", "tombstone", "seat", "card", "text", "accent", "traffic"],
] as const;
export type Ink = (typeof INKS)[number];
export type Palette = Record<Ink, string>;
export type Pen = CanvasRenderingContext2D;

// Smaller cells are plain squares, which are many times as fast to paint.
const MIN_SHAPED = 7;
// The canvas counts angles from the right.
const QUARTER = Math.PI / 2;

function inkOf(region: Region, arc: Arc): Ink {
  if (arc.silent) return "absent";
  if (region.leader === 0) return "leaderless";
  if (region.leader === arc.id) return region.hot ? "hot" : "leader";
  if (region.learners?.includes(arc.id) || region.lagging?.includes(arc.id)) return "catching-up";
  return region.hot ? "hot-follower" : "follower";
}

/** Begins a path around a cell, `inset` pixels within its bounds. */
export function traceCell(pen: Pen, geometry: Geometry, cell: Cell, inset: number): void {
  const side = (radius: number, way: 1 | -1) => {
    const half = geometry.breadth / 2 - inset / radius;
    const middle = cell.angle - QUARTER;
    pen.arc(0, 0, radius, middle - way * half, middle + way * half, way < 0);
  };
  pen.beginPath();
  side(cell.radius + geometry.depth / 2 - inset, 1);
  side(cell.radius - geometry.depth / 2 + inset, -1);
  pen.closePath();
}

export function paintDot(pen: Pen, { x, y }: { x: number; y: number }, radius: number): void {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function paintShaped(pen: Pen, geometry: Geometry, cells: Cell[]): void {
  const corner = Math.min(4, geometry.grain / 8);
  pen.lineWidth = 2 * corner;
  pen.lineJoin = "round";
  for (const cell of cells) {
    traceCell(pen, geometry, cell, corner + Math.min(1.5, geometry.grain / 12));
    pen.fill();
    pen.stroke();
  }
}

function paintSquares(pen: Pen, geometry: Geometry, cells: Cell[]): void {
  for (const { x, y, radius } of cells) {
    const side = 0.88 * Math.sqrt(geometry.depth * geometry.breadth * radius);
    pen.fillRect(x - side / 2, y - side / 2, side, side);
  }
}

function strokeArc(pen: Pen, geometry: Geometry, index: number, radius: number): void {
  const start = geometry.startOf(index) - QUARTER;
  pen.beginPath();
  pen.arc(0, 0, radius, start, start + geometry.sweep);
  pen.stroke();
}

function paintArcs(pen: Pen, { arcs, geometry }: Scene, palette: Palette): void {
  const { inner, outer, rim, rows, columns } = geometry;
  arcs.forEach((arc, index) => {
    pen.fillStyle = pen.strokeStyle = palette.seat;
    if (geometry.grain >= MIN_SHAPED) {
      const seats = Array.from({ length: rows * columns }, (_, seat) => geometry.cell(index, seat));
      paintShaped(pen, geometry, seats);
    } else {
      pen.lineWidth = outer - inner;
      strokeArc(pen, geometry, index, (inner + outer) / 2);
    }
    pen.save();
    pen.strokeStyle = palette[arc.state];
    pen.lineWidth = 6;
    pen.lineCap = "round";
    if (arc.state !== "up") pen.setLineDash(arc.silent ? [1, 11] : [12, 11]);
    strokeArc(pen, geometry, index, rim);
    pen.restore();
  });
}

function paintCells(pen: Pen, scene: Scene, palette: Palette): void {
  const { geometry } = scene;
  const byInk = new Map<Ink, Cell[]>(INKS.map((ink) => [ink, []]));
  const arcs = new Map(scene.arcs.map((arc) => [arc.id, arc]));
  for (const region of scene.regions) {
    for (const node of replicasOf(region)) {
      const [arc, cell] = [arcs.get(node), scene.cellOf(region.id, node)];
      if (arc && cell) byInk.get(inkOf(region, arc))?.push(cell);
    }
  }
  const shaped = geometry.grain >= MIN_SHAPED;
  for (const [ink, cells] of byInk) {
    pen.fillStyle = pen.strokeStyle = palette[ink];
    (shaped ? paintShaped : paintSquares)(pen, geometry, cells);
  }

  const hot = byInk.get("hot") ?? [];
  // A large leader has a dot, so that colour is not its only mark. A tiny hot one must stand out.
  pen.fillStyle = shaped ? palette.card : palette.hot;
  for (const cell of shaped ? hot.concat(byInk.get("leader") ?? []) : hot) {
    paintDot(pen, cell, shaped ? Math.min(4, geometry.grain / 6) : 3);
  }
}

function paintRays(pen: Pen, { rays, geometry }: Scene, palette: Palette): void {
  const foot = geometry.rim + 7;
  const half = Math.max(2.5 / foot, 0.42 * geometry.breadth);
  for (const { angle, strength, hot } of rays) {
    const length = Math.max(2, strength * (geometry.edge - foot));
    const glow = pen.createRadialGradient(0, 0, foot, 0, 0, foot + length + 4);
    glow.addColorStop(0, hot ? palette.hot : palette.traffic);
    glow.addColorStop(1, palette.card);
    pen.strokeStyle = glow;
    pen.lineWidth = length;
    pen.beginPath();
    pen.arc(0, 0, foot + length / 2, angle - QUARTER - half, angle - QUARTER + half);
    pen.stroke();
  }
}

export function paintStill(pen: Pen, scene: Scene, palette: Palette): void {
  paintArcs(pen, scene, palette);
  paintCells(pen, scene, palette);
  paintRays(pen, scene, palette);
}
