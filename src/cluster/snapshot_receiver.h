#pragma once

#include <ebbkv_cluster.pb.h>

#include <memory>
#include <string>

#include "absl/container/btree_map.h"
#include "cluster/context.h"
#include "storage/range_copy.h"

namespace ebbkv::cluster {

// Gathers snapshots on disk, and hands over those that are whole.
class SnapshotReceiver {
 public:
  using Verdict = pb::Envelope::Receipt::Verdict;

  class Owner {
   public:
    // GO_ON if the node wants the snapshot, and DONE if it can do without.
    virtual Verdict Judge(const pb::Record& offer) const = 0;
    // Follows a GO_ON. The record names the directory, which is the owner's from now on.
    virtual void Install(pb::Record record) = 0;

   protected:
    ~Owner() = default;
  };

  // Both must outlive the receiver.
  SnapshotReceiver(Context& context, Owner& owner) : context_(context), owner_(owner) {}

  void Receive(const Link& link, const pb::Envelope::Snapshot& step);
  void Tick();
  void Stop() { transfers_.clear(); }

 private:
  struct Transfer {
    Link link;
    pb::Record record;
    std::shared_ptr<storage::RangeImport> target;
    uint64_t step = 0;  // The last that has been stored.
    bool writing = false;
    int silent_ticks = 0;
  };

  Verdict Begin(const Link& link, const pb::Envelope::Snapshot& offer);
  void OnWritten(uint64_t id, bool was_last, const absl::Status& status);
  void Reply(const Link& link, uint64_t id, uint64_t step, Verdict verdict);

  Context& context_;
  Owner& owner_;
  absl::btree_map<uint64_t, Transfer> transfers_;
};

}  // namespace ebbkv::cluster
