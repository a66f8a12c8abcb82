#include "bulk/target.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace ebbkv::bulk {

absl::StatusOr<Target> Target::Find(Cluster& cluster, const std::string& name) {
  if (name.empty() || name == kv::Keyspace::kNameOfApiV1) return Target();
  for (uint32_t id = 1; id < kv::Keyspace::kFirstCreatedId; ++id) {
    if (name == absl::StrCat("redis-", id)) return Target{kv::Keyspace::RawV2(id)};
  }
  ABSL_ASSIGN_OR_RETURN(const auto list,
                        cluster.Ask<v1::KeyspaceList>("Admin/ListKeyspaces", v1::Empty()));
  const auto found = std::ranges::find(list.keyspaces(), name, &v1::Keyspace::name);
  if (found == list.keyspaces().end()) {
    return absl::NotFoundError(
        absl::StrCat("there is no keyspace '", name, "'; see `ebbkv keyspace list`, or create it"));
  }
  return Target{kv::Keyspace::RawV2(found->id()), DefaultTtlOf(*found)};
}

std::optional<Millis> DefaultTtlOf(const v1::Keyspace& keyspace) {
  if (!keyspace.has_default_ttl_ms()) return std::nullopt;
  return Millis(keyspace.default_ttl_ms());
}

absl::Status EnsureKeyspace(Cluster& cluster, const std::string& name,
                            std::optional<Millis> default_ttl) {
  v1::Keyspace request;
  request.set_name(name);
  if (default_ttl) request.set_default_ttl_ms(default_ttl->count());
  const absl::Status status = cluster.Ask<v1::Keyspace>("Admin/CreateKeyspace", request).status();
  return absl::IsAlreadyExists(status) ? absl::OkStatus() : status;
}

absl::Status ReadPages(Cluster& cluster, v1::ReadRequest request,
                       absl::FunctionRef<absl::Status(v1::Page&)> visit) {
  while (true) {
    const std::string_view place = kv::Keyspace::PlaceOf(request.range().begin());
    ABSL_ASSIGN_OR_RETURN(auto page, cluster.Ask<v1::Page>("Bulk/Read", request, place));
    ABSL_RETURN_IF_ERROR(visit(page));
    if (!page.has_resume()) return absl::OkStatus();
    request.mutable_range()->set_begin(page.resume());
  }
}

v1::Range ToMessage(const KeyRange& range) {
  v1::Range message;
  message.set_begin(range.begin);
  message.set_end(range.end);
  return message;
}

}  // namespace ebbkv::bulk
