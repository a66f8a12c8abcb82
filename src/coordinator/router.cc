#include "coordinator/router.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "coordinator/forwarding.h"
#include "coordinator/paging.h"

namespace ebbkv::coordinator {
namespace {

using cluster::Atlas;
using kv::Request;

// The requests of a batch that go to one region, in order.
struct Group {
  Atlas::Found region;
  std::vector<size_t> places;  // In the batch.
  std::vector<Request> requests;
};

// How many of the answers stand. The rest have changed nothing, and can be sent again.
size_t CountFinal(std::span<Request> answered) {
  const auto can_repeat = [](const Request& request) {
    return kv::IsMisrouted(request.status) ||
           (absl::IsUnknown(request.status) && kv::IsReadOnly(request));
  };
  while (!answered.empty() && can_repeat(answered.back())) {
    answered = answered.first(answered.size() - 1);
  }
  for (Request& request : answered) {
    if (!can_repeat(request)) continue;
    request.status =
        kv::Leaderless("the region has lost its leader, so nothing was done; try again");
  }
  return answered.size();
}

// Its keyspace is in another region; Keyspaces::SweepDropped() makes up for that.
void DropKeyspaceGuard(Request& request) {
  const auto is_metadata = [](std::string_view key) {
    return key.starts_with(storage::kMetadataClass);
  };
  if (request.guards.empty() || is_metadata(kv::FirstKey(request))) return;
  std::erase_if(request.guards,
                [&](const kv::Guard& guard) { return is_metadata(guard.key.stored); });
}

}  // namespace

// One call of Submit(). It sends waves, each with one batch for each region, until the first
// request has been answered.
class Router::Delivery : public std::enable_shared_from_this<Delivery> {
 public:
  Delivery(Router& router, std::span<Request> batch, kv::Done done)
      : router_(router), batch_(batch), done_(std::move(done)) {}

  void Begin() {
    // Catching up with those that were answered early comes first, which bounds their replies.
    const auto last_early = std::ranges::find_last_if(batch_, &Request::answered_early).begin();
    if (last_early != batch_.end()) batch_ = {batch_.begin(), last_early + 1};
    for (Request& request : batch_) {
      if (request.answered_early) continue;
      DropKeyspaceGuard(request);
      if (!request.commands.empty()) continue;
      request.now = router_.time_.Now();
      if (request.guards.empty()) Settle(request, absl::OkStatus());
    }
    SendWave();
  }

 private:
  static void Settle(Request& request, absl::Status status) {
    request.status = std::move(status);
    request.results.clear();
    request.answered_early = true;
  }

  // False if the first request has yet to be answered.
  bool Finish() {
    size_t answered = 0;
    while (answered < batch_.size() && batch_[answered].answered_early) {
      batch_[answered++].answered_early = false;
    }
    if (answered > 0) done_(answered);
    return answered > 0;
  }

  void SendWave() {
    if (router_.stopped_ && !batch_.front().answered_early) Settle(batch_.front(), Stopping());
    if (Finish()) return;
    // By one state of the atlas, or two writes of one key could go different ways.
    uint64_t revision = 0;
    do {
      revision = router_.atlas_.revision();
      FormGroups();
    } while (revision != router_.atlas_.revision());

    if (groups_.empty() && spans_regions_) {
      router_.transactions_.Answer(batch_.front(), [self = shared_from_this()] { self->done_(1); });
      return;
    }
    // While the first request waits, the replies of the other regions would pile up.
    if (waves_ > 0) groups_.resize(1);
    unanswered_ = groups_.size() + 1;
    for (Group& group : groups_) Send(group);
    OnGroupAnswered();
  }

  // Up to the first request that has no one region, since those after it must not overtake it.
  void FormGroups() {
    groups_.clear();
    absl::flat_hash_map<RegionId, size_t> group_of;
    for (size_t place = 0; place < batch_.size(); ++place) {
      const Request& request = batch_[place];
      if (request.answered_early) continue;
      Atlas::Found region = router_.atlas_.Locate(kv::FirstKey(request));
      spans_regions_ = region != nullptr && !kv::IsWithin(request, region->ranges);
      // In a gap it goes alone, to a node that may know more.
      if (spans_regions_ || (region == nullptr && !groups_.empty())) return;
      const RegionId id = region != nullptr ? region->region().id() : 0;
      const auto [entry, is_new] = group_of.try_emplace(id, groups_.size());
      if (is_new) groups_.push_back({std::move(region)});
      groups_[entry->second].places.push_back(place);
      if (id == 0) return;
    }
  }

  void Send(Group& group) {
    group.requests.reserve(group.places.size());
    for (const size_t place : group.places) group.requests.push_back(std::move(batch_[place]));
    kv::Done done = [self = shared_from_this(), &group](size_t answered) {
      self->TakeBack(group, answered);
    };
    if (router_.local_.TenureOf(kv::FirstKey(group.requests.front())) != nullptr) {
      router_.local_.Submit(group.requests, std::move(done));
    } else if (const NodeId node = router_.peers_.Choose(group.region.get(), waves_); node != 0) {
      Forward(router_.peers_, node, group.requests, std::move(done));
    } else {
      done(0);
    }
  }

  void TakeBack(Group& group, size_t answered) {
    const size_t standing = CountFinal(std::span(group.requests).first(answered));
    const bool out_of_patience = standing == 0 && Steady::now() >= give_up_at_;
    for (size_t i = 0; i < group.places.size(); ++i) {
      Request& request = batch_[group.places[i]] = std::move(group.requests[i]);
      request.answered_early = i < standing;
      if (out_of_patience) Settle(request, Leaderless(group));
    }
    OnGroupAnswered();
  }

  static absl::Status Leaderless(const Group& group) {
    return kv::Leaderless(absl::StrCat(
        group.region != nullptr ? absl::StrCat("region ", group.region->region().id())
                                : "the key's region",
        " has no leader that this node can reach, so nothing was done; try again, and see `ebbkv "
        "status`"));
  }

  void OnGroupAnswered() {
    if (--unanswered_ > 0 || Finish()) return;
    ++waves_;
    router_.Later([self = shared_from_this()] { self->SendWave(); });
  }

  Router& router_;
  std::span<Request> batch_;
  kv::Done done_;
  const Steady::time_point give_up_at_ = Steady::now() + kPatience;
  int waves_ = 0;
  std::vector<Group> groups_;
  bool spans_regions_ = false;  // The request at which the groups end does.
  std::atomic<size_t> unanswered_ = 0;
};

Router::Router(TimeKeeper& time, const Atlas& atlas, const LocalRegions& local, Peers& peers)
    : time_(time),
      atlas_(atlas),
      local_(local),
      peers_(peers),
      transactions_(*this, atlas, time, absl::Uniform<uint64_t>(absl::BitGen())) {}

void Router::Submit(std::span<Request> batch, kv::Done done) {
  std::make_shared<Delivery>(*this, batch, std::move(done))->Begin();
}

void Router::Traverse(kv::Traversal& traversal, kv::Finished done) {
  TraverseByPages(*this, traversal, std::move(done));
}

void Router::Later(absl::AnyInvocable<void()> task) {
  const absl::MutexLock lock(mutex_);
  pausing_.push_back(std::move(task));
  if (pausing_.size() > 1) return;
  retries_.Run([this] {
    std::this_thread::sleep_for(kRetryPause);
    absl::ReleasableMutexLock taking(mutex_);
    auto due = std::exchange(pausing_, {});
    taking.Release();
    for (auto& retry : due) retry();
  });
}

}  // namespace ebbkv::coordinator
