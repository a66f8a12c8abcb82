#include "coordinator/joining.h"

#include "absl/strings/str_cat.h"
#include "coordinator/wire.h"
#include "placement/members.h"
#include "rpc/channel.h"

namespace ebbkv::coordinator {
namespace {

constexpr std::chrono::seconds kConnectTimeout{3};
// The other node may first have to found the cluster.
constexpr std::chrono::seconds kJoinTimeout{30};

}  // namespace

absl::StatusOr<pb::Membership> AskToJoin(const Settings& settings, const pb::JoinRequest& request,
                                         absl::FunctionRef<bool()> pause) {
  const rpc::Channel channel(settings.join, settings.tls, rpc::Channel::Use::kBetweenNodes);
  pb::Membership membership;
  absl::Status status;
  bool unanswered = false;
  do {
    status = channel.Call(kJoinPath, request, membership,
                          request.cluster() == 0 ? kJoinTimeout : kConnectTimeout);
    if (status.ok()) return membership;
    unanswered = absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
                 absl::IsCancelled(status);
  } while ((unanswered || absl::IsAborted(status)) && pause());

  if (unanswered) {
    return absl::UnavailableError(absl::StrCat("cannot join ", settings.join, " (",
                                               status.message(),
                                               "); start that node, give its --grpc-addr, and give "
                                               "both nodes the same kind of --tls flags"));
  }
  if (absl::IsUnimplemented(status)) {
    return absl::FailedPreconditionError(
        absl::StrCat("what answers at ", settings.join,
                     " takes no joiners; upgrade EbbKV there, or check --join"));
  }
  return absl::Status(status.code(),
                      absl::StrCat("cannot join ", settings.join, ": ", status.message()));
}

absl::Status CheckReachable(const pb::Node& joiner, const tls::Files& tls) {
  pb::Node found;
  const absl::Status status =
      rpc::Channel(joiner.address(), tls).Call(kIdentifyPath, v1::Empty(), found, kConnectTimeout);
  if (status.ok() && found.identity() == joiner.identity()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "it cannot call back on ", joiner.address(), " (",
      status.ok() ? "another node answers there" : status.message(),
      "); give --advertise-addr an address that all nodes reach, and that the certificate names"));
}

std::vector<NodeId> MembersIn(const pb::Roster& roster) {
  std::vector<NodeId> members;
  for (const pb::Node& node : roster.nodes()) {
    if (!placement::IsRemoved(node)) members.push_back(node.id());
  }
  return members;
}

}  // namespace ebbkv::coordinator
