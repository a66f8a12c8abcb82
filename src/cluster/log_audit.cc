#include "cluster/log_audit.h"

#include <algorithm>
#include <filesystem>

#include "cluster/entry.h"
#include "raft/log_store.h"
#include "storage/data_dir.h"

namespace ebbkv::cluster {

absl::Status AuditLogs(const std::string& path, storage::AuditReport& report) {
  const std::string logs = storage::DataDir::RaftPath(path);
  if (std::error_code error; !std::filesystem::exists(logs, error)) return absl::OkStatus();
  const Time cutoff = report.now - report.policy.after;
  Usage& usage = report.usage;
  return raft::LogStore::Inspect(logs, [&](std::string_view data) {
    pb::Entry packed;
    if (!packed.ParseFromString(data)) return;
    const storage::Entry entry = Unpack(packed);
    for (const storage::Effect& effect : entry.effects) {
      usage.dead_bytes += effect.bytes();
      if (HasPassed(effect.deadline, report.now)) report.expired_bytes += effect.bytes();
      if (HasPassed(effect.deadline, cutoff)) report.expired_overdue_bytes += effect.bytes();
      if (entry.stamp.time() > cutoff) continue;
      usage.overdue_bytes += effect.bytes();
      usage.oldest_overdue = std::max(usage.oldest_overdue, cutoff - entry.stamp.time());
    }
  });
}

}  // namespace ebbkv::cluster
