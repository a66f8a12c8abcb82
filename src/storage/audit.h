#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "ebbkv/options.h"
#include "ebbkv/stats.h"

namespace ebbkv::storage {

struct AuditReport {
  Usage usage;
  int64_t live_keys = 0;
  int64_t expired_bytes = 0;  // The part of the dead bytes whose deadline has passed.
  int64_t expired_overdue_bytes = 0;
  Time now;               // When deadlines were judged.
  ReclaimOptions policy;  // What the store was last written under.

  bool within_promise() const {
    return usage.overdue_bytes <= usage.allowed_overdue_bytes &&
           (policy.slack > 0 || expired_overdue_bytes == 0);
  }
};

// Reads every entry of the tables and the WAL under `path`, and counts what status estimates.
// It changes nothing, and a node may be running there. Deadlines are judged at `now`, or at the
// floor if that is later. The age of an overwrite or delete is known to 1/32 of `policy.after`.
absl::StatusOr<AuditReport> Audit(const std::string& path, Time now);

}  // namespace ebbkv::storage
