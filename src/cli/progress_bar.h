#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/periodic_thread.h"
#include "bulk/progress.h"

namespace ebbkv::cli {

// Such as "loading [#####     ] 52%  1.1 GiB  98 MiB/s  4200000 keys  12s left".
std::string DescribeProgress(const bulk::Progress::State& state);

// Shows a job's progress and warnings on standard error for as long as it lives: on a terminal as
// one line that changes, and otherwise as a line now and then.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar();

  bulk::Progress& progress() { return progress_; }

 private:
  void Draw();
  void ClearAndWarn();

  const bool is_terminal_;
  bulk::Progress progress_;
  size_t warnings_shown_ = 0;
  std::optional<PeriodicThread> painter_;
};

}  // namespace ebbkv::cli
