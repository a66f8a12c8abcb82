#pragma once

#include <ebbkv_sync.pb.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "rows/rules.h"
#include "sync/context.h"
#include "sync/server.h"

namespace ebbkv::sync {

// A table that the rules include, as the binlog has left it so far.
struct Tracked {
  // Whether its copy has the transaction that begins there.
  bool Covers(const v1::BinlogPlace& begin) const;

  uint64_t id = 0;
  rows::TableName name;
  std::optional<v1::SyncTable> record;
  std::optional<rows::Mapping> mapping;  // A copied table has one.
  std::set<rows::EventKind> ignored;
  // It is to be copied when the transaction ends.
  bool is_stale = false;
  bool must_clear = false;
  bool has_warned = false;
  // Rows that its copy covers have the copy's columns from here on. It is sought when first needed.
  std::optional<v1::BinlogPlace> last_change;
};

// The tables of one source. Not thread-safe.
class Tables {
 public:
  // `context` must outlive it.
  explicit Tables(const SourceContext& context)
      : context_(context), rules_(context.source().rules) {}

  // Brings the records into line with the server that has been reached, and with the rules.
  absl::Status Reconcile(const Server& server, const v1::BinlogPlace& checkpoint);

  // Null unless the rules include it. It lasts until the next Copy().
  absl::StatusOr<Tracked*> Find(const rows::TableName& name);
  // The names of those that have keys.
  std::vector<rows::TableName> List() const;

  void MarkStale(Tracked& table);
  const std::set<uint64_t>& stale() const { return stale_; }
  // Copies those, and any whose record is stale, as of `place` or later.
  absl::Status Copy(const v1::BinlogPlace& place);

 private:
  TableRecords Own(absl::FunctionRef<bool(const v1::SyncTable&)> is_wanted) const;
  bool HasOtherRules(const v1::SyncTable& table);

  const SourceContext& context_;
  rows::Rules rules_;
  absl::node_hash_map<uint64_t, Tracked> tracked_;
  std::set<uint64_t> stale_;
};

}  // namespace ebbkv::sync
