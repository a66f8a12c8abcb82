#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "storage/feed_terms.h"
#include "txn/service.h"

namespace ebbkv::changes {

// No region will record another change of the scope with a stamp up to this one.
struct Watermark {
  Stamp stamp;
  std::string delay;  // What keeps it more than a moment behind the present, if anything.
  int64_t regions = 0;
};

// The least of a new timestamp, the oldest lock of a transaction and, if the scope has expirations,
// the earliest alarm. It finishes the transactions whose owners have gone. It waits.
absl::StatusOr<Watermark> Settle(txn::Service& transactions, const storage::Scope& scope);

}  // namespace ebbkv::changes
