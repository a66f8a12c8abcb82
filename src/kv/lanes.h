#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/coding.h"
#include "base/key_range.h"
#include "base/memcomparable.h"
#include "base/time.h"
#include "storage/feed_terms.h"

// Where a region keeps changes and alarms for feeds. Both are ordered by time, so they cannot
// follow their keys through a split. They stay in the lane of the place at which their region began
// when they were written. A lane's head, which has the region's FeedTerms, shows that it exists.
//
// A place is a stored key without its class, and an empty end is none.
namespace ebbkv::kv {

inline std::string HeadAt(std::string_view place) {
  return std::string(1, storage::kTermsClass).append(place);
}

// What the keys of a lane's changes or alarms start with.
inline std::string LaneOf(char lane_class, std::string_view head) {
  return lane_class + ToMemcomparable(head.substr(1));
}

// All the changes or alarms of the lanes at `places`.
inline KeyRange LanesAt(char lane_class, const KeyRange& places) {
  KeyRange range = KeyRange::WithPrefix({lane_class});
  if (!places.end.empty()) range.end = lane_class + ToMemcomparable(places.end);
  range.begin += ToMemcomparable(places.begin);
  return range;
}

// Orders the records of changes. In a stored key it follows the lane. Where records of several
// lanes are merged, the lane follows it instead.
struct Position {
  static constexpr size_t kBytes = storage::kPositionBytes;
  // Any other group is a transaction of TiKV's, by its start.
  static constexpr uint64_t kExpiries = 0;
  static constexpr uint64_t kRawWrites = 1;

  // Above all positions up to `stamp`, and below all others.
  static std::string After(Stamp stamp) {
    std::string bytes;
    AppendBigEndian(bytes, stamp.bits() + 1);
    return bytes;
  }
  // What `bytes` lack is 0.
  static Position Decode(std::string_view bytes) {
    ByteReader reader(bytes);
    return {Stamp(reader.Read<uint64_t>()), reader.Read<uint64_t>(), Stamp(reader.Read<uint64_t>()),
            reader.Read<uint32_t>()};
  }
  std::string Encode() const {
    std::string bytes;
    for (const uint64_t field : {stamp.bits(), group, entry.bits()}) AppendBigEndian(bytes, field);
    AppendBigEndian(bytes, part);
    return bytes;
  }

  Stamp stamp;  // When the changes took effect.
  uint64_t group = 0;
  Stamp entry;  // That which recorded them.
  uint32_t part = 0;
};

}  // namespace ebbkv::kv
