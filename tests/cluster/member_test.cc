#include "cluster/member.h"

#include <array>
#include <future>
#include <thread>

#include "cluster/sim_cluster.h"

// What the simulation leaves out: real threads and real time. Nothing here depends on how fast
// they are.
namespace ebbkv::cluster {
namespace {

constexpr NodeId kMembers = 3;

class MemberTest : public testing::Test, private Transport {
 protected:
  // Not in the constructor and destructor, where the members' threads would race with the vtable.
  void SetUp() override {
    pb::Membership membership;
    membership.set_cluster(7);
    for (NodeId id = 1; id <= kMembers; ++id) membership.add_members(id);
    for (NodeId id = 1; id <= kMembers; ++id) {
      nodes_[id] = ValueOrDie(kv::Node::Open(temp_.path() + "/" + std::to_string(id), options_,
                                             disk_.env(), kv::Node::Role::kMember));
      storage::Store& store = nodes_[id]->store();
      membership.set_node(id);
      CHECK_OK(id == 1 ? FoundCluster(store, membership) : JoinCluster(store, membership));
      nodes_[id]->StartUpkeep();
      Start(id);
    }
  }

  void TearDown() override {
    for (NodeId id = 1; id <= kMembers; ++id) Stop(id);
  }

  void Start(NodeId id) {
    std::shared_ptr member = ValueOrDie(
        Member::Open(*nodes_[id], *this, atlas_, /*was_alone=*/false, [](const kv::Leftover&) {}));
    const absl::MutexLock lock(mutex_);
    members_[id] = std::move(member);
  }

  void Stop(NodeId id) {
    absl::ReleasableMutexLock lock(mutex_);
    const std::shared_ptr<Member> member = std::move(members_[id]);
    lock.Release();
    member->WithHost([](Host& host) { host.Stop(); });
    // Those who wait for an answer hold it.
    while (member.use_count() > 1) std::this_thread::sleep_for(1ms);
  }

  // Tries each node until one gives an answer that is not "try again".
  absl::Status Persist(const std::function<absl::Status(Member&)>& attempt) {
    for (NodeId id = 1;; id = id % kMembers + 1) {
      const auto member = Find(id);
      absl::Status status = member == nullptr ? NotServedHere(0) : attempt(*member);
      if (status.ok() || absl::IsUnknown(status) || absl::IsInvalidArgument(status)) return status;
      std::this_thread::sleep_for(1ms);
    }
  }

  // The change has happened once it is done, or is refused as done already.
  void Order(RegionId region, const pb::Change& change) {
    const auto give = [&](Member& member) {
      std::promise<absl::Status> outcome;
      auto future = outcome.get_future();
      member.WithHost([&](Host& host) {
        host.Give(region, change,
                  [outcome = std::move(outcome)](const absl::Status& status) mutable {
                    outcome.set_value(status);
                  });
      });
      return future.get();
    };
    while (absl::IsUnknown(Persist(give))) {
    }
  }

  absl::StatusOr<kv::Result> Call(const kv::Key& key, const kv::Command& command) {
    kv::Request request;
    absl::Status status = Persist([&](Member& member) {
      const auto listing = member.directory().Locate(key.stored);
      if (!listing || listing->tenure == nullptr) return NotServedHere(0);
      request.commands = {command};
      std::promise<void> answered;
      auto future = answered.get_future();
      listing->tenure->Submit({&request, 1}, [answered = std::move(answered)](size_t) mutable {
        answered.set_value();
      });
      future.wait();
      return request.status;
    });
    if (!status.ok()) return status;
    return std::move(request.results[0]);
  }

 private:
  std::shared_ptr<Member> Find(NodeId id) {
    const absl::MutexLock lock(mutex_);
    return members_[id];
  }

  void Send(NodeId to, pb::Packet packet) override {
    const absl::MutexLock lock(mutex_);
    if (members_[to] != nullptr) members_[to]->Receive(std::move(packet));
  }

  TempDir temp_;
  FaultyDisk disk_;
  const Options options_{.memory_bytes = 16 * kMiB, .reclaim = {.after = 1s}};
  std::array<std::unique_ptr<kv::Node>, kMembers + 1> nodes_;
  Atlas atlas_;
  absl::Mutex mutex_;
  std::array<std::shared_ptr<Member>, kMembers + 1> members_;
};

TEST_F(MemberTest, CountersLoseNoIncrementWhileTheClusterGrowsSplitsAndRestarts) {
  std::atomic<int> calls = 0;
  const auto count = [&](const std::stop_token& stop, const kv::Key& key) {
    int64_t acknowledged = 0;
    int64_t unknown = 0;
    for (; !stop.stop_requested(); ++calls) {
      ++(Call(key, kv::Increment{key, 1}).ok() ? acknowledged : unknown);
      const kv::Result read = ValueOrDie(Call(key, kv::Get{key}));
      const int64_t value = read.found ? std::stoll(read.value) : 0;
      ASSERT_TRUE(acknowledged <= value && value <= acknowledged + unknown)
          << value << " after " << acknowledged;
    }
  };
  std::vector<std::jthread> clients;
  for (const char* key : {"a", "b", "x", "y"}) clients.emplace_back(count, KeyOf(key));
  const auto let_them_work = [&] {
    for (const int enough = calls + 200; calls < enough && !HasFailure();) {
      std::this_thread::sleep_for(1ms);
    }
  };

  for (const pb::Change& change :
       {AddLearner(2), Promote(2), AddLearner(3), Promote(3), SplitAt("m", 3)}) {
    let_them_work();
    Order(kFirstDataRegion, change);
  }
  for (NodeId id = 1; id <= kMembers; ++id) {
    let_them_work();
    Stop(id);
    let_them_work();
    Start(id);
  }
  let_them_work();
}

}  // namespace
}  // namespace ebbkv::cluster
