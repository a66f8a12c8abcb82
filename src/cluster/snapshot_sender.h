#pragma once

#include <ebbkv_cluster.pb.h>

#include <functional>
#include <memory>

#include "absl/container/btree_map.h"
#include "cluster/context.h"
#include "storage/range_copy.h"

namespace ebbkv::cluster {

// Either side gives a transfer up after hearing nothing for this long.
inline constexpr int kSnapshotPatienceTicks = 100;

// Sends snapshots, a chunk at a time: each waits for the receipt of the one before.
class SnapshotSender {
 public:
  // `installed` is 0 after a failure.
  using Ended = std::function<void(const Link&, raft::Index installed)>;

  // `context` must outlive the sender.
  SnapshotSender(Context& context, Ended ended) : context_(context), ended_(std::move(ended)) {}

  // `record` has to describe the store as it is now. If the peer is being sent one already, that
  // stands for this. If too many are under way, it ends at once.
  void Start(const Link& link, const pb::Record& record);
  void OnReceipt(const pb::Envelope::Receipt& receipt);
  void Tick();
  void Stop() { transfers_.clear(); }

  // The peers that are being sent the region will need the entries after this.
  raft::Index LeastIndex(RegionId region) const;

 private:
  struct Transfer {
    Link link;
    raft::Index index;
    std::shared_ptr<storage::RangeExport> source;
    pb::Envelope::Snapshot step;
    bool building = false;  // The next step.
    int silent_ticks = 0;
  };

  void Send(const Transfer& transfer);
  void OnBuilt(uint64_t id, absl::StatusOr<storage::TableChunk> chunk);
  void End(uint64_t id, bool arrived);

  Context& context_;
  const Ended ended_;
  absl::btree_map<uint64_t, Transfer> transfers_;
};

}  // namespace ebbkv::cluster
