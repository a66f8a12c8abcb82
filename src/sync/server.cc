#include "sync/server.h"

#include <algorithm>
#include <array>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "import/create_table.h"
#include "import/sql_lexer.h"

namespace ebbkv::sync {
namespace {

constexpr std::string_view kShowSettings =
    "SHOW GLOBAL VARIABLES WHERE variable_name IN ('binlog_checksum', "
    "'binlog_expire_logs_seconds', 'binlog_expire_logs_auto_purge', 'binlog_format', "
    "'binlog_row_image', 'binlog_row_value_options', 'expire_logs_days', 'gtid_mode', 'log_bin', "
    "'log_replica_updates', 'log_slave_updates', 'lower_case_table_names', 'server_id', "
    "'server_uuid', 'version')";

// The timeouts let us keep a server waiting while the cluster takes what it has sent. The last is
// for how long the source's writers can queue behind one of our locks.
constexpr std::string_view kSetSession =
    "SET character_set_results = binary, time_zone = '+00:00', sql_mode = '', "
    "sql_quote_show_create = 1, sql_select_limit = 18446744073709551615, "
    "net_write_timeout = 86400, wait_timeout = 86400, lock_wait_timeout = 2, ";

// It changes with each insert.
void RemoveAutoIncrement(std::string& definition) {
  constexpr std::string_view kOption = " AUTO_INCREMENT=";
  const size_t begin = definition.find(kOption, definition.find("\n) "));
  if (begin == std::string::npos) return;
  definition.erase(begin,
                   definition.find_first_not_of("0123456789", begin + kOption.size()) - begin);
}

}  // namespace

absl::StatusOr<Server> Server::Open(Url url, std::chrono::seconds patience) {
  ABSL_ASSIGN_OR_RETURN(auto connection, mysql::Connection::Open(url, patience));
  ABSL_RETURN_IF_ERROR(url.CheckAllTaken("socket, tls-ca, tls-cert and tls-key"));
  Server server(std::move(connection));
  mysql::Connection& sql = server.connection();
  if (sql.version() < (sql.is_mariadb() ? 100500 : 80000)) {
    return absl::InvalidArgumentError(
        "the server is too old; upgrade it to MySQL 8 or MariaDB 10.11, or later");
  }
  const char* no_limit = sql.is_mariadb() ? "max_statement_time = 0" : "max_execution_time = 0";
  ABSL_RETURN_IF_ERROR(sql.Ask(absl::StrCat(kSetSession, no_limit)).status());
  ABSL_ASSIGN_OR_RETURN(const auto settings, sql.Ask(kShowSettings));
  for (const auto& row : settings) server.settings_[row.at(0)] = row.at(1);
  ABSL_ASSIGN_OR_RETURN(const auto user, sql.Ask("SELECT CURRENT_USER()"));
  server.account_ = user.at(0).at(0);
  return server;
}

std::string Server::Setting(const std::string& name) const {
  const auto found = settings_.find(name);
  return found != settings_.end() ? found->second : "";
}

absl::StatusOr<std::vector<std::string>> Server::ShowBinlog() const {
  const bool has_new_words = !is_mariadb() && connection_->version() >= 80200;
  const auto rows =
      connection_->Ask(has_new_words ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
  if (IsDenied(rows.status())) {
    return absl::PermissionDeniedError(absl::StrCat(
        "the user cannot see where the binlog ends; run: ", Grant("REPLICATION CLIENT", "*.*")));
  }
  ABSL_RETURN_IF_ERROR(rows.status());
  if (!rows->empty() && rows->front().size() >= 4) return rows->front();
  return absl::InvalidArgumentError("the server has no binlog; start it with --log-bin");
}

v1::BinlogPlace Server::PlaceIn(const std::vector<std::string>& status) const {
  v1::BinlogPlace place;
  place.set_server(identity());
  place.set_file(status[0]);
  if (uint64_t offset = 0; absl::SimpleAtoi(status[1], &offset)) place.set_offset(offset);
  return place;
}

absl::StatusOr<v1::BinlogPlace> Server::End() const {
  ABSL_ASSIGN_OR_RETURN(const auto status, ShowBinlog());
  return PlaceIn(status);
}

absl::StatusOr<v1::SyncCheckpoint> Server::Now() const {
  ABSL_ASSIGN_OR_RETURN(const auto status, ShowBinlog());
  v1::SyncCheckpoint now;
  const v1::BinlogPlace& place = *now.mutable_place() = PlaceIn(status);
  if (is_mariadb()) {
    ABSL_ASSIGN_OR_RETURN(
        const auto gtid,
        connection_->Ask(absl::StrCat("SELECT BINLOG_GTID_POS(", mysql::Literal(place.file()), ", ",
                                      place.offset(), ")")));
    now.set_gtid(gtid.at(0).at(0));
  } else if (has_gtids()) {
    now.set_gtid(status.back());
    std::erase(*now.mutable_gtid(), '\n');
  }
  return now;
}

absl::StatusOr<std::vector<rows::TableName>> Server::ListTables() const {
  ABSL_ASSIGN_OR_RETURN(
      const auto rows,
      connection_->Ask("SELECT table_schema, table_name FROM information_schema.tables "
                       "WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')"));
  std::vector<rows::TableName> names;
  names.reserve(rows.size());
  for (const auto& row : rows) names.push_back({row.at(0), row.at(1)});
  std::erase_if(names, IsServersOwn);
  std::ranges::sort(names);
  return names;
}

absl::StatusOr<Description> Server::Describe(const rows::TableName& name) const {
  constexpr auto kAbsent = std::to_array<unsigned>({1049, 1146});  // The database, or the table.
  ABSL_ASSIGN_OR_RETURN(
      const auto kinds,
      connection_->Ask(absl::StrCat(
          "SELECT table_type, engine FROM information_schema.tables WHERE table_schema = ",
          mysql::Literal(name.database), " AND table_name = ", mysql::Literal(name.table))));
  const std::string kind = kinds.empty() ? "" : kinds[0].at(0);
  if (kind == "VIEW" || kind == "SEQUENCE") return Description{v1::SyncTable::NO_TABLE};
  if (kind == "SYSTEM VERSIONED") {
    return absl::InvalidArgumentError(
        absl::StrCat(name.ToString(),
                     " keeps old rows, which a sync cannot tell from new ones; leave it out with "
                     "--exclude, or run: ALTER TABLE ",
                     InBackticks(name), " DROP SYSTEM VERSIONING;"));
  }
  if (!kinds.empty() && absl::EqualsIgnoreCase(kinds[0].at(1), "MRG_MyISAM")) {
    return absl::InvalidArgumentError(
        absl::StrCat(name.ToString(),
                     " is a MERGE table, whose changes the binlog gives to the wrong table; leave "
                     "it and its parts out with --exclude"));
  }
  const auto shown = connection_->Ask("SHOW CREATE TABLE " + InBackticks(name));
  if (std::ranges::contains(kAbsent, mysql::ErrorNumberOf(shown.status()))) return Description();
  if (IsDenied(shown.status())) {
    return absl::PermissionDeniedError(absl::StrCat(
        "the user cannot read ", name.ToString(), "; leave it out with --exclude, or run: ",
        Grant("SELECT", mysql::Quoted(name.database) + ".*")));
  }
  ABSL_RETURN_IF_ERROR(shown.status());
  Description description{v1::SyncTable::COPIED, shown->at(0).at(1),
                          !kinds.empty() && kinds[0].at(1) == "InnoDB"};
  RemoveAutoIncrement(description.definition);
  return description;
}

std::string Server::Grant(std::string_view privileges, std::string_view on) const {
  const size_t at = account_.rfind('@');
  return absl::StrCat("GRANT ", privileges, " ON ", on, " TO ",
                      mysql::Quoted(account_.substr(0, at)), "@",
                      mysql::Quoted(account_.substr(at + 1)), ";");
}

bool IsServersOwn(const rows::TableName& name) {
  constexpr auto kOwn =
      std::to_array<std::string_view>({"information_schema", "mysql", "performance_schema", "sys"});
  return std::ranges::contains(kOwn, name.database);
}

std::string InBackticks(const rows::TableName& name) {
  return absl::StrCat(mysql::Quoted(name.database), ".", mysql::Quoted(name.table));
}

bool IsDenied(const absl::Status& status) {
  // To a database, at all, to a table, to a column, and to a kind of command.
  constexpr auto kDenials = std::to_array<unsigned>({1044, 1045, 1142, 1143, 1227});
  return std::ranges::contains(kDenials, mysql::ErrorNumberOf(status));
}

absl::StatusOr<rows::Table> ParseDefinition(const rows::TableName& name, std::string definition) {
  import::Lexer lexer(definition);
  while (!lexer.rest().starts_with('(') && !lexer.Next().at_end()) {
  }
  ABSL_ASSIGN_OR_RETURN(rows::Table table, import::ReadTableDefinition(lexer));
  table.name = name;
  table.definition = std::move(definition);
  return table;
}

}  // namespace ebbkv::sync
