#include <atomic>

#include "absl/strings/str_join.h"
#include "cluster/load_meter.h"
#include "coordinator/atomic_write.h"
#include "coordinator/lock_plan.h"
#include "transactions/sim_router.h"

// Requests across regions, with a fault or a rival at one chosen step.
namespace ebbkv::coordinator {
namespace {

using cluster::KeyOf;
using kv::Request;
using Fate = SimRouter::Fate;

kv::PutAll PutBoth(const std::string& value, kv::Expiry expiry = {}) {
  return {{{KeyOf("a"), value}, {KeyOf("z"), value}}, expiry};
}

template <typename Kind>
std::function<Fate(const Request&)> Befall(Fate fate) {
  return [fate](const Request& request) {
    return kv::Opening<Kind>(request) != nullptr ? fate : Fate::kArrives;
  };
}

struct Awaited {
  std::atomic<bool> answered = false;
  Request request;
};

class LockingTest : public testing::Test {
 protected:
  // Keys from a, m and z on are led by nodes 1, 2 and 3.
  void SetUp() override {
    sim.options.reclaim = {.after = 6s, .slack = 0};
    sim.resolve = [this](kv::Leftover left) { other.transactions().Resolve(std::move(left)); };
    sim.Found(3);
    sim.Replicate();
    sim.Transfer(sim.Split("m"), 2);
    sim.Transfer(sim.Split("z"), 3);
    for (SimRouter* router : {&own, &other}) {
      ASSERT_OK(Call(*router, {.commands = {PutBoth("old"), kv::Get{KeyOf("m")}}}).status);
    }
    Await([&] { return !HasLocks(); });
  }

  void Await(const std::function<bool()>& condition) {
    sim.RunUntil([&] {
      own.Step();
      other.Step();
      return condition();
    });
  }
  void RunFor(Millis duration) {
    Await([&, end = sim.now + duration] { return sim.now >= end; });
  }

  static std::shared_ptr<Awaited> Start(SimRouter& router, Request request) {
    auto awaited = std::make_shared<Awaited>();
    router.Send(std::move(request), [awaited](Request& answer) {
      awaited->request = std::move(answer);
      awaited->answered = true;
    });
    return awaited;
  }
  Request Finish(const std::shared_ptr<Awaited>& awaited) {
    Await([&] { return awaited->answered.load(); });
    return std::move(awaited->request);
  }
  Request Call(SimRouter& router, Request request) {
    return Finish(Start(router, std::move(request)));
  }

  // The values of the keys, each of one letter, by one request.
  std::string Read(std::string_view keys) {
    Request request;
    for (const char key : keys) request.commands.emplace_back(kv::Get{KeyOf({&key, 1})});
    const Request answer = Call(other, std::move(request));
    if (!answer.status.ok()) return answer.status.ToString();
    return absl::StrJoin(answer.results, " ", [](std::string* out, const kv::Result& result) {
      *out += result.found ? result.value : "-";
    });
  }

  bool HasLocks(std::string_view keys = "amz") {
    return std::ranges::any_of(keys, [&](char key) {
      const kv::Key stored = KeyOf({&key, 1});
      return sim.host(sim.AwaitLeader(stored))
          .directory()
          .Locate(stored.stored)
          ->tenure->has_locks();
    });
  }

  // Starts a request on `own`, and holds it up with "a" locked, just before it is decided.
  std::shared_ptr<Awaited> StartAndHold(Request request) {
    own.fate = Befall<kv::Decide>(Fate::kIsHeld);
    auto awaited = Start(own, std::move(request));
    RunFor(200ms);
    EXPECT_TRUE(HasLocks("a"));
    return awaited;
  }
  void LetGo() { own.fate = Befall<kv::Decide>(Fate::kArrives); }

  SimRouter own{sim, 1'000};
  SimRouter other{sim, 2'000};
  cluster::SimCluster sim{1};  // Last, as its end answers what is waiting.
};

TEST_F(LockingTest, LaterCommandsSeeEarlierOnesAndAllRunAtOneTime) {
  const Request answer = Call(
      own,
      {.commands = {kv::Put{KeyOf("b"), "41", kv::Expiry::After(1h)}, kv::Increment{KeyOf("b"), 1},
                    kv::Copy{KeyOf("b"), KeyOf("n"), false, true}, kv::Get{KeyOf("a"), false},
                    kv::Delete{KeyOf("a")}, kv::Put{KeyOf("z"), "v", kv::Expiry::After(1h)}}});
  ASSERT_OK(answer.status);
  EXPECT_EQ(answer.results.at(1).number, 42);
  EXPECT_EQ(answer.results.at(3).number, 3);
  EXPECT_EQ(Read("abnz"), "- - 42 v");
  const Request read = Call(other, {.commands = {kv::Get{KeyOf("n")}, kv::Get{KeyOf("z")}}});
  for (const kv::Result& result : read.results) EXPECT_EQ(result.deadline, answer.now + 1h);
}

TEST_F(LockingTest, AReadAcrossRegionsTakesNoLockUnlessAKeyChangesMeanwhile) {
  int locks = 0;
  bool holds_read = false;
  other.fate = [&](const Request& request) {
    locks += static_cast<int>(kv::Opening<kv::Lock>(request) != nullptr);
    const auto* get = kv::Opening<kv::Get>(request);
    return holds_read && get != nullptr && get->key == KeyOf("z") ? Fate::kIsHeld : Fate::kArrives;
  };
  EXPECT_EQ(Read("az"), "old old");
  EXPECT_EQ(locks, 0);

  for (const bool by_range : {false, true}) {
    holds_read = true;
    const auto read = Start(other, {.commands = {kv::Get{KeyOf("a")}, kv::Get{KeyOf("z")}}});
    RunFor(200ms);
    const kv::Command removal = kv::DeleteRange{kv::Keyspace::RawV1().Range("a")};
    ASSERT_OK(Call(own, {.commands = {by_range ? removal : kv::Put{KeyOf("a"), "new"}}}).status);
    holds_read = false;
    EXPECT_EQ(Finish(read).results.at(0).value, by_range ? "" : "new");
    EXPECT_EQ(std::exchange(locks, 0), 2);  // One for each region.
  }
}

TEST_F(LockingTest, ANodeThatDiesBeforeTheDecisionLeavesNothing) {
  StartAndHold({.commands = {PutBoth("new")}});
  own.Die();
  const Time died = sim.now;
  EXPECT_EQ(Read("az"), "old old");
  EXPECT_LE(sim.now - died, kLease + 500ms);
  Await([&] { return !HasLocks(); });
}

TEST_F(LockingTest, ANodeThatDiesAfterTheDecisionLeavesAllEvenIfTheClusterLosesPower) {
  own.fate = Befall<kv::Unlock>(Fate::kIsHeld);
  ASSERT_OK(Call(own, {.commands = {PutBoth("new")}}).status);
  own.Die();
  for (const cluster::NodeId id : {1, 2, 3}) sim.Kill(id);
  for (const cluster::NodeId id : {1, 2, 3}) sim.Start(id);
  sim.AwaitLeader(KeyOf("a"));
  EXPECT_EQ(Read("a"), "new");
  EXPECT_EQ(Read("z"), "new");
  Await([&] { return !HasLocks(); });
}

TEST_F(LockingTest, ADecisionThatComesAfterItsLocksHaveGoneIsRefusedAndMadeAnew) {
  const auto slow = StartAndHold(
      {.commands = {kv::Copy{KeyOf("a"), KeyOf("z"), true}, kv::Splice{KeyOf("a"), "+slow"}}});
  ASSERT_OK(Call(other, {.commands = {kv::Put{KeyOf("a"), "rival"}}}).status);
  LetGo();
  ASSERT_OK(Finish(slow).status);
  EXPECT_EQ(Read("az"), "rival+slow rival");
}

TEST_F(LockingTest, ADecisionWhoseReplyIsLostIsNotMadeAgain) {
  own.fate = Befall<kv::Decide>(Fate::kLosesReply);
  const Request answer =
      Call(own, {.commands = {kv::Splice{KeyOf("a"), "+"}, kv::Splice{KeyOf("z"), "+"}}});
  EXPECT_TRUE(absl::IsUnknown(answer.status));
  EXPECT_EQ(Read("az"), "old+ old+");
}

TEST_F(LockingTest, ALockedKeyIsNotSeenExpiredAndThenRenewed) {
  ASSERT_OK(Call(other, {.commands = {PutBoth("login", kv::Expiry::After(500ms))}}).status);
  own.fate = Befall<kv::Unlock>(Fate::kIsHeld);
  ASSERT_OK(Call(own, {.commands = {kv::Expire{KeyOf("a")}, kv::Expire{KeyOf("z")}}}).status);
  RunFor(600ms);
  // The floor passes the old deadline, and the filter drops the record.
  ASSERT_OK(Call(other, {.commands = {kv::Put{KeyOf("b"), "v"}}}).status);
  sim.Compact(1);

  const KeyRange range = kv::Keyspace::RawV1().Range("a");
  const auto get = Start(other, {.commands = {kv::Get{KeyOf("a")}}});
  const auto count = Start(other, {.commands = {kv::Count{range}}});
  const auto scan =
      Start(other, {.commands = {kv::Scan{.range = range, .direction = Direction::kReverse}}});
  RunFor(200ms);
  own.fate = Befall<kv::Unlock>(Fate::kArrives);
  EXPECT_EQ(Finish(get).results.at(0).value, "login");
  // Their threads take real time, which the simulation's does not wait for.
  while (!count->answered || !scan->answered) RunFor(5ms);
  EXPECT_EQ(count->request.results.at(0).number, 1);
  EXPECT_EQ(scan->request.results.at(0).rows.size(), 1);
}

TEST_F(LockingTest, AWatchedKeyThatIsWrittenOrExpiresUnderItsLockFoilsTheRequest) {
  const auto guarded = [&] {
    const Request watch = Call(own, {.commands = {kv::Watch{KeyOf("a")}}});
    return Request{.commands = {kv::Put{KeyOf("z"), "new"}},
                   .guards = {*watch.results.at(0).guard}};
  };
  Request request = guarded();
  ASSERT_OK(Call(other, {.commands = {PutBoth("brief", kv::Expiry::After(1s))}}).status);
  EXPECT_TRUE(absl::IsAborted(Call(own, std::move(request)).status));

  const auto held = StartAndHold(guarded());
  RunFor(1s);
  LetGo();
  EXPECT_TRUE(absl::IsAborted(Finish(held).status));
  EXPECT_EQ(Read("az"), "- -");
  EXPECT_OK(Call(own, guarded()).status);
}

TEST_F(LockingTest, OnlyRequestsForTheLockedKeyWaitAndTheyGoInTheirOrder) {
  const auto first = StartAndHold({.commands = {PutBoth("1")}});
  std::vector<std::shared_ptr<Awaited>> rest;
  for (const char* digit : {"2", "3", "4"}) {
    Request append{.commands = {kv::Splice{KeyOf("a"), digit}}};
    if (rest.size() != 1) append.commands.emplace_back(kv::Splice{KeyOf("z"), digit});
    rest.push_back(Start(other, std::move(append)));
    RunFor(50ms);
  }
  EXPECT_EQ(Read("b"), "-");
  EXPECT_FALSE(rest.front()->answered);
  LetGo();
  for (const auto& awaited : rest) EXPECT_OK(Finish(awaited).status);
  EXPECT_EQ(Read("az"), "1234 124");
}

TEST_F(LockingTest, RequestsThatNameTheirKeysInOtherOrdersDoNotWaitForEachOther) {
  std::vector<std::shared_ptr<Awaited>> all;
  const Time began = sim.now;
  for (const std::string_view keys : {"bny", "ynb", "nyb", "zny", "zbn", "bnz"}) {
    Request request;
    for (const char key : keys) request.commands.emplace_back(kv::Increment{KeyOf({&key, 1}), 1});
    request.commands.emplace_back(kv::Get{KeyOf("z")});
    all.push_back(Start(all.size() % 2 == 0 ? own : other, std::move(request)));
  }
  for (const auto& awaited : all) EXPECT_OK(Finish(awaited).status);
  EXPECT_LT(sim.now - began, kLease);
  EXPECT_EQ(Read("bny"), "5 6 4");
}

TEST_F(LockingTest, InAQueueLongerThanALeaseNoLockIsTakenInVain) {
  int decisions = 0;
  own.fate = [&](const Request& request) {
    decisions += static_cast<int>(kv::Opening<kv::Decide>(request) != nullptr);
    return Fate::kArrives;
  };
  std::vector<std::shared_ptr<Awaited>> all(200);
  const Time began = sim.now;
  for (auto& awaited : all) {
    awaited = Start(own, {.commands = {kv::Increment{KeyOf("b"), 1}, kv::Get{KeyOf("z")}}});
  }
  int done = 0;
  for (const auto& awaited : all) done += static_cast<int>(Finish(awaited).status.ok());
  ASSERT_GT(sim.now - began, kLease);
  EXPECT_EQ(decisions, done);
  EXPECT_EQ(Read("b"), std::to_string(done));
}

TEST_F(LockingTest, AFullDiskRefusesALockForGrowthButNotOneForRemoval) {
  sim.node(1).disk.SetFreeBytes(3 * kMiB);
  RunFor(1s);
  const absl::Status refusal = Call(own, {.commands = {PutBoth("new")}}).status;
  EXPECT_THAT(refusal.message(), testing::HasSubstr("the disk is full"));
  EXPECT_OK(Call(own, {.commands = {kv::Delete{KeyOf("a")}, kv::Get{KeyOf("z")}}}).status);
  EXPECT_EQ(Read("az"), "- old");
}

TEST_F(LockingTest, AReadUnderLocksIsTriedAgainIfItsAnswerIsLost) {
  int decisions = 0;
  own.fate = [&](const Request& request) {
    const bool is_first = kv::Opening<kv::Decide>(request) != nullptr && ++decisions == 1;
    return is_first ? Fate::kLosesReply : Fate::kArrives;
  };
  Workshop workshop(own, *sim.node(1).atlas, *sim.node(1).time, 3'000);
  Awaited read{.request = {.commands = {kv::Get{KeyOf("a")}, kv::Get{KeyOf("z")}}}};
  AnswerUnderLocks(workshop, read.request, [&] { read.answered = true; });
  Await([&] { return read.answered && !HasLocks(); });
  RunFor(200ms);
  ASSERT_OK(read.request.status);
  EXPECT_EQ(read.request.results.at(0).value, "old");
  EXPECT_EQ(decisions, 2);
}

TEST_F(LockingTest, RegionsThatWaitForOneDecisionShareAReadingOfIt) {
  StartAndHold({.commands = {PutBoth("new"), kv::Put{KeyOf("m"), "new"}}});
  own.Die();
  std::set<const Request*> inquiries;
  other.fate = [&](const Request& request) {
    if (kv::Opening<kv::RaiseFloor>(request) == nullptr) return Fate::kArrives;
    inquiries.insert(&request);
    return Fate::kIsHeld;
  };
  RunFor(kLease + 500ms);
  EXPECT_EQ(inquiries.size(), 1);
  other.fate = Befall<kv::RaiseFloor>(Fate::kArrives);
  Await([&] { return !HasLocks(); });
  EXPECT_EQ(Read("amz"), "old - old");
}

TEST(LockPlanTest, ASplitByLoadSeesTheDecisionsOfAHotKeyAsThatKey) {
  const LockPlan plan({.commands = {PutBoth("v")}});
  cluster::LoadMeter meter;
  for (uint64_t id = 0; id < 1000; ++id) {
    const Request erase{.commands = {kv::Erase{plan.DecisionKey(id)}}};
    meter.Count({&erase, 1});
  }
  ASSERT_FALSE(meter.Samples().empty());
  EXPECT_THAT(meter.Samples(), testing::Each(KeyOf("z").stored.substr(1)));
}

TEST_F(LockingTest, LocksOutliveSplitsAndNewLeaders) {
  const auto held = StartAndHold(
      {.commands = {PutBoth("new"), kv::Put{KeyOf("c"), "new"}, kv::Put{KeyOf("zz"), "new"}}});
  sim.Transfer(sim.Split("b"), 3);
  sim.Split("zb");
  const auto read = Start(other, {.commands = {kv::Get{KeyOf("c")}}});
  RunFor(100ms);
  EXPECT_FALSE(read->answered);
  LetGo();
  ASSERT_OK(Finish(held).status);
  EXPECT_EQ(Finish(read).results.at(0).value, "new");
  EXPECT_EQ(Read("acz"), "new new new");
}

TEST_F(LockingTest, AWaitForALockThatCannotBeResolvedEndsWithAnError) {
  StartAndHold({.commands = {PutBoth("new")}});
  own.Die();
  other.fate = Befall<kv::RaiseFloor>(Fate::kIsHeld);
  const Time began = sim.now;
  EXPECT_TRUE(kv::IsLocked(Call(other, {.commands = {kv::Get{KeyOf("a")}}}).status));
  EXPECT_LE(sim.now - began, kLease + kv::Turnstile::kOverduePatience + 500ms);
  other.fate = Befall<kv::RaiseFloor>(Fate::kArrives);
  Await([&] { return !HasLocks(); });
  EXPECT_EQ(Read("az"), "old old");
}

TEST_F(LockingTest, WithNoSlackAnExpiredValueIsErasedFromItsDecisionToo) {
  own.fate = Befall<kv::Erase>(Fate::kIsHeld);
  const kv::Put secret{KeyOf("a"), "secret", kv::Expiry::After(1s)};
  ASSERT_OK(Call(own, {.commands = {secret, kv::Put{KeyOf("z"), "v"}}}).status);
  RunFor(1100ms);
  EXPECT_EQ(Read("a"), "-");
  RunFor(200ms);
  for (const cluster::NodeId id : {1, 2, 3}) sim.Compact(id);
  own.fate = Befall<kv::Erase>(Fate::kArrives);
  Await([&] { return !HasLocks(); });
  sim.Idle(sim.options.reclaim.after);
  for (const cluster::NodeId id : {1, 2, 3}) {
    EXPECT_FALSE(AnyFileContains(sim.node(id).path, "secret")) << "node " << id;
  }
}

TEST_F(LockingTest, WhatIsOverALimitOrNamesNoKeyIsRefusedAndLeavesNoLock) {
  const auto refusal = [&](Request request) {
    const absl::Status status = Call(own, std::move(request)).status;
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    return std::string(status.message());
  };
  const kv::DeleteRange flush{kv::Keyspace::RawV1().Range()};
  EXPECT_THAT(refusal({.commands = {PutBoth("new"), flush}}), testing::HasSubstr("outside MULTI"));
  Request growing{.commands = {PutBoth("new")}};
  for (const char* key : {"b", "c", "d", "e", "f"}) {
    growing.commands.emplace_back(kv::Splice{KeyOf(key), "x", 7 * kMiB});
  }
  EXPECT_THAT(refusal(std::move(growing)), testing::HasSubstr("limit of 32"));
  const Time refused = sim.now;
  EXPECT_EQ(Read("abz"), "old - old");
  EXPECT_LT(sim.now - refused, kLease / 2);

  const std::string longest(kMaxKeyBytes, 'z');
  EXPECT_OK(Call(own, {.commands = {PutBoth("new"), kv::Put{KeyOf(longest), "v"}}}).status);
  Await([&] { return !HasLocks(); });
}

}  // namespace
}  // namespace ebbkv::coordinator
