// The atlas, what clients are shown of it, and placement's notes on it.

#include <algorithm>
#include <random>

#include "base/memcomparable.h"
#include "coordinator/ledger.h"
#include "coordinator/split_keys.h"
#include "placement/region_map.h"
#include "support/basics.h"

namespace ebbkv::coordinator {
namespace {

using cluster::Atlas;
using placement::Action;
using testing::ElementsAre;

pb::Sighting Seen(RegionId id, const std::string& start, const std::string& end, uint64_t version,
                  NodeId leader = 1, uint64_t term = 1) {
  pb::Sighting sighting;
  pb::Region& region = *sighting.mutable_region();
  region.set_id(id);
  region.set_start(start);
  region.set_end(end);
  region.set_version(version);
  for (const NodeId node : {1, 2, 3}) {
    pb::Peer& peer = *region.add_peers();
    peer.set_id(node);
    peer.set_node(node);
  }
  sighting.set_leader(leader);
  sighting.set_term(term);
  return sighting;
}

std::vector<std::string> Contents(const Atlas& atlas) {
  std::vector<std::string> lines;
  for (const Atlas::Found& entry : atlas.Since(0)) {
    lines.push_back(absl::StrCat(entry->region().id(), ":", entry->region().start(), "-",
                                 entry->region().end(), "@", entry->sighting.leader()));
  }
  return lines;
}

TEST(AtlasTest, SightingsGiveTheSameMapInAnyOrder) {
  std::vector history = {Seen(2, "", "", 1),        Seen(2, "", "m", 2),
                         Seen(5, "m", "", 2, 0, 9), Seen(5, "m", "t", 3, 2, 2),
                         Seen(6, "t", "", 3, 0),    Seen(2, "", "t", 4, 0, 5),
                         Seen(2, "", "t", 4, 3, 2), Seen(6, "t", "", 3, 2, 2)};
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed,cert-*): the same orders each time.
  for (int round = 0; round < 200; ++round) {
    std::ranges::shuffle(history, random);
    Atlas atlas;
    for (const pb::Sighting& sighting : history) atlas.Note(sighting);
    ASSERT_THAT(Contents(atlas), ElementsAre("2:-t@3", "6:t-@2"));
    const uint64_t revision = atlas.revision();
    for (const pb::Sighting& sighting : history) atlas.Note(sighting);
    ASSERT_TRUE(atlas.Since(revision).empty());
  }
}

TEST(AtlasTest, ARangeIsCutAtRegionsAndGapsFromEitherEnd) {
  Atlas atlas;
  atlas.Note(Seen(5, "d", "h", 2));
  atlas.Note(Seen(6, "p", "", 2));
  EXPECT_EQ(atlas.Locate("\1h"), nullptr);
  EXPECT_EQ(atlas.StartOfPiece("\1k"), "h");
  const auto cuts = [&](KeyRange rest, Direction direction) {
    std::vector<std::string> starts;
    while (!rest.empty()) {
      const KeyRange piece = atlas.FirstPiece(rest, direction);
      starts.push_back(piece.begin.substr(1));
      (direction == Direction::kForward ? rest.begin : rest.end) =
          direction == Direction::kForward ? piece.end : piece.begin;
    }
    return starts;
  };
  EXPECT_THAT(cuts({"\1", "\2"}, Direction::kForward), ElementsAre("", "d", "h", "p"));
  EXPECT_THAT(cuts({"\1", "\2"}, Direction::kReverse), ElementsAre("p", "h", "d", ""));
  EXPECT_THAT(cuts({"\1e", "\1p"}, Direction::kReverse), ElementsAre("h", "e"));
}

TEST(RegionMapTest, AnEpochKeepsItsBoundsAndVersionsOnlyRise) {
  placement::RegionMap map;
  map.ShowLoneNode();
  const auto alone = map.Locate("k");
  map.Show(Seen(2, "", "m", 2));
  map.Show(Seen(5, "m", "", 2, 3));
  EXPECT_EQ(map.Find(4), nullptr);
  EXPECT_EQ(map.Find(2, alone->version), alone);
  const auto encoded = map.Locate("z");
  EXPECT_GT(encoded->version, alone->version);
  EXPECT_EQ(encoded->published.begin, ToMemcomparable("m"));
  EXPECT_EQ(encoded->leader.store_id, 3);
  EXPECT_EQ(map.Before(*map.Locate(std::string(12, '\xff'))), encoded);

  map.SetFormChanges(1);
  const auto plain = map.Find(5);
  EXPECT_EQ(plain->published.begin, "m");
  EXPECT_GT(plain->version, encoded->version);
  EXPECT_EQ(map.Find(5, encoded->version), encoded);
  map.SetFormChanges(2);
  EXPECT_GT(map.Find(5)->version, plain->version);
}

class LedgerTest : public testing::Test {
 protected:
  void Report(const pb::Sighting& sighting, const std::vector<NodeId>& lagging = {}) {
    atlas.Note(sighting);
    pb::Report report;
    report.set_reign(1);
    pb::Standing& standing = *report.add_standings();
    standing.set_region(sighting.region().id());
    standing.set_version(sighting.region().version());
    standing.set_term(sighting.term());
    standing.mutable_lagging()->Assign(lagging.begin(), lagging.end());
    ledger.Take(sighting.leader(), report);
  }
  Ledger::Picture Draw() { return ledger.Draw(atlas.Since(0), now); }

  Atlas atlas;
  Ledger ledger;
  Steady::time_point now = Steady::time_point() + 1h;
};

TEST_F(LedgerTest, ARegionGetsNoStepUntilItsLeaderHasDescribedItAsItIs) {
  Report(Seen(2, "", "", 1));
  EXPECT_FALSE(Draw().regions[0].changing);
  atlas.Note(Seen(2, "", "m", 2));
  EXPECT_TRUE(Draw().regions[0].changing);
  EXPECT_FALSE(Draw().complete);
  Report(Seen(2, "", "m", 2));
  Report(Seen(5, "m", "", 2));
  EXPECT_TRUE(Draw().complete);
  atlas.Note(Seen(5, "m", "", 2, 3, 2));
  EXPECT_THAT(Draw().reported, ElementsAre(true, false));
  // Its first report after a restart.
  ledger.Take(1, {});
  EXPECT_THAT(Draw().reported, ElementsAre(false, false));
}

TEST_F(LedgerTest, AStepHoldsItsRegionUntilItShowsOrHasFailed) {
  Report(Seen(2, "", "m", 2));
  Report(Seen(5, "m", "", 2));
  ledger.NoteSent({.region = 2, .action = Action::kMerge, .right = 5}, Seen(2, "", "m", 2));
  now += 1h;
  EXPECT_TRUE(Draw().regions[0].sent && Draw().regions[1].changing);
  pb::Order order;
  order.set_region(2);
  order.set_version(2);
  ledger.NoteReply(order, /*ok=*/false, now);
  now += 1s;
  EXPECT_FALSE(Draw().regions[0].sent || Draw().regions[1].changing);
}

TEST_F(LedgerTest, ALearnerThatNeverCatchesUpIsGivenUp) {
  pb::Sighting sighting = Seen(2, "", "", 1);
  sighting.mutable_region()->mutable_peers(2)->set_learner(true);
  Report(sighting, {3});
  EXPECT_THAT(ledger.GiveUpLearners(Draw(), now), testing::IsEmpty());
  now += 11min;
  EXPECT_THAT(ledger.GiveUpLearners(Draw(), now),
              ElementsAre(placement::Step{2, Action::kRemove, 3}));
}

TEST(SplitKeysTest, OneHotKeyIsNoReasonToSplit) {
  using Keys = std::vector<std::string>;
  EXPECT_EQ(MiddleOf(Keys{"a", "b", "c", "c", "c", "d"}), "c");
  EXPECT_EQ(MiddleOf(Keys{"a", "b", "b", "b", "b", "b", "b", "c"}), std::nullopt);
  EXPECT_EQ(MiddleOf(Keys{}), std::nullopt);
}

}  // namespace
}  // namespace ebbkv::coordinator
