#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "base/key_range.h"
#include "base/time.h"
#include "storage/record.h"

namespace ebbkv::storage {

// One change, stated so that applying it needs neither a clock nor an old value.
struct Effect {
  enum class Kind : uint8_t { kPut, kDelete, kDeleteRange };

  Kind kind;
  std::string key;
  std::string value;  // For kDeleteRange, the end of the range that begins at `key`.
  Deadline deadline;

  Record record() const { return {value, deadline}; }
  // What it adds to the store.
  int64_t bytes() const {
    return static_cast<int64_t>(key.size() +
                                (kind == Kind::kPut ? record().encoded_size() : value.size()));
  }
};

// Records that come as a whole table file. See InspectTable().
struct LoadedTable {
  std::string file;
  KeyRange range;  // From its first key through its last.
  int64_t record_bytes = 0;
  Deadline first_deadline;
  Deadline last_deadline;
};

// What a log commits: effects that apply in order and atomically. An entry raises the floor to its
// stamp, and one with no effects does only that.
struct Entry {
  Stamp stamp;
  std::deque<Effect> effects;
  // A reply will show a key as expired, so the entry is synced whatever the sync mode.
  bool reveals_expiry = false;
  // The earliest deadline of the live keys that the effects were worked out from.
  Time valid_until = Time::max();
  // It applies before the effects, of which there is at least one.
  std::optional<LoadedTable> table;
};

}  // namespace ebbkv::storage
