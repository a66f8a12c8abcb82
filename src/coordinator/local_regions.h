#pragma once

#include <ebbkv_peer.pb.h>

#include <atomic>
#include <memory>
#include <span>

#include "cluster/member.h"
#include "coordinator/calls.h"
#include "coordinator/watch_table.h"

namespace ebbkv::coordinator {

// The replicas on this node, which has none until it is a member. Thread-safe.
class LocalRegions {
 public:
  // `atlas` must outlive them.
  explicit LocalRegions(const cluster::Atlas& atlas) : atlas_(atlas) {}

  // Call it once at most.
  void Attach(std::unique_ptr<cluster::Member> member);
  // Null until then.
  cluster::Member* member() const { return member_; }
  // Null unless this node serves the key now.
  std::shared_ptr<cluster::Tenure> TenureOf(std::string_view stored_key) const;

  // As kv::Gateway::Submit(), for the requests at the front that one region here can serve. If
  // there is none, it answers 0.
  void Submit(std::span<kv::Request> batch, kv::Done done) const;
  // The same for another node's batch.
  void Answer(pb::Call::Batch& batch, std::shared_ptr<WatchTable> watches, Respond respond) const;

 private:
  const cluster::Atlas& atlas_;
  std::unique_ptr<cluster::Member> owned_;
  std::atomic<cluster::Member*> member_ = nullptr;
};

}  // namespace ebbkv::coordinator
