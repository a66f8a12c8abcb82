#include "mvcc/keys.h"

#include "base/coding.h"
#include "base/memcomparable.h"

namespace ebbkv::mvcc {
namespace {

constexpr int kToLock = storage::kTxnLockClass - storage::kNewestClass;
constexpr int kToHistory = storage::kHistoryClass - storage::kNewestClass;

constexpr char kOutcomeTag = 'o';
constexpr char kVersionTag = 'v';
constexpr size_t kSuffixBytes = 1 + sizeof(uint64_t);

std::string Reclassed(std::string_view stored, int by) {
  std::string key(stored);
  key.front() = static_cast<char>(key.front() + by);
  return key;
}

// In this form no key starts with another, so each one's records stay together and in order.
std::string HistoryPrefix(std::string_view key) {
  return Reclassed(key.substr(0, 1), kToHistory) + ToMemcomparable(key.substr(1));
}

std::string HistoryKey(std::string_view key, char tag, Stamp stamp) {
  std::string stored = HistoryPrefix(key) + tag;
  AppendBigEndian(stored, ~stamp.bits());
  return stored;
}

}  // namespace

std::string LockKey(std::string_view key) { return Reclassed(key, kToLock); }

std::string LockedKey(std::string_view lock_key) { return Reclassed(lock_key, -kToLock); }

std::string OldVersionKey(std::string_view key, Stamp commit) {
  return HistoryKey(key, kVersionTag, commit);
}

KeyRange OldVersions(std::string_view key, Stamp snapshot) {
  return {OldVersionKey(key, snapshot), Successor(OldVersionKey(key, Stamp()))};
}

std::string OutcomeKey(std::string_view key, Stamp start) {
  return HistoryKey(key, kOutcomeTag, start);
}

KeyRange LockRange(const KeyRange& keys) { return {LockKey(keys.begin), LockKey(keys.end)}; }

KeyRange HistoryRange(const KeyRange& keys) {
  const auto bound = [](std::string_view key) {
    return key.size() == 1 ? Reclassed(key, kToHistory) : HistoryPrefix(key);
  };
  return {bound(keys.begin), bound(keys.end)};
}

std::optional<std::string> PlaceOfHistory(std::string_view stored) {
  if (stored.size() <= kSuffixBytes || stored.front() < storage::kHistoryClass) return std::nullopt;
  return FromMemcomparable(stored.substr(1, stored.size() - 1 - kSuffixBytes));
}

}  // namespace ebbkv::mvcc
