#include <utility>

#include "absl/strings/str_cat.h"
#include "tikv/batch_stream.h"
#include "tikv/errors.h"
#include "tikv/job.h"
#include "tikv/routes.h"

namespace ebbkv::tikv {
namespace {

// Older Rust and Python clients take a region error in a scan for an empty region.
template <typename Request>
constexpr bool kMayIgnoreErrors = std::same_as<Request, kvrpcpb::RawScanRequest>;

template <typename Request>
bool WouldBeIgnored(const Request& request, const absl::Status& status) {
  if constexpr (kMayIgnoreErrors<Request>) {
    // Newer clients need the errors that make them look a region up again. Python's can be told
    // from them by its always naming a column family.
    const auto error = RegionErrorIn(status);
    return error &&
           (error->has_server_is_busy() || error->has_not_leader() || !request.cf().empty());
  }
  return false;
}

template <typename Request, typename Response>
void Reply(rpc::Call<Request, Response>& call, const absl::Status& status) {
  if (WouldBeIgnored(call.request, status) || IsUndetermined(status)) {
    call.Reply(absl::UnavailableError(status.message()));
  } else {
    call.Reply(status.ok() || Report(status, call.response) ? absl::OkStatus() : status);
  }
}

template <typename Request, typename Response>
void Serve(Store& store, Method method, rpc::Call<Request, Response>& call) {
  if (const absl::Status status = CheckCluster(store, call.request.context()); !status.ok()) {
    call.Reply(status);
    return;
  }
  call.kept = std::make_shared<Job>(store, call.stream());
  Job& job = *static_cast<Job*>(call.kept.get());
  Planned operation =
      Admit(store, method, call.request, call.response,
            kMayIgnoreErrors<Request> ? Scope::Check::kLenient : Scope::Check::kStrict);
  const absl::Status status = operation.ok() ? job.Add(*std::move(operation)) : operation.status();
  if (!status.ok()) {
    Reply(call, status);
    return;
  }
  job.Advance([&] { Reply(call, job.status(0)); });
}

template <typename Request, typename Response>
void Add(rpc::Router& router, Store& store, Method method) {
  router.Add<Request, Response>(
      absl::StrCat("/tikvpb.Tikv/", kMethodNames.at(std::to_underlying(method))),
      rpc::Arity::kUnary, [&store, method](auto& call) { Serve(store, method, call); });
}

}  // namespace

void AddStoreRoutes(rpc::Router& router, Store& store) {
  using namespace kvrpcpb;
  Add<RawGetRequest, RawGetResponse>(router, store, Method::kGet);
  Add<RawBatchGetRequest, RawBatchGetResponse>(router, store, Method::kBatchGet);
  Add<RawGetKeyTTLRequest, RawGetKeyTTLResponse>(router, store, Method::kGetKeyTtl);
  Add<RawPutRequest, RawPutResponse>(router, store, Method::kPut);
  Add<RawBatchPutRequest, RawBatchPutResponse>(router, store, Method::kBatchPut);
  Add<RawCASRequest, RawCASResponse>(router, store, Method::kCompareAndSwap);
  Add<RawDeleteRequest, RawDeleteResponse>(router, store, Method::kDelete);
  Add<RawBatchDeleteRequest, RawBatchDeleteResponse>(router, store, Method::kBatchDelete);
  Add<RawDeleteRangeRequest, RawDeleteRangeResponse>(router, store, Method::kDeleteRange);
  Add<RawScanRequest, RawScanResponse>(router, store, Method::kScan);
  Add<RawBatchScanRequest, RawBatchScanResponse>(router, store, Method::kBatchScan);
  Add<RawChecksumRequest, RawChecksumResponse>(router, store, Method::kChecksum);
  Add<RawCoprocessorRequest, RawCoprocessorResponse>(router, store, Method::kCoprocessor);
  Add<GetRequest, GetResponse>(router, store, Method::kTxnGet);
  Add<ScanRequest, ScanResponse>(router, store, Method::kTxnScan);
  Add<PrewriteRequest, PrewriteResponse>(router, store, Method::kTxnPrewrite);
  Add<CommitRequest, CommitResponse>(router, store, Method::kTxnCommit);
  Add<CleanupRequest, CleanupResponse>(router, store, Method::kTxnCleanup);
  Add<BatchGetRequest, BatchGetResponse>(router, store, Method::kTxnBatchGet);
  Add<BatchRollbackRequest, BatchRollbackResponse>(router, store, Method::kTxnBatchRollback);
  Add<ScanLockRequest, ScanLockResponse>(router, store, Method::kTxnScanLock);
  Add<ResolveLockRequest, ResolveLockResponse>(router, store, Method::kTxnResolveLock);
  Add<DeleteRangeRequest, DeleteRangeResponse>(router, store, Method::kTxnDeleteRange);
  Add<PessimisticLockRequest, PessimisticLockResponse>(router, store, Method::kTxnPessimisticLock);
  Add<PessimisticRollbackRequest, PessimisticRollbackResponse>(router, store,
                                                               Method::kTxnPessimisticRollback);
  Add<CheckTxnStatusRequest, CheckTxnStatusResponse>(router, store, Method::kTxnCheckTxnStatus);
  Add<TxnHeartBeatRequest, TxnHeartBeatResponse>(router, store, Method::kTxnHeartBeat);
  Add<CheckSecondaryLocksRequest, CheckSecondaryLocksResponse>(router, store,
                                                               Method::kTxnCheckSecondaryLocks);
  Add<FlushRequest, FlushResponse>(router, store, Method::kTxnFlush);
  router.Add("/tikvpb.Tikv/BatchCommands",
             [&store](rpc::Stream& stream) { return NewBatchStream(store, stream); });
}

}  // namespace ebbkv::tikv
