// What no sound server sends. tests/sync has all that they do.

#include "absl/strings/escaping.h"
#include "binlog/json.h"
#include "binlog/parser.h"
#include "binlog/row_reader.h"
#include "support/basics.h"

namespace ebbkv::binlog {
namespace {

using testing::HasSubstr;

std::string FromHex(std::string_view digits) {
  std::string bytes;
  EXPECT_TRUE(absl::HexStringToBytes(digits, &bytes));
  return bytes;
}

std::string EventOf(uint8_t type, uint16_t flags, std::string_view body) {
  std::string bytes(4, '\0');
  AppendLittle(bytes, type, 1);
  bytes.append(12, '\0');
  AppendLittle(bytes, flags, 2);
  return bytes.append(body);
}

absl::Status ParseEvent(const std::string& bytes, bool has_checksums = false) {
  return Parser(has_checksums).Parse(bytes, [](const Event&) { return absl::OkStatus(); });
}

TEST(EventsTest, AnUnknownEventPassesOnlyIfItSaysThatItMay) {
  EXPECT_THAT(ParseEvent(EventOf(99, 0, "")).message(), HasSubstr("an event of type 99"));
  EXPECT_OK(ParseEvent(EventOf(99, 0x80, "")));
}

TEST(EventsTest, DamageIsNoticed) {
  EXPECT_THAT(ParseEvent(EventOf(16, 0, "12345678sum!"), true).message(), HasSubstr("checksum"));
  EXPECT_TRUE(absl::IsDataLoss(ParseEvent(EventOf(19, 0, "short"))));
  EXPECT_TRUE(absl::IsDataLoss(ParseEvent(EventOf(40, 0, FromHex("0301130028b52ffd00")))));
  // Compressed rows that claim a gigabyte.
  EXPECT_TRUE(
      absl::IsDataLoss(ParseEvent(EventOf(166, 0, FromHex("010000000000000001ff843fffffff00")))));
}

TEST(EventsTest, ALayoutHasToSuitTheDefinition) {
  const rows::Table table{.columns = {{"id", "int"}, {"at", "datetime(3)"}}};
  const auto suits = [&](std::string_view columns) {
    return RowReader::For(table, ReadLayout(FromHex(columns)).value(), Flavor::kMysql).has_value();
  };
  EXPECT_TRUE(suits("020312010300"));
  EXPECT_TRUE(suits("0203120103000406026964024154"));
  EXPECT_FALSE(suits("0203120103000406026964027878")) << "another name";
  EXPECT_FALSE(suits("021203010300")) << "another order";
  EXPECT_FALSE(suits("02030c0000")) << "an old type with decimals";
  EXPECT_FALSE(suits("03031203010300")) << "one more";
}

TEST(EventsTest, JsonThatRefersToItselfIsRefused) {
  std::string text;
  EXPECT_TRUE(AppendJson(FromHex("020100070005ffff"), text));
  EXPECT_EQ(text, "[-1]");
  EXPECT_FALSE(AppendJson(FromHex("0202000a00020000020000"), text));
}

}  // namespace
}  // namespace ebbkv::binlog
