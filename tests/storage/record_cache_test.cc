#include "storage/record_cache.h"

#include <rocksdb/cache.h>

#include <array>

#include "support/basics.h"

namespace ebbkv::storage {
namespace {

class RecordCacheTest : public testing::Test {
 protected:
  using Lookup = RecordCache::Lookup;

  void Fill(std::string_view record) { Lookup(cache, keys).Keep(0, record); }
  std::string Found() { return std::string(Lookup(cache, keys).Find(0).value_or("nothing")); }

  const std::array<std::string_view, 1> keys = {"key"};
  const std::shared_ptr<rocksdb::Cache> memory =
      rocksdb::HyperClockCacheOptions(1 << 20, 0, 0).MakeSharedCache();
  RecordCache cache{memory, 1024};
};

TEST_F(RecordCacheTest, ACopyIsGoodUntilAWriteToItsKeyBegins) {
  Fill("old");
  cache.EndWrite();
  EXPECT_EQ(Found(), "old");
  cache.BeginWrite("key");
  EXPECT_EQ(Found(), "nothing");
  cache.EndWrite();
  Fill("new");
  EXPECT_EQ(Found(), "new");
}

TEST_F(RecordCacheTest, WhatWasFetchedBeforeOrDuringAWriteIsNeverGiven) {
  Lookup before(cache, keys);
  cache.BeginWrite("key");
  Lookup during(cache, keys);
  cache.EndWrite();
  before.Keep(0, "old");
  during.Keep(0, "old");
  EXPECT_EQ(Found(), "nothing");
}

TEST_F(RecordCacheTest, NorWhatWasFetchedBeforeOrDuringAnUpheaval) {
  Lookup before(cache, keys);
  std::optional<RecordCache::Upheaval> upheaval(std::in_place, cache);
  Lookup during(cache, keys);
  upheaval.reset();
  for (Lookup* lookup : {&before, &during}) {
    lookup->Keep(0, "old");
    EXPECT_EQ(Found(), "nothing");
  }
  Fill("new");
  EXPECT_EQ(Found(), "new");
}

TEST_F(RecordCacheTest, AReaderLearnsOfAChangeSinceItsLookup) {
  Fill("old");
  {
    const Lookup lookup(cache, keys);
    EXPECT_TRUE(lookup.IsCurrent());
    const RecordCache::Upheaval upheaval(cache);
    EXPECT_FALSE(lookup.IsCurrent());
  }
  Fill("old");
  const Lookup lookup(cache, keys);
  cache.BeginWrite("key");
  EXPECT_FALSE(lookup.IsCurrent());
  EXPECT_EQ(lookup.Find(0), "old");
}

TEST_F(RecordCacheTest, ItStaysWithinItsMemoryAndLeavesLargeRecordsOut) {
  Fill(std::string(RecordCache::kMaxBytes, 'x'));
  EXPECT_EQ(Found(), "nothing");
  for (int i = 0; i < 10'000; ++i) {
    const std::string key = std::to_string(i);
    const std::array<std::string_view, 1> one = {key};
    Lookup(cache, one).Keep(0, std::string(1000, 'x'));
  }
  EXPECT_GT(memory->GetUsage(), memory->GetCapacity() / 2);
  EXPECT_LE(memory->GetUsage(), memory->GetCapacity() / 10 * 11);
}

}  // namespace
}  // namespace ebbkv::storage
