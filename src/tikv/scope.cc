#include "tikv/scope.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/coding.h"
#include "tikv/errors.h"

namespace ebbkv::tikv {
namespace {

using kv::Keyspace;

constexpr size_t kPrefixBytes = 4;

// The errors start with TiKV's names for them, which programs may look for.
absl::StatusOr<Keyspace> KeyspaceOfFamily(bool v2, std::string_view family) {
  if (family.empty()) return Keyspace::RawV1();
  if (v2) {
    return absl::InvalidArgumentError(
        "CfDeprecated: API V2 has no column families; leave it unset, and use keyspaces");
  }
  if (family == "default") return Keyspace::RawV1();
  if (family == "lock") return Keyspace::RawV1Lock();
  if (family == "write") return Keyspace::RawV1Write();
  return absl::InvalidArgumentError(absl::StrCat("InvalidCf: invalid cf name '",
                                                 absl::CHexEscape(family.substr(0, 100)),
                                                 "'; use default, lock or write"));
}

absl::Status SpansKeyspaces() {
  return absl::InvalidArgumentError(
      "InvalidKeyRangeMode: the request reaches into two keyspaces; send one for each");
}

absl::StatusOr<placement::RegionMap::Found> FindRoute(const placement::Placement& placement,
                                                      const kvrpcpb::Context& context,
                                                      Scope::Check check) {
  const bool strict = check == Scope::Check::kStrict;
  const uint64_t version = context.region_epoch().version();
  auto route = strict ? nullptr : placement.regions.Find(context.region_id(), version);
  if (route == nullptr) route = placement.regions.Find(context.region_id());
  if (route == nullptr) return RegionNotFound(context.region_id());
  const metapb::Peer& peer = context.peer();
  const uint64_t self = placement.members.self();
  if (peer.store_id() != self) return StoreNotMatch(peer.store_id(), self);
  if (version != route->version) return EpochNotMatch(*route);
  if (route->leader.store_id != self) {
    // During an election the request waits here, and is passed on the moment that it is over.
    if (strict && placement.members.IsUp(route->leader.store_id)) return NotLeader(*route);
  } else if (peer.id() != route->leader.id && (strict || route->voters.size() == 1)) {
    return MismatchPeerId(peer.id(), *route);
  }
  return route;
}

}  // namespace

Scope::Scope(const placement::Placement& placement, placement::RegionMap::Found route, bool v2,
             bool transactional, Keyspace keyspace)
    : placement_(placement),
      route_(std::move(route)),
      v2_(v2),
      transactional_(transactional),
      keyspace_(std::move(keyspace)) {}

absl::StatusOr<Scope> Scope::Enter(const placement::Placement& placement,
                                   const kvrpcpb::Context& context, Family family, Check check) {
  ABSL_ASSIGN_OR_RETURN(auto route, FindRoute(placement, context, check));
  if (!kvrpcpb::APIVersion_IsValid(context.api_version())) {
    return absl::InvalidArgumentError("ApiVersionNotMatched: use API V1 or V2");
  }
  const bool v2 = context.api_version() == kvrpcpb::V2;
  if (family == kTransactions) {
    if (placement.regions.plain()) {
      return absl::InvalidArgumentError(
          "transactions cannot read this cluster's bounds; restart its nodes without "
          "--plain-bounds");
    }
    return Scope(placement, std::move(route), v2, /*transactional=*/true,
                 v2 ? Keyspace::TxnV2(0) : Keyspace::TxnV1());
  }
  ABSL_ASSIGN_OR_RETURN(Keyspace keyspace, KeyspaceOfFamily(v2, *family));
  return Scope(placement, std::move(route), v2, /*transactional=*/false, std::move(keyspace));
}

absl::Status Scope::ChooseKeyspace(std::string_view key) {
  if (!v2_) return absl::OkStatus();
  if (key.size() < kPrefixBytes || !key.starts_with(transactional_ ? 'x' : 'r')) {
    return absl::InvalidArgumentError(
        "InvalidKeyMode: under API V2 a key starts with 'r', or in a transaction 'x', and the "
        "3-byte id of its keyspace; use a client that adds them, or API V1");
  }
  if (!prefix_.empty()) return key.starts_with(prefix_) ? absl::OkStatus() : SpansKeyspaces();

  keyspace_id_ = ByteReader(key).Read<uint32_t>() & 0xff'ff'ff;
  const auto named = placement_.keyspaces.Find(keyspace_id_);
  if (absl::IsUnavailable(named.status())) return NoLeader(named.status().message());
  ABSL_RETURN_IF_ERROR(named.status());
  default_ttl_ = named->default_ttl;
  keyspace_ = transactional_ ? Keyspace::TxnV2(keyspace_id_) : Keyspace::RawV2(keyspace_id_);
  prefix_ = key.substr(0, kPrefixBytes);
  return absl::OkStatus();
}

absl::StatusOr<kv::Key> Scope::Key(std::string_view key) {
  ABSL_RETURN_IF_ERROR(ChooseKeyspace(key));
  if (!bounds().Contains(key)) return KeyNotInRegion(key, *route_);
  return kv::Key(keyspace_, key.substr(prefix_.size()));
}

absl::StatusOr<kv::Key> Scope::KeyAnywhere(std::string_view key) {
  ABSL_RETURN_IF_ERROR(ChooseKeyspace(key));
  return kv::Key(keyspace_, key.substr(prefix_.size()));
}

std::string Scope::Position(std::string_view key) const {
  if (key.starts_with(prefix_)) return keyspace_.StoredKey(key.substr(prefix_.size()));
  return key < prefix_ ? keyspace_.Range().begin : keyspace_.Range().end;
}

KeyRange Scope::Span(std::string_view begin, std::string_view end) const {
  return {Position(begin), end.empty() ? keyspace_.Range().end : Position(end)};
}

absl::StatusOr<KeyRange> Scope::Range(std::string_view begin, std::string_view end) {
  ABSL_RETURN_IF_ERROR(ChooseKeyspace(begin));
  if (v2_) {
    // Clients end a keyspace at the next one's prefix, which may end in zeros.
    std::string next = KeyRange::WithPrefix(prefix_).end;
    next.resize(kPrefixBytes);
    if (end > next) return SpansKeyspaces();
  }
  return Span(begin, end);
}

absl::StatusOr<KeyRange> Scope::ClippedRange(std::string_view begin, std::string_view end) {
  ABSL_ASSIGN_OR_RETURN(const KeyRange range, Range(begin, end));
  return range.Intersect(Span(bounds().begin, bounds().end));
}

KeyRange Scope::InAnyKeyspace(std::string_view begin, std::string_view end) const {
  const KeyRange all = KeyRange::WithPrefix(keyspace_.StoredKey("").substr(0, 1));
  const auto span = [&](std::string_view from, std::string_view to) {
    return KeyRange{absl::StrCat(all.begin, from),
                    to.empty() ? all.end : absl::StrCat(all.begin, to)};
  };
  return span(begin, end).Intersect(span(bounds().begin, bounds().end));
}

kv::Expiry Scope::ExpiryAfter(Millis ttl) const {
  if (ttl != Millis(0)) return kv::Expiry::After(ttl);
  return default_ttl_ ? kv::Expiry::After(*default_ttl_) : kv::Expiry();
}

std::vector<kv::Guard> Scope::WriteGuards() const {
  kv::Request write;
  placement::Keyspaces::GuardWrite(keyspace_id_, write);
  return std::move(write.guards);
}

}  // namespace ebbkv::tikv
