#pragma once

#include <ebbkv_sync.pb.h>

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/url.h"
#include "mysql/connection.h"
#include "rows/table.h"

namespace ebbkv::sync {

// What a server has under a name.
struct Description {
  bool operator==(const Description&) const = default;

  v1::SyncTable::State state = v1::SyncTable::ABSENT;  // COPIED stands for a table.
  std::string definition;
  bool has_snapshots = false;  // Otherwise only a lock holds its rows still.
};

// A connection to a source, which hides how MySQL and MariaDB differ. Rows come as they are stored,
// and in UTC. Unavailable means that a new one may do better. Not thread-safe.
class Server {
 public:
  static absl::StatusOr<Server> Open(Url url,
                                     std::chrono::seconds patience = std::chrono::minutes(10));

  mysql::Connection& connection() const { return *connection_; }
  bool is_mariadb() const { return connection_->is_mariadb(); }
  // A global variable as of Open(), if it is one of those that matter to us. Otherwise empty.
  std::string Setting(const std::string& name) const;
  std::string identity() const { return Setting(is_mariadb() ? "server_id" : "server_uuid"); }
  bool has_gtids() const { return is_mariadb() || Setting("gtid_mode") == "ON"; }

  // The row of SHOW MASTER STATUS.
  absl::StatusOr<std::vector<std::string>> ShowBinlog() const;
  absl::StatusOr<v1::BinlogPlace> End() const;
  // With the GTIDs, if it has them.
  absl::StatusOr<v1::SyncCheckpoint> Now() const;
  // All but views, sequences and the server's own.
  absl::StatusOr<std::vector<rows::TableName>> ListTables() const;
  absl::StatusOr<Description> Describe(const rows::TableName& name) const;

  // The statement that gives the user these privileges.
  std::string Grant(std::string_view privileges, std::string_view on) const;

 private:
  explicit Server(std::unique_ptr<mysql::Connection> connection)
      : connection_(std::move(connection)) {}

  v1::BinlogPlace PlaceIn(const std::vector<std::string>& status) const;

  std::unique_ptr<mysql::Connection> connection_;
  std::map<std::string, std::string> settings_;
  std::string account_;
};

bool IsServersOwn(const rows::TableName& name);
// `database`.`table`
std::string InBackticks(const rows::TableName& name);
// Whether the server has refused for want of a privilege.
bool IsDenied(const absl::Status& status);

// Reads a CREATE TABLE.
absl::StatusOr<rows::Table> ParseDefinition(const rows::TableName& name, std::string definition);

}  // namespace ebbkv::sync
