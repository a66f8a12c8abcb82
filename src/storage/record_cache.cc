#include "storage/record_cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <random>
#include <utility>

namespace ebbkv::storage {
namespace {

constexpr uint32_t kOffersPerCopy = 7;

// The key and the record follow it, in one allocation.
struct CachedCopy {
  uint64_t era;
  uint64_t writes_ended;
  uint32_t key_bytes;
  uint32_t record_bytes;

  const char* bytes() const { return reinterpret_cast<const char*>(this + 1); }
  std::string_view key() const { return {bytes(), key_bytes}; }
  std::string_view record() const { return {bytes() + key_bytes, record_bytes}; }
};

const rocksdb::Cache::CacheItemHelper* CopyHelper() {
  static const rocksdb::Cache::CacheItemHelper helper(
      rocksdb::CacheEntryRole::kMisc,
      [](void* copy, rocksdb::MemoryAllocator*) { operator delete(copy); });
  return &helper;
}

const CachedCopy& CopyAt(rocksdb::Cache& memory, rocksdb::Cache::Handle* handle) {
  return *static_cast<const CachedCopy*>(memory.Value(handle));
}

rocksdb::Slice AsCacheKey(const std::array<uint64_t, 2>& hash) {
  return {reinterpret_cast<const char*>(hash.data()), sizeof hash};
}

uint64_t RandomSeed() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

}  // namespace

RecordCache::RecordCache(std::shared_ptr<rocksdb::Cache> memory, size_t slots)
    : memory_(std::move(memory)),
      nearly_full_bytes_(memory_->GetCapacity() / 16 * 15),
      seed_(RandomSeed()),
      slots_(slots) {}

RecordCache::Hash RecordCache::HashOf(std::string_view key) const {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(key.data(), key.size(), seed_);
  return {hash.low64, hash.high64};
}

void RecordCache::BeginWrite(std::string_view key) {
  // Whoever sees the write has synchronised with it through RocksDB, and so sees this too.
  SlotOf(HashOf(key)).store(writes_ended_ + 1, std::memory_order_relaxed);
}

// The era is read first: if an upheaval has begun it, that is counted by then.
RecordCache::Lookup::Lookup(RecordCache& cache, std::span<const std::string_view> keys)
    : cache_(cache),
      keys_(keys),
      era_(cache.era_),
      writes_ended_(cache.writes_ended_),
      is_off_(cache.upheavals_ > 0),
      items_(keys.size()) {
  if (is_off_) return;
  rocksdb::Cache& memory = *cache.memory_;
  for (size_t i = 0; i < keys.size(); ++i) {
    items_[i].hash = cache.HashOf(keys[i]);
    __builtin_prefetch(&cache.SlotOf(items_[i].hash));
  }
  // A pass of its own, so that the loads from memory overlap.
  for (Item& item : items_) {
    item.found = memory.Lookup(AsCacheKey(item.hash));
    if (item.found != nullptr) __builtin_prefetch(memory.Value(item.found));
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    Item& item = items_[i];
    if (item.found == nullptr) continue;
    if (IsCurrent(item) && CopyAt(memory, item.found).key() == keys[i]) continue;
    memory.Release(std::exchange(item.found, nullptr), /*erase_if_last_ref=*/true);
  }
}

RecordCache::Lookup::~Lookup() {
  for (const Item& item : items_) {
    if (item.found != nullptr) cache_.memory_->Release(item.found);
  }
}

std::optional<std::string_view> RecordCache::Lookup::Find(size_t index) const {
  if (items_[index].found == nullptr) return std::nullopt;
  return CopyAt(*cache_.memory_, items_[index].found).record();
}

bool RecordCache::Lookup::IsCurrent(const Item& item) const {
  const CachedCopy& copy = CopyAt(*cache_.memory_, item.found);
  return copy.era == cache_.era_ && cache_.SlotOf(item.hash) <= copy.writes_ended;
}

bool RecordCache::Lookup::IsCurrent() const {
  return std::ranges::all_of(
      items_, [&](const Item& item) { return item.found == nullptr || IsCurrent(item); });
}

void RecordCache::Lookup::Keep(size_t index, std::string_view record) {
  const std::string_view key = keys_[index];
  const Hash& hash = items_[index].hash;
  if (is_off_ || key.size() + record.size() > kMaxBytes || cache_.SlotOf(hash) > writes_ended_) {
    return;
  }
  // Once a copy pushes something else out, only a key that is read again and again is worth one.
  thread_local uint32_t offers = 0;
  rocksdb::Cache& memory = *cache_.memory_;
  if (++offers % kOffersPerCopy != 0 && memory.GetUsage() > cache_.nearly_full_bytes_) return;

  const size_t bytes = sizeof(CachedCopy) + key.size() + record.size();
  auto* copy = new (operator new(bytes)) CachedCopy{
      era_, writes_ended_, static_cast<uint32_t>(key.size()), static_cast<uint32_t>(record.size())};
  std::ranges::copy(record, std::ranges::copy(key, reinterpret_cast<char*>(copy + 1)).out);
  // Without a strict limit it cannot fail, and owns the copy. An allocator adds about an eighth.
  memory
      .Insert(AsCacheKey(hash), copy, CopyHelper(), bytes + bytes / 8, nullptr,
              rocksdb::Cache::Priority::BOTTOM)
      .PermitUncheckedError();
}

}  // namespace ebbkv::storage
