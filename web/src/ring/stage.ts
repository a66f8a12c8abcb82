// Runs the ring's two canvases.
import type { Region } from "../api.ts";
import { colour } from "../theme.ts";
import type { Change } from "./changes.ts";
import { type Flight, flightsFor, isOver, paintFlight, paintMark, paintSparks } from "./motion.ts";
import { type Arc, Scene } from "./scene.ts";
import { seat, type Seating } from "./seating.ts";
import { INKS, paintStill, type Palette, type Pen } from "./still.ts";

const calm = matchMedia("(prefers-reduced-motion: reduce)");

/** Clears a canvas, and gives a pen that draws in CSS pixels from its centre. */
function blank(canvas: HTMLCanvasElement, edge: number): Pen {
  const pixels = Math.round(2 * edge * devicePixelRatio);
  if (canvas.width !== pixels) canvas.width = canvas.height = pixels;
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("this browser cannot draw on a canvas");
  pen.reset();
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, pixels / 2, pixels / 2);
  return pen;
}

export class Stage {
  scene?: Scene;
  private readonly still: HTMLCanvasElement;
  private readonly moving: HTMLCanvasElement;
  private palette = {} as Palette;
  private seating?: Seating;
  private flights: Flight[] = [];
  private marked: { chosen?: number; pointed?: number } = {};
  private frame = 0;

  constructor(still: HTMLCanvasElement, moving: HTMLCanvasElement) {
    this.still = still;
    this.moving = moving;
  }

  /** `changes` are animated if `regions` is a new list. */
  show(edge: number, arcs: Arc[], regions: Region[], changes: Change[]): void {
    const before = this.scene;
    const nodes = arcs.map(({ id }) => id);
    this.seating = seat(nodes, regions, this.seating);
    this.scene = new Scene(edge, arcs, regions, this.seating);
    this.palette = Object.fromEntries(INKS.map((ink) => [ink, colour(ink)])) as Palette;
    paintStill(blank(this.still, edge), this.scene, this.palette);
    if (before && before.regions !== regions && !calm.matches) {
      this.flights.push(...flightsFor(changes, before, this.scene, performance.now()));
    }
    this.wake();
  }

  mark(chosen?: number, pointed?: number): void {
    this.marked = { chosen, pointed };
    this.wake();
  }

  stop(): void {
    cancelAnimationFrame(this.frame);
  }

  private wake(): void {
    this.stop();
    this.frame = requestAnimationFrame((now) => this.paintFrame(now));
  }

  private paintFrame(now: number): void {
    const { scene, palette, marked } = this;
    if (!scene) return;
    const pen = blank(this.moving, scene.geometry.edge);
    if (marked.chosen) paintMark(pen, scene, marked.chosen, palette.text);
    if (marked.pointed) paintMark(pen, scene, marked.pointed, palette.accent);
    if (calm.matches) return;
    paintSparks(pen, scene, palette, now);
    this.flights = this.flights.filter((flight) => !isOver(flight, now));
    for (const flight of this.flights) paintFlight(pen, flight, palette, now);
    if (this.flights.length > 0 || scene.rays.length > 0) this.wake();
  }
}
