#include "bulk/loader.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "bulk/target.h"
#include "kv/receipt.h"
#include "storage/table_file.h"

namespace ebbkv::bulk {
namespace {

// Enough to build tables while others wait for the log.
constexpr int kLoadThreads = 6;
constexpr int kReceiptsPerErase = 1000;

std::string Describe(const Differences& differences) {
  const std::string_view key = kv::Keyspace::ClientKey(differences.first_key);
  return absl::StrCat(differences.count, differences.count == 1 ? " key" : " keys", ", from '",
                      absl::Utf8SafeCHexEscape(key.substr(0, 200)), "' on");
}

}  // namespace

Loader::Loader(Cluster& cluster, Mandate& mandate, Progress& progress, const SplitPlan& plan,
               const LoadOptions& options)
    : cluster_(cluster),
      mandate_(mandate),
      progress_(progress),
      splitter_(cluster, plan),
      verifies_(options.verify),
      batch_bytes_(std::min(options.memory / 64, 8 * kMiB)),
      tasks_("load", kLoadThreads, (kLoadThreads + 1) * batch_bytes_) {}

absl::Status Loader::Start(const Notes& notes) {
  // A feed needs these for the keys that follow. A binlog position holds only once all are there.
  ABSL_RETURN_IF_ERROR(
      PutNotes(cluster_, {notes.lower_bound("table/"), notes.lower_bound("table0")}));
  if (!mandate_.resumed()) return absl::OkStatus();
  const absl::MutexLock lock(mutex_);
  const auto note = [&](std::string_view key, const storage::Record& record)
                        ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
                          kv::Receipt receipt = kv::Receipt::Decode(key, record.value);
                          if (receipt.run != mandate_.run()) return absl::OkStatus();
                          loaded_[receipt.range.begin] = std::move(receipt.range.end);
                          receipts_.add_keys(key);
                          return absl::OkStatus();
                        };
  v1::ReadRequest request;
  *request.mutable_range() = ToMessage(kv::Keyspace::Receipts().Range());
  return ReadPages(cluster_, request,
                   [&](const v1::Page& page) { return storage::ReadTable(page.table(), note); });
}

absl::Status Loader::Add(const Row& row) {
  if (batch_ && !(batch_->HasRoomFor(row) && batch_range_.Contains(row.key))) {
    ABSL_RETURN_IF_ERROR(SendBatch());
  }
  if (!batch_) BeginBatch(row);
  batch_->Add(row);
  return absl::OkStatus();
}

void Loader::BeginBatch(const Row& first) {
  batch_.emplace(std::max(batch_bytes_, Batch::CostOf(first)));
  batch_range_ = {std::string(first.key), kv::Keyspace::Of(first.key).Range().end};
  const auto next = loaded_.upper_bound(first.key);
  batch_is_loaded_ = next != loaded_.begin() && first.key < std::prev(next)->second;
  if (batch_is_loaded_) batch_range_.end = std::prev(next)->second;
  if (next != loaded_.end()) batch_range_.end = std::min(batch_range_.end, next->first);
}

absl::Status Loader::SendBatch() {
  if (!batch_) return absl::OkStatus();
  Batch batch = *std::exchange(batch_, std::nullopt);
  if (batch_is_loaded_) {
    resumed_keys_ += std::ssize(batch.rows());
  } else {
    ABSL_RETURN_IF_ERROR(splitter_.Prepare(kv::Keyspace::PlaceOf(batch.rows().front().key),
                                           kv::Keyspace::PlaceOf(batch.rows().back().key)));
  }
  const int64_t weight = batch.capacity();
  return tasks_.Add(weight, [this, batch = std::move(batch), is_loaded = batch_is_loaded_] {
    return Load(batch.rows(), is_loaded);
  });
}

absl::Status Loader::Load(Rows rows, bool is_loaded) {
  while (!rows.empty()) {
    ABSL_ASSIGN_OR_RETURN(const Rows part, is_loaded ? rows : Ingest(rows));
    if (verifies_) {
      ABSL_ASSIGN_OR_RETURN(const Differences found, Verify(cluster_, part));
      const absl::MutexLock lock(mutex_);
      differences_.Add(found);
    }
    int64_t bytes = 0;
    for (const Row& row : part) bytes += row.bytes();
    progress_.Advance(bytes, std::ssize(part));
    rows = rows.subspan(part.size());
  }
  return absl::OkStatus();
}

absl::StatusOr<Rows> Loader::Ingest(Rows rows) {
  v1::IngestRequest request;
  request.set_run(mandate_.run());
  size_t rows_in_table = 0;
  v1::Range ingested;
  const auto send = [&](const Route& route) -> absl::Status {
    const Rows part = RowsIn(rows, route);
    if (std::exchange(rows_in_table, part.size()) != part.size()) {
      ABSL_ASSIGN_OR_RETURN(*request.mutable_table(), BuildTable(part, cluster_.compression()));
    }
    return mandate_.Attempt([&](Deadline expires) {
      if (expires) request.set_expires_ms(ToUnixMillis(*expires));
      return cluster_.Call(route, "Bulk/Ingest", request, ingested);
    });
  };
  ABSL_RETURN_IF_ERROR(cluster_.Retry(kv::Keyspace::PlaceOf(rows.front().key), send));
  const absl::MutexLock lock(mutex_);
  receipts_.add_keys(kv::Receipt::KeyFor(rows.front().key).stored);
  return RowsBefore(rows, ingested.end());
}

absl::Status Loader::Finish(const Notes& notes) {
  ABSL_RETURN_IF_ERROR(SendBatch());
  ABSL_RETURN_IF_ERROR(tasks_.Wait());
  ABSL_RETURN_IF_ERROR(PutNotes(cluster_, notes));
  {
    const absl::MutexLock lock(mutex_);
    if (differences_.count > 0) {
      return absl::DataLossError(absl::StrCat(
          "all is loaded, but the cluster differs from the input in ", Describe(differences_),
          "; if clients have changed those since, run it again with --no-verify to leave them so. "
          "To load everything anew, ",
          mandate_.how_to_restart()));
    }
  }
  // In this order, since a run that resumed without receipts would undo later writes.
  ABSL_RETURN_IF_ERROR(mandate_.End(absl::OkStatus()));
  EraseReceipts().IgnoreError();  // They expire.
  return absl::OkStatus();
}

absl::Status Loader::EraseReceipts() {
  const absl::MutexLock lock(mutex_);
  const auto& all = receipts_.keys();
  for (int next = 0; next < all.size(); next += kReceiptsPerErase) {
    v1::Keys some;
    some.mutable_keys()->Assign(all.begin() + next,
                                all.begin() + std::min(all.size(), next + kReceiptsPerErase));
    ABSL_RETURN_IF_ERROR(cluster_.Ask("Bulk/EraseReceipts", some).status());
  }
  return absl::OkStatus();
}

}  // namespace ebbkv::bulk
