#include "base/units.h"

#include "base/address.h"
#include "support/basics.h"

namespace ebbkv {
namespace {

using testing::HasSubstr;

TEST(UnitsTest, SizesAreReadAsPeopleTypeThem) {
  for (const char* text :
       {"536870912", "512MiB", "512 mib", " 512M ", "512Mi", "0.5GiB", "512.0 MiB"}) {
    EXPECT_EQ(ParseBytes(text).value_or(-1), 512 << 20) << text;
  }
  EXPECT_EQ(ParseBytes("2GB").value_or(-1), 2'000'000'000);
}

TEST(UnitsTest, DurationsAreReadAsPeopleTypeThem) {
  for (const char* text : {"90s", "1m30s", "1 min 30 sec", "1.5M", "90000ms", "90 Seconds"}) {
    EXPECT_EQ(ParseDuration(text).value_or(-1ms), 90s) << text;
  }
}

TEST(UnitsTest, SharesArePercentagesOrFractions) {
  EXPECT_DOUBLE_EQ(ParseFraction("20%").value_or(-1), 0.2);
  EXPECT_DOUBLE_EQ(ParseFraction("0.2").value_or(-1), 0.2);
  EXPECT_DOUBLE_EQ(ParseFraction("150 %").value_or(-1), 1.5);
  EXPECT_DOUBLE_EQ(ParseFraction("0").value_or(-1), 0);
}

TEST(UnitsTest, WhatIsAmbiguousOrWrongIsRefusedWithAnExample) {
  for (const char* text : {"", "-1", "MiB", "1,5GB", "1GB2", "nan", "inf", "1e3", "99999999TiB"}) {
    EXPECT_THAT(ParseBytes(text).status().message(), HasSubstr("512MiB")) << text;
  }
  for (const char* text : {"", "30", "1m30", "-1s", "soon", "999999999999d"}) {
    EXPECT_THAT(ParseDuration(text).status().message(), HasSubstr("30s")) << text;
  }
  for (const char* text : {"20", "1", "-5%", "%"}) {
    EXPECT_THAT(ParseFraction(text).status().message(), HasSubstr("20%")) << text;
  }
}

TEST(UnitsTest, FormatsInTheLargestUnitThatFits) {
  EXPECT_EQ(FormatBytes(1023), "1023 B");
  EXPECT_EQ(FormatBytes(3 << 19), "1.5 MiB");
  EXPECT_EQ(FormatDuration(250ms), "250ms");
  EXPECT_EQ(FormatDuration(90min), "1.5h");
  EXPECT_EQ(FormatDuration(0ms), "0s");
}

TEST(AddressTest, TakesTheUsualSpellings) {
  EXPECT_EQ(ValueOrDie(Address::Resolve("127.0.0.2:80")).ToString(), "127.0.0.2:80");
  EXPECT_EQ(ValueOrDie(Address::Resolve("6380")).ToString(), "127.0.0.1:6380");
  EXPECT_EQ(ValueOrDie(Address::Resolve("[::1]:0")).ToString(), "[::1]:0");
  EXPECT_EQ(ValueOrDie(Address::Resolve("http://127.0.0.1:80/")).ToString(), "127.0.0.1:80");
  EXPECT_TRUE(ValueOrDie(Address::Resolve("localhost:1")).IsLoopback());
  EXPECT_FALSE(ValueOrDie(Address::Resolve("0.0.0.0:1")).IsLoopback());
  for (const char* text : {"", "localhost", "127.0.0.1:65536", "127.0.0.1:-1"}) {
    EXPECT_THAT(Address::Resolve(text).status().message(), HasSubstr("HOST:PORT")) << text;
  }
}

}  // namespace
}  // namespace ebbkv
