#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "kv/claim.h"
#include "kv/key.h"
#include "kv/moment.h"
#include "storage/entry.h"
#include "storage/store.h"

namespace ebbkv::kv {

// The next log entry while commands are adding to it. Reads see the live keys of the store with
// the effects so far on top. Not thread-safe.
class Draft {
 public:
  struct Value {
    std::string bytes;  // Empty unless asked for.
    int64_t size;
    Deadline deadline;
  };

  // `store` must outlive the draft.
  Draft(const storage::Store& store, Moment moment) : store_(store), moment_(moment) {}

  Time now() const { return moment_.now(); }
  // Deadlines up to this have passed. In a standby it is before now().
  Time judged_at() const { return moment_.judged_at(); }
  const storage::Store& store() const { return store_; }

  absl::StatusOr<std::optional<Value>> Find(const Key& key, bool with_bytes);
  // The same, even if it has expired. For a key that is not on loan.
  absl::StatusOr<std::optional<Value>> FindStored(std::string_view key);
  // As Store::Walk().
  absl::Status Walk(KeyRange& range, storage::Store::WalkVisitor visit);

  // Deletes the key if the deadline has passed.
  void Put(Key key, std::string value, Deadline deadline);
  void Delete(Key key);
  void DeleteRange(KeyRange range);
  // For a key that is not on loan.
  void Add(storage::Effect effect);
  // It has to come before all effects, and reads do not see it. Truncate(0) takes it back.
  void AddTable(storage::LoadedTable table);
  const std::optional<storage::LoadedTable>& table() const { return table_; }

  // Until the next call, the keys of `loans` are found and changed there, and give no effects.
  // They are in order of their keys.
  void Borrow(std::span<Loan> loans) {
    loans_ = loans;
    loaned_bytes_ = 0;
  }
  // What has been written to them.
  int64_t loaned_bytes() const { return loaned_bytes_; }

  const std::deque<storage::Effect>& effects() const { return effects_; }
  int64_t bytes() const { return bytes_; }
  // A measure of the reading done so far: the bytes loaded, and more for each key that was walked.
  int64_t read_cost() const { return read_cost_; }
  // Takes back all but the first `count` effects.
  void Truncate(size_t count);

  // Makes Find() and Walk() fail with InvalidArgument once read_cost() has grown by 1 GiB more.
  void LimitReading() { read_limit_ = read_cost_ + kGiB; }

  void RequireFloor() { requires_floor_ = true; }
  // No reply may be given until an entry has raised the floor to now().
  bool requires_floor() const { return requires_floor_ || moment_.ahead_of_floor(); }

  storage::Entry Finish(Stamp stamp) &&;

 private:
  absl::Status CheckReading() const;
  absl::Status Read(std::string_view key, storage::Store::ReadVisitor visit);
  void UpdateIndex();
  // The last effect that touches `key`, if any.
  const storage::Effect* Latest(std::string_view key) const;

  const storage::Store& store_;
  Moment moment_;
  bool requires_floor_ = false;
  std::deque<storage::Effect> effects_;
  std::optional<storage::LoadedTable> table_;
  std::span<Loan> loans_;
  int64_t loaned_bytes_ = 0;
  int64_t bytes_ = 0;
  int64_t read_cost_ = 0;
  int64_t read_limit_ = std::numeric_limits<int64_t>::max();

  // Positions in `effects_`, brought up to date only by reads, so that blind writes pay nothing.
  size_t indexed_ = 0;
  absl::btree_map<std::string_view, size_t> by_key_;
  std::vector<size_t> range_deletes_;
};

}  // namespace ebbkv::kv
