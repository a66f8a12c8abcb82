#include "cluster/entry.h"

#include <utility>

#include "absl/log/check.h"

namespace ebbkv::cluster {
namespace {

void PackTable(storage::LoadedTable table, pb::Entry::Table& out) {
  out.set_file(std::move(table.file));
  out.set_begin(std::move(table.range.begin));
  out.set_end(std::move(table.range.end));
  out.set_record_bytes(table.record_bytes);
  if (!table.first_deadline || !table.last_deadline) return;
  out.set_first_deadline(ToUnixMillis(*table.first_deadline));
  out.set_last_deadline(ToUnixMillis(*table.last_deadline));
}

}  // namespace

storage::LoadedTable TakeTable(pb::Entry& packed) {
  pb::Entry::Table& from = *packed.mutable_table();
  storage::LoadedTable table{
      std::move(*from.mutable_file()), {from.begin(), from.end()}, from.record_bytes()};
  if (from.has_first_deadline()) {
    table.first_deadline = FromUnixMillis(from.first_deadline());
    table.last_deadline = FromUnixMillis(from.last_deadline());
  }
  return table;
}

pb::Entry Pack(storage::Entry entry) {
  pb::Entry packed;
  packed.set_stamp(entry.stamp.bits());
  for (storage::Effect& effect : entry.effects) {
    pb::Entry::Effect& out = *packed.add_effects();
    out.set_kind(std::to_underlying(effect.kind));
    out.set_key(std::move(effect.key));
    out.set_value(std::move(effect.value));
    if (effect.deadline) out.set_deadline(ToUnixMillis(*effect.deadline));
  }
  if (entry.table) PackTable(*std::move(entry.table), *packed.mutable_table());
  return packed;
}

storage::Entry Unpack(pb::Entry& packed) {
  storage::Entry entry{Stamp(packed.stamp())};
  for (pb::Entry::Effect& effect : *packed.mutable_effects()) {
    entry.effects.push_back(
        {static_cast<storage::Effect::Kind>(effect.kind()), std::move(*effect.mutable_key()),
         std::move(*effect.mutable_value()),
         effect.has_deadline() ? FromUnixMillis(effect.deadline()) : Deadline()});
  }
  if (packed.has_table()) entry.table = TakeTable(packed);
  return entry;
}

std::string Serialize(const pb::Entry& entry) {
  std::string data(entry.has_table() ? 1 : 0, '\0');
  CHECK(entry.AppendToString(&data));
  return data;
}

bool Parse(std::string_view data, pb::Entry& entry) {
  return entry.ParseFromString(data.substr(data.starts_with('\0') ? 1 : 0));
}

}  // namespace ebbkv::cluster
