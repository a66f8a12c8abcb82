#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "ebbkv/record_index.h"
#include "index/catalog.h"
#include "index/family.h"
#include "index/loader.h"

namespace ebbkv::index {

// What a table has committed, as far as it is loaded. A family is seen only once it is whole, and
// lasts as long as its users. Thread-safe.
class Replica {
 public:
  // Past this, the one that was used longest ago is dropped.
  static constexpr size_t kMaxPartitions = 4096;

  static absl::StatusOr<std::unique_ptr<Replica>> Open(const std::string& directory,
                                                       RecordIndexOptions options);
  absl::Status Close();

  const RecordIndexOptions& options() const { return options_; }
  bool is_partitioned() const { return is_partitioned_; }

  // Loads it if need be. A global index has only the empty name.
  absl::StatusOr<std::shared_ptr<Family>> Use(const std::string& partition);
  std::map<std::string, std::shared_ptr<Family>> loaded() const;
  absl::StatusOr<std::vector<std::string>> ListTablePartitions() const;

  absl::Status Refresh();
  absl::Status Drop(const std::string& partition);
  absl::Status DropExpired();
  absl::StatusOr<RecordIndexStats> GetStats();

 private:
  Replica(RecordIndexOptions options, Catalog catalog)
      : options_(std::move(options)), catalog_(std::move(catalog)) {}

  absl::Status Start();
  Time Now() const;
  std::shared_ptr<Family> Find(const std::string& partition) const;
  Time DeadlineOf(const std::string& partition, const Family& family) const;
  // Tries again if the table's cleaner comes between.
  absl::Status WithView(absl::FunctionRef<absl::Status(const hudi::TableView&)> work) const;
  absl::Status Preload(const hudi::TableView& view) ABSL_EXCLUSIVE_LOCKS_REQUIRED(upkeep_);
  absl::Status Update(const hudi::TableView& view, const std::string& partition)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(upkeep_);
  absl::Status Remove(const std::string& partition) ABSL_EXCLUSIVE_LOCKS_REQUIRED(upkeep_);
  absl::Status RemoveExpired() ABSL_EXCLUSIVE_LOCKS_REQUIRED(upkeep_);

  const RecordIndexOptions options_;
  bool is_partitioned_ = false;
  // For all that changes it. Reads of what is loaded go on meanwhile.
  absl::Mutex upkeep_ ABSL_ACQUIRED_BEFORE(mutex_);
  Catalog catalog_ ABSL_GUARDED_BY(upkeep_);
  mutable absl::Mutex mutex_;
  Contents contents_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Loader> loader_ ABSL_GUARDED_BY(upkeep_);
};

}  // namespace ebbkv::index
