#include "doctor/findings.h"

#include "ebbkv/options.h"
#include "support/basics.h"

namespace ebbkv::doctor {
namespace {

using testing::HasSubstr;
using enum Level;

class FindingsTest : public testing::Test {
 protected:
  // Nothing else may be amiss, and a fault has to have its remedy.
  void Expect(std::string_view check, Level level, const char* remedy) const {
    int seen = 0;
    for (const Finding& finding : Judge(needs, host)) {
      const bool is_it = finding.check == check;
      seen += static_cast<int>(is_it);
      EXPECT_EQ(finding.level, is_it ? level : kOk) << finding.message;
      EXPECT_EQ(finding.remedy.empty(), finding.level == kOk) << finding.message;
      if (is_it) EXPECT_THAT(finding.remedy, HasSubstr(remedy));
    }
    EXPECT_EQ(seen, 1);
  }

  Needs needs{"/data", kGiB, 10'000, {{"--redis-addr", {"127.0.0.1", 6379}}}};
  Survey host{.syncs = SyncTimes{1ms, 8ms},
              .free_bytes = 50 * kGiB,
              .capacity_bytes = 100 * kGiB,
              .open_files = 65'536,
              .memory_bytes = 8 * kGiB,
              .wall = kStart,
              .last_written = kStart - 24h,
              .clock_is_synchronised = true,
              .ports = {absl::OkStatus()}};
};

TEST_F(FindingsTest, SlowSyncsWarnAndThoseThatWouldCostLeadersFail) {
  host.syncs = SyncTimes{20ms, 40ms};
  Expect("fsync", kWarning, "SSD");
  host.syncs = SyncTimes{1ms, 400ms};
  Expect("fsync", kWarning, "SSD");
  host.syncs = SyncTimes{300ms, 400ms};
  Expect("fsync", kFailure, "SSD");
}

TEST_F(FindingsTest, DataBelongsOnALocalDisk) {
  for (const Medium medium : {Medium::kMemory, Medium::kNetwork}) {
    host.medium = medium;
    Expect("data", kWarning, "local disk");
  }
}

TEST_F(FindingsTest, LittleDiskWarnsAndNoneFails) {
  host.free_bytes = 9 * kGiB;
  Expect("disk", kWarning, "free some");
  host.free_bytes = 100 * kMiB;
  Expect("disk", kFailure, "free some");
}

TEST_F(FindingsTest, TheFileLimitThatItAsksForIsEnough) {
  host.open_files = 256;
  Expect("files", kFailure, "13336");
  host.open_files = 13'335;
  Expect("files", kWarning, "13336");
  host.open_files = 13'336;
  Expect("files", kOk, "");
}

TEST_F(FindingsTest, TheBudgetHasToLeaveMemory) {
  needs.memory_bytes = 7 * kGiB;
  Expect("memory", kWarning, "lower --memory to 4");
  needs.memory_bytes = 8 * kGiB;
  Expect("memory", kFailure, "lower --memory to 4");
}

TEST_F(FindingsTest, AClockIsJudgedByItsKeeperAndByTheData) {
  host.last_written = kStart + 1h;
  Expect("clock", kWarning, "chrony");
  host.last_written = kStart - std::chrono::days(181);
  Expect("clock", kFailure, "--accept-clock");
  needs.accepts_clock = true;
  Expect("clock", kOk, "");
  host.clock_is_synchronised = false;
  Expect("clock", kWarning, "chrony");
}

TEST_F(FindingsTest, ATakenPortFailsUnlessTheNodeHasItOrWouldMove) {
  host.ports = {ListenError(needs.ports[0].address, EADDRINUSE)};
  Expect("ports", kFailure, "stop what uses it");
  needs.ports[0].may_move = true;
  Expect("ports", kWarning, "stop what uses it");
  host.node_runs = true;
  Expect("ports", kOk, "");
  host.ports = {ListenError(needs.ports[0].address, EADDRNOTAVAIL)};
  Expect("ports", kFailure, "choose another address");
}

}  // namespace
}  // namespace ebbkv::doctor
