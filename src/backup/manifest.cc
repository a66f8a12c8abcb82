#include "backup/manifest.h"

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "storage/digest.h"

namespace ebbkv::backup {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kFormatName = "ebbkv-backup";

// Many readers of JSON would round a number of 64 bits.
std::string ToHex(uint64_t number) { return absl::StrCat(absl::Hex(number, absl::kZeroPad16)); }
uint64_t FromHex(const Json& text) { return std::stoull(text.get<std::string>(), nullptr, 16); }

std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// It is of the content, so that other spaces or line ends do no harm.
std::string ChecksumOf(const Json& json) { return ToHex(storage::Checksum(Dump(json, -1))); }

Manifest::Table TableFrom(const Json& json) {
  Manifest::Table table{json.at("name"), json.at("bytes"), FromHex(json.at("xxh3")),
                        json.at("keys"), json.at("record_bytes")};
  if (!absl::HexStringToBytes(json.at("first_key").get<std::string>(), &table.first_key) ||
      table.first_key.empty() || table.name.contains('/')) {
    throw std::invalid_argument("a file is listed wrongly");
  }
  return table;
}

Manifest ManifestFrom(const Json& json) {
  Manifest manifest{.cluster_id = FromHex(json.at("cluster_id")),
                    .timestamp = Stamp(std::stoull(json.at("timestamp").get<std::string>())),
                    .finished = FromUnixMillis(json.at("finished_ms")),
                    .notes = json.at("notes")};
  for (const Json& keyspace : json.at("keyspaces")) {
    manifest.keyspaces.push_back({keyspace.at("name"), keyspace.at("id")});
    if (keyspace.contains("default_ttl_ms")) {
      manifest.keyspaces.back().default_ttl = Millis(keyspace.at("default_ttl_ms").get<int64_t>());
    }
  }
  for (const Json& table : json.at("files")) manifest.tables.push_back(TableFrom(table));
  return manifest;
}

// A manifest has four levels, and copying or printing JSON recurses.
bool RefuseDepth(int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
  if (depth > 16) throw std::invalid_argument("it nests too deeply");
  return true;
}

}  // namespace

absl::StatusOr<Manifest> Manifest::FromJson(std::string_view text) try {
  Json json = Json::parse(text, RefuseDepth);
  if (json.at("format") != kFormatName) throw std::invalid_argument("it is of another program");
  if (const int version = json.at("version"); version > kVersion) {
    return absl::FailedPreconditionError(absl::StrCat("has version ", version,
                                                      ", and this release reads up to ", kVersion,
                                                      "; restore it with a newer ebbkv"));
  }
  const std::string checksum = json.at("checksum");
  json.erase("checksum");
  if (checksum != ChecksumOf(json)) throw std::invalid_argument("its checksum differs");
  return ManifestFrom(json);
} catch (const std::exception& error) {
  return absl::DataLossError(
      absl::StrCat("is damaged: ", error.what(), "; copy it again, or use another backup"));
}

std::string Manifest::ToJson() const {
  Json json = {{"format", kFormatName},
               {"version", kVersion},
               {"cluster_id", ToHex(cluster_id)},
               {"timestamp", absl::StrCat(timestamp.bits())},
               {"finished_ms", ToUnixMillis(finished)},
               {"keyspaces", Json::array()},
               {"notes", notes},
               {"files", Json::array()}};
  for (const Keyspace& keyspace : keyspaces) {
    Json& entry =
        json["keyspaces"].emplace_back(Json{{"name", keyspace.name}, {"id", keyspace.id}});
    if (keyspace.default_ttl) entry["default_ttl_ms"] = keyspace.default_ttl->count();
  }
  for (const Table& table : tables) {
    json["files"].push_back({{"name", table.name},
                             {"bytes", table.bytes},
                             {"xxh3", ToHex(table.checksum)},
                             {"keys", table.keys},
                             {"record_bytes", table.record_bytes},
                             {"first_key", absl::BytesToHexString(table.first_key)}});
  }
  const std::string checksum = ChecksumOf(json);
  json["checksum"] = checksum;
  return Dump(json, 1) + "\n";
}

int64_t Manifest::Total(int64_t Table::* figure) const {
  int64_t total = 0;
  for (const Table& table : tables) total += table.*figure;
  return total;
}

}  // namespace ebbkv::backup
