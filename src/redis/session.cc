#include "redis/session.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace ebbkv::redis {
namespace {

// How far parsing runs ahead of the batch that the region is working on.
constexpr size_t kMaxWaitingCommands = 512;
constexpr int64_t kMaxWaitingBytes = kMiB;

// A web page can make a browser send us an HTTP request, whose body would then run as commands.
bool LooksLikeHttp(const Args& args) {
  return absl::EqualsIgnoreCase(args[0], "post") || absl::EqualsIgnoreCase(args[0], "host:");
}

absl::Status NeedsPassword() {
  return absl::UnauthenticatedError("NOAUTH Authentication required.");
}

}  // namespace

Session::Session(Service& service, Counters& counters, Client client)
    : service_(service), counters_(counters), client_(std::move(client)) {
  client_.authenticated = service.options.password.empty();
  client_.connected_at = service.UptimeSeconds();
  service_.clients.Put(listed_ = client_);
}

Session::~Session() { service_.clients.Remove(client_.id); }

void Session::Feed(std::string_view& input) {
  while (!input.empty() && !ended_ && !at_barrier_ &&
         waiting_.requests.size() < kMaxWaitingCommands && waiting_.bytes < kMaxWaitingBytes) {
    switch (parser_.Parse(input, client_.authenticated)) {
      case RespParser::Event::kNeedMore:
        break;
      case RespParser::Event::kCommand:
        Take(parser_.args());
        break;
      case RespParser::Event::kMalformed:
        ended_ = true;
        [[fallthrough]];
      case RespParser::Event::kTooLarge:
        Refuse(Error(parser_.error()));
    }
  }
  if (ended_) input = {};
}

void Session::Take(Args& args) {
  const absl::StatusOr<const CommandSpec*> found = FindCommand(args);
  if (!found.ok()) {
    ended_ = LooksLikeHttp(args);
    if (!ended_) Refuse(client_.authenticated ? found.status() : NeedsPassword());
    return;
  }
  const CommandSpec& spec = **found;
  counters_.CountCommand(&spec - AllCommands().data());
  waiting_.bytes += spec.Weight(args);
  const Call call{spec.name, args, client_, service_, waiting_.requests.emplace_back()};
  call.request.divisible = spec.Has(CommandSpec::kDivisible);
  waiting_.replies.push_back(PendingReply::From(
      [&](const Call&) {
        Handled handled = Dispatch(spec, call);
        if (!handled.ok()) transaction_.Spoil();
        return handled;
      },
      call));
}

void Session::Refuse(const absl::Status& error) {
  transaction_.Spoil();
  waiting_.requests.emplace_back();
  waiting_.replies.push_back({.format = ReplyError(error)});
}

Handled Session::Dispatch(const CommandSpec& spec, const Call& call) {
  absl::Status rejection;
  if (!client_.authenticated && !spec.Has(CommandSpec::kNoAuth)) {
    rejection = NeedsPassword();
  } else if (!spec.Accepts(call.args.size())) {
    rejection = ArityError(spec.name);
  }
  if (!rejection.ok()) {
    if (spec.name != "exec") return rejection;
    transaction_.Clear();
    return absl::AbortedError(absl::StrCat("EXECABORT Transaction discarded because of: ",
                                           absl::StripPrefix(rejection.message(), "ERR ")));
  }

  if (transaction_.is_open()) {
    if (spec.name == "multi" || spec.name == "watch") {
      return Error(absl::StrCat("Command '", spec.name, "' not allowed inside a transaction"));
    }
    if (spec.handler != nullptr || spec.name == "unwatch") {
      return transaction_.Queue(spec, call.args);
    }
  }
  return spec.handler != nullptr ? spec.handler(call) : RunOwnCommand(call);
}

Handled Session::RunOwnCommand(const Call& call) {
  if (call.name == "multi") return transaction_.Multi();
  if (call.name == "discard") return transaction_.Discard();
  if (call.name == "exec") {
    Client before = client_;
    Handled handled = transaction_.Exec(call);
    at_barrier_ = client_ != before;
    if (at_barrier_) before_exec_ = std::move(before);
    return handled;
  }
  if (call.name == "watch") {
    at_barrier_ = true;
    return transaction_.Watch(call);
  }

  // UNWATCH, QUIT and RESET are left.
  transaction_.Clear();
  ended_ = call.name == "quit";
  if (call.name != "reset") return ReplyOk;
  client_.authenticated = service_.options.password.empty();
  client_.protocol = Protocol::kResp2;
  client_.database = 0;
  client_.name.clear();
  return [](const Outcome&, Reply& reply) { reply.Simple("RESET"); };
}

std::span<kv::Request> Session::NextBatch() {
  if (abandoned_) answered_ = batch_.requests.size();
  if (answered_ == batch_.requests.size()) {
    batch_.requests.clear();
    batch_.replies.clear();
    batch_.bytes = 0;
    answered_ = 0;
    std::swap(batch_, waiting_);
  }
  return std::span(batch_.requests).subspan(answered_);
}

void Session::Answer(size_t count, std::string& out) {
  if (client_ != listed_) service_.clients.Put(listed_ = client_);
  for (; count > 0; --count, ++answered_) {
    kv::Request& request = batch_.requests[answered_];
    PendingReply& pending = batch_.replies[answered_];
    const bool is_last = answered_ + 1 == batch_.requests.size() && waiting_.requests.empty();
    if (!request.status.ok() && is_last && before_exec_) {
      client_ = *before_exec_;
      pending.protocol = client_.protocol;
    }
    if (!request.status.ok() && pending.name == "watch") transaction_.LoseWatch();
    Reply reply(out, pending.protocol);
    if (request.status.ok()) {
      pending.Write({request.results, request.now}, reply);
    } else if (absl::IsAborted(request.status)) {
      reply.NullArray();
    } else {
      reply.Error(Error(request.status.message()).message());
    }
    request.results.clear();
  }
  if (idle()) {
    at_barrier_ = false;
    before_exec_.reset();
  }
}

void Session::Abandon() {
  ended_ = abandoned_ = true;
  waiting_ = {};
}

}  // namespace ebbkv::redis
