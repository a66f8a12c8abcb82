#include "bulk/task_group.h"

#include <utility>

namespace ebbkv::bulk {

absl::Status TaskGroup::Add(int64_t weight, absl::AnyInvocable<absl::Status()> task) {
  const auto may_go_on = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return unfinished_ == 0 || (failure_.ok() && weight_ + weight <= max_weight_);
  };
  const absl::MutexLock lock(mutex_, absl::Condition(&may_go_on));
  if (!failure_.ok()) return failure_;
  weight_ += weight;
  ++unfinished_;
  threads_.Run([this, weight, number = added_++, task = std::move(task)]() mutable {
    absl::Status status = HasFailedBefore(number) ? absl::OkStatus() : task();
    task = nullptr;  // What it holds is what its weight stands for.
    const absl::MutexLock lock(mutex_);
    if (!status.ok() && number < failed_task_) {
      failed_task_ = number;
      failure_ = std::move(status);
    }
    weight_ -= weight;
    --unfinished_;
  });
  return absl::OkStatus();
}

absl::Status TaskGroup::Wait() {
  const auto is_idle = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return unfinished_ == 0; };
  const absl::MutexLock lock(mutex_, absl::Condition(&is_idle));
  return failure_;
}

bool TaskGroup::HasFailedBefore(int64_t number) {
  const absl::MutexLock lock(mutex_);
  return failed_task_ < number;
}

}  // namespace ebbkv::bulk
