#include "placement/keyspaces.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/coding.h"
#include "placement/names.h"

namespace ebbkv::placement {
namespace {

using kv::Keyspace;

// Clients end a keyspace's range at the next id, which has to fit in 24 bits too.
constexpr uint32_t kLastId = (1 << 24) - 2;
constexpr size_t kMaxNameBytes = 64;
constexpr std::chrono::years kMaxDefaultTtl{1000};

constexpr std::string_view kRecordPrefix = "keyspace/";
// A write that has been sent is refused or committed by then.
constexpr std::chrono::seconds kLastWriteLands{10};

// In a cluster, each change writes one of these two.
kv::Key NextIdKey() { return {Keyspace::Metadata(), "next-keyspace"}; }
kv::Key DropsKey() { return {Keyspace::Metadata(), "keyspace-drops"}; }

kv::Key RecordKey(uint32_t id) {
  std::string key(kRecordPrefix);
  AppendBigEndian(key, id);
  return {Keyspace::Metadata(), key};
}

kv::Key DroppedKey(uint32_t id) { return kv::FeedKey(absl::StrCat("dropped/", id)); }

std::string Encode(const NamedKeyspace& keyspace) {
  std::string record;
  AppendBigEndian(record, keyspace.default_ttl.value_or(Millis(0)).count());
  AppendSized(record, keyspace.name);
  return record;
}

absl::StatusOr<NamedKeyspace> Decode(const kv::Row& row) {
  ByteReader key(std::string_view(row.key).substr(kRecordPrefix.size()));
  ByteReader record(row.value);
  NamedKeyspace keyspace{.id = key.Read<uint32_t>()};
  if (const auto ttl = record.Read<int64_t>(); ttl != 0) keyspace.default_ttl = Millis(ttl);
  keyspace.name = record.ReadSized();
  if (key.ok() && record.ok()) return keyspace;
  return absl::DataLossError("the record of a keyspace is damaged; restore the data directory");
}

std::string Quoted(std::string_view name) {
  return absl::StrCat("'", absl::CHexEscape(name.substr(0, kMaxNameBytes + 1)), "'");
}

absl::Status CheckNew(std::string_view name, std::optional<Millis> default_ttl) {
  if (!IsPlainName(name, kMaxNameBytes)) {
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

Keyspaces::Keyspaces(kv::Node& node) : node_(node) {
  by_id_[0] = {0, "DEFAULT"};
  for (uint32_t id = 1; id < kFirstCreatedId; ++id) by_id_[id] = {id, absl::StrCat("redis-", id)};
}

absl::Status Keyspaces::Reload() {
  const absl::MutexLock change_lock(change_mutex_);
  return ReloadLocked();
}

absl::Status Keyspaces::ReloadLocked() {
  kv::Request peek;
  peek.commands = {kv::Get{NextIdKey()}, kv::Get{DropsKey()}};
  node_.keys().Call(peek);
  ABSL_RETURN_IF_ERROR(peek.status);
  std::string counters = absl::StrCat(peek.results[0].value, "/", peek.results[1].value);
  if (counters == counters_) return absl::OkStatus();

  kv::Request read;
  read.commands.emplace_back(
      kv::Scan{.range = Keyspace::Metadata().Range(kRecordPrefix), .with_values = true});
  node_.keys().Call(read);
  ABSL_RETURN_IF_ERROR(read.status);
  absl::btree_map<uint32_t, NamedKeyspace> stored;
  for (const kv::Row& row : read.results[0].rows) {
    ABSL_ASSIGN_OR_RETURN(const NamedKeyspace keyspace, Decode(row));
    stored[keyspace.id] = keyspace;
  }
  if (peek.results[0].found) next_id_ = ByteReader(peek.results[0].value).Read<uint32_t>();
  counters_ = std::move(counters);

  const absl::MutexLock lock(mutex_);
  for (const auto& [id, keyspace] : by_id_) {
    if (id < kFirstCreatedId) stored[id] = keyspace;
    if (!stored.contains(id) && !node_.alone()) sweep_at_[id] = node_.Now() + kLastWriteLands;
  }
  by_id_ = std::move(stored);
  loaded_ = true;
  return absl::OkStatus();
}

absl::Status Keyspaces::SweepDropped() {
  const absl::MutexLock change_lock(change_mutex_);
  const auto due =
      std::ranges::find_if(sweep_at_, [&](const auto& gone) { return gone.second <= node_.Now(); });
  if (due == sweep_at_.end()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(DeleteKeys(due->first).status());
  sweep_at_.erase(due);
  return absl::OkStatus();
}

absl::StatusOr<Time> Keyspaces::DeleteKeys(uint32_t id) {
  kv::Request write{.divisible = true};
  write.commands.emplace_back(kv::DeleteRange{Keyspace::RawV2(id).Range()});
  write.commands.emplace_back(kv::DeleteRange{Keyspace::TxnV2(id).Range()});
  node_.keys().Call(write);
  ABSL_RETURN_IF_ERROR(write.status);
  return write.now;
}

absl::StatusOr<DroppedKeyspace> Keyspaces::FindDropped(uint32_t id) const {
  kv::Request read{.commands = {kv::Get{DroppedKey(id)}}};
  node_.keys().Call(read);
  ABSL_RETURN_IF_ERROR(read.status);
  if (!read.results[0].found) return absl::NotFoundError(absl::StrCat("keyspace ", id, " is gone"));
  ByteReader record(read.results[0].value);
  const Time stored_at = read.results[0].deadline.value_or(Time()) - DroppedKeyspace::kKeptFor;
  const Time at = std::max(FromUnixMillis(record.Read<int64_t>()), stored_at);
  return DroppedKeyspace{std::string(record.rest()), at};
}

absl::Status Keyspaces::Missing(std::string_view message) const {
  return loaded_ ? absl::NotFoundError(message)
                 : absl::UnavailableError("this node has yet to hear from placement; try again");
}

absl::StatusOr<NamedKeyspace> Keyspaces::Find(uint32_t id) const {
  const absl::ReaderMutexLock lock(mutex_);
  if (const auto found = by_id_.find(id); found != by_id_.end()) return found->second;
  return Missing(absl::StrCat("keyspace ", id,
                              " does not exist, or has been dropped; connect to one "
                              "that `ebbkv keyspace list` shows"));
}

absl::StatusOr<NamedKeyspace> Keyspaces::Find(std::string_view name) const {
  const absl::ReaderMutexLock lock(mutex_);
  for (const auto& [id, keyspace] : by_id_) {
    if (keyspace.name == name) return keyspace;
  }
  return Missing(absl::StrCat(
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

absl::StatusOr<kv::Request> Keyspaces::BeginChange() {
  kv::Request watch;
  watch.commands = {kv::Watch{NextIdKey()}, kv::Watch{DropsKey()}};
  node_.keys().Call(watch);
  ABSL_RETURN_IF_ERROR(watch.status);
  ABSL_RETURN_IF_ERROR(ReloadLocked());
  return kv::Request{.guards = {*watch.results[0].guard, *watch.results[1].guard}};
}

absl::Status Keyspaces::Commit(kv::Request& change) {
  // Syncs it in every mode. Lost in a power cut, an id would be given out again.
  change.commands.emplace_back(kv::RaiseFloor());
  node_.keys().Call(change);
  if (absl::IsAborted(change.status)) {
    return absl::AbortedError("the keyspaces, or their leader, changed meanwhile; try again");
  }
  ABSL_RETURN_IF_ERROR(change.status);
  // The change stands, and a member reloads again by itself.
  ReloadLocked().IgnoreError();
  return absl::OkStatus();
}

absl::StatusOr<NamedKeyspace> Keyspaces::Create(std::string name,
                                                std::optional<Millis> default_ttl) {
  ABSL_RETURN_IF_ERROR(CheckNew(name, default_ttl));
  const absl::MutexLock change_lock(change_mutex_);
  ABSL_ASSIGN_OR_RETURN(kv::Request change, BeginChange());
  if (Find(name).ok()) {
    return absl::AlreadyExistsError(
        absl::StrCat("keyspace ", Quoted(name), " already exists; choose another name"));
  }
  if (List().size() > kMaxCreated || next_id_ > kLastId) {
    return absl::ResourceExhaustedError(absl::StrCat("the limit of ", kMaxCreated,
                                                     " keyspaces at a time, or ", kLastId,
                                                     " ever, is reached; drop or reuse one"));
  }

  NamedKeyspace keyspace{next_id_, std::move(name), default_ttl};
  std::string next_id;
  AppendBigEndian(next_id, next_id_ + 1);
  change.commands = {kv::Put{RecordKey(keyspace.id), Encode(keyspace)},
                     kv::Put{NextIdKey(), next_id}};
  ABSL_RETURN_IF_ERROR(Commit(change));
  return keyspace;
}

absl::Status Keyspaces::CheckNoTransactions(std::string_view name) {
  ABSL_ASSIGN_OR_RETURN(const NamedKeyspace keyspace, Find(name));
  // A committed key may still be only a lock, but then its primary is here.
  kv::Request look{
      .commands = {kv::Scan{.range = Keyspace::TxnV2(keyspace.id).Range(), .limit = 1}},
      .divisible = true};
  node_.keys().Call(look);
  if (!look.status.ok() || look.results[0].rows.empty()) return look.status;
  return absl::FailedPreconditionError(
      absl::StrCat("keyspace ", Quoted(name),
                   " has keys or old versions of transactions; add --yes to delete them with it"));
}

absl::Status Keyspaces::Drop(std::string_view name) {
  const absl::MutexLock change_lock(change_mutex_);
  ABSL_ASSIGN_OR_RETURN(kv::Request change, BeginChange());
  ABSL_ASSIGN_OR_RETURN(const NamedKeyspace keyspace, Find(name));
  if (keyspace.id < kFirstCreatedId) {
    return absl::FailedPreconditionError(absl::StrCat(
        "keyspace ", Quoted(name), " is built in and cannot be dropped; delete its keys instead"));
  }

  // A full disk takes only deletes, and a node alone needs no count to learn of its own drop.
  change.commands.emplace_back(kv::Erase{RecordKey(keyspace.id)});
  Time dropped_at;
  if (node_.alone()) {
    change.commands.emplace_back(kv::DeleteRange{Keyspace::RawV2(keyspace.id).Range()});
    change.commands.emplace_back(kv::DeleteRange{Keyspace::TxnV2(keyspace.id).Range()});
    counters_.clear();
  } else {
    // The keys go first: if that fails, there is still a name to drop.
    ABSL_ASSIGN_OR_RETURN(dropped_at, DeleteKeys(keyspace.id));
    change.commands.emplace_back(kv::Increment{DropsKey(), 1});
  }
  // This node may hold no region that has heard of the feeds.
  if (!node_.alone() || !node_.store().feed_terms()->scopes.empty()) {
    std::string record;
    AppendBigEndian(record, ToUnixMillis(dropped_at));
    change.commands.emplace_back(kv::Put{DroppedKey(keyspace.id), record + keyspace.name,
                                         kv::Expiry::After(DroppedKeyspace::kKeptFor)});
  }
  absl::Status status = Commit(change);
  if (status.ok() || node_.alone()) return status;
  return absl::AbortedError(absl::StrCat("the keys of ", Quoted(name),
                                         " are deleted, but its name may remain; drop it again"));
}

absl::StatusOr<std::vector<std::string>> NameStrayKeyspaces(storage::Store& store) {
  uint32_t next_id = Keyspace::kFirstCreatedId;
  const std::string next_id_key = NextIdKey().stored;
  ABSL_RETURN_IF_ERROR(store.Read(std::array<std::string_view, 1>{next_id_key},
                                  [&](size_t, const storage::Record& record) {
                                    next_id = ByteReader(record.value).Read<uint32_t>();
                                  }));
  std::set<uint32_t> strays;
  for (const auto with_id : {Keyspace::RawV2, Keyspace::TxnV2}) {
    KeyRange rest{with_id(next_id).Range().begin, with_id(kLastId).Range().end};
    while (!rest.empty()) {
      std::optional<uint32_t> id;
      ABSL_RETURN_IF_ERROR(store.Walk(rest, [&](std::string_view key, const storage::Record&) {
        id = Keyspace::IdOf(key);
        return false;
      }));
      if (!id) continue;
      strays.insert(*id);
      rest.begin = with_id(*id).Range().end;
    }
  }
  std::vector<std::string> names;
  storage::Entry entry;
  for (const uint32_t id : strays) {
    using Kind = storage::Effect::Kind;
    names.push_back(absl::StrCat("recovered-", id));
    entry.effects.push_back({Kind::kPut, RecordKey(id).stored, Encode({id, names.back()})});
    entry.effects.push_back({Kind::kPut, next_id_key});
    AppendBigEndian(entry.effects.back().value, id + 1);
  }
  ABSL_RETURN_IF_ERROR(store.ApplyCommitted(entry, {}, /*sync=*/false));
  return names;
}

}  // namespace ebbkv::placement
