#include "storage/inflow.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace ebbkv::storage {
namespace {

// A first burst is not taken for the rate of a day.
constexpr Millis kShortestMeasure = std::chrono::seconds(10);

}  // namespace

void Inflow::AdvanceTo(Time now) {
  now_ = std::max(now_, now);
  if (now_ - current_began_ >= 2 * kWindow) {
    previous_ = current_ = {};
    previous_began_ = current_began_ = now_;
  } else if (now_ - current_began_ >= kWindow) {
    previous_ = std::exchange(current_, {});
    previous_began_ = std::exchange(current_began_, current_began_ + kWindow);
  }
}

void Inflow::Add(int64_t bytes, Deadline deadline) {
  const int64_t ttl = (deadline ? std::max(*deadline, now_) - now_ : Millis::max()).count();
  Cohort& cohort = current_[std::bit_width(static_cast<uint64_t>(ttl))];
  cohort.bytes += static_cast<double>(bytes);
  cohort.byte_millis += static_cast<double>(bytes) * static_cast<double>(ttl);
}

int64_t Inflow::PileAfter(Millis span, Millis grace) const {
  const auto millis = [](Millis duration) { return static_cast<double>(duration.count()); };
  double byte_millis = 0;
  for (const Window* window : {&previous_, &current_}) {
    for (const Cohort& cohort : *window) {
      byte_millis +=
          std::min(cohort.bytes * millis(span), cohort.byte_millis + cohort.bytes * millis(grace));
    }
  }
  return static_cast<int64_t>(byte_millis /
                              millis(std::max(now_ - previous_began_, kShortestMeasure)));
}

}  // namespace ebbkv::storage
