#include "base/inbox.h"

#include <gmock/gmock.h>

#include <thread>

namespace ebbkv {
namespace {

using testing::ElementsAre;

class InboxTest : public testing::Test {
 protected:
  void Put(int number) {
    inbox.Run([this, number] { ran.push_back(number); });
  }

  std::vector<Inbox::Task> posted;
  std::vector<int> ran;
  Inbox inbox{[this](Inbox::Task task) { posted.push_back(std::move(task)); }, 2};
};

TEST_F(InboxTest, TasksShareAWakeUpUntilABatchIsFull) {
  for (const int number : {1, 2, 3}) Put(number);
  ASSERT_EQ(posted.size(), 2);
  posted[1]();
  EXPECT_THAT(ran, ElementsAre(1, 2));
  posted[0]();
  EXPECT_THAT(ran, ElementsAre(1, 2, 3));
}

TEST_F(InboxTest, OneThreadsCorkDoesNotHoldUpTheTasksOfAnother) {
  const Cork cork;
  Put(1);
  std::thread([this] {
    Put(2);
    ASSERT_EQ(posted.size(), 1);
    posted[0]();
  }).join();
  EXPECT_THAT(ran, ElementsAre(2));
  Cork::Release();
  ASSERT_EQ(posted.size(), 2);
  posted[1]();
  EXPECT_THAT(ran, ElementsAre(2, 1));
}

}  // namespace
}  // namespace ebbkv
