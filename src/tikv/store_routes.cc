#include <utility>

#include "absl/strings/str_cat.h"
#include "tikv/batch_stream.h"
#include "tikv/errors.h"
#include "tikv/job.h"
#include "tikv/routes.h"

namespace ebbkv::tikv {
namespace {

template <typename Request, typename Response>
void Reply(rpc::Call<Request, Response>& call, const absl::Status& status) {
  // Older Rust and Python clients take a region error in a scan for an empty region.
  const bool would_be_ignored =
      std::same_as<Request, kvrpcpb::RawScanRequest> &&
      RegionErrorIn(status).value_or(errorpb::Error()).has_server_is_busy();
  if (would_be_ignored) {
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
  Planned operation = Admit(store, method, call.request, call.response);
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
  router.Add("/tikvpb.Tikv/BatchCommands",
             [&store](rpc::Stream& stream) { return NewBatchStream(store, stream); });
}

}  // namespace ebbkv::tikv
