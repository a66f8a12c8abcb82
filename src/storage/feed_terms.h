#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/key_range.h"
#include "base/time.h"
#include "storage/record.h"

// What storage knows of change feeds: that they can need a record after its deadline.
namespace ebbkv::storage {

inline constexpr char kTermsClass = 15;
inline constexpr char kChangesClass = 16;
inline constexpr char kAlarmsClass = 17;
// The key of a record of changes is its lane, and then so many bytes that begin with its stamp.
inline constexpr size_t kPositionBytes = 28;

// The keys that one feed follows, raw and transactional.
struct Scope {
  // Stands for the keys of API V1. The ids of V2 have 24 bits.
  static constexpr uint32_t kApiV1 = 1 << 24;

  bool Contains(std::string_view stored) const;
  // The part of a range within one keyspace that is in the scope.
  KeyRange Clip(const KeyRange& stored) const;
  bool operator==(const Scope&) const = default;

  std::optional<uint32_t> keyspace;  // Without one, all.
  std::string prefix;
  bool expirations = false;
};

// What a region owes to feeds. Both parts only rise, so they may be told in any order.
struct FeedTerms {
  static constexpr Time kPromoted = Time::max();

  static std::optional<FeedTerms> Decode(std::string_view bytes);
  std::string Encode() const;

  // Takes what is newer in `other`. False if that is nothing.
  bool Adopt(const FeedTerms& other);

  bool Captures(std::string_view stored) const;
  // Whether the key's expiry is an event.
  bool Watches(std::string_view stored) const;
  bool WatchesAny() const;
  // Whether a record that has ended has to stay until a log entry deletes it.
  bool Spares(std::string_view stored, const Record& record) const;

  uint64_t revision = 0;  // Of the scopes.
  std::vector<Scope> scopes;
  // In a standby, no deadline after this has passed, whatever the time.
  std::optional<Time> held_at;
};

}  // namespace ebbkv::storage
