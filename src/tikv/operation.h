#pragma once

#include <kvrpcpb.pb.h>

#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "kv/command.h"
#include "tikv/reading.h"
#include "tikv/scope.h"

namespace ebbkv::tikv {

// A RawKV request in our own terms: either commands or a reading.
struct Operation {
  kv::Request request;
  bool writes = false;
  // Fills in the response from the answered request. Null if an empty response says it all.
  absl::AnyInvocable<void(kv::Request&)> respond;

  std::unique_ptr<Reading> reading;

  int64_t request_bytes = 0;
};

// Each checks a request, and may move from it. The response has to stay until the operation ends.
using Planned = absl::StatusOr<Operation>;
Planned Plan(Scope&, kvrpcpb::RawGetRequest&, kvrpcpb::RawGetResponse&);
Planned Plan(Scope&, kvrpcpb::RawBatchGetRequest&, kvrpcpb::RawBatchGetResponse&);
Planned Plan(Scope&, kvrpcpb::RawGetKeyTTLRequest&, kvrpcpb::RawGetKeyTTLResponse&);
Planned Plan(Scope&, kvrpcpb::RawPutRequest&, kvrpcpb::RawPutResponse&);
Planned Plan(Scope&, kvrpcpb::RawBatchPutRequest&, kvrpcpb::RawBatchPutResponse&);
Planned Plan(Scope&, kvrpcpb::RawCASRequest&, kvrpcpb::RawCASResponse&);
Planned Plan(Scope&, kvrpcpb::RawDeleteRequest&, kvrpcpb::RawDeleteResponse&);
Planned Plan(Scope&, kvrpcpb::RawBatchDeleteRequest&, kvrpcpb::RawBatchDeleteResponse&);
Planned Plan(Scope&, kvrpcpb::RawDeleteRangeRequest&, kvrpcpb::RawDeleteRangeResponse&);
Planned Plan(Scope&, kvrpcpb::RawScanRequest&, kvrpcpb::RawScanResponse&);
Planned Plan(Scope&, kvrpcpb::RawBatchScanRequest&, kvrpcpb::RawBatchScanResponse&);
Planned Plan(Scope&, kvrpcpb::RawChecksumRequest&, kvrpcpb::RawChecksumResponse&);
Planned Plan(Scope&, kvrpcpb::RawCoprocessorRequest&, kvrpcpb::RawCoprocessorResponse&);

// Reads the keys of `ranges`, one in each, on the scan threads.
Operation PlanLookups(const Scope& scope, std::vector<KeyRange> ranges,
                      kvrpcpb::RawBatchGetResponse& response);

// InvalidArgument if a request has over `limit` of `what`.
absl::Status CheckCount(int count, int limit, std::string_view what);
// The parts of a request's ranges that are in its region.
absl::StatusOr<std::vector<KeyRange>> ClippedRanges(
    Scope& scope, const google::protobuf::RepeatedPtrField<kvrpcpb::KeyRange>& ranges);

}  // namespace ebbkv::tikv
