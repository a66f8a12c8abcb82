#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "kv/alarms.h"
#include "kv/command.h"
#include "kv/draft.h"
#include "kv/recorder.h"
#include "storage/feed_terms.h"
#include "storage/store.h"

namespace ebbkv::kv {

// What one region keeps for change feeds: its terms, its history and its alarms. Without terms it
// does nothing. All but outlook() and held_at() belong to the log's turn.
class Chronicle {
 public:
  // What upkeep needs to know.
  struct Outlook {
    uint64_t revision = 0;
    Time first_alarm = Time::max();  // None is earlier.
    bool has_history = false;        // Or may have.
  };

  // Call it before all else, unless the region has no clients' keys. After a merge, `held_at` can
  // be later than the region's own terms say.
  absl::Status Load(const storage::Store& store, KeyRange places, std::optional<Time> held_at = {});

  Outlook outlook() const {
    return {revision_, watches_ ? alarms_.first() : Time::max(), has_history_};
  }
  // See storage::FeedTerms.
  Time held_at() const { return held_at_; }

  // The chronicle and `draft` must outlive the recorder.
  Recorder BeginEntry(Draft& draft, Stamp stamp) { return {terms_, alarms_, draft, stamp}; }
  void Note(const storage::Effect& effect);
  void EndEntry(Recorder& recorder);
  // Whether the entry was committed.
  void Settle(bool committed);

  // As Evaluate().
  absl::Status Run(const SetTerms& set, Draft& draft, Result& result);
  absl::Status Run(const Seal& seal, Draft& draft, Result& result);
  absl::Status Run(Ring& ring, Draft& draft, Result& result);
  absl::Status Run(const Reap& reap, Draft& draft, Result& result);

 private:
  void Publish();
  absl::Status Trim(Stamp through, Draft& draft);
  absl::StatusOr<bool> MayHaveLocks(Draft& draft);
  // False if its fate is not known yet.
  absl::StatusOr<bool> ReapKey(const std::string& key, Stamp at, Draft& draft);

  KeyRange places_;
  std::vector<std::string> heads_;  // The first is its own.
  storage::FeedTerms terms_;
  Alarms alarms_;
  Stamp last_recorded_;
  Stamp trimmed_through_;

  // Where locks of transactions may be, unless one has been written since the last look.
  std::vector<KeyRange> unsearched_;
  bool wrote_lock_ = false;

  // What the entry under way changes.
  std::optional<std::string> next_terms_;
  std::vector<std::string> deleted_heads_;
  std::optional<Stamp> trimmed_;

  std::atomic<uint64_t> revision_ = 0;
  std::atomic<Time> held_at_ = Time::max();
  std::atomic<bool> watches_ = false;
  std::atomic<bool> has_history_ = false;
};

// A region that a node serves.
struct LedRegion {
  KeyRange places;
  Chronicle::Outlook outlook;
};

}  // namespace ebbkv::kv
