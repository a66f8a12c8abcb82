#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/coding.h"
#include "base/key_range.h"
#include "mvcc/keys.h"
#include "storage/feed_terms.h"
#include "storage/record.h"

namespace ebbkv::kv {

// A set of keys that no client key can reach out of. Its keys share a prefix in the store.
class Keyspace {
 public:
  // Lower ids of API V2 are those that every cluster has.
  static constexpr uint32_t kFirstCreatedId = 16;
  static constexpr std::string_view kNameOfApiV1 = "redis-0";

  // The node's own records.
  static Keyspace Metadata() { return Keyspace({storage::kMetadataClass}); }
  // TiKV's API V1, Redis' database 0, and the library's keys.
  static Keyspace RawV1() { return Keyspace({kRawV1}); }
  // The other two column families that API V1 can name.
  static Keyspace RawV1Lock() { return Keyspace({kRawV1Lock}); }
  static Keyspace RawV1Write() { return Keyspace({kRawV1Write}); }
  // TiKV's API V2. `id` has 24 bits. Ids 1 to 15 are Redis' other databases.
  static Keyspace RawV2(uint32_t id) { return Numbered(kRawV2, 'r', id); }
  // The keys of TiKV's transactions, which only Versioned, DeleteRange and feeds may touch.
  static Keyspace TxnV1() { return Keyspace({kTxnV1}); }
  static Keyspace TxnV2(uint32_t id) { return Numbered(kTxnV2, 'x', id); }

  // All that hold clients' keys, in the order of those, given the ids that have been created.
  static std::vector<Keyspace> All(std::span<const uint32_t> created) {
    std::vector<Keyspace> all = {RawV1(), RawV1Lock(), RawV1Write(), TxnV1()};
    const auto add = [&](uint32_t id) { all.insert(all.end(), {RawV2(id), TxnV2(id)}); };
    for (uint32_t id = 0; id < kFirstCreatedId; ++id) add(id);
    for (const uint32_t id : created) {
      if (id >= kFirstCreatedId) add(id);
    }
    std::ranges::sort(all, {}, &Keyspace::prefix_);
    return all;
  }

  // The locks of the keys that Redis' clients have, and the decisions that those wait for.
  static Keyspace Decisions() { return Keyspace({kDecision}); }
  static bool IsDecision(std::string_view stored) { return stored.starts_with(kDecision); }
  static bool IsLock(std::string_view stored) {
    return stored.starts_with(kLockOfV1) || stored.starts_with(kLockOfV2);
  }
  static bool CanLock(std::string_view stored) {
    return stored.starts_with(kRawV1) || stored.starts_with(kRawV2);
  }
  // Each undoes the other. A key and its lock differ only in class, so they are in one region.
  static std::string LockOf(std::string stored) {
    stored.front() = stored.front() == kRawV1 ? kLockOfV1 : kLockOfV2;
    return stored;
  }
  static std::string LockedBy(std::string lock) {
    lock.front() = lock.front() == kLockOfV1 ? kRawV1 : kRawV2;
    return lock;
  }

  // What Ingest leaves behind. A receipt is in the region of the key that it is named after.
  static Keyspace Receipts() { return Keyspace({kReceipt}); }

  // Without its class. A decision counts as the key that it follows, so no split comes between.
  static std::string_view PlaceOf(std::string_view stored) {
    constexpr size_t kIdBytes = 9;
    if (IsDecision(stored) && stored.size() > kIdBytes) stored.remove_suffix(kIdBytes);
    return stored.substr(1);
  }

  // The first bytes that the keys which a request names in a region can have, in order.
  static constexpr std::array<char, 11> DataClasses() {
    return {kRawV1,    kRawV2, kRawV1Lock, kRawV1Write, kLockOfV1,           kLockOfV2,
            kDecision, kTxnV1, kTxnV2,     kReceipt,    storage::kTermsClass};
  }

  // Those of them that hold clients' keys outside transactions.
  static constexpr std::array<char, 4> RawClasses() {
    return {kRawV1, kRawV2, kRawV1Lock, kRawV1Write};
  }

  // Of a keyspace of API V2, raw or transactional. Empty for any other key.
  static std::optional<uint32_t> IdOf(std::string_view stored) {
    if (PrefixBytes(stored.front()) == 1) return std::nullopt;
    return ByteReader(stored.substr(1)).Read<uint32_t>() & 0xffffff;
  }

  // The key as its client knows it. The bound of a range may be too short to have one.
  static std::string_view ClientKey(std::string_view stored) {
    return stored.substr(std::min(PrefixBytes(stored.front()), stored.size()));
  }
  static size_t PrefixBytes(char key_class) {
    return key_class == kRawV2 || key_class == kTxnV2 ? 5 : 1;
  }

  // The keyspace that a stored key is in.
  static Keyspace Of(std::string_view stored) {
    return Keyspace(std::string(stored.substr(0, stored.size() - ClientKey(stored).size())));
  }

  std::string StoredKey(std::string_view client_key) const {
    std::string stored;
    stored.reserve(prefix_.size() + client_key.size());
    stored.append(prefix_).append(client_key);
    return stored;
  }

  KeyRange Range(std::string_view client_prefix = "") const {
    return KeyRange::WithPrefix(StoredKey(client_prefix));
  }

 private:
  // The first byte of a stored key is its class.
  static constexpr char kRawV1 = 1;
  static constexpr char kRawV2 = 2;
  static constexpr char kRawV1Lock = 3;
  static constexpr char kRawV1Write = 4;
  static constexpr char kLockOfV1 = 5;
  static constexpr char kLockOfV2 = 6;
  static constexpr char kDecision = storage::kDecisionClass;
  static constexpr char kTxnV1 = mvcc::kKeyClasses[0];
  static constexpr char kTxnV2 = mvcc::kKeyClasses[1];
  static constexpr char kReceipt = storage::kHistoryClass + 2;

  static Keyspace Numbered(char key_class, char mode, uint32_t id) {
    return Keyspace({key_class, mode, static_cast<char>(id >> 16), static_cast<char>(id >> 8),
                     static_cast<char>(id)});
  }

  explicit Keyspace(std::string prefix) : prefix_(std::move(prefix)) {}

  std::string prefix_;
};

// The stored keys of one class that are at `places`, where an empty end is none.
inline KeyRange InClass(char key_class, const KeyRange& places) {
  KeyRange range = KeyRange::WithPrefix({key_class});
  if (!places.end.empty()) range.end = range.begin + places.end;
  range.begin += places.begin;
  return range;
}

// A client's key in its keyspace.
struct Key {
  Key() = default;
  Key(const Keyspace& keyspace, std::string_view client_key)
      : stored(keyspace.StoredKey(client_key)) {}

  bool operator==(const Key&) const = default;

  std::string stored;
};

// A full disk still lets it be written, since that is how old versions come to be collected.
inline Key SafePointKey() { return {Keyspace::Metadata(), "safe-point"}; }
// So it does these, since that is how feeds come to let go of their history.
inline Key FeedKey(std::string_view name) {
  return {Keyspace::Metadata(), std::string("feed/").append(name)};
}

}  // namespace ebbkv::kv
