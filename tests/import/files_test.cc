#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/units.h"
#include "import/deadlines.h"
#include "import/export_format.h"
#include "import/reading.h"
#include "rows/civil_time.h"

namespace ebbkv::import {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

TEST(CsvTest, FilesAsPeopleSaveThemGiveTheSameRows) {
  const Parsed expected = {{"a", "1 until 2027-01-15T08:01:00.000Z"}, {"b", "x y"}};
  for (const char* text : {
           "key,value,ttl\na,1,60\nb,x y,\n",
           "key,value,ttl\r\na,1,60\r\nb,x y,",
           "\xef\xbb\xbf\"Key\";\"VALUE\";\"TTL (s)\"\n\"a\";\"1\";\"60\"\n\"b\";\"x y\";\"\"\n",
           "sep=;\nkey;value;ttl\na;1;60.0\nb;x y;never\n",
           "Logins, by key,,\n,,\n\nKey,Value,TTL\n,,\na,1,1m\n\n \nb,x y,-1,,\n,,\n",
           "ttl\tnote\tvalue\tkey\n60\tn\t1\ta\n\t\tx y\tb\n",
           "A 5\" disk\nKey,Value,\"TTL\r\n(seconds)\"\na,1,60\nb,x y\n",
           "key,value,ttl\na,1,60\n\xef\xbb\xbfkey,value,ttl\nb,x y,\n",
           "key, value, ttl\na, 1, 60\nb, \"x y\",\n",
           "'key'|'value'|'Expires At'\n'a'|'1'|'2027-01-15 08:01'\n'b'|'x y'|''\n",
           "{\"key\":\"a\",\"value\":1,\"ttl\":60}\r\n\n{\"Value\":\"x\\u0020y\",\"KEY\":\"b\"}",
       }) {
    EXPECT_EQ(ParseInAllPieces(text), expected) << text;
  }
  EXPECT_EQ(ValueOrDie(ParseText("key,value,ttl\ra,1,60\rb,x y,\r")), expected);
}

TEST(CsvTest, QuotedLineEndsSurviveACutAtAnyByte) {
  EXPECT_EQ(
      ParseInAllPieces("key,value\r\na,\"1\r\n\"\"2\"\",\r\n\"\r\n\"b\r\n\",\"\"\r\nc,5\" x\r\n"),
      (Parsed{{"a", "1\r\n\"2\",\r\n"}, {"b\r\n", ""}, {"c", "5\" x"}}));
}

TEST(CsvTest, SpacesCountUnlessTheHeaderIsPadded) {
  EXPECT_EQ(ParseInAllPieces("key,value,\"a, b\"\n k , v ,\n"), (Parsed{{" k ", " v "}}));
}

TEST(CsvTest, RandomBytesSurviveEachDialect) {
  std::mt19937_64 random(1);
  for (const char* quote : {"\"", "'"}) {
    for (const char* separator : {",", ";", "\t", "|"}) {
      for (const bool backslashes : {false, true}) {
        const auto field = [&](const std::string& bytes) {
          const std::string inner = absl::StrCat(backslashes ? "\\" : quote, quote);
          return absl::StrCat(
              quote,
              absl::StrReplaceAll(bytes, {{quote, inner}, {"\\", backslashes ? "\\\\" : "\\"}}),
              quote);
        };
        Parsed rows;
        std::string text = absl::StrCat("key", separator, "value\n");
        for (int i = 0; i < 200; ++i) {
          std::string value = RandomBytes(random, 2);
          while (random() % 8 != 0) value += "\"',;\t|\r\n\\N"[random() % 10];
          rows[absl::StrCat(i, value)] = value;
          absl::StrAppend(&text, field(absl::StrCat(i, value)), separator, field(value), "\n");
        }
        const Options options{.encoding = "binary",
                              .quote = quote,
                              .backslash_escapes = backslashes,
                              .piece_bytes = 100};
        EXPECT_EQ(ValueOrDie(ParseText(text, options)), rows) << quote << separator << backslashes;
      }
    }
  }
}

TEST(CsvTest, FlagsNameColumnsAndEncodings) {
  EXPECT_EQ(ParseInAllPieces("ID,key,Body,Left\n1,k,b,60\n",
                             {.key_column = "id", .value_column = "body", .ttl_column = "left"}),
            (Parsed{{"1", "b until 2027-01-15T08:01:00.000Z"}}));
  EXPECT_EQ(ParseInAllPieces("1;x;caf\xe9\n2;y;\x80\n",
                             {.encoding = "windows-1252", .columns = {"key", "", "value"}}),
            (Parsed{{"1", "café"}, {"2", "€"}}));
  std::string wide = "\xff\xfe";
  for (const char byte : std::string_view("key\tvalue\r\na\t1\r\n")) wide += {byte, '\0'};
  EXPECT_THAT(RefusalOf(wide), HasSubstr("--encoding utf-16"));
  EXPECT_EQ(ParseInAllPieces(wide, {.encoding = "utf-16"}), (Parsed{{"a", "1"}}));
}

TEST(CsvTest, AFaultIsNamedWithItsLine) {
  const struct {
    const char* text;
    const char* place;
    const char* cause;
  } cases[] = {
      {"id,body\n1,2\n", "input:1 ", "--key-column"},
      {"key,value,expiry\na,1,5\n", "input:1 ", "--expires-column"},
      {"key,value,Key\na,1,5\n", "input:1 ", "two columns"},
      {"key,value\na,\"1\n2\"\nb,2,3\nc,2,3\n", "input:4 (byte 18)", "3 fields"},
      {"key,value\na,1\nb\n", "input:3 ", "value is missing"},
      {"key,value\n,1\n", "input:2 ", "key is empty"},
      {"key,value\na,1\nb,\"2\nc,3\n", "input:3 ", "never closed"},
      {"key,value\na,\"1\\\"x\"\n", "input:2 ", "--backslash-escapes"},
      {"key,value\na,1\nb,caf\xe9\n", "input:3 ", "--encoding"},
      {"key,value,ttl\na,1,86.400\n", "input:2 ", "thousands"},
      {"key,value,ttl\na,1,1900000000\n", "input:2 ", "--expires-column"},
      {"key,value,ttl\na,1,5\nb,hel", "input:3 ", "cut short"},
      {"key,value\na,1\nkey,value\n", "input:3 ", "second header"},
      {R"({"key":"a","value":1,"ttl":5,"expires":1})"
       "\n"
       R"({"key":"b","value":1,"expires":1})",
       "input:2 ", "'expires'"},
      {"key,value,ttl\na,1,0\n", "input:2 ", "above 0"},
      {"key,value,ttl,expires_at\na,1,5,2030-01-01\n", "input:2 ", "both"},
      {"{\"key\":\"a\",\"value\":1}\n{\"key\":\"b\",\"value\":[1,}\n", "input:2 ", "JSON object"},
      {"{\"key\":\"a\",\"value\":null}\n", "input:1 ", "missing or null"},
      {R"([{"key":"a","value":1}])", "input:1 ", "jq"},
  };
  for (const auto& [text, place, cause] : cases) {
    EXPECT_THAT(RefusalOf(text), AllOf(StartsWith(place), HasSubstr(cause))) << text;
  }
}

TEST(CsvTest, LimitsAreRefused) {
  const auto refusal = [](const std::string& row) {
    return std::string(ParseText("key,value\n" + row).status().message());
  };
  EXPECT_THAT(refusal(std::string(kMaxKeyBytes + 1, 'k') + ",v"), HasSubstr("the key has"));
  EXPECT_THAT(refusal("k," + std::string(kMaxValueBytes + 1, 'v')), HasSubstr("the value has"));
  EXPECT_THAT(refusal("k,\"" + std::string(33 * kMiB, 'v')), HasSubstr("does not end within"));
  EXPECT_THAT(refusal("k,v" + std::string(20'000, ',')), HasSubstr("more than 16384 fields"));
}

TEST(JsonLinesTest, WhatIsNoStringStaysAsItIsWritten) {
  EXPECT_EQ(ParseInAllPieces(R"({"key": 18446744073709551616, "value": {"a": [1.50, "\n"]}})"),
            (Parsed{{"18446744073709551616", R"({"a": [1.50, "\n"]})"}}));
}

TEST(ExportFormatTest, ImportReadsAnyBytesBack) {
  std::mt19937_64 random(2);
  Parsed rows;
  std::string csv(kCsvHeader);
  std::string json;
  const auto awkward = [&] {
    std::string bytes = RandomBytes(random, random() % 3 == 0 ? 2 : 0);
    while (random() % 4 != 0) bytes += "\"', ;\t\r\n\\N%=-1a"[random() % 15];
    return bytes;
  };
  while (rows.size() < 2000) {
    const std::string key = awkward();
    const std::string value = awkward();
    const Deadline deadline = random() % 2 == 0 ? Deadline() : kStart + Millis(1 + random() % 9999);
    if (!rows.emplace(key, value + (deadline ? " until " + FormatTime(*deadline) : "")).second) {
      continue;
    }
    AppendCsvRow(csv, key, {value, deadline}, "");
    AppendJsonRow(json, key, {value, deadline}, "never");
  }
  const std::string& zeros = rows["zeros"] = std::string(kMaxValueBytes, '\0');
  AppendJsonRow(json, "zeros", {zeros}, "");
  AppendCsvRow(csv, "zeros", {zeros}, "");
  EXPECT_EQ(ValueOrDie(ParseText(csv)), rows);
  EXPECT_EQ(ValueOrDie(ParseText(json)), rows);
}

std::string Spelled(std::string_view text, std::optional<DateOrder> order = {},
                    const char* zone = "UTC") {
  const auto deadline = DeadlineParser(ValueOrDie(rows::ParseTimeZone(zone)), order).Parse(text);
  return deadline.ok() ? FormatTime(deadline->value_or(Time()))
                       : std::string(deadline.status().message());
}

TEST(DeadlineTest, EachSpellingGivesTheSameMoment) {
  for (const char* text : {"2031-03-25T14:30:00Z",
                           "2031-03-25 14:30",
                           "2031-03-25t14:30:00.000z",
                           "2031-03-25 16:30:00+02",
                           "2031-03-25T09:00:00-0530",
                           "2031-03-25 14:30:00 UTC",
                           "2031/3/25 14:30",
                           "25.03.2031 14:30",
                           "25/03/2031 14:30:00",
                           "3/25/2031 2:30 PM",
                           "3/25/31 14:30",
                           "25-Mar-2031 14:30",
                           "March 25, 2031 2:30:00 pm",
                           "Tue, 25 Mar 2031 14:30:00 GMT",
                           "Tue Mar 25 14:30:00 UTC 2031",
                           "20310325T143000Z",
                           "20310325143000",
                           "1932215400",
                           "1932215400.0",
                           "1932215400000",
                           "1932215400000000"}) {
    EXPECT_EQ(Spelled(text), "2031-03-25T14:30:00.000Z") << text;
  }
}

TEST(DeadlineTest, WhatIsAmbiguousIsRefused) {
  EXPECT_THAT(Spelled("03/04/2031"), HasSubstr("--date-order"));
  EXPECT_EQ(Spelled("03/04/2031", DateOrder::kDayFirst), "2031-04-03T00:00:00.000Z");
  EXPECT_EQ(Spelled("03/04/2031", DateOrder::kMonthFirst), "2031-03-04T00:00:00.000Z");
  EXPECT_THAT(Spelled("25/03/2031", DateOrder::kMonthFirst), HasSubstr("no date"));
  EXPECT_THAT(Spelled("2031-02-30"), HasSubstr("no date"));
  EXPECT_THAT(Spelled("31-03-25"), HasSubstr("year first"));
  EXPECT_THAT(Spelled("infinite-future"), HasSubstr("no date"));
  EXPECT_THAT(Spelled("47932"), HasSubstr("day number"));
  EXPECT_THAT(Spelled("1.93222E+12"), HasSubstr("rounded"));
}

TEST(DeadlineTest, AZoneHasItsSummerTime) {
  EXPECT_EQ(Spelled("2031-03-30 01:59", {}, "Europe/Berlin"), "2031-03-30T00:59:00.000Z");
  EXPECT_EQ(Spelled("2031-03-30 03:00", {}, "Europe/Berlin"), "2031-03-30T01:00:00.000Z");
  EXPECT_EQ(Spelled("2031-03-30 03:00Z", {}, "Europe/Berlin"), "2031-03-30T03:00:00.000Z");
}

}  // namespace
}  // namespace ebbkv::import
