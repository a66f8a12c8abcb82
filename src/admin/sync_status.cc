#include "admin/sync_status.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "admin/json.h"
#include "placement/names.h"

namespace ebbkv::admin {
namespace {

bool HasProcess(const v1::Sync& sync) {
  return sync.owner() != 0 && sync.now_ms() < sync.lease_end_ms();
}

}  // namespace

absl::Status CheckSyncName(std::string_view name) {
  // It has to fit into the name of a keyspace.
  constexpr size_t kMaxBytes = 48;
  if (placement::IsPlainName(name, kMaxBytes)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "that is no name for a sync or a source; use 1 to ", kMaxBytes, " letters, digits, - and _"));
}

std::string_view StateOf(const v1::Sync& sync) {
  if (!sync.error().empty()) return "failed";
  if (sync.paused()) return sync.idle() || !HasProcess(sync) ? "paused" : "pausing";
  return HasProcess(sync) ? "running" : "stopped";
}

std::string PhaseOf(const v1::SyncSource& source) {
  return absl::AsciiStrToLower(v1::SyncSource::Phase_Name(source.phase()));
}

std::string_view StateOf(const v1::SyncTable& table) {
  if (table.state() == v1::SyncTable::STALE) return "copying";
  return table.state() == v1::SyncTable::COPIED ? "copied" : "";
}

Millis LagOf(const v1::Sync& sync, const v1::SyncSource& source) {
  // The time between two reports is no lag.
  const int64_t then = HasProcess(sync) ? sync.heard_ms() : sync.now_ms();
  return Millis(std::max<int64_t>(then - source.fresh_ms(), 0));
}

std::string Spell(const v1::BinlogPlace& place) {
  return place.file().empty() ? "" : absl::StrCat(place.file(), ":", place.offset());
}

std::string Spell(const v1::SyncCheckpoint& checkpoint) {
  std::string place = Spell(checkpoint.place());
  if (checkpoint.gtid().empty()) return place;
  return absl::StrCat(place, place.empty() ? "" : ", ", "GTID ", checkpoint.gtid());
}

std::string SyncsToJson(const v1::SyncList& list) {
  Json syncs = Json::array();
  for (const v1::Sync& sync : list.syncs()) {
    Json sources = Json::array();
    Millis lag{0};
    for (const v1::SyncSource& source : sync.sources()) {
      lag = std::max(lag, LagOf(sync, source));
      sources.push_back({{"name", source.name()},
                         {"address", source.address()},
                         {"phase", PhaseOf(source)},
                         {"position", Spell(source.checkpoint().place())},
                         {"gtid", source.checkpoint().gtid()},
                         {"lag_ms", LagOf(sync, source).count()},
                         {"rows", source.rows()},
                         {"tables", source.tables()},
                         {"tables_to_copy", source.tables_to_copy()},
                         {"copied_rows", source.copied_rows()},
                         {"trouble", source.trouble()}});
    }
    syncs.push_back({{"name", sync.name()},
                     {"state", StateOf(sync)},
                     {"keyspace", sync.keyspace()},
                     {"process", sync.process()},
                     {"error", sync.error()},
                     {"lag_ms", lag.count()},
                     {"updated_ms", sync.heard_ms()},
                     {"sources", std::move(sources)}});
  }
  return Dump({{"syncs", std::move(syncs)}});
}

Json ToJson(const v1::SyncTable& table) {
  return {{"source", table.source()}, {"database", table.database()}, {"table", table.table()},
          {"state", StateOf(table)},  {"prefix", table.prefix()},     {"merged", table.shared()},
          {"key", table.key()},       {"rules", table.rules()}};
}

}  // namespace ebbkv::admin
