#include <map>

#include "txn/txn_test.h"

namespace ebbkv::txn {
namespace {

using ReadingTest = TxnTest;

TEST_F(ReadingTest, OnlyALockThatMayWriteIntoTheSnapshotStopsAReader) {
  for (const char* name : {"a", "b", "c", "d"}) Put(name, "old");
  const Stamp start = Now();
  mvcc::Prewrite prewrite = Puts(start, {"a", "b", "c", "e"}, "new");
  prewrite.mutations[1].op = Op::kDelete;
  prewrite.mutations[2].op = Op::kKeep;
  const Stamp before(start.bits() - 1);
  Do(prewrite);
  Do(Locks(start, "d"));
  const auto scan = [&](mvcc::Snapshot snapshot) {
    return Shown(Do(mvcc::Scan{std::move(snapshot), kv::Keyspace::TxnV1().Range(), 10}));
  };
  EXPECT_EQ(scan({before}), "a=old b=old c=old d=old");
  EXPECT_EQ(scan({Now()}), "a:locked b:locked c=old d=old e:locked");
  EXPECT_EQ(scan({.at = Now(), .passed = {start}}), "a=old b=old c=old d=old");
  EXPECT_EQ(scan({.at = Now(), .committed = {start}}), "a=new c=old d=old e=new");
}

TEST_F(ReadingTest, ASnapshotJudgesDeadlinesByItsOwnTimeWhateverTheClockSays) {
  Put("k", "permanent");
  const Stamp commit = Put("k", "brief", 10s);
  const Stamp deadline = Stamp().Next(commit.time() + 10s);
  clock.Advance(30s);
  ASSERT_EQ(Get("k", Now()), "");
  CompactAll();
  LosePower();
  EXPECT_EQ(Get("k", Stamp(commit.bits() - 1)), "k=permanent");
  EXPECT_EQ(Get("k", Stamp(deadline.bits() - 1)), "k=brief");
  EXPECT_EQ(Get("k", deadline), "");
  EXPECT_EQ(Get("k", mvcc::kEndOfTime), "");

  Apply(Op::kInsert, "k");
  EXPECT_EQ(Get("k", Stamp(deadline.bits() - 1)), "k=brief");
  EXPECT_EQ(Get("k", deadline), "");
}

TEST_F(ReadingTest, LockingAKeyDoesNotRenewIt) {
  Put("k", "v", 10s);
  clock.Advance(9s);
  Apply(Op::kKeep, "k");
  EXPECT_EQ(Get("k", mvcc::kEndOfTime), "k=v");
  clock.Advance(1s);
  EXPECT_EQ(Get("k", Now()), "");
}

TEST_F(ReadingTest, ATimestampFromTheFutureIsRefused) {
  const Stamp future = Stamp().Next(Now().time() + 1ms);
  EXPECT_TRUE(absl::IsInvalidArgument(Try(mvcc::Read{{future}, {Key("k")}}).status()));
  const Stamp start = Now();
  Do(Puts(start, {"k"}, "v"));
  EXPECT_TRUE(absl::IsInvalidArgument(Try(mvcc::Commit{start, future, {Key("k")}}).status()));
}

// The keys are prefixes of each other, and have the bytes that the stored form gives a meaning to.
TEST_F(ReadingTest, ScansOfAnySnapshotAgreeWithAModel) {
  std::vector<std::string> names = {""};
  for (size_t i = 0; names.size() < 40; ++i) {
    for (const std::string& tail : {std::string(4, '\0'), std::string("v"), std::string("\xff")}) {
      names.push_back(names[i] + tail);
    }
  }
  const auto any_name = [&] { return names[random() % names.size()]; };
  std::map<Stamp, std::map<std::string, std::string>> states;
  std::map<std::string, std::string> state;
  for (int i = 0; i < 300; ++i) {
    const std::string name = any_name();
    if (random() % 3 == 0) {
      state.erase(name);
      states[Apply(Op::kDelete, name)] = state;
    } else {
      state[name] = std::to_string(i);
      states[Put(name, state[name])] = state;
    }
  }
  const Stamp start = Now();
  for (int i = 0; i < 10; ++i) Do(Puts(start, {any_name()}, "uncommitted"));
  states[Now()] = state;

  for (const auto& [at, expected] : states) {
    const bool forward = random() % 2 == 0;
    const mvcc::Scan scan{{.at = at, .passed = {start}},
                          {Key(any_name()), Key(any_name())},
                          static_cast<int64_t>(random() % 12),
                          true,
                          forward ? Direction::kForward : Direction::kReverse};
    std::vector<std::string> rows;
    for (const auto& [name, value] : expected) {
      if (scan.range.Contains(Key(name))) rows.push_back(absl::StrCat(name, "=", value));
    }
    if (!forward) std::ranges::reverse(rows);
    rows.resize(std::min<size_t>(rows.size(), scan.limit));
    ASSERT_EQ(Shown(Do(scan)), absl::StrJoin(rows, " "));
  }
}

TEST_F(ReadingTest, AScanIsNotCutShortByDeletedKeysOrManyLocks) {
  std::vector<std::string> names;
  for (int i = 1000; i < 4000; ++i) names.push_back(absl::StrCat("b", i));
  mvcc::Prewrite deletes = Puts(Now(), names, "");
  for (mvcc::Mutation& mutation : deletes.mutations) mutation.op = Op::kDelete;
  Commit(deletes);
  Put("a", "1");
  Put("c", "1");
  Do(Puts(Now(), names, "v"));
  const KeyRange all = kv::Keyspace::TxnV1().Range();
  EXPECT_EQ(Shown(Do(mvcc::Scan{{.at = Now()}, all, 2})), "a=1 b1000:locked");
  for (const Direction direction : {Direction::kForward, Direction::kReverse}) {
    EXPECT_EQ(Do(mvcc::Scan{{Now()}, all, 5000, false, direction}).rows.size(), 3002);
  }
  EXPECT_OK(service().AdvanceSafePoint(Now()).status());
  EXPECT_EQ(Shown(Do(mvcc::Scan{{Now()}, all, 2, true, Direction::kReverse})), "c=1 a=1");
}

}  // namespace
}  // namespace ebbkv::txn
