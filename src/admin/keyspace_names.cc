#include "admin/keyspace_names.h"

#include <array>
#include <utility>

#include "absl/status/status_macros.h"

namespace ebbkv::admin {
namespace {

using kv::Keyspace;

constexpr uint32_t kLastRedisDatabase = 15;

std::array<std::pair<std::string_view, Keyspace>, 3> OfApiV1() {
  return {{{kDefaultKeyspace, Keyspace::RawV1()},
           {"v1.lock", Keyspace::RawV1Lock()},
           {"v1.write", Keyspace::RawV1Write()}}};
}

storage::KeyspaceTag TagOf(const Keyspace& keyspace) {
  return storage::TagOf(keyspace.StoredKey(""));
}

}  // namespace

std::vector<std::string> KeyspaceNames(const placement::Keyspaces& keyspaces) {
  std::vector<std::string> names;
  for (const auto& [name, keyspace] : OfApiV1()) names.emplace_back(name);
  for (const placement::NamedKeyspace& keyspace : keyspaces.List()) names.push_back(keyspace.name);
  for (uint32_t id = 1; id <= kLastRedisDatabase; ++id) {
    if (const auto database = keyspaces.Find(id); database.ok()) names.push_back(database->name);
  }
  return names;
}

absl::StatusOr<Keyspace> FindKeyspace(const placement::Keyspaces& keyspaces,
                                      std::string_view name) {
  for (const auto& [known, keyspace] : OfApiV1()) {
    if (known == name) return keyspace;
  }
  ABSL_ASSIGN_OR_RETURN(const placement::NamedKeyspace named, keyspaces.Find(name));
  return Keyspace::RawV2(named.id);
}

std::string NameOf(const placement::Keyspaces& keyspaces, storage::KeyspaceTag tag) {
  for (const auto& [name, keyspace] : OfApiV1()) {
    if (TagOf(keyspace) == tag) return std::string(name);
  }
  if (tag == TagOf(Keyspace::Metadata()) || tag == TagOf(Keyspace::Receipts())) return "(metadata)";
  if (tag == TagOf(Keyspace::TxnV1())) return "(transactions)";
  if (tag == storage::TagOf({&storage::kTermsClass, 1})) return "(feeds)";
  const std::string key_class(1, static_cast<char>(std::to_underlying(tag) >> 56));
  if (Keyspace::IsLock(key_class) || Keyspace::IsDecision(key_class)) return "(locks)";
  const uint32_t id = std::to_underlying(tag) >> 24 & 0xffffff;
  if (tag != TagOf(Keyspace::RawV2(id))) return "(other)";
  const auto named = keyspaces.Find(id);
  if (named.ok()) return named->name;
  return absl::IsNotFound(named.status()) ? "(dropped)" : "(other)";
}

}  // namespace ebbkv::admin
