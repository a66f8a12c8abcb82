// What counts in a table, and what is refused. tests/hudi has the real ones.

#include <filesystem>

#include "absl/strings/str_replace.h"
#include "hudi/routing.h"
#include "index/hudi_files.h"
#include "index/index_test.h"

namespace ebbkv {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class ReadingTest : public IndexTest {
 protected:
  // A block for the shard of "k".
  void AppendBlock(const std::string& instant, const std::string& block) {
    table->AppendToLog("", hudi::ShardOf("k", 3), instant, block);
  }

  static std::string RecordsOf(const std::string& file) {
    hudi::HFileWriter writer;
    writer.Add("k", hudi::EncodeLocation({"p", file}));
    return writer.Finish();
  }

  void RemoveFilesWith(std::string_view part) {
    for (const auto& file : std::vector<std::filesystem::path>(
             std::filesystem::directory_iterator(table->index_path()), {})) {
      if (file.filename().string().contains(part)) std::filesystem::remove(file);
    }
  }

  std::string Refusal() { return std::string(TryOpen().message()); }
};

class VersionTest : public ReadingTest, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(, VersionTest, testing::Values(6, 8, 9));

TEST_P(VersionTest, OnlyWhatTheDataTableHasCommittedCounts) {
  MakeTable(GetParam()).Commit({Put("k", "first"), Put("gone", "first")});
  const std::string pending = table->Prepare({Put("k", "second"), Erase("gone")});
  Open();
  EXPECT_EQ(FileOf("k"), "first");
  EXPECT_EQ(FileOf("gone"), "first");
  table->Complete(pending);
  ASSERT_OK(index->Refresh());
  EXPECT_EQ(FileOf("k"), "second");
  EXPECT_EQ(FileOf("gone"), "(absent)");
}

TEST_P(VersionTest, WhatWasRolledBackDoesNotCountOnceItIsArchived) {
  MakeTable(GetParam()).Commit({Put("k", "first")});
  table->RollBack(table->Prepare({Put("k", "undone")}));
  table->Commit({Put("other", "later")});
  table->Archive();
  Open();
  EXPECT_EQ(FileOf("k"), "first");
}

TEST_P(VersionTest, AnUnfinishedCompactionHidesNothing) {
  MakeTable(GetParam()).Commit({Put("before", "a")});
  table->Compact(/*completes=*/false);
  table->Commit({Put("after", "b")});
  Open();
  EXPECT_EQ(Loaded(), table->records());
}

TEST_P(VersionTest, HalfABlockIsPassedOverUntilItsCommitCompletes) {
  MakeTable(GetParam()).Commit({Put("k", "first")});
  const std::string pending = table->Prepare({});
  const std::string block =
      hudi::FrameBlock(hudi::kHFileBlock, {{hudi::kInstantHeader, pending}}, RecordsOf("torn"));
  AppendBlock(pending, block.substr(0, 500));
  table->Commit({Put("k", "after it")});
  Open();
  EXPECT_EQ(FileOf("k"), "after it");
  table->Complete(pending);
  EXPECT_THAT(Refusal(), AllOf(HasSubstr(".log.1_0-1-2 is damaged"), HasSubstr("is not whole")));
}

TEST_P(VersionTest, ALogCompactionStandsForItsBlocksInTheirPlace) {
  MakeTable(GetParam());
  const std::string gone = table->Prepare({});
  table->Complete(gone);
  const auto compact_logs = [&](const std::string& merged) {
    const std::string instant = table->Prepare({});
    AppendBlock(instant, hudi::FrameBlock(
                             hudi::kHFileBlock,
                             {{hudi::kInstantHeader, instant}, {hudi::kCompactedHeader, merged}},
                             RecordsOf("merged")));
    table->Complete(instant);
    Open();
  };
  compact_logs(gone);
  EXPECT_EQ(FileOf("k"), "merged");
  table->Commit({Put("k", "newer")});
  compact_logs(gone);
  EXPECT_EQ(FileOf("k"), "newer");
}

TEST_F(ReadingTest, LogsGoByWhenTheyCompleted) {
  MakeTable(9);
  const std::string early = table->Prepare({Put("k", "began first")});
  table->Commit({Put("k", "began second")});
  table->Compact();
  table->Complete(early);
  const std::string timeline = table->path() + "/.hoodie/metadata/.hoodie/timeline/";
  for (const auto& file : std::filesystem::directory_iterator(timeline)) {
    if (!file.path().filename().string().starts_with(early + "_")) continue;
    std::filesystem::rename(file, timeline + early + "_20400101000000000.deltacommit");
    break;
  }
  Open();
  EXPECT_EQ(FileOf("k"), "began first");
}

TEST_F(ReadingTest, KeysAndFileIdsOfEachFormComeBackAsTheyWere) {
  const std::string uuid = "0712b9f9-d2d5-4cae-bcf4-8fd7146af503";
  MakeTable(9).Commit(
      {Put(uuid, uuid + "-12"), Put("0712B9F9-d2d5-4cae-bcf4-8fd7146af503", uuid),
       Put("0712b9f9-d2d5-4cae-bcf4-8fd7146af50g", "ffffffff-ffff-ffff-8000-000000000000-0"),
       Put("é😀", "text", ""), Put(std::string(30'000, 'k'), "long")});
  Open();
  EXPECT_EQ(Loaded(), table->records());
  for (const auto& [name, location] : table->records()) {
    EXPECT_EQ(ValueOrDie(index->Get(name.second)), location);
  }
}

TEST_F(ReadingTest, AnUnknownVersionIsRefusedByName) {
  MakeTable(10);
  EXPECT_THAT(Refusal(), HasSubstr("hoodie.properties has table version '10'"));
  EXPECT_FALSE(std::filesystem::exists(replica_path()));
  WriteFile(table->path() + "/.hoodie/hoodie.properties", "hoodie.table.version=9");
  EXPECT_THAT(Refusal(), HasSubstr("has no record_index"));
}

TEST_F(ReadingTest, ABlockOfAnotherKindIsRefusedByName) {
  const std::string instant = MakeTable(9).Prepare({});
  AppendBlock(instant, hudi::FrameBlock(hudi::kAvroBlock, {{hudi::kInstantHeader, instant}}, "?"));
  table->Complete(instant);
  EXPECT_THAT(Refusal(),
              AllOf(HasSubstr(instant + ".log"), HasSubstr("neither an HFile nor deletes")));
}

TEST_F(ReadingTest, NoDamageToABaseGivesAWrongAnswer) {
  const std::string base =
      MakeTable(9).BasePath("", hudi::ShardOf("k", 3), table->NewBaseInstant());
  const std::string whole = RecordsOf("right");
  options.threads = 1;
  for (size_t at = 0; at < whole.size() - 4060; at += 23) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(~damaged[at]);
    WriteFile(base, damaged);
    index.reset();
    std::filesystem::remove_all(replica_path());
    const absl::Status status = TryOpen();
    EXPECT_THAT(status.ok() ? FileOf("k") : status.message(),
                testing::AnyOf("right", HasSubstr(base)))
        << at;
  }
}

TEST_F(ReadingTest, AMissingShardIsRefused) {
  MakeTable(9).Commit({Put("a", "f"), Put("b", "f"), Put("c", "f"), Put("d", "f")});
  RemoveFilesWith("-0002-");
  EXPECT_THAT(Refusal(), HasSubstr("the last shards are missing"));
  RemoveFilesWith("-0000-");
  EXPECT_THAT(Refusal(), HasSubstr("no file of shard 0"));
}

TEST_F(ReadingTest, SoAreFewerShardsThanBeforeThoughEachKeyIsInItsPlace) {
  MakeTable(9).Commit({Put("a", "f"), Put("b", "f"), Put("c", "f")});
  Open();
  RemoveFilesWith("-0001-");
  RemoveFilesWith("-0002-");
  EXPECT_THAT(index->Refresh().message(), HasSubstr("only 1 of the 3 shards"));
  EXPECT_EQ(Loaded(), table->records());
}

TEST_F(ReadingTest, AMissingBaseIsRefused) {
  MakeTable(9).Commit({Put("k", "f")});
  table->Compact();
  table->Clean();
  table->Commit({Put("a", "f"), Put("b", "f"), Put("c", "f")});
  RemoveFilesWith(".hfile");
  EXPECT_THAT(Refusal(), HasSubstr("later logs of shard 0, but no base file"));
}

TEST_F(ReadingTest, ALogThatACompactionLeftOutCountsOnceItIsArchived) {
  MakeTable(9).Commit({Put("gone", "f"), Put("moved", "f")});
  const std::string slow = table->Prepare({Put("k", "late")});
  table->Commit({Erase("gone"), Put("moved", "g")});
  table->Compact();
  table->Complete(slow);
  table->Commit({Put("other", "f")});
  table->Archive();
  Open();
  EXPECT_EQ(FileOf("k"), "late");
  EXPECT_EQ(Loaded(), table->records());
}

TEST_F(ReadingTest, TheBaseOfAnIndexThatWasBuiltAgainIsRead) {
  MakeTable(9);
  Open();
  for (const char* file : {"first", "then one with the same name and another size"}) {
    WriteFile(table->BasePath("", hudi::ShardOf("k", 3), "00000000000000002"), RecordsOf(file));
    ASSERT_OK(index->Refresh());
    EXPECT_EQ(FileOf("k"), file);
  }
}

TEST_F(ReadingTest, AnUnfinishedWriteIsNoExcuseForADamagedBlock) {
  const std::string instant = MakeTable(6).Prepare({});
  const std::string block =
      hudi::FrameBlock(hudi::kHFileBlock, {{hudi::kInstantHeader, instant}}, RecordsOf("f"));
  table->Complete(instant);
  table->RollBack(table->Prepare({}));
  AppendBlock(instant, "?" + block.substr(1));
  EXPECT_THAT(Refusal(), HasSubstr("is not whole"));
}

TEST_F(ReadingTest, NamesThatHideTheirPartitionDoNotMakeItLookEmpty) {
  MakeTable(9, /*is_partitioned=*/true).Commit({Put("k", "f", "p")});
  for (const auto& file : std::vector<std::filesystem::path>(
           std::filesystem::directory_iterator(table->index_path()), {})) {
    std::filesystem::rename(file, absl::StrReplaceAll(file.string(), {{"index-p-", "index-x-p-"}}));
  }
  Open();
  EXPECT_THAT(index->Get("k", "p").status().message(), HasSubstr("not that of its partition 'p'"));
}

TEST(RoutingTest, APathNamesTheEndOfItsDate) {
  using namespace std::chrono;
  for (const char* path : {"2031-12-31", "dt=2031-12-31/hr=07", "2031/12/31/07", "20311231",
                           "2031123107", "shop=1234/year=2031/month=12/day=31", "2031-12"}) {
    EXPECT_EQ(hudi::EndOfDateIn(path), Time(sys_days(2032y / 1 / 1))) << path;
  }
  for (const char* path : {"", "region=us", "2031", "2031-02-30", "user=12345678"}) {
    EXPECT_EQ(hudi::EndOfDateIn(path), std::nullopt) << path;
  }
}

}  // namespace
}  // namespace ebbkv
