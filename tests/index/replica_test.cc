// A replica as its table, its writer and its process change.

#include <atomic>
#include <filesystem>
#include <fstream>
#include <functional>
#include <random>
#include <thread>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "index/index_test.h"
#include "storage/data_dir.h"

namespace ebbkv {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

hudi::FakeTable::Changes ManyIn(const std::string& partition, int count,
                                const std::string& file = "f") {
  hudi::FakeTable::Changes changes;
  for (int i = 0; i < count; ++i) {
    changes.push_back(Put(absl::StrCat("key-", i * 2'654'435'761ULL % 1'000'003), file, partition));
  }
  return changes;
}

TEST_F(IndexTest, ARefreshReadsOnlyNewBlocksEvenPastACompaction) {
  MakeTable(9).Commit(ManyIn("p", 30));
  Open();
  table->Commit({Put("key-0", "clustered")});
  table->Compact();
  table->Commit({Put("new", "f")});
  ASSERT_OK(index->Refresh());
  table->Clean();
  table->Commit({Erase("new")});
  ASSERT_OK(index->Refresh());
  EXPECT_EQ(Loaded(), table->records());
  EXPECT_EQ(Stats().shards_loaded, 3);
  EXPECT_EQ(Stats().blocks_applied, 4);
}

TEST_F(IndexTest, OnlyTheShardOfACommitThatIsTakenBackIsReadAgain) {
  MakeTable(9).Commit(ManyIn("p", 30));
  const std::string instant = table->Prepare({Put("key-0", "undone")});
  table->Complete(instant);
  Open();
  table->RollBack(instant);
  ASSERT_OK(index->Refresh());
  EXPECT_EQ(FileOf("key-0"), "f");
  EXPECT_EQ(Stats().shards_loaded, 3 + 1);
}

TEST_F(IndexTest, AfterACleanStopItCatchesUpAndAfterAnyOtherItIsBuiltAgain) {
  MakeTable(9).Commit(ManyIn("p", 30));
  Open();
  table->Commit({Put("a", "f")});
  Open();
  EXPECT_EQ(Stats().shards_loaded, 0);
  table->Commit({Put("b", "f")});
  ASSERT_OK(index->Refresh());
  // As kill -9 would leave it, with the last commit only in memory.
  const std::string crashed = dir.path() + "/crashed";
  std::filesystem::copy(replica_path(), crashed, std::filesystem::copy_options::recursive);
  options.catch_up = false;
  Open();
  EXPECT_EQ(std::tuple(FileOf("b"), Stats().shards_loaded), std::tuple("f", 0));
  index = ValueOrDie(RecordIndex::Open(crashed, options));
  EXPECT_EQ(std::tuple(FileOf("b"), Stats().shards_loaded), std::tuple("f", 3));
}

TEST_F(IndexTest, AReplicaThatHasLostAFileIsBuiltAgain) {
  MakeTable(9).Commit(ManyIn("p", 30));
  for (const char* lost : {"/db/CURRENT", "/SOURCE"}) {
    Open();
    index.reset();
    std::filesystem::remove(replica_path() + lost);
    Open();
    EXPECT_EQ(Loaded(), table->records());
  }
}

TEST_F(IndexTest, ADamagedReplicaIsLoadedAgainByARefreshOrAnOpen) {
  MakeTable(9).Commit(ManyIn("p", 30));
  Open();
  for (const bool refreshes : {true, false}) {
    index.reset();
    for (const auto& file : std::filesystem::directory_iterator(replica_path() + "/db")) {
      if (file.path().extension() == ".sst") std::fstream(file.path()) << "damage";
    }
    Open();
    EXPECT_THAT(index->Get("key-0").status().message(), HasSubstr("refresh it"));
    if (refreshes) {
      ASSERT_OK(index->Refresh());
    } else {
      Open();
    }
    EXPECT_EQ(Loaded(), table->records());
  }
}

TEST_F(IndexTest, ACacheThatCannotBeIsRefused) {
  MakeTable(9);
  for (const char* size : {"0", "1000000GiB"}) {
    ASSERT_OK(options.Set("cache", size));
    EXPECT_THAT(TryOpen().message(), HasSubstr("give from 1 MiB"));
  }
}

TEST_F(IndexTest, AWritersChangesShowAtOnceAndDrainInOrder) {
  MakeTable(9).Commit({Put("old", "f")});
  Open();
  ASSERT_OK(index->Upsert("k", {"p", "first"}));
  ASSERT_OK(index->Delete("old"));
  ASSERT_OK(index->Upsert("k", {"q", "second"}));
  const std::vector<std::string_view> keys = {"old", "k", "never"};
  EXPECT_THAT(ValueOrDie(index->MultiGet(keys)),
              ElementsAre(std::nullopt, RecordLocation{"q", "second"}, std::nullopt));
  std::vector<std::string> drained;
  for (const RecordChange& change : index->Drain().changes) {
    drained.push_back(change.key + "=" + change.location.file_id);
  }
  EXPECT_THAT(drained, ElementsAre("k=first", "old=", "k=second"));
  EXPECT_TRUE(index->Drain().changes.empty());
}

TEST_F(IndexTest, AnOlderCommitDoesNotUndoANewerChange) {
  MakeTable(9);
  Open();
  ASSERT_OK(index->Upsert("k", {"p", "first"}));
  const RecordIndex::Drained first = index->Drain();
  ASSERT_OK(index->Upsert("k", {"p", "second"}));
  table->Commit(first.changes);
  ASSERT_OK(index->Settle(first.ticket));
  EXPECT_EQ(FileOf("k"), "second");

  // That commit is given up.
  EXPECT_THAT(index->Settle(first.ticket + 1).message(), HasSubstr("no such ticket"));
  ASSERT_OK(index->Settle(index->Drain().ticket));
  EXPECT_EQ(std::tuple(FileOf("k"), Stats().pending_changes), std::tuple("first", 0));
}

TEST_F(IndexTest, ChangesThatWereNeverCommittedEndWithTheWriter) {
  MakeTable(9);
  options.max_pending_bytes = 300;
  Open();
  ASSERT_OK(index->Upsert("k", {"p", "f"}));
  EXPECT_TRUE(absl::IsResourceExhausted(index->Upsert("more", {"p", "f"})));
  Open();
  EXPECT_EQ(FileOf("k"), "(absent)");
}

TEST_F(IndexTest, ATaskHasOnlyItsShardsAndNeverCallsAnothersKeyAbsent) {
  MakeTable(9).Commit(ManyIn("p", 60));
  options.tasks = 2;
  hudi::FakeTable::Records all;
  for (options.task = 0; options.task < 2; ++options.task) {
    Open();
    hudi::FakeTable::Records own = Loaded();
    for (const auto& [name, location] : table->records()) {
      const bool is_own = ValueOrDie(index->TaskOf(name.second)) == options.task;
      EXPECT_EQ(own.contains(name), is_own);
      EXPECT_THAT(FileOf(name.second), HasSubstr(is_own ? "f" : "ask task"));
      EXPECT_EQ(index->Delete(name.second).ok(), is_own);
    }
    all.merge(own);
  }
  EXPECT_EQ(all, table->records());
}

TEST_F(IndexTest, APartitionIsLoadedWhenItIsAskedFor) {
  MakeTable(9, /*is_partitioned=*/true)
      .Commit({Put("k", "one", "a.b/c=1"), Put("k", "two", "d_e-f")});
  Open();
  EXPECT_TRUE(index->ListLoadedPartitions().empty());
  EXPECT_THAT(ValueOrDie(index->ListTablePartitions()), ElementsAre("a.b/c=1", "d_e-f"));
  EXPECT_EQ(FileOf("k", "a.b/c=1"), "one");
  EXPECT_THAT(index->Get("k").status().message(), HasSubstr("unique only in its partition"));

  EXPECT_EQ(FileOf("k", "new"), "(absent)");
  table->Commit({Put("k", "three", "new"), Put("k", "four", "newer"), Erase("k", "d_e-f")});
  EXPECT_EQ(FileOf("k", "newer"), "four");
  ASSERT_OK(index->Refresh());
  EXPECT_EQ(FileOf("k", "new"), "three");
  EXPECT_EQ(FileOf("k", "d_e-f"), "(absent)");
  EXPECT_EQ(FileOf("k", "a.b/c=1"), "one");
}

TEST_F(IndexTest, ADroppedPartitionFreesItsDiskAndNeverAnswersAbsent) {
  MakeTable(9, /*is_partitioned=*/true).Commit(ManyIn("p", 3000));
  options.codec = RecordIndexOptions::Codec::kNone;
  Open();
  ASSERT_OK(index->Upsert("pending", {"p", "mine"}));
  const int64_t bytes = Stats().disk_bytes;
  const int64_t before = storage::DataDir::AllocatedBytes(replica_path());
  ASSERT_OK(index->DropPartition("p"));
  EXPECT_LE(storage::DataDir::AllocatedBytes(replica_path()), before - bytes);

  const std::string away = table->path() + ".away";
  std::filesystem::rename(table->path(), away);
  EXPECT_THAT(FileOf("key-0"), HasSubstr("is no Hudi table"));
  std::filesystem::rename(away, table->path());
  EXPECT_EQ(std::tuple(FileOf("key-0"), FileOf("pending")), std::tuple("f", "mine"));
}

TEST_F(IndexTest, TheTtlCountsFromTheLastUseThroughARestart) {
  MakeTable(9, /*is_partitioned=*/true).Commit({Put("k", "f", "idle"), Put("k", "f", "busy")});
  options.partition_ttl = 1h;
  Open();
  ASSERT_OK(index->LoadPartition("idle"));
  clock.Advance(59min);
  EXPECT_EQ(FileOf("k", "busy"), "f");
  Open();
  EXPECT_THAT(index->ListLoadedPartitions(), ElementsAre("busy", "idle"));
  clock.Advance(1min);
  ASSERT_OK(index->DropExpired());
  EXPECT_THAT(index->ListLoadedPartitions(), ElementsAre("busy"));
  EXPECT_EQ(FileOf("k", "idle"), "f");
}

TEST_F(IndexTest, OrFromTheDateInThePath) {
  // The clock starts at 08:00 on 2027-01-15.
  MakeTable(9, /*is_partitioned=*/true);
  for (const char* partition : {"2027/01/12", "2027/01/14", "2027/01/15", "undated"}) {
    table->Commit({Put("k", "f", partition)});
  }
  options.preload_days = 2;
  options.partition_ttl = 24h;
  options.ttl_from = RecordIndexOptions::TtlFrom::kPathDate;
  Open();
  EXPECT_THAT(index->ListLoadedPartitions(), ElementsAre("2027/01/14", "2027/01/15"));
  clock.Advance(15h);
  for (const char* partition : {"2027/01/12", "2027/01/14", "undated"}) {
    EXPECT_EQ(FileOf("k", partition), "f");
  }
  ASSERT_OK(index->DropExpired());
  EXPECT_EQ(index->ListLoadedPartitions().size(), 4);
  clock.Advance(1h);
  ASSERT_OK(index->DropExpired());
  EXPECT_THAT(index->ListLoadedPartitions(), ElementsAre("2027/01/15", "undated"));
}

TEST_F(IndexTest, NoReaderFindsAKeyAbsentWhileItsShardIsReplacedOrDropped) {
  MakeTable(9, /*is_partitioned=*/true).Commit(ManyIn("p", 30));
  Open();
  std::atomic<bool> is_done = false;
  std::jthread reader([&] {
    while (!is_done) EXPECT_EQ(FileOf("key-0"), "f");
  });
  for (int round = 0; round < 10; ++round) {
    table->Commit(ManyIn("p", 30));
    table->Compact();
    table->Clean();
    EXPECT_OK(round % 2 == 0 ? index->Refresh() : index->DropPartition("p"));
  }
  is_done = true;
}

// Local files, which call `before_access` ahead of each listing and each read.
class WatchedFiles final : public FileSystem {
 public:
  absl::StatusOr<std::vector<Entry>> List(const std::string& directory) const override {
    before_access();
    return Local().List(directory);
  }
  absl::StatusOr<std::string> Read(const std::string& path, int64_t offset,
                                   int64_t bytes) const override {
    before_access();
    return Local().Read(path, offset, bytes);
  }

  std::function<void()> before_access = [] {};
};

class OvertakenTest : public IndexTest, public testing::WithParamInterface<std::tuple<int, bool>> {
 protected:
  void SetUp() override {
    MakeTable(std::get<0>(GetParam()), std::get<1>(GetParam())).Commit(ManyIn("p", 30));
    options.files = &files_;
    options.threads = 1;
  }
  void TearDown() override { index.reset(); }

  // Has the table compacted and cleaned ahead of each access for which `is_due` holds.
  void OvertakeWhen(std::function<bool()> is_due) {
    files_.before_access = [this, is_due = std::move(is_due)] {
      if (!is_due()) return;
      table->Compact();
      table->Clean();
    };
  }

 private:
  WatchedFiles files_;
};
INSTANTIATE_TEST_SUITE_P(, OvertakenTest,
                         testing::Values(std::tuple(6, false), std::tuple(9, false),
                                         std::tuple(9, true)));

TEST_P(OvertakenTest, ACompactionAndACleanAtAnyStepOfALoadHideNoKey) {
  int accesses = 0;
  for (int step = 0; step <= accesses; ++step) {
    SCOPED_TRACE(step);
    index.reset();
    std::filesystem::remove_all(replica_path());
    table->Commit({Put(absl::StrCat("logged-", step), "f")});
    accesses = 0;
    OvertakeWhen([&] { return accesses++ == step; });
    ASSERT_OK(TryOpen());
    ASSERT_EQ(FileOf("key-0"), "f");
    ASSERT_EQ(Loaded(), table->records());
  }
  EXPECT_GT(accesses, 10);
}

TEST_P(OvertakenTest, ATableThatNeverHoldsStillIsAnErrorAndTheReplicaKeepsItsKeys) {
  Open();
  ASSERT_EQ(FileOf("key-0"), "f");
  OvertakeWhen([] { return true; });
  EXPECT_THAT(index->Refresh().message(), HasSubstr("was compacted or cleaned each time"));
  EXPECT_EQ(Loaded(), table->records());
}

TEST_F(IndexTest, ACleanThatBeginsAtAnyStepOfARefreshHidesNoKey) {
  WatchedFiles files;
  options.files = &files;
  options.threads = 1;
  int accesses = 0;
  for (int step = 0; step <= accesses; ++step) {
    SCOPED_TRACE(step);
    MakeTable(9).Commit(ManyIn("p", 30));
    Open();
    const std::string instant = table->Prepare({Put("new", "g")});
    table->Complete(instant);
    table->Compact();
    accesses = 0;
    files.before_access = [&] {
      if (accesses++ == step) table->BeginToClean(instant);
    };
    EXPECT_OK(index->Refresh());
    EXPECT_EQ(FileOf("new"), "g");
    files.before_access = [] {};
    index.reset();
    std::filesystem::remove_all(replica_path());
    std::filesystem::remove_all(options.table);
  }
  EXPECT_GT(accesses, 5);
}

class HistoryTest : public IndexTest,
                    public testing::WithParamInterface<std::tuple<int, bool, int>> {
 protected:
  hudi::FakeTable::Changes RandomChanges() {
    hudi::FakeTable::Changes changes;
    for (size_t count = random_() % 12; count > 0; --count) {
      const std::string key = absl::StrCat(
          random_() % 2 == 0 ? "k" : "0712b9f9-d2d5-4cae-bcf4-8fd7146af5", 10 + random_() % 15);
      const std::string partition = absl::StrCat("p", random_() % 2);
      changes.push_back(random_() % 3 == 0
                            ? Erase(key, partition)
                            : Put(key, absl::StrCat("f", random_() % 99), partition));
    }
    return changes;
  }

  void Check() {
    if (index->is_partitioned()) {
      for (const char* partition : {"p0", "p1"}) ASSERT_OK(index->LoadPartition(partition));
    }
    ASSERT_OK(index->Refresh());
    ASSERT_EQ(Loaded(), table->records());
  }

  // `choice` is below 8, and says how it ends and when the replica looks.
  void Write(uint64_t choice) {
    const std::string instant = table->Prepare(RandomChanges());
    if (choice % 4 == 0) Check();
    if (choice < 7) table->Complete(instant);
    if (choice % 3 == 0) Check();
    if (choice >= 6) table->RollBack(instant);
  }

  std::mt19937_64 random_{static_cast<uint64_t>(std::get<2>(GetParam()))};
};
INSTANTIATE_TEST_SUITE_P(, HistoryTest,
                         testing::Values(std::tuple(6, false, 1), std::tuple(8, false, 2),
                                         std::tuple(9, false, 3), std::tuple(9, true, 4)));

TEST_P(HistoryTest, TheReplicaFollowsAnyHistory) {
  MakeTable(std::get<0>(GetParam()), std::get<1>(GetParam()));
  Open();
  for (int step = 0; step < 150 && !HasFatalFailure(); ++step) {
    const uint64_t choice = random_() % 16;
    if (choice < 8) Write(choice);
    if (choice == 8 || choice == 9) table->Compact();
    if (choice == 10 || choice == 11) table->Clean();
    if (choice == 12) table->Archive();
    if (choice == 13) Open();
    if (choice == 14) Check();
  }
  Check();
}

}  // namespace
}  // namespace ebbkv
