#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "storage/journal.h"

namespace ebbkv::raft {

using GroupId = uint64_t;
using PeerId = uint64_t;
using Index = uint64_t;
using Term = uint64_t;

struct HardState {
  Term term = 0;
  PeerId vote = 0;
  Index commit = 0;  // May be behind after a restart.

  bool operator==(const HardState&) const = default;
};

class LogStore;

// One group's part of a LogStore: its vote, and the entries above base(). Changes are durable, and
// the data of new entries can be read, after LogStore::Commit().
class Log {
 public:
  Log(LogStore& store, GroupId group) : store_(store), group_(group) {}

  const HardState& state() const { return state_; }
  // The last index that has been cut off. Its term is still known.
  Index base() const { return base_; }
  Index last() const { return slots_.empty() ? base_ : slots_.rbegin()->first; }
  bool Holds(Index index, Term term) const {
    return base_ <= index && index <= last() && TermAt(index) == term;
  }

  // The log has to reach `index`.
  Term TermAt(Index index) const { return index == base_ ? base_term_ : slots_.at(index).term; }
  bool ChangesMembersAt(Index index) const { return slots_.at(index).changes_members; }
  absl::StatusOr<std::string> DataAt(Index index) const;

  // Replaces the entries from `index` on, which is at most one past the last.
  void Append(Index index, Term term, bool changes_members, std::string_view data);
  void Save(const HardState& state);
  // Forgets the entries through `index`, whose effects have to be durable.
  void Cut(Index index);
  // Makes the log agree with data that is durable as of that committed entry. If the log does not
  // hold it, all entries go.
  void CatchUpTo(Index index, Term term);

 private:
  friend class LogStore;

  struct Slot {
    Term term;
    bool changes_members;
    storage::Journal::Place place;
  };

  void WriteState(bool emptied);
  void ForgetThroughBase() { slots_.erase(slots_.begin(), slots_.upper_bound(base_)); }
  void RaiseTerm(Term term);

  LogStore& store_;
  const GroupId group_;
  HardState state_;
  Index base_ = 0;
  Term base_term_ = 0;
  uint64_t state_segment_ = 0;
  absl::btree_map<Index, Slot> slots_;
};

// The logs of all the groups on a node, in one journal, so that they share each fsync.
// Not thread-safe. After an error it must not be used.
class LogStore {
 public:
  // DataLoss if something that had been committed is damaged. `env` must outlive the store.
  static absl::StatusOr<std::unique_ptr<LogStore>> Open(rocksdb::Env& env, const std::string& path);

  // Visits the data of every entry in the files, cut or not. A running node may be using them.
  static absl::Status Inspect(const std::string& path,
                              absl::FunctionRef<void(std::string_view data)> visit);

  // Empty if the group is new. Valid until Drop().
  Log& Get(GroupId group);
  void Drop(GroupId group);
  std::vector<GroupId> Groups() const;

  // Syncs all changes so far, if there are any.
  absl::Status Commit() { return journal_->Commit(); }

  // Deletes from the disk whatever was written before the previous Sweep() and has been cut,
  // replaced or dropped since. The rest of that is copied, so cut first. It commits too.
  absl::Status Sweep();
  int64_t bytes_since_sweep() const { return journal_->appended_bytes() - swept_bytes_; }

 private:
  friend class Log;

  LogStore() = default;

  absl::Status Replay(std::string_view record, storage::Journal::Place place);
  absl::Status FinishReplay();
  absl::Status Rescue(Log& log, uint64_t first_kept_segment);

  std::unique_ptr<storage::Journal> journal_;
  absl::btree_map<GroupId, std::unique_ptr<Log>> logs_;
  uint64_t swept_segment_ = 0;  // The first since the previous sweep.
  int64_t swept_bytes_ = 0;
  uint64_t last_segment_with_entries_ = 0;
};

}  // namespace ebbkv::raft
