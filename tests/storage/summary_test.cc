#include "absl/strings/escaping.h"
#include "storage/table_summary.h"
#include "storage/write_timeline.h"
#include "support/basics.h"

namespace ebbkv::storage {
namespace {

TEST(RecordTest, TheStoredBytesAreAsDocumented) {
  EXPECT_EQ(absl::BytesToHexString(Record{.deadline = FromUnixMillis(0x0102)}.Trailer()),
            "000000000000010201");
  EXPECT_EQ(absl::BytesToHexString(Record().Trailer()), "00");

  const std::string stored = "value" + Record{.deadline = kStart}.Trailer();
  EXPECT_EQ(Record::Decode(stored)->value, "value");
  EXPECT_EQ(Record::Decode(stored)->deadline, kStart);
}

TEST(RecordTest, UnknownOrShortRecordsAreNotGuessedAt) {
  for (const char* bytes : {"", "short\x01", "a future value type\x02"}) {
    EXPECT_FALSE(Record::Decode(bytes)) << bytes;
  }
}

TEST(ExpiryHistogramTest, FollowsEvenlySpreadDeadlines) {
  ExpiryHistogram::Builder builder;
  for (int i = 1; i <= 200'000; ++i) builder.Add(kStart + Millis(i), 100);
  const ExpiryHistogram histogram = builder.Build();

  EXPECT_EQ(histogram.first_deadline(), kStart + 1ms);
  EXPECT_EQ(histogram.ExpiredBy(kStart), 0);
  EXPECT_EQ(histogram.ExpiredBy(kStart + 200s), 20'000'000);
  for (int second = 10; second < 200; second += 10) {
    EXPECT_NEAR(histogram.ExpiredBy(kStart + second * 1s), second * 100'000, 400'000);
  }
}

TEST(ExpiryHistogramTest, AFewLongLivesAreNotSmearedOverManyShortOnes) {
  ExpiryHistogram::Builder builder;
  for (int i = 0; i < 100'000; ++i) {
    builder.Add(kStart + Millis(i / 10) + (i % 100 == 0 ? 720h : 0h), 500);
  }
  const ExpiryHistogram histogram = builder.Build();
  EXPECT_EQ(histogram.ExpiredBy(kStart + 11s), histogram.ExpiredBy(kStart + 719h));
  EXPECT_NEAR(histogram.ExpiredBy(kStart + 11s), 49'500'000, 250'000);
}

TEST(ExpiryHistogramTest, WeighsByBytesNotByCount) {
  ExpiryHistogram::Builder builder;
  builder.Add(kStart, 8'000'000);
  for (int i = 0; i < 100'000; ++i) builder.Add(Time::max(), 20);
  EXPECT_NEAR(builder.Build().ExpiredBy(kStart + 1h), 8'000'000, 160'000);
}

TEST(TableSummaryTest, SurvivesEncodingAndRefusesTruncation) {
  SampledKeys sampled;
  const std::string large(TableSummary::kSampleBytes, 'x');
  TableSummarizer older(sampled);
  older.AddPut("gone", {large}, 1);
  TableSummarizer newer(sampled);
  newer.AddDelete("gone");
  newer.AddDelete("never sampled");
  newer.AddPut("kept", {large, kStart}, 2);
  newer.AddDeleteRange({"a", "b"}, 3);
  const std::string encoded = newer.Finish().Encode();

  const TableSummary summary = *TableSummary::Decode(encoded);
  EXPECT_EQ(summary.Encode(), encoded);
  EXPECT_THAT(summary.marks, testing::ElementsAre(older.Finish().samples.at(0).key_hash));
  EXPECT_EQ(summary.samples.at(0).deadline, kStart);
  EXPECT_EQ(summary.expiry.ExpiredBy(kStart), summary.record_bytes);
  EXPECT_EQ(summary.deleted_ranges.at(0).range.end, "b");
  EXPECT_EQ(summary.keyspaces.size(), 4);
  TableSummary of_an_older_table = summary;
  of_an_older_table.has_short_starts = true;
  for (size_t size = 0; size < encoded.size(); ++size) {
    EXPECT_EQ(TableSummary::Decode(encoded.substr(0, size)).has_value(),
              size == of_an_older_table.Encode().size())
        << size;
  }
}

TEST(TableSummaryTest, OneThatEndsAfterItsDeletedRangesOpens) {
  const std::string sizes = "000000000000006400000000000000070000000000000000";
  const std::string no_list = "00000000";
  const std::string one_sample = "0000000100000000000000ff016b657900000000000400000000000000000000";
  std::string bytes;
  ASSERT_TRUE(absl::HexStringToBytes(sizes + no_list + one_sample + no_list + no_list, &bytes));
  const TableSummary summary = TableSummary::Decode(bytes).value();
  EXPECT_EQ(summary.record_bytes, 100);
  EXPECT_EQ(summary.tombstone_bytes, 7);
  EXPECT_EQ(summary.KeyStartOf(summary.samples.at(0)), std::string_view("\1key\0\0\0\0", 8));
  EXPECT_THAT(summary.keyspaces, testing::IsEmpty());
}

TEST(KeyspaceTalliesTest, PastItsLimitKeyspacesShareATally) {
  KeyspaceTallies tallies(/*max_keyspaces=*/2, /*max_samples=*/8);
  for (const char* key : {"\1a", "\2r123x", "\2r124x", "\1b", "\3a", "\2r123y"}) {
    tallies.Of(key).AddDelete(1);
  }
  std::vector<std::pair<KeyspaceTag, int64_t>> counted;
  for (const auto& [tag, tally] : tallies.Build()) counted.emplace_back(tag, tally.bytes());
  EXPECT_THAT(counted,
              testing::ElementsAre(std::pair(TagOf("\1"), 2), std::pair(TagOf("\2r123"), 2),
                                   std::pair(KeyspaceTag::kUntold, 2)));
}

// Tables that are already on disk depend on it.
TEST(TableSummaryTest, TheKeyHashNeverChanges) {
  SampledKeys sampled;
  TableSummarizer summarizer(sampled);
  summarizer.AddPut("", {std::string(TableSummary::kSampleBytes, 'x')}, 1);
  EXPECT_EQ(summarizer.Finish().samples.at(0).key_hash, 0x2d06800538d394c2);
}

TEST(SampledKeysTest, KeepsWhatAFlushUnderWayHasSampled) {
  SampledKeys keys;
  keys.Add(1, 10);
  keys.Add(2, 10);
  keys.Add(3, 11);
  keys.Retain({1}, 10);
  EXPECT_TRUE(keys.Contains(1));
  EXPECT_FALSE(keys.Contains(2));
  EXPECT_TRUE(keys.Contains(3));
}

TEST(WriteTimelineTest, DatesRecentWritesAndStaysSmall) {
  WriteTimeline timeline;
  for (int i = 0; i < 10'000; ++i) timeline.Note(i, kStart + i * 100ms, 32s);
  const Time last = kStart + 9999 * 100ms;
  timeline = WriteTimeline::Decode(timeline.Encode());

  EXPECT_LT(timeline.Encode().size(), 2000);
  EXPECT_LE(timeline.TimeOf(9900), kStart + 990s);
  EXPECT_GE(timeline.TimeOf(9900), kStart + 989s);
  EXPECT_LE(timeline.TimeOf(0), last - 64s);
}

}  // namespace
}  // namespace ebbkv::storage
