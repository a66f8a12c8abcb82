#pragma once

#include <kvrpcpb.pb.h>

#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "kv/command.h"
#include "tikv/reading.h"
#include "tikv/scope.h"
#include "txn/service.h"

namespace ebbkv::tikv {

// A request in our own terms: commands, a reading, or an errand for a transaction.
struct Operation {
  bool needs_own_job() const { return reading != nullptr || errand != nullptr; }

  kv::Request request;
  bool writes = false;
  // Fills in the response from the answered request. Null if an empty response says it all.
  absl::AnyInvocable<void(kv::Request&)> respond;

  std::unique_ptr<Reading> reading;
  bool decides = false;  // As mvcc::Decides().
  // Fills in the response, and then calls its second argument.
  absl::AnyInvocable<void(txn::Service&, kv::Finished)> errand;
  const rpc::Message* response = nullptr;  // Of an errand, unless it is always small.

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

Planned Plan(Scope&, kvrpcpb::GetRequest&, kvrpcpb::GetResponse&);
Planned Plan(Scope&, kvrpcpb::ScanRequest&, kvrpcpb::ScanResponse&);
Planned Plan(Scope&, kvrpcpb::PrewriteRequest&, kvrpcpb::PrewriteResponse&);
Planned Plan(Scope&, kvrpcpb::CommitRequest&, kvrpcpb::CommitResponse&);
Planned Plan(Scope&, kvrpcpb::CleanupRequest&, kvrpcpb::CleanupResponse&);
Planned Plan(Scope&, kvrpcpb::BatchGetRequest&, kvrpcpb::BatchGetResponse&);
Planned Plan(Scope&, kvrpcpb::BatchRollbackRequest&, kvrpcpb::BatchRollbackResponse&);
Planned Plan(Scope&, kvrpcpb::ScanLockRequest&, kvrpcpb::ScanLockResponse&);
Planned Plan(Scope&, kvrpcpb::ResolveLockRequest&, kvrpcpb::ResolveLockResponse&);
Planned Plan(Scope&, kvrpcpb::DeleteRangeRequest&, kvrpcpb::DeleteRangeResponse&);
Planned Plan(Scope&, kvrpcpb::PessimisticLockRequest&, kvrpcpb::PessimisticLockResponse&);
Planned Plan(Scope&, kvrpcpb::PessimisticRollbackRequest&, kvrpcpb::PessimisticRollbackResponse&);
Planned Plan(Scope&, kvrpcpb::CheckTxnStatusRequest&, kvrpcpb::CheckTxnStatusResponse&);
Planned Plan(Scope&, kvrpcpb::TxnHeartBeatRequest&, kvrpcpb::TxnHeartBeatResponse&);
Planned Plan(Scope&, kvrpcpb::CheckSecondaryLocksRequest&, kvrpcpb::CheckSecondaryLocksResponse&);
Planned Plan(Scope&, kvrpcpb::FlushRequest&, kvrpcpb::FlushResponse&);

Planned PlanDeleteRange(Scope& scope, const std::string& begin, const std::string& end);

// Reads the keys of `ranges`, one in each, on the scan threads.
Operation PlanLookups(const Scope& scope, std::vector<KeyRange> ranges,
                      kvrpcpb::RawBatchGetResponse& response);

// InvalidArgument if the key is too large to write.
absl::Status CheckKeySize(const kv::Key& key);
// InvalidArgument if a request has over `limit` of `what`.
absl::Status CheckCount(int count, int limit, std::string_view what);
// The parts of a request's ranges that are in its region.
absl::StatusOr<std::vector<KeyRange>> ClippedRanges(
    Scope& scope, const google::protobuf::RepeatedPtrField<kvrpcpb::KeyRange>& ranges);

}  // namespace ebbkv::tikv
