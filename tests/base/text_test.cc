#include "base/glob.h"
#include "base/key_range.h"
#include "base/memcomparable.h"
#include "base/numbers.h"
#include "base/password.h"
#include "base/url.h"
#include "support/basics.h"

namespace ebbkv {
namespace {

TEST(GlobTest, MatchesAsRedisDoes) {
  struct Case {
    std::string_view pattern;
    std::string_view text;
    bool matches;
  };
  const std::vector<Case> cases = {
      {"*", "", true},        {"a*c", "abbc", true},    {"a*c", "abcd", false},
      {"a?c", "abc", true},   {"a?c", "ac", false},     {"[a-c]x", "bx", true},
      {"[c-a]x", "bx", true}, {"[^a-c]x", "bx", false}, {"[\\]]", "]", true},
      {"a\\*", "a*", true},   {"a\\*", "ab", false},    {"a\\", "a\\", true},
      {"[ab", "b", true},     {"*a*b", "xaxab", true},  {"a**", "a", true},
  };
  for (const auto& [pattern, text, matches] : cases) {
    EXPECT_EQ(GlobMatches(pattern, text), matches) << pattern << " on " << text;
  }
}

TEST(GlobTest, ManyStarsDoNotTakeExponentialTime) {
  std::string pattern;
  for (int i = 0; i < 200; ++i) pattern += "a*";
  EXPECT_FALSE(GlobMatches(pattern + "b", std::string(8000, 'a')));
}

TEST(GlobTest, PrefixEndsAtTheFirstWildcard) {
  EXPECT_EQ(GlobPrefix("user:*:name"), "user:");
  EXPECT_EQ(GlobPrefix("a\\*b[cd]"), "a*b");
  EXPECT_EQ(GlobPrefix("?a"), "");
}

TEST(KeyRangeTest, APrefixMayEndInTheHighestByte) {
  const KeyRange range = KeyRange::WithPrefix("a\xff\xff");
  EXPECT_TRUE(range.Contains("a\xff\xff\xff"));
  EXPECT_FALSE(range.Contains("a\xff\xfe"));
  EXPECT_FALSE(range.Contains("b"));
}

TEST(NumbersTest, IntegersHaveOneSpelling) {
  EXPECT_EQ(ParseInteger("-9223372036854775808"), INT64_MIN);
  EXPECT_EQ(ParseInteger("0"), 0);
  for (const char* text : {"", "-", "-0", "01", "+1", " 1", "1 ", "1.0", "9223372036854775808"}) {
    EXPECT_EQ(ParseInteger(text), std::nullopt) << text;
  }
}

TEST(NumbersTest, FloatsAreWrittenPlainly) {
  EXPECT_EQ(FormatFloat(*ParseFloat("5e3")), "5000");
  EXPECT_EQ(FormatFloat(*ParseFloat("10.5") + *ParseFloat("0.1")), "10.6");
  EXPECT_EQ(FormatFloat(*ParseFloat("-1e-30")), "0");
  for (const char* text : {"", " 1", "1 ", "nan", "1e99999", "x"}) {
    EXPECT_FALSE(ParseFloat(text)) << text;
  }
}

TEST(PasswordTest, OnlyTheWholePasswordMatches) {
  EXPECT_TRUE(PasswordMatches("secret", "secret"));
  for (const char* given : {"", "secre", "secretsecret", "Secret"}) {
    EXPECT_FALSE(PasswordMatches(given, "secret")) << given;
  }
  EXPECT_FALSE(PasswordMatches("", ""));
}

TEST(MemcomparableTest, ItPadsToGroupsOfEightAndComesBackWhole) {
  EXPECT_EQ(ToMemcomparable("abc"), std::string("abc\0\0\0\0\0\xfa", 9));
  EXPECT_EQ(ToMemcomparable("12345678"), "12345678\xff" + std::string(8, '\0') + "\xf7");
  for (size_t size = 0; size < 20; ++size) {
    const std::string key(size, '\0');
    EXPECT_EQ(FromMemcomparable(ToMemcomparable(key)), key);
    EXPECT_LT(ToMemcomparable(key), ToMemcomparable(key + '\0'));
  }
}

TEST(MemcomparableTest, OtherBytesAreRefused) {
  for (const std::string& bytes : std::vector<std::string>{
           "", "abc", "12345678\xff", "12345678\xfa", "12345678\x01", ToMemcomparable("a") + "x"}) {
    EXPECT_EQ(FromMemcomparable(bytes), std::nullopt) << bytes;
  }
}

TEST(UrlTest, HasItsPartsDecodedAndKeepsItsSecrets) {
  Url url = ValueOrDie(Url::Parse("Kafka://a%20b:p@s%2F:s@h:1,[::1]:2/t%3F?Key=x=%26&flag&"));
  EXPECT_EQ(url.password, "p@s/:s");
  EXPECT_EQ(url.ToPublicString(), "kafka://a b@h:1,[::1]:2/t?");
  EXPECT_EQ(url.Take("key"), "x=&");
  EXPECT_THAT(url.CheckAllTaken("key").message(), testing::HasSubstr("no setting 'flag'"));
  for (const char* bad : {"h:1", "m://u:se/cret@h", "m://u:se?cret@h", "m://u:se%cret@h"}) {
    const absl::Status status = Url::Parse(bad).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << bad;
    EXPECT_THAT(status.message(), testing::Not(testing::HasSubstr("cret")));
  }
}

}  // namespace
}  // namespace ebbkv
