#include "redis/transaction.h"

#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/units.h"

namespace ebbkv::redis {
namespace {

// About what a watch costs here and in the region, beside the copies of its key.
constexpr int64_t kWatchOverheadBytes = 64;

int64_t WatchCost(std::string_view key) { return std::ssize(key) + kWatchOverheadBytes; }

// UNWATCH can be queued, and has nothing left to do by the time it runs.
Handled QueuedUnwatch(const Call&) { return ReplyOk; }

constexpr auto kTransactionCommands = std::to_array<CommandSpec>({
    {"discard", 1, 0, kNoKeys, nullptr, "Drops the queued commands."},
    {"exec", 1, 0, kNoKeys, nullptr, "Runs the queued commands atomically, at one time."},
    {"multi", 1, 0, kNoKeys, nullptr, "Starts queueing commands."},
    {"unwatch", 1, 0, kNoKeys, nullptr, "Stops watching all keys."},
    {"watch", -2, CommandSpec::kDivisible, kAllKeys, nullptr,
     "Makes EXEC do nothing if these keys change or expire."},
});

}  // namespace

std::span<const CommandSpec> TransactionCommands() { return kTransactionCommands; }

Handled Transaction::Multi() {
  open_ = true;
  return ReplyOk;
}

Handled Transaction::Queue(const CommandSpec& spec, Args& args) {
  for (const std::string_view key : spec.KeysIn(args)) {
    const absl::Status limits = kv::CheckLimits(kv::Get{{DatabaseKeyspace(0), key}});
    if (!limits.ok()) return Error(limits.message());
  }
  queued_bytes_ += spec.Weight(args);
  queued_arguments_ += std::ssize(args);
  if (queued_bytes_ > kMaxRequestBytes || queued_arguments_ > kMaxRequestArguments) {
    return Error(absl::StrCat("the transaction is over the limit of ",
                              FormatBytes(kMaxRequestBytes), " or ", kMaxRequestArguments,
                              " arguments; split it up"));
  }
  if (!spoiled_) queued_.push_back({&spec, std::move(args)});
  return [](const Outcome&, Reply& reply) { reply.Simple("QUEUED"); };
}

void Transaction::Spoil() {
  spoiled_ = open_;
  queued_ = {};
}

Handled Transaction::Exec(const Call& call) {
  if (!open_) return Error("EXEC without MULTI");
  Transaction ended = std::exchange(*this, {});
  if (ended.spoiled_) {
    return absl::AbortedError("EXECABORT Transaction discarded because of previous errors.");
  }
  if (ended.watch_lost_) return [](const Outcome&, Reply& reply) { reply.NullArray(); };

  for (auto& [key, guard] : ended.guards_) call.request.guards.push_back(std::move(guard));
  std::vector<PendingReply> replies;
  replies.reserve(ended.queued_.size());
  for (auto& [spec, args] : ended.queued_) {
    const Call queued{spec->name, args, call.client, call.service, call.request};
    replies.push_back(
        PendingReply::From(spec->handler != nullptr ? spec->handler : QueuedUnwatch, queued));
  }
  return [replies = std::move(replies)](const Outcome& outcome, Reply& reply) mutable {
    reply.Array(replies.size());
    std::span<kv::Result> rest = outcome.results;
    for (PendingReply& pending : replies) {
      pending.Write({rest.first(pending.kv_commands), outcome.now}, reply);
      rest = rest.subspan(pending.kv_commands);
    }
  };
}

Handled Transaction::Discard() {
  if (!open_) return Error("DISCARD without MULTI");
  Clear();
  return ReplyOk;
}

Handled Transaction::Watch(const Call& call) {
  int64_t bytes = watched_bytes_;
  for (size_t i = 1; i < call.args.size(); ++i) {
    kv::Key key = call.Key(i);
    if (guards_.contains(key.stored)) continue;
    bytes += WatchCost(key.stored);
    if (bytes > kMaxRequestBytes) {
      return Error(absl::StrCat("the watched keys are over the limit of ",
                                FormatBytes(kMaxRequestBytes), "; watch fewer"));
    }
    call.Add(kv::Watch{std::move(key)});
  }
  return [this](const Outcome& outcome, Reply& reply) {
    for (const kv::Result& result : outcome.results) {
      const std::string& key = result.guard->key.stored;
      if (guards_.try_emplace(key, *result.guard).second) watched_bytes_ += WatchCost(key);
    }
    reply.Ok();
  };
}

}  // namespace ebbkv::redis
