// Keeps one table of MySQL's equal to the keys, with a row for each.

#include <array>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/time.h"
#include "feed/mysql_sink.h"
#include "mysql/connection.h"

namespace ebbkv::feed {
namespace {

using mysql::Bytes;
using mysql::Parameter;

// A key can be longer than an index takes, so its hash tells it from others with the same start.
constexpr std::string_view kKeyColumns = R"( (
  `keyspace` VARCHAR(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  `transactional` BOOL NOT NULL,
  `key` VARBINARY(8192) NOT NULL,
  `key_hash` BINARY(32) NOT NULL,
  `value` LONGBLOB NOT NULL,
  `deadline_ms` BIGINT,
  `stamp` BIGINT UNSIGNED NOT NULL,
  PRIMARY KEY (`key`(255), `keyspace`, `transactional`, `key_hash`),
  KEY (`deadline_ms`)
) ENGINE=InnoDB)";

class KeyTableSink final : public MysqlSink {
 public:
  KeyTableSink(std::unique_ptr<mysql::Connection> connection, const SinkContext& context,
               const std::string& table)
      : MysqlSink(std::move(connection), context),
        put_(
            absl::StrCat("REPLACE INTO ", table,
                         " (`keyspace`, `transactional`, `key`, `key_hash`, `value`, "
                         "`deadline_ms`, `stamp`) VALUES (?, ?, ?, UNHEX(SHA2(?, 256)), ?, ?, ?)")),
        delete_where_(absl::StrCat("DELETE FROM ", table, " WHERE ")) {}

  absl::Status Write(const Event& event) override {
    const Parameter keyspace = event.keyspace();
    const Parameter transactional = int64_t{event.transactional()};
    const Bytes key{event.key()};
    constexpr std::string_view kInKeyspace = "`keyspace` = ? AND `transactional` = ? AND `key` ";
    switch (event.type()) {
      case Event::PUT:
        return connection().Execute(
            put_, {{keyspace, transactional, key, key, Bytes{event.value()},
                    event.has_deadline_ms() ? Parameter(event.deadline_ms()) : Parameter(),
                    event.stamp()}});
      case Event::DELETE:
      case Event::EXPIRE:
        return Delete(absl::StrCat(kInKeyspace, "= ?"), {{keyspace, transactional, key}});
      case Event::DELETE_RANGE:
        return Delete(
            absl::StrCat(kInKeyspace, ">= ? AND (? OR `key` < ?)"),
            {{keyspace, transactional, key, int64_t{!event.has_end()}, Bytes{event.end()}}});
      case Event::SNAPSHOT:
        return Delete("(? OR `keyspace` = ?) AND LEFT(`key`, ?) = ?",
                      {{int64_t{event.keyspace().empty()}, keyspace, event.key().size(), key}});
      case Event::WATERMARK: {
        const Parameter now = ToUnixMillis(Stamp(event.stamp()).time());
        return Delete("`deadline_ms` <= ? LIMIT 10000", {&now, 1});
      }
      default:
        return absl::OkStatus();
    }
  }

 private:
  absl::Status Delete(std::string_view condition, std::span<const Parameter> parameters) {
    return connection().Execute(absl::StrCat(delete_where_, condition), parameters);
  }

  const std::string put_;
  const std::string delete_where_;
};

}  // namespace

OpenedSink OpenKeyTableSink(Url& url, const SinkContext& context) {
  const std::string_view database = absl::StripPrefix(url.path, "/");
  if (database.empty()) {
    return absl::InvalidArgumentError(
        "the URL names no database; give mysql://USER@HOST:PORT/DATABASE, or add ?rows");
  }
  const std::string table = absl::StrCat(mysql::Quoted(database), ".",
                                         mysql::Quoted(url.Take("table").value_or(context.feed)));
  ABSL_ASSIGN_OR_RETURN(auto connection, mysql::Connection::Open(url));
  ABSL_RETURN_IF_ERROR(url.CheckAllTaken("table, rows, socket, tls-ca, tls-cert and tls-key"));
  // A user who may not create tables can still be given one.
  const std::string probe = absl::StrCat("SELECT `key_hash` FROM ", table, " LIMIT 0");
  if (!connection->Query(probe, {}).ok()) {
    ABSL_RETURN_IF_ERROR(connection->Execute(absl::StrCat("CREATE TABLE ", table, kKeyColumns)));
  }
  ABSL_RETURN_IF_ERROR(connection->Execute("SET sql_mode = 'STRICT_ALL_TABLES'"));
  return std::make_unique<KeyTableSink>(std::move(connection), context, table);
}

}  // namespace ebbkv::feed
