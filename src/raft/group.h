#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "raft/binding.h"
#include "raft/log_store.h"

namespace ebbkv::raft {

// A follower stands for election after 1 to 2 times this long without a leader.
inline constexpr int kElectionTicks = 10;
inline constexpr int kHeartbeatTicks = 2;

enum class Role : uint8_t { kNone, kLearner, kVoter };

struct Members {
  std::vector<PeerId> voters;
  std::vector<PeerId> learners;
};

struct Message {
  enum class Kind : uint8_t {
    kRequest,
    kCanvass,  // A request for a vote.
    kReply,
    // Not to be sent: the peer is behind the log. Bring it a snapshot, and ReportSnapshot().
    kNeedsSnapshot,
  };

  PeerId to;
  Kind kind;
  std::string bytes;
};

// What a group wants done.
struct Output {
  // This peer led when it was asked, and no entry above `index` was committed then.
  struct Confirmation {
    uint64_t id;
    Index index;
  };

  std::vector<Message> messages;
  std::vector<Confirmation> confirmations;
};

// One peer of one Raft group, with pre-vote and check-quorum. It has no clock, thread or network,
// and the same calls and seed give the same results. Not thread-safe.
//
// Snapshots do not pass through it. Install one, Log::CatchUpTo() it, and make a new group.
class Group {
 public:
  using Status = binding::Status;

  // `members` are as of `applied`, which `log` has to hold. `log` must outlive the group.
  Group(PeerId self, Members members, Log& log, Index applied, uint64_t seed);
  ~Group();

  void Tick();
  // Messages may be lost, repeated and reordered.
  void Step(std::string_view message);
  void Campaign();

  // False unless it leads. The entry gets the index status().last, and may still be lost.
  bool Propose(std::string_view data, bool changes_members);
  // Unless `at_once`, followers hear of a commit with the next entry or heartbeat, which halves the
  // messages that an entry takes.
  void AnnounceCommits(bool at_once);
  // For a leader that has committed in its term. Gives the id of a confirmation, which comes unless
  // the term ends first.
  uint64_t ReadIndex();
  void Transfer(PeerId to);
  // `installed` is the index that the peer has now, or 0 if the transfer failed.
  void ReportSnapshot(PeerId peer, Index installed);

  // Call this on applying an entry that changes the members, before Applied().
  void SetRole(PeerId peer, Role role);
  void Applied(Index index);

  // False if there is nothing to do. Otherwise it appends to the log, and adds to `output` what
  // need not wait. Commit the log store, and then call EndRound(), with no other call between.
  bool BeginRound(Output& output);
  void EndRound(Output& output);

  Status status() const;
  // For a leader: how far the peer's log is known to match.
  Index Matched(PeerId peer) const;

 private:
  void DrawElectionTicks();

  std::unique_ptr<binding::Host> host_;
  binding::Node* node_;
  uint64_t seed_;
  uint64_t draws_ = 0;
  int election_ticks_ = 0;
  uint64_t reads_ = 0;
};

}  // namespace ebbkv::raft
