#pragma once

#include <cstddef>

#include "absl/status/status.h"
#include "absl/synchronization/notification.h"
#include "bulk/cluster.h"
#include "kv/key.h"
#include "sync/directory.h"
#include "sync/lease.h"
#include "sync/options.h"
#include "sync/owners.h"

namespace ebbkv::sync {

// What all the sources share while a process has the sync.
struct Context {
  KeyRange RangeOf(const v1::SyncTable& table) const { return keyspace.Range(table.prefix()); }

  const Options& options;
  const Say& say;
  bulk::Cluster& cluster;
  kv::Keyspace keyspace;
  Lease& lease;
  Directory& directory;
  Owners& owners;
};

// That, for the thread of one source.
struct SourceContext : Context {
  const SourceOptions& source() const { return options.sources[index]; }
  void Tell(std::string_view line) const { say(source().label() + ": " + std::string(line)); }
  absl::Status CheckNotHalted() const {
    return halt.HasBeenNotified() ? absl::CancelledError("the sync is halting") : absl::OkStatus();
  }

  size_t index;
  const absl::Notification& halt;
};

}  // namespace ebbkv::sync
