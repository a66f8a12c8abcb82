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
  const auto& [refusal, found, applied, deadline, number, value, rows, resume, guard] =
      received.results.at(0);
  EXPECT_TRUE(refusal == kv::Refusal::kNotAFloat && found && !applied &&
              deadline == FromUnixMillis(5) && number == -3 && value == "v" && resume == "next" &&
              guard == nullptr);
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
