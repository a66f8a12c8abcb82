#pragma once

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/time.h"

namespace ebbkv::bulk {

// On whose behalf a Loader writes. Thread-safe.
class Mandate {
 public:
  virtual ~Mandate() = default;

  // Names its receipts.
  virtual uint64_t run() const = 0;
  // Whether an earlier process has begun that run, and not finished.
  virtual bool resumed() const = 0;
  // For its user, in an error.
  virtual std::string_view how_to_restart() const = 0;

  // Calls `write` once, with the time from which the cluster has to refuse it, if there is one.
  // Fails instead once another process has taken over.
  virtual absl::Status Attempt(absl::FunctionRef<absl::Status(Deadline expires)> write) = 0;
  // From here on there is nothing to resume.
  virtual absl::Status End(const absl::Status& outcome) = 0;
};

}  // namespace ebbkv::bulk
