#pragma once

#include <kvrpcpb.pb.h>

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "client/connection.h"
#include "client/region_cache.h"

namespace ebbkv::client {

// Takes requests to the leader of the right region. While a node is unreachable or busy, or the
// route is stale, it looks the region up and tries again until the timeout. Thread-safe.
class Regions {
 public:
  // `connection` must outlive them.
  Regions(Connection& connection, kvrpcpb::APIVersion api) : connection_(connection), api_(api) {}

  // Calls the store's `method` on the region where a walk from `key` starts. Before each attempt,
  // `fit` gets that region's range, to fit the request to it.
  template <typename Request, typename Response>
  absl::Status Send(const Method& method, std::string_view key, Direction direction,
                    Request& request, Response& response,
                    absl::FunctionRef<void(const KeyRange&)> fit) {
    ABSL_RETURN_IF_ERROR(Retry(key, direction, [&](const Location& to, const Patience& patience) {
      *request.mutable_context() = ContextFor(to);
      fit(to.range);
      const absl::Status status = connection_.Call(to.address, method, request, response, patience);
      return status.ok() && response.has_region_error() ? Judge(response.region_error()) : status;
    }));
    if constexpr (requires { response.error(); }) {
      if (!response.error().empty()) return absl::FailedPreconditionError(response.error());
    }
    return absl::OkStatus();
  }

 private:
  using Attempt = absl::FunctionRef<absl::Status(const Location&, const Patience&)>;

  // Unavailable if another attempt may do better.
  static absl::Status Judge(const errorpb::Error& error);

  absl::Status Retry(std::string_view key, Direction direction, Attempt attempt);
  absl::StatusOr<Location> Locate(std::string_view key, Direction direction,
                                  const Patience& patience);
  absl::StatusOr<Location> LookUp(std::string_view method, std::string_view key,
                                  const Patience& patience);
  template <typename Request, typename Response>
  absl::Status AskDriver(std::string_view method, Request& request, Response& response,
                         const Patience& patience);
  absl::StatusOr<std::string> KeyAt(const std::string& bound) const;
  kvrpcpb::Context ContextFor(const Location& location) const;

  Connection& connection_;
  const kvrpcpb::APIVersion api_;
  RegionCache cache_;
};

}  // namespace ebbkv::client
