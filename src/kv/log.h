#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "kv/command.h"
#include "storage/entry.h"

namespace ebbkv::kv {

// Makes a region's entries durable and applies them to its store, in order.
//
// The log asks for an entry when it is ready for one. So all that arrives while an entry is being
// synced shares the next entry, and one fsync.
class Log {
 public:
  // The log calls these in pairs, and never two at once.
  class Proposer {
   public:
    virtual ~Proposer() = default;
    // The next entry, if one is needed. All earlier entries have been applied.
    virtual std::optional<storage::Entry> Propose() = 0;
    // OK means that the entry is committed and applied or, if there was none, that the store was
    // up to date when Propose() read it.
    virtual void Settle(const absl::Status& outcome) = 0;
  };

  virtual ~Log() = default;

  // A deadline at or below this has passed for good. Read it before the record that it is to judge.
  // Thread-safe.
  virtual Time floor() const = 0;
  // During a turn: the stamp of the last entry, and whether a request may go into the next.
  virtual Stamp last_stamp() const = 0;
  virtual absl::Status Admit(const Request& request) const = 0;
  // For one request.
  virtual int64_t max_write_bytes() const = 0;

  // Gives `proposer` one turn, later and on another thread. Thread-safe, and does not wait.
  virtual void RequestTurn(Proposer& proposer) = 0;
};

}  // namespace ebbkv::kv
