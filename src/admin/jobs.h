#pragma once

#include <ebbkv_bulk.pb.h>

#include <string_view>

#include "absl/status/statusor.h"
#include "kv/gateway.h"

// What the cluster keeps about imports, backups and restores: their jobs, each for a week after it
// was last heard of, and the notes that they leave. All of these wait. proto/ebbkv_bulk.proto
// describes them.
namespace ebbkv::admin {

absl::StatusOr<v1::Job> BeginJob(kv::Gateway& keys, const v1::JobStart& start);
absl::Status UpdateJob(kv::Gateway& keys, v1::Job job);
absl::StatusOr<v1::JobList> ReadJobs(kv::Gateway& keys);
// As /api/v1/jobs gives them.
std::string JobsToJson(const v1::JobList& list);

absl::Status PutNotes(kv::Gateway& keys, const v1::Notes& notes);
absl::StatusOr<v1::Notes> ReadNotes(kv::Gateway& keys, std::string_view after);

}  // namespace ebbkv::admin
