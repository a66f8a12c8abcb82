#include "ebbkv/record_index.h"

#include <ranges>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/periodic_thread.h"
#include "hudi/routing.h"
#include "index/overlay.h"
#include "index/replica.h"

namespace ebbkv {
namespace {

// As an HFile can have.
constexpr size_t kMaxRecordKeyBytes = 32'767;

}  // namespace

struct RecordIndex::Parts {
  explicit Parts(std::unique_ptr<index::Replica> opened)
      : replica(std::move(opened)),
        overlay(replica->is_partitioned(), replica->options().max_pending_bytes) {
    if (!replica->is_partitioned()) return;
    dropper.emplace("ebbkv-index-ttl", std::chrono::seconds(1), [this] {
      const absl::Status status = replica->DropExpired();
      if (!status.ok()) replica->options().log(LogLevel::kWarning, status.message());
    });
  }

  absl::StatusOr<std::string> FamilyName(Partition partition) const {
    if (!replica->is_partitioned()) return "";
    if (partition) return std::string(*partition);
    return absl::InvalidArgumentError(
        "the index is partitioned, so a key is unique only in its partition; name that");
  }

  absl::Status CheckPartitioned() const {
    if (replica->is_partitioned()) return absl::OkStatus();
    return absl::FailedPreconditionError(
        "the index is global, so any partition may have a key; it is loaded whole");
  }

  // 0 if the family has no shards.
  absl::StatusOr<size_t> OwnShard(const index::Family& family, std::string_view key) const {
    const RecordIndexOptions& options = replica->options();
    if (family.shards() == 0) return 0;
    const size_t shard = hudi::ShardOf(key, family.shards());
    if (index::Owns(options, shard)) return shard;
    return absl::OutOfRangeError(
        absl::StrCat("the key '", absl::Utf8SafeCHexEscape(key.substr(0, 100)), "' is in shard ",
                     shard, ", which task ", options.task, "/", options.tasks,
                     " does not have; ask task ", shard % options.tasks));
  }

  absl::Status Change(RecordChange change) {
    if (change.key.empty() || change.key.size() > kMaxRecordKeyBytes) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the key has ", change.key.size(), " bytes; give one with 1 to ", kMaxRecordKeyBytes));
    }
    if (!change.is_delete && change.location.file_id.empty()) {
      return absl::InvalidArgumentError("the file id is empty; give one, or delete the key");
    }
    ABSL_ASSIGN_OR_RETURN(const std::string name, FamilyName(change.location.partition));
    ABSL_ASSIGN_OR_RETURN(const auto family, replica->Use(name));
    ABSL_RETURN_IF_ERROR(OwnShard(*family, change.key).status());
    return overlay.Add(std::move(change));
  }

  const std::unique_ptr<index::Replica> replica;
  index::Overlay overlay;
  std::optional<PeriodicThread> dropper;
};

RecordIndex::RecordIndex(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

absl::StatusOr<std::unique_ptr<RecordIndex>> RecordIndex::Open(const std::string& directory,
                                                               RecordIndexOptions options) {
  ABSL_ASSIGN_OR_RETURN(auto replica, index::Replica::Open(directory, std::move(options)));
  return std::unique_ptr<RecordIndex>(new RecordIndex(std::make_unique<Parts>(std::move(replica))));
}

absl::StatusOr<RecordIndexOptions> RecordIndex::OptionsOf(const std::string& directory) {
  return index::Catalog::ReadOptions(directory);
}

// If that fails, the next Open() builds it again.
RecordIndex::~RecordIndex() { Close().IgnoreError(); }

absl::Status RecordIndex::Close() {
  const std::unique_ptr<Parts> parts = std::move(parts_);
  if (parts == nullptr) return absl::OkStatus();
  parts->dropper.reset();
  return parts->replica->Close();
}

bool RecordIndex::is_partitioned() const { return parts_->replica->is_partitioned(); }

absl::StatusOr<std::optional<RecordLocation>> RecordIndex::Get(std::string_view key,
                                                               Partition partition) {
  ABSL_ASSIGN_OR_RETURN(auto found, MultiGet({&key, 1}, partition));
  return std::move(found.front());
}

absl::StatusOr<std::vector<std::optional<RecordLocation>>> RecordIndex::MultiGet(
    std::span<const std::string_view> keys, Partition partition) {
  ABSL_ASSIGN_OR_RETURN(const std::string name, parts_->FamilyName(partition));
  // The overlay comes first, as a change leaves it only once the replica has it.
  std::vector<std::optional<RecordLocation>> answers(keys.size());
  std::vector<size_t> open;
  std::vector<std::string_view> asked;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (parts_->overlay.Find(name, keys[i], answers[i])) continue;
    open.push_back(i);
    asked.push_back(keys[i]);
  }
  ABSL_ASSIGN_OR_RETURN(const auto family, parts_->replica->Use(name));
  std::vector<size_t> shards;
  for (const std::string_view key : asked) {
    ABSL_ASSIGN_OR_RETURN(shards.emplace_back(), parts_->OwnShard(*family, key));
  }
  std::vector<std::optional<RecordLocation>> found(asked.size());
  ABSL_RETURN_IF_ERROR(family->Lookup(asked, shards, found));
  for (size_t i = 0; i < open.size(); ++i) answers[open[i]] = std::move(found[i]);
  return answers;
}

absl::StatusOr<int> RecordIndex::TaskOf(std::string_view key, Partition partition) {
  ABSL_ASSIGN_OR_RETURN(const std::string name, parts_->FamilyName(partition));
  ABSL_ASSIGN_OR_RETURN(const auto family, parts_->replica->Use(name));
  const int tasks = parts_->replica->options().tasks;
  return hudi::ShardOf(key, family->shards() > 0 ? family->shards() : tasks) % tasks;
}

absl::Status RecordIndex::Upsert(std::string_view key, RecordLocation location) {
  return parts_->Change({std::string(key), std::move(location)});
}

absl::Status RecordIndex::Delete(std::string_view key, Partition partition) {
  ABSL_RETURN_IF_ERROR(parts_->FamilyName(partition).status());
  return parts_->Change(
      {std::string(key), {std::string(partition.value_or(""))}, /*is_delete=*/true});
}

RecordIndex::Drained RecordIndex::Drain() { return parts_->overlay.Drain(); }

absl::Status RecordIndex::Settle(uint64_t ticket) {
  ABSL_RETURN_IF_ERROR(parts_->overlay.CheckTicket(ticket));
  ABSL_RETURN_IF_ERROR(Refresh());
  parts_->overlay.Forget(ticket);
  return absl::OkStatus();
}

absl::Status RecordIndex::Refresh() { return parts_->replica->Refresh(); }

absl::StatusOr<std::vector<std::string>> RecordIndex::ListTablePartitions() {
  return parts_->replica->ListTablePartitions();
}

std::vector<std::string> RecordIndex::ListLoadedPartitions() const {
  if (!is_partitioned()) return {};
  return parts_->replica->loaded() | std::views::keys | std::ranges::to<std::vector>();
}

absl::Status RecordIndex::LoadPartition(std::string_view partition) {
  ABSL_RETURN_IF_ERROR(parts_->CheckPartitioned());
  return parts_->replica->Use(std::string(partition)).status();
}

absl::Status RecordIndex::DropPartition(std::string_view partition) {
  ABSL_RETURN_IF_ERROR(parts_->CheckPartitioned());
  return parts_->replica->Drop(std::string(partition));
}

absl::Status RecordIndex::DropExpired() { return parts_->replica->DropExpired(); }

absl::Status RecordIndex::ForEach(
    const std::function<absl::Status(std::string_view, const RecordLocation&)>& visit,
    Partition partition) {
  if (partition) {
    ABSL_RETURN_IF_ERROR(parts_->CheckPartitioned());
    ABSL_ASSIGN_OR_RETURN(const auto family, parts_->replica->Use(std::string(*partition)));
    return family->ForEach(visit);
  }
  for (const auto& [name, family] : parts_->replica->loaded()) {
    ABSL_RETURN_IF_ERROR(family->ForEach(visit));
  }
  return absl::OkStatus();
}

absl::StatusOr<RecordIndexStats> RecordIndex::GetStats() {
  ABSL_ASSIGN_OR_RETURN(RecordIndexStats stats, parts_->replica->GetStats());
  stats.pending_changes = parts_->overlay.size();
  return stats;
}

}  // namespace ebbkv
