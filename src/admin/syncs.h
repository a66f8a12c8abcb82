#pragma once

#include <ebbkv_sync.pb.h>

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/thread_pool.h"
#include "kv/gateway.h"

namespace ebbkv::admin {

// The cluster's records of its syncs from MySQL. proto/ebbkv_sync.proto describes the methods that
// take its messages. They wait. Thread-safe.
class Syncs {
 public:
  static constexpr int kMaxSyncs = 64;

  // `keys` must outlive it.
  explicit Syncs(kv::Gateway& keys) : keys_(keys) {}

  absl::StatusOr<v1::Sync> Claim(const v1::SyncReport& claim);
  absl::StatusOr<v1::Sync> Report(const v1::SyncReport& report);
  absl::StatusOr<v1::SyncList> List();
  absl::StatusOr<v1::SyncTables> ListTables(const v1::SyncTablesRequest& request);
  absl::StatusOr<v1::SyncRules> ReadRules(const std::string& name);
  absl::Status SetPaused(const std::string& name, bool paused);
  absl::Status Remove(const std::string& name);

  // As List(), but if that takes long, what it last gave, or after a minute nothing.
  v1::SyncList Glance(Time now);

 private:
  kv::Gateway& keys_;
  absl::Mutex mutex_;
  bool is_reading_ ABSL_GUARDED_BY(mutex_) = false;
  v1::SyncList recent_ ABSL_GUARDED_BY(mutex_);
  ThreadPool reader_{"ebbkv-syncs", 1};
};

}  // namespace ebbkv::admin
