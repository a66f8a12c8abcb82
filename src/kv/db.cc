#include "ebbkv/db.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "kv/node.h"

namespace ebbkv {
namespace {

constexpr int64_t kMaxPageBytes = 64 * kMiB;
// Far enough from overflow that no put of a batch can be refused after others have been applied.
constexpr Millis kMaxTtl = Millis::max() / 2;

kv::Key KeyOf(std::string_view key) { return {kv::Keyspace::RawV1(), key}; }

absl::StatusOr<kv::Expiry> ExpiryOf(Ttl ttl) {
  if (!ttl) return kv::Expiry();
  if (*ttl > Millis(0) && *ttl <= kMaxTtl) return kv::Expiry::After(*ttl);
  return absl::InvalidArgumentError(
      "a TTL must be positive and under 2^62 ms; pass kForever for a key that never expires");
}

Ttl TtlOf(Deadline deadline, Time now) { return deadline ? Ttl(*deadline - now) : kForever; }

std::optional<std::string> ValueOf(kv::Result& result) {
  return result.found ? std::optional(std::move(result.value)) : std::nullopt;
}

absl::StatusOr<kv::Request> Run(kv::Node& node, kv::Command command) {
  kv::Request request;
  request.commands.push_back(std::move(command));
  node.region().Call(request);
  ABSL_RETURN_IF_ERROR(request.status);
  return request;
}

}  // namespace

Db::Db(std::unique_ptr<kv::Node> node) : node_(std::move(node)) {}
Db::~Db() = default;

absl::StatusOr<std::unique_ptr<Db>> Db::Open(const std::string& path, const Options& options) {
  ABSL_ASSIGN_OR_RETURN(auto node, kv::Node::Open(path, options));
  node->StartUpkeep();
  return std::unique_ptr<Db>(new Db(std::move(node)));
}

absl::StatusOr<std::optional<std::string>> Db::Get(std::string_view key) {
  ABSL_ASSIGN_OR_RETURN(kv::Request request, Run(*node_, kv::Get{KeyOf(key)}));
  return ValueOf(request.results[0]);
}

absl::StatusOr<Ttl> Db::TimeLeft(std::string_view key) {
  ABSL_ASSIGN_OR_RETURN(const kv::Request request,
                        Run(*node_, kv::Get{.key = KeyOf(key), .with_value = false}));
  if (!request.results[0].found) return absl::NotFoundError("there is no such key");
  return TtlOf(request.results[0].deadline, request.now);
}

absl::Status Db::Put(std::string_view key, std::string_view value, Ttl ttl) {
  ABSL_ASSIGN_OR_RETURN(const kv::Expiry expiry, ExpiryOf(ttl));
  return Run(*node_, kv::Put{KeyOf(key), std::string(value), expiry}).status();
}

absl::Status Db::Delete(std::string_view key) {
  return Run(*node_, kv::Delete{KeyOf(key)}).status();
}

absl::Status Db::Write(WriteBatch batch) {
  kv::Request request;
  for (auto& [key, value, ttl] : batch.writes_) {
    ABSL_ASSIGN_OR_RETURN(const kv::Expiry expiry, ExpiryOf(ttl));
    request.commands.push_back(value ? kv::Command(kv::Put{KeyOf(key), *std::move(value), expiry})
                                     : kv::Command(kv::Delete{KeyOf(key)}));
  }
  node_->region().Call(request);
  return request.status;
}

absl::StatusOr<SwapResult> Db::CompareAndSwap(std::string_view key,
                                              std::optional<std::string_view> expected,
                                              std::string_view value, Ttl ttl) {
  ABSL_ASSIGN_OR_RETURN(const kv::Expiry expiry, ExpiryOf(ttl));
  kv::Put put{.key = KeyOf(key),
              .value = std::string(value),
              .expiry = expiry,
              .when = expected ? kv::When::kEqual : kv::When::kAbsent,
              .with_old_value = true,
              .expected = std::string(expected.value_or(""))};
  ABSL_ASSIGN_OR_RETURN(kv::Request request, Run(*node_, std::move(put)));
  return SwapResult{request.results[0].applied, ValueOf(request.results[0])};
}

absl::StatusOr<ScanPage> Db::Scan(const ScanOptions& options) {
  if (options.limit < 1) return absl::InvalidArgumentError("a scan's limit must be at least 1");
  KeyRange range = kv::Keyspace::RawV1().Range(options.prefix);
  range.begin = std::max(range.begin, KeyOf(options.start).stored);
  if (options.end) range.end = std::min(range.end, KeyOf(*options.end).stored);
  kv::Scan scan{.range = std::move(range),
                .limit = options.limit,
                .max_bytes = kMaxPageBytes,
                .with_values = options.with_values};
  ABSL_ASSIGN_OR_RETURN(kv::Request request, Run(*node_, std::move(scan)));

  kv::Result& result = request.results[0];
  ScanPage page{.next = std::move(result.resume)};
  for (kv::Row& row : result.rows) {
    page.items.push_back(
        {std::move(row.key), std::move(row.value), TtlOf(row.deadline, request.now)});
  }
  return page;
}

Stats Db::GetStats() { return node_->GetStats(); }

absl::Status Db::AcceptClock() { return node_->AcceptClock(); }

}  // namespace ebbkv
