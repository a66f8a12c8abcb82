#include "index/overlay.h"

#include "absl/strings/str_cat.h"
#include "base/units.h"

namespace ebbkv::index {
namespace {

int64_t BytesOf(const RecordChange& change) {
  constexpr int64_t kMapEntryBytes = 64;
  return kMapEntryBytes +
         static_cast<int64_t>(sizeof change + change.key.size() + change.location.partition.size() +
                              change.location.file_id.size());
}

}  // namespace

Overlay::Key Overlay::KeyOf(const RecordChange& change) const {
  return {is_partitioned_ ? std::string_view(change.location.partition) : "", change.key};
}

absl::Status Overlay::Add(RecordChange change) {
  const absl::MutexLock lock(mutex_);
  if (bytes_ + BytesOf(change) > max_bytes_) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the changes that have yet to be settled have reached ", FormatBytes(max_bytes_),
        "; drain, commit and settle them, or raise max-pending"));
  }
  const RecordChange& added = changes_.emplace_back(std::move(change));
  bytes_ += BytesOf(added);
  latest_.erase(KeyOf(added));
  latest_.emplace(KeyOf(added), &added);
  return absl::OkStatus();
}

bool Overlay::Find(std::string_view partition, std::string_view key,
                   std::optional<RecordLocation>& location) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto found = latest_.find({partition, key});
  if (found == latest_.end()) return false;
  if (!found->second->is_delete) location = found->second->location;
  return true;
}

int64_t Overlay::size() const {
  const absl::ReaderMutexLock lock(mutex_);
  return std::ssize(changes_);
}

RecordIndex::Drained Overlay::Drain() {
  const absl::MutexLock lock(mutex_);
  const uint64_t first = std::exchange(drained_, forgotten_ + changes_.size());
  return {drained_,
          {changes_.begin() + static_cast<ptrdiff_t>(first - forgotten_), changes_.end()}};
}

absl::Status Overlay::CheckTicket(uint64_t ticket) const {
  const absl::ReaderMutexLock lock(mutex_);
  if (ticket <= drained_) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "this index has given no such ticket; settle one that it has drained since it was opened");
}

void Overlay::Forget(uint64_t ticket) {
  const absl::MutexLock lock(mutex_);
  for (; forgotten_ < ticket; ++forgotten_, changes_.pop_front()) {
    const auto latest = latest_.find(KeyOf(changes_.front()));
    if (latest->second == &changes_.front()) latest_.erase(latest);
    bytes_ -= BytesOf(changes_.front());
  }
}

}  // namespace ebbkv::index
