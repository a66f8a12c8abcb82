#pragma once

#include <rocksdb/advanced_cache.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"

namespace ebbkv::storage {

// Small records that were read lately. They live in the block cache, so the two share its memory
// by use. Thread-safe.
//
// It never gives an outdated record, and a write never waits for it. Writes are numbered, and each
// first puts its number in its keys' slots. A copy knows which writes had ended when it was read,
// and is good while its slot has no later number. It may still give an expired record that a
// compaction has dropped.
class RecordCache {
  using Hash = std::array<uint64_t, 2>;

 public:
  // A larger record has a block to itself.
  static constexpr size_t kMaxBytes = 4096;

  // One read of several keys. Those that it lacks have to be fetched after it was made.
  class Lookup {
   public:
    // `keys` must outlive it.
    Lookup(RecordCache& cache, std::span<const std::string_view> keys);
    ~Lookup();
    Lookup(const Lookup&) = delete;
    Lookup& operator=(const Lookup&) = delete;

    // The encoded record, which is valid as long as this is.
    std::optional<std::string_view> Find(size_t index) const;
    // True if all that it has found has been the stored state from then until now.
    bool IsCurrent() const;
    // Offers what has been fetched.
    void Keep(size_t index, std::string_view record);

   private:
    struct Item {
      Hash hash;
      rocksdb::Cache::Handle* found = nullptr;
    };

    bool IsCurrent(const Item& item) const;

    RecordCache& cache_;
    const std::span<const std::string_view> keys_;
    const uint64_t era_;
    const uint64_t writes_ended_;
    const bool is_off_;
    absl::InlinedVector<Item, 32> items_;
  };

  // `slots` is a power of two.
  RecordCache(std::shared_ptr<rocksdb::Cache> memory, size_t slots);

  // For the one thread that writes: name each key before the write, and end it whatever its
  // outcome.
  void BeginWrite(std::string_view key);
  void EndWrite() { ++writes_ended_; }

  // For any change whose keys are not named. Nothing is found or kept while one lasts.
  class [[nodiscard]] Upheaval {
   public:
    explicit Upheaval(RecordCache& cache) : cache_(cache) {
      ++cache_.upheavals_;
      ++cache_.era_;
    }
    ~Upheaval() { --cache_.upheavals_; }
    Upheaval(const Upheaval&) = delete;
    Upheaval& operator=(const Upheaval&) = delete;

   private:
    RecordCache& cache_;
  };

 private:
  Hash HashOf(std::string_view key) const;
  std::atomic<uint64_t>& SlotOf(const Hash& hash) { return slots_[hash[0] & (slots_.size() - 1)]; }

  const std::shared_ptr<rocksdb::Cache> memory_;
  const size_t nearly_full_bytes_;
  // Clients choose the keys, so they must not be able to foresee a hash.
  const uint64_t seed_;
  std::vector<std::atomic<uint64_t>> slots_;
  std::atomic<uint64_t> writes_ended_ = 0;
  std::atomic<uint64_t> era_ = 0;
  std::atomic<int> upheavals_ = 0;
};

}  // namespace ebbkv::storage
