#include "sync/enrolment.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "bulk/file.h"
#include "bulk/notes.h"
#include "storage/digest.h"
#include "sync/server.h"
#include "sync/table_mapping.h"

namespace ebbkv::sync {
namespace {

nlohmann::json FindNote(const bulk::Notes& notes, const std::string& name) {
  const auto found = notes.find(name);
  return found == notes.end()
             ? nlohmann::json()
             : nlohmann::json::parse(found->second, nullptr, /*allow_exceptions=*/false);
}

nlohmann::json FindDump(const Context& context, const SourceOptions& source,
                        const bulk::Notes& notes) {
  return FindNote(
      notes, absl::StrCat("binlog/", context.options.keyspace, "/", bulk::FullPath(source.dump)));
}

absl::StatusOr<v1::SyncCheckpoint> PositionOfDump(const Context& context,
                                                  const SourceOptions& source, const Server& server,
                                                  const bulk::Notes& notes) {
  const nlohmann::json note = FindDump(context, source, notes);
  if (!note.is_object()) {
    return absl::InvalidArgumentError(
        absl::StrCat("no dump at ", bulk::FullPath(source.dump),
                     " has been imported whole into keyspace ", context.options.keyspace,
                     " with a binlog position; see `ebbkv schema list`, and dump with "
                     "--source-data or --master-data"));
  }
  v1::SyncCheckpoint checkpoint;
  v1::BinlogPlace& place = *checkpoint.mutable_place();
  place.set_server(server.identity());
  const std::string gtid = note.value("gtid", "");
  if (!gtid.empty() && server.has_gtids()) checkpoint.set_gtid(gtid);
  // By GTID, the dump may be that of another server.
  if (checkpoint.has_gtid() && source.follow_by != FollowBy::kFile) return checkpoint;
  place.set_file(note.value("file", ""));
  place.set_offset(note.value("position", uint64_t{0}));
  if (!place.file().empty()) return checkpoint;
  return absl::InvalidArgumentError(
      "the dump has only a GTID, and no file and position; follow the source by GTID");
}

// A table that came with the dump counts as copied, if that was by the same rules.
void TakeImported(const Context& context, const SourceOptions& source, const bulk::Notes& notes,
                  std::map<rows::TableName, v1::SyncTable>& tables) {
  rows::Rules rules = source.rules;
  const std::string dump = bulk::FullPath(source.dump);
  const nlohmann::json imported = FindDump(context, source, notes);
  for (const auto& [note_name, text] : notes) {
    if (!note_name.starts_with(absl::StrCat("table/", context.options.keyspace, "/"))) continue;
    const nlohmann::json note = FindNote(notes, note_name);
    if (!note.is_object()) continue;
    const rows::TableName name{note.value("database", ""), note.value("table", "")};
    const auto dumps = note.value("dumps", std::vector<std::string>());
    if (!std::ranges::contains(dumps, dump) || IsServersOwn(name) || !rules.Includes(name)) {
      continue;
    }
    // The source may have dropped it since.
    v1::SyncTable& table = tables.try_emplace(name, NewRecord(rules, name)).first->second;
    const absl::StatusOr<rows::Mapping> mapping =
        MapTable(rules, name, note.value("definition", ""));
    if (!mapping.ok() || mapping->ToJson(dumps) != text || imported.contains("ttl_ms") ||
        (mapping->deadline_column &&
         imported.value("time_zone", "UTC") != context.options.time_zone.name())) {
      context.say(
          absl::StrCat(LabelOf(table), " was imported by other rules, so it is copied again"));
      continue;
    }
    table.set_state(v1::SyncTable::COPIED);
    NoteMapping(*mapping, rules, context, table);
  }
}

absl::Status EnrolSource(const Context& context, size_t index, bool is_restart) {
  const SourceOptions& source = context.options.sources[index];
  rows::Rules rules = source.rules;
  ABSL_ASSIGN_OR_RETURN(const Server server, Server::Open(source.url));
  // In this order, a table that is not listed is created after the checkpoint.
  ABSL_ASSIGN_OR_RETURN(v1::SyncCheckpoint checkpoint, server.Now());
  ABSL_ASSIGN_OR_RETURN(const std::vector<rows::TableName> names, server.ListTables());
  std::map<rows::TableName, v1::SyncTable> tables;
  for (const rows::TableName& name : names) {
    if (rules.Includes(name)) tables[name] = NewRecord(rules, name);
  }
  const auto is_own = [&](const v1::SyncTable& table) { return table.source() == source.name(); };
  for (v1::SyncTable& table : context.directory.Select(is_own)) {
    table.set_state(v1::SyncTable::STALE);
    if (!table.prefix().empty()) tables[NameOf(table)] = table;
  }
  if (!source.dump.empty() && !is_restart) {
    ABSL_ASSIGN_OR_RETURN(const bulk::Notes notes, bulk::ReadNotes(context.cluster));
    ABSL_ASSIGN_OR_RETURN(checkpoint, PositionOfDump(context, source, server, notes));
    TakeImported(context, source, notes, tables);
  }
  TableRecords records;
  for (auto& [name, table] : tables) records.push_back(std::move(table));
  ABSL_RETURN_IF_ERROR(context.directory.Save(records));
  context.lease.Edit(index,
                     [&](v1::SyncSource& record) { *record.mutable_checkpoint() = checkpoint; });
  return absl::OkStatus();
}

absl::Status MarkForRecopy(const Context& context) {
  for (const rows::Rule& rule : context.options.recopy) {
    TableRecords tables = context.directory.Select([&](const v1::SyncTable& table) {
      return !table.prefix().empty() && rule.Matches(NameOf(table));
    });
    if (tables.empty()) {
      return absl::InvalidArgumentError(absl::StrCat("--recopy ", rows::InShellQuotes(rule.text),
                                                     " matches no table; see `ebbkv sync tables`"));
    }
    for (v1::SyncTable& table : tables) table.set_state(v1::SyncTable::STALE);
    ABSL_RETURN_IF_ERROR(context.directory.Save(tables));
  }
  return absl::OkStatus();
}

v1::SyncRules RulesToStore(const Options& options) {
  v1::SyncRules stored;
  stored.set_time_zone(options.time_zone.name());
  for (const SourceOptions& source : options.sources) {
    v1::SyncRules::Source& entry = *stored.add_sources();
    entry.set_name(source.name());
    for (const rows::Rule& rule : source.rules.all()) {
      v1::SyncRules::Rule& text = *entry.add_rules();
      text.set_name(rule.syntax().name);
      text.set_text(rule.text);
    }
  }
  return stored;
}

}  // namespace

absl::Status Enrol(const Context& context, bool obeys_flags) {
  const bool is_restart = obeys_flags && context.options.restart;
  for (size_t i = 0; i < context.options.sources.size(); ++i) {
    if (context.lease.source(i).has_checkpoint() && !is_restart) continue;
    ABSL_RETURN_IF_ERROR(EnrolSource(context, i, is_restart));
  }
  if (obeys_flags) ABSL_RETURN_IF_ERROR(MarkForRecopy(context));
  const v1::SyncRules rules = RulesToStore(context.options);
  return context.lease.Report({}, &rules);
}

uint64_t HashOf(const rows::Mapping& mapping, const rows::Rules& rules, const Context& context) {
  // A keyspace that has been dropped and created again has another id.
  std::string facts = context.keyspace.StoredKey(mapping.ToJson());
  if (mapping.deadline_column) facts += context.options.time_zone.name();
  for (const rows::EventKind kind : rules.IgnoredOf(mapping.source.name)) {
    facts += static_cast<char>(kind);
  }
  return storage::Checksum(facts);
}

void NoteMapping(const rows::Mapping& mapping, const rows::Rules& rules, const Context& context,
                 v1::SyncTable& table) {
  table.set_definition(mapping.source.definition);
  table.set_mapping(HashOf(mapping, rules, context));
  table.clear_key();
  for (const size_t column : mapping.key) table.add_key(mapping.column(column).name);
  table.clear_rules();
  for (const rows::Rule& rule : rules.all()) {
    if (rule.sort == rows::Rule::Sort::kInclude || !rule.Matches(mapping.source.name)) continue;
    table.add_rules(absl::StrCat(rule.syntax().name, " ", rule.text));
  }
}

}  // namespace ebbkv::sync
