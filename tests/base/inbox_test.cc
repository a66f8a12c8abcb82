#include "base/inbox.h"

#include <gmock/gmock.h>

#include <optional>
#include <thread>

namespace ebbkv {
namespace {

using testing::ElementsAre;

class InboxTest : public testing::Test {
 protected:
  void Start(std::chrono::microseconds patience) {
    inbox.emplace([this](Inbox::Task task) { posted.push_back(std::move(task)); }, patience);
  }
  void Put(int number) {
    inbox->Run([this, number] {
      ran.push_back(number);
      Cork::Defer([this] { ran.push_back(kWake); });
    });
  }

  static constexpr int kWake = 0;
  std::deque<Inbox::Task> posted;
  std::vector<int> ran;
  std::optional<Inbox> inbox;
};

TEST_F(InboxTest, TasksShareAWakeUpAndACork) {
  Start(std::chrono::hours(1));
  for (const int number : {1, 2}) Put(number);
  ASSERT_EQ(posted.size(), 1);
  posted[0]();
  EXPECT_THAT(ran, ElementsAre(1, 2, kWake, kWake));
}

TEST_F(InboxTest, ASlowBatchWakesOthersAndHandsOnHalfOfItsRest) {
  Start({});
  for (const int number : {1, 2, 3}) Put(number);
  posted[0]();
  EXPECT_THAT(std::exchange(ran, {}), ElementsAre(1, kWake, 2, kWake));
  Put(4);
  ASSERT_EQ(posted.size(), 2);
  posted[1]();
  EXPECT_THAT(ran, ElementsAre(3, kWake, 4, kWake));
}

TEST_F(InboxTest, OneThreadsCorkDoesNotHoldUpTheTasksOfAnother) {
  Start({});
  const Cork cork;
  Put(1);
  std::thread([this] {
    Put(2);
    ASSERT_EQ(posted.size(), 1);
    posted[0]();
  }).join();
  EXPECT_THAT(ran, ElementsAre(2, kWake));
  Cork::Release();
  ASSERT_EQ(posted.size(), 2);
  posted[1]();
  EXPECT_THAT(ran, ElementsAre(2, kWake, 1));
}

}  // namespace
}  // namespace ebbkv
