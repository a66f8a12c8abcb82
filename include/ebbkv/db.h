#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ebbkv/clock.h"
#include "ebbkv/options.h"
#include "ebbkv/stats.h"

namespace ebbkv {

namespace kv {
class Node;
}

// How long a key lives from the moment of its write: a positive time, or for ever.
using Ttl = std::optional<Millis>;
inline constexpr Ttl kForever;

// Writes that Db::Write() applies in order, all or none, at one time.
class WriteBatch {
 public:
  void Put(std::string_view key, std::string_view value, Ttl ttl = kForever) {
    writes_.push_back({std::string(key), std::string(value), ttl});
  }
  void Delete(std::string_view key) {
    writes_.push_back({std::string(key), std::nullopt, kForever});
  }

 private:
  friend class Db;
  struct Write {
    std::string key;
    std::optional<std::string> value;
    Ttl ttl;
  };
  std::vector<Write> writes_;
};

struct SwapResult {
  bool swapped = false;
  std::optional<std::string> previous;
};

struct ScanOptions {
  std::string prefix;
  std::string start;               // The first key that may be returned.
  std::optional<std::string> end;  // The first key that may not.
  int64_t limit = 1000;
  bool with_values = true;
};

struct ScanPage {
  struct Item {
    std::string key;
    std::string value;
    Ttl ttl;  // What is left of it.
  };
  std::vector<Item> items;
  // Where the next page starts; not set at the end. A page also ends early at 64 MiB.
  std::optional<std::string> next;
};

// A store inside this process. It holds the keys that `ebbkv serve` shows as Redis database 0.
//
// Thread-safe, and each key is linearizable. No call can tell an expired key from a missing one.
// Writes from many threads share their syncs. Errors: InvalidArgument for what is over a limit,
// ResourceExhausted for a full disk, DataLoss for damage, Unavailable for other disk failures.
// After an error nothing has changed, unless the message says that it may have.
class Db {
 public:
  // Creates the directory if it is missing. FailedPrecondition if it is in use, holds something
  // else or a newer format, or if the clock looks wrong (see Options::accept_clock).
  static absl::StatusOr<std::unique_ptr<Db>> Open(const std::string& path,
                                                  const Options& options = {});
  // Syncs and closes. No call may be running.
  ~Db();

  // Empty if there is no such key.
  absl::StatusOr<std::optional<std::string>> Get(std::string_view key);
  // kForever if the key does not expire, NotFound if there is no such key.
  absl::StatusOr<Ttl> TimeLeft(std::string_view key);

  // Replaces the value and the TTL.
  absl::Status Put(std::string_view key, std::string_view value, Ttl ttl = kForever);
  // OK also if there is no such key.
  absl::Status Delete(std::string_view key);
  absl::Status Write(WriteBatch batch);

  // Sets the value and the TTL if the key holds `expected`, where empty means no such key.
  absl::StatusOr<SwapResult> CompareAndSwap(std::string_view key,
                                            std::optional<std::string_view> expected,
                                            std::string_view value, Ttl ttl = kForever);

  // Keys in byte order. A scan is no snapshot: it returns each key that exists throughout once,
  // and may or may not return those that come or go meanwhile.
  absl::StatusOr<ScanPage> Scan(const ScanOptions& options = {});

  Stats GetStats();
  // Follows a forward step of the wall clock that was held back. Keys that it passes are gone.
  absl::Status AcceptClock();

 private:
  explicit Db(std::unique_ptr<kv::Node> node);

  std::unique_ptr<kv::Node> node_;
};

}  // namespace ebbkv
