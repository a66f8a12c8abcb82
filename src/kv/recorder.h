#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "kv/alarms.h"
#include "kv/change.h"
#include "kv/command.h"
#include "kv/draft.h"
#include "storage/feed_terms.h"

namespace ebbkv::kv {

// What a key holds, whether or not it has expired.
struct Holding {
  // `record` is stored under `key`, which is a raw key or a transaction's newest version.
  static absl::StatusOr<Holding> Of(std::string_view key, const storage::Record& record);

  bool exists = false;
  std::string value;
  Deadline deadline;
};

// Works out from the effects of one log entry what feeds are to be told, and adds that to the
// entry. Not thread-safe.
class Recorder {
 public:
  // All three must outlive it.
  Recorder(const storage::FeedTerms& terms, Alarms& alarms, Draft& draft, Stamp stamp)
      : terms_(terms), alarms_(alarms), draft_(draft), stamp_(stamp) {}

  // For a request that has made the effects from `first_effect` on, and may add `room` bytes.
  // After an error, nothing of it is recorded, and its effects have to be taken back.
  absl::Status Note(const Request& request, size_t first_effect, int64_t room);
  int64_t bytes() const { return bytes_; }
  // Adds the records to the draft. Gives the latest stamp among them and the entry, if it has any.
  std::optional<Stamp> Finish(std::string_view head);

 private:
  using Slot = std::pair<Stamp, uint64_t>;  // As the first two of a Position.

  // How the effects of a request are to be taken.
  struct Occasion {
    Time judged_at;
    bool commits = false;      // Its versions have the stamps of their own commits.
    bool is_recorded = false;  // By its decision, in another region.
  };

  absl::Status NoteEffects(const Request& request, size_t first_effect);
  absl::Status NoteKey(size_t place, Occasion occasion);
  absl::Status NoteWrite(size_t place, const Change& change, Slot slot, Occasion occasion);
  absl::Status NoteDecision(const storage::Effect& effect);
  absl::Status NoteRange(size_t place, const KeyRange& range, const Change& change);
  absl::Status NoteTable(const storage::LoadedTable& table);
  void NoteExpiry(std::string_view key, Holding last);
  void Keep(Slot slot, const Change& change);

  // The last effect on `key` before the one at `place`, or null.
  const storage::Effect* EffectBefore(size_t place, std::string_view key);
  absl::StatusOr<Holding> HoldingBefore(size_t place, std::string_view key);

  const storage::FeedTerms& terms_;
  Alarms& alarms_;
  Draft& draft_;
  const Stamp stamp_;

  // Of the request at hand.
  std::vector<std::pair<Slot, Change>> noted_;
  std::deque<std::string> borrowed_;

  std::map<Slot, std::vector<std::string>> records_;
  int64_t bytes_ = 0;
  uint32_t requests_ = 0;

  size_t indexed_ = 0;
  absl::btree_map<std::string_view, const storage::Effect*> by_key_;
  std::vector<const storage::Effect*> range_deletes_;
};

}  // namespace ebbkv::kv
