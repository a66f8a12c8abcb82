// The operations on keys, which only read.

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "admin/api.h"
#include "admin/arguments.h"
#include "admin/json.h"
#include "admin/keyspace_names.h"

namespace ebbkv::admin {
namespace {

constexpr int64_t kMaxPageKeys = 1000;
constexpr size_t kPreviewBytes = 256;
// A page ends early after this, as it may pass any number of expired keys or large values.
constexpr std::chrono::seconds kMaxPageTime{1};

Json EntryJson(const kv::Row& row, Time now, size_t max_value_bytes) {
  return {{"key", absl::Base64Escape(row.key)},
          {"value", absl::Base64Escape(std::string_view(row.value).substr(0, max_value_bytes))},
          {"value_bytes", row.value.size()},
          {"ttl_ms", row.deadline ? Json((*row.deadline - now).count()) : Json()}};
}

absl::StatusOr<kv::Keyspace> KeyspaceIn(const Call& call, const Arguments& arguments) {
  return FindKeyspace(call.keyspaces, arguments.Text("keyspace", kDefaultKeyspace));
}

}  // namespace

Answer ListKeyspaces(const Call& call) {
  ABSL_RETURN_IF_ERROR(Arguments::Of(call.request, {}).status());
  Json list = Json::array();
  for (const std::string& name : KeyspaceNames(call.keyspaces)) {
    const auto keyspace = FindKeyspace(call.keyspaces, name);
    if (!keyspace.ok()) continue;  // It has just been dropped.
    list.push_back(
        {{"name", name}, {"prefix", absl::Base64Escape(keyspace->StoredKey("").substr(1))}});
  }
  return Dump({{"keyspaces", std::move(list)}});
}

Answer ScanKeys(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const auto arguments,
                        Arguments::Of(call.request, {"keyspace", "prefix", "from", "limit"}));
  ABSL_ASSIGN_OR_RETURN(const kv::Keyspace keyspace, KeyspaceIn(call, arguments));
  ABSL_ASSIGN_OR_RETURN(const auto prefix, arguments.Bytes("prefix"));
  ABSL_ASSIGN_OR_RETURN(auto next, arguments.Bytes("from"));
  ABSL_ASSIGN_OR_RETURN(const int64_t limit, arguments.Number("limit", 1, kMaxPageKeys, 50));

  KeyRange range = keyspace.Range(prefix.value_or(""));
  const auto end_by = std::chrono::steady_clock::now() + kMaxPageTime;
  Json entries = Json::array();
  do {
    range.begin = std::clamp(keyspace.StoredKey(next.value_or("")), range.begin, range.end);
    kv::Request read{.commands = {kv::Scan{.range = range,
                                           .limit = limit - std::ssize(entries),
                                           .max_bytes = kMiB,
                                           .with_values = true,
                                           .brief = true}},
                     .divisible = true};
    call.reporter.node().keys().Call(read);
    ABSL_RETURN_IF_ERROR(read.status);
    for (const kv::Row& row : read.results[0].rows) {
      entries.push_back(EntryJson(row, read.now, kPreviewBytes));
    }
    next = std::move(read.results[0].resume);
  } while (next && std::ssize(entries) < limit && std::chrono::steady_clock::now() < end_by);
  return Dump(
      {{"entries", std::move(entries)}, {"next", next ? Json(absl::Base64Escape(*next)) : Json()}});
}

Answer GetKey(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const auto arguments,
                        Arguments::Of(call.request, {"keyspace", "key", "max_value_bytes"}));
  ABSL_ASSIGN_OR_RETURN(const kv::Keyspace keyspace, KeyspaceIn(call, arguments));
  ABSL_ASSIGN_OR_RETURN(const auto key, arguments.Bytes("key"));
  ABSL_ASSIGN_OR_RETURN(const int64_t max_value_bytes,
                        arguments.Number("max_value_bytes", 0, kMaxValueBytes, kMaxValueBytes));
  if (!key) return absl::InvalidArgumentError("no key is given; give `key`, in base64");

  kv::Request read{.commands = {kv::Get{{keyspace, *key}}}};
  call.reporter.node().keys().Call(read);
  ABSL_RETURN_IF_ERROR(read.status);
  kv::Result& result = read.results[0];
  if (!result.found) return absl::NotFoundError("there is no such key; it may have expired");
  return Dump(
      EntryJson({*key, std::move(result.value), result.deadline}, read.now, max_value_bytes));
}

}  // namespace ebbkv::admin
