#pragma once

#include <ebbkv_sync.pb.h>

#include <array>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "ebbkv/clock.h"

// What the record of a sync tells people, as of its `now_ms`.
namespace ebbkv::admin {

// InvalidArgument unless a sync, or one of its sources, can have it.
absl::Status CheckSyncName(std::string_view name);

inline constexpr std::array<std::string_view, 5> kSyncStates = {"running", "pausing", "paused",
                                                                "stopped", "failed"};
std::string_view StateOf(const v1::Sync& sync);
std::string PhaseOf(const v1::SyncSource& source);
// "copying" or "copied". Empty if its source no longer has it.
std::string_view StateOf(const v1::SyncTable& table);
Millis LagOf(const v1::Sync& sync, const v1::SyncSource& source);

// Such as "binlog.000002:1234".
std::string Spell(const v1::BinlogPlace& place);
// With its GTID, if that is known.
std::string Spell(const v1::SyncCheckpoint& checkpoint);

// As /api/v1/syncs gives them.
std::string SyncsToJson(const v1::SyncList& list);
nlohmann::ordered_json ToJson(const v1::SyncTable& table);

}  // namespace ebbkv::admin
