#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "redis/cursor_table.h"
#include "support/node_test.h"

namespace ebbkv {
namespace {

using testing::HasSubstr;

class ScanTest : public NodeTest {
 protected:
  struct Pass {
    std::vector<std::string> keys;
    int calls = 0;
  };

  // Makes each call on another connection, as a pooled client might.
  Pass ScanAll(std::string_view arguments, const std::function<void()>& between_calls = [] {}) {
    Pass pass;
    std::string cursor = "0";
    do {
      const std::vector<std::string> words =
          absl::StrSplit(Connect().Run(absl::StrCat("SCAN ", cursor, " ", arguments)),
                         absl::ByAnyChar("[], "), absl::SkipEmpty());
      cursor = words.at(0);
      CHECK_NE(cursor, "ERR");
      pass.keys.insert(pass.keys.end(), words.begin() + 1, words.end());
      ++pass.calls;
      between_calls();
    } while (cursor != "0");
    return pass;
  }
};

TEST_F(ScanTest, GivesEachLastingKeyOnceWhileOthersComeAndGo) {
  Load("k", 500, 1);
  int round = 0;
  const Pass pass = ScanAll("MATCH k??????? COUNT 20", [&] {
    Run(absl::StrCat("SET k0000", 100 + round++, "-brief v PX 1"));
    clock.Advance(1ms);
    if (round % 10 == 0) CompactAll();
  });
  EXPECT_EQ(pass.keys.size(), 500);
  EXPECT_EQ(std::set(pass.keys.begin(), pass.keys.end()).size(), 500);
}

TEST_F(ScanTest, APatternsPrefixSeeks) {
  for (const char* prefix : {"a", "z"}) Load(prefix, 5000, 1);
  Load("user:", 3, 1);
  const Pass pass = ScanAll("MATCH user:*");
  EXPECT_EQ(pass.keys.size(), 3);
  EXPECT_LT(pass.calls, 5);
}

TEST_F(ScanTest, OneCallDoesBoundedWorkAmongExpiredOrDeletedKeys) {
  Load("a-expired", 100'000, 1, kv::Expiry::After(1s));
  Load("b-deleted", 100'000, 1);
  DeleteKeys("b-deleted", 100'000);
  Load("c-live", 10, 1);
  clock.Advance(1s);
  for (const char* prefix : {"a", "b"}) {
    const Pass pass = ScanAll(absl::StrCat("MATCH ", prefix, "* COUNT 1000000"));
    EXPECT_GT(pass.calls, 5) << prefix;
    EXPECT_EQ(pass.keys.size(), 0) << prefix;
  }
  EXPECT_EQ(ScanAll("").keys.size(), 10);
  EXPECT_EQ(Run("DBSIZE"), "10");
  EXPECT_THAT(Run("RANDOMKEY"), HasSubstr("c-live"));
}

TEST_F(ScanTest, ACursorFromBeforeARestartIsAnErrorNotAnEnd) {
  Load("k", 100, 1);
  const std::string reply = Run("SCAN 0");
  const std::string next = "SCAN " + reply.substr(1, reply.find(',') - 1);
  EXPECT_THAT(Run(next), testing::Not(HasSubstr("ERR")));
  Restart();
  Run("SCAN 0");
  EXPECT_THAT(Run(next), HasSubstr("ERR invalid cursor"));
}

TEST_F(ScanTest, RandomKeyReachesAllOverTheKeys) {
  Load("k", 10'000, 1);
  std::set<std::string> thousands;
  std::set<std::string> keys;
  for (int i = 0; i < 500; ++i) thousands.insert(keys.insert(Run("RANDOMKEY")).first->substr(0, 5));
  EXPECT_EQ(thousands.size(), 10);
  EXPECT_GT(keys.size(), 400);
}

TEST(CursorTableTest, AFastScanDoesNotPushOutASlowOne) {
  redis::CursorTable table(10 * kKiB);
  const uint64_t slow = table.Issue("slow");
  const uint64_t first = table.Issue("fast");
  uint64_t fast = first;
  for (int i = 0; i < 10'000; ++i) fast = table.Issue(*table.Redeem(fast));
  EXPECT_EQ(table.Redeem(slow), "slow");
  EXPECT_EQ(table.Redeem(first), std::nullopt);
}

TEST(CursorTableTest, AbandonedScansAreForgottenInTheEnd) {
  redis::CursorTable table(10 * kKiB);
  const uint64_t oldest = table.Issue("a");
  for (int i = 0; i < 1000; ++i) table.Issue("b");
  EXPECT_EQ(table.Redeem(oldest), std::nullopt);
}

}  // namespace
}  // namespace ebbkv
