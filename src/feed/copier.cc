#include "feed/copier.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "bulk/target.h"
#include "changes/standby.h"
#include "feed/decoder.h"

namespace ebbkv::feed {
namespace {

constexpr size_t kFullApplicationBytes = kMiB;

}  // namespace

absl::StatusOr<std::vector<kv::Keyspace>> ListKeyspaces(bulk::Cluster& cluster) {
  ABSL_ASSIGN_OR_RETURN(const auto list,
                        cluster.Ask<v1::KeyspaceList>("Admin/ListKeyspaces", v1::Empty()));
  std::vector<uint32_t> created(list.keyspaces_size());
  std::ranges::transform(list.keyspaces(), created.begin(), &v1::Keyspace::id);
  return kv::Keyspace::All(created);
}

Copier::Copier(bulk::Cluster& target, bulk::Cluster* source, const v1::Writer* writer)
    : target_(target), source_(source), window_(target.Now(), changes::Standby::kLease) {
  if (writer != nullptr) *application_.mutable_writer() = *writer;
}

absl::StatusOr<uint32_t> Copier::FindOrCreate(const std::string& name) {
  absl::StatusOr<bulk::Target> found = bulk::Target::Find(target_, name);
  if (absl::IsNotFound(found.status())) {
    std::optional<Millis> default_ttl;
    if (source_ != nullptr) {
      const absl::StatusOr<bulk::Target> model = bulk::Target::Find(*source_, name);
      if (!absl::IsNotFound(model.status())) ABSL_RETURN_IF_ERROR(model.status());
      if (model.ok()) default_ttl = model->default_ttl;
    }
    ABSL_RETURN_IF_ERROR(bulk::EnsureKeyspace(target_, name, default_ttl));
    found = bulk::Target::Find(target_, name);
  }
  ABSL_RETURN_IF_ERROR(found.status());
  return *kv::Keyspace::IdOf(found->keyspace.StoredKey(""));
}

absl::StatusOr<kv::Keyspace> Copier::KeyspaceOf(const Event& event) {
  const std::string& name = event.keyspace();
  if (const std::optional<kv::Keyspace> of_v1 = FindInApiV1(name)) {
    return event.transactional() ? kv::Keyspace::TxnV1() : *of_v1;
  }
  if (!ids_.contains(name)) {
    ABSL_ASSIGN_OR_RETURN(const uint32_t id, FindOrCreate(name));
    ids_[name] = id;
  }
  return (event.transactional() ? kv::Keyspace::TxnV2 : kv::Keyspace::RawV2)(ids_[name]);
}

absl::Status Copier::Write(const Event& event) {
  using enum kv::Change::Kind;
  if (event.type() == Event::SNAPSHOT && application_.writer().as_standby()) return Clear();
  if (!HasKey(event) && event.type() != Event::DELETE_RANGE) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const kv::Keyspace keyspace, KeyspaceOf(event));
  const std::string key = keyspace.StoredKey(event.key());
  if (event.type() == Event::DELETE_RANGE) {
    return Add({kDeleteRange, key,
                event.has_end() ? keyspace.StoredKey(event.end()) : keyspace.Range().end});
  }
  if (event.type() != Event::PUT) return Add({kDelete, key});
  return Add({kPut, key, event.value(),
              event.has_deadline_ms() ? FromUnixMillis(event.deadline_ms()) : Deadline()});
}

// A standby has only the keys of its feed, though an earlier run may have had another prefix.
absl::Status Copier::Clear() {
  ABSL_ASSIGN_OR_RETURN(const std::vector<kv::Keyspace> keyspaces, ListKeyspaces(target_));
  for (const kv::Keyspace& keyspace : keyspaces) {
    const KeyRange all = keyspace.Range();
    ABSL_RETURN_IF_ERROR(Add({kv::Change::Kind::kDeleteRange, all.begin, all.end}));
    // Each goes to all the regions of its keyspace, within one lease.
    ABSL_RETURN_IF_ERROR(Flush());
  }
  return absl::OkStatus();
}

absl::Status Copier::Add(const kv::Change& change) {
  change.AppendTo(*application_.mutable_changes());
  return application_.changes().size() >= kFullApplicationBytes ? Flush() : absl::OkStatus();
}

absl::Status Copier::Flush() {
  if (application_.changes().empty()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(target_.Retry("", std::bind_front(&Copier::Attempt, this)));
  application_.clear_changes();
  return absl::OkStatus();
}

absl::Status Copier::Attempt(const bulk::Route& route) {
  return window_.Attempt([&](Time expires) -> absl::Status {
    application_.set_expires_ms(ToUnixMillis(expires));
    v1::StandbyTime now;
    ABSL_RETURN_IF_ERROR(target_.Call(route, "Standby/Apply", application_, now));
    window_.Tell(FromUnixMillis(now.ms()));
    return absl::OkStatus();
  });
}

}  // namespace ebbkv::feed
