#include <future>

#include "absl/strings/str_replace.h"
#include "support/node_test.h"

namespace ebbkv {
namespace {

using testing::HasSubstr;

class ExpiryTest : public NodeTest {};

TEST_F(ExpiryTest, AKeyGoesAtItsDeadlineToTheMillisecond) {
  ASSERT_EQ(Run("SET k v PX 1000"), "OK");
  clock.Advance(999ms);
  EXPECT_EQ(Run("PTTL k"), "1");
  clock.Advance(1ms);
  EXPECT_EQ(Run("GET k"), "(nil)");
}

TEST_F(ExpiryTest, ADeadlineSurvivesRestart) {
  ASSERT_EQ(Run("SET login alice EX 10"), "OK");
  clock.Advance(9s);
  Restart();
  EXPECT_EQ(Run("PTTL login"), "1000");
  clock.Advance(2s);
  EXPECT_EQ(Run("GET login"), "(nil)");
}

TEST_F(ExpiryTest, OldKeysCanBeGivenATtlWithNoSetting) {
  Run("SET k v");
  CompactAll();
  Restart();
  ASSERT_EQ(Run("EXPIRE k 5"), "1");
  Restart();
  EXPECT_EQ(Run("TTL k"), "5");
}

TEST_F(ExpiryTest, NoCommandTellsAnExpiredKeyFromOneNeverWritten) {
  const std::vector<std::string> commands = {"GET @",
                                             "MGET @ @",
                                             "STRLEN @",
                                             "GETRANGE @ 0 -1",
                                             "GETDEL @",
                                             "GETEX @ PERSIST",
                                             "GETEX @ EX 9",
                                             "GETSET @ v",
                                             "SET @ v NX",
                                             "SET @ v XX",
                                             "SET @ v GET",
                                             "SET @ v KEEPTTL",
                                             "SET @ v IFEQ 41",
                                             "SETNX @ v",
                                             "MSETNX @ v",
                                             "MSETEX 1 @ v XX",
                                             "MSETEX 1 @ v KEEPTTL",
                                             "DELIFEQ @ 41",
                                             "APPEND @ v",
                                             "SETRANGE @ 1 v",
                                             "INCR @",
                                             "INCRBYFLOAT @ 0.5",
                                             "DEL @",
                                             "EXISTS @",
                                             "TOUCH @",
                                             "TYPE @",
                                             "TTL @",
                                             "PEXPIRETIME @",
                                             "EXPIRE @ 9",
                                             "EXPIRE @ 9 GT",
                                             "PERSIST @",
                                             "RENAME @ other",
                                             "COPY @ other",
                                             "SET other v\nRENAMENX other @",
                                             "SET other v\nCOPY other @",
                                             "KEYS *",
                                             "SCAN 0",
                                             "RANDOMKEY",
                                             "DBSIZE",
                                             "MULTI\nKEYS *\nDBSIZE\nGET @\nEXEC",
                                             "WATCH @\nMULTI\nPING\nEXEC"};
  for (const std::string& command : commands) {
    const std::string probe =
        absl::StrReplaceAll(command + "\nGET @\nPTTL @\nFLUSHDB", {{"@", "k"}});
    const std::string never_written = Run(probe);
    Run("SET k 41 PX 5");
    clock.Advance(5ms);
    EXPECT_EQ(Run(probe), never_written) << command;
  }
}

TEST_F(ExpiryTest, AShortenedTtlDoesNotUncoverTheOlderValue) {
  Run("SET k old");
  CompactAll();
  Run("SET k new EX 1");
  clock.Advance(2s);
  ASSERT_EQ(Run("GET k"), "(nil)");
  Flush();  // Drops the new value, above the old.
  Restart(Crash::kKill);
  EXPECT_EQ(Run("GET k"), "(nil)");
}

TEST_F(ExpiryTest, ATtlThatWouldOverflowChangesNothing) {
  Run("SET k v EX 100");
  for (const char* command :
       {"SET k w PX 9223372036854775807", "SET k w EX 9223372036854775",
        "PEXPIRE k 9223372036854775807", "EXPIREAT k 9223372036854776",
        "GETEX k PX 9223372036854775807", "MSETEX 1 k w PX 9223372036854775807"}) {
    EXPECT_THAT(Run(command), HasSubstr("ERR invalid expire time")) << command;
  }
  EXPECT_EQ(Run("GET k\nTTL k"), "v\n100");
}

TEST_F(ExpiryTest, HitsAndPlainMissesCostNoSyncAndAnExpiryCostsOne) {
  Run("SET live v EX 100\nSET short v EX 1\nSET short2 v EX 1");
  clock.Advance(2s);
  const int64_t before = disk.syncs();
  EXPECT_EQ(Run("GET live\nGET missing\nSET live w NX"), "v\n(nil)\n(nil)");
  EXPECT_EQ(disk.syncs(), before);
  EXPECT_EQ(Run("GET short"), "(nil)");
  EXPECT_EQ(Run("GET short\nGET short2"), "(nil)\n(nil)");
  EXPECT_EQ(disk.syncs(), before + 1);
}

TEST_F(ExpiryTest, AReadDoesNotCallAKeyExpiredWhileItsPersistIsInTheLog) {
  for (const std::string_view read : {"MGET k", "KEYS *"}) {
    Run("SET k k EX 1");
    disk.HoldWalSyncs(true);
    auto persist = std::async(std::launch::async, [&] { return Connect().Run("PERSIST k"); });
    disk.AwaitHeldSync();
    clock.Advance(2s);
    auto reply = std::async(std::launch::async, [&] { return Connect().Run(read); });
    EXPECT_EQ(reply.wait_for(50ms), std::future_status::timeout);
    disk.HoldWalSyncs(false);
    EXPECT_EQ(persist.get(), "1");
    EXPECT_EQ(reply.get(), "[k]");
  }
}

// However a client learns that a key has expired, a power loss and a clock set back do not undo it.
class GoneStaysGoneTest : public NodeTest,
                          public testing::WithParamInterface<std::tuple<SyncMode, const char*>> {};

TEST_P(GoneStaysGoneTest, AfterAPowerLossAndAClockSetBack) {
  options.sync = std::get<0>(GetParam());
  Run("SET k older");
  Flush();
  Run("SET k old EX 10");
  clock.Advance(10s);
  Run(std::get<1>(GetParam()));
  clock.Step(-10s);
  Restart(Crash::kPowerLoss);
  EXPECT_THAT(Run("GET k"), testing::Not(HasSubstr("old")));
}

INSTANTIATE_TEST_SUITE_P(
    Sightings, GoneStaysGoneTest,
    testing::Combine(testing::Values(SyncMode::kAlways, SyncMode::kEverySecond),
                     testing::Values("GET k", "TTL k", "DEL k", "SET k new XX", "SET k new NX",
                                     "INCR k", "SCAN 0", "DBSIZE", "RANDOMKEY",
                                     "SET other v\nGET k", "SET k new PXAT 1")));

class ClockTest : public NodeTest {
 protected:
  static constexpr auto kYear = std::chrono::days(365);
};

TEST_F(ClockTest, AClockAYearAheadDestroysNothing) {
  Run("SET hour v EX 3600");
  clock.Step(kYear);
  Idle(1min);
  CompactAll();
  EXPECT_EQ(node().GetStats().problems.at(0).kind, Problem::Kind::kClockAhead);
  clock.Step(-kYear);
  Restart();

  EXPECT_EQ(Run("TTL hour"), "3540");
  Run("SET short v EX 2");
  clock.Advance(2s);
  EXPECT_EQ(Run("GET short"), "(nil)");
  EXPECT_THAT(node().GetStats().problems, testing::IsEmpty());
}

TEST_F(ClockTest, AnAcceptedJumpExpiresWhatItPasses) {
  Run("SET k v EX 3600");
  clock.Step(2h);
  ASSERT_EQ(Run("GET k"), "v");
  ASSERT_OK(node().AcceptClock());
  EXPECT_EQ(Run("GET k"), "(nil)");
}

TEST_F(ClockTest, KeysStillExpireWhenTheWallClockIsFrozen) {
  Run("SET k v EX 5");
  for (int second = 0; second < 5; ++second) {
    clock.Advance(1s);
    clock.Step(-1s);
  }
  EXPECT_EQ(Run("GET k"), "(nil)");
  EXPECT_EQ(node().GetStats().problems.at(0).kind, Problem::Kind::kClockBehind);
}

TEST_F(ClockTest, StartingHalfAYearLaterNeedsConsent) {
  Run("SET k v EX 3600");
  Close();
  clock.Step(kYear);
  EXPECT_THAT(Open().message(), HasSubstr("--accept-clock"));
  clock.Step(-kYear);
  ASSERT_EQ(Run("GET k"), "v");

  Close();
  clock.Step(kYear);
  options.accept_clock = true;
  EXPECT_EQ(Run("GET k"), "(nil)");
}

TEST_F(ClockTest, ANodeThatRanIdleForAYearRestartsWithoutConsent) {
  Run("SET k v");
  clock.Advance(kYear);
  node().Reclaim();
  Restart(Crash::kPowerLoss);
  EXPECT_EQ(Run("GET k"), "v");
}

TEST_F(ClockTest, CompactionGoesByTheFloorNotByTheClock) {
  Run("SET k v EX 10");
  clock.Advance(20s);
  CompactAll();
  clock.Step(-20s);
  Restart(Crash::kKill);
  EXPECT_EQ(Run("GET k"), "v");
}

}  // namespace
}  // namespace ebbkv
