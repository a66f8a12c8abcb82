#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "base/key_range.h"
#include "kv/command.h"
#include "kv/draft.h"

namespace ebbkv::kv {

// A time at which some keys have to be looked at. Each watched key that has a deadline has an alarm
// no later than that, though perhaps in another region. It may also have some that are of no use.
struct Alarm {
  // For the rows that answer a Ring.
  static Alarm Of(const Row& row);
  Row ToRow() const;

  std::string name;  // Its stored key.
  KeyRange keys;
};

// The alarms in the lanes of one region. Only first() is thread-safe.
class Alarms {
 public:
  // The first head is the region's own.
  void Load(const std::vector<std::string>& heads);
  void Forget(std::string_view head);

  // None is earlier.
  Time first() const { return first_; }
  // As far as it has looked.
  bool MayHaveAny(std::string_view head) const;

  void Set(Draft& draft, Time at, std::string_view key);
  void Set(Draft& draft, Time at, const KeyRange& keys, Stamp entry);
  // If its own lane has that one.
  void Unset(Draft& draft, Time at, std::string_view key) const;
  // Passes over one that is not in these lanes.
  void Dismiss(Draft& draft, std::string name) const;
  // Some of the earliest, up to `through`.
  absl::StatusOr<std::vector<Alarm>> Due(Draft& draft, Time through);

 private:
  void Add(Draft& draft, Time at, std::string_view suffix, std::string value);

  std::string own_lane_;
  // By lane. They spare a look the deleted alarms, of which there may be millions.
  absl::btree_map<std::string, Time> firsts_;
  std::atomic<Time> first_ = Time::max();
};

}  // namespace ebbkv::kv
