#include "ebbkv/db.h"

#include <thread>

#include "support/basics.h"

namespace ebbkv {
namespace {

using testing::ElementsAre;

class DbTest : public testing::Test {
 protected:
  std::optional<std::string> Get(std::string_view key) { return ValueOrDie(db->Get(key)); }

  std::vector<std::string> Keys(ScanOptions options) {
    std::vector<std::string> keys;
    while (true) {
      const ScanPage page = ValueOrDie(db->Scan(options));
      for (const auto& item : page.items) keys.push_back(item.key);
      if (!page.next) return keys;
      options.start = *page.next;
    }
  }

  ManualClock clock{kStart};
  TempDir dir;
  std::unique_ptr<Db> db =
      ValueOrDie(Db::Open(dir.path(), {.sync = SyncMode::kEverySecond, .clock = &clock}));
};

TEST_F(DbTest, KeysHaveTheirOwnTtlOrNone) {
  ASSERT_OK(db->Put("short", "a", 5s));
  ASSERT_OK(db->Put("permanent", ""));
  clock.Advance(2s);
  EXPECT_EQ(ValueOrDie(db->TimeLeft("short")), 3s);
  EXPECT_EQ(ValueOrDie(db->TimeLeft("permanent")), kForever);
  clock.Advance(3s);
  EXPECT_EQ(Get("short"), std::nullopt);
  EXPECT_TRUE(absl::IsNotFound(db->TimeLeft("short").status()));
  EXPECT_EQ(Get("permanent"), "");
  ASSERT_OK(db->Delete("permanent"));
  EXPECT_EQ(Get("permanent"), std::nullopt);
}

TEST_F(DbTest, CompareAndSwapSetsValueAndTtlTogether) {
  EXPECT_TRUE(ValueOrDie(db->CompareAndSwap("lock", std::nullopt, "alice", 10s)).swapped);
  const SwapResult refused = ValueOrDie(db->CompareAndSwap("lock", std::nullopt, "bob", 1h));
  EXPECT_FALSE(refused.swapped);
  EXPECT_EQ(refused.previous, "alice");
  EXPECT_EQ(ValueOrDie(db->TimeLeft("lock")), 10s);
  clock.Advance(10s);
  EXPECT_FALSE(ValueOrDie(db->CompareAndSwap("lock", "alice", "alice", 10s)).swapped);
  EXPECT_TRUE(ValueOrDie(db->CompareAndSwap("lock", std::nullopt, "bob", 10s)).swapped);
}

TEST_F(DbTest, CompareAndSwapLosesNoUpdateAmongThreads) {
  ASSERT_OK(db->Put("n", ""));
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int done = 0; done < 200;) {
        const std::string seen = *Get("n");
        done += ValueOrDie(db->CompareAndSwap("n", seen, seen + "x")).swapped ? 1 : 0;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(Get("n")->size(), 800);
}

TEST_F(DbTest, ABatchAppliesInOrder) {
  WriteBatch batch;
  batch.Put("a", "1", 1s);
  batch.Put("b", "2");
  batch.Delete("a");
  ASSERT_OK(db->Write(batch));
  EXPECT_THAT(Keys({}), ElementsAre("b"));
}

TEST_F(DbTest, ABatchWithOneBadWriteAppliesNothing) {
  const auto refused = [&](const std::string& key, const std::string& value, Ttl ttl) {
    WriteBatch batch;
    batch.Put("good", "v");
    batch.Put(key, value, ttl);
    return absl::IsInvalidArgument(db->Write(batch));
  };
  EXPECT_TRUE(refused(std::string(kMaxKeyBytes + 1, 'k'), "v", kForever));
  EXPECT_TRUE(refused("k", std::string(kMaxValueBytes + 1, 'v'), kForever));
  EXPECT_TRUE(refused("k", "v", 0s));
  EXPECT_TRUE(refused("k", "v", Millis::max()));
  EXPECT_EQ(Get("good"), std::nullopt);
  EXPECT_FALSE(refused(std::string(kMaxKeyBytes, 'k'), std::string(kMaxValueBytes, 'v'), 1ms));
}

TEST_F(DbTest, ScansInOrderByPrefixAndBounds) {
  for (const char* key : {"", "a", "b1", "b2", "b3", "b\xff", "c"}) ASSERT_OK(db->Put(key, "v"));
  ASSERT_OK(db->Put("b2", "short", 2s));
  EXPECT_THAT(Keys({.limit = 2}), ElementsAre("", "a", "b1", "b2", "b3", "b\xff", "c"));
  EXPECT_THAT(Keys({.start = "a", .end = "b3"}), ElementsAre("a", "b1", "b2"));
  EXPECT_THAT(Keys({.start = "z", .end = "a"}), ElementsAre());

  clock.Advance(1s);
  const ScanPage::Item item = ValueOrDie(db->Scan({.prefix = "b2"})).items.at(0);
  EXPECT_EQ(item.value, "short");
  EXPECT_EQ(item.ttl, 1s);
  clock.Advance(1s);
  EXPECT_THAT(Keys({.prefix = "b", .limit = 1}), ElementsAre("b1", "b3", "b\xff"));
}

TEST_F(DbTest, StatsSeeAWriteAtOnce) {
  ASSERT_OK(db->Put("k", std::string(1000, 'v'), 10min));
  const Usage usage = db->GetStats().usage;
  EXPECT_EQ(usage.live_bytes, 1011);
  EXPECT_EQ(usage.forecast.minute, 0);
  EXPECT_EQ(usage.forecast.hour, 1011);
}

TEST_F(DbTest, SenselessOptionsAreRefused) {
  const TempDir other;
  EXPECT_TRUE(absl::IsInvalidArgument(Db::Open(other.path(), {.memory_bytes = 1024}).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(Db::Open(other.path(), {.reclaim = {.after = 0s}}).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(Db::Open(other.path(), {.reclaim = {.slack = -1}}).status()));
  EXPECT_TRUE(absl::IsFailedPrecondition(Db::Open(dir.path()).status()));
}

}  // namespace
}  // namespace ebbkv
