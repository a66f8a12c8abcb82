#include "placement/keyspaces.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/coding.h"

namespace ebbkv::placement {
namespace {

using kv::Keyspace;

// Clients end a keyspace's range at the next id, which has to fit in 24 bits too.
constexpr uint32_t kLastId = (1 << 24) - 2;
constexpr size_t kMaxNameBytes = 64;
constexpr std::chrono::years kMaxDefaultTtl{1000};

constexpr std::string_view kRecordPrefix = "keyspace/";
constexpr std::string_view kNextIdKey = "next-keyspace";

kv::Key RecordKey(uint32_t id) {
  std::string key(kRecordPrefix);
  AppendBigEndian(key, id);
  return {Keyspace::Metadata(), key};
}

std::string Encode(const NamedKeyspace& keyspace) {
  std::string record;
  AppendBigEndian(record, keyspace.default_ttl.value_or(Millis(0)).count());
  AppendBigEndian(record, static_cast<uint32_t>(keyspace.name.size()));
  return record + keyspace.name;
}

absl::StatusOr<NamedKeyspace> Decode(const kv::Row& row) {
  ByteReader key(std::string_view(row.key).substr(kRecordPrefix.size()));
  ByteReader record(row.value);
  NamedKeyspace keyspace{.id = key.Read<uint32_t>()};
  if (const auto ttl = record.Read<int64_t>(); ttl != 0) keyspace.default_ttl = Millis(ttl);
  keyspace.name = record.ReadBytes(record.Read<uint32_t>());
  if (key.ok() && record.ok()) return keyspace;
  return absl::DataLossError("the record of a keyspace is damaged; restore the data directory");
}

std::string Quoted(std::string_view name) {
  return absl::StrCat("'", absl::CHexEscape(name.substr(0, kMaxNameBytes + 1)), "'");
}

absl::Status CheckNew(std::string_view name, std::optional<Millis> default_ttl) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  if (name.empty() || name.size() > kMaxNameBytes || !std::ranges::all_of(name, allowed)) {
    return absl::InvalidArgumentError(absl::StrCat(Quoted(name),
                                                   " is not a keyspace name; use 1 to ",
                                                   kMaxNameBytes, " letters, digits, - and _"));
  }
  if (default_ttl && (*default_ttl < Millis(1) || *default_ttl > kMaxDefaultTtl)) {
    return absl::InvalidArgumentError(
        "the default TTL is out of range; give 1ms to 1000 years, or none for permanent keys");
  }
  return absl::OkStatus();
}

}  // namespace

Keyspaces::Keyspaces(kv::Region& region) : region_(region) {
  by_id_[0] = {0, "DEFAULT"};
  for (uint32_t id = 1; id < kFirstCreatedId; ++id) by_id_[id] = {id, absl::StrCat("redis-", id)};
}

absl::StatusOr<std::unique_ptr<Keyspaces>> Keyspaces::Load(kv::Region& region) {
  kv::Request read;
  read.commands.emplace_back(kv::Scan{.range = Keyspace::Metadata().Range(), .with_values = true});
  region.Call(read);
  ABSL_RETURN_IF_ERROR(read.status);

  std::unique_ptr<Keyspaces> keyspaces(new Keyspaces(region));
  const absl::MutexLock change_lock(keyspaces->change_mutex_);
  const absl::MutexLock lock(keyspaces->mutex_);
  for (const kv::Row& row : read.results[0].rows) {
    if (row.key == kNextIdKey) keyspaces->next_id_ = ByteReader(row.value).Read<uint32_t>();
    if (!row.key.starts_with(kRecordPrefix)) continue;
    ABSL_ASSIGN_OR_RETURN(const NamedKeyspace keyspace, Decode(row));
    keyspaces->by_id_[keyspace.id] = keyspace;
  }
  return keyspaces;
}

absl::StatusOr<NamedKeyspace> Keyspaces::Find(uint32_t id) const {
  const absl::ReaderMutexLock lock(mutex_);
  if (const auto found = by_id_.find(id); found != by_id_.end()) return found->second;
  return absl::NotFoundError(absl::StrCat("keyspace ", id,
                                          " does not exist, or has been dropped; connect to one "
                                          "that `ebbkv keyspace list` shows"));
}

absl::StatusOr<NamedKeyspace> Keyspaces::Find(std::string_view name) const {
  const absl::ReaderMutexLock lock(mutex_);
  for (const auto& [id, keyspace] : by_id_) {
    if (keyspace.name == name) return keyspace;
  }
  return absl::NotFoundError(absl::StrCat(
      "keyspace ", Quoted(name),
      " does not exist; see `ebbkv keyspace list`, or make it with `ebbkv keyspace create`"));
}

std::vector<NamedKeyspace> Keyspaces::List() const {
  const absl::ReaderMutexLock lock(mutex_);
  std::vector<NamedKeyspace> listed;
  for (const auto& [id, keyspace] : by_id_) {
    if (id == 0 || id >= kFirstCreatedId) listed.push_back(keyspace);
  }
  return listed;
}

void Keyspaces::GuardWrite(uint32_t id, kv::Request& write) {
  if (id >= kFirstCreatedId) write.guards.push_back(kv::Guard::Exists(RecordKey(id)));
}

absl::StatusOr<NamedKeyspace> Keyspaces::Create(std::string name,
                                                std::optional<Millis> default_ttl) {
  ABSL_RETURN_IF_ERROR(CheckNew(name, default_ttl));
  const absl::MutexLock change_lock(change_mutex_);
  if (Find(name).ok()) {
    return absl::AlreadyExistsError(
        absl::StrCat("keyspace ", Quoted(name), " already exists; choose another name"));
  }
  if (List().size() > kMaxCreated || next_id_ > kLastId) {
    return absl::ResourceExhaustedError(absl::StrCat("the limit of ", kMaxCreated,
                                                     " keyspaces at a time, or ", kLastId,
                                                     " ever, is reached; drop or reuse one"));
  }

  const NamedKeyspace keyspace{next_id_++, std::move(name), default_ttl};
  std::string next_id;
  AppendBigEndian(next_id, next_id_);
  kv::Request write;
  write.commands.emplace_back(kv::Put{RecordKey(keyspace.id), Encode(keyspace)});
  write.commands.emplace_back(kv::Put{{Keyspace::Metadata(), kNextIdKey}, next_id});
  // Syncs it in every mode. Lost in a power cut, its id would be given out again.
  write.commands.emplace_back(kv::RaiseFloor());
  region_.Call(write);
  ABSL_RETURN_IF_ERROR(write.status);

  const absl::MutexLock lock(mutex_);
  return by_id_[keyspace.id] = keyspace;
}

absl::Status Keyspaces::Drop(std::string_view name) {
  const absl::MutexLock change_lock(change_mutex_);
  ABSL_ASSIGN_OR_RETURN(const NamedKeyspace keyspace, Find(name));
  if (keyspace.id < kFirstCreatedId) {
    return absl::FailedPreconditionError(absl::StrCat(
        "keyspace ", Quoted(name), " is built in and cannot be dropped; delete its keys instead"));
  }

  kv::Request write;
  write.commands.emplace_back(kv::Erase{RecordKey(keyspace.id)});
  write.commands.emplace_back(kv::DeleteRange{Keyspace::RawV2(keyspace.id).Range()});
  write.commands.emplace_back(kv::RaiseFloor());
  region_.Call(write);
  ABSL_RETURN_IF_ERROR(write.status);

  const absl::MutexLock lock(mutex_);
  by_id_.erase(keyspace.id);
  return absl::OkStatus();
}

}  // namespace ebbkv::placement
