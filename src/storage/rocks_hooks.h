#pragma once

#include <memory>
#include <optional>

#include "ebbkv/options.h"
#include "storage/engine.h"
#include "storage/table_summary.h"

namespace rocksdb {
class CompactionFilterFactory;
class EventListener;
class FlushBlockPolicyFactory;
class Logger;
class TablePropertiesCollectorFactory;
struct TableProperties;
}  // namespace rocksdb

// What EbbKV plugs into RocksDB. `state` must outlive each of them.
namespace ebbkv::storage {

// Drops, in flushes and compactions, the records whose deadline the synced floor has passed, and
// the versions that the safe point has.
std::shared_ptr<rocksdb::CompactionFilterFactory> NewExpiryFilter(const EngineState& state);

// Stores a TableSummary in each table.
std::shared_ptr<rocksdb::TablePropertiesCollectorFactory> NewSummaryCollector(EngineState& state);
std::optional<TableSummary> ReadSummary(const rocksdb::TableProperties& properties);

// Gives each large value a block of its own, so that reading its neighbours does not load it.
std::shared_ptr<rocksdb::FlushBlockPolicyFactory> NewLargeValuePolicy();

// Counts bytes written and records failures. Recovery is left to Store::Flush().
std::shared_ptr<rocksdb::EventListener> NewListener(EngineState& state, LogSink log);

// Passes RocksDB's warnings on. Its own log file would grow in the data directory.
std::shared_ptr<rocksdb::Logger> NewLogger(LogSink log);

}  // namespace ebbkv::storage
