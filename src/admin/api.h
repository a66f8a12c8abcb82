#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "admin/http_message.h"
#include "admin/informant.h"
#include "admin/reporter.h"
#include "admin/syncs.h"
#include "placement/keyspaces.h"

// The operations of proto/openapi.yaml, each of which gives JSON.
namespace ebbkv::admin {

struct Backend {
  const Reporter& reporter;
  const Informant& informant;
  const placement::Keyspaces& keyspaces;
  Syncs& syncs;
};

struct Call : Backend {
  const HttpRequest& request;
  uint64_t id;  // From the path, if it has one.
};

using Answer = absl::StatusOr<std::string>;

// node_api.cc. A node that does not answer is listed with the reason.
Answer GetCluster(const Call& call);
Answer GetHistory(const Call& call);
Answer GetForecast(const Call& call);
Answer GetLogs(const Call& call);
Answer DrainNode(const Call& call);
Answer ReclaimNow(const Call& call);

// region_api.cc
Answer ListRegions(const Call& call);
Answer GetRegion(const Call& call);
Answer SplitRegion(const Call& call);
Answer TransferLeader(const Call& call);

// key_api.cc
Answer ListKeyspaces(const Call& call);
Answer ScanKeys(const Call& call);
Answer GetKey(const Call& call);

// job_api.cc
Answer ListJobs(const Call& call);

// feed_service.cc
Answer ListFeeds(const Call& call);

// sync_api.cc
Answer ListSyncs(const Call& call);
Answer ListSyncTables(const Call& call);
Answer PauseSync(const Call& call);
Answer ResumeSync(const Call& call);

}  // namespace ebbkv::admin
