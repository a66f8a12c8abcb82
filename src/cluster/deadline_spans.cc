#include "cluster/deadline_spans.h"

#include <algorithm>

namespace ebbkv::cluster {
namespace {

constexpr int kMaxSpans = 8;

// In order: the first and last of one span, then those of the next.
using Bounds = google::protobuf::RepeatedField<int64_t>;

void CloseGapAfter(int last, Bounds& bounds) {
  bounds[last + 2] = std::max(bounds[last], bounds[last + 2]);
  bounds.erase(bounds.begin() + last, bounds.begin() + last + 2);
}

}  // namespace

void NoteDeadlines(Time first, Time last, pb::Progress& progress) {
  Bounds& bounds = *progress.mutable_deadlines();
  int place = 0;
  while (place < bounds.size() && bounds[place] <= ToUnixMillis(first)) place += 2;
  if (place > 0 && ToUnixMillis(last) <= bounds[place - 1]) return;
  bounds.Add(ToUnixMillis(first));
  bounds.Add(ToUnixMillis(last));
  std::rotate(bounds.begin() + place, bounds.end() - 2, bounds.end());

  while (bounds.size() > 2) {
    // A gap is negative where spans overlap. Deadlines can be too far apart for a signed integer.
    const auto gap = [&](int at) {
      return static_cast<long double>(bounds[at + 1]) - static_cast<long double>(bounds[at]);
    };
    int narrowest = 1;
    for (int at = 3; at + 1 < bounds.size(); at += 2) {
      if (gap(at) < gap(narrowest)) narrowest = at;
    }
    if (gap(narrowest) > 0 && bounds.size() <= 2 * kMaxSpans) break;
    CloseGapAfter(narrowest, bounds);
  }
}

void NoteDeadlines(const pb::Progress& other, pb::Progress& progress) {
  for (int i = 0; i < other.deadlines_size(); i += 2) {
    NoteDeadlines(FromUnixMillis(other.deadlines(i)), FromUnixMillis(other.deadlines(i + 1)),
                  progress);
  }
}

void ForgetPassedDeadlines(pb::Progress& progress) {
  const int64_t floor = ToUnixMillis(Stamp(progress.floor()).time());
  Bounds& bounds = *progress.mutable_deadlines();
  while (!bounds.empty() && bounds[1] <= floor) bounds.erase(bounds.begin(), bounds.begin() + 2);
  if (!bounds.empty()) bounds[0] = std::max(bounds[0], floor + 1);
}

Deadline FirstDeadline(const pb::Progress& progress) {
  if (progress.deadlines().empty()) return std::nullopt;
  return FromUnixMillis(progress.deadlines(0));
}

}  // namespace ebbkv::cluster
