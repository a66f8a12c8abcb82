#pragma once

#include "placement/round.h"

// The scheduler's duties, most urgent first. Each adds steps to the round, and leaves the regions
// and limits that remain to the next. None undoes the work of one above it, which is why the
// cluster comes to rest.
namespace ebbkv::placement {

// Moves their leaders away.
void RelieveRetiringNodes(Round& round);
// Takes each move that has begun one step on, or back if it has lost its point.
void FinishMoves(Round& round);
// Replaces voters on dead nodes, then those on Offline nodes, then adds missing ones.
void RepairRegions(Round& round);
void SpreadReplicas(Round& round);
void SplitRegions(Round& round);
void MoveHotRegions(Round& round);
void MergeRegions(Round& round);
void PreferLeaderZone(Round& round);
void BalanceBytes(Round& round);
void BalanceLeaders(Round& round);

}  // namespace ebbkv::placement
