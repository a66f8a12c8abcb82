#pragma once

#include <ebbkv_feed.pb.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/periodic_thread.h"
#include "changes/keeper.h"
#include "kv/node.h"
#include "placement/keyspaces.h"
#include "txn/service.h"

namespace ebbkv::changes {

// A node's part in change feeds. proto/ebbkv_feed.proto describes the methods that take its
// messages. They wait. Thread-safe.
class Service {
 public:
  static constexpr int kMaxFeeds = 32;
  static constexpr Millis kDefaultMaxLag = std::chrono::hours(24);
  static constexpr int64_t kDefaultMaxHistoryBytes = 10 * kGiB;

  using ListLed = std::function<std::vector<kv::LedRegion>()>;

  // The first three must outlive it.
  Service(kv::Node& node, placement::Keyspaces& keyspaces, txn::Service& transactions, ListLed led)
      : node_(node), keyspaces_(keyspaces), transactions_(transactions), led_(std::move(led)) {}

  // Starts the threads that call the next two. Call it once at most.
  void StartUpkeep();
  void Expire();
  absl::Status Tend(bool trims) { return keeper_.Tend(led_(), trims); }
  // Ends upkeep. Call it before the node's gateway goes.
  void Stop();

  absl::StatusOr<v1::Feed> Begin(const v1::FeedStart& start);
  absl::StatusOr<v1::Preparation> Prepare(v1::Preparation preparation);
  absl::StatusOr<v1::Changes> Read(const v1::ChangesRequest& request);
  absl::Status Report(const v1::Feed& report);
  absl::StatusOr<v1::FeedList> List();
  absl::Status SetPaused(const std::string& name, bool paused);
  absl::Status Remove(const std::string& name);

  // As List() gave them a second or two ago. Does not wait.
  v1::FeedList Recall() const;

 private:
  txn::Courier& courier() const { return transactions_.courier(); }
  absl::StatusOr<v1::Feed> Complete(v1::Feed asked);
  // Gives the highest stamp at which a region has taken them.
  absl::StatusOr<Stamp> Publish(const v1::FeedList& list);
  // For about a second. Gives where it has to go on, if anywhere.
  absl::StatusOr<std::optional<std::string>> SetAlarms(const storage::Scope& scope,
                                                       const std::string& from);
  absl::StatusOr<Stamp> SealAbove(Stamp published);
  // Fails once the feed has sent the drop of its one keyspace.
  absl::Status CheckKeyspace(const v1::Feed& feed) const;
  absl::Status Gather(const std::string& from, v1::Changes& changes);

  kv::Node& node_;
  placement::Keyspaces& keyspaces_;
  txn::Service& transactions_;
  const ListLed led_;
  Keeper keeper_{courier(), node_.store()};
  std::atomic<bool> stopped_ = false;
  std::optional<PeriodicThread> expiring_;
  std::optional<PeriodicThread> tending_;
};

}  // namespace ebbkv::changes
