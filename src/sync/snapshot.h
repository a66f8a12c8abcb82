#pragma once

#include <ebbkv_sync.pb.h>

#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/url.h"
#include "rows/encoder.h"
#include "sync/server.h"

namespace ebbkv::sync {

// Some of a source's tables, as they were at one place in its binlog. Aborted means that one has
// been altered meanwhile, and a new snapshot may do better. Not thread-safe.
class Snapshot {
 public:
  static absl::StatusOr<Snapshot> Take(const Url& url, std::span<const rows::TableName> names);

  const v1::BinlogPlace& place() const { return place_; }
  const Description& Describe(const rows::TableName& name) const { return descriptions_.at(name); }

  // Visits each row of a table once it is encoded. `datetimes` is for deadlines.
  absl::Status Read(const rows::Mapping& mapping, absl::TimeZone datetimes,
                    absl::FunctionRef<absl::Status(const rows::RowEncoder&)> visit);

 private:
  explicit Snapshot(Server server) : server_(std::move(server)) {}

  absl::Status Begin(const Url& url);
  absl::Status CheckUnchanged(const rows::TableName& name) const;

  Server server_;
  std::map<rows::TableName, Description> descriptions_;
  v1::BinlogPlace place_;
  // The tables without snapshots stay locked by this connection until they have been read.
  std::set<rows::TableName> locked_;
  std::optional<Server> locker_;
};

}  // namespace ebbkv::sync
