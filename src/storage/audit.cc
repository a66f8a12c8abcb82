#include "storage/audit.h"

#include <rocksdb/env.h>

#include <algorithm>
#include <optional>
#include <span>

#include "absl/status/status_macros.h"
#include "storage/collectable.h"
#include "storage/data_dir.h"
#include "storage/floor_file.h"
#include "storage/policy_record.h"
#include "storage/reclaim_plan.h"
#include "storage/record.h"
#include "storage/safe_point.h"
#include "storage/version_source.h"
#include "storage/write_timeline.h"

namespace ebbkv::storage {
namespace {

bool IsClientKey(std::string_view key) {
  return key.front() != kMetadataClass && !IsTxnLock(key) && key.front() < kHistoryClass;
}

// Sorts each version into live or dead. They must arrive in key order, newest first.
class Counter {
 public:
  Counter(AuditReport& report, Time now, const WriteTimeline& timeline,
          std::span<const DeletedRange> deleted_ranges)
      : report_(report),
        now_(now),
        cutoff_(now - report.policy.after),
        timeline_(timeline),
        deleted_ranges_(deleted_ranges) {
    for (const auto& [range, sequence] : deleted_ranges) {
      AddDead(std::ssize(range.begin) + std::ssize(range.end), timeline.TimeOf(sequence));
    }
  }

  void Add(const Version& version) {
    Time death = version.deadline.value_or(Time::max());
    // The stamp of a write is never ahead of the floor, so these times are never ahead of now.
    if (const auto killer = KilledBy(version)) death = std::min(death, timeline_.TimeOf(*killer));
    newer_ = version;

    if (HasPassed(version.deadline, now_)) report_.expired_bytes += version.bytes;
    if (HasPassed(version.deadline, cutoff_)) report_.expired_overdue_bytes += version.bytes;
    if (death <= now_) {
      AddDead(version.bytes, death);
    } else {
      AddLive(version.bytes, death);
      if (IsClientKey(version.key)) ++report_.live_keys;
    }
  }

 private:
  // The sequence number of the write that made `version` useless. A delete is so from the start.
  std::optional<uint64_t> KilledBy(const Version& version) const {
    if (!version.is_put) return version.sequence;
    std::optional<uint64_t> killer;
    if (newer_ && newer_->key == version.key) killer = newer_->sequence;
    for (const auto& [range, sequence] : deleted_ranges_) {
      if (sequence > version.sequence && range.Contains(version.key)) {
        killer = std::min(killer.value_or(sequence), sequence);
      }
    }
    return killer;
  }

  void AddDead(int64_t bytes, Time death) {
    Usage& usage = report_.usage;
    usage.dead_bytes += bytes;
    if (death > cutoff_) return;
    usage.overdue_bytes += bytes;
    usage.oldest_overdue = std::max(usage.oldest_overdue, cutoff_ - death);
  }

  void AddLive(int64_t bytes, Time death) {
    Usage& usage = report_.usage;
    usage.live_bytes += bytes;
    if (death <= now_ + std::chrono::minutes(1)) usage.forecast.minute += bytes;
    if (death <= now_ + std::chrono::hours(1)) usage.forecast.hour += bytes;
    if (death <= now_ + std::chrono::days(1)) usage.forecast.day += bytes;
  }

  AuditReport& report_;
  const Time now_;
  const Time cutoff_;
  const WriteTimeline& timeline_;
  const std::span<const DeletedRange> deleted_ranges_;
  std::optional<Version> newer_;
};

absl::StatusOr<std::unique_ptr<VersionSource>> OpenVersions(const std::string& path) {
  constexpr int kAttempts = 20;
  auto source = VersionSource::Open(DataDir::DbPath(path));
  for (int attempt = 1; !source.ok() && attempt < kAttempts; ++attempt) {
    source = VersionSource::Open(DataDir::DbPath(path));
  }
  return source;
}

}  // namespace

absl::StatusOr<AuditReport> Audit(const std::string& path, Time now) {
  ABSL_RETURN_IF_ERROR(DataDir::CheckFormat(path));
  ABSL_ASSIGN_OR_RETURN(const auto source, OpenVersions(path));
  ABSL_ASSIGN_OR_RETURN(const std::string policy, source->engine().ReadMeta(kPolicyKey));
  ABSL_ASSIGN_OR_RETURN(const std::string times, source->engine().ReadMeta(kTimelineKey));
  ABSL_ASSIGN_OR_RETURN(const std::string written, source->engine().ReadMeta(kFloorKey));
  ABSL_ASSIGN_OR_RETURN(const Stamp raised,
                        FloorFile::Read(*rocksdb::Env::Default(), DataDir::FloorPath(path)));
  ABSL_ASSIGN_OR_RETURN(const Rises rises, SafePointFile::Read(*rocksdb::Env::Default(),
                                                               DataDir::SafePointPath(path)));
  now = std::max({now, raised.time(), Stamp(ByteReader(written).Read<uint64_t>()).time()});

  AuditReport report{.now = now, .policy = DecodePolicy(policy)};
  report.usage.disk_bytes = DataDir::AllocatedBytes(path);
  const WriteTimeline timeline = WriteTimeline::Decode(times);
  Counter counter(report, now, timeline, source->deleted_ranges());
  ABSL_RETURN_IF_ERROR(source->ForEach([&](Version version) {
    if (version.collectable) version.deadline = rises.Reached(version.collectable);
    counter.Add(version);
  }));
  report.usage.allowed_overdue_bytes =
      AllowedOverdueBytes(report.usage.live_bytes, report.policy.slack);
  return report;
}

}  // namespace ebbkv::storage
