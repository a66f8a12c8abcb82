#include "raft/log_store.h"

#include <algorithm>
#include <utility>

#include "absl/log/check.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/coding.h"
#include "ebbkv/options.h"

namespace ebbkv::raft {
namespace {

// docs/replication.md gives the layout of each.
enum class Record : uint8_t {
  kEntry = 1,
  kMovedEntry = 2,  // Unlike a new one, it leaves the entries after it.
  kState = 3,
  kEmptied = 4,  // A state, with which all entries go.
  kDropped = 5,
};

constexpr size_t kEntryHeadBytes = 1 + 8 + 8 + 8 + 1;
// Votes alone are swept only when they have piled up, so that an idle node writes nothing.
constexpr int64_t kMaxIdleBytes = kMiB;

std::string Head(Record record, GroupId group, std::integral auto... fields) {
  std::string head(1, static_cast<char>(record));
  AppendBigEndian(head, group);
  (AppendBigEndian(head, fields), ...);
  return head;
}

absl::Status Damaged(const auto&... what) {
  return absl::DataLossError(absl::StrCat("the Raft log is damaged: ", what...,
                                          "; remove this node from the cluster, and join it "
                                          "again with an empty directory"));
}

}  // namespace

absl::StatusOr<std::string> Log::DataAt(Index index) const {
  ABSL_ASSIGN_OR_RETURN(std::string record, store_.journal_->Read(slots_.at(index).place));
  record.erase(0, kEntryHeadBytes);
  return record;
}

void Log::Append(Index index, Term term, bool changes_members, std::string_view data) {
  CHECK(base_ < index && index <= last() + 1);
  const auto place = store_.journal_->Append(
      Head(Record::kEntry, group_, index, term, static_cast<uint8_t>(changes_members)), data);
  slots_.erase(slots_.lower_bound(index), slots_.end());
  slots_.emplace_hint(slots_.end(), index, Slot{term, changes_members, place});
  store_.last_segment_with_entries_ = place.segment;
}

void Log::Save(const HardState& state) {
  state_ = state;
  WriteState(/*emptied=*/false);
}

void Log::Cut(Index index) {
  if (index <= base_) return;
  base_term_ = TermAt(index);
  base_ = index;
  state_.commit = std::max(state_.commit, index);
  ForgetThroughBase();
  WriteState(/*emptied=*/false);
}

void Log::CatchUpTo(Index index, Term term) {
  CHECK_GE(index, base_);
  const bool agrees = Holds(index, term);
  state_.commit = std::max(state_.commit, index);
  if (agrees) return;
  RaiseTerm(term);
  base_ = index;
  base_term_ = term;
  slots_.clear();
  WriteState(/*emptied=*/true);
}

void Log::RaiseTerm(Term term) {
  if (term > state_.term) state_ = {term, 0, state_.commit};
}

void Log::WriteState(bool emptied) {
  const std::string record = Head(emptied ? Record::kEmptied : Record::kState, group_, state_.term,
                                  state_.vote, state_.commit, base_, base_term_);
  state_segment_ = store_.journal_->Append(record, "").segment;
}

absl::StatusOr<std::unique_ptr<LogStore>> LogStore::Open(rocksdb::Env& env,
                                                         const std::string& path) {
  std::unique_ptr<LogStore> store(new LogStore);
  const auto replay = [&](std::string_view record, storage::Journal::Place place) {
    return store->Replay(record, place);
  };
  ABSL_ASSIGN_OR_RETURN(store->journal_, storage::Journal::Open(env, path, replay));
  ABSL_RETURN_IF_ERROR(store->FinishReplay());
  store->swept_segment_ = store->journal_->segment();
  return store;
}

absl::Status LogStore::Inspect(const std::string& path,
                               absl::FunctionRef<void(std::string_view data)> visit) {
  return storage::Journal::Inspect(path, [&](std::string_view record, storage::Journal::Place) {
    const Record type{ByteReader(record).Read<uint8_t>()};
    if (type == Record::kEntry || type == Record::kMovedEntry) {
      visit(record.substr(std::min(record.size(), kEntryHeadBytes)));
    }
    return absl::OkStatus();
  });
}

absl::Status LogStore::Replay(std::string_view record, storage::Journal::Place place) {
  ByteReader reader(record);
  const Record type{reader.Read<uint8_t>()};
  const auto group = reader.Read<GroupId>();
  Log& log = Get(group);
  if (type == Record::kEntry || type == Record::kMovedEntry) {
    const auto index = reader.Read<Index>();
    if (type == Record::kEntry) log.slots_.erase(log.slots_.lower_bound(index), log.slots_.end());
    log.slots_[index] = {reader.Read<Term>(), reader.Read<uint8_t>() != 0, place};
    last_segment_with_entries_ = place.segment;
  } else if (type == Record::kState || type == Record::kEmptied) {
    log.state_ = {reader.Read<Term>(), reader.Read<PeerId>(), reader.Read<Index>()};
    log.base_ = reader.Read<Index>();
    log.base_term_ = reader.Read<Term>();
    log.state_segment_ = place.segment;
    if (type == Record::kEmptied) log.slots_.clear();
    log.ForgetThroughBase();
  } else if (type == Record::kDropped) {
    logs_.erase(group);
  } else {
    return Damaged("a record has an unknown type");
  }
  return reader.ok() ? absl::OkStatus() : Damaged("a record is too short");
}

absl::Status LogStore::FinishReplay() {
  for (const auto& [group, log] : logs_) {
    if (log->last() - log->base_ != log->slots_.size() || log->state_.commit > log->last()) {
      return Damaged("group ", group, " lacks entries");
    }
    // A crash can come between entries and the state that was to follow them.
    log->RaiseTerm(log->TermAt(log->last()));
    // So the commit index may be old, and with it the members, whose majority could then miss the
    // true one. But a change is proposed only once the one before is committed.
    Index previous = 0;
    for (const auto& [index, slot] : log->slots_) {
      if (!slot.changes_members) continue;
      log->state_.commit = std::max(log->state_.commit, std::exchange(previous, index));
    }
  }
  return absl::OkStatus();
}

Log& LogStore::Get(GroupId group) {
  auto& log = logs_[group];
  if (log == nullptr) log = std::make_unique<Log>(*this, group);
  return *log;
}

void LogStore::Drop(GroupId group) {
  if (logs_.erase(group) > 0) journal_->Append(Head(Record::kDropped, group), "");
}

std::vector<GroupId> LogStore::Groups() const {
  std::vector<GroupId> groups;
  groups.reserve(logs_.size());
  for (const auto& [group, log] : logs_) groups.push_back(group);
  return groups;
}

absl::Status LogStore::Sweep() {
  if (last_segment_with_entries_ < journal_->first_segment() &&
      bytes_since_sweep() < kMaxIdleBytes && journal_->segment() <= journal_->first_segment() + 1) {
    return Commit();
  }
  ABSL_RETURN_IF_ERROR(Commit());
  for (const auto& [group, log] : logs_) ABSL_RETURN_IF_ERROR(Rescue(*log, swept_segment_));
  ABSL_RETURN_IF_ERROR(journal_->StartSegment());
  ABSL_RETURN_IF_ERROR(journal_->DeleteBefore(swept_segment_));
  swept_segment_ = journal_->segment();
  swept_bytes_ = journal_->appended_bytes();
  return absl::OkStatus();
}

absl::Status LogStore::Rescue(Log& log, uint64_t first_kept_segment) {
  if (log.state_segment_ < first_kept_segment) log.WriteState(/*emptied=*/false);
  for (auto& [index, slot] : log.slots_) {
    if (slot.place.segment >= first_kept_segment) continue;
    ABSL_ASSIGN_OR_RETURN(std::string record, journal_->Read(slot.place));
    record[0] = static_cast<char>(Record::kMovedEntry);
    slot.place = journal_->Append(record, "");
    last_segment_with_entries_ = slot.place.segment;
    if (journal_->uncommitted_bytes() > 8 * kMiB) ABSL_RETURN_IF_ERROR(Commit());
  }
  return absl::OkStatus();
}

}  // namespace ebbkv::raft
