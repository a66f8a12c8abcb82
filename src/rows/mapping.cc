#include "rows/mapping.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "rows/key_parts.h"

namespace ebbkv::rows {

std::string Mapping::Prefix() const {
  std::string prefix = KeyPrefixOf(target) + ':';
  if (shard.empty()) return prefix;
  AppendKeyPart(prefix, shard);
  return prefix + ':';
}

std::string Mapping::ToJson(std::span<const std::string> dumps) const {
  using Json = nlohmann::ordered_json;
  Json json = {{"database", source.name.database},
               {"table", source.name.table},
               {"target", {{"database", target.database}, {"table", target.table}}}};
  for (const size_t i : key) {
    const auto field = std::ranges::find(fields, i, &Field::column);
    json["key"].push_back(field != fields.end() ? field->name : column(i).name);
  }
  if (deadline_column) {
    json["expire"] = {{"column", column(*deadline_column).name},
                      {"after_ms", deadline_delay.count()}};
  }
  for (size_t i = 0; i < source.columns.size(); ++i) {
    const Column& column = source.columns[i];
    Json& entry = json["columns"].emplace_back(Json{{"name", column.name},
                                                    {"type", column.type},
                                                    {"nullable", column.nullable},
                                                    {"generated", column.generated}});
    const auto field = std::ranges::find(fields, i, &Field::column);
    if (field == fields.end() && !column.generated) entry["dropped"] = true;
    if (field != fields.end() && field->name != column.name) entry["renamed"] = field->name;
  }
  for (const Computed& each : computed) {
    json["computed"].push_back({{"name", each.column.name}, {"expression", each.text}});
  }
  for (const std::string& dump : dumps) json["dumps"].push_back(dump);
  json["definition"] = source.definition;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string Mapping::NoteName(const std::string& keyspace, const TableName& source) {
  const auto part = [](const std::string& name) {
    return absl::StrReplaceAll(name, {{"%", "%25"}, {"/", "%2F"}});
  };
  return absl::StrCat("table/", keyspace, "/", part(source.database), "/", part(source.table));
}

}  // namespace ebbkv::rows
