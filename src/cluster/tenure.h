#pragma once

#include <ebbkv_cluster.pb.h>

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "cluster/context.h"
#include "cluster/load_meter.h"
#include "kv/log.h"
#include "kv/region.h"

namespace ebbkv::cluster {

// For one request. A larger entry would hold up the heartbeats of all the node's regions.
inline constexpr int64_t kMaxWriteBytes = 32 * kMiB;

// See kv::IsMisrouted().
absl::Status NotServedHere(RegionId region);

// Serves one region, linearizably, for as long as this node leads it with the same bounds.
// Thread-safe, except where it says otherwise.
//
// Beside the errors of kv::Request there are NotServedHere(), and Unknown: the write may or may not
// have happened, and must not be sent again. A guard holds only in the tenure that gave it.
class Tenure final : public std::enable_shared_from_this<Tenure>, private kv::Log {
 public:
  // `wake` is called on the loop when there is something to take, until End().
  Tenure(Context& context, const pb::Region& region, Stamp floor, std::optional<Time> held_at,
         std::function<void()> wake);

  // As in kv::Gateway.
  void Submit(std::span<kv::Request> batch, kv::Done done);
  bool Covers(const kv::Request& request) const { return kv::IsWithin(request, ranges_); }
  const LoadMeter& load() const { return load_; }
  kv::Chronicle::Outlook outlook() const { return region_.chronicle().outlook(); }

  // The rest are for the leader, on the loop.
  using kv::Log::Proposer;
  Proposer* TakeTurn() { return std::exchange(turn_, nullptr); }
  // Each is to be called once the leader has been confirmed, later than now.
  std::vector<Finished> TakeReads() { return std::exchange(reads_, {}); }
  bool has_work() const { return turn_ != nullptr || !reads_.empty(); }
  bool has_locks() const { return !region_.locks().empty(); }
  // Reports what expired claims have left, and ends the waits that have been too long. Call it
  // often while there are locks.
  void Patrol();
  void RaiseFloor(Stamp floor) { floor_ = floor; }
  // Refuses all that has not been taken. Call it before the data can go.
  void End();

 private:
  Time floor() const override { return floor_.load().time(); }
  Stamp last_stamp() const override { return floor_; }
  absl::Status Admit(const kv::Request& request) const override;
  int64_t max_write_bytes() const override { return kMaxWriteBytes; }
  void RequestTurn(Proposer& proposer) override;

  absl::Status Load(const pb::Region& region, std::optional<Time> held_at);
  // Calls `next` on the loop, with OK if the store has all that was acknowledged before this call.
  void Confirm(Finished next);
  void Read(std::span<kv::Request> reads, kv::Done done);

  Context& context_;
  const RegionId id_;
  const std::vector<KeyRange> ranges_;
  const std::function<void()> wake_;
  std::atomic<Stamp> floor_;
  std::atomic<bool> ended_ = false;
  kv::Region region_;
  const absl::Status loaded_;
  LoadMeter load_;

  Time next_patrol_;
  Proposer* turn_ = nullptr;
  std::vector<Finished> reads_;
};

}  // namespace ebbkv::cluster
