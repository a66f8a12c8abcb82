#include "storage/reclaim_plan.h"

#include "absl/strings/str_format.h"
#include "storage/feed_terms.h"
#include "support/basics.h"

namespace ebbkv::storage {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Describes a store in records of 1 MiB, all of which are sampled. Add the oldest table first.
class ReclaimPlanTest : public testing::Test {
 protected:
  struct Run {
    int first;
    int count;
    Deadline deadline;
    bool deleted = false;
  };

  static std::string KeyOf(int number) { return absl::StrFormat("%05d", number); }

  // Every table is written at kStart.
  Table& Add(int level, const std::vector<Run>& runs) {
    TableSummarizer summarizer(sampled_);
    for (const Run& run : runs) {
      for (int key = run.first; key < run.first + run.count; ++key) {
        run.deleted ? summarizer.AddDelete(KeyOf(key))
                    : summarizer.AddPut(KeyOf(key), {value_, run.deadline}, 1);
      }
    }
    const auto summary = std::make_shared<TableSummary>(summarizer.Finish());
    const auto before = std::ranges::find_if(
        tables_, [&](const Table& t) { return level == 0 || t.level > level; });
    return *tables_.insert(before, {.number = tables_.size() + 1,
                                    .level = level,
                                    .smallest_key = KeyOf(runs.front().first),
                                    .largest_key = KeyOf(runs.back().first + runs.back().count - 1),
                                    .file_bytes = summary->bytes(),
                                    .summary = summary});
  }

  Plan PlanAt(Millis time) {
    WriteTimeline timeline;
    timeline.Note(0, kStart, 30s);
    census = Census(tables_, timeline, {});
    inputs.now = kStart + time;
    return PlanReclaim(census, inputs);
  }

  std::vector<uint64_t> Chosen(Millis time) {
    std::vector<uint64_t> numbers;
    for (const size_t row : PlanAt(time).job.value_or(CompactionJob()).rows) {
      numbers.push_back(tables_[row].number);
    }
    return numbers;
  }

  PlanInputs inputs{.free_disk_bytes = 100 * kGiB};
  Census census;

 private:
  std::string value_ = std::string(kMiB, 'x');
  SampledKeys sampled_;
  std::vector<Table> tables_;
};

TEST_F(ReclaimPlanTest, LeavesDeadBytesThatTheSlackCovers) {
  Add(6, {{0, 90}, {90, 10, kStart}});
  EXPECT_FALSE(PlanAt(1h).job);
}

TEST(CensusTest, OnlyTheHistoryThatFeedsHavePassedIsDeadHoweverLongItsLane) {
  for (const size_t lane_bytes : {10, 24, 25, 100}) {
    const std::string lane = kChangesClass + std::string(lane_bytes - 1, 'r');
    const auto from = [&](uint64_t stamp) {
      std::string key = lane;
      AppendBigEndian(key, stamp);
      return key;
    };
    const auto dead_mib_after = [&](const KeyRange& deleted) {
      SampledKeys sampled;
      TableSummarizer history(sampled);
      for (uint64_t stamp = 0; stamp < 10; ++stamp) {
        history.AddPut(from(stamp) + std::string(kPositionBytes - 8, 'p'), {std::string(kMiB, 'x')},
                       1);
      }
      TableSummarizer deletion(sampled);
      deletion.AddDeleteRange(deleted, 2);
      const auto table = [](uint64_t number, TableSummarizer& summarizer) {
        return Table{.number = number,
                     .smallest_key = "\1",
                     .largest_key = "z",
                     .summary = std::make_shared<TableSummary>(summarizer.Finish())};
      };
      WriteTimeline timeline;
      timeline.Note(0, kStart, 30s);
      return Census({table(2, deletion), table(1, history)}, timeline, {}).Dead(kStart + 1h) / kMiB;
    };
    EXPECT_EQ(dead_mib_after({lane, from(3)}), 3) << lane_bytes;
    EXPECT_EQ(dead_mib_after(KeyRange::WithPrefix(lane)), 10) << lane_bytes;
  }
}

TEST_F(ReclaimPlanTest, ActsHalfwayToTheDeadline) {
  Add(6, {{0, 20}, {20, 20, kStart}});
  EXPECT_FALSE(PlanAt(14s).job);
  EXPECT_THAT(Chosen(15s), ElementsAre(1));
}

TEST_F(ReclaimPlanTest, StartsEarlierWhenThereIsMuchToDo) {
  Add(6, {{0, 100}, {100, 1000, kStart}});
  EXPECT_FALSE(PlanAt(4s).job);
  EXPECT_TRUE(PlanAt(6s).job);
}

TEST_F(ReclaimPlanTest, PicksTheMostGainPerByteWritten) {
  Add(6, {{0, 60}, {60, 40, kStart}});
  Add(6, {{100, 5}, {105, 10, kStart}});
  EXPECT_THAT(Chosen(20s), ElementsAre(2));
}

TEST_F(ReclaimPlanTest, WaitsWhenMoreIsAboutToDieButNotPastTheDeadline) {
  Add(6, {{0, 20, kStart}, {20, 20, kStart + 20s}, {40, 20, kStart + 28s}});
  EXPECT_FALSE(PlanAt(16s).job);
  EXPECT_TRUE(PlanAt(23s).job);
}

TEST_F(ReclaimPlanTest, TakesAWhollyDeadTableEvenWithinTheSlack) {
  Add(6, {{0, 400}});
  Add(6, {{400, 2, kStart}});
  EXPECT_THAT(Chosen(16s), ElementsAre(2));
}

TEST_F(ReclaimPlanTest, WithNoSlackOneExpiredValueIsEnough) {
  Add(6, {{0, 30}, {30, 1, kStart}});
  Add(6, {{40, 30}});
  EXPECT_FALSE(PlanAt(20s).job);
  inputs.options.slack = 0;
  EXPECT_THAT(Chosen(20s), ElementsAre(1));
}

TEST_F(ReclaimPlanTest, PushesASmallTableOntoTheMuchThatItHides) {
  Add(6, {{0, 40}});
  Add(6, {{40, 40}});
  Add(0, {{.first = 0, .count = 30, .deleted = true}});
  EXPECT_THAT(Chosen(16s), ElementsAre(3, 1));
  EXPECT_NEAR(census.Dead(kStart), 30 * kMiB, kKiB);
}

TEST_F(ReclaimPlanTest, DoesNotTakeNewKeysForOverwrites) {
  Add(6, {{0, 20}, {80, 20}});
  Add(0, {{20, 60}});
  EXPECT_FALSE(PlanAt(1h).job);
  EXPECT_EQ(census.Dead(kStart + 1h), 0);
}

TEST_F(ReclaimPlanTest, PassesThroughALevelThatFreesNothingByItself) {
  Add(6, {{0, 40}});
  Add(5, {{0, 0}, {41, 1}});
  Add(4, {{.first = 0, .count = 40, .deleted = true}});
  EXPECT_THAT(Chosen(16s), ElementsAre(3, 2));
}

TEST_F(ReclaimPlanTest, RewritesInPlaceRatherThanMergeIntoMuchLiveData) {
  Add(6, {{0, 50}, {150, 50}});
  Add(5, {{50, 50, kStart}, {100, 1}});
  EXPECT_THAT(Chosen(16s), ElementsAre(2));
  EXPECT_EQ(PlanAt(16s).job->output_level, 5);
}

TEST_F(ReclaimPlanTest, CutsUpATableWhosePushWouldNotFitOnTheDisk) {
  std::vector<Run> deletes;
  for (int table = 0; table < 20; ++table) {
    Add(6, {{table * 20, 20}});
    deletes.push_back({.first = table * 20, .count = 10, .deleted = true});
  }
  Add(0, deletes).file_bytes = kMiB;
  inputs.free_disk_bytes = 64 * kMiB;
  const CompactionJob job = *PlanAt(16s).job;
  EXPECT_THAT(job.rows, ElementsAre(0));
  EXPECT_EQ(job.output_level, 5);
  EXPECT_LE(job.output_file_bytes, kMiB / 4);
}

TEST_F(ReclaimPlanTest, NamesWhatBlocksIt) {
  Table& table = Add(6, {{0, 20}, {20, 20, kStart}});
  table.being_compacted = true;
  EXPECT_THAT(PlanAt(20s).blocker, HasSubstr("another compaction"));
  table.being_compacted = false;
  inputs.stuck_tables = {1};
  EXPECT_THAT(PlanAt(20s).blocker, HasSubstr("freed nothing"));
  inputs.free_disk_bytes = kMiB;
  EXPECT_THAT(PlanAt(20s).blocker, HasSubstr("free some space"));
}

}  // namespace
}  // namespace ebbkv::storage
