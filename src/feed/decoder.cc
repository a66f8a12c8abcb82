#include "feed/decoder.h"

#include <array>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "kv/lanes.h"
#include "kv/recorder.h"
#include "storage/digest.h"
#include "storage/table_file.h"

namespace ebbkv::feed {
namespace {

using kv::Keyspace;
using Kind = kv::Change::Kind;

const auto& NamesInApiV1() {
  static const std::array<std::pair<std::string_view, Keyspace>, 3> names = {
      {{Keyspace::kNameOfApiV1, Keyspace::RawV1()},
       {"v1.lock", Keyspace::RawV1Lock()},
       {"v1.write", Keyspace::RawV1Write()}}};
  return names;
}

std::string_view NameInApiV1(std::string_view stored) {
  for (const auto& [name, keyspace] : NamesInApiV1()) {
    if (stored.starts_with(keyspace.StoredKey(""))) return name;
  }
  return Keyspace::kNameOfApiV1;
}

void SetValue(std::string_view value, Deadline deadline, Event& event) {
  event.set_value(value);
  if (deadline) event.set_deadline_ms(ToUnixMillis(*deadline));
}

}  // namespace

std::optional<Keyspace> FindInApiV1(std::string_view name) {
  for (const auto& [known, keyspace] : NamesInApiV1()) {
    if (known == name) return keyspace;
  }
  return std::nullopt;
}

void Decoder::SetId(uint64_t origin, uint64_t number) {
  event_.set_id(absl::StrCat(absl::Hex(stamp_.bits(), absl::kZeroPad16), "-",
                             absl::Hex(origin, absl::kZeroPad16), "-", number));
}

absl::StatusOr<bool> Decoder::Begin(Event::Type type, std::string_view stored_key) {
  event_.Clear();
  event_.set_type(type);
  event_.set_stamp(stamp_.bits());
  event_.set_transactional(mvcc::IsKey(stored_key));
  event_.set_key(Keyspace::ClientKey(stored_key));
  event_.set_transaction(transaction_);
  SetId(origin_, number_);
  const std::optional<uint32_t> id = Keyspace::IdOf(stored_key);
  if (!id) {
    event_.set_keyspace(NameInApiV1(stored_key));
    return true;
  }
  // Nodes delete a dropped keyspace's keys again later, when another may have its name.
  if (!names_.contains(*id) || type == Event::DELETE_RANGE) {
    const absl::StatusOr<v1::KeyspaceName> name = name_keyspace_(*id);
    if (!absl::IsNotFound(name.status())) ABSL_RETURN_IF_ERROR(name.status());
    if (name.ok() || !names_.contains(*id)) names_[*id] = name.value_or(v1::KeyspaceName());
  }
  const v1::KeyspaceName& name = names_[*id];
  event_.set_keyspace(name.name());
  return !name.name().empty() &&
         (!name.has_replaced_ms() || stamp_.time() <= FromUnixMillis(name.replaced_ms()));
}

absl::Status Decoder::Decode(const v1::Changes::Record& record, EventVisitor visit) {
  const kv::Position position = kv::Position::Decode(record.position());
  stamp_ = position.stamp;
  origin_ = storage::Checksum(record.position());
  number_ = 0;
  // The parts of an entry's record differ only in their numbers.
  std::string whole = record.position();
  whole.erase(kv::Position::kBytes - sizeof position.part, sizeof position.part);
  const uint64_t entry = storage::Checksum(whole);
  return kv::ForEachChange(record.changes(), [&](const kv::Change& change) {
    ++number_;
    transaction_.clear();
    if (change.request != 0) {
      transaction_ = absl::StrCat(absl::Hex(entry, absl::kZeroPad16), "-", change.request);
    } else if (position.group > kv::Position::kRawWrites) {
      transaction_ = absl::StrCat(position.group);
    }
    if (change.kind == Kind::kDeleteRange) return TellRange(change, visit);
    return change.kind == Kind::kTable ? TellTable(change, visit) : Tell(change, visit);
  });
}

absl::Status Decoder::Tell(const kv::Change& change, EventVisitor visit) {
  constexpr std::array kTypes = {Event::PUT, Event::DELETE, Event::EXPIRE};
  const bool expires = change.kind == Kind::kExpire;
  if (!scope_.Contains(change.key) || (expires && !scope_.expirations)) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const bool exists,
                        Begin(kTypes.at(std::to_underlying(change.kind)), change.key));
  if (!exists) return absl::OkStatus();
  // An import can have it recorded twice.
  if (expires) SetId(storage::Checksum(change.key), 0);
  SetValue(change.value, change.deadline, event_);
  return visit(event_);
}

absl::Status Decoder::TellRange(const kv::Change& change, EventVisitor visit) {
  const KeyRange range = scope_.Clip({std::string(change.key), std::string(change.value)});
  if (range.empty()) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const bool exists, Begin(Event::DELETE_RANGE, range.begin));
  if (range.end < Keyspace::Of(range.begin).Range().end) {
    event_.set_end(Keyspace::ClientKey(range.end));
  }
  return exists ? visit(event_) : absl::OkStatus();
}

absl::Status Decoder::TellTable(const kv::Change& change, EventVisitor visit) {
  int64_t keys = 0;
  KeyRange range;
  ABSL_RETURN_IF_ERROR(storage::ReadTable(change.value, [&](std::string_view key, const auto&) {
    if (!scope_.Contains(key)) return absl::OkStatus();
    if (keys++ == 0) range.begin = key;
    range.end = key;
    return absl::OkStatus();
  }));
  if (keys == 0) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const bool exists, Begin(Event::IMPORT, range.begin));
  if (!exists) return absl::OkStatus();
  event_.set_end(Successor(Keyspace::ClientKey(range.end)));
  event_.set_keys(keys);
  ABSL_RETURN_IF_ERROR(visit(event_));
  return storage::ReadTable(
      change.value, [&](std::string_view key, const storage::Record& record) -> absl::Status {
        ++number_;
        ABSL_ASSIGN_OR_RETURN(const kv::Holding held, kv::Holding::Of(key, record));
        return Tell({Kind::kPut, key, held.value, held.deadline}, visit);
      });
}

absl::Status Decoder::DecodeSnapshot(std::string_view table, Stamp start, EventVisitor visit) {
  stamp_ = start;
  transaction_.clear();
  return storage::ReadTable(
      table, [&](std::string_view key, const storage::Record& record) -> absl::Status {
        ABSL_ASSIGN_OR_RETURN(const bool exists, Begin(Event::PUT, key));
        // A page that is read again may have other values.
        SetId(storage::HashOf(key, record), 0);
        SetValue(record.value, record.deadline, event_);
        event_.set_snapshot(true);
        return exists ? visit(event_) : absl::OkStatus();
      });
}

}  // namespace ebbkv::feed
