#include "admin/syncs.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "admin/sync_status.h"

namespace ebbkv::admin {
namespace {

// For the difference between the nodes' times.
constexpr Millis kTakeoverMargin{500};
constexpr int kMaxSyncSwaps = 16;
constexpr std::chrono::minutes kRecallFor{1};

kv::Key SyncKey(std::string_view name) {
  return {kv::Keyspace::Metadata(), absl::StrCat("sync/", name)};
}
kv::Key RulesKey(std::string_view name) {
  return {kv::Keyspace::Metadata(), absl::StrCat("sync-rules/", name)};
}
std::string TablesPrefix(std::string_view name) { return absl::StrCat("sync-table/", name, "/"); }

absl::Status NoSync(std::string_view name) {
  return absl::NotFoundError(absl::StrCat("there is no sync '", name, "'; see `ebbkv sync list`"));
}

absl::Status ParseRecord(std::string_view bytes, google::protobuf::Message& record) {
  if (record.ParseFromString(bytes)) return absl::OkStatus();
  return absl::DataLossError("the record of a sync is damaged; restore the data directory");
}

bool IsTaken(const v1::Sync& sync) {
  return sync.owner() != 0 && sync.now_ms() < sync.lease_end_ms() + kTakeoverMargin.count();
}

// Changes the record, which has no name if there is none, and adds the commands that store it.
using SyncChange = absl::FunctionRef<absl::Status(v1::Sync&, kv::Request& write)>;

absl::StatusOr<v1::Sync> ChangeSync(kv::Gateway& keys, const std::string& name, SyncChange change) {
  ABSL_RETURN_IF_ERROR(CheckSyncName(name));
  for (int attempt = 0; attempt < kMaxSyncSwaps; ++attempt) {
    kv::Request read{.commands = {kv::Get{SyncKey(name)}, kv::Watch{SyncKey(name)}}};
    keys.Call(read);
    ABSL_RETURN_IF_ERROR(read.status);
    v1::Sync sync;
    ABSL_RETURN_IF_ERROR(ParseRecord(read.results[0].value, sync));
    sync.set_now_ms(ToUnixMillis(read.now));
    kv::Request write{.guards = {*read.results[1].guard}};
    ABSL_RETURN_IF_ERROR(change(sync, write));
    if (write.commands.empty()) return sync;
    // It syncs, in every mode, the rows that a checkpoint has passed.
    write.commands.emplace_back(kv::RaiseFloor());
    keys.Call(write);
    if (absl::IsAborted(write.status)) continue;
    ABSL_RETURN_IF_ERROR(write.status);
    return sync;
  }
  return absl::AbortedError("others keep changing the sync; try again");
}

void Store(v1::Sync sync, kv::Request& write) {
  sync.clear_now_ms();
  write.commands.emplace_back(kv::Put{SyncKey(sync.name()), sync.SerializeAsString()});
}

void Renew(int64_t lease_ms, v1::Sync& sync) {
  sync.set_heard_ms(sync.now_ms());
  sync.set_lease_end_ms(std::max(sync.lease_end_ms(), sync.now_ms() + lease_ms));
  if (lease_ms == 0) sync.clear_owner();
}

kv::Command StoreTable(std::string_view sync, const v1::SyncTable& table) {
  const std::string_view nul("\0", 1);
  kv::Key key(kv::Keyspace::Metadata(), absl::StrCat(TablesPrefix(sync), table.source(), nul,
                                                     table.database(), nul, table.table()));
  if (table.state() == v1::SyncTable::FORGOTTEN) return kv::Erase{std::move(key)};
  return kv::Put{std::move(key), table.SerializeAsString()};
}

}  // namespace

absl::StatusOr<v1::Sync> Syncs::Claim(const v1::SyncReport& claim) {
  const v1::Sync& asked = claim.sync();
  return ChangeSync(keys_, asked.name(), [&](v1::Sync& sync, kv::Request& write) -> absl::Status {
    if (sync.name().empty()) {
      ABSL_ASSIGN_OR_RETURN(const v1::SyncList all, List());
      if (all.syncs_size() >= kMaxSyncs) {
        return absl::InvalidArgumentError(absl::StrCat(
            "the cluster has its limit of ", kMaxSyncs,
            " syncs; remove one with `ebbkv sync remove`, or give one several sources"));
      }
      sync.set_name(asked.name());
      sync.set_keyspace(asked.keyspace());
    }
    if (sync.keyspace() != asked.keyspace()) {
      return absl::InvalidArgumentError(
          absl::StrCat("sync ", sync.name(), " writes to keyspace ", sync.keyspace(),
                       "; name that with --keyspace, or give this one another --name"));
    }
    if (sync.owner() != asked.owner() && IsTaken(sync)) return absl::OkStatus();
    if (sync.owner() != asked.owner()) sync.clear_sequence();
    sync.set_owner(asked.owner());
    sync.set_process(asked.process());
    sync.clear_error();
    Renew(claim.lease_ms(), sync);
    Store(sync, write);
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::Sync> Syncs::Report(const v1::SyncReport& report) {
  const v1::Sync& told = report.sync();
  return ChangeSync(keys_, told.name(), [&](v1::Sync& sync, kv::Request& write) {
    if (sync.owner() != told.owner()) {
      return absl::FailedPreconditionError(
          absl::StrCat("another process has taken sync ", told.name(), " over, or removed it"));
    }
    if (told.sequence() <= sync.sequence()) return absl::AbortedError("the report is out of date");
    sync.set_sequence(told.sequence());
    sync.set_idle(told.idle());
    sync.set_error(told.error());
    *sync.mutable_sources() = told.sources();
    Renew(report.lease_ms(), sync);
    Store(sync, write);
    for (const v1::SyncTable& table : report.tables()) {
      write.commands.push_back(StoreTable(sync.name(), table));
    }
    if (report.has_rules()) {
      write.commands.emplace_back(
          kv::Put{RulesKey(sync.name()), report.rules().SerializeAsString()});
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::SyncList> Syncs::List() {
  kv::Request read{.commands = {kv::Scan{.range = KeyRange::WithPrefix(SyncKey("").stored),
                                         .with_values = true}}};
  keys_.Call(read);
  ABSL_RETURN_IF_ERROR(read.status);
  v1::SyncList list;
  for (const kv::Row& row : read.results.front().rows) {
    v1::Sync& sync = *list.add_syncs();
    ABSL_RETURN_IF_ERROR(ParseRecord(row.value, sync));
    sync.set_now_ms(ToUnixMillis(read.now));
  }
  return list;
}

absl::StatusOr<v1::SyncTables> Syncs::ListTables(const v1::SyncTablesRequest& request) {
  ABSL_RETURN_IF_ERROR(CheckSyncName(request.name()));
  const std::string prefix = TablesPrefix(request.name());
  kv::Scan scan{
      .range = kv::Keyspace::Metadata().Range(prefix), .max_bytes = kMiB, .with_values = true};
  scan.range.begin += request.after();
  if (request.limit() > 0) scan.limit = request.limit();
  kv::Request read{.commands = {std::move(scan), kv::Get{SyncKey(request.name()), false}}};
  keys_.Call(read);
  ABSL_RETURN_IF_ERROR(read.status);
  if (!read.results[1].found) return NoSync(request.name());
  v1::SyncTables page;
  for (const kv::Row& row : read.results[0].rows) {
    ABSL_RETURN_IF_ERROR(ParseRecord(row.value, *page.add_tables()));
  }
  if (const auto& next = read.results[0].resume) page.set_next(next->substr(prefix.size()));
  return page;
}

absl::StatusOr<v1::SyncRules> Syncs::ReadRules(const std::string& name) {
  ABSL_RETURN_IF_ERROR(CheckSyncName(name));
  kv::Request read{.commands = {kv::Get{RulesKey(name)}}};
  keys_.Call(read);
  ABSL_RETURN_IF_ERROR(read.status);
  if (!read.results.front().found) return NoSync(name);
  v1::SyncRules rules;
  ABSL_RETURN_IF_ERROR(ParseRecord(read.results.front().value, rules));
  return rules;
}

absl::Status Syncs::SetPaused(const std::string& name, bool paused) {
  const auto set = [&](v1::Sync& sync, kv::Request& write) {
    if (sync.name().empty()) return NoSync(name);
    // Its process may have been told to go on, and not have reported since.
    if (paused != sync.paused()) sync.clear_idle();
    sync.set_paused(paused);
    Store(sync, write);
    return absl::OkStatus();
  };
  return ChangeSync(keys_, name, set).status();
}

absl::Status Syncs::Remove(const std::string& name) {
  const auto remove = [&](v1::Sync& sync, kv::Request& write) {
    if (sync.name().empty()) return NoSync(name);
    if (IsTaken(sync)) {
      return absl::FailedPreconditionError(absl::StrCat(
          "sync ", name, " is run by ", sync.process(), "; stop that and its standbys first"));
    }
    write.commands = {kv::Erase{SyncKey(name)}, kv::Erase{RulesKey(name)},
                      kv::DeleteRange{kv::Keyspace::Metadata().Range(TablesPrefix(name))}};
    return absl::OkStatus();
  };
  return ChangeSync(keys_, name, remove).status();
}

v1::SyncList Syncs::Glance(Time now) {
  const absl::MutexLock lock(mutex_);
  if (!std::exchange(is_reading_, true)) {
    reader_.Run([this] {
      absl::StatusOr<v1::SyncList> list = List();
      const absl::MutexLock lock(mutex_);
      if (list.ok()) recent_ = *std::move(list);
      is_reading_ = false;
    });
  }
  const auto has_read = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return !is_reading_; };
  mutex_.AwaitWithTimeout(absl::Condition(&has_read), absl::Milliseconds(300));
  const bool is_recent =
      recent_.syncs().empty() || now - FromUnixMillis(recent_.syncs(0).now_ms()) < kRecallFor;
  return is_recent ? recent_ : v1::SyncList();
}

}  // namespace ebbkv::admin
