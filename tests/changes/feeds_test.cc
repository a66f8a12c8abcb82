#include <ebbkv_event.pb.h>

#include <map>

#include "changes/registry.h"
#include "changes/service.h"
#include "changes/standby.h"
#include "feed/decoder.h"
#include "kv/lanes.h"
#include "txn/txn_test.h"

namespace ebbkv::changes {
namespace {

using feed::Event;
using txn::Key;
using txn::Op;

// A node whose alarms and history move only when told to.
class FeedsTest : public txn::TxnTest {
 protected:
  Service& feeds() {
    if (feeds_ == nullptr) {
      keyspaces_ = std::make_unique<placement::Keyspaces>(node());
      feeds_ = std::make_unique<Service>(node(), *keyspaces_, service(), [this] {
        return std::vector<kv::LedRegion>{{{}, node().region().chronicle().outlook()}};
      });
    }
    return *feeds_;
  }

  void Start(bool expirations, const std::string& prefix = "") {
    v1::FeedStart start;
    start.mutable_feed()->set_name("test");
    start.mutable_feed()->set_prefix(prefix);
    start.mutable_feed()->set_expirations(expirations);
    v1::Preparation preparation;
    *preparation.mutable_feed() = ValueOrDie(feeds().Begin(start));
    while (preparation.feed().start() == 0) preparation = ValueOrDie(feeds().Prepare(preparation));
    feed = preparation.feed();
    request_.set_name(feed.name());
    request_.set_from(kv::Position::After(Stamp(feed.start())));
  }

  void CutPower() {
    feeds_.reset();
    keyspaces_.reset();
    LosePower();
  }

  // Timestamps may lag by a little, so time passes before the watermark is asked for.
  std::vector<Event> NextEvents() {
    clock.Advance(100ms);
    std::vector<Event> events;
    feed::Decoder decoder(ScopeOf(feed), nullptr);
    do {
      const v1::Changes page = ValueOrDie(feeds().Read(request_));
      for (const v1::Changes::Record& record : page.records()) {
        CHECK_OK(decoder.Decode(record, [&](const Event& event) {
          events.push_back(event);
          return absl::OkStatus();
        }));
      }
      request_.set_from(page.next());
      request_.set_settled(page.settled());
      delay = page.delay();
    } while (request_.from() < kv::Position::After(watermark()));
    return events;
  }

  // Such as "PUT a=1, DELETE b".
  std::string Next() {
    return absl::StrJoin(NextEvents(), ", ", [](std::string* out, const Event& event) {
      absl::StrAppend(out, Event::Type_Name(event.type()), " ", event.key(),
                      event.value().empty() ? "" : "=", event.value());
    });
  }

  void Pass(Millis time) {
    clock.Advance(time);
    feeds().Expire();
  }

  void WriteAtRandom() {
    const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
    for (int step = 0; step < 20; ++step) {
      const std::string key = absl::StrCat("k", below(12));
      const int ttl = 1000 * (1 + below(20));
      const std::array commands = {absl::StrCat("SET ", key, " ", step, " PX ", ttl),
                                   absl::StrCat("SET ", key, " ", step),
                                   absl::StrCat("PEXPIRE ", key, " ", ttl),
                                   absl::StrCat("INCR ", key),
                                   absl::StrCat("DEL ", key),
                                   absl::StrCat("RENAME ", key, " k", below(12))};
      Run(below(200) == 0 ? "FLUSHDB" : commands.at(below(commands.size())));
      if (below(3) == 0) clock.Advance(1s);
      if (below(20) == 0) Pass(0ms);
    }
  }

  Stamp watermark() const { return Stamp(request_.settled()); }

  int CountStored(char key_class) {
    int count = 0;
    for (KeyRange rest = KeyRange::WithPrefix({key_class}); !rest.empty();) {
      CHECK_OK(node().store().Walk(rest, [&](auto, const auto&) { return ++count > 0; }));
    }
    return count;
  }

  v1::Feed feed;
  std::string delay;

 private:
  std::unique_ptr<placement::Keyspaces> keyspaces_;
  std::unique_ptr<Service> feeds_;
  v1::ChangesRequest request_;
};

TEST_F(FeedsTest, NothingIsStoredWithoutAFeedOrOutsideItsPrefix) {
  Run("SET k v EX 10");
  ASSERT_OK(feeds().Tend(/*trims=*/true));
  EXPECT_EQ(CountStored(storage::kTermsClass), 0);
  Start(/*expirations=*/true, "s:");
  Run("SET j v EX 10\nDEL k");
  EXPECT_EQ(CountStored(storage::kChangesClass) + CountStored(storage::kAlarmsClass), 0);
  Run("SET s:1 v EX 10");
  EXPECT_EQ(CountStored(storage::kChangesClass) + CountStored(storage::kAlarmsClass), 2);
}

TEST_F(FeedsTest, AKeyOverwrittenJustAfterItsDeadlineExpiresFirst) {
  Start(/*expirations=*/true);
  Run("SET deleted 1 PX 500\nSET lapsed 2 PX 1000\nSET overwritten 3 PX 2000\nDEL deleted");
  Next();
  clock.Advance(1900ms);
  Run("SET overwritten 4\nDEL lapsed");
  Pass(100ms);
  EXPECT_EQ(Next(), "EXPIRE lapsed=2, EXPIRE overwritten=3, PUT overwritten=4");
}

TEST_F(FeedsTest, TheWatermarkWaitsForAnExpiryThatIsLate) {
  Start(/*expirations=*/true);
  Run("SET k v EX 1");
  Next();
  clock.Advance(5s);
  Run("SET later v");
  EXPECT_EQ(Next(), "");
  EXPECT_THAT(delay, testing::HasSubstr("expiries"));
  Pass(0ms);
  EXPECT_EQ(Next(), "EXPIRE k=v, PUT later=v");
}

TEST_F(FeedsTest, AKeyRenewedAfterTheExpirerChoseItSurvives) {
  Start(/*expirations=*/true);
  Run("SET k v EX 1\nEXPIRE k 10");
  EXPECT_EQ(CountStored(storage::kAlarmsClass), 1);
  Next();
  Pass(2s);
  CutPower();
  Pass(2s);
  EXPECT_EQ(Next(), "");
  EXPECT_EQ(Run("GET k"), "v");
  Pass(6s);
  EXPECT_EQ(Next(), "EXPIRE k=v");
  EXPECT_EQ(CountStored(storage::kAlarmsClass), 0);
}

TEST_F(FeedsTest, AWatchedValueOutlastsCompactionAndACrashUntilItIsTold) {
  Run("SET s:1 early EX 1\nSET other v EX 1");
  Put("s:2", "committed", 1s);
  Start(/*expirations=*/true, "s:");
  clock.Advance(2 * kHistory);
  ASSERT_OK(service().AdvanceSafePoint(Now()).status());
  CompactAll();
  CutPower();
  CompactAll();
  EXPECT_EQ(CountStored(1), 1);
  EXPECT_EQ(Run("GET s:1"), "(nil)");
  Pass(1ms);
  EXPECT_THAT(Next(), testing::AllOf(testing::HasSubstr("EXPIRE s:1=early"),
                                     testing::HasSubstr("EXPIRE s:2=committed")));
  CompactAll();
  EXPECT_EQ(CountStored(1) + CountStored(storage::kNewestClass), 0);
}

TEST_F(FeedsTest, AFlushJustAfterADeadlineKeepsTheExpiry) {
  Start(/*expirations=*/true);
  Run("SET lapsed 1 PX 500\nSET flushed 2 PX 5000");
  Next();
  clock.Advance(1s);
  Run("FLUSHDB");
  Pass(10s);
  EXPECT_EQ(Next(), "EXPIRE lapsed=1, DELETE_RANGE ");
}

TEST_F(FeedsTest, OnlyWhatCommitsIsToldAndAllOfItTogether) {
  Start(/*expirations=*/false);
  const mvcc::Prewrite slow = Puts(Now(), {"b", "a"}, "1");
  const mvcc::Prewrite doomed = Puts(Now(), {"c"}, "2");
  Do(slow);
  Do(doomed);
  const Stamp commit = Now();
  Do(mvcc::Commit{slow.lock.start, commit, {Key("b")}});
  Run("SET raw 3");
  Do(mvcc::Rollback{doomed.lock.start, {Key("c")}});
  EXPECT_EQ(Next(), "");

  // Its owner has gone, and the feed finishes it.
  clock.Advance(1s);
  const std::vector<Event> events = NextEvents();
  ASSERT_EQ(events.size(), 3);
  for (const Event& event : std::span(events).first(2)) {
    EXPECT_TRUE(event.transactional());
    EXPECT_EQ(event.stamp(), commit.bits());
    EXPECT_EQ(event.transaction(), absl::StrCat(slow.lock.start.bits()));
  }
  EXPECT_EQ(events[2].key(), "raw");
}

TEST_F(FeedsTest, LockingAKeyIsNoChangeAndAPrimaryIsToldOnce) {
  Put("held", "1");
  Start(/*expirations=*/false);
  Apply(Op::kKeep, "held");
  Apply(Op::kKeep, "absent");
  Apply(Op::kDelete, "held");
  const mvcc::Prewrite both = Puts(Now(), {"b", "a"}, "2");
  Do(both);
  Do(mvcc::Commit{both.lock.start, Now(), {Key("a"), Key("b")}});
  EXPECT_EQ(Next(), "DELETE held, PUT b=2, PUT a=2");
}

TEST_F(FeedsTest, ALongTransactionIsPushedIfItsOwnerAllowsAndElseNamed) {
  Start(/*expirations=*/false);
  mvcc::Prewrite pliant = Puts(Now(), {"a"}, "1");
  pliant.lock.min_commit = mvcc::After(pliant.lock.start);
  Do(pliant);
  clock.Advance(1s);
  Run("SET raw 2");
  EXPECT_EQ(Next(), "PUT raw=2");
  EXPECT_EQ(txn::FaultOf(Do(mvcc::Commit{pliant.lock.start, watermark(), {Key("a")}})),
            txn::Why::kCommitTooEarly);

  Do(Puts(Now(), {"stubborn"}, "3"));
  clock.Advance(1500ms);
  Run("SET raw 4");
  EXPECT_EQ(Next(), "");
  EXPECT_THAT(delay, testing::HasSubstr("holds 'stubborn'"));
  clock.Advance(kLockTtl);
  EXPECT_EQ(Next(), "PUT raw=4");
}

TEST_F(FeedsTest, ACommitThatChoosesItsOwnTimestampStaysAboveTheWatermark) {
  Start(/*expirations=*/false);
  mvcc::Prewrite early = Puts(Now(), {"a"}, "1");
  early.one_phase = true;
  Next();
  const Stamp published = watermark();
  EXPECT_GT(Do(early).commit, published);
  EXPECT_EQ(Next(), "PUT a=1");
}

TEST_F(FeedsTest, AVersionExpiresUnlessALockedRenewalCommitsInTime) {
  Start(/*expirations=*/true);
  Put("lapsed", "1", 1s);
  Put("renewed", "2", 1s);
  const Stamp before = Now();
  const mvcc::Prewrite renewal = Puts(Now(), {"renewed"}, "3");
  Do(renewal);
  const Stamp commit = Now();
  Pass(2s);
  Do(mvcc::Commit{renewal.lock.start, commit, {Key("renewed")}});
  Pass(100ms);
  EXPECT_EQ(Next(), "PUT lapsed=1, PUT renewed=2, PUT renewed=3, EXPIRE lapsed=1");
  EXPECT_EQ(All(before), "lapsed=1 renewed=2");
  EXPECT_EQ(All(Now()), "renewed=3");
}

TEST_F(FeedsTest, NoEventIsSentThatAPowerLossCouldTakeBack) {
  options.sync = SyncMode::kEverySecond;
  Start(/*expirations=*/false);
  Run("SET k v");
  EXPECT_EQ(Next(), "PUT k=v");
  CutPower();
  EXPECT_EQ(Run("GET k"), "v");
}

TEST_F(FeedsTest, RemovingTheLastFeedLeavesNoHistoryAndLetsKeysGo) {
  Start(/*expirations=*/true);
  Run("SET k v EX 10");
  clock.Advance(2s);
  ASSERT_OK(feeds().Tend(/*trims=*/true));
  EXPECT_EQ(CountStored(storage::kChangesClass), 1);
  ASSERT_OK(feeds().Remove("test"));
  EXPECT_EQ(CountStored(storage::kChangesClass) + CountStored(storage::kAlarmsClass), 0);
  clock.Advance(1min);
  EXPECT_EQ(Run("GET k"), "(nil)");
  CompactAll();
  EXPECT_EQ(CountStored(1), 0);
}

// A consumer that applies the events has the keys that the node has, at every watermark.
TEST_F(FeedsTest, EventsAloneGiveTheKeysWhateverHappens) {
  Start(/*expirations=*/true);
  std::map<std::string, std::string> mirror;
  for (int round = 0; round < 60; ++round) {
    WriteAtRandom();
    if (round % 10 == 3) CompactAll();
    if (round % 10 == 7) CutPower();
    Pass(800ms);
    for (const Event& event : NextEvents()) {
      if (event.type() == Event::EXPIRE) ASSERT_EQ(mirror.at(event.key()), event.value());
      if (event.type() == Event::DELETE_RANGE) mirror.clear();
      if (event.type() == Event::PUT) {
        mirror[event.key()] = event.value();
      } else if (feed::HasKey(event)) {
        ASSERT_EQ(mirror.erase(event.key()), 1);
      }
    }
    for (int i = 0; i < 12; ++i) {
      const std::string key = absl::StrCat("k", i);
      ASSERT_EQ(Run("GET " + key), mirror.contains(key) ? mirror[key] : "(nil)") << round;
    }
    // So that no deadline falls between the watermark and those reads.
    clock.Advance(1s - (node().Now() - kStart) % 1s);
  }
}

TEST_F(FeedsTest, AStandbyRefusesChangesThatComeTooLateAndKeepsKeysItMayYetHearOf) {
  Standby standby(node(), service().courier());
  v1::Writer writer;
  writer.set_epoch(1);
  writer.set_as_standby(true);
  writer.set_passed_ms(ToUnixMillis(node().Now()));
  ASSERT_OK(standby.Follow(writer, absl::OkStatus));
  v1::Application application;
  application.set_expires_ms(ToUnixMillis(node().Now() + 2s));
  const Time deadline = node().Now() + 5s;
  kv::Change{kv::Change::Kind::kPut, "\1k", "v", deadline}.AppendTo(*application.mutable_changes());
  ASSERT_OK(standby.Apply(application));

  Idle(2min);
  CompactAll();
  EXPECT_EQ(Run("GET k"), "v");
  writer.set_passed_ms(ToUnixMillis(deadline));
  ASSERT_OK(standby.Advance(writer));
  EXPECT_EQ(Run("GET k"), "(nil)");
  Run("SET k newer");
  EXPECT_TRUE(absl::IsAborted(standby.Apply(application)));
  EXPECT_EQ(Run("GET k"), "newer");
}

TEST_F(FeedsTest, ANewStandbyDoesNotShowItsOwnExpiredKeysAgain) {
  v1::Writer writer;
  writer.set_epoch(1);
  writer.set_as_standby(true);
  writer.set_passed_ms(ToUnixMillis(node().Now()));
  Run("SET own v EX 5");
  clock.Advance(6s);
  EXPECT_EQ(Run("GET own"), "(nil)");
  Standby standby(node(), service().courier());
  ASSERT_OK(standby.Follow(writer, absl::OkStatus));
  EXPECT_EQ(Run("GET own"), "(nil)");

  Run("SET sent v");
  writer.set_epoch(2);
  ASSERT_OK(standby.Follow(writer, absl::OkStatus));
  EXPECT_EQ(Run("GET sent"), "v");
}

TEST_F(FeedsTest, ANewStandbyWaitsOutTheDeletesOfAFirstTryThatFailed) {
  v1::Application application;
  v1::Writer& writer = *application.mutable_writer();
  writer.set_epoch(1);
  writer.set_as_standby(true);
  writer.set_passed_ms(ToUnixMillis(node().Now()));
  Standby standby(node(), service().courier());
  const auto fail_once_claimed = [&] {
    const kv::Get source{kv::FeedKey("source")};
    return service().courier().Call({{source}})->found ? absl::UnavailableError("no leader")
                                                       : absl::OkStatus();
  };
  ASSERT_TRUE(absl::IsUnavailable(standby.Follow(writer, fail_once_claimed)));
  ASSERT_OK(standby.Follow(writer, absl::OkStatus));
  EXPECT_TRUE(absl::IsAborted(standby.Apply(application)));
  clock.Advance(Standby::kLease);
  EXPECT_OK(standby.Apply(application));
}

TEST_F(FeedsTest, AStandbyThatWasMadeOfSeveralRegionsGoesByTheLatestOfTheirTimes) {
  const auto hold = [&](std::string_view place, Time at) {
    const storage::FeedTerms terms{.held_at = at};
    return storage::Effect{storage::Effect::Kind::kPut, kv::HeadAt(place), terms.Encode()};
  };
  const Time began = node().Now();
  Run("SET x v EX 5");
  clock.Advance(6s);
  const Stamp stamp = node().store().applied().Next(node().Now());
  ASSERT_OK(node().store().Apply({stamp, {hold("", began), hold("m", node().Now())}}));
  ASSERT_OK(node().region().chronicle().Load(node().store(), {}));
  EXPECT_EQ(Run("GET x"), "(nil)");
}

TEST_F(FeedsTest, AWriterShutsOutTheOneBeforeItAndWaitsForItsCallsToExpire) {
  Standby standby(node(), service().courier());
  const auto follow = [&](uint64_t epoch) {
    v1::Application application;
    application.mutable_writer()->set_epoch(epoch);
    application.set_expires_ms(ToUnixMillis(node().Now() + 1h));
    kv::Change{kv::Change::Kind::kPut, "\1k", absl::StrCat(epoch)}.AppendTo(
        *application.mutable_changes());
    CHECK_OK(standby.Follow(application.writer(), absl::OkStatus));
    return application;
  };
  const v1::Application old = follow(1);
  const v1::Application next = follow(2);
  EXPECT_TRUE(absl::IsAborted(standby.Apply(next)));
  clock.Advance(Standby::kLease);
  ASSERT_OK(standby.Apply(next));
  EXPECT_TRUE(absl::IsFailedPrecondition(standby.Apply(old)));
  EXPECT_TRUE(absl::IsFailedPrecondition(standby.Follow(old.writer(), absl::OkStatus)));
  EXPECT_EQ(Run("GET k"), "2");
}

TEST_F(FeedsTest, AKeyThatNoLongerNeedsItsAlarmTakesItAway) {
  Start(/*expirations=*/true);
  Run("SET a v EX 900\nDEL a\nSET b v EX 900\nPERSIST b\nSET c v EX 900\nEXPIRE c 1");
  EXPECT_EQ(CountStored(storage::kAlarmsClass), 1);
}

TEST_F(FeedsTest, AFullDiskDoesNotStopTheWatermark) {
  Start(/*expirations=*/true);
  Run("SET renewed v EX 1\nEXPIRE renewed 100\nSET lapsed v EX 2");
  Next();
  disk.SetFreeBytes(3 * kMiB);
  EXPECT_THAT(Run("SET other v"), testing::HasSubstr("full"));
  Pass(3s);
  EXPECT_EQ(Next(), "EXPIRE lapsed=v");
}

}  // namespace
}  // namespace ebbkv::changes
