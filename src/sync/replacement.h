#pragma once

#include <ebbkv_sync.pb.h>

#include <cstdint>
#include <set>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "bulk/comparison.h"
#include "bulk/sorter.h"
#include "bulk/splitter.h"
#include "sync/context.h"

namespace ebbkv::sync {

// Puts the rows of some tables in the place of their keys, as import would load them. The tables
// are of one source, and have one prefix. Not thread-safe.
class Replacement {
 public:
  // Takes a key as its client knows it.
  using Adder = absl::FunctionRef<absl::Status(std::string_view key, storage::Record record)>;

  // Both must outlive it.
  Replacement(const SourceContext& context, std::span<const v1::SyncTable> tables);

  // `read` adds the rows of the table that has this number.
  absl::Status Fill(size_t table, absl::FunctionRef<absl::Status(Adder)> read);
  // The tables with the ids in `clearing` lose the keys for which they have no row. Aborted if
  // another table of the source is in the way, which is then stale too.
  absl::Status Load(const std::set<uint64_t>& clearing);

 private:
  using Form = absl::FunctionRef<bulk::Row(const bulk::SortedRow&)>;

  absl::Status Survey();
  absl::Status LoadAlone(bool clears);
  absl::Status LoadShared(const std::set<uint64_t>& clearing);
  absl::Status Dispute(std::string_view key, uint64_t claimant, uint64_t holder) const;
  absl::Status Ingest(const bulk::SplitPlan& plan, Form form) const;
  absl::Status Compare(const KeyRange& range, Form form, bulk::Comparison::Visitor differs) const;

  const SourceContext& context_;
  const std::span<const v1::SyncTable> tables_;
  const int64_t memory_;
  bulk::Sorter sorter_;
  bulk::SplitPlan plan_;
  int64_t rows_ = 0;
};

// Whether a collision is with the row of another source, which may yet turn out to have deleted it.
bool IsContested(const absl::Status& status);

}  // namespace ebbkv::sync
