#include "transactions/sim_router.h"

#include "coordinator/calls.h"

namespace ebbkv::coordinator {
namespace {

kv::Key FirstKeyOf(const kv::Request& request) {
  kv::Key key;
  key.stored = kv::FirstKey(request);
  return key;
}

}  // namespace

void SimRouter::Submit(std::span<kv::Request> batch, kv::Done done) {
  const absl::MutexLock lock(mutex_);
  waiting_.push_back({&batch.front(), std::move(done), sim_.now + kPatience});
}

void SimRouter::Send(kv::Request request, std::function<void(kv::Request&)> done) {
  const auto kept = std::make_shared<kv::Request>(std::move(request));
  Submit({kept.get(), 1}, [kept, done = std::move(done)](size_t) { done(*kept); });
}

void SimRouter::Step() {
  clock_.Advance(cluster::SimCluster::kStep);
  absl::ReleasableMutexLock lock(mutex_);
  std::vector<Parcel> parcels = std::exchange(waiting_, {});
  lock.Release();
  for (Parcel& parcel : parcels) Route(std::move(parcel));

  while (!strays_.empty() && strays_.begin()->first <= sim_.now) {
    const std::shared_ptr stray = strays_.extract(strays_.begin()).mapped();
    const kv::Key key = FirstKeyOf(*stray);
    const std::vector<NodeId> servers = sim_.Servers(key);
    if (servers.empty()) continue;
    const auto tenure = sim_.host(servers.front()).directory().Locate(key.stored)->tenure;
    tenure->Submit({stray.get(), 1}, [stray](size_t) {});
  }
}

void SimRouter::Route(Parcel parcel) {
  kv::Request& request = *parcel.request;
  const auto fail = [&](absl::Status status) {
    request.status = std::move(status);
    parcel.done(1);
  };
  if (dead_ || sim_.now >= parcel.give_up_at) {
    fail(dead_ ? absl::UnknownError("the node has died") : kv::Leaderless("no leader"));
    return;
  }

  const kv::Key key = FirstKeyOf(request);
  if (const auto known = atlas_.Locate(key.stored); known && !IsWithin(request, known->ranges)) {
    transactions_.Answer(request, [done = std::move(parcel.done)]() mutable { done(1); });
    return;
  }
  const std::vector<NodeId> servers = sim_.Servers(key);
  Fate chosen = Fate::kIsHeld;
  const NodeId server = servers.empty() ? 0 : servers[sim_.random() % servers.size()];
  if (server != 0) {
    const auto listing = sim_.host(server).directory().Locate(key.stored);
    pb::Sighting sighting;
    *sighting.mutable_region() = *listing->region;
    atlas_.Note(sighting);
    if (listing->tenure->Covers(request)) chosen = fate(request);
  }
  if (chosen == Fate::kIsHeld) {
    const absl::MutexLock lock(mutex_);
    waiting_.push_back(std::move(parcel));
  } else if (chosen == Fate::kStrays) {
    Stray(request);
    fail(absl::UnknownError("the connection is lost"));
  } else {
    Deliver(std::move(parcel), server, chosen == Fate::kLosesReply);
  }
}

void SimRouter::Stray(const kv::Request& request) {
  strays_.emplace(sim_.now + Millis(sim_.random() % 4000),
                  std::make_shared<kv::Request>(request.commands, request.guards));
}

void SimRouter::Deliver(Parcel parcel, NodeId server, bool loses_reply) {
  kv::Request& request = *parcel.request;
  const auto tenure = sim_.host(server).directory().Locate(kv::FirstKey(request))->tenure;
  auto take_back = [this, &node = sim_.node(server), loses_reply,
                    parcel = std::move(parcel)](size_t) mutable {
    absl::Status& status = parcel.request->status;
    if (loses_reply || !node.wreck.empty()) status = absl::UnknownError("the connection is lost");
    if (kv::IsMisrouted(status) || (absl::IsUnknown(status) && kv::IsReadOnly(*parcel.request))) {
      const absl::MutexLock lock(mutex_);
      waiting_.push_back(std::move(parcel));
    } else {
      parcel.done(1);
    }
  };
  tenure->Submit({&request, 1}, std::move(take_back));
}

}  // namespace ebbkv::coordinator
