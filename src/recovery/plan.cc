#include "recovery/plan.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status_macros.h"
#include "cluster/changes.h"
#include "cluster/entry.h"

namespace ebbkv::recovery {
namespace {

using SharedShape = std::shared_ptr<const pb::Shape>;

// An entry that its replica has not applied, and the region around it.
struct Move {
  // The keys that it bears on, with the version that they are at.
  const pb::Region& scope() const { return (absorbs ? after : before)->region(); }

  LoggedEntry logged;
  Stamp stamp;
  SharedShape before;
  SharedShape after;
  SharedShape split_off;
  bool absorbs = false;
};

// Follows the keys of one piece, from the replica that has applied the most through later entries.
class Lineage {
 public:
  explicit Lineage(pb::Region keys) : piece_{.keys = std::move(keys)} {}

  void Offer(const Survivor& survivor, const pb::Record& replica) {
    if (survivor.logs.ok()) witnesses_.insert(survivor.node());
    const pb::Progress& progress = replica.progress();
    if (!IsAhead(replica.shape().region(), progress.index())) return;
    piece_.base = &survivor;
    piece_.sure_until = Stamp(progress.floor()).time();
    previous_ = shape_ = std::make_shared<pb::Shape>(replica.shape());
    index_ = progress.index();
  }

  // After all offers, in the order of the moves' versions and indexes.
  void Follow(const Move& move) {
    if (!IsAhead(move.scope(), move.logged.index)) return;
    has_gap_ |= !ComesNext(move);
    if (!has_gap_) piece_.sure_until = std::max(piece_.sure_until, move.stamp.time());
    piece_.tail.push_back(move.logged);
    const bool leaves =
        move.split_off != nullptr && cluster::Overlap(move.split_off->region(), piece_.keys);
    previous_ = move.before;
    shape_ = leaves ? move.split_off : move.after;
    index_ = leaves ? 1 : move.logged.index;
  }

  Piece Finish() && {
    if (piece_.base == nullptr) return std::move(piece_);
    // The last entry may not have been committed, so the voters before it count too. And the keys
    // of a frozen region may have gone on in its neighbour.
    const bool whole = !has_gap_ && !cluster::IsFrozen(*shape_) &&
                       NeededAWitness(previous_->region()) && NeededAWitness(shape_->region());
    piece_.fate = whole ? Fate::kWhole : Fate::kAtRisk;
    return std::move(piece_);
  }

 private:
  // A key's version rises whenever it passes to another region.
  bool IsAhead(const pb::Region& region, raft::Index index) const {
    if (shape_ == nullptr) return true;
    const pb::Region& ours = shape_->region();
    return region.id() == ours.id() ? index > index_ : region.version() > ours.version();
  }

  bool ComesNext(const Move& move) const {
    if (shape_ == nullptr) return false;
    const cluster::RegionId ours = shape_->region().id();
    if (move.scope().id() == ours) return move.logged.index == index_ + 1;
    return move.absorbs && cluster::IsFrozen(*shape_) && move.before->expecting().id() == ours;
  }

  // Whether the voters that are gone were too few to commit by themselves.
  bool NeededAWitness(const pb::Region& region) const {
    int voters = 0;
    int gone = 0;
    for (const pb::Peer& peer : region.peers()) {
      voters += static_cast<int>(!peer.learner());
      gone += static_cast<int>(!peer.learner() && !witnesses_.contains(peer.node()));
    }
    return 2 * gone <= voters;
  }

  Piece piece_;
  std::set<cluster::NodeId> witnesses_;  // They still have all that they acknowledged of the keys.
  SharedShape previous_;
  SharedShape shape_;
  raft::Index index_ = 0;
  bool has_gap_ = false;
};

// Of each region, the log that would win an election.
absl::flat_hash_map<cluster::RegionId, const raft::Log*> NewestLogs(
    std::span<const Survivor> survivors) {
  const auto end_of = [](const raft::Log& log) {
    return std::pair(log.TermAt(log.last()), log.last());
  };
  absl::flat_hash_map<cluster::RegionId, const raft::Log*> newest;
  for (const Survivor& survivor : survivors) {
    for (const pb::Record& replica : survivor.replicas) {
      const raft::Log* log = survivor.LogOf(replica);
      if (log == nullptr) continue;
      const raft::Log*& best = newest[replica.progress().region()];
      if (best == nullptr || end_of(*log) > end_of(*best)) best = log;
    }
  }
  return newest;
}

// Leaves out the entries of a deposed leader that `newest` shows to have been replaced.
absl::Status AddMoves(const pb::Record& replica, const raft::Log& log, const raft::Log& newest,
                      std::vector<Move>& moves) {
  SharedShape shape = std::make_shared<pb::Shape>(replica.shape());
  for (raft::Index index = replica.progress().index() + 1; index <= log.last(); ++index) {
    if (index >= newest.base() && !newest.Holds(index, log.TermAt(index))) break;
    ABSL_ASSIGN_OR_RETURN(const pb::Entry entry, Read({&log, index}));
    Move move{{&log, index}, Stamp(entry.stamp()), shape};
    if (entry.has_change()) {
      pb::Shape changed = *shape;
      if (auto right = cluster::ApplyChange(entry.change(), changed)) {
        pb::Shape split_off;
        *split_off.mutable_region() = *std::move(right);
        move.split_off = std::make_shared<pb::Shape>(std::move(split_off));
      }
      move.absorbs = entry.change().has_absorb();
      shape = std::make_shared<pb::Shape>(std::move(changed));
    }
    move.after = shape;
    moves.push_back(std::move(move));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Move>> ListMoves(std::span<const Survivor> survivors) {
  const auto newest = NewestLogs(survivors);
  std::vector<Move> moves;
  for (const Survivor& survivor : survivors) {
    for (const pb::Record& replica : survivor.replicas) {
      const raft::Log* log = survivor.LogOf(replica);
      if (log == nullptr) continue;
      ABSL_RETURN_IF_ERROR(AddMoves(replica, *log, *newest.at(replica.progress().region()), moves));
    }
  }
  std::ranges::sort(moves, {}, [](const Move& move) {
    return std::pair(move.scope().version(), move.logged.index);
  });
  return moves;
}

// All keys, cut at every bound that a survivor knows of.
class Lineages {
 public:
  Lineages(std::span<const Survivor> survivors, std::span<const Move> moves)
      : of_placement_(Keys(cluster::kPlacementRegion, "", "")) {
    std::set<std::string> bounds = {""};
    const auto add = [&](const pb::Region& region) {
      bounds.insert({region.start(), region.end()});
    };
    for (const Survivor& survivor : survivors) {
      for (const pb::Record& replica : survivor.replicas) add(replica.shape().region());
    }
    for (const Move& move : moves) add(move.after->region());
    for (auto next = bounds.begin(); next != bounds.end();) {
      const std::string& start = *next++;
      by_start_.emplace(start,
                        Keys(cluster::kFirstDataRegion, start, next == bounds.end() ? "" : *next));
    }
  }

  void ForEachIn(const pb::Region& region, absl::FunctionRef<void(Lineage&)> visit) {
    if (region.id() == cluster::kPlacementRegion) {
      visit(of_placement_);
      return;
    }
    for (auto it = by_start_.find(region.start());
         it != by_start_.end() && cluster::Contains(region, it->first); ++it) {
      visit(it->second);
    }
  }

  std::vector<Piece> Finish() && {
    std::vector<Piece> pieces = {std::move(of_placement_).Finish()};
    for (auto& [start, lineage] : by_start_) pieces.push_back(std::move(lineage).Finish());
    return pieces;
  }

 private:
  static pb::Region Keys(cluster::RegionId id, std::string_view start, std::string_view end) {
    pb::Region keys;
    keys.set_id(id);
    keys.set_start(start);
    keys.set_end(end);
    return keys;
  }

  Lineage of_placement_;
  std::map<std::string, Lineage> by_start_;
};

}  // namespace

absl::StatusOr<pb::Entry> Read(const LoggedEntry& logged) {
  ABSL_ASSIGN_OR_RETURN(const std::string data, logged.log->DataAt(logged.index));
  if (pb::Entry entry; cluster::Parse(data, entry)) return entry;
  return absl::DataLossError("a log has an entry that this version cannot read; upgrade EbbKV");
}

absl::StatusOr<Plan> MakePlan(std::span<const Survivor> survivors) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Move> moves, ListMoves(survivors));
  Lineages lineages(survivors, moves);
  Plan plan;
  for (const Survivor& survivor : survivors) {
    plan.safe_point = std::max(plan.safe_point, survivor.store->safe_point());
    for (const pb::Record& replica : survivor.replicas) {
      plan.floor = std::max(plan.floor, Stamp(replica.progress().floor()));
      lineages.ForEachIn(replica.shape().region(),
                         [&](Lineage& lineage) { lineage.Offer(survivor, replica); });
    }
  }
  for (const Move& move : moves) {
    plan.floor = std::max(plan.floor, move.stamp);
    lineages.ForEachIn(move.scope(), [&](Lineage& lineage) { lineage.Follow(move); });
  }
  plan.pieces = std::move(lineages).Finish();
  return plan;
}

}  // namespace ebbkv::recovery
