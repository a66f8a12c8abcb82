#include "cluster/log_audit.h"

#include <algorithm>
#include <filesystem>

#include "cluster/entry.h"
#include "raft/log_store.h"
#include "storage/data_dir.h"
#include "storage/table_file.h"

namespace ebbkv::cluster {

absl::Status AuditLogs(const std::string& path, storage::AuditReport& report) {
  const std::string logs = storage::DataDir::RaftPath(path);
  if (std::error_code error; !std::filesystem::exists(logs, error)) return absl::OkStatus();
  const Time cutoff = report.now - report.policy.after;
  Usage& usage = report.usage;
  absl::Status status;
  status.Update(raft::LogStore::Inspect(logs, [&](std::string_view data) {
    pb::Entry packed;
    if (!Parse(data, packed)) return;
    const storage::Entry entry = Unpack(packed);
    const auto count = [&](int64_t bytes, Deadline deadline) {
      usage.dead_bytes += bytes;
      if (HasPassed(deadline, report.now)) report.expired_bytes += bytes;
      if (HasPassed(deadline, cutoff)) report.expired_overdue_bytes += bytes;
      if (entry.stamp.time() > cutoff) return;
      usage.overdue_bytes += bytes;
      usage.oldest_overdue = std::max(usage.oldest_overdue, cutoff - entry.stamp.time());
    };
    for (const storage::Effect& effect : entry.effects) count(effect.bytes(), effect.deadline);
    if (!entry.table) return;
    status.Update(storage::ReadTable(
        entry.table->file, [&](std::string_view key, const storage::Record& record) {
          count(static_cast<int64_t>(key.size() + record.encoded_size()), record.deadline);
          return absl::OkStatus();
        }));
  }));
  return status;
}

}  // namespace ebbkv::cluster
