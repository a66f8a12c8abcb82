#include "raft/log_store.h"

#include <filesystem>
#include <map>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "base/coding.h"
#include "support/basics.h"
#include "support/faulty_disk.h"

namespace ebbkv::raft {
namespace {

class LogStoreTest : public testing::Test {
 protected:
  LogStoreTest() { CHECK_OK(Open()); }

  absl::Status Open() {
    store.reset();
    auto opened = LogStore::Open(*disk.env(), path);
    if (opened.ok()) store = std::move(*opened);
    return opened.status();
  }

  void LosePower() {
    const std::string wreck = absl::StrCat(temp.path(), "/", ++crashes);
    disk.CopyAfterCrash(FaultyDisk::Crash::kPowerLoss, std::exchange(path, wreck), wreck);
    ASSERT_OK(Open());
  }

  void Commit(GroupId group, const std::string& data) {
    Log& log = store->Get(group);
    log.Append(log.last() + 1, 1, false, data);
    ASSERT_OK(store->Commit());
  }

  void Damage(std::string_view data) const {
    std::string content = ReadFile(path + "/00000001.log");
    content.at(content.find(data)) ^= 1;
    WriteFile(path + "/00000001.log", content);
  }

  TempDir temp;
  FaultyDisk disk;
  std::string path = temp.path() + "/raft";
  int crashes = 0;
  std::unique_ptr<LogStore> store;
};

TEST_F(LogStoreTest, ARecordHasItsCrc32c) {
  constexpr size_t kHeaderBytes = 20;
  Commit(1, std::string(5000, 'x'));
  const std::string file = ReadFile(path + "/00000001.log");
  ByteReader header(std::string_view(file).substr(4));
  const std::string record = file.substr(kHeaderBytes, header.Read<uint32_t>());
  EXPECT_GT(record.size(), 5000);
  EXPECT_EQ(absl::crc32c_t{header.Read<uint32_t>()}, absl::ComputeCrc32c(record));
}

TEST_F(LogStoreTest, ATornLastCommitIsCutOffEvenIfItHasHoles) {
  Commit(1, "kept");
  store->Get(1).Append(2, 1, false, "torn");
  Commit(1, "after the hole");
  Damage("torn");
  for (int start = 0; start < 2; ++start) {
    ASSERT_OK(Open());
    EXPECT_EQ(store->Get(1).last(), 1);
  }
}

TEST_F(LogStoreTest, DamageToAnEarlierCommitIsRefusedAndNeverRead) {
  Commit(1, "acknowledged");
  Commit(2, "later");
  Damage("acknowledged");
  EXPECT_TRUE(absl::IsDataLoss(store->Get(1).DataAt(1).status()));
  EXPECT_TRUE(absl::IsDataLoss(Open()));
}

TEST_F(LogStoreTest, AMissingSegmentIsNoticed) {
  for (int start = 0; start < 3; ++start) {
    Commit(1, "entry");
    ASSERT_OK(Open());
  }
  std::filesystem::remove(path + "/00000001.log");
  EXPECT_THAT(Open().message(), testing::HasSubstr("lacks entries"));
  std::filesystem::remove(path + "/00000003.log");
  EXPECT_THAT(Open().message(), testing::HasSubstr("00000003.log is missing"));
}

TEST_F(LogStoreTest, OneGroupThatIsStuckDoesNotKeepTheOthersEntriesOnDisk) {
  Commit(1, "stuck");
  Commit(2, "secret");
  store->Get(2).Cut(1);
  ASSERT_OK(store->Sweep());
  ASSERT_OK(store->Sweep());
  EXPECT_FALSE(AnyFileContains(path, "secret"));
  LosePower();
  EXPECT_EQ(ValueOrDie(store->Get(1).DataAt(1)), "stuck");
}

TEST_F(LogStoreTest, SweepsOfAnIdleStoreWriteNothing) {
  Commit(1, "entry");
  store->Get(1).Cut(1);
  ASSERT_OK(store->Sweep());
  ASSERT_OK(store->Sweep());
  const int64_t syncs = disk.syncs();
  for (int i = 0; i < 3; ++i) ASSERT_OK(store->Sweep());
  EXPECT_EQ(disk.syncs(), syncs);
}

TEST_F(LogStoreTest, ItAgreesWithAModelThroughOverwritesCutsSweepsAndPowerLosses) {
  struct Model {
    Index base = 0;
    HardState state;
    std::map<Index, std::string> entries;
  };
  std::map<GroupId, Model> models;
  std::mt19937_64 random(1);
  for (Term term = 1; term < 3000; ++term) {
    const GroupId group = random() % 4;
    Log& log = store->Get(group);
    Model& model = models[group];
    const Index index = model.base + random() % (model.entries.size() + 1);
    const uint64_t choice = random() % 40;
    if (choice == 0) {
      store->Drop(group);
      models.erase(group);
    } else if (choice == 1) {
      log.CatchUpTo(index + 1, term);
      model = {index + 1, {term, 0, index + 1}};
    } else if (choice < 5) {
      log.Cut(index);
      model.base = model.state.commit = index;
      model.entries.erase(model.entries.begin(), model.entries.upper_bound(index));
    } else if (choice < 8) {
      ASSERT_OK(store->Sweep());
    } else {
      const Index next = choice < 12 ? index + 1 : log.last() + 1;
      model.entries.erase(model.entries.lower_bound(next), model.entries.end());
      log.Append(next, term, false, model.entries[next] = absl::StrCat("of term ", term));
      log.Save(model.state = {term, random() % 3, model.base});
    }
    if (random() % 30 != 0) continue;

    ASSERT_OK(store->Commit());
    LosePower();
    for (const auto& [id, expected] : models) {
      const Log& found = store->Get(id);
      ASSERT_EQ(found.state(), expected.state);
      ASSERT_EQ(found.base(), expected.base);
      ASSERT_EQ(found.last(), expected.base + expected.entries.size());
      for (const auto& [at, data] : expected.entries) ASSERT_EQ(ValueOrDie(found.DataAt(at)), data);
    }
  }
}

}  // namespace
}  // namespace ebbkv::raft
