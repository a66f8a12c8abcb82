// The placement driver's calls about the safe point.

#include <algorithm>
#include <chrono>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "etcdserverpb.pb.h"
#include "pdpb.pb.h"
#include "tikv/greeting.h"
#include "tikv/routes.h"

namespace ebbkv::tikv {
namespace {

constexpr std::string_view kSafePointInEtcd = "/tidb/store/gcworker/saved_safe_point";

absl::Status GetSafePoint(txn::Service& service, const pdpb::GetGCSafePointRequest&,
                          pdpb::GetGCSafePointResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const txn::Ledger ledger, service.collector().Read());
  response.set_safe_point(ledger.safe_point.bits());
  return absl::OkStatus();
}

absl::Status UpdateSafePoint(txn::Service& service, const pdpb::UpdateGCSafePointRequest& request,
                             pdpb::UpdateGCSafePointResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const txn::Ledger ledger,
                        service.AdvanceSafePoint(Stamp(request.safe_point())));
  response.set_new_safe_point(ledger.safe_point.bits());
  return absl::OkStatus();
}

absl::Status UpdateHold(txn::Service& service, const pdpb::UpdateServiceGCSafePointRequest& request,
                        pdpb::UpdateServiceGCSafePointResponse& response) {
  constexpr auto kForever = std::chrono::floor<std::chrono::seconds>(Millis::max());
  txn::Collector& collector = service.collector();
  const std::chrono::seconds ttl(request.ttl());
  absl::StatusOr<txn::Ledger> ledger =
      ttl.count() > 0 ? collector.Hold(request.service_id(), Stamp(request.safe_point()),
                                       std::min(ttl, kForever))
                      : collector.Release(request.service_id());
  const bool is_late = absl::IsOutOfRange(ledger.status());
  if (is_late || absl::IsNotFound(ledger.status())) ledger = collector.Read();
  ABSL_RETURN_IF_ERROR(ledger.status());
  response.set_min_safe_point(ledger->safe_point.bits());
  for (const auto& [name, hold] : ledger->holds) {
    if (is_late || hold.at != ledger->Limit()) continue;
    response.set_service_id(name);
    response.set_min_safe_point(hold.at.bits());
    break;
  }
  return absl::OkStatus();
}

template <typename Request, typename Response>
void AddWaiting(rpc::Router& router, Store& store, const char* path,
                absl::Status (*answer)(txn::Service&, const Request&, Response&)) {
  router.Add<Request, Response>(path, rpc::Arity::kUnary, [&store, answer](auto& call) {
    if (const absl::Status status = Greet(store.placement.members.cluster(), call); !status.ok()) {
      call.Reply(status);
      return;
    }
    store.transactions.Defer([&store, answer, &call] {
      call.Reply(call.stream().canceled()
                     ? absl::CancelledError("the client has gone")
                     : answer(store.transactions, call.request, call.response));
    });
  });
}

}  // namespace

void AddSafePointRoutes(rpc::Router& router, Store& store) {
  AddWaiting(router, store, "/pdpb.PD/GetGCSafePoint", GetSafePoint);
  AddWaiting(router, store, "/pdpb.PD/UpdateGCSafePoint", UpdateSafePoint);
  AddWaiting(router, store, "/pdpb.PD/UpdateServiceGCSafePoint", UpdateHold);
  // It only spares the client a request, since each node refuses old snapshots itself.
  router.Add<etcdserverpb::RangeRequest, etcdserverpb::RangeResponse>(
      "/etcdserverpb.KV/Range", rpc::Arity::kUnary, [&store](auto& call) {
        if (call.request.key().ends_with(kSafePointInEtcd)) {
          auto& pair = *call.response.add_kvs();
          pair.set_key(call.request.key());
          pair.set_value(absl::StrCat(store.transactions.safe_point().bits()));
          call.response.set_count(1);
        }
        call.Reply();
      });
}

}  // namespace ebbkv::tikv
