#pragma once

#include <ebbkv_query.pb.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/key_range.h"
#include "client/connection.h"
#include "query/function.h"

namespace ebbkv::client {

class Regions;

// The keys from `from` up to, but not including, `to`.
struct Span {
  std::string from;
  std::optional<std::string> to;

  static Span WithPrefix(std::string prefix);
};

struct ScanOptions {
  Span span;
  Direction direction = Direction::kForward;
  bool keys_only = false;
  int64_t limit = std::numeric_limits<int64_t>::max();
};

// The keys of one keyspace. Thread-safe.
//
// A write whose answer is lost ends in Unknown. It is not sent again, as that could undo what
// another client has done since.
class RawKv {
 public:
  // With no `keyspace` it speaks API V1, whose keys are those of Redis' database 0. `connection`
  // must outlive it.
  static absl::StatusOr<RawKv> Open(Connection& connection, const std::string& keyspace = "");
  RawKv(RawKv&&) noexcept;
  ~RawKv();

  // These are NotFound if the key is absent or has expired. A permanent key has no TTL.
  absl::StatusOr<std::string> Get(std::string_view key) const;
  absl::StatusOr<std::optional<Millis>> Ttl(std::string_view key) const;

  // With no `ttl`, the key gets the keyspace's default, or is permanent.
  absl::Status Put(std::string_view key, std::string value, std::optional<Millis> ttl) const;
  // In batches, so a failure may leave some of the keys.
  absl::Status Delete(std::vector<std::string> keys) const;

  // These take no snapshot. They stop at the first error from `visit`, and return it.
  using PairVisitor = absl::FunctionRef<absl::Status(std::string_view key, std::string_view value)>;
  absl::Status Scan(const ScanOptions& options, PairVisitor visit) const;
  // Runs a function over every region of `span`, and merges the answers. Rows go to `visit`
  // instead.
  using RowVisitor = absl::FunctionRef<absl::Status(const v1::Answer::Row&)>;
  absl::StatusOr<v1::Answer> Query(query::Function function, v1::Query query, const Span& span,
                                   RowVisitor visit) const;

  // What each key starts with on the wire, and in the bounds of regions.
  const std::string& prefix() const { return prefix_; }

 private:
  RawKv(Connection& connection, std::string prefix);

  KeyRange Encode(const Span& span) const;
  template <typename Response, typename Request>
  absl::StatusOr<Response> SendForKey(const Method& method, std::string_view key,
                                      Request request) const;

  std::string prefix_;  // Of every key on the wire.
  std::unique_ptr<Regions> regions_;
};

}  // namespace ebbkv::client
