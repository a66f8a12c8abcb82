#include "bulk/verifier.h"

#include <algorithm>

#include "bulk/target.h"
#include "kv/key.h"
#include "storage/digest.h"
#include "storage/table_file.h"

namespace ebbkv::bulk {
namespace {

constexpr size_t kKeysPerLookup = 1024;

bool HasEndedBy(const Row& row, int64_t unix_millis) {
  return HasPassed(storage::EndOf(row.key, row.record), FromUnixMillis(unix_millis));
}

// `page` has what the cluster has of `rows`.
absl::Status ComparePage(Rows rows, const v1::Page& page, Differences& differences) {
  const auto pass_missing = [&](size_t count) {
    for (const Row& row : rows.first(count)) {
      if (!HasEndedBy(row, page.now_ms())) differences.Add(row.key);
    }
    rows = rows.subspan(count);
  };
  const auto compare = [&](std::string_view key, const storage::Record& record) {
    pass_missing(RowsBefore(rows, key).size());
    if (rows.empty()) return absl::InternalError("a node sent a key unasked; report this");
    if (storage::HashOf(key, record) != rows.front().hash) differences.Add(rows.front().key);
    rows = rows.subspan(1);
    return absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(storage::ReadTable(page.table(), compare));
  pass_missing(rows.size());
  return absl::OkStatus();
}

absl::Status CompareOneByOne(Cluster& cluster, Rows rest, Differences& differences) {
  while (!rest.empty()) {
    Rows some = rest.first(std::min(rest.size(), kKeysPerLookup));
    v1::Keys keys;
    for (const Row& row : some) keys.add_keys(row.key);
    ABSL_ASSIGN_OR_RETURN(
        const auto page,
        cluster.Ask<v1::Page>("Bulk/Lookup", keys, kv::Keyspace::PlaceOf(some.front().key)));
    if (page.has_resume()) some = RowsBefore(some, page.resume());
    ABSL_RETURN_IF_ERROR(ComparePage(some, page, differences));
    rest = rest.subspan(some.size());
  }
  return absl::OkStatus();
}

}  // namespace

bool Matches(Rows rows, const v1::DigestReply& digest) {
  int64_t keys = 0;
  uint64_t sum = 0;
  for (const Row& row : rows) {
    if (HasEndedBy(row, digest.at_ms())) continue;
    ++keys;
    sum += row.hash;
  }
  return digest.complete() && keys == digest.keys() && sum == digest.sum();
}

void Differences::Add(const Differences& other) {
  if (other.count > 0 && (count == 0 || other.first_key < first_key)) first_key = other.first_key;
  count += other.count;
}

absl::StatusOr<Differences> Verify(Cluster& cluster, Rows rows) {
  Differences differences;
  while (!rows.empty()) {
    Rows part;
    v1::DigestReply digest;
    const auto ask = [&](const Route& route) {
      part = RowsIn(rows, route);
      v1::DigestRequest request;
      *request.mutable_range() =
          ToMessage({std::string(part.front().key), Successor(part.back().key)});
      request.set_limit(std::ssize(part) + 1);
      return cluster.Call(route, "Bulk/Digest", request, digest);
    };
    ABSL_RETURN_IF_ERROR(cluster.Retry(kv::Keyspace::PlaceOf(rows.front().key), ask));
    if (!Matches(part, digest)) ABSL_RETURN_IF_ERROR(CompareOneByOne(cluster, part, differences));
    rows = rows.subspan(part.size());
  }
  return differences;
}

}  // namespace ebbkv::bulk
