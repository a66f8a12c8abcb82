#include "storage/write_timeline.h"

#include <algorithm>

#include "base/coding.h"

namespace ebbkv::storage {
namespace {

constexpr int kPointsPerSpan = 32;
constexpr size_t kMaxPoints = 2 * kPointsPerSpan + 1;

}  // namespace

WriteTimeline WriteTimeline::Decode(std::string_view bytes) {
  WriteTimeline timeline;
  for (ByteReader reader(bytes); reader.ok() && !reader.at_end();) {
    timeline.points_.push_back({reader.Read<uint64_t>(), FromUnixMillis(reader.Read<int64_t>())});
  }
  return timeline;
}

std::string WriteTimeline::Encode() const {
  std::string out;
  for (const Point& point : points_) {
    AppendBigEndian(out, point.sequence);
    AppendBigEndian(out, ToUnixMillis(point.time));
  }
  return out;
}

bool WriteTimeline::Note(uint64_t sequence, Time time, Millis span) {
  if (!points_.empty() && time - points_.back().time <= span / kPointsPerSpan) return false;
  points_.push_back({sequence, time});
  if (points_.size() > kMaxPoints) points_.pop_front();
  return true;
}

Time WriteTimeline::TimeOf(uint64_t sequence) const {
  if (points_.empty()) return {};
  const auto next = std::ranges::upper_bound(points_, sequence, {}, &Point::sequence);
  return next == points_.begin() ? next->time : std::prev(next)->time;
}

}  // namespace ebbkv::storage
