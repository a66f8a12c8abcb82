#include "base/cork.h"

#include <gmock/gmock.h>

#include <thread>

namespace ebbkv {
namespace {

TEST(CorkTest, HoldsOnlyItsOwnThreadsWakeUpsUntilTheOutermostEnds) {
  std::vector<int> woken;
  const auto wake = [&](int number) { Cork::Defer([&, number] { woken.push_back(number); }); };
  wake(1);
  {
    const Cork outer;
    wake(3);
    {
      const Cork inner;
      wake(4);
    }
    std::thread(wake, 2).join();
    EXPECT_THAT(woken, testing::ElementsAre(1, 2));
  }
  EXPECT_THAT(woken, testing::ElementsAre(1, 2, 3, 4));
  EXPECT_FALSE(Cork::HoldsAny());
}

}  // namespace
}  // namespace ebbkv
