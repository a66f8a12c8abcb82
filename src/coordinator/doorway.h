#pragma once

#include <ebbkv_peer.pb.h>

#include <atomic>
#include <memory>
#include <optional>

#include "coordinator/coordinator.h"
#include "coordinator/crew.h"

namespace ebbkv::coordinator {

// How a node comes to be a member, and lets others in. Thread-safe.
class Doorway {
 public:
  // All five must outlive it.
  Doorway(kv::Node& node, placement::Placement& placement, const Settings& settings,
          Grievances& grievances, Desk& desk);

  // As in Coordinator.
  void AddRoutes(rpc::Router& router);
  absl::Status Start(const Coordinator::Ports& ports, absl::FunctionRef<bool()> pause);
  void Stop();

  // Null while the node runs alone.
  Crew* crew() const { return crew_; }
  // As the first node of a cluster. `host` stands in for an address such as 0.0.0.0.
  pb::Node DescribeSelf(std::string_view host) const;

 private:
  void HandOver();
  absl::Status StartCrew(bool was_alone);
  absl::Status Join(absl::FunctionRef<bool()> pause);
  absl::Status FindOthers();

  absl::Status Welcome(const pb::JoinRequest& request, const rpc::Stream& stream,
                       pb::Membership& out);
  absl::Status TellWhereabouts(uint64_t cluster, pb::Membership& out) const;
  // `dialled` is the host by which the joiner has reached this node.
  absl::Status Found(std::string_view dialled);

  kv::Node& node_;
  placement::Placement& placement_;
  const Settings& settings_;
  Grievances& grievances_;
  Desk& desk_;

  absl::Mutex founding_mutex_;  // Taken before `mutex_`.
  bool stopped_ ABSL_GUARDED_BY(founding_mutex_) = false;
  mutable absl::Mutex mutex_;
  std::optional<Coordinator::Ports> ports_ ABSL_GUARDED_BY(mutex_);

  std::unique_ptr<Crew> owned_crew_;
  std::atomic<Crew*> crew_ = nullptr;
  std::atomic<int> joins_ = 0;
  ThreadPool doorman_{"ebbkv-join", 1};
};

}  // namespace ebbkv::coordinator
