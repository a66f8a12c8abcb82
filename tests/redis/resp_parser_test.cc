#include "redis/resp_parser.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "support/basics.h"

namespace ebbkv::redis {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// Each command as "a|b", and each error as "!message".
std::vector<std::string> Parse(std::string_view bytes, size_t piece = SIZE_MAX,
                               bool trusted = true) {
  std::vector<std::string> events;
  RespParser parser;
  while (!bytes.empty()) {
    std::string_view input = bytes.substr(0, piece);
    bytes.remove_prefix(input.size());
    while (!input.empty()) {
      const RespParser::Event event = parser.Parse(input, trusted);
      if (event == RespParser::Event::kNeedMore) continue;
      events.push_back(event == RespParser::Event::kCommand ? absl::StrJoin(parser.args(), "|")
                                                            : "!" + parser.error());
      if (event == RespParser::Event::kMalformed) return events;
    }
  }
  return events;
}

std::string Bulk(size_t size) {
  return absl::StrCat("$", size, "\r\n", std::string(size, 'x'), "\r\n");
}

TEST(RespParserTest, GivesTheSameCommandsWhereverTheInputIsCut) {
  const std::string bytes =
      "*2\r\n$3\r\nGET\r\n$4\r\n\r\n\0*\r\n*0\r\n\r\nPING a\n*2\r\n$0\r\n\r\n$1\r\nb\r\n"s;
  for (size_t piece = 1; piece <= bytes.size(); ++piece) {
    EXPECT_THAT(Parse(bytes, piece), ElementsAre("GET|\r\n\0*"s, "PING|a", "|b")) << piece;
  }
}

TEST(RespParserTest, InlineCommandsHaveQuotesAndEscapes) {
  EXPECT_THAT(Parse(R"(  SET "a b\n\x41\"" 'it\'s \n' "")"
                    "\r\n"),
              ElementsAre("SET|a b\nA\"|it's \\n|"));
}

TEST(RespParserTest, NamesWhatIsMalformed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"*x\r\n", "invalid multibulk length"},
      {"*99999999999\r\n", "invalid multibulk length"},
      {"*1\r\n:1\r\n", "expected '$', got ':'"},
      {"*1\r\n$-1\r\n", "invalid bulk length"},
      {"*1\r\n$9999999999\r\n", "invalid bulk length"},
      {"*1\r\n$1\r\nabc\r\n", "invalid CRLF"},
      {"GET \"k\r\n", "unbalanced quotes"},
      {std::string(70'000, 'a'), "too big inline request"},
      {"*1\r\n$" + std::string(70'000, '1'), "too big bulk count string"},
  };
  for (const auto& [bytes, reason] : cases) {
    EXPECT_THAT(Parse(bytes, 1000), ElementsAre(HasSubstr("!Protocol error: " + reason)));
  }
}

TEST(RespParserTest, AnOversizedValueIsRefusedBeforeItArrivesAndThenSkipped) {
  EXPECT_THAT(Parse("*2\r\n$8388609\r\n"), ElementsAre(HasSubstr("limit of 8 MiB")));
  EXPECT_THAT(Parse("*2\r\n" + Bulk(kMaxValueBytes + 1) + Bulk(1) + "PING\r\n"),
              ElementsAre(HasSubstr("limit"), "PING"));
}

TEST(RespParserTest, AWholeRequestHasLimitsToo) {
  std::string request = "*9\r\n";
  for (int i = 0; i < 9; ++i) request += Bulk(kMaxValueBytes);
  EXPECT_THAT(Parse(request + "PING\r\n"), ElementsAre(HasSubstr("limit of 64 MiB"), "PING"));
  EXPECT_THAT(Parse("*1048577\r\n"), ElementsAre(HasSubstr("1048576 arguments")));
}

TEST(RespParserTest, AClaimedLengthTakesNoMemory) {
  RespParser parser;
  std::string_view input = "*1000000\r\n$8000000\r\nabc";
  ASSERT_EQ(parser.Parse(input, true), RespParser::Event::kNeedMore);
  EXPECT_LT(parser.args().capacity(), 10);
  EXPECT_LT(parser.args().at(0).capacity(), 100);
}

TEST(RespParserTest, AClientWithoutThePasswordGetsLittleRoom) {
  EXPECT_THAT(Parse("*11\r\n", SIZE_MAX, false), ElementsAre(HasSubstr("unauthenticated")));
  EXPECT_THAT(Parse("*1\r\n$16385\r\n", SIZE_MAX, false),
              ElementsAre(HasSubstr("unauthenticated")));
}

}  // namespace
}  // namespace ebbkv::redis
