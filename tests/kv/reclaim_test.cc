#include <rocksdb/db.h>

#include <thread>

#include "absl/strings/str_cat.h"
#include "storage/table_set.h"
#include "support/node_test.h"

namespace ebbkv {
namespace {

using kv::Expiry;
using testing::HasSubstr;
using testing::IsEmpty;

class ReclaimTest : public NodeTest {
 protected:
  static constexpr int kKeys = 40'000;
  static constexpr Millis kAfter = ReclaimOptions().after;

  // Nine keys in ten get `expiry`, interleaved with permanent ones. About 40 MB.
  void LoadMixed(Expiry expiry) {
    for (int tenth = 0; tenth < 10; ++tenth) {
      Load("k", kKeys, 1000, tenth == 0 ? Expiry() : expiry, tenth, 10);
    }
  }

  // To be called when the last byte has just died. Judges by the files, not by the estimates.
  void ExpectDiskBackInTime(int64_t live_keys) {
    const storage::AuditReport before = Audit();
    ASSERT_GT(before.usage.dead_bytes, before.usage.allowed_overdue_bytes)
        << "there is too little to reclaim";
    Idle(kAfter);
    const storage::AuditReport audit = Audit();
    EXPECT_EQ(audit.live_keys, live_keys);
    EXPECT_LE(audit.usage.dead_bytes, audit.usage.allowed_overdue_bytes);
    EXPECT_LE(audit.usage.disk_bytes, audit.usage.live_bytes * 13 / 10 + 8 * kMiB);
    EXPECT_THAT(node().GetStats().problems, IsEmpty());
  }
};

TEST_F(ReclaimTest, AnIdleStoreGivesBackExpiredData) {
  LoadMixed(Expiry::After(1min));
  Load("year", 100, 1000, Expiry::After(std::chrono::days(365)));
  Idle(1min);
  ExpectDiskBackInTime(kKeys / 10 + 100);
}

TEST_F(ReclaimTest, AHurryWaitsNeitherForTheDeadlineNorForTheSlack) {
  for (const bool enabled : {true, false}) {
    options.reclaim.enabled = enabled;
    Restart();
    Load("k", 4000, 1000);
    Load("k", 4000, 1000, Expiry::After(1s), 0, 20);
    Flush();
    Load("unflushed", 100, 1000, Expiry::After(1s));
    Idle(2s);
    ASSERT_GT(Audit().usage.dead_bytes, 300'000);

    node().HurryReclaim(node().Now());
    EXPECT_TRUE(node().GetStats().reclaim_hurried);
    Idle(2s);
    EXPECT_EQ(Audit().expired_bytes, 0);
    EXPECT_LT(Audit().usage.dead_bytes, 10'000);
    EXPECT_EQ(Audit().live_keys, 3800);
    const Stats stats = node().GetStats();
    EXPECT_FALSE(stats.reclaim_hurried);
    EXPECT_GT(stats.reclaim_cost.jobs, 0);
    EXPECT_GT(stats.reclaim_cost.written_bytes, 3'000'000);
  }
}

TEST_F(ReclaimTest, LargeValues) {
  Load("short", 40, kMiB, Expiry::After(1min));
  Load("short", 40, kMiB, {}, 5, 10);
  Idle(1min);
  ExpectDiskBackInTime(4);
}

TEST_F(ReclaimTest, DataThatOnlyTheWalHolds) {
  options.memory_bytes = kGiB;
  Load("k", 20, kMiB, Expiry::After(1ms));
  clock.Advance(1ms);
  ASSERT_EQ(node().GetStats().written.flush, 0);
  ExpectDiskBackInTime(0);
}

TEST_F(ReclaimTest, OneKeyOverwrittenInTheWal) {
  options.memory_bytes = kGiB;
  for (int i = 0; i < 300; ++i) Load("k", 1, 100'000);
  ExpectDiskBackInTime(1);
}

TEST_F(ReclaimTest, DeletedKeys) {
  LoadMixed({});
  CompactAll();
  for (int tenth = 1; tenth < 10; ++tenth) DeleteKeys("k", kKeys, tenth, 10);
  ExpectDiskBackInTime(kKeys / 10);
}

TEST_F(ReclaimTest, DeletesAllOverAStoreThatIsLargerThanTheFreeDisk) {
  rocksdb::DB& db = node().store().engine().db();
  ASSERT_TRUE(db.SetOptions({{"target_file_size_base", "2500000"}}).ok());
  LoadMixed({});
  CompactAll();
  for (int tenth = 0; tenth < 6; ++tenth) DeleteKeys("k", kKeys, tenth, 10);
  disk.SetFreeBytes(8 * kMiB);
  ASSERT_GT(Audit().usage.dead_bytes, Audit().usage.allowed_overdue_bytes);
  Idle(kAfter);
  const storage::AuditReport audit = Audit();
  EXPECT_EQ(audit.live_keys, kKeys * 4 / 10);
  EXPECT_LE(audit.usage.dead_bytes, audit.usage.allowed_overdue_bytes);
}

TEST_F(ReclaimTest, TheTombstonesOfLongKeys) {
  const std::string prefix(2000, 'k');
  Load(prefix, 10'000, 1);
  CompactAll();
  DeleteKeys(prefix, 10'000);
  ExpectDiskBackInTime(0);
}

TEST_F(ReclaimTest, AFlushedDatabaseBesideAKeptOne) {
  LoadMixed({});
  Run("SELECT 1\nSET kept v\nSELECT 0");
  CompactAll();
  Run("FLUSHDB\nSET k0000005 again");
  ExpectDiskBackInTime(2);
}

TEST_F(ReclaimTest, OldValuesUnderExpiredOnes) {
  LoadMixed({});
  CompactAll();
  Load("k", kKeys * 9 / 10, 1, Expiry::After(1ms));
  ExpectDiskBackInTime(kKeys / 10);
}

TEST_F(ReclaimTest, AFewLargeValuesOverwrittenAmongManySmallWrites) {
  Load("blob", 30, kMiB);
  Load("small", 100'000, 10);
  CompactAll();
  Load("blob", 30, 1);
  Load("other", 100'000, 10);
  ExpectDiskBackInTime(200'030);
}

TEST_F(ReclaimTest, DeletesThatWereOnlyInTheWalAtACrash) {
  Load("blob", 30, kMiB);
  CompactAll();
  DeleteKeys("blob", 30);
  Restart(Crash::kKill);
  ExpectDiskBackInTime(0);
}

TEST_F(ReclaimTest, OldValuesUnderKeysThatAreWrittenAllTheTime) {
  Load("hot", 30, kMiB);
  CompactAll();
  for (int second = 0; second < 30; ++second) {
    Load("hot", 30, 1);
    Flush();
    Idle(1s);
  }
  EXPECT_LT(Audit().usage.dead_bytes, kMiB);
}

TEST_F(ReclaimTest, AScanThatIsUnderWayHoldsNothingUpAndGoesOn) {
  LoadMixed(Expiry::After(1min));
  const std::string first = Run("SCAN 0 COUNT 1");
  Idle(1min);
  ExpectDiskBackInTime(kKeys / 10);
  EXPECT_THAT(Run(absl::StrCat("SCAN ", first.substr(1, first.find(',') - 1), " COUNT 1")),
              HasSubstr("[k0000010]"));
}

TEST_F(ReclaimTest, WithNoSlackAnExpiredValueIsErasedFromEveryFile) {
  options.reclaim.slack = 0;
  options.compression = Compression::kNone;
  Load("k", 5000, 1000);
  Run("SET k0002500x in-a-table EX 100");
  CompactAll();
  Idle(99s);
  Run("SET k0000001x in-the-wal EX 1");
  ASSERT_TRUE(AnyFileContains(path(), "in-a-table") && AnyFileContains(path(), "in-the-wal"));
  Idle(1s + kAfter);
  EXPECT_FALSE(AnyFileContains(path(), "in-a-table"));
  EXPECT_FALSE(AnyFileContains(path(), "in-the-wal"));
  EXPECT_EQ(Run("DBSIZE"), "5000");
}

TEST_F(ReclaimTest, ATableGoesThoughAReadOutlastedItsCompaction) {
  options.reclaim.slack = 0;
  options.compression = Compression::kNone;
  Run("SET kept value\nSET gone in-a-table EX 1");
  CompactAll();

  disk.HoldNextRead();
  std::thread reader([this] { EXPECT_EQ(Connect().Run("GET kept"), "value"); });
  disk.AwaitHeldRead();
  Idle(1s + kAfter);
  EXPECT_TRUE(AnyFileContains(path(), "in-a-table"));
  disk.ReleaseRead();
  reader.join();

  node().Reclaim();
  EXPECT_FALSE(AnyFileContains(path(), "in-a-table"));
}

TEST_F(ReclaimTest, ThePromiseHoldsAllThroughSteadyWrites) {
  options.reclaim.after = 10s;
  int64_t peak_disk = 0;
  for (int second = 0; second < 100; ++second) {
    Load(absl::StrCat("rising", 1000 + second), 200, 5000, Expiry::After(20s));
    Load("rewritten", 2000, 2000, {}, static_cast<int>(random() % 10), 10);
    Idle(1s);
    if (second % 5 != 0) continue;
    const storage::AuditReport audit = Audit();
    ASSERT_TRUE(audit.within_promise()) << "after " << second << " s";
    peak_disk = std::max(peak_disk, audit.usage.disk_bytes);
  }
  EXPECT_LT(peak_disk, node().GetStats().written.user / 2);
}

TEST_F(ReclaimTest, ATrickleOfRisingKeysDoesNotPileUpTables) {
  for (int key = 0; key < 100; ++key) {
    Load("k", key + 1, 100, {}, key);
    Idle(kAfter / 2);
  }
  EXPECT_LT(ValueOrDie(storage::TableSet(node().store()).TakeCensus())->rows().size(), 36);
  EXPECT_EQ(Run("DBSIZE"), "100");
}

TEST_F(ReclaimTest, AFlushedDatabaseIsAllDeadEvenInTablesTooSmallToSample) {
  Load("k", 3, 100);
  Flush();
  Run("FLUSHDB");
  Flush();
  EXPECT_EQ(node().GetStats().usage.live_bytes, 0);
}

TEST_F(ReclaimTest, AStoreWithNothingDeadIsLeftAlone) {
  LoadMixed(Expiry::After(1h));
  Idle(kAfter);
  const BytesWritten before = node().GetStats().written;
  const int64_t syncs = disk.syncs();
  Idle(5min);
  EXPECT_EQ(node().GetStats().written.compaction, before.compaction);
  EXPECT_EQ(node().GetStats().written.flush, before.flush);
  EXPECT_EQ(disk.syncs(), syncs);
}

TEST_F(ReclaimTest, StatusSaysHowMuchIsOverdueAndWhy) {
  options.reclaim.enabled = false;
  LoadMixed(Expiry::After(10s));
  Idle(50s);
  const Stats stats = node().GetStats();
  EXPECT_FALSE(Audit().within_promise());
  EXPECT_EQ(stats.usage.oldest_overdue, 10s);
  EXPECT_EQ(Audit().usage.oldest_overdue, 10s);
  EXPECT_THAT(stats.problems.at(0).message,
              testing::ContainsRegex("3[4-7].* MiB behind.*--no-reclaim"));
}

TEST_F(ReclaimTest, TheRateLimitIsKeptAndNamed) {
  options.reclaim = {.slack = 0, .bytes_per_second = 64 * kKiB};
  Load("k", 10, kMiB);
  Run("SET k0000005a v EX 20\nSET k0000005b v EX 60");
  CompactAll();
  Idle(100s);
  EXPECT_THAT(node().GetStats().problems.at(0).message, HasSubstr("--reclaim-rate"));
  Idle(100s);
  EXPECT_THAT(node().GetStats().problems, IsEmpty());
}

TEST_F(ReclaimTest, StatusEstimatesWhatTheAuditCounts) {
  options.reclaim.enabled = false;
  const std::vector<Millis> ttls = {1s, 50s, 80s, 30min, 12h};
  for (int i = 0; i < 5; ++i) Load("k", kKeys, 1000, Expiry::After(ttls[i]), i, 5);
  Load("blob", 20, kMiB);
  CompactAll();
  DeleteKeys("blob", 10);
  Flush();
  Load("unflushed", 1000, 1000, Expiry::After(2h));
  clock.Advance(55s);

  const Usage estimate = node().GetStats().usage;
  const Usage exact = Audit().usage;
  const auto expect_close = [](int64_t estimated, int64_t counted, int64_t megabytes) {
    EXPECT_NEAR(counted, megabytes * 1'000'000, 1'500'000);
    EXPECT_NEAR(estimated, counted, 0.1 * static_cast<double>(counted));
  };
  expect_close(estimate.live_bytes, exact.live_bytes, 36);
  expect_close(estimate.dead_bytes, exact.dead_bytes, 27);
  expect_close(estimate.overdue_bytes, exact.overdue_bytes, 19);
  expect_close(estimate.forecast.minute, exact.forecast.minute, 8);
  expect_close(estimate.forecast.hour, exact.forecast.hour, 16);
  expect_close(estimate.forecast.day, exact.forecast.day, 25);

  Run("SET raises-the-floor v");
  CompactAll();
  expect_close(node().GetStats().reclaimed_bytes, exact.dead_bytes, 27);
}

}  // namespace
}  // namespace ebbkv
