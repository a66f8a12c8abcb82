#pragma once

#include <ebbkv_feed.pb.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "base/periodic_thread.h"
#include "bulk/cluster.h"

namespace ebbkv::feed {

using Say = std::function<void(std::string_view)>;

// A cluster, as the process that owns one of its feeds sees it. It keeps the feed's record there up
// to date. Thread-safe.
class Source {
 public:
  // `cluster` and `stop` must outlive it. `say` is told when trouble begins and ends.
  Source(bulk::Cluster& cluster, v1::Feed feed, const absl::Notification& stop, Say say);
  // Makes a last report.
  ~Source();

  v1::Feed feed() const;
  // The next report has the change.
  void Update(absl::FunctionRef<void(v1::Feed&)> change);
  // Empty for none.
  void SetTrouble(std::string_view trouble);

  // Fails if it is to stop, with Cancelled, or once the feed is no longer its own.
  absl::Status Wait(Millis time) const;

  // Repeats the call for as long as the cluster would keep the feed's history.
  template <typename Response>
  absl::StatusOr<Response> Ask(std::string_view method, const rpc::Message& request) {
    Response response;
    ABSL_RETURN_IF_ERROR(Insist(method, request, response));
    return response;
  }

 private:
  absl::Status Insist(std::string_view method, const rpc::Message& request, rpc::Message& response);
  void Report();

  bulk::Cluster& cluster_;
  const absl::Notification& stop_;
  const Say say_;
  mutable absl::Mutex mutex_;
  v1::Feed feed_ ABSL_GUARDED_BY(mutex_);
  absl::Status owned_ ABSL_GUARDED_BY(mutex_);
  Time troubled_at_ ABSL_GUARDED_BY(mutex_);
  bool has_said_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<PeriodicThread> reporter_;
};

}  // namespace ebbkv::feed
