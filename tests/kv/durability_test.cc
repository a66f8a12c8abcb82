#include <filesystem>
#include <latch>

#include "support/node_test.h"

namespace ebbkv {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class DurabilityTest : public NodeTest {};

TEST_F(DurabilityTest, AnAcknowledgedWriteSurvivesAPowerLoss) {
  Run("SET a 1 EX 100\nMSET b 2 c 3\nDEL c");
  Restart(Crash::kPowerLoss);
  EXPECT_EQ(Run("MGET a b c\nTTL a"), "[1, 2, (nil)]\n100");
}

TEST_F(DurabilityTest, WithEverysecAKillLosesNothing) {
  options.sync = SyncMode::kEverySecond;
  Run("SET k v");
  Restart(Crash::kKill);
  EXPECT_EQ(Run("GET k"), "v");
}

TEST_F(DurabilityTest, WithEverysecAPowerLossCostsOnlyWhatWasNotSynced) {
  options.sync = SyncMode::kEverySecond;
  Run("SET synced v");
  ASSERT_OK(node().store().Sync());
  Run("MSET synced overwritten unsynced v");
  Restart(Crash::kPowerLoss);
  EXPECT_EQ(Run("MGET synced unsynced"), "[v, (nil)]");
}

TEST_F(DurabilityTest, ACleanStopSyncs) {
  options.sync = SyncMode::kEverySecond;
  Run("SET k v");
  Close();
  Restart(Crash::kPowerLoss);
  EXPECT_EQ(Run("GET k"), "v");
}

TEST_F(DurabilityTest, WritesThatArriveDuringASyncShareTheNextAndReadsDoNotWait) {
  constexpr int kWriters = 50;
  Run("SET counter 0");
  const int64_t syncs_before = disk.syncs();
  std::vector<kv::Request> requests(kWriters);
  std::latch answered(kWriters);
  disk.HoldWalSyncs(true);
  for (kv::Request& request : requests) {
    request.commands.emplace_back(kv::Increment{{kv::Keyspace::RawV1(), "counter"}, 1});
    node().region().Submit({&request, 1}, [&](size_t) { answered.count_down(); });
    disk.AwaitHeldSync();
  }
  EXPECT_EQ(Run("GET counter"), "0");
  disk.HoldWalSyncs(false);
  answered.wait();

  EXPECT_EQ(disk.syncs(), syncs_before + 2);
  for (int i = 0; i < kWriters; ++i) EXPECT_EQ(requests[i].results[0].number, i + 1);
}

TEST_F(DurabilityTest, DamageIsReportedNotReturned) {
  Load("k", 1000, 1000);
  Flush();
  Close();
  for (const auto& entry : std::filesystem::directory_iterator(path() + "/db")) {
    if (entry.path().extension() != ".sst" || entry.file_size() < 100'000) continue;
    std::string bytes = ReadFile(entry.path());
    bytes[100] ^= 1;
    WriteFile(entry.path(), bytes);
  }
  EXPECT_THAT(Run("GET k0000000\nSTRLEN k0000999"),
              testing::MatchesRegex("ERR stored data is damaged.*\n1000"));
  EXPECT_THAT(Run("MULTI\nSET a b\nAPPEND k0000000 x\nEXEC\nGET a"),
              testing::MatchesRegex(".*damaged.*\n\\(nil\\)"));
}

class FullDiskTest : public NodeTest {};

TEST_F(FullDiskTest, RefusesGrowthButServesReadsAndDeletes) {
  Run("SET a 1\nSET b 2\nSET short v EX 1");
  disk.SetFreeBytes(3 * kMiB);
  clock.Advance(1s);

  EXPECT_THAT(Run("SET c 3"), HasSubstr("ERR the disk is full"));
  EXPECT_THAT(Run("MULTI\nDEL a\nSET c 3\nEXEC"), HasSubstr("ERR the disk is full"));
  EXPECT_EQ(Run("MGET a c short\nDEL b"), "[1, (nil), (nil)]\n1");
  EXPECT_EQ(node().GetStats().problems.at(0).kind, Problem::Kind::kDiskFull);

  disk.SetFreeBytes(std::nullopt);
  EXPECT_EQ(Run("SET c 3"), "OK");
  EXPECT_THAT(node().GetStats().problems, IsEmpty());
}

TEST_F(FullDiskTest, KeysExpireWithNoByteToSpare) {
  Run("SET k v EX 1");
  disk.SetFreeBytes(0);
  disk.FailAppends(true);
  clock.Advance(1s);
  EXPECT_EQ(Run("GET k\nDBSIZE"), "(nil)\n0");
}

TEST_F(FullDiskTest, StillReclaims) {
  Load("k", 20'000, 1000, kv::Expiry::After(10s));
  disk.SetFreeBytes(kMiB + 900 * kKiB);
  Idle(40s);
  EXPECT_LT(Audit().usage.disk_bytes, 2 * kMiB);
}

TEST_F(FullDiskTest, RecoversByItselfFromAWriteThatFailed) {
  Run("SET kept v");
  disk.FailAppends(true);
  EXPECT_THAT(Run("SET lost v"), HasSubstr("ERR the disk is full"));
  Idle(5s);
  EXPECT_EQ(Run("MGET kept lost"), "[v, (nil)]");
  EXPECT_THAT(Run("SET lost v"), HasSubstr("ERR the disk is full"));

  disk.FailAppends(false);
  Idle(2s);
  EXPECT_EQ(Run("SET new v"), "OK");
  Restart(Crash::kPowerLoss);
  EXPECT_EQ(Run("MGET kept lost new"), "[v, (nil), v]");
}

TEST_F(FullDiskTest, RecoversByItselfFromAFlushThatFailed) {
  Run("SET kept v\nSET short v EX 20");
  disk.FailAppends(true);
  Idle(20s);
  ASSERT_EQ(node().GetStats().problems.at(0).kind, Problem::Kind::kDiskFull);
  EXPECT_EQ(Run("MGET kept short"), "[v, (nil)]");

  disk.FailAppends(false);
  Idle(2s);
  EXPECT_EQ(Run("SET new v"), "OK");
  Restart(Crash::kPowerLoss);
  EXPECT_EQ(Run("MGET kept new"), "[v, v]");
}

}  // namespace
}  // namespace ebbkv
