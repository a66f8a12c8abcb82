// TxnKV's gets and scans.

#include <limits>
#include <utility>

#include "absl/status/status_macros.h"
#include "tikv/txn_operation.h"

namespace ebbkv::tikv {
namespace {

constexpr int kMaxTxnKeys = 256 * 1024;
// A commit is usually a moment away. Waiting for it spares the client several calls.
constexpr Millis kReadWait{50};

absl::StatusOr<mvcc::Snapshot> SnapshotFor(const auto& request) {
  const kvrpcpb::Context& context = request.context();
  if (context.isolation_level() == kvrpcpb::Context::RCCheckTS) {
    return absl::InvalidArgumentError("RCCheckTS is not served; use snapshot isolation");
  }
  mvcc::Snapshot snapshot{Stamp(request.version())};
  for (const uint64_t start : context.resolved_locks()) snapshot.passed.emplace_back(start);
  if constexpr (requires { request.need_commit_ts(); }) {
    // A lock does not say when it was committed.
    if (request.need_commit_ts()) return snapshot;
  }
  for (const uint64_t start : context.committed_locks()) snapshot.committed.emplace_back(start);
  return snapshot;
}

void AddPairs(txn::Reply& reply, bool with_commits, auto& response) {
  for (mvcc::Row& row : reply.rows) {
    if (!row.found && !row.lock) continue;
    kvrpcpb::KvPair& pair = *response.add_pairs();
    pair.set_key(AsSent(row.key));
    pair.set_value(std::move(row.value));
    if (with_commits) pair.set_commit_ts(row.commit.bits());
    if (row.lock) Describe(row.key, *row.lock, *pair.mutable_error()->mutable_locked());
  }
}

}  // namespace

absl::StatusOr<std::vector<std::string>> TxnKeys(
    Scope& scope, const google::protobuf::RepeatedPtrField<std::string>& keys) {
  ABSL_RETURN_IF_ERROR(CheckCount(keys.size(), kMaxTxnKeys, "keys"));
  std::vector<std::string> ours;
  for (const std::string& key : keys) {
    ABSL_ASSIGN_OR_RETURN(kv::Key one, scope.Key(key));
    ours.push_back(std::move(one.stored));
  }
  return ours;
}

Planned Plan(Scope& scope, kvrpcpb::GetRequest& request, kvrpcpb::GetResponse& response) {
  ABSL_ASSIGN_OR_RETURN(mvcc::Snapshot snapshot, SnapshotFor(request));
  ABSL_ASSIGN_OR_RETURN(kv::Key key, scope.Key(request.key()));
  const auto fill = [&response, with_commit = request.need_commit_ts()](txn::Reply& reply) {
    mvcc::Row& row = reply.rows.front();
    if (row.lock) {
      Describe(row.key, *row.lock, *response.mutable_error()->mutable_locked());
      return;
    }
    response.set_not_found(!row.found);
    response.set_value(std::move(row.value));
    if (with_commit) response.set_commit_ts(row.commit.bits());
  };
  return SendStep(mvcc::Read{std::move(snapshot), {std::move(key.stored)}}, {kReadWait}, response,
                  fill);
}

Planned Plan(Scope& scope, kvrpcpb::BatchGetRequest& request, kvrpcpb::BatchGetResponse& response) {
  mvcc::Read read;
  ABSL_ASSIGN_OR_RETURN(read.snapshot, SnapshotFor(request));
  ABSL_ASSIGN_OR_RETURN(read.keys, TxnKeys(scope, request.keys()));
  // While it waits it keeps all that it has read, and each lock makes it read all again.
  constexpr size_t kFewKeys = 16;
  const Millis wait = read.keys.size() <= kFewKeys ? kReadWait : Millis(0);
  return SendStep(std::move(read), {wait}, response,
                  [&response, with_commits = request.need_commit_ts()](txn::Reply& reply) {
                    AddPairs(reply, with_commits, response);
                  });
}

Planned Plan(Scope& scope, kvrpcpb::ScanRequest& request, kvrpcpb::ScanResponse& response) {
  if (request.sample_step() != 0) {
    return absl::InvalidArgumentError("sampling scans are not served; leave the sample step at 0");
  }
  mvcc::Scan scan{.limit = request.limit(),
                  .with_values = !request.key_only(),
                  .direction = request.reverse() ? Direction::kReverse : Direction::kForward};
  ABSL_ASSIGN_OR_RETURN(scan.snapshot, SnapshotFor(request));
  ABSL_ASSIGN_OR_RETURN(
      scan.range, request.reverse() ? scope.ClippedRange(request.end_key(), request.start_key())
                                    : scope.ClippedRange(request.start_key(), request.end_key()));
  return SendStep(std::move(scan), {}, response, [&response](txn::Reply& reply) {
    AddPairs(reply, /*with_commits=*/false, response);
  });
}

Planned Plan(Scope& scope, kvrpcpb::ScanLockRequest& request, kvrpcpb::ScanLockResponse& response) {
  mvcc::ScanLocks scan{Stamp(request.max_version()),
                       scope.InAnyKeyspace(request.start_key(), request.end_key()),
                       request.limit()};
  if (scan.limit == 0) scan.limit = std::numeric_limits<int64_t>::max();
  return SendStep(std::move(scan), {}, response, [&response](const txn::Reply& reply) {
    for (const mvcc::Row& row : reply.rows) Describe(row.key, *row.lock, *response.add_locks());
  });
}

}  // namespace ebbkv::tikv
