#pragma once

#include <ebbkv_sync.pb.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "binlog/gtid.h"

namespace ebbkv::sync {

// Both are in the binlog of one server. An empty place is before all others.
bool IsBefore(const v1::BinlogPlace& a, const v1::BinlogPlace& b);

// Moves it past the event.
void Advance(const binlog::Event& event, v1::BinlogPlace& place);

// The ids of the tables that each XA transaction has changed, until it ends.
using PreparedTransactions = std::map<std::string, std::set<uint64_t>>;

// A v1::SyncCheckpoint that is cheap to advance.
struct Position {
  static absl::StatusOr<Position> From(const v1::SyncCheckpoint& checkpoint);
  v1::SyncCheckpoint ToCheckpoint() const;

  v1::BinlogPlace place;
  std::optional<binlog::GtidState> gtid;
  PreparedTransactions prepared;
};

}  // namespace ebbkv::sync
