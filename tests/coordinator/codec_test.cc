#include "coordinator/codec.h"

#include "support/basics.h"

namespace ebbkv::coordinator {
namespace {

const kv::Key kKey(kv::Keyspace::RawV2(7), "key");
const kv::Key kOther(kv::Keyspace::RawV1(), "");
const KeyRange kRange{"\1a", "\1b"};

uint64_t TokenOf(const kv::Guard& guard) { return *guard.writes; }
void Restore(uint64_t token, kv::Guard& guard) { guard.writes = std::make_shared<uint64_t>(token); }

kv::Request Travel(kv::Request sent) {
  pb::Fields fields;
  EncodeRequest(sent, TokenOf, fields);
  kv::Request received;
  EXPECT_OK(DecodeRequest(fields, Restore, received));
  return received;
}

template <typename Command>
Command Travel(const Command& command) {
  return std::get<Command>(Travel(kv::Request{.commands = {command}}).commands.at(0));
}

// A binding has to name every field, so one that is added does not compile until it is checked
// here.
TEST(CodecTest, EachFieldOfEachCommandArrives) {
  const kv::Expiry expiry = kv::Expiry::At(FromUnixMillis(-5));
  const auto same = [&](kv::Expiry other) {
    return other.kind == expiry.kind && other.millis == -5;
  };
  const auto is_range = [](const KeyRange& r) { return r.begin == "\1a" && r.end == "\1b"; };
  {
    const auto [key, with_value] = Travel(kv::Get{kKey, false});
    EXPECT_TRUE(key == kKey && !with_value);
  }
  {
    const auto [key, value, until, when, with_old, expected] =
        Travel(kv::Put{kKey, "v", expiry, kv::When::kEqual, true, "old"});
    EXPECT_TRUE(key == kKey && value == "v" && same(until) && when == kv::When::kEqual &&
                with_old && expected == "old");
  }
  {
    const kv::PutAll sent{{{kKey, "1"}, {kOther, ""}}, expiry, kv::When::kAbsent};
    const auto [pairs, until, when] = Travel(sent);
    EXPECT_TRUE(pairs == sent.pairs && same(until) && when == kv::When::kAbsent);
  }
  {
    const auto [key, with_old, expected] = Travel(kv::Delete{kKey, true, ""});
    EXPECT_TRUE(key == kKey && with_old && expected == "");
    EXPECT_EQ(Travel(kv::Delete{kKey}).expected, std::nullopt);
  }
  for (int flag = 0; flag < 5; ++flag) {
    const auto [key, until, permanent, expiring, later, sooner, with_old] =
        Travel(kv::Expire{kKey, expiry, flag == 0, flag == 1, flag == 2, flag == 3, flag == 4});
    EXPECT_TRUE(key == kKey && same(until));
    EXPECT_EQ(permanent + 2 * expiring + 4 * later + 8 * sooner + 16 * with_old, 1 << flag);
  }
  {
    const auto [key, bytes, offset] = Travel(kv::Splice{kKey, "tail", 0});
    EXPECT_TRUE(key == kKey && bytes == "tail" && offset == 0);
  }
  {
    const auto [from, to, replace, delete_source] = Travel(kv::Copy{kKey, kOther, false, true});
    EXPECT_TRUE(from == kKey && to == kOther && !replace && delete_source);
  }
  {
    const auto [range, pattern, limit, max_bytes, with_values, brief, direction] =
        Travel(kv::Scan{kRange, "a*", 3, 4, false, true, Direction::kReverse});
    EXPECT_TRUE(is_range(range) && pattern == "a*" && limit == 3 && max_bytes == 4 &&
                !with_values && brief && direction == Direction::kReverse);
  }
  EXPECT_EQ(Travel(kv::Erase{kKey}).key, kKey);
  EXPECT_EQ(Travel(kv::Watch{kKey}).key, kKey);
  EXPECT_EQ(Travel(kv::RaiseFloor{kKey}).key, kKey);
  EXPECT_EQ(Travel(kv::Increment{kKey, INT64_MIN}).by, INT64_MIN);
  EXPECT_EQ(Travel(kv::IncrementFloat{kKey, 0.1L}).by, 0.1L);
  EXPECT_EQ(Travel(kv::TakeStamps{kKey, 9}).count, 9);
  EXPECT_TRUE(is_range(Travel(kv::DeleteRange{kRange}).range));
  EXPECT_TRUE(is_range(Travel(kv::Count{kRange}).range));
  EXPECT_TRUE(is_range(Travel(kv::RandomKey{kRange}).range));
}

TEST(CodecTest, EachFieldOfTheBulkCommandsArrives) {
  const kv::Ingest ingest = Travel(kv::Ingest{{"file", kRange, 3, kStart, std::nullopt}, 4});
  const auto& [file, span, bytes, first, last] = static_cast<const storage::LoadedTable&>(ingest);
  EXPECT_TRUE(file == "file" && span.end == kRange.end && bytes == 3 && first == kStart && !last &&
              ingest.run == 4);
  const auto [range, at, limit] = Travel(kv::Digest{kRange, kStart, 5});
  EXPECT_TRUE(range.end == kRange.end && at == kStart && limit == 5);
}

TEST(CodecTest, EachFieldOfTheCommandsThatSpanRegionsArrives) {
  const Time early = FromUnixMillis(3);
  const Time late = FromUnixMillis(4);
  EXPECT_EQ(Travel(kv::Mark{kKey}).key, kKey);
  {
    const auto [key, claim, not_before, with_value, waits, may_grow] =
        Travel(kv::Lock{kKey, {kOther, late}, early, false, true, true});
    EXPECT_TRUE(key == kKey && claim.decision == kOther && claim.expires == late &&
                not_before == early && !with_value && waits && may_grow);
  }
  {
    const auto [key, expires, not_before, loans] =
        Travel(kv::Decide{kKey, late, early, {{kOther, true, false, 9, "v", late}}});
    EXPECT_TRUE(key == kKey && expires == late && not_before == early);
    const auto& [loaned, exists, changed, size, value, deadline] = loans.at(0);
    EXPECT_TRUE(loaned == kOther && exists && !changed && size == 9 && value == "v" &&
                deadline == late);
  }
  const auto [key, decision, not_before, changed, exists, value, deadline] =
      Travel(kv::Unlock{kKey, kOther, early, true, false, "v", late});
  EXPECT_TRUE(key == kKey && decision == kOther && not_before == early && changed && !exists &&
              value == "v" && deadline == late);
}

template <typename Step>
Step TravelAsStep(const Step& step) {
  return std::get<Step>(*Travel(kv::Versioned{std::make_shared<mvcc::Command>(step)}).step);
}

constexpr Stamp kOne(1);
constexpr Stamp kTwo(2);
const std::vector<std::string> kKeys = {"a", "b"};
const mvcc::Lock kLock{
    mvcc::Lock::Kind::kDelete, kOne, "p", Millis(3), kTwo, Stamp(4), 5, true, kKeys, Millis(6)};

TEST(CodecTest, EachFieldOfASnapshotReadArrives) {
  const auto [snapshot, keys] = TravelAsStep(mvcc::Read{{mvcc::kEndOfTime, {kOne}, {kTwo}}, kKeys});
  const auto& [at, passed, committed] = snapshot;
  EXPECT_TRUE(at == mvcc::kEndOfTime && passed.at(0) == kOne && committed.at(0) == kTwo &&
              keys == kKeys);
  const auto [of, range, limit, with_values, direction] =
      TravelAsStep(mvcc::Scan{{kOne}, kRange, 3, false, Direction::kReverse});
  EXPECT_TRUE(of.at == kOne && range.end == kRange.end && limit == 3 && !with_values &&
              direction == Direction::kReverse);
  const auto [by, locks, most] = TravelAsStep(mvcc::ScanLocks{kOne, kRange, 3});
  EXPECT_TRUE(by == kOne && locks.end == kRange.end && most == 3);
}

TEST(CodecTest, EachFieldOfALockingStepArrives) {
  const mvcc::Mutation sent{"k", mvcc::Mutation::Op::kInsert, "v", mvcc::Belief::kAbsent, true,
                            kTwo};
  const auto [lock, mutations, one_phase, max_commit, voucher] =
      TravelAsStep(mvcc::Prewrite{kLock, {sent}, true, kOne, {7, kTwo}});
  const auto& [key, op, value, belief, was_locked, for_update] = mutations.at(0);
  EXPECT_TRUE(lock.Encode() == kLock.Encode() && one_phase && max_commit == kOne &&
              voucher.gate == 7 && voucher.stamp == kTwo);
  EXPECT_TRUE(key == "k" && op == sent.op && value == "v" && belief == sent.belief && was_locked &&
              for_update == kTwo);
  for (int flag = 0; flag < 3; ++flag) {
    const auto [wanted, wants, with_values, only_existing, despite] =
        TravelAsStep(mvcc::Acquire{kLock, {{"k", true}}, flag == 0, flag == 1, flag == 2});
    EXPECT_TRUE(wanted.start == kOne && wants.at(0).key == "k" && wants.at(0).absent);
    EXPECT_EQ(with_values + 2 * only_existing + 4 * despite, 1 << flag);
  }
  const auto [start, primary, ttl] = TravelAsStep(mvcc::Heartbeat{kOne, "p", Millis(3)});
  EXPECT_TRUE(start == kOne && primary == "p" && ttl == Millis(3));
}

TEST(CodecTest, EachFieldOfAnEndingStepArrives) {
  {
    const auto [start, for_update, keys] = TravelAsStep(mvcc::Release{kOne, kTwo, kKeys});
    EXPECT_TRUE(start == kOne && for_update == kTwo && keys == kKeys);
  }
  {
    const auto [start, commit, keys, resolving] =
        TravelAsStep(mvcc::Commit{kOne, kTwo, kKeys, true});
    EXPECT_TRUE(start == kOne && commit == kTwo && keys == kKeys && resolving);
  }
  {
    const auto [start, keys, resolving] = TravelAsStep(mvcc::Rollback{kOne, kKeys, true});
    EXPECT_TRUE(start == kOne && keys == kKeys && resolving);
  }
  for (int flag = 0; flag < 3; ++flag) {
    const auto [start, primary, now, reader, if_missing, ignore_async, for_pessimistic] =
        TravelAsStep(
            mvcc::CheckPrimary{kOne, "p", kTwo, Stamp(3), flag == 0, flag == 1, flag == 2});
    EXPECT_TRUE(start == kOne && primary == "p" && now == kTwo && reader == Stamp(3));
    EXPECT_EQ(if_missing + 2 * ignore_async + 4 * for_pessimistic, 1 << flag);
  }
  const auto [start, keys] = TravelAsStep(mvcc::CheckSecondaries{kOne, kKeys});
  EXPECT_TRUE(start == kOne && keys == kKeys);
}

TEST(CodecTest, TheAnswerToAStepArrives) {
  kv::Request sent{.commands = {kv::Versioned{std::make_shared<mvcc::Command>()}}};
  sent.results.emplace_back().answer = std::make_unique<mvcc::Answer>(
      mvcc::Answer{{{mvcc::Fault::Kind::kExists, "f", kLock, kOne, kTwo}},
                   {{"r", true, "v", kTwo, kLock, kStart}},
                   mvcc::Fate::kPushed,
                   kOne,
                   kTwo,
                   3,
                   4});
  pb::Fields fields;
  EncodeAnswer(sent, TokenOf, fields);
  kv::Request received{.commands = sent.commands};
  DecodeAnswer(fields, Restore, received);
  const auto& [faults, rows, fate, commit, min_commit, done, gate] = *received.results.at(0).answer;
  EXPECT_TRUE(fate == mvcc::Fate::kPushed && commit == kOne && min_commit == kTwo && done == 3 &&
              gate == 4);
  const auto& [kind, at, met, their_start, their_commit] = faults.at(0);
  EXPECT_TRUE(kind == mvcc::Fault::Kind::kExists && at == "f" && met.start == kOne &&
              their_start == kOne && their_commit == kTwo);
  const auto& [key, found, value, written, lock, deadline] = rows.at(0);
  EXPECT_TRUE(key == "r" && found && value == "v" && written == kTwo && lock->primary == "p" &&
              deadline == kStart);
}

TEST(CodecTest, GuardsTravelAsTokens) {
  const kv::Guard watched{kKey, false, 0, std::make_shared<uint64_t>(~uint64_t{0})};
  const kv::Request received = Travel(kv::Request{.guards = {kv::Guard::Exists(kOther), watched}});
  ASSERT_EQ(received.guards.size(), 2);
  EXPECT_TRUE(received.guards[0].existed && received.guards[0].writes == nullptr);
  EXPECT_EQ(received.guards[1].key, kKey);
  EXPECT_EQ(*received.guards[1].writes, ~uint64_t{0});
}

TEST(CodecTest, AnAnswerArrives) {
  kv::Request sent{.status = absl::AbortedError("why"), .now = FromUnixMillis(77)};
  sent.results.push_back({kv::Refusal::kNotAFloat,
                          true,
                          false,
                          FromUnixMillis(5),
                          -3,
                          "v",
                          {{"row", "value", std::nullopt}},
                          "next"});
  pb::Fields fields;
  EncodeAnswer(sent, TokenOf, fields);
  kv::Request received;
  DecodeAnswer(fields, Restore, received);
  EXPECT_EQ(received.status, sent.status);
  EXPECT_EQ(received.now, sent.now);
  const auto& [refusal, found, applied, deadline, number, value, rows, resume, guard, answer] =
      received.results.at(0);
  EXPECT_TRUE(refusal == kv::Refusal::kNotAFloat && found && !applied &&
              deadline == FromUnixMillis(5) && number == -3 && value == "v" && resume == "next" &&
              guard == nullptr && answer == nullptr);
  EXPECT_TRUE(rows.at(0).key == "row" && rows.at(0).value == "value" && !rows.at(0).deadline);
}

TEST(CodecTest, ACommandFromANewerVersionIsRefused) {
  pb::Fields fields;
  fields.add_numbers(1);
  fields.add_numbers(std::variant_size_v<kv::Command>);
  kv::Request received;
  EXPECT_TRUE(absl::IsUnimplemented(DecodeRequest(fields, Restore, received)));
}

}  // namespace
}  // namespace ebbkv::coordinator
