#include "kv/traversal.h"

#include <algorithm>
#include <functional>
#include <future>

#include "absl/strings/str_format.h"
#include "support/node_test.h"

namespace ebbkv {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Collector final : public kv::Traversal {
 public:
  explicit Collector(Direction direction) : Traversal(direction) {}

  KeyRange* NextRange() override {
    if (range_.empty()) return nullptr;
    ++steps;
    return &range_;
  }
  bool Visit(const Item& item) override {
    keys.emplace_back(item.key);
    return true;
  }

  std::vector<std::string> keys;
  int steps = 0;

 private:
  KeyRange range_ = kv::Keyspace::RawV1().Range();
};

class TraversalTest : public NodeTest, public testing::WithParamInterface<Direction> {
 protected:
  absl::Status Traverse(Collector& collector) {
    std::promise<absl::Status> outcome;
    auto finished = outcome.get_future();
    node().region().Traverse(collector,
                             [outcome = std::move(outcome)](const absl::Status& status) mutable {
                               outcome.set_value(status);
                             });
    return finished.get();
  }

  // Ascending, if the traversal kept to its direction.
  std::vector<std::string> Keys() {
    Collector collector(GetParam());
    EXPECT_OK(Traverse(collector));
    steps = collector.steps;
    if (GetParam() == Direction::kReverse) std::ranges::reverse(collector.keys);
    return collector.keys;
  }

  int steps = 0;
};

TEST_P(TraversalTest, ItStaysInItsKeyspace) {
  Run("MSET '' v a v \"\\xff\\xff\" v\nSELECT 1\nSET other v");
  EXPECT_THAT(Keys(), ElementsAre("", "a", "\xff\xff"));
}

TEST_P(TraversalTest, EachKeyIsSeenOnceOverManySteps) {
  Load("k", 40'000, 1);
  std::vector<std::string> expected(40'000);
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = absl::StrFormat("k%07d", i);
  EXPECT_TRUE(Keys() == expected);
  EXPECT_GT(steps, 2);
}

TEST_P(TraversalTest, LongRunsOfTombstonesAreCrossedInStepsAndHideNothing) {
  Load("k", 150'002, 1);
  DeleteKeys("k", 75'000, 0);
  DeleteKeys("k", 150'001, 75'001);
  EXPECT_THAT(Keys(), ElementsAre("k0075000", "k0150001"));
  EXPECT_GT(steps, 2);
}

TEST_P(TraversalTest, AKeyThatItLeftOutStaysGoneAfterAPowerLossAndAClockStep) {
  Run("SET a v\nSET b v PX 1000\nSET c v");
  clock.Advance(1s);
  EXPECT_THAT(Keys(), ElementsAre("a", "c"));
  clock.Step(-1h);
  Restart(Crash::kPowerLoss);
  EXPECT_EQ(Run("GET b"), "(nil)");
}

TEST_P(TraversalTest, ManyExpiredKeysCostOneSync) {
  Load("k", 40'000, 1, kv::Expiry::After(1s));
  clock.Advance(1s);
  const int64_t before = disk.syncs();
  EXPECT_THAT(Keys(), IsEmpty());
  EXPECT_EQ(disk.syncs() - before, 1);
}

TEST_P(TraversalTest, AStoppingNodeEndsIt) {
  node().region().CancelScans();
  Collector collector(GetParam());
  EXPECT_TRUE(absl::IsCancelled(Traverse(collector)));
}

INSTANTIATE_TEST_SUITE_P(BothWays, TraversalTest,
                         testing::Values(Direction::kForward, Direction::kReverse));

}  // namespace
}  // namespace ebbkv
