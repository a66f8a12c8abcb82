// One list of the regions, laid out at one size.
import type { Node, Region } from "../api.ts";
import { type Cell, Geometry, type Spot } from "./geometry.ts";
import type { Seating } from "./seating.ts";

export interface Arc {
  id: number;
  state: Node["state"];
  silent: boolean;
}

/** The traffic of the leaders under one stretch of the rim. */
export interface Ray {
  angle: number;
  /** From 0 to 1. */
  strength: number;
  hot: boolean;
}

const RAY_SPACING = 7;
// Less than this never fills the rim, so an idle cluster looks idle.
const MIN_FULL_RATE = 50;

export class Scene {
  readonly arcs: Arc[];
  readonly regions: Region[];
  readonly geometry: Geometry;
  readonly rays: Ray[];
  private readonly seating: Seating;
  private readonly arcOf: Map<number, number>;

  constructor(edge: number, arcs: Arc[], regions: Region[], seating: Seating) {
    this.arcs = arcs;
    this.regions = regions;
    this.seating = seating;
    this.geometry = new Geometry(edge, arcs.length, seating.capacity);
    this.arcOf = new Map(arcs.map(({ id }, index) => [id, index]));
    this.rays = this.measureRays();
  }

  cellOf(region: number, node: number): Cell | undefined {
    const arc = this.arcOf.get(node);
    const seat = this.seating.seats.get(node)?.get(region);
    return arc === undefined || seat === undefined ? undefined : this.geometry.cell(arc, seat);
  }

  cellsOf(region: number): Cell[] {
    return this.arcs.flatMap(({ id }) => this.cellOf(region, id) ?? []);
  }

  regionAt(spot: Spot): number | undefined {
    const found = this.geometry.seatAt(spot);
    const seats = found && this.seating.seats.get(this.arcs[found.arc]?.id ?? 0);
    for (const [region, seat] of seats ?? []) if (seat === found?.seat) return region;
    return undefined;
  }

  // One for each column of cells, or for several narrow ones.
  private measureRays(): Ray[] {
    const { breadth, rim } = this.geometry;
    const spacing = RAY_SPACING / rim;
    const sums = new Map<number, { angle: number; rate: number; hot: boolean }>();
    let most = MIN_FULL_RATE;
    for (const { id, leader, requests_per_second: rate, hot } of this.regions) {
      const cell = rate > 0 ? this.cellOf(id, leader) : undefined;
      if (!cell) continue;
      const angle = breadth > spacing ? cell.angle : Math.round(cell.angle / spacing) * spacing;
      const ray = sums.get(angle) ?? { angle, rate: 0, hot: false };
      sums.set(angle, { angle, rate: ray.rate + rate, hot: ray.hot || !!hot });
      most = Math.max(most, ray.rate + rate);
    }
    return [...sums.values()].map(({ angle, rate, hot }) => ({
      angle,
      strength: Math.sqrt(rate / most),
      hot,
    }));
  }
}
