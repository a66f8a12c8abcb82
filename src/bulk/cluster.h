#pragma once

#include <ebbkv_bulk.pb.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/key_range.h"
#include "base/time.h"
#include "client/connection.h"
#include "ebbkv/options.h"

namespace ebbkv::bulk {

// Where to send a call about a place, which is a stored key without its class.
struct Route {
  bool Holds(std::string_view place) const { return end.empty() || place < end; }

  std::string address;
  std::string end;  // Of the region. Empty for none.
};

// A cluster or a lone node, as a long job sees it: calls outlast the loss of any one node and
// changes to the regions. Methods are named as in "Bulk/Ingest", and may be repeated. Thread-safe.
class Cluster {
 public:
  // `connection` must outlive it.
  static absl::StatusOr<std::unique_ptr<Cluster>> Open(client::Connection& connection);

  uint64_t id() const { return connection_.cluster_id(); }
  Compression compression() const { return static_cast<Compression>(description_.compression()); }
  // 0 for a lone node, which has one region.
  int64_t region_bytes() const { return description_.region_bytes(); }
  // The cluster's time, whatever this machine's clock says.
  Time Now() const;

  // Repeats `attempt` while it is Aborted or unanswered, until the timeout has passed since it
  // first was. The route is most often to the region's leader.
  absl::Status Retry(std::string_view place, absl::FunctionRef<absl::Status(const Route&)> attempt);
  // One attempt.
  absl::Status Call(const Route& route, std::string_view method, const rpc::Message& request,
                    rpc::Message& response);
  // One attempt, on the node that last answered, for a call that can wait for the next time.
  absl::Status Tell(std::string_view method, const rpc::Message& request);

  // Retries a call that any node can answer, though the leader of `place` does it best.
  template <typename Response = v1::Empty>
  absl::StatusOr<Response> Ask(std::string_view method, const rpc::Message& request,
                               std::string_view place = "") {
    Response response;
    ABSL_RETURN_IF_ERROR(
        Retry(place, [&](const Route& route) { return Call(route, method, request, response); }));
    return response;
  }

  // Learns the nodes and regions anew, from the first node that answers.
  absl::Status Refresh();
  // The regions are those of clients' keys, in order.
  std::shared_ptr<const v1::Cluster> map() const;

 private:
  explicit Cluster(client::Connection& connection)
      : connection_(connection), contact_(connection.options().address) {}

  absl::Status Send(const std::string& address, std::string_view method,
                    const rpc::Message& request, rpc::Message& response, Millis timeout);
  Route RouteTo(std::string_view place, bool to_leader) const;
  std::string contact() const;

  client::Connection& connection_;
  v1::Description description_;
  std::chrono::steady_clock::time_point described_at_;
  mutable absl::Mutex mutex_;
  std::string contact_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const v1::Cluster> map_ ABSL_GUARDED_BY(mutex_) = std::make_shared<v1::Cluster>();
};

}  // namespace ebbkv::bulk
