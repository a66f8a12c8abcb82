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

class WalDamageTest : public NodeTest {
 protected:
  // Crashes after three writes, and lets `damage` change the WAL.
  void CrashAndDamage(const std::function<void(std::string& wal)>& damage) {
    for (const char* write : {"SET a first", "SET b second", "SET c third"}) Run(write);
    CrashNow(Crash::kKill);
    for (const auto& entry : std::filesystem::directory_iterator(path() + "/db")) {
      if (entry.path().extension() != ".log") continue;
      std::string wal = ReadFile(entry.path());
      damage(wal);
      WriteFile(entry.path(), wal);
    }
  }
};

TEST_F(WalDamageTest, AWriteThatWasCutShortIsDropped) {
  CrashAndDamage([](std::string& wal) { wal.resize(wal.find("third") + 2); });
  EXPECT_EQ(Run("MGET a b c"), "[first, second, (nil)]");
}

TEST_F(WalDamageTest, AcknowledgedWritesAreNotDroppedWithoutConsent) {
  CrashAndDamage([](std::string& wal) { wal[wal.find("second")] ^= 1; });
  EXPECT_THAT(Open().message(), HasSubstr("--accept-wal-damage"));

  options.accept_wal_damage = true;
  const auto errors = std::make_shared<std::string>();
  options.log = [errors](LogLevel level, std::string_view message) {
    if (level == LogLevel::kError) *errors += message;
  };
  EXPECT_EQ(Run("MGET a b c"), "[first, (nil), (nil)]");
  EXPECT_THAT(*errors, HasSubstr("the WAL is damaged"));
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

TEST_F(FullDiskTest, ReclaimsWhatTheSlackWouldOtherwiseCover) {
  Load("k", 20'000, 1000);
  CompactAll();
  disk.SetFreeBytes(node().store().disk().margin());
  DeleteKeys("k", 20'000, 0, 10);
  Idle(3s);
  EXPECT_EQ(Audit().usage.dead_bytes, 0);
}

TEST_F(FullDiskTest, KeysStillExpireAfterAWriteHasFailed) {
  Run("SET short v EX 10");
  disk.FailAppends(true);
  ASSERT_THAT(Run("SET other v"), HasSubstr("may or may not be kept"));
  clock.Advance(10s);
  EXPECT_EQ(Run("GET short"), "(nil)");
}

TEST_F(FullDiskTest, AKeyIsNotCalledExpiredWhileItsRenewalIsInDoubt) {
  Run("SET k v EX 10");
  disk.FailAppends(true);
  ASSERT_THAT(Run("PERSIST k"), HasSubstr("may or may not be kept"));
  clock.Advance(10s);
  EXPECT_THAT(Run("GET k"), HasSubstr("ERR the disk is full"));
  disk.FailAppends(false);
  Idle(2s);
  EXPECT_EQ(Run("GET k"), "(nil)");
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
