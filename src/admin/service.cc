#include "admin/service.h"

#include <ebbkv_admin.pb.h>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "admin/status_json.h"

namespace ebbkv::admin {
namespace {

constexpr int kMaxCalls = 128;

void Describe(const placement::NamedKeyspace& keyspace, v1::Keyspace& out) {
  out.set_name(keyspace.name);
  out.set_id(keyspace.id);
  if (keyspace.default_ttl) out.set_default_ttl_ms(keyspace.default_ttl->count());
}

}  // namespace

template <typename Request, typename Response>
void Service::Add(rpc::Router& router, std::string_view method, auto answer) {
  const auto serve = [this, answer](rpc::Call<Request, Response>& call) {
    if (++calls_ > kMaxCalls) {
      --calls_;
      call.Reply(absl::ResourceExhaustedError("too many admin calls are under way; try again"));
      return;
    }
    workers_.Run([this, answer, &call] {
      const absl::Status status = call.stream().canceled()
                                      ? absl::CancelledError("the client has gone")
                                      : answer(call.request, call.response);
      --calls_;
      call.Reply(status);
    });
  };
  router.Add<Request, Response>(absl::StrCat("/ebbkv.v1.Admin/", method), rpc::Arity::kUnary,
                                serve);
}

void Service::AddRoutes(rpc::Router& router) {
  const auto get_status = [this](const v1::Empty&, v1::NodeStatus& status) {
    status.set_json(StatusJson(reporter_.Report()));
    return absl::OkStatus();
  };
  const auto accept_clock = [this, get_status](const v1::Empty& empty, v1::NodeStatus& status) {
    const absl::Status accepted = reporter_.node().AcceptClock();
    return accepted.ok() ? get_status(empty, status) : accepted;
  };
  const auto create = [this](const v1::Keyspace& wanted, v1::Keyspace& created) -> absl::Status {
    std::optional<Millis> ttl;
    if (wanted.has_default_ttl_ms()) ttl = Millis(wanted.default_ttl_ms());
    ABSL_ASSIGN_OR_RETURN(const auto keyspace, keyspaces_.Create(wanted.name(), ttl));
    Describe(keyspace, created);
    return absl::OkStatus();
  };
  const auto list = [this](const v1::Empty&, v1::KeyspaceList& listed) {
    for (const auto& keyspace : keyspaces_.List()) Describe(keyspace, *listed.add_keyspaces());
    return absl::OkStatus();
  };
  const auto drop = [this](const v1::Keyspace& doomed, v1::Empty&) {
    return keyspaces_.Drop(doomed.name());
  };
  Add<v1::Empty, v1::NodeStatus>(router, "GetStatus", get_status);
  Add<v1::Empty, v1::NodeStatus>(router, "AcceptClock", accept_clock);
  Add<v1::Keyspace, v1::Keyspace>(router, "CreateKeyspace", create);
  Add<v1::Empty, v1::KeyspaceList>(router, "ListKeyspaces", list);
  Add<v1::Keyspace, v1::Empty>(router, "DropKeyspace", drop);
}

}  // namespace ebbkv::admin
