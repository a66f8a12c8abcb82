// Turns the keys of imported tables back into rows of those tables. docs/import.md has the mapping
// that it undoes.

#include <simdjson.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "bulk/notes.h"
#include "feed/mysql_sink.h"
#include "feed/row_values.h"
#include "mysql/connection.h"
#include "rows/key_parts.h"
#include "rows/table.h"

namespace ebbkv::feed {
namespace {

using mysql::Parameter;

constexpr size_t kMaxWarnings = 20;

// A table that keys have come from.
struct Origin {
  std::string Quoted() const {
    return absl::StrCat(mysql::Quoted(table.name.database), ".", mysql::Quoted(table.name.table));
  }

  rows::Table table;  // It has its columns, as the server has them, once they have been needed.
  std::vector<std::string> key;
};

// By keyspace, and by what their keys start with.
using Origins = std::map<std::pair<std::string, std::string>, Origin>;

absl::StatusOr<Origins> ReadOrigins(bulk::Cluster& source) {
  ABSL_ASSIGN_OR_RETURN(const bulk::Notes notes, bulk::ReadNotes(source));
  Origins origins;
  simdjson::dom::parser parser;
  for (const auto& [name, json] : notes) {
    const std::vector<std::string> parts = absl::StrSplit(name, absl::MaxSplits('/', 2));
    simdjson::dom::element note;
    simdjson::dom::array key;
    if (parts[0] != "table" || parser.parse(json).get(note) != simdjson::SUCCESS ||
        note["key"].get(key) != simdjson::SUCCESS) {
      continue;
    }
    const auto name_in = [](const auto& object) {
      return rows::TableName{std::string(object["database"]), std::string(object["table"])};
    };
    const rows::TableName target = name_in(note["target"]);
    const auto [entry, is_only] = origins.try_emplace({parts[1], rows::KeyPrefixOf(target) + ':'});
    // A key does not say which of several merged tables it is from.
    entry->second = {{is_only ? name_in(note) : target}};
    for (const simdjson::dom::element column : key) entry->second.key.emplace_back(column);
  }
  return origins;
}

// An expression for what a row's key has after its table.
std::string KeyExpression(const Origin& origin) {
  std::vector<std::string> parts;
  for (const std::string& name : origin.key) {
    const std::string column = mysql::Quoted(name);
    const rows::Kind kind = origin.table.columns[*origin.table.Find(name)].kind;
    const bool is_number = kind == rows::Kind::kInteger || kind == rows::Kind::kBit;
    parts.push_back(
        kind == rows::Kind::kBinary
            ? absl::StrCat("CAST(LOWER(HEX(", column, ")) AS BINARY)")
            : absl::StrCat("REPLACE(REPLACE(CAST(CONVERT(", column, is_number ? " + 0" : "",
                           " USING utf8mb4) AS BINARY), x'5c', x'5c5c'), x'3a', x'5c3a')"));
  }
  return absl::StrCat("CONCAT_WS(x'3a', ", absl::StrJoin(parts, ", "), ")");
}

class RowSink final : public MysqlSink {
 public:
  RowSink(std::unique_ptr<mysql::Connection> connection, const SinkContext& context,
          Origins origins)
      : MysqlSink(std::move(connection), context),
        context_(context),
        origins_(std::move(origins)) {}

  absl::Status Write(const Event& event) override {
    if (event.transactional()) return absl::OkStatus();
    if (event.type() == Event::DELETE_RANGE) return DeleteRange(event);
    if (!HasKey(event)) return absl::OkStatus();
    const std::vector<std::string> parts = rows::SplitKey(event.key());
    if (parts.size() < 3) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(Origin * origin, Find(event, {parts[0], parts[1]}));
    if (origin == nullptr) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(Describe(*origin));
    const auto key = std::span(parts).subspan(2);
    absl::Status status =
        event.type() == Event::PUT ? Put(*origin, key, event.value()) : Delete(*origin, key);
    if (status.ok() || MayPass(status)) return status;
    return absl::InvalidArgumentError(absl::StrCat("key '", absl::Utf8SafeCHexEscape(event.key()),
                                                   "' cannot be written: ", status.message()));
  }

 private:
  static absl::Status NoRow(const Origin& origin, std::string_view fault) {
    return absl::InvalidArgumentError(
        absl::StrCat("it is no row of ", origin.table.name.ToString(), ", as ", fault,
                     "; alter the table, or mend the key and add --restart --snapshot"));
  }

  // An import notes its tables before it writes their keys.
  absl::Status LearnNewTables(const Event& event) {
    if (Stamp(event.stamp()) <= known_through_) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const auto now,
                          context_.source.Ask<v1::Description>("Bulk/Describe", v1::Empty()));
    ABSL_ASSIGN_OR_RETURN(Origins all, ReadOrigins(context_.source));
    origins_.merge(all);
    known_through_ = Stamp(now.timestamp());
    return absl::OkStatus();
  }

  // Null if no such table has been imported.
  absl::StatusOr<Origin*> Find(const Event& event, const rows::TableName& name) {
    const std::pair wanted(event.keyspace(), rows::KeyPrefixOf(name) + ':');
    if (!origins_.contains(wanted)) ABSL_RETURN_IF_ERROR(LearnNewTables(event));
    if (const auto found = origins_.find(wanted); found != origins_.end()) return &found->second;
    if (warned_.size() < kMaxWarnings && warned_.insert(name.database).second) {
      context_.warn(absl::StrCat("passing over keys like '", absl::Utf8SafeCHexEscape(event.key()),
                                 "', which are of no table that `ebbkv schema list` shows"));
    }
    return nullptr;
  }

  absl::Status Describe(Origin& origin) {
    rows::Table& table = origin.table;
    if (!table.columns.empty()) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(
        const auto columns,
        connection().Query("SELECT column_name, data_type FROM information_schema.columns WHERE "
                           "table_schema = ? AND table_name = ?",
                           {{Parameter(table.name.database), Parameter(table.name.table)}}));
    for (const auto& column : columns) {
      table.columns.push_back({column[0], column[1], rows::KindOf(column[1])});
    }
    if (std::ranges::all_of(origin.key, [&](const auto& name) { return !!table.Find(name); })) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(
        absl::StrCat("MySQL has no table ", table.name.ToString(), " with the columns ",
                     absl::StrJoin(origin.key, ", "),
                     " that this user can see; create it as `ebbkv schema list --json` shows it"));
  }

  // The key says which row it is.
  static absl::Status AddKey(const Origin& origin, std::span<const std::string> parts,
                             RowValues& values) {
    if (parts.size() != origin.key.size()) return NoRow(origin, "it has another number of parts");
    for (size_t i = 0; i < parts.size(); ++i) {
      const rows::Column& column = origin.table.columns[*origin.table.Find(origin.key[i])];
      if (!values.AddKeyPart(column, parts[i])) {
        return NoRow(origin, absl::StrCat("its part for ", column.name, " is of another type"));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Put(const Origin& origin, std::span<const std::string> key,
                   const std::string& json) {
    RowValues values;
    ABSL_RETURN_IF_ERROR(AddKey(origin, key, values));
    try {
      const simdjson::padded_string padded(json);
      simdjson::ondemand::document row = parser_.iterate(padded);
      for (simdjson::ondemand::field field : row.get_object()) {
        const std::string name(field.unescaped_key().value());
        const std::optional<size_t> column = origin.table.Find(name);
        if (!column) return NoRow(origin, absl::StrCat("that has no column ", mysql::Quoted(name)));
        if (!values.AddJson(origin.table.columns[*column], field.value())) {
          return NoRow(origin, absl::StrCat("its ", name, " is of another type"));
        }
        if (!values.DropLastIfRepeated()) {
          return NoRow(origin, absl::StrCat("its key and its value differ in ", name));
        }
      }
    } catch (const simdjson::simdjson_error&) {
      return NoRow(origin, "its value is no JSON object of columns");
    }
    const std::vector<std::string>& names = values.names();
    return connection().Execute(
        absl::StrCat("REPLACE INTO ", origin.Quoted(), " (", absl::StrJoin(names, ", "),
                     ") VALUES (",
                     absl::StrJoin(std::vector<std::string_view>(names.size(), "?"), ", "), ")"),
        values.parameters());
  }

  absl::Status Delete(const Origin& origin, std::span<const std::string> parts) {
    RowValues values;
    // No put of such a key can have been taken.
    if (!AddKey(origin, parts, values).ok()) return absl::OkStatus();
    return connection().Execute(absl::StrCat("DELETE FROM ", origin.Quoted(), " WHERE ",
                                             absl::StrJoin(values.names(), " = ? AND "), " = ?"),
                                values.parameters());
  }

  absl::Status DeleteRange(const Event& event) {
    ABSL_RETURN_IF_ERROR(LearnNewTables(event));
    for (auto& [place, origin] : origins_) {
      KeyRange range = KeyRange::WithPrefix(place.second);
      range = range.Intersect({event.key(), event.has_end() ? event.end() : range.end});
      if (place.first != event.keyspace() || range.empty()) continue;
      ABSL_RETURN_IF_ERROR(Describe(origin));
      const std::string key = absl::StrCat("CONCAT(?, ", KeyExpression(origin), ")");
      const mysql::Bytes prefix{place.second};
      ABSL_RETURN_IF_ERROR(connection().Execute(
          absl::StrCat("DELETE FROM ", origin.Quoted(), " WHERE ", key, " >= ? AND ", key, " < ?"),
          {{prefix, mysql::Bytes{range.begin}, prefix, mysql::Bytes{range.end}}}));
    }
    return absl::OkStatus();
  }

  const SinkContext& context_;
  Origins origins_;
  Stamp known_through_;
  std::set<std::string> warned_;
  simdjson::ondemand::parser parser_;
};

}  // namespace

OpenedSink OpenRowSink(Url& url, const SinkContext& context) {
  if (url.path.size() > 1) {
    return absl::InvalidArgumentError(
        "with ?rows each key names its own database; leave that out of the URL, and choose tables "
        "with --prefix DATABASE:");
  }
  ABSL_ASSIGN_OR_RETURN(Origins origins, ReadOrigins(context.source));
  if (origins.empty()) {
    return absl::InvalidArgumentError(
        "the cluster has imported no table, so no key is a row; import a dump first, or leave out "
        "?rows");
  }
  ABSL_ASSIGN_OR_RETURN(auto connection, mysql::Connection::Open(url));
  ABSL_RETURN_IF_ERROR(url.CheckAllTaken("rows, socket, tls-ca, tls-cert and tls-key"));
  // Rows come in the order of their changes, not of their references, and REPLACE must not cascade.
  ABSL_RETURN_IF_ERROR(connection->Execute(
      "SET foreign_key_checks = 0, time_zone = '+00:00', "
      "sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'"));
  return std::make_unique<RowSink>(std::move(connection), context, std::move(origins));
}

}  // namespace ebbkv::feed
