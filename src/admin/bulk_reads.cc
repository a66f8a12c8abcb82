#include "admin/bulk_reads.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "storage/table_file.h"
#include "txn/snapshot_reader.h"

namespace ebbkv::admin {
namespace {

constexpr int64_t kFullPageBytes = 8 * kMiB;
constexpr std::chrono::seconds kMaxTablePageTime{1};
constexpr int kMaxLookupKeys = 1024;

class PageBuilder {
 public:
  explicit PageBuilder(v1::Page& page) : page_(page) {}

  // Returns has_room().
  bool Add(std::string_view key, const storage::Record& record) {
    if (table_.records() == 0) page_.set_first_key(key);
    status_.Update(table_.Add(key, record));
    return has_room();
  }

  bool has_room() const { return status_.ok() && table_.record_bytes() < kFullPageBytes; }
  bool wants_more() const { return has_room() && std::chrono::steady_clock::now() < due_; }

  absl::Status Finish(const KeyRange& rest) {
    ABSL_RETURN_IF_ERROR(status_);
    page_.set_keys(table_.records());
    page_.set_record_bytes(table_.record_bytes());
    if (!rest.empty()) page_.set_resume(rest.begin);
    ABSL_ASSIGN_OR_RETURN(*page_.mutable_table(), table_.Finish());
    return absl::OkStatus();
  }

 private:
  v1::Page& page_;
  storage::TableBuilder table_{Compression::kLz4};
  absl::Status status_;
  const std::chrono::steady_clock::time_point due_ =
      std::chrono::steady_clock::now() + kMaxTablePageTime;
};

absl::StatusOr<KeyRange> RangeToRead(const v1::ReadRequest& request) {
  const KeyRange range{request.range().begin(), request.range().end()};
  if (!range.begin.empty() && std::ranges::contains(kv::Keyspace::DataClasses(), range.begin[0])) {
    return range.Intersect(KeyRange::WithPrefix(range.begin.substr(0, 1)));
  }
  return absl::InvalidArgumentError("the range is not one of clients' keys; upgrade the tool");
}

}  // namespace

absl::Status ReadLive(kv::Node& node, const v1::ReadRequest& request, v1::Page& page) {
  ABSL_ASSIGN_OR_RETURN(KeyRange rest, RangeToRead(request));
  if (rest.begin.size() < kv::Keyspace::PrefixBytes(rest.begin.front())) {
    return absl::InvalidArgumentError("the range names no keyspace; upgrade the tool");
  }
  const kv::Keyspace keyspace = kv::Keyspace::Of(rest.begin);
  rest = rest.Intersect(keyspace.Range());
  PageBuilder builder(page);
  while (!rest.empty() && builder.wants_more()) {
    kv::Scan scan{.range = rest, .max_bytes = kMiB, .with_values = true, .brief = true};
    kv::Request read{.commands = {std::move(scan)}, .divisible = true};
    node.keys().Call(read);
    ABSL_RETURN_IF_ERROR(read.status);
    const kv::Result& result = read.results.front();
    for (const kv::Row& row : result.rows) {
      builder.Add(keyspace.StoredKey(row.key), {row.value, row.deadline});
    }
    rest.begin = result.resume ? keyspace.StoredKey(*result.resume) : rest.end;
  }
  return builder.Finish(rest);
}

absl::Status ReadView(Views& views, const v1::ReadRequest& request, v1::Page& page) {
  ABSL_ASSIGN_OR_RETURN(KeyRange rest, RangeToRead(request));
  PageBuilder builder(page);
  ABSL_RETURN_IF_ERROR(
      views.Walk(request.view(), rest, std::bind_front(&PageBuilder::Add, &builder)));
  return builder.Finish(rest);
}

absl::Status ReadSnapshot(txn::Service& transactions, const v1::ReadRequest& request,
                          v1::Page& page) {
  ABSL_ASSIGN_OR_RETURN(KeyRange rest, RangeToRead(request));
  if (!mvcc::IsKey(rest.begin)) {
    return absl::InvalidArgumentError("only the keys of transactions have snapshots; use a view");
  }
  PageBuilder builder(page);
  const auto add = [&](const mvcc::Row& row) {
    return builder.Add(row.key, {row.value, row.deadline});
  };
  txn::SnapshotReader reader(transactions, Stamp(request.timestamp()));
  while (!rest.empty() && builder.wants_more()) {
    absl::Status status = reader.Step(rest, add);
    if (status.ok()) continue;
    // The next call meets the same trouble first, if it lasts.
    if (rest.begin != request.range().begin()) break;
    if (!kv::IsLocked(status)) return status;
    return absl::AbortedError(
        "a transaction that began earlier has yet to end; try again once it has");
  }
  return builder.Finish(rest);
}

absl::Status Lookup(kv::Node& node, const v1::Keys& keys, v1::Page& page) {
  const auto is_foreign = [](const std::string& key) {
    return key.empty() || key.front() == storage::kMetadataClass;
  };
  if (keys.keys_size() > kMaxLookupKeys || std::ranges::any_of(keys.keys(), is_foreign) ||
      std::ranges::adjacent_find(keys.keys(), std::greater_equal()) != keys.keys().end()) {
    return absl::InvalidArgumentError("the keys are too many, or out of order; upgrade the tool");
  }
  // A request each, as the gateway then bounds how much it answers at once.
  std::vector<kv::Request> reads(keys.keys_size());
  for (int i = 0; i < keys.keys_size(); ++i) {
    kv::Get get;
    get.key.stored = keys.keys(i);
    reads[i].commands.emplace_back(std::move(get));
  }
  PageBuilder builder(page);
  Time now;
  int next = 0;
  while (next < keys.keys_size() && builder.has_room()) {
    size_t answered = 0;
    absl::Notification done;
    node.keys().Submit(std::span(reads).subspan(next), [&](size_t count) {
      answered = count;
      done.Notify();
    });
    done.WaitForNotification();
    for (; answered > 0; --answered, ++next) {
      const kv::Request read = std::move(reads[next]);
      ABSL_RETURN_IF_ERROR(read.status);
      const kv::Result& result = read.results.front();
      if (result.found) builder.Add(keys.keys(next), {result.value, result.deadline});
      now = std::max(now, read.now);
    }
  }
  page.set_now_ms(ToUnixMillis(now));
  if (next < keys.keys_size()) page.set_resume(keys.keys(next));
  return builder.Finish({});
}

absl::Status CheckEmpty(kv::Node& node, std::string_view remedy) {
  for (const char key_class : kv::Keyspace::DataClasses()) {
    const KeyRange range = KeyRange::WithPrefix({key_class});
    const bool is_raw = std::ranges::contains(kv::Keyspace::RawClasses(), key_class);
    if (!is_raw && !mvcc::IsKey(range.begin)) continue;
    kv::Request read{.commands = {kv::RandomKey{range}}, .divisible = true};
    node.keys().Call(read);
    ABSL_RETURN_IF_ERROR(read.status);
    if (!read.results.front().found) continue;
    return absl::FailedPreconditionError(
        absl::StrCat("the cluster has keys", is_raw ? "; " : " or old versions of transactions; ",
                     remedy, " a new one", is_raw ? ", or delete them first" : ""));
  }
  return absl::OkStatus();
}

}  // namespace ebbkv::admin
