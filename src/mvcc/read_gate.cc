#include "mvcc/read_gate.h"

#include <algorithm>

#include "absl/random/random.h"

namespace ebbkv::mvcc {

ReadGate::ReadGate() : id_(absl::Uniform<uint64_t>(absl::BitGen()) | 1) {}

bool ReadGate::Vouch(const Voucher& voucher) {
  const absl::MutexLock lock(mutex_);
  if (voucher.gate == id_) {
    last_read_ = std::max(last_read_, voucher.stamp);
    vouched_ = true;
  }
  return vouched_;
}

bool ReadGate::Admit(const Command& read) {
  const Stamp snapshot = StartOf(read);
  const absl::MutexLock lock(mutex_);
  last_read_ = std::max(last_read_, snapshot);
  if (reserved_.empty()) return true;
  if (const KeyRange* range = RangeOf(read)) {
    return range->empty() ||
           std::all_of(reserved_.lower_bound(range->begin), reserved_.lower_bound(range->end),
                       [&](const auto& reservation) { return reservation.second > snapshot; });
  }
  return AllKeys(read, [&](std::string_view key) {
    mutex_.AssertHeld();
    const auto found = reserved_.find(key);
    return found == reserved_.end() || found->second > snapshot;
  });
}

void ReadGate::NoteRead(Stamp snapshot) {
  const absl::MutexLock lock(mutex_);
  last_read_ = std::max(last_read_, snapshot);
}

std::optional<Stamp> ReadGate::Reserve(std::span<const std::string_view> keys, Stamp least,
                                       Stamp most) {
  const absl::MutexLock lock(mutex_);
  const Stamp commit = std::max(least, After(last_read_));
  if (commit > most) return std::nullopt;
  for (const std::string_view key : keys) {
    Stamp& earliest = reserved_.try_emplace(key, commit).first->second;
    earliest = std::min(earliest, commit);
  }
  return commit;
}

void ReadGate::Settle(bool certain) {
  const absl::MutexLock lock(mutex_);
  in_doubt_ = !certain;
  if (certain) reserved_.clear();
}

bool ReadGate::in_doubt() const {
  const absl::MutexLock lock(mutex_);
  return in_doubt_;
}

absl::Status InDoubt() {
  return absl::UnavailableError(
      "a commit of this key has failed, and may or may not be kept; try again, and see `ebbkv "
      "status`");
}

}  // namespace ebbkv::mvcc
