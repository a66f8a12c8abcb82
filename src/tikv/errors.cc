#include "tikv/errors.h"

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "ebbkv/options.h"

namespace ebbkv::tikv {
namespace {

using placement::Route;

constexpr std::string_view kPayloadType = "errorpb.Error";
constexpr std::string_view kUndeterminedMark = "ebbkv.Undetermined";

absl::Status Wrap(errorpb::Error& error, const auto&... message) {
  error.set_message(absl::StrCat(message...));
  absl::Status status = absl::FailedPreconditionError(error.message());
  status.SetPayload(kPayloadType, error.SerializeAsCord());
  return status;
}

}  // namespace

void Describe(const Route& route, metapb::Region& region) {
  region.set_id(route.region_id);
  region.set_start_key(route.published.begin);
  region.set_end_key(route.published.end);
  region.mutable_region_epoch()->set_conf_ver(route.conf_version);
  region.mutable_region_epoch()->set_version(route.version);
  for (const Route::Peer& voter : route.voters) Describe(voter, *region.add_peers());
}

void Describe(const Route::Peer& ours, metapb::Peer& peer) {
  peer.set_id(ours.id);
  peer.set_store_id(ours.store_id);
}

absl::Status NotLeader(const Route& route) {
  errorpb::Error error;
  error.mutable_not_leader()->set_region_id(route.region_id);
  Describe(route.leader, *error.mutable_not_leader()->mutable_leader());
  return Wrap(error, "region ", route.region_id, " is led by store ", route.leader.store_id,
              "; send the request there");
}

absl::Status NoLeader(std::string_view reason) {
  errorpb::Error error;
  error.mutable_not_leader();
  return Wrap(error, reason);
}

absl::Status RegionNotFound(uint64_t region_id) {
  errorpb::Error error;
  error.mutable_region_not_found()->set_region_id(region_id);
  return Wrap(error, "region ", region_id, " not found; look the key up with GetRegion");
}

absl::Status StoreNotMatch(uint64_t named, uint64_t actual) {
  errorpb::Error error;
  error.mutable_store_not_match()->set_request_store_id(named);
  error.mutable_store_not_match()->set_actual_store_id(actual);
  return Wrap(error, "this is store ", actual, ", not ", named, "; look the region up again");
}

absl::Status MismatchPeerId(uint64_t peer_id, const Route& route) {
  errorpb::Error error;
  error.mutable_mismatch_peer_id()->set_request_peer_id(peer_id);
  error.mutable_mismatch_peer_id()->set_store_peer_id(route.leader.id);
  return Wrap(error, "this is peer ", route.leader.id, ", not ", peer_id,
              "; look the region up again");
}

absl::Status EpochNotMatch(const Route& route) {
  errorpb::Error error;
  Describe(route, *error.mutable_epoch_not_match()->add_current_regions());
  return Wrap(error, "region ", route.region_id, " is at version ", route.version,
              "; send the request again with that");
}

absl::Status KeyNotInRegion(std::string_view key, const Route& route) {
  errorpb::Error error;
  errorpb::KeyNotInRegion& detail = *error.mutable_key_not_in_region();
  detail.set_key(key);
  detail.set_region_id(route.region_id);
  detail.set_start_key(route.published.begin);
  detail.set_end_key(route.published.end);
  return Wrap(error, "the key is not in region ", route.region_id, "; look it up again");
}

absl::Status EntryTooLarge(int64_t bytes, const Route& route) {
  errorpb::Error error;
  error.mutable_raft_entry_too_large()->set_region_id(route.region_id);
  error.mutable_raft_entry_too_large()->set_entry_size(bytes);
  return Wrap(error, "raft entry is too large: ", bytes, " bytes are over the limit of ",
              FormatBytes(kMaxValueBytes), "; use smaller values or batches");
}

absl::Status ServerIsBusy(std::string_view reason) {
  errorpb::Error error;
  error.mutable_server_is_busy()->set_reason(reason);
  return Wrap(error, reason, "; try again shortly");
}

absl::Status Undetermined(std::string_view message) {
  absl::Status status = absl::UnknownError(message);
  status.SetPayload(kUndeterminedMark, absl::Cord());
  return status;
}

bool IsUndetermined(const absl::Status& status) {
  return status.GetPayload(kUndeterminedMark).has_value();
}

std::optional<errorpb::Error> RegionErrorIn(const absl::Status& status) {
  const auto payload = status.GetPayload(kPayloadType);
  if (errorpb::Error error; payload && error.ParseFromString(*payload)) return error;
  return std::nullopt;
}

void ReportAsFinal(const absl::Status& failure, errorpb::Error& error) {
  error.set_message(failure.message());
  error.mutable_raft_entry_too_large();
}

}  // namespace ebbkv::tikv
