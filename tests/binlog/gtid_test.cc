#include "binlog/gtid.h"

#include "absl/strings/escaping.h"
#include "support/basics.h"

namespace ebbkv::binlog {
namespace {

const std::string kUuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

GtidState StateOf(const std::string& text) { return GtidState::Parse(text).value(); }

TEST(GtidTest, MysqlsIntervalsJoinInAnyOrder) {
  GtidState state = StateOf(kUuid + ":1-3:7,\n" + kUuid + ":5:Job:2");
  EXPECT_EQ(state.ToString(), kUuid + ":1-3:5:7," + kUuid + ":job:2");
  for (const uint64_t sequence : {6, 2, 4}) state.Add({kUuid, 0, sequence});
  state.Add({});
  EXPECT_EQ(state.ToString(), kUuid + ":1-7," + kUuid + ":job:2");
}

TEST(GtidTest, MariadbsLastCountsThoughItsNumberIsLower) {
  GtidState state = StateOf("0-1-100, 5-1-7");
  state.Add({"0", 2, 3});
  EXPECT_EQ(state.ToString(), "0-2-3,5-1-7");
}

TEST(GtidTest, AServerHasToHaveHadThemAll) {
  EXPECT_TRUE(*StateOf(kUuid + ":2-4").IsWithin(kUuid + ":1-9"));
  EXPECT_FALSE(*StateOf(kUuid + ":2-4").IsWithin(kUuid + ":1-2:4-9"));
  EXPECT_FALSE(*StateOf(kUuid + ":job:1").IsWithin(kUuid + ":1-9"));
  EXPECT_TRUE(*StateOf("0-1-5").IsWithin("0-1-5,0-2-3"));
  EXPECT_FALSE(*StateOf("0-1-5").IsWithin("0-1-4,0-2-9"));
  EXPECT_FALSE(*StateOf("0-1-5,1-1-1").IsWithin("0-1-5"));
  EXPECT_TRUE(*StateOf("").IsWithin(""));
}

TEST(GtidTest, ASetIsSentWithTheEndsOfItsIntervalsLeftOut) {
  EXPECT_EQ(absl::BytesToHexString(StateOf(kUuid + ":1-5").Encode()),
            "0100000000000000"
            "3e11fa4771ca11e19e33c80aa9429562"
            "0100000000000000"
            "0100000000000000"
            "0600000000000000");
}

TEST(GtidTest, OtherTextIsRefused) {
  for (const std::string& text : {std::string("0-1"), kUuid + ":5-2", kUuid.substr(1) + ":1"}) {
    EXPECT_FALSE(GtidState::Parse(text).ok()) << text;
  }
}

}  // namespace
}  // namespace ebbkv::binlog
