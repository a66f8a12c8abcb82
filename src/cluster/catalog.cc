#include "cluster/catalog.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/coding.h"

namespace ebbkv::cluster {
namespace {

constexpr std::string_view kShapePrefix = "shape/";
constexpr std::string_view kProgressPrefix = "progress/";
constexpr std::string_view kTombstonePrefix = "tombstone/";

std::string KeyOf(std::string_view prefix, RegionId region) {
  std::string key(prefix);
  AppendBigEndian(key, region);
  return key;
}

absl::Status Damaged(std::string_view prefix) {
  return absl::DataLossError(absl::StrCat("the node's ", prefix,
                                          " records are damaged; remove it from the cluster, and "
                                          "join it again with an empty directory"));
}

template <typename Message>
absl::StatusOr<std::vector<Message>> List(const storage::Store& store, std::string_view prefix) {
  ABSL_ASSIGN_OR_RETURN(const auto values, store.engine().ListMeta(prefix));
  std::vector<Message> messages;
  for (const std::string& value : values) {
    if (!messages.emplace_back().ParseFromString(value)) return Damaged(prefix);
  }
  return messages;
}

}  // namespace

void Catalog::Batch::Put(const pb::Membership& membership) {
  changes_.push_back({std::string(storage::kMemberKey), membership.SerializeAsString()});
  sync_ = true;
}

void Catalog::Batch::Put(const pb::Record& record) {
  changes_.push_back(
      {KeyOf(kShapePrefix, record.progress().region()), record.shape().SerializeAsString()});
  Put(record.progress());
  sync_ = true;
}

void Catalog::Batch::Put(const pb::Progress& progress) {
  changes_.push_back({KeyOf(kProgressPrefix, progress.region()), progress.SerializeAsString()});
}

void Catalog::Batch::Bury(RegionId region, PeerId peer, const pb::Region& newer) {
  pb::Tombstone& tombstone = tombstones_.emplace_back();
  tombstone.set_region(region);
  tombstone.set_peer(peer);
  *tombstone.mutable_newer() = newer;
  changes_.push_back({KeyOf(kTombstonePrefix, region), tombstone.SerializeAsString()});
  changes_.push_back({KeyOf(kShapePrefix, region), std::nullopt});
  changes_.push_back({KeyOf(kProgressPrefix, region), std::nullopt});
  sync_ = true;
}

absl::StatusOr<Catalog::Contents> Catalog::Load() {
  ABSL_ASSIGN_OR_RETURN(auto membership, List<pb::Membership>(store_, storage::kMemberKey));
  ABSL_ASSIGN_OR_RETURN(auto shapes, List<pb::Shape>(store_, kShapePrefix));
  ABSL_ASSIGN_OR_RETURN(auto progresses, List<pb::Progress>(store_, kProgressPrefix));
  ABSL_ASSIGN_OR_RETURN(auto tombstones, List<pb::Tombstone>(store_, kTombstonePrefix));
  if (membership.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat(store_.path(), " is in no cluster; found or join one first"));
  }
  if (shapes.size() != progresses.size()) return Damaged(kProgressPrefix);

  Contents contents{std::move(membership.front())};
  for (size_t i = 0; i < shapes.size(); ++i) {
    pb::Record& record = contents.records.emplace_back();
    *record.mutable_shape() = std::move(shapes[i]);
    *record.mutable_progress() = std::move(progresses[i]);
  }
  for (const pb::Tombstone& tombstone : tombstones) tombstones_[tombstone.region()] = tombstone;
  return contents;
}

absl::Status Catalog::Apply(Batch batch) {
  for (const pb::Region& region : batch.emptied_) {
    ABSL_RETURN_IF_ERROR(AddDeletes(region, batch.entry));
  }
  ABSL_RETURN_IF_ERROR(store_.ApplyCommitted(batch.entry, batch.changes_, batch.sync_));
  for (const pb::Tombstone& tombstone : batch.tombstones_) {
    tombstones_[tombstone.region()] = tombstone;
  }
  return absl::OkStatus();
}

// Leaves out the ranges that are empty, as a table can then be ingested at the last level.
absl::Status Catalog::AddDeletes(const pb::Region& region, storage::Entry& entry) const {
  for (KeyRange& range : StoredRanges(region)) {
    KeyRange unseen = range;
    bool found = false;
    ABSL_RETURN_IF_ERROR(store_.Walk(unseen, [&](std::string_view, const storage::Record&) {
      found = true;
      return false;
    }));
    if (found || !unseen.empty()) {
      entry.effects.push_back(
          {storage::Effect::Kind::kDeleteRange, std::move(range.begin), std::move(range.end)});
    }
  }
  return absl::OkStatus();
}

const pb::Tombstone* Catalog::Grave(RegionId region, PeerId peer) const {
  const auto found = tombstones_.find(region);
  return found != tombstones_.end() && peer <= found->second.peer() ? &found->second : nullptr;
}

}  // namespace ebbkv::cluster
