#include "sync/follower.h"

#include <algorithm>
#include <utility>

#include "absl/functional/overload.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "admin/sync_status.h"
#include "sync/lookahead.h"

namespace ebbkv::sync {
namespace {

// A larger transaction is applied as it comes.
constexpr int64_t kHeldBytes = 4 * kMiB;
constexpr size_t kMaxMaps = 4096;
constexpr size_t kMaxPrepared = 10'000;

constexpr std::string_view kNotRows =
    "the binlog has a statement in place of its rows; set binlog_format = ROW for all sessions";

}  // namespace

Follower::Follower(const SourceContext& context, Tables& tables, const Position& from,
                   Habits habits)
    : context_(context),
      tables_(tables),
      habits_(habits),
      place_(from.place),
      prepared_(from.prepared),
      applier_(context, from) {}

absl::Status Follower::Take(const binlog::Event& event) {
  Advance(event, place_);
  if (event.seconds != 0) seconds_ = event.seconds;
  const auto on_incident = [&](const binlog::Incident& incident) {
    if (!transaction_.has_begun) transaction_.begin = place_;
    return RefuseForAll(absl::StrCat("the server says that its binlog may lack changes (",
                                     absl::CHexEscape(incident.message), "); see to that"));
  };
  return std::visit(
      absl::Overload{[&](const binlog::Begin& begin) { return Begin(begin); },
                     [&](const binlog::Statement& statement) { return TakeStatement(statement); },
                     [&](const binlog::TableMap& map) { return TakeMap(map); },
                     [&](const binlog::Rows& rows) { return TakeRows(rows); },
                     [&](const binlog::Commit&) { return End(); },
                     [&](const binlog::Prepare& prepare) { return TakePrepare(prepare); },
                     [&](const binlog::Heartbeat&) { return Pass(context_.lease.Now()); },
                     [&](const binlog::Filler&) { return Pass(Time::min()); },
                     [](const binlog::Rotate&) { return absl::OkStatus(); }, on_incident},
      event.body);
}

absl::Status Follower::Begin(const binlog::Begin& begin) {
  // A crash of the server has cut the last one short.
  if (transaction_.has_begun) RecopyTouched("a transaction has no end in the binlog");
  changes_.clear();
  changed_bytes_ = changed_rows_ = 0;
  if (maps_.size() > kMaxMaps) maps_.clear();
  transaction_.has_begun = true;
  transaction_.is_open = begin.opens;
  transaction_.gtid = begin.gtid;
  transaction_.begin = place_;
  transaction_.is_xa = begin.is_xa;
  transaction_.touched.clear();
  return absl::OkStatus();
}

absl::Status Follower::TakeStatement(const binlog::Statement& statement) {
  using enum Meaning::Control;
  if (!transaction_.has_begun) ABSL_RETURN_IF_ERROR(Begin({}));
  Meaning meaning = Interpret(statement);
  for (Effect& effect : meaning.effects) ABSL_RETURN_IF_ERROR(TakeEffect(std::move(effect)));
  switch (meaning.control) {
    case kBegin:
    case kXaStart:
    case kXaEnd:
      transaction_.is_open = true;
      transaction_.is_xa |= meaning.control != kBegin;
      transaction_.xid = meaning.xid;
      break;
    case kRollbackToSavepoint:
    case kRollback:
      RecopyTouched("the binlog has rows that were rolled back");
      break;
    case kXaCommit:
    case kXaRollback:
      ABSL_RETURN_IF_ERROR(EndPrepared(meaning.xid, meaning.control == kXaCommit));
      break;
    default:
      break;
  }
  const bool ends =
      !transaction_.is_open || meaning.control == kCommit || meaning.control == kRollback;
  return ends ? End() : absl::OkStatus();
}

absl::Status Follower::FoldCase(rows::TableName& name) const {
  for (std::string* part : {&name.database, &name.table}) {
    absl::AsciiStrToLower(part);
    if (std::ranges::all_of(*part, absl::ascii_isascii)) continue;
    ABSL_ASSIGN_OR_RETURN(const Server server, Server::Open(context_.source().url));
    ABSL_ASSIGN_OR_RETURN(const auto lower, server.connection().Ask(absl::StrCat(
                                                "SELECT LOWER(", mysql::Literal(*part), ")")));
    *part = lower.at(0).at(0);
  }
  return absl::OkStatus();
}

absl::Status Follower::TakeEffect(Effect effect) {
  if (habits_.folds_case) ABSL_RETURN_IF_ERROR(FoldCase(effect.name));
  std::vector<rows::TableName> names = {effect.name};
  if (effect.name.table.empty()) {
    if (effect.kind == Effect::Kind::kWrites) return RefuseForAll(kNotRows);
    if (effect.kind != Effect::Kind::kDrops) return absl::OkStatus();
    names = tables_.List();
    std::erase_if(names, [&](const auto& name) { return name.database != effect.name.database; });
  }
  for (const rows::TableName& name : names) {
    ABSL_ASSIGN_OR_RETURN(Tracked * table, tables_.Find(name));
    if (table != nullptr) {
      ABSL_RETURN_IF_ERROR(TakeEffectOn(*table, effect.kind));
    } else if (effect.kind == Effect::Kind::kWrites &&
               !std::exchange(has_warned_of_statements_, true)) {
      context_.Tell(absl::StrCat(
          "warning: at ", admin::Spell(place_), " the binlog has a statement that writes to ",
          name.ToString(),
          "; if that is a view or has triggers, the copy lacks what it has done to other tables"));
    }
  }
  return absl::OkStatus();
}

absl::Status Follower::TakeEffectOn(Tracked& table, Effect::Kind kind) {
  using enum Effect::Kind;
  const bool is_copied = table.record && table.record->state() == v1::SyncTable::COPIED;
  const bool is_covered = table.Covers(transaction_.begin);
  if (kind == kWrites || kind == kMayWrite) {
    if (is_covered || table.is_stale || (kind == kMayWrite && !is_copied)) return absl::OkStatus();
    // A view or an alias can stand for any table.
    return is_copied ? Refusal(table.name.ToString(), kNotRows) : RefuseForAll(kNotRows);
  }
  if (is_covered && table.ignored.empty()) return absl::OkStatus();
  const bool is_idle =
      (kind == kEnsures && is_copied) || (kind == kDrops && !table.record) ||
      (kind == kRekeys && is_copied && !table.mapping->source.primary_key.empty()) ||
      (kind == kTruncates && table.ignored.contains(rows::EventKind::kTruncate));
  if (is_idle) return absl::OkStatus();
  table.must_clear |=
      kind == kTruncates || (kind == kDrops && !table.ignored.contains(rows::EventKind::kDrop));
  tables_.MarkStale(table);
  return absl::OkStatus();
}

absl::Status Follower::TakeMap(const binlog::TableMap& map) {
  const auto known = maps_.find(map.id);
  if (known != maps_.end() && known->second.IsFor(map)) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(Tracked * table,
                        tables_.Find({std::string(map.database), std::string(map.table)}));
  maps_.erase(map.id);
  maps_.try_emplace(map.id, context_, map, table, habits_.flavor);
  return absl::OkStatus();
}

absl::Status Follower::TakeRows(const binlog::Rows& event) {
  const auto map = maps_.find(event.table_id);
  // A statement may end with an event that is of no table.
  if (map == maps_.end() && event.images.empty()) return absl::OkStatus();
  if (map == maps_.end()) {
    return RefuseForAll("the binlog has rows without their table; see to that");
  }
  Tracked* table = map->second.table();
  if (table == nullptr || table->is_stale ||
      table->ignored.contains(static_cast<rows::EventKind>(event.kind)) ||
      (table->record && table->record->state() == v1::SyncTable::NO_TABLE)) {
    return absl::OkStatus();
  }
  if (transaction_.is_xa) {
    transaction_.touched.insert(table);
    return absl::OkStatus();
  }
  if (table->Covers(transaction_.begin)) return TakeCoveredRows(event, map->second);
  transaction_.touched.insert(table);
  const size_t first = changes_.size();
  const absl::StatusOr<int64_t> rows = map->second.fits() ? map->second.Read(event, changes_) : -1;
  if (!rows.ok()) return Refusal(table->name.ToString(), rows.status().message());
  if (*rows < 0) {
    context_.Tell(absl::StrCat("warning: the rows of ", table->name.ToString(), " at ",
                               admin::Spell(place_),
                               " do not suit its known columns, so it is copied"));
    tables_.MarkStale(*table);
    return absl::OkStatus();
  }
  return Hold(first, *rows);
}

// A snapshot does not do for a table that ignores some of what has led to it.
absl::Status Follower::TakeCoveredRows(const binlog::Rows& event, RowEvents& map) {
  Tracked& table = *map.table();
  if (table.ignored.empty()) return absl::OkStatus();
  if (!table.last_change) {
    ABSL_ASSIGN_OR_RETURN(
        table.last_change,
        FindLastChange(context_, table.name, transaction_.begin, table.record->copied_at()));
  }
  const size_t first = changes_.size();
  if (map.fits() && !IsBefore(transaction_.begin, *table.last_change)) {
    transaction_.touched.insert(&table);
    if (const absl::StatusOr<int64_t> rows = map.Read(event, changes_); rows.ok()) {
      return Hold(first, *rows);
    }
  }
  changes_.resize(first);
  if (!std::exchange(table.has_warned, true)) {
    context_.Tell(absl::StrCat(
        "warning: the rows of ", table.name.ToString(), " from ", admin::Spell(place_),
        " on cannot be read by its later columns, so it has only those that its copy found"));
  }
  return absl::OkStatus();
}

absl::Status Follower::Hold(size_t first_new, int64_t rows) {
  changed_rows_ += rows;
  for (const RowChange& change : std::span(changes_).subspan(first_new)) {
    changed_bytes_ += change.bytes();
  }
  if (changed_bytes_ < kHeldBytes) return absl::OkStatus();
  changed_bytes_ = 0;
  return applier_.Add(changes_, std::exchange(changed_rows_, 0));
}

// Its rows would have to wait for its commit, however far on that is. Its tables are copied then.
absl::Status Follower::TakePrepare(const binlog::Prepare& prepare) {
  for (const Tracked* table : transaction_.touched) prepared_[transaction_.xid].insert(table->id);
  if (prepared_.size() > kMaxPrepared) {
    return absl::InvalidArgumentError(absl::StrCat("over ", kMaxPrepared,
                                                   " XA transactions are prepared; end "
                                                   "them, and add --restart"));
  }
  if (prepare.commits) ABSL_RETURN_IF_ERROR(EndPrepared(transaction_.xid, true));
  return End();
}

absl::Status Follower::EndPrepared(const std::string& xid, bool commits) {
  const auto entry = prepared_.extract(xid);
  if (!entry || !commits) return absl::OkStatus();
  transaction_.touched.clear();
  for (const uint64_t id : entry.mapped()) {
    const std::optional<v1::SyncTable> record = context_.directory.Find(id);
    ABSL_ASSIGN_OR_RETURN(Tracked * table, record ? tables_.Find(NameOf(*record)) : nullptr);
    if (table != nullptr && !table->Covers(transaction_.begin)) transaction_.touched.insert(table);
  }
  RecopyTouched("an XA transaction has committed");
  return absl::OkStatus();
}

void Follower::RecopyTouched(std::string_view why) {
  for (Tracked* table : transaction_.touched) {
    context_.Tell(absl::StrCat("warning: at ", admin::Spell(place_), " ", why, ", so ",
                               table->name.ToString(), " is copied again"));
    tables_.MarkStale(*table);
  }
}

absl::Status Follower::End() {
  if (!tables_.stale().empty()) {
    std::erase_if(changes_,
                  [&](const RowChange& change) { return tables_.stale().contains(change.table); });
    ABSL_RETURN_IF_ERROR(applier_.Add(changes_, 0));
    ABSL_RETURN_IF_ERROR(applier_.Drain());
    for (const uint64_t id : tables_.stale()) applier_.Forget(id);
    transaction_.touched.clear();
    maps_.clear();
    ABSL_RETURN_IF_ERROR(tables_.Copy(place_));
  }
  transaction_.has_begun = false;
  // The binlog has only whole seconds.
  const Time fresh = std::min(FromUnixMillis((seconds_ + int64_t{1}) * 1000) - habits_.clock_ahead,
                              context_.lease.Now());
  return applier_.Commit(changes_, std::exchange(changed_rows_, 0), fresh, [&](Position& position) {
    position.place = place_;
    if (position.gtid) position.gtid->Add(transaction_.gtid);
    if (position.prepared != prepared_) position.prepared = prepared_;
  });
}

absl::Status Follower::Pass(Time fresh) {
  if (transaction_.has_begun) return absl::OkStatus();
  return applier_.Commit(changes_, 0, fresh, [&](Position& position) { position.place = place_; });
}

absl::Status Follower::RefuseForAll(std::string_view cause) {
  for (const rows::TableName& name : tables_.List()) {
    ABSL_ASSIGN_OR_RETURN(const Tracked* table, tables_.Find(name));
    if (!table->Covers(transaction_.begin)) return Refusal("*.*", cause);
  }
  return absl::OkStatus();
}

absl::Status Follower::Refusal(std::string_view tables, std::string_view cause) const {
  return absl::InvalidArgumentError(absl::StrCat(
      tables == "*.*" ? "any table" : absl::StrCat("table ", tables), " at ", admin::Spell(place_),
      ": ", cause, ". Then run this again with --recopy ", rows::InShellQuotes(tables)));
}

}  // namespace ebbkv::sync
