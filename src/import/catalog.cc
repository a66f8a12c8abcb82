#include "import/catalog.h"

#include <filesystem>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "bulk/file.h"
#include "kv/key.h"

namespace ebbkv::import {
namespace {

constexpr int kMaxNamedTables = 20;

}  // namespace

absl::Status Catalog::ReadDumpRecord(const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, bulk::File::ReadAll(path));
  absl::StatusOr<BinlogPosition> position = BinlogPosition::FromMydumper(text);
  if (!position.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(path, ": ", position.status().message()));
  }
  AddPosition(std::filesystem::path(bulk::FullPath(path)).parent_path(), *std::move(position));
  return absl::OkStatus();
}

void Catalog::AddPosition(const std::string& dump, BinlogPosition position) {
  if (!position.empty()) positions_[bulk::FullPath(dump)] = std::move(position);
}

void Catalog::NameDatabase(const Input& input, std::string name) {
  if (!input.database_stem.empty()) databases_[input.database_stem] = std::move(name);
}

std::string Catalog::DatabaseOf(const Input& input) const {
  const auto named = databases_.find(input.database_stem);
  if (named != databases_.end()) return named->second;
  return std::filesystem::path(input.database_stem).filename();
}

absl::Status Catalog::Define(rows::Table table) {
  const rows::TableName name = table.name;
  ABSL_ASSIGN_OR_RETURN(rows::Mapping mapping, rules_.Map(std::move(table)));
  if (mapping.key.empty()) keyless_.insert(name);
  altered_.erase(name);
  mappings_[name] = std::make_shared<rows::Mapping>(std::move(mapping));
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const rows::Mapping>> Catalog::Find(
    const rows::TableName& name) const {
  const auto found = mappings_.find(name);
  if (found == mappings_.end()) {
    return absl::InvalidArgumentError(
        absl::StrCat("no CREATE TABLE for ", name.ToString(),
                     " comes before its rows; dump with the schema, or give its file first"));
  }
  if (altered_.contains(name)) {
    return absl::InvalidArgumentError(absl::StrCat("ALTER TABLE has changed ", name.ToString(),
                                                   " before these rows; dump it as it is now"));
  }
  return found->second;
}

absl::Status Catalog::CheckKeys() const {
  if (keyless_.empty()) return absl::OkStatus();
  std::string names;
  std::string flags;
  for (const rows::TableName& name : keyless_ | std::views::take(kMaxNamedTables)) {
    absl::StrAppend(&names, names.empty() ? "" : ", ", name.ToString());
    absl::StrAppend(&flags, " --exclude ", rows::InShellQuotes(name.ToString()));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "there is no primary or unique key in ", names,
      keyless_.size() > kMaxNamedTables ? " and more" : "",
      "; name key columns, as in --key-columns ",
      rows::InShellQuotes(keyless_.begin()->ToString() + "=COLUMN,..."), ", or skip with", flags));
}

absl::Status Catalog::Check() const {
  ABSL_RETURN_IF_ERROR(rules_.CheckAllMatched());
  return CheckKeys();
}

bulk::Notes Catalog::ToNotes(const Reading& reading) const {
  const std::string& keyspace = reading.options.keyspace;
  const auto ttl =
      reading.default_deadline.transform([&](Time end) { return end - reading.began; });
  const std::string scope(keyspace.empty() ? kv::Keyspace::kNameOfApiV1 : keyspace);
  const auto dumps = positions_ | std::views::keys | std::ranges::to<std::vector>();
  bulk::Notes notes;
  for (const auto& [name, mapping] : mappings_) {
    notes[rows::Mapping::NoteName(scope, name)] = mapping->ToJson(dumps);
  }
  for (const auto& [dump, position] : positions_) {
    notes[absl::StrCat("binlog/", scope, "/", dump)] =
        position.ToJson(ttl, reading.options.time_zone.value_or(absl::UTCTimeZone()));
  }
  return notes;
}

}  // namespace ebbkv::import
