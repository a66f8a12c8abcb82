#pragma once

#include <kvrpcpb.pb.h>

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "kv/command.h"
#include "placement/placement.h"

namespace ebbkv::tikv {

// The region and the keyspace that one request works in. It turns the request's keys into ours.
// Under API V2 the first key chooses the keyspace, and the others have to be in it too.
class Scope {
 public:
  enum class Check : uint8_t {
    kStrict,
    // For clients that would ignore a region error: it serves a region as the client knows it,
    // whoever leads its keys now.
    kLenient,
  };

  // The column family of a raw request.
  using Family = std::optional<std::string_view>;
  static constexpr Family kTransactions = std::nullopt;

  // A region error unless `context` names a region as it is now, and this node leads it or knows no
  // leader that is up. `placement` must outlive the scope.
  static absl::StatusOr<Scope> Enter(const placement::Placement& placement,
                                     const kvrpcpb::Context& context, Family family, Check check);

  // A region error if the key is outside the region.
  absl::StatusOr<kv::Key> Key(std::string_view key);
  absl::StatusOr<kv::Key> KeyAnywhere(std::string_view key);
  // An empty `end` is the end of the keyspace.
  absl::StatusOr<KeyRange> Range(std::string_view begin, std::string_view end);
  // The part of that range which is in the region.
  absl::StatusOr<KeyRange> ClippedRange(std::string_view begin, std::string_view end);
  // The same for the keys of transactions, of whatever keyspace.
  KeyRange InAnyKeyspace(std::string_view begin, std::string_view end) const;

  // The rest hold once a key or range has been given.
  const kv::Keyspace& keyspace() const { return keyspace_; }
  // What the client's keys start with, and ours do not.
  const std::string& prefix() const { return prefix_; }
  // A `ttl` of 0 is the keyspace's default, or none.
  kv::Expiry ExpiryAfter(Millis ttl) const;
  std::vector<kv::Guard> WriteGuards() const;

  const placement::Route& route() const { return *route_; }
  bool in_cluster() const { return placement_.members.roster()->revision() != 0; }

 private:
  Scope(const placement::Placement& placement, placement::RegionMap::Found route, bool v2,
        bool transactional, kv::Keyspace keyspace);

  const placement::Bounds& bounds() const {
    return v2_ || transactional_ ? route_->bounds : route_->published;
  }
  absl::Status ChooseKeyspace(std::string_view key);
  // Where `key` falls among the stored keys of the keyspace, or else the nearer end of those.
  std::string Position(std::string_view key) const;
  KeyRange Span(std::string_view begin, std::string_view end) const;

  const placement::Placement& placement_;
  placement::RegionMap::Found route_;
  bool v2_;
  bool transactional_;
  kv::Keyspace keyspace_;
  std::string prefix_;
  uint32_t keyspace_id_ = 0;
  std::optional<Millis> default_ttl_;
};

}  // namespace ebbkv::tikv
