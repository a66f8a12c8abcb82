#include "sync/snapshot.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "bulk/batch.h"

namespace ebbkv::sync {
namespace {

constexpr unsigned kLockWaitTimeout = 1205;

absl::Status AlteredMeanwhile() {
  return absl::AbortedError("a table was altered while it was being read; try again");
}

absl::Status Tell(const Server& server, std::string_view statement) {
  // The database has gone, the table has, or its definition has changed.
  constexpr auto kAltered = std::to_array<unsigned>({1049, 1146, 1412});
  const absl::Status status = server.connection().Ask(statement).status();
  return std::ranges::contains(kAltered, mysql::ErrorNumberOf(status)) ? AlteredMeanwhile()
                                                                       : status;
}

// They stay locked for as long as the connection lasts. It waits for their writers to commit.
absl::StatusOr<std::optional<Server>> LockTables(const Url& url, const Server& reader,
                                                 const std::set<rows::TableName>& names) {
  if (names.empty()) return std::nullopt;
  ABSL_ASSIGN_OR_RETURN(Server locker, Server::Open(url));
  if (locker.identity() != reader.identity()) {
    return absl::UnavailableError("the address leads to several servers; give that of one");
  }
  const auto append = [](std::string* out, const rows::TableName& name) {
    absl::StrAppend(out, InBackticks(name), " READ");
  };
  const absl::Status status = Tell(locker, "LOCK TABLES " + absl::StrJoin(names, ", ", append));
  if (mysql::ErrorNumberOf(status) == kLockWaitTimeout) {
    return absl::DeadlineExceededError(
        "a transaction that writes to the tables has stayed open for 2 s, and a snapshot has to "
        "wait for it; let it end");
  }
  ABSL_RETURN_IF_ERROR(status);
  return locker;
}

absl::StatusOr<v1::BinlogPlace> PlaceOfMariadbSnapshot(const Server& server) {
  ABSL_ASSIGN_OR_RETURN(const auto rows,
                        server.connection().Ask("SHOW STATUS LIKE 'binlog_snapshot_%'"));
  v1::BinlogPlace place;
  place.set_server(server.identity());
  for (const auto& row : rows) {
    uint64_t offset = 0;
    if (row.at(0).ends_with("_file")) place.set_file(row.at(1));
    if (row.at(0).ends_with("_position") && absl::SimpleAtoi(row.at(1), &offset)) {
      place.set_offset(offset);
    }
  }
  return place;
}

}  // namespace

absl::StatusOr<Snapshot> Snapshot::Take(const Url& url, std::span<const rows::TableName> names) {
  ABSL_ASSIGN_OR_RETURN(Server server, Server::Open(url));
  Snapshot snapshot(std::move(server));
  // A definition holds at the snapshot's place if it is the same before and after.
  for (const rows::TableName& name : names) {
    ABSL_ASSIGN_OR_RETURN(snapshot.descriptions_[name], snapshot.server_.Describe(name));
  }
  ABSL_RETURN_IF_ERROR(snapshot.Begin(url));
  for (const auto& [name, description] : snapshot.descriptions_) {
    if (description.state != v1::SyncTable::COPIED) {
      ABSL_RETURN_IF_ERROR(snapshot.CheckUnchanged(name));
    }
  }
  ABSL_RETURN_IF_ERROR(Tell(snapshot.server_, "SAVEPOINT unlocked"));
  return snapshot;
}

absl::Status Snapshot::Begin(const Url& url) {
  // MySQL does not say at which place a snapshot is. It is the end, for tables that are locked.
  std::set<rows::TableName> briefly;
  for (const auto& [name, description] : descriptions_) {
    if (description.state != v1::SyncTable::COPIED) continue;
    if (!description.has_snapshots) {
      locked_.insert(name);
    } else if (!server_.is_mariadb()) {
      briefly.insert(name);
    }
  }
  ABSL_ASSIGN_OR_RETURN(locker_, LockTables(url, server_, locked_));
  ABSL_ASSIGN_OR_RETURN(const std::optional<Server> brief_locker,
                        LockTables(url, server_, briefly));
  ABSL_RETURN_IF_ERROR(Tell(server_, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"));
  ABSL_RETURN_IF_ERROR(Tell(server_, "START TRANSACTION WITH CONSISTENT SNAPSHOT"));
  ABSL_ASSIGN_OR_RETURN(place_,
                        server_.is_mariadb() ? PlaceOfMariadbSnapshot(server_) : server_.End());
  // The locks have held until now only if their connection has.
  return brief_locker ? Tell(*brief_locker, "UNLOCK TABLES") : absl::OkStatus();
}

absl::Status Snapshot::CheckUnchanged(const rows::TableName& name) const {
  ABSL_ASSIGN_OR_RETURN(const Description now, server_.Describe(name));
  return now == Describe(name) ? absl::OkStatus() : AlteredMeanwhile();
}

absl::Status Snapshot::Read(const rows::Mapping& mapping, absl::TimeZone datetimes,
                            absl::FunctionRef<absl::Status(const rows::RowEncoder&)> visit) {
  const rows::Table& table = mapping.source;
  const std::string from = " FROM " + InBackticks(table.name);
  // From here on no one can alter it.
  ABSL_RETURN_IF_ERROR(Tell(server_, "SELECT 1" + from + " LIMIT 1"));
  ABSL_RETURN_IF_ERROR(CheckUnchanged(table.name));

  rows::RowEncoder encoder(mapping, {absl::UTCTimeZone(), datetimes});
  std::vector<rows::Cell> cells(table.columns.size());
  const auto encode = [&](mysql::Connection::Fields fields) {
    for (size_t i = 0; i < cells.size(); ++i) {
      cells[i] = {fields[i] ? rows::Cell::Form::kString : rows::Cell::Form::kNull,
                  fields[i].value_or("")};
    }
    absl::Status status = encoder.Encode(cells);
    if (status.ok()) status = bulk::CheckSize(encoder.key(), encoder.value());
    if (status.ok()) return visit(encoder);
    const bool has_key = encoder.EncodeKey(cells).ok();
    return absl::InvalidArgumentError(
        absl::StrCat("table ", table.name.ToString(), has_key ? ", row " : "",
                     has_key ? absl::Utf8SafeCHexEscape(encoder.key().substr(0, 200)) : "", ": ",
                     status.message()));
  };
  const auto append = [](std::string* out, const rows::Column& column) {
    *out += mysql::Quoted(column.name);
  };
  ABSL_RETURN_IF_ERROR(server_.connection().Select(
      "SELECT " + absl::StrJoin(table.columns, ", ", append) + from, encode));

  if (locked_.erase(table.name) > 0) {
    ABSL_RETURN_IF_ERROR(Tell(*locker_, locked_.empty() ? "UNLOCK TABLES" : "DO 0"));
  }
  return Tell(server_, "ROLLBACK TO SAVEPOINT unlocked");
}

}  // namespace ebbkv::sync
