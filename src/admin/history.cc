#include "admin/history.h"

#include <utility>

namespace ebbkv::admin {
namespace {

bool BeginsStep(const std::deque<std::shared_ptr<const Sample>>& kept, Time time, Millis step) {
  return kept.empty() || kept.back()->time < History::StepOf(time, step);
}

}  // namespace

bool History::Wants(Time time) const {
  const absl::MutexLock lock(mutex_);
  return BeginsStep(tiers_.front(), time, kTiers.front().step);
}

void History::Add(Sample sample) {
  const auto shared = std::make_shared<const Sample>(std::move(sample));
  const absl::MutexLock lock(mutex_);
  for (size_t i = 0; i < kTiers.size(); ++i) {
    auto& kept = tiers_[i];
    if (BeginsStep(kept, shared->time, kTiers[i].step)) kept.push_back(shared);
    while (kept.front()->time < shared->time - kTiers[i].span) kept.pop_front();
  }
}

History::Series History::Last(Millis span) const {
  size_t tier = 0;
  while (tier + 1 < kTiers.size() && kTiers[tier].span < span) ++tier;
  Series series{kTiers[tier].step};
  const absl::MutexLock lock(mutex_);
  for (const auto& sample : tiers_[tier]) {
    if (sample->time >= tiers_.front().back()->time - span) series.samples.push_back(sample);
  }
  return series;
}

}  // namespace ebbkv::admin
