#include "kv/alarms.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/status/status_macros.h"
#include "base/coding.h"
#include "kv/lanes.h"

namespace ebbkv::kv {
namespace {

constexpr size_t kMaxDueAlarms = 4096;

std::string AlarmsFrom(std::string lane, Time at) {
  AppendBigEndian(lane, ToUnixMillis(at));
  return lane;
}

std::string EncodeKeys(const KeyRange& keys) {
  std::string bytes;
  AppendSized(bytes, keys.begin);
  return bytes + keys.end;
}

KeyRange DecodeKeys(std::string_view bytes) {
  ByteReader reader(bytes);
  return {std::string(reader.ReadSized()), std::string(reader.rest())};
}

}  // namespace

Alarm Alarm::Of(const Row& row) { return {row.key, DecodeKeys(row.value)}; }

Row Alarm::ToRow() const { return {name, EncodeKeys(keys)}; }

void Alarms::Load(const std::vector<std::string>& heads) {
  own_lane_ = LaneOf(storage::kAlarmsClass, heads.front());
  firsts_.clear();
  for (const std::string& head : heads) firsts_[LaneOf(storage::kAlarmsClass, head)] = Time();
  first_ = Time();
}

void Alarms::Forget(std::string_view head) { firsts_.erase(LaneOf(storage::kAlarmsClass, head)); }

bool Alarms::MayHaveAny(std::string_view head) const {
  const auto found = firsts_.find(LaneOf(storage::kAlarmsClass, head));
  return found != firsts_.end() && found->second != Time::max();
}

void Alarms::Set(Draft& draft, Time at, std::string_view key) { Add(draft, at, key, ""); }

// The stamp keeps it from being dismissed with an earlier one for the same keys.
void Alarms::Set(Draft& draft, Time at, const KeyRange& keys, Stamp entry) {
  std::string suffix(1, '\xff');
  AppendBigEndian(suffix, entry.bits());
  Add(draft, at, suffix, EncodeKeys(keys));
}

void Alarms::Add(Draft& draft, Time at, std::string_view suffix, std::string value) {
  draft.Add(
      {storage::Effect::Kind::kPut, AlarmsFrom(own_lane_, at).append(suffix), std::move(value)});
  Time& first = firsts_[own_lane_];
  first = std::min(first, at);
  first_ = std::min(first_.load(), at);
}

void Alarms::Unset(Draft& draft, Time at, std::string_view key) const {
  Dismiss(draft, AlarmsFrom(own_lane_, at).append(key));
}

void Alarms::Dismiss(Draft& draft, std::string name) const {
  const auto next = firsts_.upper_bound(name);
  if (next == firsts_.begin() || !name.starts_with(std::prev(next)->first)) return;
  draft.Add({storage::Effect::Kind::kDelete, std::move(name)});
}

absl::StatusOr<std::vector<Alarm>> Alarms::Due(Draft& draft, Time through) {
  std::vector<Alarm> due;
  Time earliest = Time::max();
  for (auto& lane : firsts_) {
    const auto time_of = [&](std::string_view name) {
      return FromUnixMillis(ByteReader(name.substr(lane.first.size())).Read<int64_t>());
    };
    Time& first = lane.second;
    Time seen = Time::max();
    const auto take = [&](std::string_view name, const storage::Record& record) {
      seen = std::min(seen, time_of(name));
      if (time_of(name) > through) return false;
      const std::string key(name.substr(lane.first.size() + sizeof(int64_t)));
      due.push_back({std::string(name), record.value.empty() ? KeyRange{key, Successor(key)}
                                                             : DecodeKeys(record.value)});
      return due.size() < kMaxDueAlarms;
    };
    if (first <= through && due.size() < kMaxDueAlarms) {
      KeyRange rest{AlarmsFrom(lane.first, first), KeyRange::WithPrefix(lane.first).end};
      // Many deleted ones may have the same time, and the next look starts from a time.
      do {
        ABSL_RETURN_IF_ERROR(draft.Walk(rest, take));
      } while (seen == Time::max() && !rest.empty() && time_of(rest.begin) == first);
      first = rest.empty() ? seen : std::min(seen, time_of(rest.begin));
    }
    earliest = std::min(earliest, first);
  }
  first_ = earliest;
  return due;
}

}  // namespace ebbkv::kv
