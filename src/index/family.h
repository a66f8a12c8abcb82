#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "ebbkv/record_index.h"
#include "index/dictionary.h"
#include "index/rocks.h"

namespace ebbkv::index {

// Which of the table's files a shard reflects.
struct ShardState {
  std::string base;  // Its name, if it has one.
  // The log blocks after that, each as FILE:OFFSET+BYTES.
  std::vector<std::string> blocks;
  int64_t base_bytes = 0;
  int64_t log_bytes = 0;
};

// The records of one partition, or all of a global index, as one column family. Reads are
// thread-safe. One thread at a time may use the rest.
class Family {
 public:
  using Visitor = std::function<absl::Status(std::string_view key, const RecordLocation&)>;

  // `rocks` must outlive it.
  Family(Rocks& rocks, Rocks::Handle handle, size_t shards)
      : rocks_(rocks), handle_(std::move(handle)), states_(shards) {}

  size_t shards() const { return states_.size(); }
  const std::string& name() const { return handle_->GetName(); }

  // `shards` are those of the keys.
  absl::Status Lookup(std::span<const std::string_view> keys, std::span<const size_t> shards,
                      std::span<std::optional<RecordLocation>> found) const;
  absl::Status ForEach(const Visitor& visit) const;
  absl::StatusOr<int64_t> Count() const;
  int64_t DiskBytes() const;

  Time last_use() const { return last_use_.load(std::memory_order_relaxed); }
  void NoteUse(Time now) { last_use_.store(now, std::memory_order_relaxed); }

  Dictionary& dictionary() { return dictionary_; }
  ShardState& state(size_t shard) { return states_[shard]; }
  rocksdb::ColumnFamilyHandle* handle() const { return handle_.get(); }

  // Puts tables in the place of all that these shards have. If it fails, so do all later reads.
  absl::Status Replace(std::span<const size_t> shards, const std::vector<std::string>& tables);
  absl::Status Write(rocksdb::WriteBatch& batch);
  absl::Status Flush();
  absl::Status Drop();
  absl::Status health() const;

 private:
  absl::Status Walk(
      absl::FunctionRef<absl::Status(std::string_view key, std::string_view value)> visit) const;
  absl::Status Clear(size_t shard);
  // The outcome of a read. After damage, health() fails.
  absl::Status Checked(const rocksdb::Status& outcome) const;

  Rocks& rocks_;
  const Rocks::Handle handle_;
  Dictionary dictionary_;
  std::vector<ShardState> states_;
  std::atomic<Time> last_use_;
  mutable std::atomic<bool> is_damaged_ = false;
  // So that no read comes between the old records of a shard and its new ones.
  mutable absl::Mutex replacing_;
  absl::Status failure_ ABSL_GUARDED_BY(replacing_);
};

}  // namespace ebbkv::index
