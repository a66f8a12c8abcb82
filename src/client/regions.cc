#include "client/regions.h"

#include <pdpb.pb.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/memcomparable.h"

namespace ebbkv::client {

absl::Status Regions::Judge(const errorpb::Error& error) {
  return error.has_raft_entry_too_large() ? absl::InvalidArgumentError(error.message())
                                          : absl::UnavailableError(error.message());
}

absl::Status Regions::Retry(std::string_view key, Direction direction, Attempt attempt) {
  Patience patience(connection_.options().timeout);
  while (true) {
    const absl::StatusOr<Location> location = Locate(key, direction, patience);
    absl::Status status = location.ok() ? attempt(*location, patience) : location.status();
    if (!absl::IsUnavailable(status)) return status;
    if (location.ok()) cache_.Forget(*location);
    if (!patience.Pause()) return status;
  }
}

absl::StatusOr<Location> Regions::Locate(std::string_view key, Direction direction,
                                         const Patience& patience) {
  if (auto cached = cache_.Find(key, direction)) return *std::move(cached);
  ABSL_ASSIGN_OR_RETURN(Location location, LookUp("GetRegion", key, patience));
  if (direction == Direction::kReverse && location.range.begin == key) {
    ABSL_ASSIGN_OR_RETURN(location, LookUp("GetPrevRegion", key, patience));
    if (location.range.end < key) return absl::UnavailableError("the regions changed; try again");
  }
  cache_.Insert(location);
  return location;
}

template <typename Request, typename Response>
absl::Status Regions::AskDriver(std::string_view method, Request& request, Response& response,
                                const Patience& patience) {
  request.mutable_header()->set_cluster_id(connection_.cluster_id());
  ABSL_RETURN_IF_ERROR(connection_.Call(connection_.options().address,
                                        {absl::StrCat("/pdpb.PD/", method)}, request, response,
                                        patience));
  if (!response.header().has_error()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(response.header().error().message(), "; try again"));
}

absl::StatusOr<Location> Regions::LookUp(std::string_view method, std::string_view key,
                                         const Patience& patience) {
  pdpb::GetRegionRequest by_key;
  by_key.set_region_key(api_ == kvrpcpb::V2 ? ToMemcomparable(key) : std::string(key));
  pdpb::GetRegionResponse found;
  ABSL_RETURN_IF_ERROR(AskDriver(method, by_key, found, patience));
  if (!found.has_region() || !found.has_leader()) {
    return absl::UnavailableError("the key's region has no leader; try again");
  }

  pdpb::GetStoreRequest by_id;
  by_id.set_store_id(found.leader().store_id());
  pdpb::GetStoreResponse store;
  ABSL_RETURN_IF_ERROR(AskDriver("GetStore", by_id, store, patience));

  const metapb::Region& region = found.region();
  Location location{.region_id = region.id(),
                    .conf_version = region.region_epoch().conf_ver(),
                    .version = region.region_epoch().version(),
                    .peer_id = found.leader().id(),
                    .store_id = found.leader().store_id(),
                    .address = store.store().address()};
  ABSL_ASSIGN_OR_RETURN(location.range.begin, KeyAt(region.start_key()));
  ABSL_ASSIGN_OR_RETURN(location.range.end, KeyAt(region.end_key()));
  if (location.range.end.empty()) location.range.end = AfterAllKeys();
  return location;
}

// Under API V1 the published bounds are the bounds.
absl::StatusOr<std::string> Regions::KeyAt(const std::string& bound) const {
  if (api_ != kvrpcpb::V2 || bound.empty()) return bound;
  if (auto key = FromMemcomparable(bound)) return *std::move(key);
  return absl::FailedPreconditionError(
      "the regions' bounds are not in the form that API V2 needs; leave the keyspace out");
}

kvrpcpb::Context Regions::ContextFor(const Location& location) const {
  kvrpcpb::Context context;
  context.set_cluster_id(connection_.cluster_id());
  context.set_api_version(api_);
  context.set_region_id(location.region_id);
  context.mutable_region_epoch()->set_conf_ver(location.conf_version);
  context.mutable_region_epoch()->set_version(location.version);
  context.mutable_peer()->set_id(location.peer_id);
  context.mutable_peer()->set_store_id(location.store_id);
  return context;
}

}  // namespace ebbkv::client
