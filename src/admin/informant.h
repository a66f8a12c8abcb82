#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <vector>

#include "admin/history.h"
#include "admin/log_tail.h"
#include "admin/reporter.h"
#include "base/periodic_thread.h"
#include "placement/keyspaces.h"

namespace ebbkv::admin {

// Keeps a node's history, and answers all nodes' inquiries about it, for as long as it lives.
// Thread-safe. What it is given must outlive it.
class Informant {
 public:
  static constexpr Millis kMaxForecast = std::chrono::days(366);

  Informant(const Reporter& reporter, const placement::Keyspaces& keyspaces, const LogTail& log);
  ~Informant();

  // As of the last sample.
  std::vector<KeyspaceBytes> LargestKeyspaces() const;
  double RequestsPerSecond() const;

 private:
  void TakeSample();
  absl::StatusOr<std::string> Answer(const cluster::pb::Inquiry& inquiry) const;
  absl::StatusOr<std::string> Forecast(Millis span) const;
  absl::StatusOr<std::string> HurryReclaim() const;

  const Reporter& reporter_;
  const placement::Keyspaces& keyspaces_;
  const LogTail& log_;
  History history_;
  mutable std::atomic<bool> hurrying_ = false;
  PeriodicThread sampler_;
};

}  // namespace ebbkv::admin
