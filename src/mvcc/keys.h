#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/key_range.h"
#include "base/time.h"
#include "storage/collectable.h"

// Where the records of a transactional key are stored. In this layer, a `key` is the stored key of
// its newest version: a class, and then the key as its client sends it.
namespace ebbkv::mvcc {

// For API V1 and V2.
inline constexpr std::array<char, 2> kKeyClasses = {storage::kNewestClass,
                                                    storage::kNewestClass + 1};

inline bool IsKey(std::string_view stored) {
  return stored.starts_with(kKeyClasses[0]) || stored.starts_with(kKeyClasses[1]);
}

// Each undoes the other.
std::string LockKey(std::string_view key);
std::string LockedKey(std::string_view lock_key);

// Where a version goes once a newer one replaces it.
std::string OldVersionKey(std::string_view key, Stamp commit);
// Those of a key that were committed by `snapshot`, newest first.
KeyRange OldVersions(std::string_view key, Stamp snapshot);
// What became of one transaction on one key.
std::string OutcomeKey(std::string_view key, Stamp start);

// These take a range of keys of one class.
KeyRange LockRange(const KeyRange& keys);
// It has their old versions and outcomes.
KeyRange HistoryRange(const KeyRange& keys);

// For a stored key of a history range: the key that it is about, without its class.
std::optional<std::string> PlaceOfHistory(std::string_view stored);

}  // namespace ebbkv::mvcc
