#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "redis/command_table.h"
#include "support/node_test.h"

namespace ebbkv {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class SessionTest : public NodeTest {};

TEST_F(SessionTest, CommandsDoWhatTheySay) {
  const std::vector<std::pair<std::string, std::string>> script = {
      {"SET k hello EX 100", "OK"},
      {"APPEND k !", "6"},
      {"TTL k", "100"},
      {"GETRANGE k -3 -2", "lo"},
      {"SETRANGE k 0 J", "6"},
      {"SET k v IFEQ no GET", "Jello!"},
      {"SET k 9 IFEQ Jello! KEEPTTL", "OK"},
      {"INCRBY k 2", "11"},
      {"INCRBYFLOAT k 0.5", "11.5"},
      {"INCR k", "ERR value is not an integer or out of range"},
      {"EXPIRE k 50 GT", "0"},
      {"EXPIRE k 50 LT", "1"},
      {"EXPIRE k 9 NX", "0"},
      {"EXPIRETIME k", "1800000050"},
      {"COPY k k DB 3", "1"},
      {"RENAME k j", "OK"},
      {"GETEX j PERSIST", "11.5"},
      {"TTL j", "-1"},
      {"DELIFEQ j 1", "0"},
      {"MSETNX a 1 j 2", "0"},
      {"MSETEX 2 a 1 b 2 NX PX 7", "1"},
      {"PTTL b", "7"},
      {"EXISTS a a k", "2"},
      {"EXPIRE a -1", "1"},
      {"KEYS *", "[b, j]"},
      {"FLUSHDB", "OK"},
      {"SELECT 3", "OK"},
      {"TTL k", "50"},
      {"FLUSHALL", "OK"},
      {"DBSIZE", "0"},
      {"TIME", "[1800000000, 0]"},
  };
  for (const auto& [command, reply] : script) EXPECT_EQ(Run(command), reply) << command;
}

TEST_F(SessionTest, DatabasesShareNoKeyWhateverItsBytes) {
  Run(R"(SET "r\x00\x00\x01k" v)"
      "\n"
      R"(SET "\x02r\x00\x00\x01k" v)"
      "\n"
      R"(SET "\xff\xff" v)");
  EXPECT_EQ(Run("SELECT 1\nDBSIZE\nFLUSHDB\nSELECT 0\nDBSIZE"), "OK\n0\nOK\nOK\n3");
}

TEST_F(SessionTest, EachReplyIsInTheProtocolOfItsCommand) {
  const std::string replies = Connect().Send("GET k\r\nHELLO 3\r\nGET k\r\nRESET\r\nGET k\r\n");
  EXPECT_THAT(replies, StartsWith("$-1\r\n%7\r\n"));
  EXPECT_THAT(replies, EndsWith("_\r\n+RESET\r\n$-1\r\n"));
}

TEST_F(SessionTest, AClientsTextCannotForgeAReply) {
  EXPECT_EQ(Connect().Send("\"no\\r\\n+OK\"\r\n"),
            "-ERR unknown command 'no  +OK', with args beginning with: \r\n");
}

TEST_F(SessionTest, NothingRunsAfterQuitOrGarbageOrHttp) {
  for (const char* ending : {"QUIT", "*x", "POST / HTTP/1.1", "GET / HTTP/1.1\r\nHost: a"}) {
    TestClient client = Connect();
    client.Run(absl::StrCat("INCR before\r\n", ending, "\r\nSET after v"));
    EXPECT_TRUE(client.ended()) << ending;
  }
  EXPECT_EQ(Run("MGET before after"), "[4, (nil)]");
}

TEST_F(SessionTest, WithAPasswordEveryOtherCommandNeedsIt) {
  server_options.password = "secret";
  for (const redis::CommandSpec& spec : redis::AllCommands()) {
    if (spec.Has(redis::CommandSpec::kNoAuth) || spec.name == "client" || spec.name == "config") {
      continue;
    }
    std::string command;
    int words = 0;
    for (const std::string_view word : absl::StrSplit(spec.name, '|')) {
      absl::StrAppend(&command, words++ > 0 ? " " : "", word);
    }
    for (; words < std::abs(spec.arity); ++words) command += " 1";
    EXPECT_THAT(Run(command), HasSubstr("NOAUTH")) << command;
  }
  EXPECT_THAT(Run("AUTH wrong\nPING"), testing::MatchesRegex("WRONGPASS.*\nNOAUTH.*"));
  EXPECT_THAT(Run("AUTH secret\nPING\nRESET\nPING"), StartsWith("OK\nPONG\nRESET\nNOAUTH"));
}

TEST_F(SessionTest, WhatIsOverALimitChangesNothing) {
  const std::string long_key(kMaxKeyBytes + 1, 'k');
  EXPECT_THAT(Run("MSET a 1 " + long_key + " 2"), HasSubstr("limit of 8.0 KiB"));
  EXPECT_THAT(Run("MULTI\nSET a 1\nSET " + long_key + " 2\nEXEC"), HasSubstr("EXECABORT"));
  EXPECT_THAT(Run("SETRANGE a 8388608 x"), HasSubstr("maximum allowed size"));
  EXPECT_EQ(Run("DBSIZE"), "0");
  EXPECT_EQ(Run("SETRANGE a 8388607 x"), "8388608");
  EXPECT_THAT(Run("APPEND a x"), HasSubstr("maximum allowed size"));
}

TEST_F(SessionTest, ASmallRequestCannotAskForUnboundedMemory) {
  Run("SETRANGE big 8000000 x");
  std::string reads = "MGET";
  std::string writes = "MULTI\n";
  for (int i = 0; i < 40; ++i) {
    reads += " big";
    writes += "APPEND big x\n";
  }
  EXPECT_THAT(Run(reads), HasSubstr("limit of 256.0 MiB"));
  EXPECT_THAT(Run(writes + "EXEC"), HasSubstr("limit of 256.0 MiB"));
  EXPECT_EQ(Run("STRLEN big"), "8000001");
  EXPECT_EQ(Run("EXISTS big big big big"), "4");
}

TEST_F(SessionTest, ASmallRequestCannotHoldUpAllWrites) {
  Run("SETRANGE big 8000000 x");
  Load("k", 20'000, 1);
  std::string exists = "EXISTS";
  std::string counts = "MULTI\n";
  std::string descriptions = "MULTI\n";
  for (int i = 0; i < 200; ++i) {
    exists += " big";
    counts += "DBSIZE\n";
    descriptions += "COMMAND\n";
  }
  EXPECT_THAT(Run(exists), HasSubstr("reads over the limit"));
  EXPECT_THAT(Run(counts + "EXEC"), HasSubstr("outside MULTI"));
  EXPECT_THAT(Run(descriptions + "EXEC"), HasSubstr("EXECABORT"));
}

class TransactionTest : public NodeTest {
 protected:
  bool CommitsAfter(std::string_view interference, Millis pause = 0ms) {
    Run("WATCH k");
    Connect().Run(interference);
    clock.Advance(pause);
    return Run("MULTI\nPING\nEXEC").ends_with("[PONG]");
  }
};

TEST_F(TransactionTest, CommandsSeeEarlierOnesAndAnErrorStopsOnlyItself) {
  Run("MSET a 1 c text");
  EXPECT_THAT(
      Run("MULTI\nSET b 2\nDEL a\nINCR c\nKEYS *\nFLUSHDB\nSET d 4\nDBSIZE\nSCAN 0\nEXEC"),
      EndsWith(
          "[OK, 1, ERR value is not an integer or out of range, [b, c], OK, OK, 1, [0, [d]]]"));
  EXPECT_THAT(Run("SET c text\nMULTI\nINCR c\nEXEC"),
              EndsWith("[ERR value is not an integer or out of range]"));
}

TEST_F(TransactionTest, RunsAtTheTimeOfExec) {
  Run("SET old v PX 10\nMULTI\nSET new v PX 10\nPTTL new\nGET old");
  clock.Advance(10ms);
  EXPECT_EQ(Run("EXEC"), "[OK, 10, (nil)]");
}

TEST_F(TransactionTest, AWatchNoticesEveryChangeAndNothingElse) {
  EXPECT_TRUE(CommitsAfter("SET other v\nDEL k\nFLUSHDB\nSELECT 1\nSET k v"));
  EXPECT_FALSE(CommitsAfter("SET k v\nDEL k"));
  EXPECT_FALSE(CommitsAfter("SET k v"));
  EXPECT_FALSE(CommitsAfter("SET k v"));
  EXPECT_TRUE(CommitsAfter("SET k w NX\nPERSIST k\nGET k"));
  EXPECT_FALSE(CommitsAfter("EXPIRE k 5"));
  EXPECT_FALSE(CommitsAfter("PING", 5s));
  EXPECT_TRUE(CommitsAfter("PING", 5s));
  Run("SET k v");
  EXPECT_FALSE(CommitsAfter("FLUSHALL"));
}

TEST_F(TransactionTest, AWatchHoldsInsideOnePipeline) {
  EXPECT_EQ(Run("WATCH k\nSET k v\nMULTI\nSET k w\nEXEC\nGET k"), "OK\nOK\nOK\nQUEUED\n(nil)\nv");
}

TEST_F(TransactionTest, AnAbortedSelectDoesNotHappen) {
  EXPECT_THAT(Run("WATCH k\nSET k v\nMULTI\nSELECT 1\nEXEC\nGET k"), EndsWith("(nil)\nv"));
  EXPECT_THAT(Run("MULTI\nSELECT 1\nEXEC\nGET k"), EndsWith("[OK]\n(nil)"));
}

}  // namespace
}  // namespace ebbkv
