#include <nlohmann/json.hpp>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/output.h"
#include "cli/session.h"
#include "client/admin.h"

// `keyspace create`, `list` and `drop`.
namespace ebbkv::cli {
namespace {

std::optional<Millis> DefaultTtl(const v1::Keyspace& keyspace) {
  if (!keyspace.has_default_ttl_ms()) return std::nullopt;
  return Millis(keyspace.default_ttl_ms());
}

Json KeyspaceJson(const v1::Keyspace& keyspace) {
  return {{"name", keyspace.name()},
          {"id", keyspace.id()},
          {"default_ttl_ms", TtlJson(DefaultTtl(keyspace))}};
}

absl::Status CheckEmpty(client::Connection& connection, const std::string& name) {
  ABSL_ASSIGN_OR_RETURN(const auto keys, client::RawKv::Open(connection, name));
  return keys.Scan({.keys_only = true, .limit = 1}, [&](std::string_view, std::string_view) {
    return absl::FailedPreconditionError(
        absl::StrCat("keyspace '", name, "' has keys; add --yes to delete them with it"));
  });
}

}  // namespace

absl::Status CreateKeyspace(const KeyspaceFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, Connect(flags));
  ABSL_ASSIGN_OR_RETURN(const auto keyspace,
                        client::CreateKeyspace(*connection, flags.name, flags.default_ttl));
  if (flags.json) return PrintJson(KeyspaceJson(keyspace));
  return PrintLine(absl::StrCat("Created keyspace ", keyspace.name(), " with id ", keyspace.id()));
}

absl::Status ListKeyspaces(const KeyspaceFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, Connect(flags));
  ABSL_ASSIGN_OR_RETURN(const auto list, client::ListKeyspaces(*connection));
  Json json;
  std::string table = absl::StrFormat("%-10s%-14s%s", "ID", "DEFAULT TTL", "NAME");
  for (const v1::Keyspace& keyspace : list.keyspaces()) {
    json.push_back(KeyspaceJson(keyspace));
    absl::StrAppendFormat(&table, "\n%-10d%-14s%s", keyspace.id(), TtlText(DefaultTtl(keyspace)),
                          keyspace.name());
  }
  return flags.json ? PrintJson(json) : PrintLine(table);
}

absl::Status DropKeyspace(const KeyspaceFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, Connect(flags));
  if (!flags.yes) ABSL_RETURN_IF_ERROR(CheckEmpty(*connection, flags.name));
  ABSL_RETURN_IF_ERROR(
      client::DropKeyspace(*connection, flags.name, /*spare_transactions=*/!flags.yes));
  return PrintOk(flags);
}

}  // namespace ebbkv::cli
