#include <string>

#include "import/binlog_position.h"
#include "import/reading.h"
#include "rows/civil_time.h"

namespace ebbkv::import {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

const std::string kTable = "USE `d`; CREATE TABLE t (id int PRIMARY KEY, v text);\n";

// The JSON of one value in a column of one type.
std::string JsonOf(const std::string& type, const std::string& literal,
                   const std::string& before = "") {
  const absl::StatusOr<Parsed> rows =
      ParseText("/**/" + before + "CREATE TABLE d.t (k int PRIMARY KEY, v " + type +
                "); INSERT INTO d.t VALUES (1, " + literal + ");");
  if (!rows.ok()) return std::string(rows.status().message());
  const std::string& json = rows->at("d:t:1");
  const size_t begin = json.find("\"v\":") + 4;
  return json.substr(begin, json.size() - begin - 1);
}

TEST(SqlTest, ADumpSurvivesACutAtAnyByte) {
  const char* text = R"sql(/*M!999999\- enable the sandbox mode */
-- MySQL dump 10.13
-- Host: localhost    Database: d
/*!40101 SET @saved = @@character_set_client, NAMES latin1 */;
/*!40101 SET character_set_client = @saved */;
CREATE TABLE IF NOT EXISTS `t``` (`a;` int, # it's (a comment
  `b` text COMMENT 'x;)', PRIMARY KEY (`a;`)) /*!50100 PARTITION BY KEY () */;
INSERT INTO `t``` VALUES (1,'é);\'('),/* , */
( -2 , "q""" ) ;
INSERT INTO `t``` VALUES (3,NULL);
DELIMITER ;;
/*!50003 CREATE*/ /*!50003 TRIGGER x BEGIN INSERT INTO `t``` VALUES (9,''); END */;;
DELIMITER ;
/*!50001 CREATE TABLE `view` (`a` tinyint) */;
replace `t``` (B,`a;`) value('',4);
-- Dump completed)sql";
  EXPECT_EQ(ParseInAllPieces(text), (Parsed{{"d:t`:1", R"({"a;":1,"b":"é);'("})"},
                                            {"d:t`:-2", R"({"a;":-2,"b":"q\""})"},
                                            {"d:t`:3", R"({"a;":3,"b":null})"},
                                            {"d:t`:4", R"({"a;":4,"b":""})"}}));
}

TEST(SqlTest, EachKindOfLiteral) {
  EXPECT_EQ(JsonOf("blob", R"(_binary 'a\0\Z\%')"), R"("YQAaXCU=")");
  for (const char* hex : {"0x6100", "X'6100'", "_binary 0x6100", "b'0110000100000000'"}) {
    EXPECT_EQ(JsonOf("varbinary(4)", hex), R"("YQA=")") << hex;
  }
  EXPECT_EQ(JsonOf("json", R"(CONVERT("{\"é\": 1.50}" USING UTF8MB4))", "SET NAMES binary;"),
            R"("{\"é\": 1.50}")");
  EXPECT_EQ(JsonOf("json", "convert(null using utf8mb4)"), "null");
  EXPECT_EQ(JsonOf("text", "_latin1 X'E980'"), R"("é€")");
  EXPECT_EQ(JsonOf("text", "N'é'", "SET NAMES latin1;"), R"("é")");
  EXPECT_EQ(JsonOf("text CHARSET cp1251", "'\xf9'", "SET NAMES binary;"), R"("щ")");
  EXPECT_EQ(JsonOf("text", "'\xff'"), R"({"base64":"/w=="})");
  EXPECT_EQ(JsonOf("bit(10)", "b'1000000001'"), "513");
  EXPECT_EQ(JsonOf("tinyint(1)", "TRUE"), "1");
  EXPECT_EQ(JsonOf("int zerofill", "'0007'"), "7");
  EXPECT_EQ(JsonOf("decimal(4,2)", "-.50"), R"("-0.50")");
  EXPECT_EQ(JsonOf("double", "1.0E-5"), "1e-05");
  EXPECT_EQ(JsonOf("timestamp(1)", "'2030-01-01 00:30:00.5'", "SET time_zone='+01:00';"),
            R"("2029-12-31 23:30:00.5")");
  EXPECT_THAT(JsonOf("timestamp", "'2030-01-01 00:30:00'"), HasSubstr("--time-zone"));
  EXPECT_THAT(JsonOf("int", "0x31"), HasSubstr("no plain value"));
  EXPECT_THAT(JsonOf("int", "1.5"), HasSubstr("which is no int"));
  EXPECT_THAT(JsonOf("datetime", "NOW()"), HasSubstr("no plain value"));
}

TEST(SqlTest, TheKeyIsThePrimaryOrElseAUniqueOne) {
  const auto key_with = [](const std::string& keys) {
    const absl::StatusOr<Parsed> rows =
        ParseText("CREATE TABLE d.t (a text, b text NOT NULL, c binary(1) NOT NULL" + keys +
                  R"(); INSERT INTO d.t VALUES ('x:y', '\\', 'A');)");
    return rows.ok() ? rows->begin()->first : std::string(rows.status().message());
  };
  EXPECT_EQ(key_with(", UNIQUE (a), CONSTRAINT p PRIMARY KEY (c DESC, b(4))"), R"(d:t:41:\\)");
  EXPECT_EQ(key_with(", UNIQUE KEY u (a), UNIQUE KEY v ((lower(b))), UNIQUE KEY w (c)"), "d:t:41");
  EXPECT_EQ(key_with(", UNIQUE KEY u (a)"), R"(d:t:x\:y)");
  EXPECT_THAT(key_with(", KEY u (a)"), HasSubstr("--exclude 'd.t'"));
}

TEST(SqlTest, AllTablesWithoutAKeyAreNamedAtOnce) {
  EXPECT_THAT(RefusalOf("CREATE TABLE d.a (x int); INSERT INTO d.a VALUES (1);"
                        "CREATE TABLE d.`b'` (x int);"),
              HasSubstr(R"(--exclude 'd.a' --exclude 'd.b'\''')"));
}

TEST(SqlTest, ADeadlineComesFromAColumn) {
  Options options{.time_zone = ValueOrDie(rows::ParseTimeZone("America/New_York"))};
  ASSERT_OK(options.rules.Add(rows::Rules::Sort::kExpire, "d.*=at+1d"));
  const auto until = [&](const std::string& type, const std::string& literal) {
    const std::string row =
        ValueOrDie(ParseText("SET @a=1, time_zone='+02:00'; CREATE TABLE d.t (at " + type +
                                 " PRIMARY KEY); INSERT d.t VALUES (" + literal + ");",
                             options))
            .begin()
            ->second;
    return row.substr(row.find('}') + 1);
  };
  // A day is 24 hours, though New York's clocks go forward in it.
  EXPECT_EQ(until("datetime", "'2031-03-08 12:00:00'"), " until 2031-03-09T17:00:00.000Z");
  EXPECT_EQ(until("date", "'2031-03-10'"), " until 2031-03-11T04:00:00.000Z");
  EXPECT_EQ(until("timestamp", "'2031-03-08 12:00:00'"), " until 2031-03-09T10:00:00.000Z");
  EXPECT_EQ(until("bigint", "1932215400123"), " until 2031-03-26T14:30:00.123Z");
  for (const std::string number : {"3600", "20311231", "20311231120000"}) {
    EXPECT_THAT(
        RefusalOf("CREATE TABLE d.t (at bigint PRIMARY KEY); INSERT d.t VALUES (" + number + ");",
                  options),
        HasSubstr("nor a Unix time"));
  }
  EXPECT_EQ(until("datetime", "'0000-00-00 00:00:00'"), "");
}

TEST(SqlTest, WhatItCannotFollowIsRefused) {
  const struct {
    const char* text;
    const char* place;
    const char* cause;
  } cases[] = {
      {"INSERT INTO t VALUES (1,''),\n(2);", "input:3 (byte 83)", "fewer values"},
      {"INSERT INTO t VALUES (1,'',3);", "input:2 ", "more values"},
      {"INSERT INTO t (id) VALUES (1);", "input:2 ", "no value for column v"},
      {"INSERT INTO t (id, w) VALUES (1, 2);", "input:2 ", "'w'"},
      {"INSERT INTO t VALUES (1,'') ON DUPLICATE KEY UPDATE v='';", "input:2 ", "the clause"},
      {"INSERT INTO t VALUES (1,''),\n(2,'x", "input:3 ", "cut short"},
      {"INSERT INTO t VALUES (1,'')", "input:2 ", "cut short"},
      {"INSERT INTO t SELECT 1, 2;\n", "input:2 ", "no VALUES"},
      {"INSERT INTO u VALUES (1,'');", "input:2 ", "no CREATE TABLE for d.u"},
      {"ALTER TABLE t ADD w int;\nINSERT INTO t VALUES (1,'');", "input:3 ", "ALTER TABLE"},
      {"DELETE FROM t;", "input:2 ", "'DELETE'"},
      {"LOAD DATA INFILE 'x' INTO TABLE t;", "input:2 ", "LOAD DATA"},
      {"SET NAMES gbk; INSERT INTO t VALUES (1,'');", "input:2 ", "'gbk'"},
      {"SET sql_mode='NO_BACKSLASH_ESCAPES'; INSERT t VALUES (1,'');", "input:2 ", "SQL mode"},
      {"CREATE TABLE u LIKE t;", "input:2 ", "no columns"},
      {"/* never closed", "input:2 ", "cut short"},
  };
  for (const auto& [text, place, cause] : cases) {
    EXPECT_THAT(RefusalOf(kTable + text), AllOf(StartsWith(place), HasSubstr(cause))) << text;
  }
  EXPECT_THAT(RefusalOf("CREATE TABLE t (a int);"), HasSubstr("--database"));
}

TEST(SqlTest, DamageAnywhereGivesRowsOrARefusal) {
  const std::string whole = kTable + "SET @a=1; INSERT t (id,v) VALUES (1,CONVERT(x'61' USING a));";
  int refused = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    for (const char byte : std::string_view("(),;'`\\#")) {
      std::string text = whole;
      text[at] = byte;
      const absl::Status status = ParseText(text, {.format = FileFormat::kSql}).status();
      EXPECT_TRUE(status.ok() || status.message().contains("; ")) << text << status;
      refused += status.ok() ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 500);
}

TEST(BinlogPositionTest, EachVersionOfMydumperHasItsOwnMetadata) {
  for (const std::string text :
       {"SHOW MASTER STATUS:\n\tLog: b.1\n\tPos: 4\n\tGTID:u:1-5,\nv:1\n\nSHOW SLAVE STATUS:\n"
        "\tLog: other\n\tPos: 9\n",
        "[master]\nFile = b.1\nPosition = 4\nExecuted_Gtid_Set = u:1-5,v:1\n[replication]\nFile = "
        "x\n",
        "[source]\n# executed_gtid_set = \"u:1-5,v:1\"\n# SOURCE_LOG_FILE = \"b.1\"\n"
        "# SOURCE_LOG_POS = 4\n"}) {
    EXPECT_EQ(ValueOrDie(BinlogPosition::FromMydumper(text + "# Finished dump at: now")).ToJson(),
              R"({"file":"b.1","position":4,"gtid":"u:1-5,v:1"})");
    EXPECT_FALSE(BinlogPosition::FromMydumper(text).ok());
  }
}

}  // namespace
}  // namespace ebbkv::import
