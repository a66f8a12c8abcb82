#include "sync/owners.h"

#include <algorithm>
#include <ranges>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/coding.h"
#include "bulk/target.h"
#include "import/piece.h"
#include "storage/table_file.h"

namespace ebbkv::sync {
namespace {

constexpr int kKeysPerLookup = 1024;

// Calls `after_page` once the keys of each have been visited.
absl::Status WalkRange(bulk::Cluster& cluster, const KeyRange& range, storage::TableVisitor visit,
                       absl::FunctionRef<absl::Status()> after_page) {
  v1::ReadRequest request;
  *request.mutable_range() = bulk::ToMessage(range);
  return bulk::ReadPages(cluster, request, [&](const v1::Page& page) -> absl::Status {
    ABSL_RETURN_IF_ERROR(storage::ReadTable(page.table(), visit));
    return after_page();
  });
}

// The wish that gets a key, among those for it. Null if none does.
Wish* ChooseWish(std::ranges::subrange<Wishes::iterator> rivals, uint64_t holder) {
  Wish* own = nullptr;
  Wish* put = nullptr;
  for (Wish& wish : rivals | std::views::values) {
    if (wish.change.table == holder) own = &wish;
    if (put == nullptr && !wish.change.is_delete()) put = &wish;
  }
  if (holder != 0 && (own == nullptr || !own->change.is_delete())) return own;
  return put != nullptr ? put : &rivals.front().second;
}

}  // namespace

std::string Owners::Encode(uint64_t table) {
  std::string value;
  AppendBigEndian(value, table);
  return value;
}

uint64_t Owners::Decode(std::string_view value) { return ByteReader(value).Read<uint64_t>(); }

absl::Status Owners::Open(const std::string& sync) {
  if (keyspace_) return absl::OkStatus();
  const std::string name = KeyspaceOf(sync);
  ABSL_RETURN_IF_ERROR(bulk::EnsureKeyspace(cluster_, name, std::nullopt));
  ABSL_ASSIGN_OR_RETURN(const bulk::Target target, bulk::Target::Find(cluster_, name));
  keyspace_ = target.keyspace;
  return absl::OkStatus();
}

std::string Owners::OwnerKey(std::string_view row) const {
  return keyspace_->StoredKey(kv::Keyspace::ClientKey(row));
}

std::string Owners::RowKey(std::string_view owner) const {
  return rows_.StoredKey(kv::Keyspace::ClientKey(owner));
}

absl::StatusOr<absl::flat_hash_map<std::string, uint64_t>> Owners::Lookup(
    const Wishes& wishes) const {
  absl::flat_hash_map<std::string, uint64_t> holders;
  const auto note = [&](std::string_view key, const storage::Record& record) {
    if (const uint64_t id = Decode(record.value); directory_.Has(id)) holders[RowKey(key)] = id;
    return absl::OkStatus();
  };
  for (auto next = wishes.begin(); next != wishes.end();) {
    v1::Keys keys;
    for (; next != wishes.end() && keys.keys_size() < kKeysPerLookup;
         next = wishes.upper_bound({next->first.first, UINT64_MAX})) {
      keys.add_keys(OwnerKey(next->first.first));
    }
    ABSL_ASSIGN_OR_RETURN(
        const auto page,
        cluster_.Ask<v1::Page>("Bulk/Lookup", keys, kv::Keyspace::PlaceOf(keys.keys(0))));
    ABSL_RETURN_IF_ERROR(storage::ReadTable(page.table(), note));
    if (page.has_resume()) next = wishes.lower_bound({RowKey(page.resume()), 0});
  }
  return holders;
}

absl::Status Owners::Grant(Wishes& wishes, Sender& sender) {
  const absl::MutexLock lock(mutex_);
  ABSL_ASSIGN_OR_RETURN(auto holders, Lookup(wishes));
  const Time now = lease_.Now();
  for (Wish& wish : wishes | std::views::values) {
    if (HasPassed(wish.change.deadline, now)) wish.change.value.clear();
  }

  std::vector<const RowChange*> puts;
  std::vector<std::string> deletes;
  for (auto first = wishes.begin(), end = first; first != wishes.end(); first = end) {
    const std::string& key = first->first.first;
    end = wishes.upper_bound({key, UINT64_MAX});
    uint64_t& holder = holders[key];
    const Wish* chosen = ChooseWish({first, end}, holder);
    if (chosen == nullptr) continue;
    if (chosen->change.is_delete()) {
      deletes.push_back(key);
      continue;
    }
    holder = chosen->change.table;
    puts.push_back(&chosen->change);
    ABSL_RETURN_IF_ERROR(sender.Add(
        {kv::Change::Kind::kPut, OwnerKey(key), Encode(holder), chosen->change.deadline}));
  }
  ABSL_RETURN_IF_ERROR(sender.Flush());
  for (const RowChange* put : puts) ABSL_RETURN_IF_ERROR(sender.Add(put->Borrow()));
  ABSL_RETURN_IF_ERROR(Release(deletes, sender));

  std::erase_if(wishes, [&](auto& entry) {
    Wish& wish = entry.second;
    wish.holder = holders[wish.change.key];
    wish.refused_at = wish.refused_at.value_or(now);
    return wish.change.is_delete() || wish.change.table == wish.holder;
  });
  return absl::OkStatus();
}

absl::Status Owners::Release(std::vector<std::string>& rows, Sender& sender) const {
  for (const std::string& key : rows) {
    ABSL_RETURN_IF_ERROR(sender.Add({kv::Change::Kind::kDelete, key}));
  }
  ABSL_RETURN_IF_ERROR(sender.Flush());
  for (const std::string& key : std::exchange(rows, {})) {
    ABSL_RETURN_IF_ERROR(sender.Add({kv::Change::Kind::kDelete, OwnerKey(key)}));
  }
  return sender.Flush();
}

absl::Status Owners::Adopt(const v1::SyncTable& table) {
  Sender sender(cluster_, lease_);
  const std::string owner = Encode(IdOf(table));
  const auto claim = [&](std::string_view key, const storage::Record& record) {
    return sender.Add({kv::Change::Kind::kPut, OwnerKey(key), owner, record.deadline});
  };
  return WalkRange(cluster_, rows_.Range(table.prefix()), claim, [&] { return sender.Flush(); });
}

absl::Status Owners::Evict(const v1::SyncTable& table) {
  Sender sender(cluster_, lease_);
  std::vector<std::string> rows;
  const uint64_t id = IdOf(table);
  const auto note = [&](std::string_view key, const storage::Record& record) {
    if (Decode(record.value) == id) rows.push_back(RowKey(key));
    return absl::OkStatus();
  };
  return WalkRange(cluster_, RangeOf(table.prefix()), note, [&] { return Release(rows, sender); });
}

absl::Status Owners::Exclusively(absl::FunctionRef<absl::Status()> work) {
  const absl::MutexLock lock(mutex_);
  return work();
}

absl::Status Collision(std::string_view key, const v1::SyncTable& first,
                       const v1::SyncTable& second) {
  const std::string shown = import::Quoted(kv::Keyspace::ClientKey(key));
  if (IdOf(first) == IdOf(second)) {
    return absl::InvalidArgumentError(absl::StrCat("two rows of ", LabelOf(first), " have the key ",
                                                   shown,
                                                   "; give --key-columns some that are unique"));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the key ", shown, " is in both ", LabelOf(first), " and ", LabelOf(second),
      "; delete one of the rows in its source, or keep such rows apart with --shard-column"));
}

}  // namespace ebbkv::sync
