#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "recovery/survivor.h"

// Finds the newest state of each key that some survivor has, and how sure that is.
// docs/replication.md gives the reasoning.
namespace ebbkv::recovery {

enum class Fate : uint8_t {
  kWhole,   // Every majority of its voters had a survivor in it, so nothing acknowledged is lost.
  kAtRisk,  // Writes after `Piece::sure_until` may be lost.
  kLost,    // No survivor has a replica.
};

// An entry that a survivor has logged. It may have been acknowledged, even if that one never heard.
struct LoggedEntry {
  const raft::Log* log;
  raft::Index index;
};

// Keys that have all had the same history.
struct Piece {
  bool is_placement() const { return keys.id() == cluster::kPlacementRegion; }

  pb::Region keys;                 // Only its bounds, and whether it is placement's.
  const Survivor* base = nullptr;  // The one that has applied the most. Null if it is lost.
  std::vector<LoggedEntry> tail;   // What comes after that, in order.
  Fate fate = Fate::kLost;
  Time sure_until;
};

struct Plan {
  std::vector<Piece> pieces;  // Placement's, and then those of all keys in order.
  // The highest that any survivor has. Below them, records may have been dropped.
  Stamp floor;
  Stamp safe_point;
};

// `survivors` must outlive the plan.
absl::StatusOr<Plan> MakePlan(std::span<const Survivor> survivors);

// DataLoss if it is damaged, or from a newer version.
absl::StatusOr<pb::Entry> Read(const LoggedEntry& logged);

}  // namespace ebbkv::recovery
