#include "sync/copier.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "admin/sync_status.h"
#include "bulk/notes.h"
#include "storage/digest.h"
#include "sync/enrolment.h"
#include "sync/planner.h"
#include "sync/position.h"
#include "sync/replacement.h"
#include "sync/snapshot.h"
#include "sync/table_mapping.h"

namespace ebbkv::sync {
namespace {

constexpr int kMaxSnapshots = 8;
constexpr int64_t kRowsPerNote = 4096;
constexpr std::chrono::seconds kProgressPeriod{5};

// One snapshot, into the cluster.
class Copier {
 public:
  Copier(const SourceContext& context, rows::Rules& rules, Snapshot snapshot)
      : context_(context), rules_(rules), snapshot_(std::move(snapshot)) {}

  // The tables have one prefix.
  absl::Status Copy(std::span<v1::SyncTable> tables) {
    Replacement replacement(context_, tables);
    bulk::Notes notes;
    std::set<uint64_t> clearing;
    for (size_t i = 0; i < tables.size(); ++i) {
      const rows::TableName name = NameOf(tables[i]);
      const bool had_keys = !tables[i].definition().empty();
      const bool clears = tables[i].must_clear() || !rows::KeepsRows(rules_.IgnoredOf(name));
      const bool exists = snapshot_.Describe(name).state == v1::SyncTable::COPIED;
      if (clears && (had_keys || exists)) clearing.insert(IdOf(tables[i]));
      std::string note;
      if (exists) {
        ABSL_ASSIGN_OR_RETURN(note, Read(tables[i], i, replacement));
      }
      if (exists || (clears && had_keys)) {
        notes[rows::Mapping::NoteName(context_.options.keyspace, name)] = std::move(note);
      }
    }
    ABSL_RETURN_IF_ERROR(context_.directory.Save(tables));
    ABSL_RETURN_IF_ERROR(bulk::PutNotes(context_.cluster, notes));
    ABSL_RETURN_IF_ERROR(replacement.Load(clearing));

    for (v1::SyncTable& table : tables) Conclude(table, clearing.contains(IdOf(table)));
    ABSL_RETURN_IF_ERROR(context_.directory.Save(tables));
    context_.lease.Edit(context_.index, [&](v1::SyncSource& source) {
      source.set_tables_to_copy(source.tables_to_copy() - std::ssize(tables));
    });
    return absl::OkStatus();
  }

  int64_t rows() const { return rows_; }

 private:
  // Gives the table's note.
  absl::StatusOr<std::string> Read(v1::SyncTable& table, size_t number, Replacement& replacement) {
    const rows::TableName name = NameOf(table);
    ABSL_ASSIGN_OR_RETURN(const rows::Mapping mapping,
                          MapTable(rules_, name, snapshot_.Describe(name).definition));
    NoteMapping(mapping, rules_, context_, table);
    for (const std::string& risk : RisksOf(mapping)) context_.Tell("warning: " + risk);
    ABSL_RETURN_IF_ERROR(replacement.Fill(number, [&](Replacement::Adder add) {
      return snapshot_.Read(mapping, context_.options.time_zone,
                            [&](const rows::RowEncoder& row) -> absl::Status {
                              if (++rows_ % kRowsPerNote == 0) {
                                ABSL_RETURN_IF_ERROR(NoteProgress(name));
                              }
                              return add(row.key(), {row.value(), row.deadline()});
                            });
    }));
    ABSL_RETURN_IF_ERROR(NoteProgress(name));
    return mapping.ToJson();
  }

  absl::Status NoteProgress(const rows::TableName& name) {
    context_.lease.Edit(context_.index,
                        [&](v1::SyncSource& source) { source.set_copied_rows(rows_); });
    if (const auto now = std::chrono::steady_clock::now(); now - told_at_ > kProgressPeriod) {
      told_at_ = now;
      context_.Tell(absl::StrCat("reading ", name.ToString(), "; ", rows_, " rows so far"));
    }
    return context_.CheckNotHalted();
  }

  void Conclude(v1::SyncTable& table, bool was_cleared) const {
    table.set_state(snapshot_.Describe(NameOf(table)).state);
    *table.mutable_copied_at() = snapshot_.place();
    table.clear_must_clear();
    if (table.state() == v1::SyncTable::COPIED) return;
    if (!was_cleared && !table.definition().empty()) return;
    table.clear_prefix();
    table.clear_shared();
    table.clear_definition();
  }

  const SourceContext& context_;
  rows::Rules& rules_;
  Snapshot snapshot_;
  int64_t rows_ = 0;
  std::chrono::steady_clock::time_point told_at_ = std::chrono::steady_clock::now();
};

// For the tables that have had no keys. Of two syncs that claim one prefix, at least one sees the
// other.
absl::Status ClaimPrefixes(const SourceContext& context, const Snapshot& snapshot,
                           const TableRecords& stale) {
  TableRecords claims;
  for (const v1::SyncTable& table : stale) {
    const std::string& definition = snapshot.Describe(NameOf(table)).definition;
    if (table.definition().empty() && !definition.empty()) {
      claims.emplace_back(table).set_definition(definition);
    }
  }
  if (claims.empty()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(context.directory.Save(claims));
  absl::Status status = CheckApart(context, claims);
  if (status.ok()) return status;
  for (v1::SyncTable& table : claims) table.clear_definition();
  ABSL_RETURN_IF_ERROR(context.directory.Save(claims));
  return status;
}

absl::Status CopyOnce(const SourceContext& context, rows::Rules& rules,
                      const v1::BinlogPlace& place) {
  const auto is_own = [&](const v1::SyncTable& table) { return table.source() == rules.source(); };
  int64_t known = 0;
  TableRecords stale = context.directory.Select([&](const v1::SyncTable& table) {
    known += is_own(table) && table.state() <= v1::SyncTable::COPIED ? 1 : 0;
    return is_own(table) && table.state() == v1::SyncTable::STALE;
  });
  context.lease.Edit(context.index, [&](v1::SyncSource& source) {
    source.set_tables(known);
    source.set_tables_to_copy(std::ssize(stale));
    if (!stale.empty()) source.set_phase(v1::SyncSource::COPYING);
  });
  if (stale.empty()) return absl::OkStatus();

  std::vector<rows::TableName> names(stale.size());
  std::ranges::transform(stale, names.begin(), NameOf);
  ABSL_ASSIGN_OR_RETURN(Snapshot snapshot, Snapshot::Take(context.source().url, names));
  const v1::BinlogPlace taken_at = snapshot.place();
  if (taken_at.server() != place.server()) {
    return absl::UnavailableError("the address has come to lead to another server");
  }
  // A server sends a transaction a moment before it commits it.
  if (IsBefore(taken_at, place)) {
    return absl::AbortedError("the server's snapshots are behind its binlog");
  }

  ABSL_RETURN_IF_ERROR(ClaimPrefixes(context, snapshot, stale));
  Copier copier(context, rules, std::move(snapshot));
  const auto are_alike = [](const auto& a, const auto& b) { return a.prefix() == b.prefix(); };
  for (const std::span<v1::SyncTable> tables : stale | std::views::chunk_by(are_alike)) {
    ABSL_RETURN_IF_ERROR(copier.Copy(tables));
  }
  const auto gone = std::ranges::count_if(
      stale, [](const v1::SyncTable& table) { return table.state() != v1::SyncTable::COPIED; });
  context.lease.Edit(context.index,
                     [&](v1::SyncSource& source) { source.set_tables(known - gone); });
  const std::string what =
      names.size() == 1 ? names[0].ToString() : absl::StrCat(names.size(), " tables");
  context.Tell(absl::StrCat(gone == std::ssize(names) ? "found no more of " : "copied ", what,
                            " as of ", admin::Spell(taken_at), ", with ", copier.rows(), " rows"));
  return absl::OkStatus();
}

}  // namespace

absl::Status CopyStaleTables(const SourceContext& context, rows::Rules& rules,
                             const v1::BinlogPlace& place) {
  absl::Status status;
  absl::Duration pause = absl::Milliseconds(20);
  for (int attempt = 0; attempt < kMaxSnapshots; ++attempt, pause *= 2) {
    status = CopyOnce(context, rules, place);
    if (!absl::IsAborted(status) && !IsContested(status)) break;
    context.halt.WaitForNotificationWithTimeout(pause);
    ABSL_RETURN_IF_ERROR(context.CheckNotHalted());
  }
  return status;
}

}  // namespace ebbkv::sync
