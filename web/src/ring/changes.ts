// What has happened between two lists of the regions.
import type { Region } from "../api.ts";
import { replicasOf } from "./seating.ts";

export type Change =
  | { kind: "split"; region: number; from: number }
  | { kind: "merge"; region: number; into: number }
  // `from` is 0 if the region had no leader.
  | { kind: "transfer"; region: number; from: number; to: number }
  | { kind: "copy"; region: number; from: number; to: number }
  | { kind: "drop"; region: number; from: number };

const byId = (regions: Region[]) => new Map(regions.map((region) => [region.id, region]));

// Pairs each region of `list` that `other` lacks with the one of `other` that has its keys. That is
// the next region in both if its bound has moved, and otherwise the one before.
function withKin(list: Region[], other: Map<number, Region>): [region: number, kin: number][] {
  const pairs: [number, number][] = [];
  let lacking: number[] = [];
  let previous: number | undefined;
  const pairWith = (kin?: number) => {
    if (kin !== undefined) for (const id of lacking) pairs.push([id, kin]);
    lacking = [];
  };
  for (const region of list) {
    const same = other.get(region.id);
    if (!same) {
      lacking.push(region.id);
      continue;
    }
    pairWith(same.start === region.start ? previous : region.id);
    previous = region.id;
  }
  pairWith(previous);
  return pairs;
}

/** Both lists are in key order. */
export function changesBetween(before: Region[], after: Region[]): Change[] {
  const earlier = byId(before);
  const changes: Change[] = [
    ...withKin(after, earlier).map(([region, from]): Change => ({ kind: "split", region, from })),
    ...withKin(before, byId(after)).map(([region, into]): Change => ({
      kind: "merge",
      region,
      into,
    })),
  ];
  for (const now of after) {
    const then = earlier.get(now.id);
    if (!then) continue;
    const region = now.id;
    if (now.leader !== 0 && now.leader !== then.leader) {
      changes.push({ kind: "transfer", region, from: then.leader, to: now.leader });
    }
    const [had, has] = [replicasOf(then), replicasOf(now)];
    for (const to of has) {
      if (!had.includes(to)) changes.push({ kind: "copy", region, from: then.leader, to });
    }
    for (const from of had) {
      if (!has.includes(from)) changes.push({ kind: "drop", region, from });
    }
  }
  return changes;
}

/** What follows the region's name in a sentence. */
export function describe(change: Change): string {
  switch (change.kind) {
    case "split":
      return `split off from region ${change.from}`;
    case "merge":
      return `merged into region ${change.into}`;
    case "transfer":
      return change.from
        ? `moved its leader from node ${change.from} to ${change.to}`
        : `elected node ${change.to}`;
    case "copy":
      return `got a replica on node ${change.to}`;
    case "drop":
      return `left node ${change.from}`;
  }
}
