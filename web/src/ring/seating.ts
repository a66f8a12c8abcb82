// Gives each replica a seat in its node's arc. It keeps that seat while the arcs' size allows, so
// that what moves on the screen is only what has changed in the cluster.
import type { Region } from "../api.ts";

export interface Seating {
  /** Seats in each arc. */
  capacity: number;
  /** By node, and then by region. */
  seats: Map<number, Map<number, number>>;
}

const MIN_CAPACITY = 12;
const HEADROOM = 1.25;
const MIN_FILL = 0.5;

export const replicasOf = (region: Region) => [...region.voters, ...(region.learners ?? [])];

export function seat(nodes: number[], regions: Region[], before?: Seating): Seating {
  const held = new Map(nodes.map((node): [number, number[]] => [node, []]));
  for (const region of regions) {
    for (const node of replicasOf(region)) held.get(node)?.push(region.id);
  }
  const most = Math.max(0, ...[...held.values()].map((ids) => ids.length));
  const roomy = Math.max(MIN_CAPACITY, Math.ceil(most * HEADROOM));
  const kept = before && most <= before.capacity && roomy >= before.capacity * MIN_FILL;

  const seats: Seating["seats"] = new Map();
  for (const [node, ids] of held) {
    const old = kept ? before.seats.get(node) : undefined;
    const taken = new Set(ids.map((id) => old?.get(id)));
    let free = 0;
    const nextFree = () => {
      while (taken.has(free)) free++;
      return free++;
    };
    seats.set(node, new Map(ids.map((id) => [id, old?.get(id) ?? nextFree()])));
  }
  return { capacity: kept ? before.capacity : roomy, seats };
}
